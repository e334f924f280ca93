"""This module keeps a value current with the files that it is made from, such as a mounted Secret's."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Generic, TypeVar

from snowsift.errors import SnowsiftError

T = TypeVar("T")
LOOK_SECONDS = 1.0
_log = logging.getLogger("snowsift")


class Watched(Generic[T]):
    """A Watched value is loaded again when its files change. While they are unusable, the last one stands."""

    def __init__(self, paths: Sequence[Path], load: Callable[[], T]) -> None:
        """Loads the value, or raises what `load` raises."""
        self._paths, self._load, self._lock = paths, load, threading.Lock()
        self._state, self._looked = self._stat(), time.monotonic()
        self._value = load()

    def get(self) -> T:
        """Returns the same object for as long as the files stay the same."""
        if time.monotonic() - self._looked >= LOOK_SECONDS:
            with self._lock:
                self._refresh()
                self._looked = time.monotonic()
        return self._value

    def _refresh(self) -> None:
        if (state := self._stat()) == self._state:
            return
        self._state = state
        try:
            value = self._load()
        except SnowsiftError as error:
            _log.warning("%s What was read before stays in use.", error.message)
            return
        # Otherwise it may be half of the old files and half of the new.
        if self._stat() == state:
            self._value = value
            _log.info("%s has changed, and was read again.", self._paths[0])

    def _stat(self) -> list[tuple[int, int, int]]:
        try:
            return [(each.st_ino, each.st_ctime_ns, each.st_size) for each in map(Path.stat, self._paths)]
        except OSError:
            return []
