"""The linear learner is an SVM on a sentence's vector, its words and its surroundings.

It keeps the paper's idea that random unlabeled sentences are noisy negatives. It also learns from the "no"
answers, which are the hard cases, and takes the seed phrases as weak positives, so it can start unanswered.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from snowsift.learning import liblinear
from snowsift.learning.arrays import Array, Floats, Indices, Mask, reciprocal
from snowsift.learning.features.featurization import directions, joined
from snowsift.learning.features.surroundings import knot_shares
from snowsift.learning.features.terms import BUCKETS
from snowsift.learning.learners.base import NEGATIVE, POSITIVE, UNLABELED, TrainingSet
from snowsift.learning.metrics import average_precision
from snowsift.learning.models.scorers import LinearScorer, by_bucket
from snowsift.learning.pool import Pool
from snowsift.learning.review_state import LabelledRows

COST = 0.5
UNLABELED_SAMPLE = 2000
WEAK_WEIGHT = 0.5
"""An unlabeled sentence or a seed has this weight, where an answer has 1."""
COLUMN_WEIGHT = 0.3
"""A weak example from a table's column has this weight."""
WORDS_SCALE = 1
VECTOR_SCALE = 0.7
WINDOW_SCALE = 0.7
POSITION_SCALE = 0.5
"""These four scales are the lengths of the four features. A shorter feature is regularized more."""
WINDOW = np.outer([1, 0.5, 0.25, 0.125], [1, 1]).astype(np.float32)
KNOTS = 6
FULL_LENGTH = 16

_SCREENING_NEGATIVES = 20
_SCREENING_UNLABELED = 5


@dataclass(frozen=True, eq=False)
class _Problem:
    """A problem has a row for each example, and then one for each seed."""

    dense: Floats
    terms: sparse.csr_matrix
    truth: Mask
    weights: Array
    unlabeled: Indices
    buckets: Array
    """Each column of `terms` stands for the bucket that is listed here. Any extra columns follow."""
    centre: Floats
    """These surroundings speak neither for nor against a sentence."""

    def margins(self, coefficients: Array, bias: float) -> Array:
        on_dense, on_terms = np.split(coefficients.astype(np.float32), [self.dense.shape[1]])
        return np.asarray(self.dense @ on_dense + self.terms @ on_terms + bias)


class Svm(NamedTuple):
    scorer: LinearScorer
    boundary: float
    objective: float
    """The objective is PR-AUC on the SVM's own examples, since it holds none out."""
    extra_weights: Floats


def select(pool: Pool, answers: LabelledRows) -> TrainingSet:
    """Returns the examples with each answer at its sentence's first place."""
    return gather(pool, answers, *map(pool.first_places, (answers.positives, answers.negatives)))[0]


def gather(pool: Pool, answers: LabelledRows, yes: Indices, no: Indices) -> tuple[TrainingSet, Indices]:
    """Returns the examples at these places, the weak ones and random others, and the places of them all."""
    sides = [yes, no, *answers.weak_places]
    unlabeled = answers.sample(pool.subset(pool.rows_at(np.concatenate(sides))), UNLABELED_SAMPLE)
    places = np.concatenate([*sides, pool.first_places(unlabeled)])
    weak_rows = pool.rows_at(np.concatenate(answers.weak_places))
    _, sentences, copies = np.unique(weak_rows, return_inverse=True, return_counts=True)
    features = joined([pool.features(pool.rows_at(places)), *([answers.seeds] if len(answers.seeds) else [])])
    terms, layout = features.terms.tfidf(pool.idf), pool.layout(places)
    terms.eliminate_zeros()
    arrays = {
        "codes": features.codes,
        "values": terms.data,
        "buckets": terms.indices,
        "offsets": terms.indptr,
        "idf": pool.idf,
        "windows": _window_vectors(pool, places),
        "position": layout.position,
        "reliance": layout.reliance(FULL_LENGTH),
        "weak_shares": np.pad(1 / copies[sentences], (len(yes) + len(no), len(unlabeled))),
    }
    counts = [*map(len, sides), len(unlabeled)]
    roles = np.repeat(np.array([POSITIVE, NEGATIVE, POSITIVE, NEGATIVE, UNLABELED], np.uint8), counts)
    return TrainingSet(features.ids[: len(places)], roles, arrays, answers.prior, answers.random_seed), places


