"""This module knows the call that a thread is serving: who made it, and how long it may still take."""

import re
import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace

from snowsift.runtime.rpc.callers import Caller

USER_HEADER = "snowsift-user"
TOKEN_HEADER = "authorization"
REQUEST_HEADER = "x-request-id"
TRACE_HEADER = "traceparent"
PURPOSE_HEADER = "snowsift-purpose"
# These two count only beside the services' own token.
VIA_HEADER = "snowsift-via"
CALLER_HEADER = "snowsift-caller"
VIA_CALL, VIA_JOB = "call", "job"


@dataclass(frozen=True)
class Call:
    user: str
    deadline: float | None = None
    """The deadline is on the clock of `time.monotonic`."""
    request_id: str = ""
    traceparent: str = ""
    via: str = VIA_JOB
    """`via` says whether someone waits for the call, or a job made it. The two have separate threads."""
    caller: Caller = field(default=Caller("nobody", "none", frozenset()))
    secret: str = field(default="", repr=False)
    """The caller's token is set where the service behind the gateway must know who asks."""
    purpose: str = ""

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


def exporting() -> AbstractContextManager[None]:
    """Makes the access log record what is read within the block as an export."""
    return serving(replace(current(), purpose="export"))


def lineage(headers: Mapping[str, str]) -> tuple[str, str]:
    """Returns the request id, which is new unless a valid one came, and the parent span if one came."""
    request_id, parent = headers.get(REQUEST_HEADER, ""), headers.get(TRACE_HEADER, "")
    return (
        request_id if re.fullmatch("[A-Za-z0-9_.-]{1,64}", request_id) else secrets.token_hex(12),
        parent if re.fullmatch("00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}", parent) else "",
    )
