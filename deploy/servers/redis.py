"""This module runs Redis."""

import shutil
from pathlib import Path

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from deploy import programs
from deploy.servers.loopback import HOST
from deploy.servers.server import Server, ServerError


class Redis(Server):
    name = "redis"

    @staticmethod
    def install() -> Path:
        return programs.install("redis", "redis-server 8.*")

    @property
    def url(self) -> str:
        return f"redis://:{self.secret()}@{HOST}:{self.port()}/0"

    def wipe(self) -> None:
        """Deletes the data of a stopped server. Its address and password stay."""
        if self.running:
            raise ServerError("redis must be stopped before it is wiped")
        if (self.folder / "data").exists():
            shutil.rmtree(self.folder / "data")

    def prepare(self) -> None:
        (self.folder / "data").mkdir(0o700, exist_ok=True)
        # In a file, because any user can read a command line.
        settings = [
            f"bind {HOST}",
            f"port {self.port()}",
            f"requirepass {self.secret()}",
            "dir data",
            "appendonly yes",
            'save ""',
            "maxmemory-policy noeviction",
        ]
        self.write_private("redis.conf", "\n".join(settings) + "\n")

    def command(self) -> list[str]:
        return [str(self.install() / "bin" / "redis-server"), "redis.conf"]

    def environment(self) -> dict[str, str]:
        return {"LC_ALL": "C"}

    def healthy(self) -> bool:
        with redis.Redis.from_url(self.url, socket_timeout=5, retry=Retry(NoBackoff(), 0)) as client:
            return bool(client.ping())
