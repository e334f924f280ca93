"""These functions estimate precision, recall and prevalence from a sample that is stratified by score.

A plain random sample of a rare concept holds hardly a positive. So the flagged sentences are one band, and
the others are cut by rank into bands that double in size, where positives grow ever rarer.
"""

import tempfile
from collections.abc import Iterable, Sequence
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
_LOTS = np.uint64(2**32)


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
    parts: Iterable[Array], threshold: float, answers: int, generator: np.random.Generator
) -> tuple[list[int], list[Indices]]:
    """Returns each band's size, and the positions among all scores that are drawn from it.

    Args:
        parts: These hold the score of every sentence. They are ranked in a file, and equal ones at random.
        threshold: The sentences that score at least this are the flagged band.
        answers: About this many sentences are drawn, and at least one from each band that has any.
    """
    # An odd factor shuffles the positions in a way that can be undone, so a key need not store them too.
    factor, total, flagged = 2 * int(generator.integers(2**30, 2**31)) + 1, 0, 0
    with tempfile.TemporaryFile() as file:
        for scores in parts:
            lots = np.arange(total + 1, total + 1 + len(scores), dtype=np.uint64) * np.uint64(factor) % _LOTS
            file.write(
                ((~scores.astype(np.float32).view(np.uint32)).astype(np.uint64) * _LOTS + lots).tobytes()
            )
            total, flagged = total + len(scores), flagged + int(np.sum(scores >= threshold))
        if not total:
            return [0], [np.zeros(0, np.intp)]
        file.flush()
        (ranked := np.memmap(file, np.uint64, "r+")).sort()
        sizes = band_sizes(flagged, total)
        bands = zip(np.cumsum([0, *sizes]), sizes, allocation(sizes, answers), strict=False)
        keys = [
            np.array(ranked[start + generator.choice(size, n, replace=False)]) for start, size, n in bands
        ]
    return sizes, [
        (own % _LOTS * np.uint64(pow(factor, -1, 2**32)) % _LOTS).astype(np.intp) - 1 for own in keys
    ]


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
