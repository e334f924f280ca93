"""Turns texts into vectors and features, by calling the embedding service."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from snowsift import names
from snowsift.errors import FailedPrecondition
from snowsift.learning.features import featurization
from snowsift.learning.features.featurization import Features
from snowsift.learning.models.model import EncoderSpec
from snowsift.runtime.rpc.peers import Peers
from snowsift.runtime.storage.database import batched
from snowsift.text.identity import normalize
from snowsift.v1.embedding_pb2 import EmbedRequest, Encoder, GetEmbeddingInfoRequest

MISMATCH = "ENCODER_MISMATCH"
EMBED_BATCH = 512
CACHED_SEED_LISTS = 64
Vector = NDArray[np.float32]


class Embedder:
    def __init__(self, peers: Peers) -> None:
        self._peers = peers
        self._seed_features = lru_cache(CACHED_SEED_LISTS)(
            lambda seeds, encoder: self.featurize(seeds, Encoder.FromString(encoder))
        )

    def find(self, wanted: str) -> Encoder:
        """Returns the embedding service's encoder for `static`, `transformer`, `default` or a fingerprint."""
        return self._peers.embedding.GetEmbeddingInfo(GetEmbeddingInfoRequest(encoder=wanted)).encoder

    def require(self, encoder: Encoder) -> None:
        """Raises FailedPrecondition unless the embedding service has this encoder."""
        with _needing(encoder):
            self.find(encoder.fingerprint)

    def transformer_of(self, encoder: Encoder) -> Encoder:
        """Returns the transformer that an encoder is, or was distilled from."""
        if not is_static(encoder):
            return encoder
        with _needing(encoder):
            return self.find(encoder.fingerprint.removesuffix(names.STATIC_SUFFIX))

    def vectors(self, texts: Iterable[str], encoder: Encoder) -> dict[str, Vector]:
        """Returns the vectors of normalized texts."""
        vectors: dict[str, Vector] = {}
        for some in batched(sorted(dict.fromkeys(texts), key=len), EMBED_BATCH):
            with _needing(encoder):
                response = self._peers.embedding.Embed(EmbedRequest(texts=some, encoder=encoder.fingerprint))
            rows = np.frombuffer(response.vectors, "<f4").reshape(-1, encoder.dimension)
            vectors.update(zip(some, rows, strict=True))
        return vectors

    def meanings(self, texts: Sequence[str], encoder: Encoder) -> NDArray[np.float32]:
        """Returns a few texts' vectors from the transformer, which is the better at comparing phrases."""
        texts = [normalize(text) for text in texts]
        vectors = self.vectors(texts, self.transformer_of(encoder))
        return np.array([vectors[text] for text in texts], np.float32)

    def featurize(self, texts: Sequence[str], encoder: Encoder, known: Mapping[str, Vector] = {}) -> Features:
        """Returns one document's features. Only the texts that are not `known` are encoded."""
        texts = [normalize(text) for text in texts]
        vectors = {**known, **self.vectors((text for text in texts if text not in known), encoder)}
        matrix = np.array([vectors[text] for text in texts], np.float32).reshape(-1, encoder.dimension)
        return featurization.featurize(texts, matrix)

    def seed_features(self, seeds: Sequence[str], encoder: Encoder) -> Features:
        """Returns the features of a concept's seeds. They are cached, since every batch needs them."""
        return self._seed_features(tuple(seeds), encoder.SerializeToString())


def is_static(encoder: Encoder) -> bool:
    return encoder.fingerprint.endswith(names.STATIC_SUFFIX)


def encoder_spec(encoder: Encoder) -> EncoderSpec:
    return EncoderSpec(
        encoder.model, encoder.fingerprint, encoder.dimension, encoder.max_tokens, encoder.pooling
    )


@contextmanager
def _needing(encoder: Encoder) -> Iterator[None]:
    try:
        yield
    except FailedPrecondition as error:
        if error.reason != MISMATCH:
            raise
        raise FailedPrecondition(
            f"The encoder {encoder.model} is needed, which this site does not have. Add its model to "
            "SNOWSIFT_OTHER_ENCODERS, or else run `snowsift corpus encode` and train again.",
            reason=MISMATCH,
        ) from None