def fit_svm(
    examples: TrainingSet, extra: sparse.csr_matrix | None = None, without: Mask | None = None
) -> Svm:
    """Fits the SVM on a set from `gather`, which needs a positive or a seed.

    Args:
        extra: These further features have a row for each example. A seed has 0 in them.
        without: The examples that this marks are left out.
    """
    problem = _problem(examples, extra)
    allowed = np.ones(len(problem.truth), bool)
    if without is not None:
        allowed[: len(without)] = ~without
    trusted = _trusted(problem, allowed)
    coefficients, bias = _solve(problem, trusted)
    margins, truth = problem.margins(coefficients, bias)[trusted], problem.truth[trusted]
    own, others = np.split(coefficients, [problem.dense.shape[1] + len(problem.buckets)])
    scorer = _scorer(examples, problem, own, bias)
    return Svm(scorer, boundary(margins, truth), average_precision(truth, margins), others.astype(np.float32))


def boundary(margins: Array, truth: Mask) -> float:
    """Returns the margin from which to flag, midway between the median negative and the median positive.

    The SVM's own 0 is too strict for a rare concept, and no fixed margin suits a handful of examples too.

    Example:
        >>> boundary(np.array([-1.5, -1.0, -0.5, 0.5]), np.array([False, False, False, True]))
        -0.25
    """
    low = -1.0 if truth.all() else float(np.median(margins[~truth]))
    high = float(np.median(margins[truth]))
    return (low + high) / 2


def window(pool: Pool, places: Indices) -> tuple[Indices, Floats]:
    """Returns the rows around each place, and their shares in its window. A missing one has the share 0."""
    steps = np.outer(np.arange(1, len(WINDOW) + 1), [-1, 1]).ravel().tolist()
    neighbours = np.column_stack([pool.neighbours(places, step) for step in steps])
    weights = WINDOW.ravel() * (neighbours >= 0)
    return neighbours, weights * reciprocal(weights.sum(axis=1, keepdims=True))


def centre_of(features: Floats, positive: Mask) -> Floats:
    """Returns the values that speak neither for nor against a sentence."""
    sides = [features[side].mean(axis=0) for side in (positive, ~positive) if side.any()]
    return np.asarray(np.mean(sides, axis=0))


def _window_vectors(pool: Pool, places: Indices) -> Floats:
    """Returns the weighted mean of the unit vectors around each place, in shape (places, dimension)."""
    neighbours, shares = window(pool, places)
    vectors = pool.directions(neighbours.clip(min=0).ravel()).reshape(*neighbours.shape, -1)
    return np.asarray((shares[:, None, :] @ vectors)[:, 0])


def _problem(examples: TrainingSet, extra: sparse.csr_matrix | None) -> _Problem:
    arrays, positive = examples.arrays, examples.roles == POSITIVE
    vectors = VECTOR_SCALE * directions(arrays["codes"])
    seeds = len(vectors) - len(positive)
    around = np.hstack(
        [WINDOW_SCALE * arrays["windows"], POSITION_SCALE * knot_shares(arrays["position"], KNOTS)]
    )
    # A seed or a lone sentence has no surroundings, and gets 0. Centring makes that the neutral value.
    centre = centre_of(around, positive)
    around = np.pad((around - centre) * arrays["reliance"][:, None], [(0, seeds), (0, 0)])
    used = np.bincount(arrays["buckets"], minlength=BUCKETS) > 0
    buckets, columns = np.flatnonzero(used), np.cumsum(used, dtype=np.int32)[arrays["buckets"]] - 1
    terms = sparse.csr_matrix(
        (WORDS_SCALE * arrays["values"], columns, arrays["offsets"]), (len(vectors), len(buckets))
    )
    if extra is not None:
        padded = sparse.vstack([extra, sparse.csr_matrix((seeds, extra.shape[1]))], "csr")
        terms = sparse.hstack([terms, padded], "csr", np.float32)
    weak = examples.weak_shares
    weights = np.select([examples.roles == UNLABELED, weak > 0], [WEAK_WEIGHT, COLUMN_WEIGHT * weak], 1)
    return _Problem(
        np.hstack([vectors, around]),
        terms,
        np.pad(positive, (0, seeds), constant_values=True),
        np.pad(weights, (0, seeds), constant_values=WEAK_WEIGHT),
        np.flatnonzero(examples.roles == UNLABELED),
        buckets,
        centre,
    )


