"""This module holds the `paper` learner's split of examples, its batches and its threshold."""

import math
from dataclasses import dataclass

import numpy as np

from snowsift.learning.arrays import Floats, Indices, Mask
from snowsift.learning.learners.base import POSITIVE, TrainingSet

LARGEST_BATCH = 64
_SMALLEST_DEVIATION = 1e-4


@dataclass(frozen=True)
class Part:
    """A Part holds the positions in a training set of some positives and of some of the random sample."""

    positives: Indices
    unlabeled: Indices

    def rows(self) -> Indices:
        return np.union1d(self.positives, self.unlabeled)

    def truth(self) -> Mask:
        return np.isin(self.rows(), self.positives)


def positives_per_batch(batch_size: int, prior: float) -> int:
    return min(math.ceil(batch_size * prior), batch_size - 1)


def unlabeled_count(positives: int, prior: float) -> int:
    """Returns how many random sentences fill the largest batches, so that every positive is used once.

    Example:
        >>> unlabeled_count(113, 0.005)  # Each batch of 64 has one positive.
        7119
    """
    per_batch = positives_per_batch(LARGEST_BATCH, prior)
    return (LARGEST_BATCH - per_batch) * max(1, positives // per_batch)


def split(examples: TrainingSet) -> tuple[Part, Part, Part]:
    """Returns the training, development and test parts.

    They are 60/20/20 within each role, and the same in every trial.
    """
    generator = np.random.default_rng(examples.random_seed)
    positive, sampled = examples.roles == POSITIVE, examples.arrays["sampled"]
    positives = _three_ways(generator.permutation(np.flatnonzero(positive)))
    others = _three_ways(generator.permutation(np.flatnonzero(~positive)))
    parts = []
    for known, unknown in zip(positives, others, strict=True):
        unlabeled = np.concatenate([unknown, known[sampled[known]]])
        parts.append(Part(known, unlabeled if len(unlabeled) else np.flatnonzero(sampled)))
    return parts[0], parts[1], parts[2]


def whole(examples: TrainingSet) -> Part:
    return Part(np.flatnonzero(examples.roles == POSITIVE), np.flatnonzero(examples.arrays["sampled"]))


def _three_ways(rows: Indices) -> tuple[Indices, Indices, Indices]:
    if len(rows) < 3:  # Too few to hold any out.
        return rows, rows, rows
    held = max(1, round(len(rows) / 5))
    return rows[2 * held :], rows[:held], rows[held : 2 * held]


def epoch(part: Part, batch_size: int, prior: float, generator: np.random.Generator) -> Indices:
    """Draws batches that hold positives in proportion to the prior, until every positive has been used.

    The result has the shape (batches, batch_size), and each row begins with its positives.
    """
    per_batch = positives_per_batch(batch_size, prior)
    batches = math.ceil(len(part.positives) / per_batch)
    positives = np.resize(generator.permutation(part.positives), (batches, per_batch))
    unlabeled = np.resize(generator.permutation(part.unlabeled), (batches, batch_size - per_batch))
    return np.hstack([positives, unlabeled])


def standardization(vectors: Floats) -> tuple[Floats, Floats]:
    """Returns each dimension's mean and deviation.

    One that does not vary is left unscaled, and not divided by zero.
    """
    deviation = vectors.std(axis=0)
    return vectors.mean(axis=0), np.where(deviation < _SMALLEST_DEVIATION, 1, deviation).astype(np.float32)


def kato_threshold(scores: Floats, prior: float) -> float:
    """Returns the score that flags the top `prior` of the corpus (Kato, Teshima and Honda, 2019).

    It assumes that `scores` are those of a uniform sample, and that they put the positives first.

    Example:
        >>> kato_threshold(np.arange(100, dtype=np.float32), 0.05)
        95.0
    """
    flagged = max(1, round(prior * len(scores)))
    # Above 0, or a network whose scores underflow would flag everything.
    return float(max(np.partition(scores, -flagged)[-flagged], np.finfo(np.float32).tiny))
