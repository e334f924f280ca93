"""This module holds weights for terms, and fits them on whole records."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from snowsift.curation.categories.terms import Hashed, association, largest
from snowsift.curation.weak import sparse_linear
from snowsift.learning.arrays import Array
from snowsift.learning.models.serialization import Tensor

_MOST_TERMS = 20_000


@dataclass(frozen=True, eq=False)
class TermWeights:
    hashes: Tensor
    weights: Tensor
    """The weights have a row for each hash and a column for each value."""
    biases: Tensor

    @classmethod
    def of(cls, hashes: Array, columns: Sequence[Array]) -> "TermWeights":
        """Keeps the heaviest terms. Each column has a weight for each hash, and then the bias."""
        weights = np.column_stack(columns).astype(np.float32)
        sizes = np.abs(weights[:-1]).max(axis=1)
        kept = largest(sizes, _MOST_TERMS)
        return cls(hashes[kept], weights[kept], weights[-1])

    def record_scores(self, records: Hashed) -> Array:
        """Returns margins of the shape (records, values), from weights that `fit` gave."""
        return np.asarray(_unit_rows(records.under(self.hashes)) @ self.weights + self.biases)


def fit(records: Hashed, truth: Array, costs: Array) -> TermWeights:
    """Fits an SVM for each value, in which a term that goes with the value, or against it, weighs more."""
    counts = records.matrix.getnnz(axis=0)
    hashes = records.hashes[largest(counts, _MOST_TERMS, over=1)]
    has = records.under(hashes)
    rows, columns = _unit_rows(has), []
    for own, telling in zip(truth.T, np.abs(association(has, truth, costs, 2)).T, strict=True):
        scales = 0.3 + telling / 3
        columns.append(sparse_linear.fit(scaled(rows, scales), own > 0, costs) * np.append(scales, 1))
    weights = np.column_stack(columns).astype(np.float32)
    return TermWeights(hashes, weights[:-1], weights[-1])


def scaled(
    matrix: sparse.csr_matrix, columns: Array | None = None, rows: Array | None = None
) -> sparse.csr_matrix:
    """Returns the matrix with each column and each row multiplied by its factor."""
    data = matrix.data if columns is None else matrix.data * columns[matrix.indices]
    data = data if rows is None else data * np.repeat(rows, np.diff(matrix.indptr))
    return sparse.csr_matrix((data, matrix.indices, matrix.indptr), matrix.shape)


def _unit_rows(has: sparse.csr_matrix) -> sparse.csr_matrix:
    return scaled(has, rows=(np.diff(has.indptr) + 1) ** -0.5)
