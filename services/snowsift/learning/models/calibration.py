"""This module turns the scores of a document's or a case's sentences into one probability and one call.

Before any case is verified, the number of cases is estimated as the sum of their probabilities, and not as
the number that are called.
"""

import math
import struct
from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass, fields
from itertools import chain
from typing import Any

import numpy as np

from snowsift.learning.arrays import Array

KEPT_SCORES = 8
SLOPE = 4.5
SUREST = 0.99
"""No score alone makes a case more probable than this."""
CHANCE = 0.5
"""Past the longest case that was calibrated on, the log odds fall by this times the log of the length."""
_ROUNDING = 1e-3
_COUNT = struct.Struct("<Q")


@dataclass(frozen=True)
class Evidence:
    """Evidence sums up one model's scores for a document or a case, in at most 40 bytes.

    It does not depend on the threshold. Leave out of it the sentences that were answered no.

    Example:
        >>> notes = Evidence.of(np.array([0.25, 0.75])), Evidence.of(np.array([0.5]))
        >>> Evidence.from_bytes(Evidence.merged(notes).to_bytes())
        Evidence(best=(0.75, 0.5, 0.25), sentences=3)
    """

    best: tuple[float, ...] = ()
    """These are the highest scores, the highest first."""
    sentences: int = 0

    @classmethod
    def of(cls, scores: Array) -> "Evidence":
        return cls(tuple(np.sort(scores.astype(np.float32))[: -KEPT_SCORES - 1 : -1].tolist()), len(scores))

    @classmethod
    def merged(cls, parts: Iterable["Evidence"]) -> "Evidence":
        """Returns a case's evidence from that of its documents, in any order or grouping."""
        parts = list(parts)
        best = sorted(chain.from_iterable(part.best for part in parts), reverse=True)
        return cls(tuple(best[:KEPT_SCORES]), sum(part.sentences for part in parts))

    def to_bytes(self) -> bytes:
        return _COUNT.pack(self.sentences) + struct.pack(f"<{len(self.best)}f", *self.best)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Evidence":
        best = struct.unpack_from(f"<{(len(data) - _COUNT.size) // 4}f", data, _COUNT.size)
        return cls(best, *_COUNT.unpack_from(data))


@dataclass(frozen=True)
class Calibration:
    """A Calibration is a logistic curve on a document's or a case's best margin, and on its length.

    Stored models depend on this arithmetic. With the defaults, the call is that of the best sentence.

    Example:
        >>> curve = Calibration(origin=0, spread=1, longest=100)
        >>> [round(curve.probability(Evidence((0.6,), length)), 2) for length in (10, 100, 10_000)]
        [0.86, 0.86, 0.38]
    """

    origin: float
    """This is the margin of the threshold that the model was trained with."""
    spread: float
    """A typical sentence's margin lies this far below the origin."""
    intercept: float = 0
    slope: float = SLOPE
    length_weight: float = 0
    shortest: float = 1
    longest: float = 1e18
    """The curve was fitted on documents and cases with between these two numbers of sentences."""
    cut: float = 0.5
    """At the trained threshold, a case is called from this probability on."""

    def probability(self, evidence: Evidence) -> float:
        distance = (margin_of(evidence.best[0]) - self.origin) / self.spread
        return min(SUREST, _sigmoid(self._base(evidence.sentences) + self.slope * float(strength(distance))))

    def case_score(self, evidence: Evidence) -> float:
        """Returns the best score, moved by as much as the cut lies from the trained threshold."""
        best, distance = evidence.best[0], self._needed_distance(evidence.sentences)
        return _sigmoid(margin_of(best) - self.spread * distance) if distance else best

    def least_called(self, threshold: float) -> float:
        """Returns a score below which no document or case is called, whatever its length."""
        # Between these lengths the distance only rises or only falls, and past the last it rises.
        distance = min(map(self._needed_distance, (1, self.shortest, self.longest)))
        margin = margin_of(threshold) + self.spread * distance - _ROUNDING
        return _sigmoid(margin) if margin > margin_of(0) else 0

    def _needed_distance(self, sentences: float) -> float:
        needed = (margin_of(self.cut) - self._base(sentences)) / self.slope
        return needed if needed >= 0 else (1 - math.sqrt(1 - 4 * needed)) / 2

    def _base(self, sentences: float) -> float:
        known = min(max(sentences, self.shortest), self.longest)
        beyond = max(sentences / self.longest, 1)
        base = self.intercept + self.length_weight * math.log(known) - CHANCE * math.log(beyond)
        if sentences >= self.shortest:
            return base
        # What the curve allows for a document's other sentences fades out, so one alone needs the threshold.
        alone = margin_of(self.cut)
        return alone + (base - alone) * math.log(sentences) / math.log(self.shortest)

    @classmethod
    def load(cls, given: Mapping[str, Any]) -> "Calibration":
        loaded = cls(*(float(given[field.name]) for field in fields(cls)))
        is_finite = all(abs(value) <= 1e18 for value in astuple(loaded))
        if not (is_finite and min(loaded.spread, loaded.slope) >= 1e-6 and 0 < loaded.cut < 1):
            raise ValueError("the calibration is out of range")
        if not 1 <= loaded.shortest <= loaded.longest:
            raise ValueError("the calibration's lengths are out of order")
        return loaded


def strength(distance: Any) -> Any:
    """Bends distances below the boundary, where positives thin out faster than on a logistic curve."""
    return distance - np.minimum(distance, 0) ** 2


def margin_of(score: float) -> float:
    """Returns the margin behind a score. Those of 0 and 1 are finite."""
    inside = min(max(score, 1e-30), 1 - 1e-7)
    return math.log(inside / (1 - inside))


def _sigmoid(margin: float) -> float:
    return 1 / (1 + math.exp(min(-margin, 700)))
