"""This module builds a gRPC server with health and reflection."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from snowsift.errors import FailedPrecondition
from snowsift.runtime import listening
from snowsift.runtime.access.gate import Gate
from snowsift.runtime.server.in_process import InProcessServer
from snowsift.runtime.server.interceptor import Interceptor
from snowsift.runtime.settings import MAX_CALLS

MAX_HEADER_BYTES = 64 * 1024
_OPTIONS = (
    # Without this a second server takes the same port, and gets half of the calls.
    ("grpc.so_reuseport", 0),
    # Callers look for new replicas only when a connection ends. Calls under way go on.
    ("grpc.max_connection_age_ms", 120_000),
    # An OIDC token that lists 200 groups has 12 kB. Between these two limits gRPC refuses calls at random.
    ("grpc.max_metadata_size", MAX_HEADER_BYTES),
    ("grpc.absolute_max_metadata_size", MAX_HEADER_BYTES),
)


class Server:
    """A Server listens from the start, so that its address is known before the services that call it are
    built.
    """

    def __init__(self, gate: Gate, max_calls: int = MAX_CALLS) -> None:
        self._interceptor = Interceptor(gate, max_calls)
        self._server = grpc.server(
            ThreadPoolExecutor(8, "grpc"), interceptors=[self._interceptor], options=_OPTIONS
        )
        self.in_process = InProcessServer(self._interceptor)
        self._health = health.HealthServicer()
        self._names: list[str] = []

    def listen(self, address: str, credentials: grpc.ServerCredentials | None = None) -> str:
        """Returns the address, with the port that it got."""
        (host, _), server = listening.split(address), self._server
        try:
            port = (
                server.add_secure_port(address, credentials)
                if credentials
                else server.add_insecure_port(address)
            )
        except RuntimeError:
            raise FailedPrecondition(f"Cannot listen on {address}. Is the port in use?") from None
        return f"{host}:{port}"

    def add(self, name: str, register: Callable[[Any, Any], None], servicer: object) -> None:
        self._interceptor.add(name)
        self._names.append(name)
        register(servicer, self._server)
        register(servicer, self.in_process)
        self._health.set(name, health_pb2.HealthCheckResponse.SERVING)

    def start(self) -> None:
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        public = [name for name in self._names if ".internal." not in name]
        reflection.enable_server_reflection(
            [*public, health.SERVICE_NAME, reflection.SERVICE_NAME], self._server
        )
        self._server.start()

    def stop(self, grace: float) -> None:
        """Reports NOT_SERVING, takes no new call, and gives those under way `grace` seconds."""
        self._health.enter_graceful_shutdown()
        self._server.stop(grace).wait()
