"""The peers, under the protocol of `simulate`: the same first batch, then batches of 20, best first."""

import contextlib
import tempfile
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from snowsift.learning.arrays import Array, top
from snowsift.learning.review_state import ReviewState
from snowsift.learning.selection import review
from snowsift.simulation.benchmark import Benchmark
from snowsift.simulation.reviewing import Answer, Review

Score = Callable[[Any], Array]


class Peer:
    """A linear model on TF-IDF, which flags margins of 0 and more."""

    def __init__(self, benchmark: Benchmark) -> None:
        self.benchmark = benchmark
        ids = benchmark.pool.features(np.arange(len(benchmark.pool))).sentence_ids()
        self.pool = self.learn_words([benchmark.texts[id_] for id_ in ids])
        self.held_out = self.count(
            [each.text for name in benchmark.held_out for each in benchmark.documents[name]]
        )

    def learn_words(self, texts: Sequence[str]) -> Any:
        raise NotImplementedError

    def count(self, texts: Sequence[str]) -> Any:
        raise NotImplementedError

    def fit(self, concept: str, rows: Array, truth: Array) -> Score:
        raise NotImplementedError

    def review(self, concept: str, answer: Answer, budget: int) -> Review:
        benchmark, pool = self.benchmark, self.benchmark.pool
        evidence = ReviewState({}, frozenset(), benchmark.seeds[concept], None)
        questions = review.seed_batch(pool, evidence, benchmark.hits[concept]).picks[:budget]
        labels = {pick.sentence_id: answer(pick) for pick in questions}
        while len(questions) < budget:
            margins = self._fitted(concept, labels)(self.pool)
            margins[pool.rows(list(labels))] = -np.inf
            batch = pool.picks(top(margins, min(review.BATCH_SIZE, budget - len(questions))))
            labels |= {pick.sentence_id: answer(pick) for pick in batch}
            questions += batch
        return Review(questions, labels, "budget")

    def scores(self, concept: str, given: Review) -> tuple[Array, float]:
        return self._fitted(concept, given.labels)(self.held_out), 0

    def _fitted(self, concept: str, labels: Mapping[str, bool]) -> Score:
        return self.fit(concept, self.benchmark.pool.rows(list(labels)), np.array(list(labels.values())))

    def _random_rows(self, count: int, answered: Array) -> Array:
        rest = np.setdiff1d(np.arange(self.pool.shape[0]), answered)
        return np.random.default_rng(len(answered)).choice(rest, min(count, len(rest)), replace=False)


class AutoTar(Peer):
    """Rebuilt from Cormack and Grossman's method: the seeds are a positive, and 100 random negatives join."""

    def learn_words(self, texts: Sequence[str]) -> Any:
        self._words = TfidfVectorizer(sublinear_tf=True)
        return self._words.fit_transform(texts)

    def count(self, texts: Sequence[str]) -> Any:
        return self._words.transform(texts)

    def fit(self, concept: str, rows: Array, truth: Array) -> Score:
        presumed = self._random_rows(100, rows)
        seeds = self.count([" ".join(self.benchmark.phrases[concept])])
        design = sparse.vstack([seeds, self.pool[rows], self.pool[presumed]])
        verdicts = np.concatenate([[True], truth, np.zeros(len(presumed), bool)])
        return (
            LogisticRegression(C=10, solver="liblinear", random_state=0)
            .fit(design, verdicts)
            .decision_function
        )


class Asreview(Peer):
    """The `asreview` package's own `elas_u4`, with each sentence as a record's abstract."""

    def learn_words(self, texts: Sequence[str]) -> Any:
        # Importing it writes a cache file into the working folder.
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            from asreview import ActiveLearningCycle
            from asreview.models.models import get_ai_config

            self._cycle = ActiveLearningCycle.from_meta(get_ai_config("elas_u4")["value"])
        self._cycle.classifier.set_params(random_state=0)
        return self._cycle.transform(self._records(texts))

    def count(self, texts: Sequence[str]) -> Any:
        return self._cycle.feature_extractor.transform(self._records(texts))

    def fit(self, concept: str, rows: Array, truth: Array) -> Score:
        # It cannot start without both classes. Its users then add one by hand; here that costs no answer.
        parts, verdicts = [self.pool[rows]], list(truth)
        if not truth.any():
            parts.append(self.count([" ".join(self.benchmark.phrases[concept])]))
            verdicts.append(True)
        if truth.all():
            parts.append(self.pool[self._random_rows(1, rows)])
            verdicts.append(False)
        return self._cycle.fit(sparse.vstack(parts), np.array(verdicts, int)).classifier.decision_function

    @staticmethod
    def _records(texts: Sequence[str]) -> Any:
        import pandas as pd

        return pd.DataFrame({"title": "", "abstract": texts})


PEERS = {"AutoTAR": AutoTar, "ASReview `elas_u4`": Asreview}
