"""A static encoder adds up a fixed vector for each token, which a transformer has given that token alone.

Stored models depend on this arithmetic, so another formula needs another suffix in `snowsift.names`.
"""

from __future__ import annotations

import re
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from snowsift import names
from snowsift.embedding.encoder import EncoderInfo, TextVectors, Transformer

if TYPE_CHECKING:
    from model2vec import StaticModel

SMOOTHING = 3e-4
"""A token that has the share p of all tokens has the weight SMOOTHING / (SMOOTHING + p)."""
_CHARACTER_RANK = 10


class StaticEncoder:
    backend = "model2vec"

    def __init__(self, transformer: Transformer) -> None:
        self.transformer, self._lock = transformer, threading.Lock()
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
        base = self.transformer.info
        fingerprint = base.fingerprint + names.STATIC_SUFFIX
        return EncoderInfo(f"{base.model}:static", fingerprint, base.dimension, 0, "static")

    def _load(self) -> tuple[EncoderInfo, StaticModel, bool]:
        with self._lock:
            if self._loaded is None:
                from model2vec import StaticModel
                from safetensors.numpy import load
                from tokenizers import Tokenizer

                parts = load(self.transformer.static_file())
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
    # A vocabulary lists its words from the commonest on, so Zipf's law gives their shares. Marks and single
    # characters stand before them, in no such order.
    tokens = (tokenizer.id_to_token(id_) or "" for id_ in range(len(vectors)))
    is_word = np.array([not re.fullmatch(r".?|\[.*\]|<.*>", token) for token in tokens])
    shares = 1 / np.where(is_word, np.cumsum(is_word), _CHARACTER_RANK) / np.log(len(vectors))
    vectors = unit_rows(vectors - vectors.mean(axis=0)) * (SMOOTHING / (SMOOTHING + shares))[:, None]
    return save(
        {
            "vectors": vectors.astype(np.float16),
            "tokenizer": np.frombuffer(tokenizer.to_str().encode(), np.uint8),
            "lower_case": np.array([network.settings["lower_case"]]),
        }
    )
