"""This module locks the embedded store's folder, and tells other processes which one serves it."""

import json
from pathlib import Path
from typing import NamedTuple

import filelock

from snowsift.errors import FailedPrecondition, os_errors_as
from snowsift.runtime import tokens
from snowsift.system import privacy


class Endpoint(NamedTuple):
    address: str
    token: str = ""


class Home:
    def __init__(self, folder: Path) -> None:
        with os_errors_as(FailedPrecondition, f"SNOWSIFT_HOME ({folder}) cannot be made"):
            # It holds patient data, and the token that opens its server.
            privacy.make_folder(folder)
        self.folder = folder
        self._lock = filelock.FileLock(folder / "home.lock", mode=privacy.FILE_MODE, thread_local=False)
        privacy.restrict(folder / "home.lock")
        self._notice = folder / "server.json"
        self.sweep_stamp = folder / "swept"
        """The stamp is written when the blob store has been cleared of orphans, and removed after a crash."""

    def take(self) -> bool:
        """Takes the lock, which the system frees when its holder dies, unless another process has it."""
        with os_errors_as(FailedPrecondition, f"SNOWSIFT_HOME ({self.folder}) cannot be written"):
            try:
                self._lock.acquire(blocking=False)
            except filelock.Timeout:
                return False
        if self._notice.exists():
            self.sweep_stamp.unlink(missing_ok=True)
        self._notice.unlink(missing_ok=True)
        return True

    def publish(self, endpoint: Endpoint) -> None:
        notice = {"address": endpoint.address, "token": tokens.reference(endpoint.token)}
        draft = self._notice.with_suffix(".new")
        privacy.write_file(draft, json.dumps(notice).encode())
        draft.replace(self._notice)

    def release(self) -> None:
        if self._lock.is_locked:
            self._notice.unlink(missing_ok=True)
            self._lock.release()

    def holder(self) -> Endpoint | None:
        """Returns where the lock's holder listens, once it does."""
        try:
            address, token = Endpoint(**json.loads(self._notice.read_text()))
        except FileNotFoundError:
            return None
        return Endpoint(address, tokens.referred_to(token))
