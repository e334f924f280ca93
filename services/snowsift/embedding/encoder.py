"""What an encoder offers, and the choice of a back end."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from snowsift.common.runtime.tls import Trust

DEFAULT_MODEL = "all-MiniLM-L6-v2"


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


def open_encoder(
    model: str,
    cache: Path,
    *,
    threads: int,
    triton_url: str = "",
    exact: bool = False,
    trust: Trust | None = None,
) -> Encoder:
    """An encoder that loads on first use. With `triton_url`, the server's model is the one that counts."""
    if triton_url:
        from snowsift.embedding.triton import TritonEncoder

        return TritonEncoder(triton_url, trust)

    from snowsift.embedding.local import LocalEncoder

    return LocalEncoder(model, cache, threads=threads, exact=exact)
