"""This module turns the scores of a document's or a case's sentences into one probability and one call.

Before any case is verified, the number of cases is estimated as the sum of their probabilities.
"""

import struct
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np

from snowsift.learning.arrays import Array, logit, sigmoid

KEPT_SCORES = 8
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


def probability(evidence: Evidence, threshold: float) -> float:
    return float(sigmoid(6 * (logit(np.array(evidence.best[0])) - logit(np.array(threshold)))))
