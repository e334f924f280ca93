"""This module lets bulk work stand aside while a call that someone waits for is served in this process.

Python runs one thread at a time, so the system's scheduler cannot do that.
"""

import math
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
LONGEST_WAIT = 0.05
"""Bulk work goes one step further after this long, so that a stream of calls cannot stop it."""
RECENT_SECONDS = 10

_urgent: set[object] = set()
_ended = threading.Condition()
_last_start = -math.inf
_is_urgent = ContextVar("urgent", default=False)


@contextmanager
def urgent() -> Iterator[None]:
    global _last_start
    _last_start = time.monotonic()
    _urgent.add(call := object())
    before = _is_urgent.get()
    _is_urgent.set(True)
    try:
        yield
    finally:
        _is_urgent.set(before)
        with _ended:
            _urgent.discard(call)
            if not _urgent:
                _ended.notify_all()


def step_size(usual: int) -> int:
    """Returns the size for a step of bulk work, which is smaller while urgent calls keep coming."""
    return usual // 4 if time.monotonic() < _last_start + RECENT_SECONDS else usual


def giving_way(steps: Iterable[T]) -> Iterator[T]:
    """Yields the steps of bulk work, each once no urgent call runs. Hold no lock that one may need."""
    for step in steps:
        if _urgent:
            with _ended:
                _ended.wait_for(lambda: not _urgent, LONGEST_WAIT)
        yield step


class Lock:
    """A Lock goes to an urgent call before any other thread that has waited for less than `patience`."""

    def __init__(self, patience: float = 1) -> None:
        self._patience, self._released = patience, threading.Condition()
        self._is_held = False
        self._waiting: dict[object, float] = {}
        """Of these threads, the one with the earliest time is next."""

    def __enter__(self) -> None:
        with self._released:
            self._waiting[own := object()] = time.monotonic() - self._patience * _is_urgent.get()
            try:
                self._released.wait_for(
                    lambda: not self._is_held and min(self._waiting, key=self._waiting.__getitem__) is own
                )
                self._is_held = True
            finally:
                del self._waiting[own]
                if not self._is_held:
                    # This thread was interrupted in its turn.
                    self._released.notify_all()

    def __exit__(self, *_: object) -> None:
        with self._released:
            self._is_held = False
            self._released.notify_all()
