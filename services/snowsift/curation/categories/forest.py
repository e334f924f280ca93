"""This module holds extra trees on a whole record, which can weigh a size by the kind of record."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from snowsift.curation.categories import measurements
from snowsift.curation.categories.terms import Hashed, association, largest
from snowsift.learning.arrays import Array, offsets_of, reciprocal, top
from snowsift.learning.models.serialization import Tensor

_TREES, _MAX_DEPTH, _MOST_LEAVES = 100, 60, 500
_TELLING_TERMS, _COMMON_TERMS, _TOPICS, _MEASUREMENTS = 600, 4000, 30, 15
_POOLED_COPIES = 20
"""Copies of the pooled measurement make the trees try it more often."""


@dataclass(frozen=True, eq=False)
class Inputs:
    """Inputs chooses what the trees see: telling terms, topics (by a truncated SVD) and measurements."""

    telling: Tensor
    common: Tensor
    idf: Tensor
    topics: Tensor
    measured: Tensor
    pooling: Tensor

    @property
    def width(self) -> int:
        return len(self.telling) + int(self.topics.shape[1]) + len(self.measured) + _POOLED_COPIES

    def table(self, terms: Hashed, sizes: Hashed) -> Array:
        own = sizes.under(self.measured).toarray()
        pooled = np.tile(measurements.pooled(own, self.pooling)[:, None], _POOLED_COPIES)
        topics = _unit_rows(terms.under(self.common), self.idf) @ self.topics
        return np.hstack([terms.under(self.telling).toarray(), topics, own, pooled], dtype=np.float32)

    @classmethod
    def fit(cls, terms: Hashed, sizes: Hashed, truth: Array, costs: Array) -> "Inputs":
        from sklearn.utils.extmath import randomized_svd

        counts, each = terms.matrix.getnnz(axis=0), _TELLING_TERMS // max(4, truth.shape[1])
        scores = np.abs(association(terms.matrix, truth, costs, 2))
        telling = np.unique([top(own, min(each, len(truth) // 2)) for own in scores.T]).astype(int)
        common = largest(counts, _COMMON_TERMS, over=2)
        idf = np.log(len(truth) / counts[common]).astype(np.float32)
        topics = np.zeros((len(common), 0), np.float32)
        if count := min(_TOPICS, len(truth) // 20, len(common)):
            rows = _unit_rows(terms.matrix[:, common], idf)
            topics = randomized_svd(rows, count, n_iter=2, random_state=0)[2].T.astype(np.float32)
        measured = measurements.select(sizes, truth, _MEASUREMENTS)
        return cls(terms.hashes[telling[counts[telling] > 1]], terms.hashes[common], idf, topics, *measured)


@dataclass(frozen=True, eq=False)
class Forest:
    inputs: Inputs
    is_ordered: bool
    roots: Tensor
    feature: Tensor
    """This array and the later ones have an entry for each node of every tree."""
    threshold: Tensor
    children: Tensor
    """A node leads to its first child at or under the threshold. A leaf leads to itself."""
    shares: Tensor
    """These are the shares of the values among the node's records, from 0 to 255."""

    def __post_init__(self) -> None:
        count = len(self.shares)
        is_whole = (self.feature.shape, self.threshold.shape, self.children.shape) == (
            (count,),
            (count,),
            (count, 2),
        )
        if (
            not is_whole
            or np.abs(self.children).max() >= count
            or np.abs(self.feature).max() >= self.inputs.width
        ):
            raise ValueError("a tree leads nowhere")

    def probabilities(self, terms: Hashed, sizes: Hashed) -> Array:
        table = self.inputs.table(terms, sizes)
        nodes = np.tile(self.roots, (len(table), 1))
        for _ in range(_MAX_DEPTH):
            is_over = np.take_along_axis(table, self.feature[nodes], axis=1) > self.threshold[nodes]
            nodes = self.children[nodes, is_over.astype(int)]
        return np.asarray(self.shares[nodes].mean(axis=1) / 255)

    @classmethod
    def fit(cls, terms: Hashed, sizes: Hashed, truth: Array, costs: Array, *, is_ordered: bool) -> "Forest":
        """Fits the trees. Where the values have an order, they also learn "at most this value"."""
        from sklearn.ensemble import ExtraTreesRegressor

        inputs, count = Inputs.fit(terms, sizes, truth, costs), truth.shape[1]
        targets = np.hstack([truth, truth.cumsum(axis=1) * (4 / count) ** 0.5]) if is_ordered else truth
        model = ExtraTreesRegressor(
            _TREES,
            max_depth=_MAX_DEPTH,
            min_samples_leaf=max(2, len(truth) // _MOST_LEAVES),
            max_features=0.2 if count < 10 else 0.05,
            random_state=0,
        ).fit(inputs.table(terms, sizes), targets if targets.shape[1] > 1 else targets[:, 0], costs)
        trees = [estimator.tree_ for estimator in model.estimators_]
        roots = offsets_of(np.array([tree.node_count for tree in trees]))[:-1]
        children = []
        for root, tree in zip(roots, trees, strict=True):
            own = np.column_stack([tree.children_left, tree.children_right])
            children.append(root + np.where(own < 0, np.arange(len(own))[:, None], own))
        return cls(
            inputs,
            is_ordered,
            roots,
            np.concatenate([tree.feature.clip(0) for tree in trees]).astype(np.int16),
            np.concatenate([tree.threshold for tree in trees]).astype(np.float32),
            np.concatenate(children).astype(np.int32),
            np.concatenate([np.rint(255 * tree.value[:, :count, 0]) for tree in trees]).astype(np.uint8),
        )


def _unit_rows(has: sparse.csr_matrix, idf: Array) -> sparse.csr_matrix:
    return sparse.csr_matrix(has.multiply(idf).multiply(reciprocal(np.sqrt(has @ idf**2))[:, None]))
