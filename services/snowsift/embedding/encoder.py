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
    """The model is named as on the hub, or after its folder."""
    fingerprint: str
    """Vectors can be compared when this is equal, whatever the name or the back end."""
    dimension: int
    max_tokens: int
    pooling: str


@dataclass(frozen=True)
class Encoded:
    vectors: NDArray[np.float32]
    """The vectors have the shape (texts, dimension), and each row has length 1."""
    truncated: tuple[int, ...]
    """These positions are of the texts whose end was not read, as they are many times `max_tokens` long."""


class Encoder(Protocol):
    """An Encoder turns texts into vectors, and threads can share it.

    A text's vector does not depend on the texts beside it.
    """

    @property
    def info(self) -> EncoderInfo: ...

    @property
    def backend(self) -> str: ...

    def encode(self, texts: Sequence[str]) -> Encoded: ...
