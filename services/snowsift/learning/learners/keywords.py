"""Keywords are the terms that several answers share. Each counts by its presence alone.

TF-IDF of unit length gives a word less weight in a longer sentence. But "diabetes" in a list of ten diagnoses
says as much as it does alone.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from snowsift.learning.arrays import Array, Floats, Mask
from snowsift.learning.features.terms import BUCKETS
from snowsift.learning.learners import linear
from snowsift.learning.learners.base import NEGATIVE, POSITIVE, TrainingSet
from snowsift.learning.models.scorers import LinearScorer, by_bucket
from snowsift.learning.pool import Pool, Ranking

SCALE = 0.015
TELLING_SCALE = 0.06
"""A keyword's value is its IDF times `SCALE`, and this much more if it alone would find just the yeses."""
FEWEST_ANSWERS = 2
TYPICAL_SHARE = 0.025
"""In a sentence of 20 words, a term's TF-IDF is about this much of its IDF."""


class Keywords(NamedTuple):
    matrix: sparse.csr_matrix
    """The matrix has a row for each example, and a column for each keyword."""
    buckets: Array
    values: Floats

    def weights(self, coefficients: Floats) -> Floats:
        """Returns what each bucket adds to a sentence that has it, given the columns' coefficients."""
        return by_bucket(self.buckets, self.values * coefficients)


def of(examples: TrainingSet, without: Mask | None = None) -> Keywords:
    """Finds the keywords of a set from `linear.gather`, less the examples that `without` marks."""
    arrays, count = examples.arrays, len(examples.roles)
    ones, rows = np.ones(len(arrays["buckets"]), np.float32), len(arrays["offsets"]) - 1
    present = sparse.csr_matrix((ones, arrays["buckets"], arrays["offsets"]), (rows, BUCKETS))
    # The seeds follow the examples.
    roles = np.pad(examples.roles, (0, rows - count), constant_values=POSITIVE)
    counted = np.ones(rows, bool) if without is None else ~np.pad(without, (0, rows - count))
    yes, no = counted & (roles == POSITIVE), counted & (roles == NEGATIVE)
    in_yes, in_no, in_all = (side.astype(np.float32) @ present for side in (yes, no, counted))
    buckets = np.flatnonzero(np.maximum(in_yes, in_no) >= FEWEST_ANSWERS)
    precision, recall = in_yes[buckets] / (in_all[buckets] + 2), in_yes[buckets] / max(1, yes.sum())
    values = (arrays["idf"][buckets] * (SCALE + TELLING_SCALE * np.sqrt(precision * recall))).astype(
        np.float32
    )
    return Keywords(present[:count][:, buckets] @ sparse.diags(values), buckets, values)


def fit(examples: TrainingSet) -> tuple[LinearScorer, Floats, float]:
    """Fits the linear learner with keywords. Returns its scorer, the keywords' weights and its boundary."""
    keywords = of(examples)
    svm = linear.fit_svm(examples, keywords.matrix)
    return svm.scorer, keywords.weights(svm.extra_weights), svm.boundary


def rank(pool: Pool, examples: TrainingSet) -> tuple[Ranking, float]:
    """Fits the linear learner with keywords, and returns its margins over the pool and its boundary."""
    scorer, weights, boundary = fit(examples)
    return pool.rank(scorer, weights), boundary
