"""A table gives a value, but not its mention. This module's committee votes on which mention carries it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import OSA
from scipy import sparse

from snowsift.curation.finders.text import Mention
from snowsift.curation.recipes import Recipe
from snowsift.curation.weak import committee, sparse_linear
from snowsift.learning.arrays import Array, Mask

C = 3
"""This is the inverse of the regularization of the classifier of mentions."""
_PARTS = 3
_PLAUSIBLE = -1
"""The classifier votes yes above these log odds."""


class Example(NamedTuple):
    mentions: Sequence[Mention]
    keys: frozenset[str]
    """These are the keys of the record's curated values."""


def owners(examples: Sequence[Example]) -> Array:
    """Returns the number of each mention's record."""
    return np.repeat(np.arange(len(examples)), [len(example.mentions) for example in examples])


def held_out_odds(
    examples: Sequence[Example], matrix: sparse.csr_matrix, labels: Mask, costs: Array
) -> Array:
    return sparse_linear.held_out_odds(matrix, labels, costs, owners(examples) % _PARTS, C)


def labels_and_costs(
    examples: Sequence[Example], matrix: sparse.csr_matrix, recipe: Recipe
) -> tuple[Mask, Array]:
    """Returns a label and a cost for every mention. `matrix` holds their features."""
    pairs = [(at, mention.key) for at, example in enumerate(examples) for mention in example.mentions]
    exact = np.array([key in examples[at].keys for at, key in pairs], bool)
    if not (recipe.has_committee and pairs):
        return exact, np.ones(len(pairs))
    numbers = {pair: number for number, pair in enumerate(dict.fromkeys(pairs))}
    values = np.array([numbers[pair] for pair in pairs])
    near = np.array([any(_resembles(key, own) for own in examples[at].keys) for at, key in numbers])[values]
    # A value that its record never mentions is a slip or a miss, and says nothing against the other mentions.
    is_found = np.bincount(owners(examples), exact, len(examples)) > 0
    counts = (is_found | [not example.keys for example in examples])[owners(examples)]
    odds = held_out_odds(
        examples, matrix, exact, np.where(exact, np.bincount(values)[values] ** -0.5, counts)
    )
    if recipe.is_paper:
        is_first = _is_best(
            -np.array([own.start for example in examples for own in example.mentions]), values
        )
        probability = committee.weighted_vote(np.column_stack([exact, near, is_first, odds > _PLAUSIBLE]))
        return committee.labels(probability), committee.costs(probability)
    best = _is_best(odds, values)
    votes = np.column_stack([exact, exact & best, near & best, (odds > _PLAUSIBLE) & best])
    probability = committee.weighted_vote(votes)
    labels = committee.labels(probability)
    # The value's other mentions may carry it too, so they cost nothing.
    return labels, np.where(labels, probability, (1 - probability) * (counts & ~exact))


def _resembles(key: str, other: str) -> bool:
    return key in other or other in key or OSA.distance(key, other, score_cutoff=1) <= 1


def _is_best(scores: Array, values: Array) -> Mask:
    """Returns which mentions score highest among those of their value."""
    highest = np.full(len(values), -np.inf)
    np.maximum.at(highest, values, scores)
    return np.asarray(scores == highest[values])
