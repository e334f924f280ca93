"""The call that this thread is serving: who made it, and how long it may still take."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

USER_HEADER = "snowsift-user"
TOKEN_HEADER = "authorization"


@dataclass(frozen=True)
class Call:
    user: str
    deadline: float | None = None
    """On the clock of `time.monotonic`."""

    def seconds_left(self) -> float | None:
        return None if self.deadline is None else self.deadline - time.monotonic()


_NO_CALL = Call("snowsift")
_current = ContextVar("call", default=_NO_CALL)


def current() -> Call:
    return _current.get()


@contextmanager
def serving(call: Call) -> Iterator[None]:
    before = _current.get()
    _current.set(call)
    try:
        yield
    finally:
        _current.set(before)
