"""This module reads an HTTP request's query and body, and returns what its RPC takes.

A body arrives whole before the call starts, so one that is cut off can never pass for a shorter file.
"""

import asyncio
import json
import re
import tempfile
from contextlib import AsyncExitStack
from typing import IO, Any

from python_multipart.multipart import parse_options_header
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import Message

from snowsift import limits
from snowsift.errors import InvalidArgument
from snowsift.web.api import fields, uploads
from snowsift.web.api.methods import Method
from snowsift.web.api.uploads import Upload

SMALL_BYTES = 1 << 20
MAX_MESSAGE_BYTES = 4 << 20
"""This is gRPC's limit."""
MAX_JSON_BYTES = 2 * MAX_MESSAGE_BYTES
SILENT_SECONDS = 60
_MOST_FILES = 1000
_FHIR = re.compile(rb'"resourceType"\s*:')


def stated_size(request: Request) -> int | None:
    return None if "transfer-encoding" in request.headers else int(request.headers.get("content-length", 0))


async def read(request: Request, method: Method, stack: AsyncExitStack) -> Any:
    """Returns the request message, or an iterator of them. `stack` closes the files that they come from."""
    kind, charset = _media_type(request.headers.get("content-type"))
    if request.headers.get("content-encoding", "identity").lower() != "identity":
        raise HTTPException(415, "Send the body as it is, without a Content-Encoding.")
    pairs, files, given = request.query_params.multi_items(), list[Upload](), None
    limit = {"chunk": limits.MAX_FILE_BYTES, "piece": limits.MAX_GWAS_UPLOAD_BYTES}.get(method.file_field)
    request = _limited(request, limit or MAX_JSON_BYTES)
    if method.file_field and kind == "multipart/form-data":
        form = await stack.enter_async_context(request.form(max_files=_MOST_FILES))
        for name, value in form.multi_items():
            if isinstance(value, UploadFile):
                files.append(
                    Upload(value.file, value.filename or "", _media_type(value.content_type)[1], name)
                )
            else:
                pairs.append((name, value))
        if not files:
            raise InvalidArgument("The form has no file. With curl, give -F file=@PATH.")
    elif method.file_field and kind == "application/x-www-form-urlencoded":
        # That is what `curl -d @FILE` sends, and it takes the line ends out of the file.
        raise HTTPException(
            415,
            "Give the body's Content-Type. With curl, send a file with -F file=@PATH, or with "
            "-H 'Content-Type: application/octet-stream' --data-binary @PATH.",
        )
    else:
        body = stack.enter_context(tempfile.SpooledTemporaryFile(SMALL_BYTES))  # noqa: SIM115
        async for chunk in request.stream():
            body.write(chunk)
        is_file = bool(method.file_field) and kind != "application/json"
        given = None if is_file else await run_in_threadpool(_json, body, may_be_fhir=bool(method.file_field))
        files = [Upload(body, charset=charset)] if given is None else []
    return await run_in_threadpool(_messages, method, given, pairs, files)


def _messages(method: Method, given: Any, pairs: list[tuple[str, str]], files: list[Upload]) -> Any:
    is_stream, found = method.descriptor.client_streaming, []
    for each in [{}] if files else given if is_stream and isinstance(given, list) and given else [given]:
        fields.from_json(each, message := method.new_request())
        found.append(message)
    fields.from_pairs(pairs, found[0])
    if any(each.ByteSize() > MAX_MESSAGE_BYTES for each in found):
        raise _too_large(MAX_MESSAGE_BYTES)
    if files:
        return uploads.messages(method, found[0], files)
    return iter(found) if is_stream else found[0]


def _json(body: IO[bytes], *, may_be_fhir: bool) -> Any:
    """Returns the body's JSON, or None for a FHIR resource, which is a file and no request."""
    body.seek(0)
    data = body.read(MAX_JSON_BYTES + 1)
    if len(data) > MAX_JSON_BYTES:
        if may_be_fhir and _FHIR.search(data):
            return None
        raise _too_large(MAX_JSON_BYTES)
    try:
        value = json.loads(data or b"{}")
    except (ValueError, RecursionError) as error:
        place = f" at character {error.pos:,}" if isinstance(error, json.JSONDecodeError) else ""
        raise InvalidArgument(f"The body is not valid JSON{place}.") from None
    if may_be_fhir and isinstance(value, dict) and "resourceType" in value:
        return None
    return {} if value is None else value


def _limited(request: Request, limit: int) -> Request:
    """Returns the request with a limit on its body's size, and on the silences within it."""
    if (stated_size(request) or 0) > limit:
        raise _too_large(limit)
    left = limit

    async def receive() -> Message:
        nonlocal left
        try:
            message = await asyncio.wait_for(request.receive(), SILENT_SECONDS)
        except TimeoutError:
            raise HTTPException(408, "The body stopped arriving.") from None
        if (left := left - len(message.get("body", b""))) < 0:
            raise _too_large(limit)
        return message

    # With an app in its scope, Starlette reports a malformed form as an HTTPException.
    return Request({**request.scope, "app": None}, receive)


def _media_type(header: str | None) -> tuple[str, str]:
    """Returns the type, and the character set unless that is UTF-8, which is recognised anyway."""
    kind, options = parse_options_header(header)
    charset = options.get(b"charset", b"").decode("latin-1").lower()
    return kind.decode("latin-1").lower(), "" if charset in ("utf-8", "utf8", "us-ascii") else charset


def _too_large(limit: int) -> HTTPException:
    return HTTPException(
        413, f"That is more than {limit >> 20:,} MiB. Send less, or send a file as the body."
    )
