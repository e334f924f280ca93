"""What a sentence's place in its document says about it: the sentences around it, and its position.

Stored models depend on this arithmetic.
"""

import numpy as np

from snowsift.learning.arrays import Array, Floats, reciprocal


class Layout:
    """Where each place of some documents, laid end to end, lies in its own document."""

    def __init__(self, before: Floats, length: Floats) -> None:
        self.before, self.length = before, length
        self.position: Floats = (before + np.float32(0.5)) / length
        """The position runs from 0 at the start of the document to 1 at its end."""

    @classmethod
    def of(cls, starts: Array) -> "Layout":
        """Lays documents end to end, given each one's first place and then the number of places."""
        lengths = np.diff(starts)
        before = np.arange(starts[-1]) - np.repeat(starts[:-1], lengths)
        return cls(before.astype(np.float32), np.repeat(lengths, lengths).astype(np.float32))

    def reliance(self, full_length: int) -> Floats:
        """How far the surroundings count: not at all for a lone sentence, and fully from `full_length` on."""
        return np.asarray(np.minimum((self.length - 1) / (full_length - 1), 1), np.float32)

    def window_mean(self, values: Floats, window: Floats) -> Floats:
        """The mean over each place's neighbours. `window[k - 1]` weighs those k before and k after."""
        sums, weights = np.zeros_like(values), np.zeros_like(values)
        for distance, (earlier, later) in enumerate(window, 1):
            joined = (self.before[distance:] >= distance).astype(np.float32)
            sums[distance:] += earlier * joined * values[:-distance]
            sums[:-distance] += later * joined * values[distance:]
            weights[distance:] += earlier * joined
            weights[:-distance] += later * joined
        return sums * reciprocal(weights)


def knot_shares(position: Floats, knots: int) -> Floats:
    """Each position shared between the two nearest of evenly spaced knots: 0.25 of 3 is [0.5, 0.5, 0]."""
    distances = np.abs(position[:, None] * (knots - 1) - np.arange(knots))
    return np.asarray(np.maximum(0, 1 - distances), np.float32)
