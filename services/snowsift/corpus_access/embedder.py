"""Turns texts into vectors and features, by calling the embedding service."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from snowsift.errors import FailedPrecondition, Unavailable
from snowsift.learning.features import featurization
from snowsift.learning.features.featurization import Features
from snowsift.learning.models.model import EncoderSpec
from snowsift.runtime.rpc.peers import Peers
from snowsift.runtime.storage.database import batched
from snowsift.text.identity import normalize
from snowsift.v1.embedding_pb2 import EmbedRequest, Encoder, GetEmbeddingInfoRequest

EMBED_BATCH = 256
CACHED_SEED_LISTS = 64
Vector = NDArray[np.float32]


class Embedder:
    def __init__(self, peers: Peers) -> None:
        self._peers = peers
        self._seed_features = lru_cache(CACHED_SEED_LISTS)(
            lambda seeds, encoder: self.featurize(seeds, Encoder.FromString(encoder))
        )

    def encoder(self) -> Encoder:
        """Returns the encoder that the embedding service runs."""
        return self._peers.embedding.GetEmbeddingInfo(GetEmbeddingInfoRequest()).encoder

    def vectors(self, texts: Iterable[str], encoder: Encoder) -> dict[str, Vector]:
        """Returns the vectors of the texts, by their normalized form."""
        vectors: dict[str, Vector] = {}
        for some in batched(sorted(dict.fromkeys(map(normalize, texts)), key=len), EMBED_BATCH):
            running, more = self.embed(some)
            if running.fingerprint != encoder.fingerprint:
                raise Unavailable("The embedding service's replicas do not all run the same encoder.")
            vectors |= more
        return vectors

    def embed(self, texts: Sequence[str]) -> tuple[Encoder, dict[str, Vector]]:
        """Makes one call, and returns the encoder that answered it and the vectors by text."""
        response = self._peers.embedding.Embed(EmbedRequest(texts=texts))
        vectors = np.frombuffer(response.vectors, "<f4").reshape(-1, response.encoder.dimension)
        return response.encoder, dict(zip(texts, vectors, strict=True))

    def featurize(self, texts: Sequence[str], encoder: Encoder, known: Mapping[str, Vector] = {}) -> Features:
        """Returns one document's features. Only the texts that are not `known` are encoded."""
        texts = [normalize(text) for text in texts]
        vectors = {**known, **self.vectors((text for text in texts if text not in known), encoder)}
        matrix = np.array([vectors[text] for text in texts], np.float32).reshape(-1, encoder.dimension)
        return featurization.featurize(texts, matrix)

    def seed_features(self, seeds: Sequence[str], encoder: Encoder) -> Features:
        """Returns the features of a concept's seeds. They are cached, since every batch needs them."""
        return self._seed_features(tuple(seeds), encoder.SerializeToString())


def same_encoder(running: Encoder, name: str, fingerprint: str) -> Encoder:
    """Returns the running encoder, if it is the one that a model was trained with."""
    if running.fingerprint != fingerprint:
        raise FailedPrecondition(
            f"The model was trained with the encoder {name}, and another, {running.model}, is in use. "
            "Set SNOWSIFT_ENCODER to the model's, or train again.",
            reason="ENCODER_MISMATCH",
        )
    return running


def encoder_spec(encoder: Encoder) -> EncoderSpec:
    return EncoderSpec(
        encoder.model, encoder.fingerprint, encoder.dimension, encoder.max_tokens, encoder.pooling
    )
