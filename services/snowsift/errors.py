"""These are the failures that a caller can act on. Each class stands for one gRPC status code.

A message is shown to users and may be logged, so it never holds document text.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar


class SnowsiftError(Exception):
    """A SnowsiftError has a `message` for people, and a stable `reason` like NO_POSITIVES for programs."""

    code: ClassVar[str] = "UNKNOWN"

    def __init__(self, message: str, *, reason: str = "", field: str = "", operation: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.reason = reason or self.code
        self.field = field
        """This names the request's field at fault, if one is."""
        self.operation = operation
        """This names an operation after which the same call can succeed, if there is one."""


class InvalidArgument(SnowsiftError):
    """The request is wrong whatever the state of the store."""

    code = "INVALID_ARGUMENT"


class UnreadableFile(InvalidArgument):
    """A file cannot be read as a document. `reason` gives the cause, such as FILE_ENCRYPTED."""


class NotFound(SnowsiftError):
    """The corpus, concept, document or other resource does not exist."""

    code = "NOT_FOUND"


class AlreadyExists(SnowsiftError):
    """The name or the id is taken."""

    code = "ALREADY_EXISTS"


class FailedPrecondition(SnowsiftError):
    """Something must be done first, and the message says what."""

    code = "FAILED_PRECONDITION"


class Aborted(SnowsiftError):
    """The write was made from an older view of the resource. Read it again, and decide again."""

    code = "ABORTED"


class Unauthenticated(SnowsiftError):
    """The caller gave no token, or one that is unknown, revoked or expired."""

    code = "UNAUTHENTICATED"


class PermissionDenied(SnowsiftError):
    """The caller lacks the role that the call needs."""

    code = "PERMISSION_DENIED"


class ResourceExhausted(SnowsiftError):
    """The server is too busy. The same call may succeed later."""

    code = "RESOURCE_EXHAUSTED"


class Unavailable(SnowsiftError):
    """A service or a store is down. The same call may succeed later."""

    code = "UNAVAILABLE"


class DeadlineExceeded(SnowsiftError):
    """No answer came within the call's time limit."""

    code = "DEADLINE_EXCEEDED"


class Cancelled(SnowsiftError):
    """The operation was cancelled, or its caller went away."""

    code = "CANCELLED"


class Unimplemented(SnowsiftError):
    code = "UNIMPLEMENTED"


class Internal(SnowsiftError):
    """Snowsift itself is at fault."""

    code = "INTERNAL"


@contextmanager
def os_errors_as(kind: type[SnowsiftError], failure: str, reason: str = "") -> Iterator[None]:
    """Turns an OSError in the block into this kind of error, which says `failure` and then the cause."""
    try:
        yield
    except OSError as error:
        raise kind(f"{failure}: {error.strerror}.", reason=reason) from None
