"""How well scores rank and flag sentences. Equal scores are one cut, and with no positive all are 0."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from snowsift.learning.arrays import Array


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, value: float, samples: Array) -> "Estimate":
        """The middle 95% of the samples that are numbers, widened if need be to hold the value."""
        low, high = np.nanquantile(np.append(samples, value), [0.025, 0.975])
        return cls(float(value), float(min(low, value)), float(max(high, value)))


@dataclass(frozen=True)
class Curve:
    """Precision and recall at each score that a positive has, from the highest down."""

    thresholds: Array
    precision: Array
    recall: Array

    def reaching_precision(self, wanted: float) -> int | None:
        """The point with the most recall among those this precise."""
        enough = np.flatnonzero(self.precision >= wanted)
        return int(enough[-1]) if len(enough) else None

    def reaching_recall(self, wanted: float) -> int | None:
        """The most precise point among those with this much recall."""
        enough = np.flatnonzero(self.recall >= wanted)
        return int(enough[self.precision[enough].argmax()]) if len(enough) else None


def curve(truth: Array, scores: Array, weights: Array | None = None) -> Curve:
    """A positive whose score is not finite lowers recall, and has no point."""
    found, flagged, thresholds = cuts(truth, scores, weights)
    kept = (np.diff(found, prepend=0) > 0) & np.isfinite(thresholds)
    return Curve(thresholds[kept], (found / flagged)[kept], found[kept] / found[-1:])


def average_precision(truth: Array, scores: Array) -> float:
    """The mean over positives of the precision at their score. A constant scorer gets the prevalence."""
    if not np.any(truth):
        return 0.0
    found, flagged, _ = cuts(truth, scores)
    return float(np.sum(np.diff(found, prepend=0) * found / flagged) / found[-1])


def best_f1(truth: Array, scores: Array) -> float:
    """The highest F1 of any threshold."""
    if not np.any(truth):
        return 0.0
    found, flagged, _ = cuts(truth, scores)
    return float(np.max(f1_of(found, flagged, found[-1])))


def f1_of(right: Any, flagged: Any, positives: Any) -> Any:
    return 2 * right / np.maximum(flagged + positives, 1)


def f1_at(truth: Array, scores: Array, threshold: float) -> float:
    """F1 when the scores at or above the threshold are flagged."""
    from sklearn.metrics import f1_score

    return float(f1_score(truth, np.asarray(scores) >= threshold, zero_division=0))


def cohens_kappa(first: Sequence[bool], second: Sequence[bool]) -> float | None:
    """Two reviewers' agreement beyond chance. None when both gave only one and the same verdict."""
    from sklearn.metrics import cohen_kappa_score

    return float(cohen_kappa_score(first, second)) if len(np.union1d(first, second)) > 1 else None


def cuts(truth: Array, scores: Array, weights: Array | None = None) -> tuple[Array, Array, Array]:
    """At each distinct score from the highest down: positives found, sentences flagged, and the score."""
    order = np.argsort(scores, kind="stable")[::-1]
    ranked = np.asarray(scores)[order]
    ends = np.flatnonzero(np.append(ranked[1:] != ranked[:-1], len(ranked) > 0))
    counted = np.ones(len(order), np.int64) if weights is None else weights[order]
    return np.cumsum(np.asarray(truth)[order] * counted)[ends], np.cumsum(counted)[ends], ranked[ends]
