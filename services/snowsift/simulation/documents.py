"""This module judges whole held-out documents, by the same probability and call as the services."""

from dataclasses import dataclass

import numpy as np

from snowsift.learning import metrics
from snowsift.learning.arrays import Array, Indices, Mask, top
from snowsift.learning.models.calibration import Evidence
from snowsift.learning.models.model import Model
from snowsift.simulation.benchmark import Benchmark

PASSAGES = 3


@dataclass(frozen=True)
class DocumentCalls:
    """DocumentCalls has an entry for each held-out document, in the order of `Benchmark.held_out`."""

    probability: Array
    call: Mask
    truth: Mask
    passages: list[Indices]
    """These are the indices of each document's best sentences, the best first."""

    def figures(self) -> dict[str, float]:
        """Returns the F1 of the calls, and the relative error of the sum of the probabilities."""
        positives = int(self.truth.sum())
        return {
            "document_f1": float(metrics.f1_of((self.call & self.truth).sum(), self.call.sum(), positives)),
            "count_error": abs(float(self.probability.sum()) - positives) / max(positives, 1),
        }


def judge(benchmark: Benchmark, concept: str, model: Model | None) -> DocumentCalls:
    """Without a model, no document is called or counted."""
    truth = np.array([benchmark.truth(concept, [name]).any() for name in benchmark.held_out], bool)
    if model is None:
        return DocumentCalls(np.zeros(len(truth)), np.zeros_like(truth), truth, [np.arange(0)] * len(truth))
    scores = benchmark.document_scores(model)
    evidence = [Evidence.of(own) for own in scores]
    return DocumentCalls(
        np.array([model.probability(each) for each in evidence]),
        np.array([model.call(each) for each in evidence], bool),
        truth,
        [top(own, PASSAGES) for own in scores],
    )
