"""These functions turn a committee's votes into each passage's probability and cost (Jain et al., 2016).

`votes` has the shape (passages, voters), and a probability has the shape (passages,). A voter that never
changes its vote says nothing, so every estimator leaves it out.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from snowsift.learning.arrays import Array, Mask

_ROUNDS = 500
_SETTLED = 1e-6


@dataclass(frozen=True)
class Rates:
    """Rates holds four arrays, with an entry for each voter."""

    coverage: Array
    error: Array
    false_yes: Array
    false_no: Array


def majority(votes: Mask) -> Array:
    """Returns 1 where more than half vote yes, and 0 elsewhere.

    Example:
        >>> majority(np.array([[1, 1, 0], [0, 0, 1]], bool)).tolist()
        [1.0, 0.0]
    """
    votes = _varying(votes)
    return np.asarray(2 * votes.sum(axis=1) > votes.shape[1], float)


def weighted_vote(votes: Mask) -> Array:
    """Runs the paper's EM, in which a yes counts for one minus its voter's error.

    It assumes that a voter errs as often on either class, and has Laplace priors of 1/2.

    Example:
        >>> weighted_vote(np.array([[1, 1], [0, 0]], bool)).round(2).tolist()
        [0.54, 0.25]
    """
    votes = _varying(votes)

    def step(probability: Array) -> Array:
        return np.asarray((votes @ (1 - rates(votes, probability).error) + 1) / (votes.shape[1] + 2))

    return _settled(step, (votes.sum(axis=1) + 1) / (votes.shape[1] + 2))


def dawid_skene(votes: Mask) -> Array:
    """Returns the posterior with a class prior, and separate errors for yes and no (Dawid and Skene, 1979).

    It assumes that voters err independently. Nested ones plainly do not, so they count as one voter that
    has an answer for each pattern of their votes.
    """
    votes = _varying(votes)
    if not votes.size:
        return majority(votes)
    patterns, pattern_of, counts = np.unique(votes, axis=0, return_inverse=True, return_counts=True)
    families = _families(patterns)
    answers = [
        np.unique(patterns[:, families == family], axis=0, return_inverse=True)[1]
        for family in np.unique(families)
    ]

    def log_share(answer: Array, weights: Array) -> Array:
        totals = np.bincount(answer, weights) + 1
        return np.asarray(np.log(totals / totals.sum())[answer])

    def step(probability: Array) -> Array:
        yes, no = counts * probability, counts * (1 - probability)
        evidence = sum(log_share(answer, yes) - log_share(answer, no) for answer in answers)
        return np.asarray(expit(np.log((yes.sum() + 1) / (no.sum() + 1)) + evidence))

    start = patterns.mean(axis=1)
    # Fewer than three independent voters cannot tell whose errors are whose.
    return np.asarray((_settled(step, start) if len(answers) >= 3 else start)[pattern_of])


Estimator = Callable[[Mask], Array]
ESTIMATORS: dict[str, Estimator] = {"paper": weighted_vote, "dawid-skene": dawid_skene, "majority": majority}


def rates(votes: Mask, probability: Array) -> Rates:
    """Returns how often each voter says yes, and how often it is expected to be wrong."""
    false_yes, false_no = (1 - probability) @ votes, probability @ ~votes
    return Rates(
        votes.sum(axis=0) / max(1, len(votes)),
        (false_yes + false_no + 1) / (len(votes) + 2),
        (false_yes + 1) / (np.sum(1 - probability) + 2),
        (false_no + 1) / (np.sum(probability) + 2),
    )


def labels(probability: Array) -> Mask:
    """Rounds the probabilities.

    When poor voters hold even unanimity under 1/2, the likeliest passages are the positives.
    """
    likeliest = (probability == probability.max(initial=0)) & (probability > probability.min(initial=1))
    return np.asarray((probability > 0.5) | likeliest)


def costs(probability: Array) -> Array:
    """Returns the probability of each passage's label, divided by that label's share of the passages.

    Example:
        >>> costs(np.array([0.9, 0.2])).tolist()
        [1.8, 1.6]
    """
    positive = labels(probability)
    share = positive.sum() / max(1, len(positive))
    return np.asarray(np.where(positive, probability, 1 - probability) / np.where(positive, share, 1 - share))


def vote_score(yes: int, mentions: int, all_yes: int, *, harmonic: bool) -> float:
    """Returns the mean of a value's share of yeses in its mentions (P_TF), and in the document (P_IDF).

    Example:
        >>> vote_score(yes=3, mentions=4, all_yes=6, harmonic=False)
        0.625
    """
    if not yes:
        return 0
    tf, idf = yes / mentions, yes / all_yes
    return 2 * tf * idf / (tf + idf) if harmonic else (tf + idf) / 2


def _varying(votes: Mask) -> Mask:
    """Returns the voters whose vote varies.

    If none does it returns all, since unanimity is then the only evidence.
    """
    varies = votes.any(axis=0) & ~votes.all(axis=0)
    return votes[:, varies] if varies.any() else votes


def _families(patterns: Mask) -> Array:
    """Returns a number for each voter, which two share when one never says yes without the other."""
    implies = patterns.T.astype(int) @ ~patterns == 0
    return np.asarray(connected_components(implies, directed=False)[1])


def _settled(step: Callable[[Array], Array], probability: Array) -> Array:
    for _ in range(_ROUNDS):
        before, probability = probability, step(probability)
        if np.abs(probability - before).max(initial=0) < _SETTLED:
            break
    return probability
