"""This module says what every encoder offers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, Self

from pydantic import TypeAdapter

if TYPE_CHECKING:
    from snowsift.learning.arrays import Floats


@dataclass(frozen=True)
class EncoderInfo:
    model: str
    """The model is named as on the hub, or after its folder."""
    fingerprint: str
    """Vectors can be compared when this is equal, whatever the name or the back end."""
    dimension: int
    max_tokens: int
    pooling: str

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        """Takes the fields from a model's settings, which may hold others, and numbers as text."""
        return TypeAdapter(cls).validate_python(settings)


@dataclass(frozen=True)
class TextVectors:
    vectors: Floats
    """The vectors have the shape (texts, dimension), and each row has length 1 or, if static, perhaps 0."""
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

    def encode(self, texts: Sequence[str]) -> TextVectors: ...


class Transformer(Encoder, Protocol):
    def static_file(self) -> bytes:
        """Returns the static vectors that are distilled from this model, as `static.distilled` gives them."""
