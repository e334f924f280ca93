"""This module runs PgBouncer in transaction mode. conda-forge has none, so it is the system's or Debian's."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg
import sqlalchemy as sa

from deploy import programs
from deploy.servers import unprivileged
from deploy.servers.loopback import HOST
from deploy.servers.server import Server, ServerError

_UNPACKED = programs.TOOLS / "pgbouncer"


class PgBouncer(Server):
    name = "pgbouncer"
    refuses_root = True
    stop_seconds = 0.0

    def __init__(self, folder: Path, database_url: str) -> None:
        super().__init__(folder)
        self._behind = sa.make_url(database_url)

    @staticmethod
    def install() -> Path:
        """Returns the program. Debian's package is only unpacked, since installing it starts a service."""
        if found := shutil.which("pgbouncer", path=f"{os.defpath}:/usr/sbin:{os.environ.get('PATH', '')}"):
            return Path(found)
        if not _UNPACKED.exists():
            _unpack()
        return _UNPACKED / "usr/sbin/pgbouncer"

    @property
    def url(self) -> str:
        return self._behind.set(port=self.port()).render_as_string(hide_password=False)

    def prepare(self) -> None:
        behind = self._behind
        settings = [
            "[databases]",
            f"* = host={behind.host} port={behind.port}",
            "[pgbouncer]",
            f"listen_addr = {HOST}",
            f"listen_port = {self.port()}",
            "unix_socket_dir =",
            "auth_type = scram-sha-256",
            "auth_file = users.txt",
            "pool_mode = transaction",
        ]
        unprivileged.hand_over(
            self.write_private("pgbouncer.ini", "\n".join(settings) + "\n"),
            self.write_private("users.txt", f'"{behind.username}" "{behind.password}"\n'),
        )

    def command(self) -> list[str]:
        return [str(self.install()), "pgbouncer.ini"]

    def environment(self) -> dict[str, str]:
        return {
            "PATH": os.defpath,
            "LD_LIBRARY_PATH": ":".join(map(str, _UNPACKED.glob("usr/lib/*-linux-*"))),
        }

    def healthy(self) -> bool:
        with psycopg.connect(self.url.replace("+psycopg", ""), connect_timeout=5) as connection:
            return connection.execute("SELECT 1").rowcount == 1


def _unpack() -> None:
    if not shutil.which("apt-get"):
        raise ServerError("Install PgBouncer with your system's packages, so that it is on PATH.")
    with tempfile.TemporaryDirectory(dir=programs.TOOLS) as draft:
        download = ["apt-get", "-qq", "download", "pgbouncer", "^libevent-2[.0-9]*-[0-9t]+$", "^libc-?ares2$"]
        if subprocess.run(download, cwd=draft, capture_output=True, check=False).returncode:
            subprocess.run(["apt-get", "-qq", "update"], check=False)
            subprocess.run(download, cwd=draft, check=True)
        for package in Path(draft).glob("*.deb"):
            subprocess.run(["dpkg-deb", "--extract", package, "files"], cwd=draft, check=True)
        Path(draft, "files").rename(_UNPACKED)
