"""These linear classifiers judge candidates that are described by bags of words and by named numbers."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, repeat
from zlib import crc32

import numpy as np
from scipy import sparse

from snowsift.learning import liblinear
from snowsift.learning.arrays import Array, Mask, reciprocal, run_sums
from snowsift.learning.models.serialization import Tensor

FEWEST_USES = 2
_PARTS = 5


@dataclass(frozen=True)
class CandidateFeatures:
    bags: Mapping[str, Iterable[str]]
    """Each bag becomes a TF-IDF vector of length 1."""
    numbers: Mapping[str, float] = field(default_factory=dict)
    """The numbers are used as they are, so keep them near 1."""


def with_pairs(words: Sequence[str]) -> list[str]:
    """Returns the words, and then each pair of neighbours.

    Example:
        >>> with_pairs(["high", "blood", "pressure"])
        ['high', 'blood', 'pressure', 'high blood', 'blood pressure']
    """
    return [*words, *map(" ".join, pairwise(words))]


class _Hashed:
    """This holds hashes in segments: one for each bag of each candidate, and one for its numbers."""

    def __init__(self, descriptions: Iterable[CandidateFeatures]) -> None:
        hashes, numbers, ends, row_ends = array("I"), array("f"), array("q", [0]), array("q", [0])
        for description in descriptions:
            for name, bag in description.bags.items():
                hashes.extend(map(crc32, map(str.encode, bag), repeat(crc32(f"{name}=".encode()))))
                ends.append(len(hashes))
            hashes.extend(crc32(name.encode()) for name in description.numbers)
            numbers.extend(description.numbers.values())
            ends.append(len(hashes))
            row_ends.append(len(ends) - 1)
        self.hashes, self.numbers = np.asarray(hashes), np.asarray(numbers)
        self.ends, self.row_ends = np.asarray(ends), np.asarray(row_ends)

    def matrix(self, vocabulary: "FeatureIndex") -> sparse.csr_matrix:
        columns = np.searchsorted(vocabulary.hashes, self.hashes).clip(max=len(vocabulary.hashes) - 1)
        segments = len(self.ends) - 1
        is_bag = np.ones(segments, bool)
        is_bag[self.row_ends[1:] - 1] = False
        values = vocabulary.idf[columns]
        values[np.repeat(~is_bag, np.diff(self.ends))] = self.numbers
        values *= vocabulary.hashes[columns] == self.hashes
        parts = sparse.csr_matrix((values, columns, self.ends), (segments, len(vocabulary.hashes)))
        parts.sum_duplicates()
        scales = np.where(is_bag, reciprocal(np.sqrt(run_sums(parts.data**2, parts.indptr))), np.float32(1))
        joining = (scales, np.arange(segments), self.row_ends)
        return sparse.csr_matrix(joining, (len(self.row_ends) - 1, segments)) @ parts


@dataclass(frozen=True, eq=False)
class FeatureIndex:
    hashes: Tensor
    """The hashes are sorted, and there is always at least one."""
    idf: Tensor

    @classmethod
    def learn(
        cls, descriptions: Iterable[CandidateFeatures], documents: Array | None = None
    ) -> tuple["FeatureIndex", sparse.csr_matrix]:
        """Returns an index of the features that recur, and these candidates' matrix under it.

        If `documents` numbers each candidate's document, a feature must recur in another document.
        """
        hashed = _Hashed(descriptions)
        hashes, uses = np.unique(np.pad(hashed.hashes, (0, FEWEST_USES)), return_counts=True)
        kept = uses >= FEWEST_USES
        if documents is not None:
            owners = np.repeat(documents, np.diff(hashed.ends[hashed.row_ends]))
            pairs = np.sort(hashed.hashes.astype(np.uint64) << np.uint64(32) | owners.astype(np.uint64))
            shared = pairs[1:][(pairs[1:] != pairs[:-1]) & (pairs[1:] >> 32 == pairs[:-1] >> 32)] >> 32
            kept = np.isin(hashes, np.append(shared, np.uint64(0)))
        idf = 1 + np.log1p(len(hashed.row_ends) / uses[kept])
        vocabulary = cls(hashes[kept], idf.astype(np.float32))
        return vocabulary, hashed.matrix(vocabulary)

    def matrix(self, descriptions: Iterable[CandidateFeatures]) -> sparse.csr_matrix:
        return _Hashed(descriptions).matrix(self)


@dataclass(frozen=True, eq=False)
class SparseClassifier:
    vocabulary: FeatureIndex
    weights: Tensor
    """The weights have a row for each feature and a last one for the bias.

    A classifier with several outputs has a column for each.
    """

    def margins(self, descriptions: Iterable[CandidateFeatures]) -> Array:
        return margins(self.vocabulary.matrix(descriptions), self.weights)


def margins(matrix: sparse.csr_matrix, weights: Array) -> Array:
    return np.asarray(matrix @ weights[:-1] + weights[-1])


def fit(
    matrix: sparse.csr_matrix,
    truth: Mask,
    costs: Array | None = None,
    *,
    c: float = 1,
    logistic: bool = False,
) -> Array:
    """Fits an L2-regularized linear SVM or logistic regression. With only one class, it gives a constant.

    Args:
        matrix: This has the shape (candidates, features).
        truth: This tells which candidates are right.
        costs: A candidate's error counts by its cost.
        c: This is the inverse of the regularization.

    Returns:
        The result holds a weight for each feature, and then the bias.

    Example:
        >>> _, matrix = FeatureIndex.learn(CandidateFeatures({"word": [word]}) for word in "aabb")
        >>> (margins(matrix, fit(matrix, np.array([True, True, False, False]))) > 0).tolist()
        [True, True, False, False]
    """
    from sklearn.linear_model import LogisticRegression
    from sklearn.svm import LinearSVC

    if truth.all() or not truth.any():
        return np.append(np.zeros(matrix.shape[1]), 1 if truth.any() else -1).astype(np.float32)
    options = {"C": c, "dual": True, "tol": 0.1, "max_iter": 5000, "random_state": 0}
    model = LogisticRegression(solver="liblinear", **options) if logistic else LinearSVC(**options)
    with liblinear.LOCK:
        model.fit(matrix, truth, costs)
    return np.append(model.coef_[0], model.intercept_).astype(np.float32)


def cross_fitted(
    descriptions: Iterable[CandidateFeatures], truth: Mask, costs: Array, documents: Array, c: float
) -> tuple[SparseClassifier, Array]:
    """Fits a logistic regression for each column of `truth`, which has the shape (candidates, outputs).

    It also returns each candidate's log odds from regressions that never saw its document, whose number is in
    `documents`. A later model can trust those as far as it will the classifier's on new documents.
    """
    vocabulary, matrix = FeatureIndex.learn(descriptions)
    rows = costs > 0
    weights = [fit(matrix[rows], own[rows], costs[rows], c=c, logistic=True) for own in truth.T]
    log_odds = [held_out_odds(matrix, own, costs, documents % _PARTS, c) for own in truth.T]
    return SparseClassifier(vocabulary, np.column_stack(weights)), np.column_stack(log_odds)


def held_out_odds(matrix: sparse.csr_matrix, truth: Mask, costs: Array, parts: Array, c: float) -> Array:
    """Returns each candidate's log odds from a logistic regression that learned from the other parts."""
    log_odds = np.zeros(len(truth))
    for held in (parts == part for part in np.unique(parts)):
        rows = ~held & (costs > 0)
        log_odds[held] = margins(
            matrix[held], fit(matrix[rows], truth[rows], costs[rows], c=c, logistic=True)
        )
    return log_odds
