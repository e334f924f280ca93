"""This module turns an RPC's messages, operation or error into an HTTP response."""

import json
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack
from functools import partial
from typing import Any
from urllib.parse import urlencode

from google.longrunning.operations_pb2 import Operation
from google.protobuf import json_format
from google.protobuf.message import Message
from starlette.exceptions import HTTPException
from starlette.responses import Response, StreamingResponse

from snowsift.runtime.rpc import statuses
from snowsift.runtime.rpc.uploading import CHUNK_BYTES
from snowsift.web import failures
from snowsift.web.api.methods import PREFIX, Method

JSON, NDJSON, BYTES = "application/json", "application/x-ndjson", "application/octet-stream"
_STATUSES = failures.STATUSES | {"CANCELLED": 499, "UNIMPLEMENTED": 501}
_CODES = {404: "NOT_FOUND", 405: "UNIMPLEMENTED", 408: "DEADLINE_EXCEEDED"}
_ADVICE = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "5"}}
_PROGRESS = {"pages_read", "page_count"}


def as_json(message: Message) -> bytes:
    value = json_format.MessageToDict(
        message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )
    return json.dumps(value, ensure_ascii=False).encode()


def of_message(message: Message) -> Response:
    return Response(as_json(message) + b"\n", media_type=JSON)


def of_operation(operation: Operation) -> Response:
    """Returns 202 while it runs, and the status of its error if it has failed."""
    if operation.HasField("error"):
        response = of_error(statuses.from_status(operation.error))
    else:
        response = of_message(operation)
        response.status_code = 200 if operation.done else 202
    response.headers["Location"] = f"{PREFIX}GetOperation?{urlencode({'name': operation.name}, safe='/')}"
    return response


def of_error(error: Exception) -> Response:
    """Returns the error in the form of AIP-193."""
    if isinstance(error, HTTPException):
        code, headers = error.status_code, error.headers
        body = {"status": _CODES.get(code, "INVALID_ARGUMENT"), "message": error.detail, "details": []}
    else:
        known = statuses.expected(error)
        code = _STATUSES.get(known.code, 500)
        body, headers = (
            {"status": known.code, **json.loads(as_json(statuses.to_status(known)))},
            _ADVICE.get(code),
        )
    return Response(json.dumps({"error": {**body, "code": code}}) + "\n", code, headers, JSON)


async def of_whole_stream(method: Method, messages: AsyncIterator[Any], stack: AsyncExitStack) -> Response:
    """Returns a file, or a JSON array. Either is sent only once the call has succeeded."""
    file = stack.enter_context(tempfile.SpooledTemporaryFile(CHUNK_BYTES))  # noqa: SIM115
    async for message in messages:
        if method.gives_file:
            file.write(message.chunk)
        elif not {field.name for field, _ in message.ListFields()} <= _PROGRESS:
            file.write((b",\n" if file.tell() else b"[") + as_json(message))
    if not method.gives_file:
        file.write(b"]\n" if file.tell() else b"[]\n")
    headers = {"Content-Length": str(file.tell())}
    file.seek(0)
    chunks: Iterator[bytes] = iter(partial(file.read, CHUNK_BYTES), b"")
    return StreamingResponse(chunks, 200, headers, BYTES if method.gives_file else JSON)


async def of_live_stream(messages: AsyncIterator[Message]) -> Response:
    """Returns each message as a line when it comes. An error after the first is the last line."""
    first = await anext(messages, None)

    async def lines() -> AsyncIterator[bytes]:
        try:
            message = first
            while message is not None:
                yield as_json(message) + b"\n"
                message = await anext(messages, None)
        except Exception as error:
            yield bytes(of_error(error).body)

    return StreamingResponse(lines(), media_type=NDJSON)
