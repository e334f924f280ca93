"""This module starts, watches and stops a detached process that keeps all it has in one folder."""

import json
import os
import secrets
import signal
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

import psutil
from filelock import FileLock

from deploy.servers import loopback, processes, unprivileged

T = TypeVar("T")


class ServerError(Exception):
    """A server did not come up, or could not do what was asked."""


class Server(ABC):
    """A Server outlives the Python that launched it. Any object on the same folder controls it.

    A subclass gives `command` and `healthy`, and may override `name`, `url`, `environment`, `prepare`,
    `clean_up` and the settings below. Ports and secrets need no declaring: ask for them by name.

        class Files(Server):
            def command(self) -> list[str]:
                return [sys.executable, "-m", "http.server", "--bind", "127.0.0.1", str(self.port())]

            def healthy(self) -> bool:
                return loopback.http_status("GET", self.port(), "/") == 200
    """

    name = "server"
    start_seconds = 180.0
    stop_seconds = 5.0
    stop_signal = signal.SIGTERM
    refuses_root = False

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.log = self.folder / "server.log"
        self._process_file = self.folder / "process.json"
        self._lock = FileLock(self.folder / "server.lock")
        self._child: subprocess.Popen[bytes] | None = None

    @abstractmethod
    def command(self) -> list[str]:
        """Returns the command to run in the folder. It must stay in the foreground."""

    @abstractmethod
    def healthy(self) -> bool:
        """Probes the server once, briefly. `wait` takes an exception for a no."""

    def environment(self) -> dict[str, str]:
        """Returns the whole environment of the process."""
        return dict(os.environ)

    def prepare(self) -> None:  # noqa: B027
        """Runs before every launch."""

    def clean_up(self) -> None:  # noqa: B027
        """Runs after every stop or kill, when the process has gone."""

    @property
    def url(self) -> str:
        return f"{loopback.HOST}:{self.port()}"

    def port(self, name: str = "main") -> int:
        """Returns the port of that name: picked once, then remembered in the folder."""
        return self._remember("ports", name, loopback.pick_port)

    def secret(self, name: str = "password") -> str:
        """Returns the secret of that name, safe in a URL: made once, then remembered in the folder."""
        return self._remember("secrets", name, lambda: secrets.token_hex(16))

    @property
    def ports(self) -> dict[str, int]:
        """Returns every port asked for so far."""
        return self._remembered("ports")

    @property
    def process(self) -> psutil.Process | None:
        if self._child:
            self._child.poll()  # Reaps it, if it has ended.
        return processes.find(self._process_file)

    @property
    def running(self) -> bool:
        return self.process is not None

    def launch(self) -> None:
        """Starts the process unless it runs already, without waiting for it to be healthy."""
        with self._lock:
            if self.running:
                return
            self.prepare()
            command, environment = self.command(), self.environment()
            # Otherwise the probe could take a stranger on that port for this server.
            if taken := [port for port in self.ports.values() if not loopback.is_free(port)]:
                raise ServerError(f"{self.name} cannot start: another process holds its port {taken[0]}")
            self._child = self._spawn(command, environment)
            processes.record(self._child.pid, self._process_file)

    def wait(self) -> None:
        """Returns when the server is healthy. Raises as soon as it has died, or after `start_seconds`."""
        deadline = time.monotonic() + self.start_seconds
        cause = None
        while self.running:
            try:
                if self.healthy():
                    return
            except Exception as error:
                cause = error
            if time.monotonic() > deadline:
                raise self._failure(f"is not healthy after {self.start_seconds:g} s") from cause
            time.sleep(0.1)
        raise self._failure("is not running")

    def start(self) -> None:
        self.launch()
        self.wait()

    def stop(self) -> None:
        """Asks the process to end, and kills what is left of its tree after `stop_seconds`."""
        with self._lock:
            if process := self.process:
                # Listed first: once the parent has gone, nothing leads to its children.
                tree = processes.tree(process)
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(self.stop_signal)
                processes.wait(tree, self.stop_seconds)
                processes.kill(tree)
            self.kill()

    def kill(self) -> None:
        """Ends the whole process tree with SIGKILL, as a crash would."""
        with self._lock:
            if process := self.process:
                processes.kill([process])
            if self._child:
                self._child.poll()
            self._process_file.unlink(missing_ok=True)
            self.clean_up()

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def write_private(self, name: str, text: str) -> Path:
        """Writes a file in the folder, in one step, that only its owner can read."""
        draft = self.folder / f"{name}.new"
        draft.touch(0o600)
        draft.write_text(text)
        return draft.replace(self.folder / name)

    def _spawn(self, command: list[str], environment: dict[str, str]) -> subprocess.Popen[bytes]:
        how = unprivileged.popen_arguments(command, self.folder) if self.refuses_root else {"args": command}
        self.log.touch(0o600)
        with self.log.open("ab") as log:
            return subprocess.Popen(
                **how,
                cwd=self.folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _failure(self, what: str) -> ServerError:
        lines = self.log.read_text(errors="replace").splitlines() if self.log.exists() else []
        return ServerError("\n".join([f"{self.name} {what}. The end of {self.log}:", *lines[-30:]]))

    def _remembered(self, kind: str) -> dict[str, Any]:
        file = self.folder / f"{kind}.json"
        return json.loads(file.read_text()) if file.exists() else {}

    def _remember(self, kind: str, name: str, make: Callable[[], T]) -> T:
        with self._lock:
            known: dict[str, T] = self._remembered(kind)
            if name not in known:
                known[name] = make()
                self.write_private(f"{kind}.json", json.dumps(known))
            return known[name]
