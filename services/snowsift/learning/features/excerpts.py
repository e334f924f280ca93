"""An excerpt keeps of a document only what is needed to score some of its sentences, the centres."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from snowsift.learning.features import headings
from snowsift.learning.features.featurization import Features

REACH = 4
"""A score depends on this many sentences on each side, and on the heading."""
CENTRE, DRAWN, NEAR_DRAWN = 1, 2, 4
"""These are a sentence's roles, as bits. A drawn sentence is a centre that belongs to a random sample."""


class Excerpt(NamedTuple):
    indices: NDArray[np.int32]
    """The kept sentences have these indices in their document."""
    roles: NDArray[np.uint8]
    length: int
    """The whole document has this many sentences."""


def cut(
    document: Features, centres: Collection[int] | None, drawn: Collection[int]
) -> tuple[Features, Excerpt]:
    """Returns a copy of what the centres need. With None, every sentence is a centre.

    Example:
        >>> from snowsift.learning.features.featurization import featurize
        >>> note = featurize(["History", *["She has had no fall for a year or more."] * 19], np.ones((20, 2)))
        >>> cut(note, [12], [])[1].indices.tolist()
        [0, 8, 9, 10, 11, 12, 13, 14, 15, 16]
    """
    length, words = len(document), document.terms.words()
    roles, kept = np.zeros(length, np.uint8), np.full(length, centres is None)
    roles |= kept
    above = headings.heading_places(words, np.arange(length))
    for index in (each for each in {*(centres or ()), *drawn} if 0 <= each < length):
        around = slice(max(0, index - REACH), index + REACH + 1)
        kept[around] = True
        if above[index] >= 0:
            kept[above[index]] = True
        roles[index] |= CENTRE
        if index in drawn:
            roles[around] |= NEAR_DRAWN
            roles[index] |= DRAWN
    indices = np.flatnonzero(kept).astype(np.int32)
    features = document.take(indices)
    return features.under(document.outline) if document.outline else features, Excerpt(
        indices, roles[indices], length
    )
