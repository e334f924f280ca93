"""This module serves a unary call in its caller's thread, where both services run in one process.

Over the network such a call changes threads four times, and beside an import each change waits for the GIL.
The call passes the same interceptor as any other, and its messages are copied.
"""

import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import grpc

from snowsift.runtime.server.interceptor import Interceptor

Metadata = Sequence[tuple[str, Any]]


class _CallDetails(NamedTuple):
    method: str
    invocation_metadata: Metadata


class _Context(grpc.RpcError):
    """A _Context stands for the servicer's context, and after `abort` for the caller's error."""

    def __init__(self, timeout: float) -> None:
        self._deadline = time.monotonic() + timeout
        self._trailers: Metadata = ()

    def time_remaining(self) -> float:
        return max(0, self._deadline - time.monotonic())

    def is_active(self) -> bool:
        return self.time_remaining() > 0

    def set_trailing_metadata(self, trailers: Metadata) -> None:
        self._trailers = trailers

    def abort(self, code: grpc.StatusCode, details: str) -> None:
        self._code, self._details = code, details
        raise self

    def code(self) -> grpc.StatusCode:
        return self._code

    def details(self) -> str:
        return self._details

    def trailing_metadata(self) -> Any:
        return self._trailers


class InProcessServer:
    """An InProcessServer takes a servicer's handlers from the generated code, as `grpc.Server` does."""

    def __init__(self, interceptor: Interceptor) -> None:
        self._interceptor = interceptor
        self._handlers: dict[str, Any] = {}

    def add_generic_rpc_handlers(self, _handlers: object) -> None:
        pass

    def add_registered_method_handlers(self, service: str, handlers: Mapping[str, Any]) -> None:
        self._handlers |= {f"/{service}/{name}": handler for name, handler in handlers.items()}

    def call(self, path: str, request: bytes, metadata: Metadata, timeout: float) -> bytes:
        """Returns the reply, or raises a `grpc.RpcError`."""
        own = self._handlers[path]
        handler = self._interceptor.intercept_service(lambda _: own, _CallDetails(path, metadata))
        # A busy service refuses through a handler of the second shape.
        behavior = handler.unary_unary or handler.stream_unary
        return bytes(own.response_serializer(behavior(own.request_deserializer(request), _Context(timeout))))
