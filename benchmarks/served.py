"""`snowsift serve` as a process of its own, as a user runs it."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from urllib.parse import urljoin

import psutil

from snowsift.client import Client

KEPT = Path(".bench").absolute()
"""For stores that take long to fill."""


@dataclass(frozen=True)
class Served:
    address: str
    link: str
    """Signs a browser in, once."""
    pid: int
    home: Path

    @property
    def url(self) -> str:
        return urljoin(self.link, "/")

    def client(self) -> Client:
        return Client(self.address, home=self.home)

    def settle(self) -> None:
        """Waits until the server has ended what it does at its start."""
        while psutil.Process(self.pid).cpu_percent(1) > 20:
            pass

    def peak_gigabytes(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e9


@contextmanager
def served(home: Path, **settings: str) -> Iterator[Served]:
    command = [sys.executable, "-m", "snowsift", "serve", "--listen", "127.0.0.1:0", "--web", "127.0.0.1:0"]
    environment = os.environ | {
        f"SNOWSIFT_{name.upper()}": value for name, value in (settings | {"home": str(home)}).items()
    }
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            address, link = islice((line.split()[-1] for line in server.stderr if "MLLP" not in line), 2)
            yield Served(address, link, server.pid, home)
        finally:
            server.terminate()
