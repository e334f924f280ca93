"""This module says what every encoder offers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


@dataclass(frozen=True)
class EncoderInfo:
    model: str
    """The name on the hub, or the folder's name."""
    fingerprint: str
    """Vectors can be compared when this is equal, whatever the name or the back end."""
    dimension: int
    max_tokens: int
    pooling: str


@dataclass(frozen=True)
class Encoded:
    vectors: NDArray[np.float32]
    """A row of length 1 for each text."""
    truncated: tuple[int, ...]
    """The positions of the texts whose end was not read, since they are many times `max_tokens` long."""


class Encoder(Protocol):
    """Safe to share between threads. A text's vector does not depend on the texts beside it."""

    @property
    def info(self) -> EncoderInfo: ...

    @property
    def backend(self) -> str: ...

    def encode(self, texts: Sequence[str]) -> Encoded: ...
