"""These functions lay out a curve over thresholds that are round enough to be read and typed."""

from collections.abc import Iterable

import numpy as np

from snowsift.learning import metrics
from snowsift.learning.arrays import Array, Indices
from snowsift.learning.metrics import Curve

# A network's scores crowd at both ends.
_TAIL = [digits * 10.0**-places for places in (4, 5, 6) for digits in range(1, 100)]
_ROUND = {round(value, 6) for value in (*(np.arange(1, 1000) / 1000), *_TAIL, *(1 - np.array(_TAIL)))}
SHOWN = 40
LEAST_PRECISION = 0.05


def grid(others: Iterable[float] = ()) -> Array:
    """Returns the round thresholds and the others, rising, as a model would store them."""
    return np.unique(np.array([*_ROUND, *others], np.float32)).astype(np.float64)


def typed(threshold: float) -> float:
    """Returns the shortest number that a model stores as this threshold.

    Example:
        >>> typed(0.4000000059604645)
        0.4
    """
    return float(str(np.float32(threshold)))


def steps(truth: Array, scores: Array, weights: Array | None = None) -> Curve:
    """Returns precision and recall at every score, and not only at those of positives, the highest first."""
    hits, flagged, thresholds = metrics.cuts(truth, scores, weights)
    kept = np.isfinite(thresholds) & bool(truth.any())
    return Curve(thresholds[kept], (hits / flagged)[kept], hits[kept] / hits[-1:])


def rounded_down(scores: Array, thresholds: Array) -> Array:
    """Returns the highest of the rising thresholds that each score reaches, or else minus infinity."""
    return np.append(-np.inf, thresholds)[np.searchsorted(thresholds, scores, side="right")]


def read_off(curve: Curve, thresholds: Array) -> tuple[Array, Array]:
    """Returns precision and recall at some thresholds. Precision is NaN where nothing is flagged.

    Example:
        >>> curve = steps(np.array([1, 0, 1]), np.array([0.8, 0.6, 0.4]))
        >>> [column.tolist() for column in read_off(curve, np.array([0.6, 0.7, 0.9]))]
        [[0.5, 1.0, nan], [0.5, 0.5, 0.0]]
    """
    reached = np.searchsorted(-curve.thresholds, -thresholds, side="right")
    return np.append(np.nan, curve.precision)[reached], np.append(0.0, curve.recall)[reached]


def worth_showing(thresholds: Array, counts: Array, precision: Array, recall: Array) -> Indices:
    """Returns the positions of about `SHOWN` thresholds, between which the figures change about equally.

    It leaves out the low end at which nearly all that is flagged is wrong.
    """
    start = max(0, int(np.argmax(precision >= LEAST_PRECISION)) - 1)
    sizes = np.log1p(counts[start:])
    columns = (sizes / (np.ptp(sizes) or 1), precision[start:], recall[start:])
    travelled = np.cumsum(np.append(0, sum(np.nan_to_num(np.abs(np.diff(column))) for column in columns)))
    stretch = np.ceil(travelled / (travelled[-1] or 1) * SHOWN)

    def roundest(stretch: Indices) -> int:
        middle = np.median(stretch)
        digits = (len(np.format_float_positional(np.float32(thresholds[at]))) for at in stretch)
        return int(min(zip(digits, np.abs(stretch - middle), stretch, strict=True))[-1])

    return np.array([roundest(start + np.flatnonzero(stretch == each)) for each in np.unique(stretch)])
