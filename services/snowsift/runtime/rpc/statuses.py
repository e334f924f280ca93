"""This module converts errors to and from `google.rpc.Status`, whose details name the cause and the field."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

import grpc
from google.rpc import code_pb2, error_details_pb2, status_pb2
from grpc_status import rpc_status

from snowsift import errors
from snowsift.errors import SnowsiftError

DOMAIN = "snowsift"
CONNECTION_LOST = "CONNECTION_LOST"
UNREACHABLE = "UNREACHABLE"
BUSY = "BUSY"
NEVER_CONNECTED = ("failed to connect", "all backends failing", "resol")
_BY_CODE = {kind.code: kind for kind in SnowsiftError.__subclasses__()}
_log = logging.getLogger("snowsift")


def expected(error: Exception) -> SnowsiftError:
    """Returns the error if it is ours, and otherwise an Internal one.

    Another error's message may quote a document, so only its traceback is logged.
    """
    if isinstance(error, SnowsiftError):
        return error
    kind = type(error).__name__
    _log.error("Unexpected %s at:\n%s", kind, "".join(traceback.format_tb(error.__traceback__)))
    return errors.Internal(f"Snowsift failed with an unexpected {kind}. The server's log shows where.")


@contextmanager
def surviving_errors() -> Iterator[None]:
    """Lets background work go on after any error in the block, which is logged as `expected` does."""
    try:
        yield
    except Exception as error:
        expected(error)


def to_status(error: SnowsiftError) -> status_pb2.Status:
    status = status_pb2.Status(code=code_pb2.Code.Value(error.code), message=error.message[:1000])
    metadata = {"operation": error.operation} if error.operation else {}
    details = error_details_pb2
    status.details.add().Pack(details.ErrorInfo(reason=error.reason, domain=DOMAIN, metadata=metadata))
    if error.field:
        violation = details.BadRequest.FieldViolation(field=error.field, description=status.message)
        status.details.add().Pack(details.BadRequest(field_violations=[violation]))
    return status


def from_status(status: status_pb2.Status) -> SnowsiftError:
    info, request = error_details_pb2.ErrorInfo(), error_details_pb2.BadRequest()
    for detail in status.details:
        detail.Unpack(info)
        detail.Unpack(request)
    return _BY_CODE.get(code_pb2.Code.Name(status.code), errors.Internal)(
        status.message,
        reason=info.reason,
        field=request.field_violations[0].field if request.field_violations else "",
        operation=info.metadata.get("operation", ""),
    )


def from_stored(data: bytes) -> SnowsiftError:
    """Returns the error in a serialized status, as a job or a task keeps it."""
    return from_status(status_pb2.Status.FromString(data))


def from_rpc_error(error: grpc.RpcError, peer: str) -> SnowsiftError:
    """Returns the server's own error, or else what went wrong on the way to `peer`."""
    if status := rpc_status.from_call(error):
        return from_status(status)
    code, details = error.code(), (error.details() or "").lower()
    if code == grpc.StatusCode.UNAVAILABLE and any(sign in details for sign in NEVER_CONNECTED):
        in_tls = any(sign in details for sign in ("ssl", "tls", "certificate", "peer name"))
        hint = " It hung up. If it uses TLS, set SNOWSIFT_TLS_CA." if "socket closed" in details else ""
        hint = " TLS failed: check the name on its certificate, and SNOWSIFT_TLS_CA." if in_tls else hint
        return errors.Unavailable(f"Cannot reach {peer}.{hint}", reason=UNREACHABLE)
    # A server that shuts down cancels its calls. Our own cancellations are never read.
    if code in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED):
        return errors.Unavailable(f"The connection to {peer} was lost.", reason=CONNECTION_LOST)
    if code == grpc.StatusCode.DEADLINE_EXCEEDED:
        return errors.DeadlineExceeded(f"No answer came in time from {peer}.")
    return _BY_CODE.get(code.name, errors.Internal)(f"{code.name} from {peer}: {details}")
