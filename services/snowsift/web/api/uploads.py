"""This module turns the files of an HTTP request into the stream of messages that a call takes."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from os import SEEK_END
from typing import IO, Any

from snowsift import names
from snowsift.errors import InvalidArgument
from snowsift.runtime.rpc.uploading import CHUNK_BYTES
from snowsift.v1.gwas_pb2 import GwasFilePiece
from snowsift.web.api.methods import Method

FILE = "file"
ROLES = {FILE: GwasFilePiece.ROLE_ARTICLES} | {
    name.removeprefix("ROLE_").lower(): role for name, role in GwasFilePiece.Role.items() if role
}
"""A part of a GWAS call's form is named after its role."""


@dataclass(frozen=True)
class Upload:
    """An Upload is a file that has arrived whole."""

    file: IO[bytes]
    name: str = ""
    charset: str = ""
    part: str = FILE

    @property
    def size(self) -> int:
        return self.file.seek(0, SEEK_END)

    def chunks(self) -> Iterator[bytes]:
        # gRPC reads these on its own thread, even after the call has ended and the file is closed.
        with suppress(ValueError):
            self.file.seek(0)
            yield from iter(partial(self.file.read, CHUNK_BYTES), b"")


def messages(method: Method, request: Any, uploads: Sequence[Upload]) -> Iterator[Any]:
    """Returns the call's messages. `request` has its fields, and the files fill in what it lacks."""
    if method.file_field == "piece":
        return _gwas_messages(request, uploads)
    if len(uploads) > 1 and (method.name != "FillFiles" or request.document_id or request.file_name):
        raise InvalidArgument("Send one file. Only FillFiles takes several, each under its own name.")
    headers = [_header(request, upload) for upload in uploads]

    def stream() -> Iterator[Any]:
        for header, upload in zip(headers, uploads, strict=True):
            yield header
            yield from (type(request)(chunk=chunk) for chunk in upload.chunks())

    return stream()


def _header(request: Any, upload: Upload) -> Any:
    header, fields = type(request)(), request.DESCRIPTOR.fields_by_name
    defaults = {"file_name": upload.name, "size_bytes": upload.size, "encoding": upload.charset}
    if "document_id" in fields and not request.document_id:
        case = request.details.case_id if "details" in fields else ""
        defaults["document_id"] = request.file_name or upload.name or names.content_id(upload.chunks(), case)
    for name in defaults.keys() & fields.keys():
        setattr(header, name, defaults[name])
    header.MergeFrom(request)
    return header


def _gwas_messages(request: Any, uploads: Sequence[Upload]) -> Iterator[Any]:
    if any(upload.part not in ROLES for upload in uploads):
        raise InvalidArgument(f"Name each file's part after its role: {', '.join(ROLES)}.")
    firsts = [
        GwasFilePiece(
            file_name=upload.name or request.piece.file_name,
            role=request.piece.role or ROLES[upload.part],
            size_bytes=upload.size,
        )
        for upload in uploads
    ]
    request.ClearField("piece")
    if "file_count" in request.DESCRIPTOR.fields_by_name:
        request.file_count = len(uploads)
    tables_first = sorted(
        zip(firsts, uploads, strict=True), key=lambda pair: pair[0].role == GwasFilePiece.ROLE_ARTICLES
    )

    def stream() -> Iterator[Any]:
        yield request
        for first, upload in tables_first:
            yield type(request)(piece=first)
            yield from (type(request)(piece=GwasFilePiece(chunk=chunk)) for chunk in upload.chunks())

    return stream()
