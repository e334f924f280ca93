"""This module implements EmbeddingService."""

from dataclasses import asdict

import grpc

from snowsift.embedding.encoder import EncoderInfo
from snowsift.embedding.encoders import Encoders
from snowsift.errors import InvalidArgument
from snowsift.v1 import embedding_pb2, embedding_pb2_grpc

MAX_TEXTS = 512
# gRPC's default limit on a message, less room for the fields beside the vectors.
_MAX_VECTOR_BYTES = 4 * 1024 * 1024 - 16 * 1024


def max_texts(info: EncoderInfo) -> int:
    """Returns the most texts in a call, which is lower for an encoder with very long vectors."""
    return min(MAX_TEXTS, _MAX_VECTOR_BYTES // (4 * info.dimension))


class EmbeddingServicer(embedding_pb2_grpc.EmbeddingServiceServicer):
    def __init__(self, encoders: Encoders) -> None:
        self._encoders = encoders

    def GetEmbeddingInfo(
        self, request: embedding_pb2.GetEmbeddingInfoRequest, context: grpc.ServicerContext
    ) -> embedding_pb2.EmbeddingInfo:
        encoder = self._encoders.get(request.encoder)
        info = encoder.info
        return embedding_pb2.EmbeddingInfo(
            encoder=embedding_pb2.Encoder(**asdict(info)),
            max_texts=max_texts(info),
            backend=encoder.backend,
        )

    def Embed(
        self, request: embedding_pb2.EmbedRequest, context: grpc.ServicerContext
    ) -> embedding_pb2.EmbedResponse:
        encoder = self._encoders.get(request.encoder)
        info = encoder.info
        if len(request.texts) > max_texts(info):
            raise InvalidArgument(
                f"A call takes at most {max_texts(info)} texts, and this one has {len(request.texts)}.",
                reason="TOO_MANY_TEXTS",
                field="texts",
            )
        encoded = encoder.encode(request.texts)
        return embedding_pb2.EmbedResponse(
            vectors=encoded.vectors.astype("<f4", copy=False).tobytes(),
            encoder=embedding_pb2.Encoder(**asdict(info)),
            truncated=encoded.truncated,
        )
