"""A gRPC server with health, reflection, and the one interceptor that every call passes."""

import ipaddress
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from grpc_status import rpc_status

from snowsift.common.errors import Cancelled, FailedPrecondition, InvalidArgument
from snowsift.common.runtime import calls, statuses
from snowsift.common.runtime.access import Access

THREADS_PER_SERVICE = 32


class Server:
    """Listens from the start, so that its address is known before the services that call it are built."""

    def __init__(self, listen: str, access: Access) -> None:
        host = loopback_host(listen)
        self._interceptor = _Interceptor(access)
        self._server = grpc.server(
            ThreadPoolExecutor(8, "grpc"),
            interceptors=[self._interceptor],
            # Without this a second server takes the same port, and gets half of the calls.
            options=[("grpc.so_reuseport", 0)],
        )
        try:
            self.address = f"{host}:{self._server.add_insecure_port(listen)}"
        except RuntimeError:
            raise FailedPrecondition(f"Cannot listen on {listen}. Is the port in use?") from None
        self._health = health.HealthServicer()

    def add(self, name: str, register: Callable[[Any, grpc.Server], None], servicer: object) -> None:
        # Calls run one way between services, so with a pool each a nested call never waits on its caller's.
        self._interceptor.pools[name] = ThreadPoolExecutor(THREADS_PER_SERVICE, name.rpartition(".")[2])
        register(servicer, self._server)
        self._health.set(name, health_pb2.HealthCheckResponse.SERVING)

    def start(self) -> None:
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        public = [name for name in self._interceptor.pools if ".internal." not in name]
        reflection.enable_server_reflection(
            [*public, health.SERVICE_NAME, reflection.SERVICE_NAME], self._server
        )
        self._server.start()

    def stop(self, grace: float) -> None:
        """Reports NOT_SERVING, takes no new call, and gives those under way `grace` seconds."""
        self._health.enter_graceful_shutdown()
        self._server.stop(grace).wait()


def loopback_host(listen: str) -> str:
    host, _, port = listen.rpartition(":")
    try:
        local = host == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        local = False
    if not local or not port.isdecimal() or int(port) > 65535:
        raise InvalidArgument(
            f"Cannot listen on {listen!r}. Give a loopback address and a port, such as 127.0.0.1:50051: "
            "without TLS, documents must not cross a network."
        )
    return host


class _Interceptor(grpc.ServerInterceptor):
    """Checks access, notes the caller and the deadline, and turns errors into statuses."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self.pools: dict[str, ThreadPoolExecutor] = {}

    def intercept_service(self, continuation: Any, handler_call_details: Any) -> Any:
        handler = continuation(handler_call_details)
        pool = self.pools.get(handler_call_details.method.strip("/").partition("/")[0])
        if handler is None or pool is None:
            return handler
        shape = "_".join(
            "stream" if streams else "unary"
            for streams in (handler.request_streaming, handler.response_streaming)
        )
        method = getattr(handler, shape)

        def unary(request: Any, context: grpc.ServicerContext) -> Any:
            with self._serving(context):
                return method(self._checked(request, handler.request_streaming), context)

        def stream(request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
            with self._serving(context):
                yield from method(self._checked(request, handler.request_streaming), context)

        behavior: Any = stream if handler.response_streaming else unary
        behavior.experimental_thread_pool = pool
        return handler._replace(**{shape: behavior})

    def _checked(self, request: Any, streaming: bool) -> Any:
        if not streaming:
            self._access.check(request)
            return request
        first = next(request, None)
        if first is None:
            raise InvalidArgument("The request stream is empty.")
        self._access.check(first)
        return _chain(first, request)

    @contextmanager
    def _serving(self, context: grpc.ServicerContext) -> Iterator[None]:
        try:
            user = self._access.user(dict(context.invocation_metadata()))  # type: ignore[arg-type, unused-ignore]
            with calls.serving(calls.Call(user, time.monotonic() + context.time_remaining())):
                yield
        except Exception as error:
            gone = isinstance(error, grpc.RpcError) and not context.is_active()
            failure = Cancelled("The caller went away.") if gone else statuses.expected(error)
            context.abort_with_status(rpc_status.to_status(statuses.to_status(failure)))


def _chain(first: Any, rest: Iterator[Any]) -> Iterator[Any]:
    yield first
    yield from rest
