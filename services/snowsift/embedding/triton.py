"""This module calls an encoder that runs on a Triton server."""

import queue
import threading
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from tritonclient import grpc as triton
from tritonclient.utils import InferenceServerException

from snowsift.embedding.encoder import EncoderInfo, TextVectors
from snowsift.errors import FailedPrecondition, Internal, InvalidArgument, SnowsiftError, Unavailable
from snowsift.runtime.rpc.statuses import NEVER_CONNECTED
from snowsift.runtime.rpc.tls import Trust

MODEL_NAME = "encoder"

_PROBE_SECONDS = 3.0
_PROBE_EVERY_SECONDS = 2.0
# A full batch can wait long behind others on a CPU. A server that has stopped is found by the probes.
_INFER_SECONDS = 300.0
_CHANNEL_OPTIONS = [
    ("grpc.max_send_message_length", -1),
    ("grpc.max_receive_message_length", -1),
    # By default gRPC waits up to two minutes before it notices that the server is back.
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.lb_policy_name", "round_robin"),
    # Sentences must not pass through a proxy that was set up for downloads.
    ("grpc.enable_http_proxy", 0),
]
# NOT_FOUND is the answer while a server starts, before it has loaded the model.
_PASSING = ("UNAVAILABLE", "DEADLINE_EXCEEDED", "CANCELLED", "NOT_FOUND", "RESOURCE_EXHAUSTED")


@dataclass(frozen=True)
class _ServerModel:
    info: EncoderInfo
    max_batch_size: int
    has_static: bool


class TritonEncoder:
    backend = "triton"

    def __init__(self, url: str, trust: Trust | None = None) -> None:
        if "://" in url.replace(":///", ""):
            raise InvalidArgument(
                "SNOWSIFT_TRITON_URL must be HOST:PORT of Triton's gRPC port, such as triton:8001.",
                reason="BAD_TRITON_URL",
            )
        self._url, self._trust = url, trust
        self._lock = threading.Lock()
        self._connection: Any = None
        self._credentials: Any = None
        self._served: _ServerModel | None = None

    @property
    def info(self) -> EncoderInfo:
        return self._describe().info

    def encode(self, texts: Sequence[str]) -> TextVectors:
        served = self._describe()
        vectors = np.empty((len(texts), served.info.dimension), np.float32)
        truncated = np.zeros(len(texts), bool)
        # Triton never splits a request. Texts of like length go together, which lets it batch them.
        order = sorted(range(len(texts)), key=lambda position: len(texts[position]))
        for start in range(0, len(order), served.max_batch_size):
            rows = order[start : start + served.max_batch_size]
            result = self._infer([texts[row] for row in rows])
            if result.as_numpy("FINGERPRINT")[0, 0].decode() != served.info.fingerprint:
                self._served = None
                raise Unavailable(
                    f"Triton at {self._url} has changed to another encoder. Call again.",
                    reason="ENCODER_CHANGED",
                )
            vectors[rows] = result.as_numpy("VECTOR")
            truncated[rows] = result.as_numpy("TRUNCATED")[:, 0]
        return TextVectors(vectors, tuple(np.flatnonzero(truncated).tolist()))

    def static_file(self) -> bytes:
        if not self._describe().has_static:
            self._served = None
            raise FailedPrecondition(
                f"The model {MODEL_NAME!r} on Triton at {self._url} has no static vectors. "
                "Write its repository again with: snowsift triton-repository FOLDER",
                reason="ENCODER_UNSUPPORTED",
            )
        flag = triton.InferInput("SEND_STATIC", [1, 1], "BOOL")
        flag.set_data_from_numpy(np.ones((1, 1), bool))
        return bytes(self._infer([""], flag).as_numpy("STATIC")[0, 0])

    @property
    def _client(self) -> Any:
        # Made on first use, because a gRPC channel does not survive a fork.
        with self._lock:
            credentials = (trust := self._trust) and trust.credentials
            if self._connection is None or credentials is not self._credentials:
                self._credentials = credentials
                self._connection = triton.InferenceServerClient(
                    self._url,
                    creds=credentials,
                    channel_args=[*_CHANNEL_OPTIONS, *(trust.options if trust else ())],
                )
            return self._connection

    def _describe(self) -> _ServerModel:
        if served := self._served:
            return served
        try:
            config = self._client.get_model_config(MODEL_NAME, client_timeout=_PROBE_SECONDS).config
        except InferenceServerException as error:
            raise self._failure(error) from None
        stated = {name: value.string_value for name, value in config.parameters.items()}
        if not config.max_batch_size or any(item.name not in stated for item in fields(EncoderInfo)):
            raise FailedPrecondition(
                f"The model {MODEL_NAME!r} on Triton at {self._url} is not Snowsift's. "
                "Write its repository with: snowsift triton-repository FOLDER",
                reason="ENCODER_UNSUPPORTED",
            )
        has_static = any(output.name == "STATIC" for output in config.output)
        self._served = served = _ServerModel(EncoderInfo.of(stated), config.max_batch_size, has_static)
        return served

    def _infer(self, texts: list[str], *others: Any) -> Any:
        column = triton.InferInput("TEXT", [len(texts), 1], "BYTES")
        column.set_data_from_numpy(np.array([[text.encode()] for text in texts], dtype=object))
        replies: queue.SimpleQueue[tuple[Any, Any]] = queue.SimpleQueue()
        # Held to the end, since a client that new certificates replace closes its channel.
        client = self._client
        call = client.async_infer(
            MODEL_NAME,
            [column, *others],
            lambda result, error: replies.put((result, error)),
            client_timeout=_INFER_SECONDS,
        )
        try:
            result, error = self._await(replies)
        except BaseException:
            call.cancel()
            raise
        if error:
            # The server may come back with another model, or another batch size.
            self._served = None
            raise self._failure(error)
        return result

    def _await(self, replies: queue.SimpleQueue[tuple[Any, Any]]) -> tuple[Any, Any]:
        """Waits for as long as the server shows that it is at work, and not frozen or cut off."""
        while True:
            try:
                return replies.get(timeout=_PROBE_EVERY_SECONDS)
            except queue.Empty:
                pass
            try:
                self._client.is_model_ready(MODEL_NAME, client_timeout=_PROBE_SECONDS)
            except InferenceServerException as error:
                raise self._failure(error) from None

    def _failure(self, error: Any) -> SnowsiftError:
        """Returns an error that names only the status, since the server's own message could quote a text."""
        if any(sign in str(error.message()).lower() for sign in NEVER_CONNECTED):
            # A new channel looks the name up at once, where this one would wait up to two minutes.
            self._connection = None
        status = str(error.status()).rpartition(".")[2]
        # When the Python process behind the model has died, Triton answers INTERNAL until it is restarted.
        if status in _PASSING or "stub" in str(error.message()).lower():
            return Unavailable(
                f"Triton at {self._url} is not serving the model {MODEL_NAME!r} ({status}).",
                reason="TRITON_UNAVAILABLE",
            )
        return Internal(f"Triton at {self._url} could not encode ({status}).", reason="TRITON_FAILED")
