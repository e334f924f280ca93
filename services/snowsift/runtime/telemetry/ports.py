"""This module opens the ports for probes and Prometheus. They take no token, and tell nothing of a corpus."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import grpc
import prometheus_client
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from snowsift.errors import FailedPrecondition
from snowsift.runtime import listening
from snowsift.runtime.settings import Settings
from snowsift.runtime.telemetry import traces

LIVENESS = "liveness"


class Ports:
    """Ports report alive from the start, and ready between `ready` and `leaving`. `stack` closes them."""

    def __init__(self, settings: Settings, process: str, stack: ExitStack) -> None:
        self._health = health.HealthServicer()
        self._health.set(LIVENESS, health_pb2.HealthCheckResponse.SERVING)
        self.leaving()
        if settings.traces_url:
            stack.callback(traces.export(settings.traces_url, process))
        try:
            if address := settings.metrics_listen:
                host, port = listening.split(address)
                prometheus_client.start_http_server(port, host.strip("[]"))
            if address := settings.health_listen:
                listening.split(address)
                # Apart from the services' port, since Kubernetes's gRPC probes speak no TLS.
                server = grpc.server(ThreadPoolExecutor(2, "health"), options=[("grpc.so_reuseport", 0)])
                health_pb2_grpc.add_HealthServicer_to_server(self._health, server)
                server.add_insecure_port(address)
                server.start()
                stack.callback(server.stop, 0)
        except (OSError, RuntimeError):
            raise FailedPrecondition(f"Cannot listen on {address}. Is the port in use?") from None

    def ready(self) -> None:
        self._health.set("", health_pb2.HealthCheckResponse.SERVING)

    def leaving(self) -> None:
        self._health.set("", health_pb2.HealthCheckResponse.NOT_SERVING)
