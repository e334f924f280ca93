"""These functions estimate precision, recall and prevalence from a sample that is stratified by score.

A plain random sample of a rare concept holds hardly a positive. So the flagged sentences are one band, and
the others are cut by rank into bands that double in size, where positives grow ever rarer.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from snowsift.learning.arrays import Array, Indices
from snowsift.learning.metrics import Curve, Estimate, curve
from snowsift.learning.thresholds import steps

FLAGGED_SHARE = 80 / 300
SMALLEST_BAND = 50
PRIOR_DECAY = 0.43
"""The lower bands share one imagined positive, and each gets this much of the share of the one above."""
_DRAWS = 4000


@dataclass(frozen=True)
class Band:
    """A Band counts its sentences, the answers on them and the yeses.

    Band 0 is the flagged, even if empty.
    """

    size: int
    answered: int
    positives: int


@dataclass(frozen=True)
class Estimates:
    precision: Estimate | None
    """The precision is None when nothing is flagged."""
    recall: Estimate | None
    """The recall is None when the sample holds no positive."""
    prevalence: Estimate


def band_sizes(flagged: int, total: int) -> list[int]:
    """Returns the number of sentences in each band.

    Example:
        >>> band_sizes(flagged=60, total=1000)
        [60, 60, 120, 240, 480, 40]
    """
    sizes, size = [flagged], max(flagged, SMALLEST_BAND)
    while rest := total - sum(sizes):
        sizes.append(min(size, rest))
        size *= 2
    return sizes


def allocation(sizes: Sequence[int], answers: int) -> list[int]:
    """Returns how many to draw from each band.

    The lower ones share equally, and a small one leaves its share.

    Example:
        >>> allocation([60, 60, 120, 240, 480, 40], answers=300)
        [60, 50, 50, 50, 50, 40]
    """
    counts = [min(sizes[0], round(FLAGGED_SHARE * answers))] + [0] * (len(sizes) - 1)
    lower = sorted(range(1, len(sizes)), key=sizes.__getitem__)
    for done, band in enumerate(lower):
        counts[band] = min(sizes[band], max(1, (answers - sum(counts)) // (len(lower) - done)))
    counts[0] = min(sizes[0], max(counts[0], answers - sum(counts[1:])))
    return counts


def draw(
    scores: Array, threshold: float, answers: int, generator: np.random.Generator
) -> tuple[list[int], list[Indices]]:
    """Returns each band's size, and the positions in `scores` that are drawn from it.

    Args:
        scores: This holds the score of every sentence. Equal scores are ranked at random.
        threshold: The sentences that score at least this are the flagged band.
        answers: About this many sentences are drawn, and at least one from each band that has any.
    """
    shuffled = generator.permutation(len(scores))
    ranked = shuffled[np.argsort(-scores[shuffled], kind="stable")]
    sizes = band_sizes(int(np.sum(scores >= threshold)), len(scores))
    bands = np.split(ranked, np.cumsum(sizes)[:-1])
    counts = allocation(sizes, answers)
    return sizes, [generator.choice(band, n, replace=False) for band, n in zip(bands, counts, strict=True)]


def estimate(bands: Sequence[Band]) -> Estimates:
    """Returns the raw rates, with 95% intervals from the posterior.

    It assumes that the answers are right, that they are a uniform sample within each band, and that every
    band with sentences has one. A flat prior would put many positives in the huge lowest bands, so theirs
    thins out with depth.

    Example:
        >>> estimates = estimate([Band(100, 80, 60), Band(100, 50, 10), Band(800, 160, 1)])
        >>> estimates.precision.value, estimates.recall.value, estimates.prevalence.value
        (0.75, 0.75, 0.1)
    """
    sizes, answered, positives = np.array([(b.size, b.answered, b.positives) for b in bands]).T
    prior = np.append(0.5, (1 - PRIOR_DECAY) * PRIOR_DECAY ** np.arange(len(bands) - 1))
    generator = np.random.default_rng(0)
    rates = generator.beta(positives + prior, answered - positives + 0.5, (_DRAWS, len(bands)))
    drawn = positives + generator.binomial(sizes - answered, rates)
    totals = sizes * positives / np.maximum(answered, 1)
    precision = Estimate.of(totals[0] / sizes[0], drawn[:, 0] / sizes[0]) if sizes[0] else None
    recall = Estimate.of(totals[0] / totals.sum(), drawn[:, 0] / drawn.sum(axis=1)) if totals.any() else None
    return Estimates(
        precision, recall, Estimate.of(totals.sum() / sizes.sum(), drawn.sum(axis=1) / sizes.sum())
    )


def weighted_curve(
    bands: Sequence[Band], band_of: Array, scores: Array, truth: Array, *, at_every_score: bool = False
) -> Curve:
    """Returns the corpus's precision-recall curve, in which each answer stands for its share of its band.

    `band_of`, `scores` and `truth` have the shape (answers,).
    """
    weights = np.array([band.size / max(1, band.answered) for band in bands])
    return (steps if at_every_score else curve)(truth, scores, weights[band_of])
