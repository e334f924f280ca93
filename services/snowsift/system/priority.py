"""This module lets bulk work stand aside while a call that someone waits for is served in this process.

Python runs one thread at a time, so the system's scheduler cannot do that.
"""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
LONGEST_WAIT = 0.05
"""Bulk work goes one step further after this long, so that a stream of calls cannot stop it."""

_urgent: set[object] = set()
_ended = threading.Condition()


@contextmanager
def urgent() -> Iterator[None]:
    _urgent.add(call := object())
    try:
        yield
    finally:
        with _ended:
            _urgent.discard(call)
            if not _urgent:
                _ended.notify_all()


def giving_way(steps: Iterable[T]) -> Iterator[T]:
    """Yields the steps of bulk work, each once no urgent call runs. Hold no lock that one may need."""
    for step in steps:
        if _urgent:
            with _ended:
                _ended.wait_for(lambda: not _urgent, LONGEST_WAIT)
        yield step
