"""This module measures a sentence's surroundings: the sentences around it, and its position.

Stored models depend on this arithmetic.
"""

from functools import cache

import numpy as np

from snowsift.learning.arrays import Array, Floats, reciprocal


class Layout:
    """A Layout tells where each of some places lies in its own document.

    Attributes:
        before: This many sentences stand before each place in its document.
        length: Each place's document has this many sentences.

    Example:
        >>> Layout.of(np.array([0, 1, 3])).position.tolist()
        [0.5, 0.25, 0.75]
    """

    def __init__(self, before: Floats, length: Floats, index: Floats | None = None) -> None:
        """Among excerpts, `before` counts within those, and `index` in the whole document."""
        self.before, self.length = before, length
        self.position: Floats = ((before if index is None else index) + np.float32(0.5)) / length
        """The position runs from 0 at the start of the document to 1 at its end."""

    @classmethod
    def of(cls, starts: Array) -> "Layout":
        """Lays documents end to end, given each one's first place and then the number of places."""
        lengths = np.diff(starts)
        before = np.arange(starts[-1]) - np.repeat(starts[:-1], lengths)
        return cls(before.astype(np.float32), np.repeat(lengths, lengths).astype(np.float32))

    def reliance(self, full_length: int) -> Floats:
        """Returns how far the surroundings count: 0 for a lone sentence, and 1 from `full_length` on."""
        return np.asarray(np.minimum((self.length - 1) / (full_length - 1), 1), np.float32)

    def window_mean(self, values: Floats, window: Floats) -> Floats:
        """Returns the weighted mean of `values` over each place's neighbours. It needs whole documents.

        Args:
            values: This holds a value for each place, along its last axis.
            window: This has the shape (distances, 2). Row k - 1 weighs the places k before and k after.
        """
        sums, weights = np.zeros_like(values), np.zeros(values.shape[-1], values.dtype)
        for distance, (earlier, later) in enumerate(window, 1):
            joined = (self.before[distance:] >= distance).astype(np.float32)
            sums[..., distance:] += earlier * joined * values[..., :-distance]
            sums[..., :-distance] += later * joined * values[..., distance:]
            weights[distance:] += earlier * joined
            weights[:-distance] += later * joined
        return sums * reciprocal(weights)


def knot_shares(position: Floats, knots: int) -> Floats:
    """Shares each position between the two nearest of evenly spaced knots, in shape (positions, knots).

    Example:
        >>> knot_shares(np.array([0.25]), 3).tolist()
        [[0.5, 0.5, 0.0]]
    """
    distances = np.abs(position[:, None] * (knots - 1) - np.arange(knots))
    return np.asarray(np.maximum(0, 1 - distances), np.float32)


def on_knots(values: Floats, weights: Floats) -> Array:
    """Returns a line's height at values in 0..1, given its heights at evenly spaced knots."""
    return np.asarray(np.interp(values, _knots(len(weights)), weights))


@cache
def _knots(count: int) -> Array:
    return np.linspace(0, 1, count)
