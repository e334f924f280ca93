"""Learning from a curated table (Jain et al., 2016): candidates, features, voters, EM, costs and an SVM.

Only voters see a curated row. What is learned is a `Classifier`, which sees a candidate alone.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeAlias, TypeVar

import numpy as np
from scipy import sparse

from snowsift.learning.arrays import Array, Mask
from snowsift.learning.weak import committee, sparse_linear
from snowsift.learning.weak.sparse_linear import CandidateFeatures, FeatureIndex, SparseClassifier

_RUNS = 3

Candidate = TypeVar("Candidate")
Row = TypeVar("Row")
Pairs: TypeAlias = Sequence[tuple[Candidate, Row]]
"""Each candidate with what was curated from its document."""
Voter: TypeAlias = Callable[[Pairs[Candidate, Row], Callable[[], sparse.csr_matrix]], Mask]
"""Votes on all the pairs. It may ask for their features."""


def rule(says_yes: Callable[[Candidate, Row], object]) -> Voter[Candidate, Row]:
    return lambda pairs, _: np.array([bool(says_yes(*pair)) for pair in pairs], bool)


def learned(teacher: Voter[Candidate, Row]) -> Voter[Candidate, Row]:
    """A logistic regression that learns from another voter.

    It votes on each run of pairs after learning from the other runs, or it would only repeat its teacher.
    """

    def vote(pairs: Pairs[Candidate, Row], features: Callable[[], sparse.csr_matrix]) -> Mask:
        matrix, taught = features(), teacher(pairs, features)
        runs, votes = np.arange(len(pairs)) * _RUNS // max(1, len(pairs)), np.zeros(len(pairs), bool)
        for held in (runs == run for run in range(_RUNS)):
            weights = sparse_linear.fit(matrix[~held], taught[~held], logistic=True)
            votes[held] = sparse_linear.margins(matrix[held], weights) > 0
        return votes

    return vote


@dataclass(frozen=True)
class ExtractionTask(Generic[Candidate, Row]):
    describe: Callable[[Candidate], CandidateFeatures]
    voters: Mapping[str, Voter[Candidate, Row]]
    """The first is the plain match with the curated row, which the cost-insensitive baseline learns from."""
    c: float = 0.1
    """The SVM's inverse regularization."""

    def margins(self, classifier: SparseClassifier, candidates: Iterable[Candidate]) -> Array:
        """Above 0 for a candidate that holds the wanted value."""
        return classifier.margins(map(self.describe, candidates))


class VotedCandidates(Generic[Candidate, Row]):
    """A task's candidates in curated documents, with the committee's votes."""

    def __init__(self, task: ExtractionTask[Candidate, Row], pairs: Iterable[tuple[Candidate, Row]]) -> None:
        self.task, self.pairs = task, list(pairs)
        self._features: tuple[FeatureIndex, sparse.csr_matrix] | None = None
        self.votes = np.column_stack(
            [voter(self.pairs, lambda: self.features[1]) for voter in task.voters.values()]
        )

    @property
    def features(self) -> tuple[FeatureIndex, sparse.csr_matrix]:
        self._features = self._features or FeatureIndex.learn(
            self.task.describe(each) for each, _ in self.pairs
        )
        return self._features

    def train(self, estimator: committee.Estimator | None = committee.weighted_vote) -> SparseClassifier:
        """Without an estimator, the baseline: the first voter's labels, all at one cost."""
        vocabulary, matrix = self.features
        if estimator is None:
            return SparseClassifier(vocabulary, sparse_linear.fit(matrix, self.votes[:, 0], c=self.task.c))
        probability = estimator(self.votes)
        weights = sparse_linear.fit(
            matrix, committee.labels(probability), committee.costs(probability), c=self.task.c
        )
        return SparseClassifier(vocabulary, weights)
