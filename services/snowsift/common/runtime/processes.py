"""The server processes that run on a home, and the token that they share.

Each process keeps a notice in the home, under a lock that the system frees when the process dies. A notice
without its lock counts for nothing. So the token goes only to an address that is still served, and is
replaced once all of the home's processes have ended.
"""

import fcntl
import json
import os
import secrets
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import filelock

from snowsift.common.errors import FailedPrecondition
from snowsift.common.runtime import listening
from snowsift.common.runtime.home import Endpoint, Home

FOLDER = "processes"
_LOCALHOST = ("127.0.0.1", "[::1]")


@dataclass(frozen=True)
class Notice:
    token: str = field(repr=False)
    addresses: list[str] = field(default_factory=list)
    """Where the process serves gRPC on loopback."""
    page: str = ""
    """The URL of its web page."""


class Registration:
    """This process's notice in a home. Its `token` is the one given, else that of the home's processes."""

    def __init__(self, home: Path, token: str = "") -> None:
        self._home, self._folder = home, Home(home).folder / FOLDER
        self._held: tuple[Path, int] | None = None
        try:
            self._folder.mkdir(0o700, exist_ok=True)
            with self._changing():
                running = dict(_running(home))
                for path in set(self._folder.glob("*.json")) - set(running):
                    path.unlink(missing_ok=True)
                shared = next((each.token for each in running.values()), "")
                self.token = token or shared or secrets.token_hex(32)
                self._write(Notice(self.token))
        except OSError as error:
            raise FailedPrecondition(f"SNOWSIFT_HOME ({home}) cannot be written: {error.strerror}.") from None

    def publish(self, *addresses: str, page: str = "") -> None:
        """Tells the home's owner where this process listens. It must hold those ports already."""
        local = [each for each in addresses if listening.is_loopback(listening.split(each)[0])]
        with self._changing():
            self._write(replace(self._notice, addresses=local, page=page))

    def close(self) -> None:
        if self._held:
            (path, descriptor), self._held = self._held, None
            path.unlink(missing_ok=True)
            os.close(descriptor)

    def _write(self, notice: Notice) -> None:
        """Writes a new file before it drops the old one, so that the process is never without a notice."""
        path = self._folder / f"{secrets.token_hex(8)}.json"
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        os.write(descriptor, json.dumps(asdict(notice)).encode())
        self.close()
        self._notice, self._held = notice, (path, descriptor)

    def _changing(self) -> filelock.BaseFileLock:
        return filelock.FileLock(self._folder / "lock", mode=0o600)


def endpoint(home: Path, address: str) -> Endpoint:
    """Returns the address with the home's token if one of the home's processes listens there, else alone.

    For `localhost` it returns the address as published, since another user could hold the other IP version's.
    """
    for _, notice in _running(home):
        for published in notice.addresses:
            if _is_same(address, published):
                return Endpoint(published, notice.token)
    return Endpoint(address)


def page_url(home: Path, token: str) -> str:
    """Returns the URL of the page that the home's processes with this token serve, if there is one."""
    return next((each.page for _, each in _running(home) if each.page and each.token == token), "")


def _running(home: Path) -> Iterator[tuple[Path, Notice]]:
    try:
        owner, paths = home.stat().st_uid, sorted((home / FOLDER).glob("*.json"))
    except OSError:
        return
    for path in paths:
        # A notice may be going, or still be empty.
        with suppress(OSError, ValueError, TypeError), path.open("rb") as file:
            if os.fstat(file.fileno()).st_uid in (owner, os.geteuid()) and _is_locked(file.fileno()):
                yield path, Notice(**json.load(file))


def _is_locked(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    return False


def _is_same(first: str, second: str) -> bool:
    (host, _, port), (other_host, _, other_port) = first.lower().rpartition(":"), second.rpartition(":")
    hosts = {host, other_host}
    return port == other_port and (len(hosts) == 1 or any(hosts == {"localhost", ip} for ip in _LOCALHOST))
