"""In the `deep` scorer, a fine-tuned encoder reads the few sentences that the linear part finds plausible."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from snowsift.learning.arrays import Array, Floats, sigmoid
from snowsift.learning.features.featurization import Features
from snowsift.learning.models.headed import HeadedScorer
from snowsift.learning.models.scorers import Files, LinearScorer, Scorer, Texts

GRAPH = "classifier.onnx"
TOKENIZER = "tokenizer.json"


@dataclass(frozen=True, eq=False)
class OnnxClassifier:
    """An OnnxClassifier has a tokenizer that truncates, and a graph from token ids to a logit."""

    graph: bytes
    tokenizer: bytes

    def logit(self, text: str) -> float:
        # One at a time and on one thread, so that the result depends on nothing but the text.
        tokenizer, session = self._loaded
        ids = np.array([tokenizer.encode(text).ids or [0]], np.int64)
        return float(session.run(None, {"input_ids": ids})[0].item())

    def check(self) -> None:
        """Raises ValueError unless the classifier runs, and from its own bytes alone."""
        import onnx
        from onnx.external_data_helper import uses_external_data

        try:
            graph = onnx.load_from_string(self.graph).graph
            if any(map(uses_external_data, graph.initializer)):
                raise ValueError("it refers to other files")
            if not np.isfinite(self.logit("A sentence.")):
                raise ValueError("its result is not a number")
        except Exception as error:
            # onnx, ONNX Runtime and tokenizers raise classes that share no base.
            raise ValueError(f"the classifier cannot run: {error}") from error

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level, options.enable_mem_pattern = 1, 4, False
        session = onnxruntime.InferenceSession(self.graph, options, ["CPUExecutionProvider"])
        return Tokenizer.from_buffer(self.tokenizer), session


@dataclass(frozen=True, eq=False)
class RescoringScorer(Scorer):
    kind: ClassVar[str] = "rescored"
    linear_kind: ClassVar[type[LinearScorer]] = LinearScorer
    linear: LinearScorer
    classifier: OnnxClassifier
    cutoff: float
    """The classifier reads the sentences whose linear margin is at least this."""
    weight: float
    temperature: float

    def score(self, features: Features, texts: Texts) -> Floats:
        margins = self.linear.document_margins(features)
        # The classifier only ever adds, so no sentence falls behind those that it did not read.
        for index, (text, _) in texts(np.flatnonzero(margins >= self.cutoff)).items():
            margins[index] += self.weight * sigmoid(np.array(self.classifier.logit(text) / self.temperature))
        return sigmoid(margins)

    def settings(self) -> dict[str, Any]:
        own = {"cutoff": self.cutoff, "weight": self.weight, "temperature": self.temperature}
        return self.linear.settings() | own

    def tensors(self) -> dict[str, Array]:
        return self.linear.tensors()

    def files(self) -> dict[str, bytes]:
        return {GRAPH: self.classifier.graph, TOKENIZER: self.classifier.tokenizer}

    @classmethod
    def load(
        cls, settings: Mapping[str, Any], tensors: Mapping[str, Array], files: Files
    ) -> "RescoringScorer":
        classifier = OnnxClassifier(files(GRAPH), files(TOKENIZER))
        classifier.check()
        if not settings["temperature"] > 0:
            raise ValueError("the temperature is not above 0")
        numbers = (float(settings[name]) for name in ("cutoff", "weight", "temperature"))
        return cls(cls.linear_kind.load(settings, tensors, files), classifier, *numbers)


class HeadedRescoringScorer(RescoringScorer):
    kind = "headed_rescored"
    linear_kind = HeadedScorer
    reads_sections = True
