"""A static encoder adds up a fixed vector for each token, which a transformer has given that token alone.

Stored models depend on this arithmetic, so another formula needs another suffix in `snowsift.names`.
"""

from __future__ import annotations

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from snowsift import names
from snowsift.embedding.encoder import EncoderInfo, TextVectors, Transformer

if TYPE_CHECKING:
    from model2vec import StaticModel

SMOOTHING = 1e-3
"""A token that has the share p of all tokens has the weight SMOOTHING / (SMOOTHING + p)."""


class StaticEncoder:
    backend = "model2vec"

    def __init__(self, transformer: Transformer) -> None:
        self._transformer, self._lock = transformer, threading.Lock()
        self._loaded: tuple[EncoderInfo, StaticModel, bool] | None = None

    @property
    def info(self) -> EncoderInfo:
        # Once it is loaded, it works on while a Triton server is down.
        return self._loaded[0] if self._loaded else self._described()

    def encode(self, texts: Sequence[str]) -> TextVectors:
        import numpy as np

        info, model, lower_case = self._load()
        if not texts:
            return TextVectors(np.empty((0, info.dimension), np.float32), ())
        return TextVectors(model.encode([text.lower() if lower_case else text for text in texts]), ())

    def _described(self) -> EncoderInfo:
        base = self._transformer.info
        fingerprint = base.fingerprint + names.STATIC_SUFFIX
        return EncoderInfo(f"{base.model}:static", fingerprint, base.dimension, 0, "static")

    def _load(self) -> tuple[EncoderInfo, StaticModel, bool]:
        with self._lock:
            if self._loaded is None:
                from model2vec import StaticModel
                from safetensors.numpy import load
                from tokenizers import Tokenizer

                parts = load(self._transformer.static_file())
                tokenizer = Tokenizer.from_buffer(parts["tokenizer"].tobytes())
                model = StaticModel(parts["vectors"].astype("f4"), tokenizer, normalize=True, max_length=None)
                self._loaded = self._described(), model, bool(parts["lower_case"][0])
            return self._loaded


def distilled(folder: Path, threads: int) -> bytes:
    """Runs each token through the prepared transformer in `folder`, and returns a safetensors file.

    model2vec's own distillation needs torch. This one runs in full precision, so that every site gets the
    same vectors.
    """
    import numpy as np
    from safetensors.numpy import save
    from tokenizers import Tokenizer

    from snowsift.embedding.network import TOKENIZER_FILE, Network
    from snowsift.learning.arrays import unit_rows

    tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_FILE))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    network = Network(folder, threads=threads, exact=True)
    vectors = network.token_vectors()
    # A vocabulary lists its tokens from the commonest on, so Zipf's law gives their shares.
    shares = 1 / np.arange(1, len(vectors) + 1) / np.log(len(vectors))
    vectors = unit_rows(vectors - vectors.mean(axis=0)) * (SMOOTHING / (SMOOTHING + shares))[:, None]
    return save(
        {
            "vectors": vectors.astype(np.float16),
            "tokenizer": np.frombuffer(tokenizer.to_str().encode(), np.uint8),
            "lower_case": np.array([network.settings["lower_case"]]),
        }
    )
