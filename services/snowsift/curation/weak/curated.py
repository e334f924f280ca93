"""This module learns from a curated table, with candidates, voters, EM, costs and an SVM (Jain et al., 2016).

Only voters see a curated row. What is learned is a `SparseClassifier`, which sees a candidate alone.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeAlias, TypeVar

import numpy as np
from scipy import sparse

from snowsift.curation.weak import committee, sparse_linear
from snowsift.curation.weak.sparse_linear import CandidateFeatures, FeatureIndex, SparseClassifier
from snowsift.learning.arrays import Array, Mask

_RUNS = 3

Candidate = TypeVar("Candidate")
Row = TypeVar("Row")
Pairs: TypeAlias = Sequence[tuple[Candidate, Row]]
"""Pairs hold each candidate with what was curated from its document."""
Voter: TypeAlias = Callable[[Pairs[Candidate, Row], Callable[[], sparse.csr_matrix]], Mask]
"""A Voter votes on all the pairs at once. It may ask for their features."""


def rule(says_yes: Callable[[Candidate, Row], object]) -> Voter[Candidate, Row]:
    return lambda pairs, _: np.array([bool(says_yes(*pair)) for pair in pairs], bool)


def learned(teacher: Voter[Candidate, Row]) -> Voter[Candidate, Row]:
    """Returns a voter that is a logistic regression, and learns from another voter.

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
    """The first voter is the plain match with the curated row.

    The cost-insensitive baseline learns from it.
    """
    c: float = 0.1
    """This is the inverse of the SVM's regularization."""

    def margins(self, classifier: SparseClassifier, candidates: Iterable[Candidate]) -> Array:
        """Returns a margin for each candidate, which is above 0 where it holds the wanted value."""
        return classifier.margins(map(self.describe, candidates))


class VotedCandidates(Generic[Candidate, Row]):
    """VotedCandidates holds a task's candidates in curated documents, with the committee's votes."""

    def __init__(self, task: ExtractionTask[Candidate, Row], pairs: Iterable[tuple[Candidate, Row]]) -> None:
        self.task, self.pairs = task, list(pairs)
        votes = [voter(self.pairs, lambda: self.features[1]) for voter in task.voters.values()]
        self.votes = np.column_stack(votes)

    @cached_property
    def features(self) -> tuple[FeatureIndex, sparse.csr_matrix]:
        return FeatureIndex.learn(self.task.describe(candidate) for candidate, _ in self.pairs)

    def train(self, estimator: committee.Estimator | None = committee.weighted_vote) -> SparseClassifier:
        """Fits the SVM with costs.

        Without an estimator it fits the baseline, on the first voter's labels and at one cost.
        """
        vocabulary, matrix = self.features
        if estimator is None:
            return SparseClassifier(vocabulary, sparse_linear.fit(matrix, self.votes[:, 0], c=self.task.c))
        probability = estimator(self.votes)
        labels, costs = committee.labels(probability), committee.costs(probability)
        return SparseClassifier(vocabulary, sparse_linear.fit(matrix, labels, costs, c=self.task.c))
