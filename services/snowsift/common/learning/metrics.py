"""How well scores rank and flag sentences. Equal scores are one cut, and with no positive all are 0."""

import numpy as np

from snowsift.common.learning.arrays import Array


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
    return float(np.max(2 * found / (flagged + found[-1])))


def f1_at(truth: Array, scores: Array, threshold: float) -> float:
    """F1 when the scores at or above the threshold are flagged."""
    flagged = np.asarray(scores) >= threshold
    return float(2 * np.sum(flagged & np.asarray(truth, bool)) / max(1, np.sum(flagged) + np.sum(truth)))


def cuts(truth: Array, scores: Array) -> tuple[Array, Array, Array]:
    """At each distinct score from the highest down: positives found, sentences flagged, and the score."""
    order = np.argsort(scores, kind="stable")[::-1]
    ranked = np.asarray(scores)[order]
    ends = np.flatnonzero(np.append(ranked[1:] != ranked[:-1], True))
    return np.cumsum(np.asarray(truth)[order])[ends], ends + 1, ranked[ends]
