"""Failures that a caller can act on. Each class stands for one gRPC status code.

A message is shown to users and may be logged, so it never holds document text.
"""

from typing import ClassVar


class SnowsiftError(Exception):
    """A failure with a message for people and a stable `reason`, such as NO_POSITIVES, for programs."""

    code: ClassVar[str] = "UNKNOWN"

    def __init__(self, message: str, *, reason: str = "", field: str = "", operation: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.reason = reason or self.code
        self.field = field
        """The request field at fault, if one is."""
        self.operation = operation
        """An operation after which the same call can succeed, if there is one."""


class InvalidArgument(SnowsiftError):
    """The request is wrong whatever the state of the store."""

    code = "INVALID_ARGUMENT"


class UnreadableFile(InvalidArgument):
    """A file cannot be read as a document. `reason` gives the cause, such as FILE_ENCRYPTED."""


class NotFound(SnowsiftError):
    code = "NOT_FOUND"


class AlreadyExists(SnowsiftError):
    code = "ALREADY_EXISTS"


class FailedPrecondition(SnowsiftError):
    """Something must be done first, and the message says what."""

    code = "FAILED_PRECONDITION"


class Aborted(SnowsiftError):
    """The write was made from an older view of the resource. Read it again, and decide again."""

    code = "ABORTED"


class Unauthenticated(SnowsiftError):
    code = "UNAUTHENTICATED"


class PermissionDenied(SnowsiftError):
    code = "PERMISSION_DENIED"


class ResourceExhausted(SnowsiftError):
    code = "RESOURCE_EXHAUSTED"


class Unavailable(SnowsiftError):
    """A service or a store is down. The same call may succeed later."""

    code = "UNAVAILABLE"


class DeadlineExceeded(SnowsiftError):
    code = "DEADLINE_EXCEEDED"


class Cancelled(SnowsiftError):
    code = "CANCELLED"


class Unimplemented(SnowsiftError):
    code = "UNIMPLEMENTED"


class Internal(SnowsiftError):
    """A fault in Snowsift itself."""

    code = "INTERNAL"
