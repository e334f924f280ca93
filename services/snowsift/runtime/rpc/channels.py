"""This module gives gRPC calls a deadline, says who makes them, and makes them raise Snowsift's errors."""

import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, cast
from urllib.parse import quote

import grpc

from snowsift.errors import DeadlineExceeded, Unauthenticated, Unavailable
from snowsift.runtime import tokens
from snowsift.runtime.processes import HomeToken
from snowsift.runtime.rpc import calls, statuses
from snowsift.runtime.rpc.tls import Trust

# A stream lasts as long as a file takes to read.
STREAM_SECONDS = 6 * 3600
REOPEN_SECONDS = 5
_OPTIONS = (
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    # A replica that has left is to be missed soon, and a new one found.
    ("grpc.dns_min_time_between_resolutions_ms", 2000),
    ("grpc.max_receive_message_length", 64 << 20),
    # Otherwise a new channel inherits an old one's back-off, and misses a server that has just come up.
    ("grpc.use_local_subchannel_pool", 1),
    # Documents must not pass through a web proxy that happens to be set in the environment.
    ("grpc.enable_http_proxy", 0),
)


def open_channel(target: str, trust: Trust | None) -> grpc.Channel:
    if trust:
        return grpc.secure_channel(target, trust.credentials, (*_OPTIONS, *trust.options))
    return grpc.insecure_channel(target, _OPTIONS)


def shape_of(streams_requests: bool, streams_responses: bool) -> str:
    """Returns gRPC's name for a kind of method, such as `unary_stream`."""
    return "_".join("stream" if streams else "unary" for streams in (streams_requests, streams_responses))


class Channel:
    """A Channel stands in for `grpc.Channel` under generated stubs, and can be pointed at another server
    meanwhile.

    Without a `user`, calls are made for whoever made the call being served, and end before its deadline.
    """

    def __init__(
        self,
        address: str,
        *,
        peer: str,
        token: str = "",
        user: str = "",
        timeout: float,
        trust: Trust | None = None,
    ) -> None:
        self._peer, self._user, self._timeout, self._trust = peer, user, timeout, trust
        self._credentials = trust and trust.credentials
        self._opening = threading.Lock()
        self.in_process: Callable[[str, bytes, list[tuple[str, str]], float], bytes] | None = None
        """If the peer runs in this process, this serves the unary calls that someone waits for."""
        self.connect(address, token)

    def connect(self, address: str, token: str) -> None:
        """Points the channel at HOST:PORT, or at several IP:PORT separated by commas."""
        self._address, self._token = address, token
        self._target, self._closed = f"ipv4:{address}" if "," in address else address, False
        self._channels: dict[str, Any] = {}
        self._opened = time.monotonic()

    def close(self) -> None:
        with self._opening:
            self._closed = True
        for channel in self._channels.values():
            channel.close()

    @property
    def grpc(self) -> grpc.Channel:
        return cast(grpc.Channel, self)

    def unary_unary(self, path: str, **codec: Any) -> Callable[..., Any]:
        return partial(self._unary, path, codec, timeout=self._timeout)

    def stream_unary(self, path: str, **codec: Any) -> Callable[..., Any]:
        return partial(self._call, "stream_unary", path, codec, timeout=STREAM_SECONDS)

    def unary_stream(self, path: str, **codec: Any) -> Callable[..., Any]:
        return partial(self._stream, "unary_stream", path, codec, timeout=STREAM_SECONDS)

    def stream_stream(self, path: str, **codec: Any) -> Callable[..., Any]:
        return partial(self._stream, "stream_stream", path, codec, timeout=STREAM_SECONDS)

    def _unary(self, path: str, codec: dict[str, Any], request: Any, timeout: float) -> Any:
        """Makes a call, and repeats it once if a replica that shuts down has dropped it."""
        try:
            return self._call("unary_unary", path, codec, request, timeout)
        except Unavailable as error:
            # A job has its own way to repeat, which counts the attempts.
            waited_for = not self._user and calls.current().via == calls.VIA_CALL
            if (
                error.reason != statuses.CONNECTION_LOST
                or not waited_for
                or not getattr(request, "request_id", True)
            ):
                raise
        return self._call("unary_unary", path, codec, request, timeout)

    def _call(self, shape: str, path: str, codec: dict[str, Any], request: Any, timeout: float) -> Any:
        call = calls.current()
        if (left := call.seconds_left()) is not None:
            # Keep a little back, to tell our own caller what happened.
            timeout = min(timeout, 0.9 * left)
        token = tokens.accepted(self._token)[0]
        if not re.fullmatch("[ -~]*", token):
            raise Unauthenticated("A token has only printable ASCII characters. Check how it was copied.")
        in_process = self.in_process if shape == "unary_unary" and call.via == calls.VIA_CALL else None
        if isinstance(token, HomeToken) and not (in_process or token.may_go_to(self._address)):
            raise Unavailable(
                f"Cannot reach {self._peer}: no process of this SNOWSIFT_HOME listens at its address.",
                reason=statuses.UNREACHABLE,
            )
        headers = {
            calls.USER_HEADER: quote(self._user or call.user),
            calls.TOKEN_HEADER: token and f"Bearer {token}",
            calls.REQUEST_HEADER: call.request_id,
            calls.TRACE_HEADER: call.traceparent,
            calls.PURPOSE_HEADER: call.purpose,
            **({} if self._user else {calls.VIA_HEADER: call.via, calls.CALLER_HEADER: call.secret}),
        }
        metadata = [(name, value) for name, value in headers.items() if value]
        with self._translated():
            if in_process:
                reply = in_process(path, codec["request_serializer"](request), metadata, timeout)
                return codec["response_deserializer"](reply)
            try:
                method = getattr(self._channel_for(path), shape)(path, **codec)
                return method(request, timeout=timeout, metadata=metadata)
            except ValueError:
                raise Unavailable(f"The channel to {self._peer} is closed.") from None

    def _channel_for(self, path: str) -> Any:
        """Returns a channel. Replicas take turns for each method, or one could get all the slow calls."""
        key = path if "," in self._target else ""
        with self._opening:
            if self._closed:
                raise ValueError
            if self._trust and (credentials := self._trust.credentials) is not self._credentials:
                # The calls under way keep the old channels open until they end.
                self._channels, self._credentials = {}, credentials
            if key not in self._channels:
                self._channels[key] = open_channel(self._target, self._trust)
            return self._channels[key]

    def _stream(self, *arguments: Any, timeout: float) -> Iterator[Any]:
        responses = self._call(*arguments, timeout=timeout)  # type: ignore[misc]
        try:
            with self._translated():
                yield from responses
        finally:
            responses.cancel()

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as failure:
            error = statuses.from_rpc_error(failure, self._peer)
            if isinstance(error, DeadlineExceeded) and calls.current().deadline is not None:
                # Our caller's own deadline has not passed: to them, a part is down.
                error = Unavailable(error.message, reason=error.reason)
            if error.reason == statuses.UNREACHABLE:
                self._start_afresh()
            raise error from None

    def _start_afresh(self) -> None:
        """Drops the channels, so that gRPC looks the name up again.

        A Kubernetes Service with no ready Pod has no name, and gRPC would wait up to two minutes to look
        again.
        """
        with self._opening:
            if not self._closed and time.monotonic() > self._opened + REOPEN_SECONDS:
                self._channels, self._opened = {}, time.monotonic()
