"""These classes run Snowsift's own processes like the backing servers."""

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from deploy.servers import Server, loopback

Environment = Callable[[], dict[str, str]]


class _Process(Server):
    stop_seconds = 15.0

    def __init__(self, folder: Path, settings: Environment) -> None:
        super().__init__(folder)
        self.name, self._settings = folder.name, settings

    def environment(self) -> dict[str, str]:
        # The user's own store must not leak in. These few describe the machine, and not a store.
        kept = ("SNOWSIFT_CACHE", "SNOWSIFT_LOG_LEVEL", "SNOWSIFT_OCR_LANGUAGE")
        inherited = {k: v for k, v in os.environ.items() if k in kept or not k.startswith("SNOWSIFT_")}
        return inherited | self._settings()


def mllp_address(gateway: Server) -> str:
    """Returns where a gateway takes HL7 messages, if any sender is allowed."""
    return f"{loopback.HOST}:{gateway.port('mllp')}"


class Service(_Process):
    def __init__(self, folder: Path, service: str, settings: Environment) -> None:
        super().__init__(folder, settings)
        self.service = service

    def environment(self) -> dict[str, str]:
        shared = super().environment()
        listens = self.service == "gateway" and shared.get("SNOWSIFT_MLLP_SENDERS")
        return shared | ({"SNOWSIFT_MLLP_LISTEN": mllp_address(self)} if listens else {})

    def command(self) -> list[str]:
        return [sys.executable, "-m", "snowsift", "serve", *self.service.split(), "--listen", self.url]

    def healthy(self) -> bool:
        options = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
        with grpc.insecure_channel(self.url, options) as channel:
            status = (
                health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=2).status
            )
        return bool(status == health_pb2.HealthCheckResponse.SERVING)


class Page(_Process):
    def __init__(self, folder: Path, gateway: Server, home: Path, **settings: str) -> None:
        super().__init__(
            folder, lambda: {"SNOWSIFT_SERVER": gateway.url, "SNOWSIFT_HOME": str(home)} | settings
        )

    def command(self) -> list[str]:
        return [sys.executable, "-m", "snowsift", "serve", "web", "--web", self.url]

    def healthy(self) -> bool:
        return loopback.http_status("GET", self.port(), "/reviewer") == 200


class Worker(_Process):
    def __init__(self, folder: Path, arguments: Sequence[str], settings: Environment) -> None:
        super().__init__(folder, settings)
        self._arguments, self._log_start = arguments, 0

    def command(self) -> list[str]:
        return [sys.executable, "-m", "snowsift", "worker", *self._arguments]

    def prepare(self) -> None:
        self._log_start = self.log.stat().st_size if self.log.exists() else 0

    def healthy(self) -> bool:
        return b"Working on" in self.log.read_bytes()[self._log_start :]
