"""This module lets a process's tasks share one local copy of a file."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

IDLE_SECONDS = 15.0
"""A copy holds patient data, so it is removed this long after its last use."""
MOST_IDLE = 4


@dataclass
class _Copy:
    making: threading.Lock = field(default_factory=threading.Lock)
    files: ExitStack = field(default_factory=ExitStack)
    path: Path | None = None
    users: int = 0
    removal: threading.Timer | None = None


class SharedCopies:
    def __init__(self) -> None:
        self._copies: dict[str, _Copy] = {}
        self._lock = threading.RLock()

    @contextmanager
    def use(self, name: str, make: Callable[[], AbstractContextManager[Path]]) -> Iterator[Path]:
        """Gives the copy of that name. `make` is entered only if there is none."""
        with self._lock:
            # The dictionary keeps the order of use.
            copy = self._copies[name] = self._copies.pop(name, _Copy())
            copy.users += 1
            if copy.removal:
                copy.removal.cancel()
        try:
            with copy.making:
                copy.path = copy.path or copy.files.enter_context(make())
            yield copy.path
        finally:
            with self._lock:
                copy.users -= 1
                if not copy.users:
                    copy.removal = threading.Timer(IDLE_SECONDS, self._remove, [name])
                    copy.removal.daemon = True
                    copy.removal.start()
                for old in [name for name, each in self._copies.items() if not each.users][:-MOST_IDLE]:
                    self._remove(old)

    def _remove(self, name: str) -> None:
        with self._lock:
            if (copy := self._copies.get(name)) and not copy.users:
                del self._copies[name]
                copy.files.close()
                if copy.removal:
                    copy.removal.cancel()
