"""These functions measure how well scores rank and flag sentences.

`truth` and `scores` have the shape (sentences,). Equal scores are one cut, and without a positive every
measure is 0. The ranking measures are computed here because scikit-learn refuses the score of minus infinity
that a lost positive has, and because its rounding would change at which epoch the `paper` learner stops.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from snowsift.learning.arrays import Array


@dataclass(frozen=True)
class Estimate:
    """An Estimate is a value with its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, value: float, samples: Array) -> "Estimate":
        """Takes as the interval the middle 95% of the samples that are numbers, widened to hold the value."""
        low, high = np.nanquantile(np.append(samples, value), [0.025, 0.975])
        return cls(float(value), float(min(low, value)), float(max(high, value)))


@dataclass(frozen=True)
class Curve:
    """A Curve holds precision and recall at each score that a positive has, from the highest down."""

    thresholds: Array
    precision: Array
    recall: Array

    def reaching_precision(self, wanted: float) -> int | None:
        """Returns the point with the most recall among those that are this precise."""
        enough = np.flatnonzero(self.precision >= wanted)
        return int(enough[-1]) if len(enough) else None

    def reaching_recall(self, wanted: float) -> int | None:
        """Returns the most precise point among those with this much recall."""
        enough = np.flatnonzero(self.recall >= wanted)
        return int(enough[self.precision[enough].argmax()]) if len(enough) else None


def curve(truth: Array, scores: Array, weights: Array | None = None) -> Curve:
    """Returns the precision-recall curve, in which each sentence counts by its weight.

    A positive whose score is not finite lowers recall, and has no point.

    Example:
        >>> points = curve(np.array([1, 0, 0, 1]), np.array([0.9, 0.8, 0.7, 0.6]))
        >>> points.precision.tolist(), points.recall.tolist()
        ([1.0, 0.5], [0.5, 1.0])
    """
    hits, flagged, thresholds = cuts(truth, scores, weights)
    kept = (np.diff(hits, prepend=0) > 0) & np.isfinite(thresholds)
    return Curve(thresholds[kept], (hits / flagged)[kept], hits[kept] / hits[-1:])


def average_precision(truth: Array, scores: Array) -> float:
    """Returns the mean precision at the positives' scores. A constant scorer gets the prevalence.

    Example:
        >>> average_precision(np.array([1, 0, 0, 1]), np.array([0.9, 0.8, 0.7, 0.6]))
        0.75
    """
    if not np.any(truth):
        return 0.0
    hits, flagged, _ = cuts(truth, scores)
    return float(np.sum(np.diff(hits, prepend=0) * hits / flagged) / hits[-1])


def best_f1(truth: Array, scores: Array) -> float:
    """Returns the highest F1 of any threshold."""
    if not np.any(truth):
        return 0.0
    hits, flagged, _ = cuts(truth, scores)
    return float(np.max(f1_of(hits, flagged, hits[-1])))


def f1_of(right: Any, flagged: Any, positives: Any) -> Any:
    return 2 * right / np.maximum(flagged + positives, 1)


def f1_at(truth: Array, scores: Array, threshold: float) -> float:
    """Returns F1 when the scores at or above the threshold are flagged."""
    from sklearn.metrics import f1_score

    return float(f1_score(truth, np.asarray(scores) >= threshold, zero_division=0))


def cohens_kappa(first: Sequence[bool], second: Sequence[bool]) -> float | None:
    """Returns two reviewers' agreement beyond chance, or None if all their verdicts are the same.

    Example:
        >>> cohens_kappa([True, True, False, False], [True, False, False, False])
        0.5
    """
    from sklearn.metrics import cohen_kappa_score

    return float(cohen_kappa_score(first, second)) if len(np.union1d(first, second)) > 1 else None


def cuts(truth: Array, scores: Array, weights: Array | None = None) -> tuple[Array, Array, Array]:
    """Returns the positives and the sentences at or above each distinct score, and the scores, falling.

    Example:
        >>> [column.tolist() for column in cuts(np.array([1, 0, 1]), np.array([9, 9, 2]))]
        [[1, 2], [2, 3], [9, 2]]
    """
    order = np.argsort(scores, kind="stable")[::-1]
    ranked = np.asarray(scores)[order]
    ends = np.flatnonzero(np.append(ranked[1:] != ranked[:-1], len(ranked) > 0))
    counted = np.ones(len(order), np.int64) if weights is None else weights[order]
    return np.cumsum(np.asarray(truth)[order] * counted)[ends], np.cumsum(counted)[ends], ranked[ends]
