"""This module runs the encoder in this process."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from snowsift.embedding.cache import PreparedEncoder, prepared, static_file, verified
from snowsift.embedding.encoder import EncoderInfo, TextVectors

if TYPE_CHECKING:
    from snowsift.embedding.network import Network


class LocalEncoder:
    backend = "onnxruntime"

    def __init__(
        self, model: str | PreparedEncoder, cache: Path, threads: int, *, exact: bool = False
    ) -> None:
        self._model = model
        self._cache = cache
        self._threads = threads
        self._exact = exact
        self._lock = threading.Lock()
        self._prepared: PreparedEncoder | None = None
        self._network: Network | None = None

    @property
    def info(self) -> EncoderInfo:
        if self._prepared is None:
            with self._lock:
                self._prepared = self._prepared or self._from(prepared)
        return self._prepared.info

    def encode(self, texts: Sequence[str]) -> TextVectors:
        if not texts:
            import numpy as np

            return TextVectors(np.empty((0, self.info.dimension), np.float32), ())
        return TextVectors(*self._load().encode(texts))

    def static_file(self) -> bytes:
        return static_file(self._from(verified), self._threads)

    def _from(self, get: Callable[[str, Path], PreparedEncoder]) -> PreparedEncoder:
        return get(self._model, self._cache) if isinstance(self._model, str) else self._model

    def _load(self) -> Network:
        if self._network is None:
            from snowsift.embedding.network import Network

            with self._lock:
                if self._network is None:
                    self._prepared = self._from(verified)
                    self._network = Network(self._prepared.folder, threads=self._threads, exact=self._exact)
        return self._network