def _trusted(problem: _Problem, allowed: Mask) -> Mask:
    """Marks the allowed rows but the unlabeled that look positive, which may outnumber the answers.

    This is PU learning in two steps. The first fit has only a few unlabeled rows, to stand in for missing
    "no" answers, so the positives hidden among them cannot outvote the answers.
    """
    trusted = allowed.copy()
    answered_no = int(np.sum(~problem.truth)) - len(problem.unlabeled)
    trusted[problem.unlabeled[max(_SCREENING_UNLABELED, _SCREENING_NEGATIVES - answered_no) :]] = False
    coefficients, bias = _solve(problem, trusted)
    trusted[problem.unlabeled] = problem.margins(coefficients, bias)[problem.unlabeled] < 0
    return trusted & allowed


def _solve(problem: _Problem, rows: Mask) -> tuple[Array, float]:
    from sklearn.svm import LinearSVC

    design = _side_by_side(problem.dense[rows], problem.terms[rows])
    truth, weights = problem.truth[rows], problem.weights[rows]
    if truth.all():  # Every sentence was answered yes. An empty one stands in for the other class.
        design = sparse.vstack([design, sparse.csr_matrix((1, design.shape[1]))], "csr")
        truth, weights = np.append(truth, False), np.append(weights, 1)
    with liblinear.LOCK:
        svm = LinearSVC(C=COST, dual=True, tol=0.01, random_state=0).fit(design, truth, weights)
    return svm.coef_[0], float(svm.intercept_[0])


def _scorer(examples: TrainingSet, problem: _Problem, coefficients: Array, bias: float) -> LinearScorer:
    """Returns the SVM with the scales and the centring folded into its weights."""
    dimension = examples.arrays["codes"].shape[1]
    ends = np.cumsum([dimension, dimension, KNOTS])
    own, window, position, terms = np.split(coefficients.astype(np.float32), ends)
    neutral = np.concatenate([window, position]) @ problem.centre
    return LinearScorer(
        np.column_stack([VECTOR_SCALE * own, WINDOW_SCALE * window]),
        by_bucket(problem.buckets, WORDS_SCALE * terms),
        examples.arrays["idf"],
        POSITION_SCALE * position - neutral,
        WINDOW,
        bias,
        FULL_LENGTH,
    )


def _side_by_side(dense: Floats, terms: sparse.csr_matrix) -> sparse.csr_matrix:
    """Does what scipy's `hstack` does, several times quicker.

    That looks for zeros, and copies the whole three times.
    """
    rows, width = dense.shape
    starts = np.arange(rows + 1, dtype=np.int32) * width
    is_dense = np.ones(dense.size + terms.nnz, bool)
    of_terms = np.arange(terms.nnz) + np.repeat(starts[1:], np.diff(terms.indptr))
    is_dense[of_terms] = False
    values, columns = np.empty(len(is_dense)), np.empty(len(is_dense), np.int32)
    values[is_dense], columns[is_dense] = dense.ravel(), np.tile(np.arange(width, dtype=np.int32), rows)
    values[of_terms], columns[of_terms] = terms.data, terms.indices + width
    return sparse.csr_matrix((values, columns, starts + terms.indptr), (rows, width + terms.shape[1]))
