"""This module lists the server processes that run on a home, and keeps the token that they share.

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
from typing import Self

import filelock

from snowsift.errors import FailedPrecondition, os_errors_as
from snowsift.runtime import listening, tokens
from snowsift.runtime.home import Endpoint, Home
from snowsift.system import privacy

FOLDER = "processes"
_LOCALHOST = ("127.0.0.1", "[::1]")


@dataclass(frozen=True)
class Notice:
    token: str = field(repr=False)
    addresses: list[str] = field(default_factory=list)
    """The process serves gRPC at these loopback addresses."""
    page: str = ""
    """The process serves the web page at this URL."""


class HomeToken(str):
    """A HomeToken is one that a home's processes made for themselves. A channel asks it before each call."""

    home: Path
    _notices: dict[str, Path]

    @classmethod
    def of(cls, home: Path, secret: str) -> Self:
        token = cls(secret)
        token.home, token._notices = home, {}
        return token

    def may_go_to(self, address: str) -> bool:
        """Returns whether a process of the home listens at the address, or at one of its replicas."""
        if (last := self._notices.get(address)) and _read(self.home, last):
            return True
        for path, notice in _running(self.home):
            if any(_published(notice, replica) for replica in address.split(",")):
                self._notices[address] = path
                return True
        return False


class Registration:
    """A Registration is this process's notice in a home. Its `token` is the one given, else the home's."""

    def __init__(self, home: Path, token: str = "") -> None:
        self._folder = Home(home).folder / FOLDER
        self._held: tuple[Path, int] | None = None
        with os_errors_as(FailedPrecondition, f"SNOWSIFT_HOME ({home}) cannot be written"):
            privacy.make_folder(self._folder)
            privacy.restrict(self._folder / "lock")
            with self._changing():
                running = dict(_running(home))
                for path in set(self._folder.glob("*.json")) - set(running):
                    path.unlink(missing_ok=True)
                shared = next((notice.token for notice in running.values()), "")
                self.token = token or HomeToken.of(home, shared or secrets.token_hex(32))
                self._write(Notice(tokens.reference(self.token)))

    def publish(self, *addresses: str, page: str = "") -> None:
        """Tells the home's owner where this process listens. It must hold those ports already."""
        local = [address for address in addresses if listening.is_loopback(listening.split(address)[0])]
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
    notices, served = [notice for _, notice in _running(home)], []
    for replica in address.split(","):
        served += [(published, one.token) for one in notices if (published := _published(one, replica))][:1]
    if not served:
        return Endpoint(address)
    return Endpoint(",".join(published for published, _ in served), HomeToken.of(home, served[0][1]))


def page_url(home: Path, token: str) -> str:
    """Returns the URL of the page that the home's processes with this token serve, if there is one."""
    ours = (notice for _, notice in _running(home) if notice.token in tokens.accepted(token))
    return next((notice.page for notice in ours if notice.page), "")


def _running(home: Path) -> Iterator[tuple[Path, Notice]]:
    with suppress(OSError):
        for path in sorted((home / FOLDER).glob("*.json")):
            if notice := _read(home, path):
                yield path, notice


def _read(home: Path, path: Path) -> Notice | None:
    """Returns the notice if its process runs. It may also be going, still be empty, or be a stranger's."""
    with suppress(OSError, ValueError, TypeError), path.open("rb") as file:
        is_ours = os.fstat(file.fileno()).st_uid in (os.geteuid(), home.stat().st_uid)
        if is_ours and _is_locked(file.fileno()):
            notice = Notice(**json.load(file))
            return replace(notice, token=tokens.referred_to(notice.token))
    return None


def _published(notice: Notice, address: str) -> str:
    return next((own for own in notice.addresses if _is_same(address, own)), "")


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
