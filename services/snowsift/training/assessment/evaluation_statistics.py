"""Measures a model's accuracy on a labelled set, with bootstrap intervals as in the paper's Table 2."""

import numpy as np

from snowsift.learning import metrics
from snowsift.learning.arrays import Array
from snowsift.learning.metrics import Estimate

SAMPLES = 1000
LEAST_GROUPS = 10
MISSED = -np.inf
"""A positive that was lost before it could be scored gets this score, which no threshold reaches."""

MEASURES = ("pr_auc", "roc_auc", "best_f1", "best_precision", "best_recall", "f1", "precision", "recall")


def evaluate(truth: Array, scores: Array, groups: Array, threshold: float) -> dict[str, Estimate]:
    """Returns each of the `MEASURES` that is defined, with its 95% interval.

    Args:
        truth: This tells which sentences are positive, in an array of shape (sentences,).
        scores: This holds their scores, or `MISSED`.
        groups: This names each sentence's group. Positives come in clusters, so whole groups are resampled,
            which assumes that the groups are independent.
        threshold: The sentences that score at least this are flagged.

    Example:
        >>> measures = evaluate(np.array([1, 0, 1]), np.array([0.9, 0.1, MISSED]), np.arange(3), 0.5)
        >>> measures["precision"].value, measures["recall"].value
        (1.0, 0.5)
    """
    cuts, at = np.unique(-scores, return_inverse=True)
    # A run of negatives between two positives moves no measure but by its length, so it counts as one cut.
    holds = np.bincount(at, truth, len(cuts)) > 0
    flagged = -cuts >= threshold
    starts = holds | np.append(True, holds[:-1] | (flagged[1:] != flagged[:-1]))
    at, cuts = (np.cumsum(starts) - 1)[at], -cuts[starts]
    _, groups = np.unique(groups, return_inverse=True)
    count, generator = groups.max() + 1, np.random.default_rng(0)

    def measured(weights: Array) -> list[float]:
        positives, everything = (
            np.bincount(at, counted, len(cuts)) for counted in (weights * truth, weights)
        )
        return _measures(positives, everything - positives, cuts, threshold)

    drawn = (np.bincount(generator.integers(count, size=count), minlength=count) for _ in range(SAMPLES))
    samples = np.array([measured(times[groups]) for times in drawn])
    values = measured(np.ones(len(truth)))
    return {
        name: Estimate.of(value, column)
        for name, value, column in zip(MEASURES, values, samples.T, strict=True)
        if not np.isnan(value)
    }


def _measures(positives: Array, negatives: Array, cuts: Array, threshold: float) -> list[float]:
    """Returns the measures from the weights at each score, highest first, with NaN where one is undefined."""
    total, others = positives.sum(), negatives.sum()
    if not total:
        return [np.nan] * len(MEASURES)
    positives = np.where(cuts == MISSED, 0, positives)
    hits, wrong = np.cumsum(positives), np.cumsum(negatives)
    precision = hits / np.maximum(hits + wrong, 1)
    f1 = metrics.f1_of(hits, hits + wrong, total)
    best, flagged = int(f1.argmax()), int(np.sum(cuts >= threshold))
    right, given = (hits[flagged - 1], (hits + wrong)[flagged - 1]) if flagged else (0, 0)
    return [
        positives @ precision / total,
        positives @ (others - wrong + negatives / 2) / (total * others) if others else np.nan,
        *(f1[best], precision[best], hits[best] / total),
        *(metrics.f1_of(right, given, total), right / given if given else np.nan, right / total),
    ]
