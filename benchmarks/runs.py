"""Runs a recipe or a peer on every concept of a set, and gives the means."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from benchmarks.peers import PEERS, Peer
from snowsift import dependencies, simulation
from snowsift.learning.arrays import Array
from snowsift.learning.pool import Pick
from snowsift.learning.selection.active import NEAR_COPY
from snowsift.runtime.settings import Settings
from snowsift.simulation import Plan, reviewing
from snowsift.simulation.benchmark import Benchmark, load_benchmark
from snowsift.simulation.reviewing import Answer, Review

SETS = {"CUAD": "cuad", "CONSORT-TM": "consort_tm"}
BUDGET = 300
Figures = dict[str, Any]


@cache
def loaded(data: Path, name: str, dev: bool = False, *, vectors: str = "default") -> Benchmark:
    settings = Settings.load()
    folder = data / "concepts" / SETS[name]
    return load_benchmark(
        folder, encoder=dependencies.encoders(settings).get(vectors), cache=settings.simulation_cache, dev=dev
    )


class Ours:
    """A recipe that asks about sentences, in the shape of a peer."""

    def __init__(self, benchmark: Benchmark, plan: Plan) -> None:
        self.benchmark, self._plan = benchmark, plan

    def review(self, concept: str, answer: Answer, budget: int) -> Review:
        return reviewing.review_sentences(self.benchmark, concept, answer, replace(self._plan, budget=budget))

    def scores(self, concept: str, given: Review) -> tuple[Array, float]:
        model = reviewing.train(self.benchmark, concept, given, self._plan)
        blind = np.zeros(len(self.benchmark.truth(concept))), 1
        return (self.benchmark.scores(model), model.threshold) if model else blind


METHODS: dict[str, Callable[[Benchmark], Ours | Peer]] = {**PEERS, "`default`": partial(Ours, plan=Plan())}


def measure(method: Ours | Peer, *, flipped: float = 0, earlier: Sequence[int] = ()) -> Figures:
    """`flipped` is the share of wrong answers. `earlier` adds the PR-AUC after those numbers of answers."""
    benchmark, results = method.benchmark, []
    for concept in (name for name in benchmark.seeds if benchmark.truth(name).any()):
        truth = benchmark.truth(concept)
        given = method.review(concept, partial(_answer, benchmark, concept, flipped), BUDGET)
        true = replace(
            given, labels={pick.sentence_id: benchmark.gold(concept, pick) for pick in given.questions}
        )
        figures = {
            **simulation.accuracy(truth, *method.scores(concept, given)),
            **simulation.harvest(benchmark, true),
        }
        for count in earlier:
            start = Review(given.questions[:count], dict(list(given.labels.items())[:count]), "budget")
            figures[f"pr_auc {count}"] = simulation.accuracy(truth, *method.scores(concept, start))["pr_auc"]
        results.append(figures | {"copies": _share_of_copies(benchmark, given)})
    return means(results)


def means(results: Iterable[Figures]) -> Figures:
    results = list(results)
    numeric = [key for key, value in results[0].items() if isinstance(value, int | float)]
    return {key: fmean(each[key] for each in results) for key in numeric}


def _answer(benchmark: Benchmark, concept: str, flipped: float, pick: Pick) -> bool:
    """The same sentences are answered wrongly, whichever method asks."""
    lot = int.from_bytes(hashlib.sha256(f"{concept} {pick.sentence_id}".encode()).digest()[:4]) / 2**32
    return benchmark.gold(concept, pick) != (lot < flipped)


def _share_of_copies(benchmark: Benchmark, given: Review) -> float:
    """Of the questions, those that are near-copies of an earlier one."""
    pool = benchmark.pool
    words = pool.features(pool.rows(list(given.labels))).terms.tfidf(pool.idf)
    return float(np.mean(np.tril((words @ words.T).toarray(), -1).max(axis=1) >= NEAR_COPY))
