from dataclasses import replace

import numpy as np
import pytest

from snowsift.embedding.encoders import Encoders
from snowsift.embedding.servicer import EmbeddingServicer, max_texts
from snowsift.errors import InvalidArgument
from snowsift.runtime.settings import Settings
from snowsift.v1.embedding_pb2 import EmbedRequest, GetEmbeddingInfoRequest


def test_embed_returns_the_vectors_as_bytes(default_encoder, texts):
    servicer = EmbeddingServicer(Encoders(default_encoder, Settings()))
    info = servicer.GetEmbeddingInfo(GetEmbeddingInfoRequest(), None)
    assert (info.backend, info.max_texts) == ("onnxruntime", 512)
    assert info.encoder.fingerprint == default_encoder.info.fingerprint
    texts = [*texts[:2], "dose " * 5000]
    reply = servicer.Embed(EmbedRequest(texts=texts), None)
    assert (reply.encoder, reply.truncated) == (info.encoder, [2])
    vectors = np.frombuffer(reply.vectors, "<f4").reshape(3, info.encoder.dimension)
    np.testing.assert_array_equal(vectors, default_encoder.encode(texts).vectors)


def test_too_many_texts_are_refused(default_encoder):
    with pytest.raises(InvalidArgument, match="at most 512") as refusal:
        EmbeddingServicer(Encoders(default_encoder, Settings())).Embed(EmbedRequest(texts=["a"] * 513), None)
    assert refusal.value.field == "texts"


def test_long_vectors_lower_the_limit_to_fit_a_message(default_encoder):
    assert max_texts(replace(default_encoder.info, dimension=4096)) == 255
