"""Starts `snowsift` commands as forks of a process that has done their imports, for quick restarts."""

import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from multiprocessing.process import BaseProcess
from pathlib import Path

import psutil

from deploy.servers import Server, ServerError, processes
from snowsift.cli.main import main

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["benchmarks.preloaded"])


class Fork:
    """Runs a service's or a worker's own command, with `temporary` as its temporary folder."""

    def __init__(self, server: Server, temporary: Path) -> None:
        self._server, self._temporary = server, temporary
        self._process: BaseProcess | None = None

    def launch(self) -> None:
        server = self._server
        server.prepare()
        command, environment = server.command(), server.environment() | {"TMPDIR": str(self._temporary)}
        arguments = command[command.index("snowsift") :]
        self._process = _CONTEXT.Process(target=_run, args=(arguments, environment, server.log))
        self._process.start()

    def wait(self) -> None:
        deadline = time.monotonic() + self._server.start_seconds
        while self._process and self._process.is_alive() and time.monotonic() < deadline:
            with suppress(Exception):
                if self._server.healthy():
                    return
            time.sleep(0.05)
        raise ServerError(f"{self._server.name} did not start:\n{self._server.log.read_text()[-2000:]}")

    def kill(self) -> None:
        """Sends SIGKILL to the process and to all that it started."""
        if self._process and self._process.is_alive():
            processes.kill([psutil.Process(self._process.pid)])
            self._process.join()


def _run(arguments: Sequence[str], environment: Mapping[str, str], log: Path) -> None:
    with log.open("ab") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
    os.environ.clear()
    os.environ.update(environment)
    sys.argv, tempfile.tempdir = list(arguments), None
    main()
