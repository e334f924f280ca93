"""The `paper` recipe asks about the nearest neighbours of the positives so far (the paper's step 3).

It assumes invariance of order (Kato, Teshima and Honda, 2019): the more a sentence resembles known
positives, the likelier it is to be both positive and asked about.
"""

import math

import numpy as np

from snowsift.learning.arrays import Array, Floats, Indices, reciprocal, top, unit_rows
from snowsift.learning.features.featurization import directions
from snowsift.learning.pool import Pool
from snowsift.learning.review_state import LabelledRows

RESULTS = 20
LOW_CORRELATION = 0.3


def choose(pool: Pool, answers: LabelledRows, size: int) -> Indices:
    """Returns the rows of a random sample that are most similar, on average, to the decorrelated probes."""
    sample = answers.sample(answers.askable, sample_size(max(size, RESULTS), answers.prior))
    # The paper has no case for a seed search without a positive. The seeds are the only probes there are.
    probes = pool.directions(answers.positives) if len(answers.positives) else directions(answers.seeds.codes)
    similarities = centred_cosines(pool.directions(sample), probes)
    kept = decorrelated(absolute_correlations(similarities))
    return sample[top(similarities[:, kept].mean(axis=1), size)]


def centred_cosines(sample: Floats, probes: Floats) -> Floats:
    """Returns the cosines between a sample and the probes, as seen from the sample's mean.

    What all of a corpus shares would otherwise make every probe correlate. The arguments have the shapes
    (sample, dimension) and (probes, dimension), and the result has the shape (sample, probes).
    """
    mean = sample.mean(axis=0)
    return np.asarray(unit_rows(sample - mean) @ unit_rows(probes - mean).T)


def sample_size(results: int, prior: float) -> int:
    """Returns how many sentences are expected to hold twice the wanted number of positives.

    Example:
        >>> sample_size(20, 0.005)
        8000
    """
    return math.ceil(2 * results / prior)


def absolute_correlations(similarities: Floats) -> Array:
    """Returns Pearson's |r| between columns, with 0 on the diagonal and for a constant column."""
    centred = similarities - similarities.mean(axis=0)
    centred *= reciprocal(np.linalg.norm(centred, axis=0))
    correlations: Array = np.abs(centred.T @ centred).astype(np.float64)
    np.fill_diagonal(correlations, 0)
    return correlations


def decorrelated(correlations: Array) -> Indices:
    """Returns the probes that are left after dropping, in turn, the one that correlates most with the rest.

    With k probes and S the sum of |r|, it stops when S / (k (k - 1)) is low or S / k² would not fall.

    Example:
        >>> decorrelated(np.array([[0, 0.9, 0.3], [0.9, 0, 0.1], [0.3, 0.1, 0]])).tolist()
        [1, 2]
    """
    kept = np.ones(len(correlations), bool)
    sums = correlations.sum(axis=1)
    for k in range(len(kept), 1, -1):
        total = sums[kept].sum()
        worst = np.where(kept, sums, -1).argmax()
        would_not_fall = (total - 2 * sums[worst]) / (k - 1) ** 2 >= total / k**2
        if total / (k * (k - 1)) < LOW_CORRELATION or would_not_fall:
            break
        kept[worst] = False
        sums -= correlations[worst]
    return np.flatnonzero(kept)
