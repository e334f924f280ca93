"""This module turns an unpacked document into an import, in the same way in the client and the server."""

import io
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from snowsift import names
from snowsift.documents import formats
from snowsift.documents.containers import note_rows
from snowsift.documents.containers.sources import ID_SHARED, Source
from snowsift.errors import AlreadyExists, InvalidArgument
from snowsift.limits import MAX_CAUSE_CHARACTERS
from snowsift.v1.corpus_pb2 import ImportDocumentRequest

T = TypeVar("T")
SMALL_BYTES = 64 * 1024
BATCH_FILES, BATCH_BYTES = 200, 256 * 1024


def import_source(
    source: Source, choices: ImportDocumentRequest, send: Callable[[ImportDocumentRequest, Path | None], T]
) -> T:
    """Calls `send` with the header and the file of a document. The header starts as a copy of `choices`.

    A document that cannot be unpacked raises InvalidArgument. Where the corpus should list it all the same,
    `send` first gets a header that has the cause, and no file.
    """
    header = _header(source, choices)
    # The server tells two documents of one id apart, but would let the second replace the first.
    if source.fault and source.fault.reason == ID_SHARED and (header.etag or not header.replace):
        source = replace(source, fault=None)
    with ExitStack() as stack:
        try:
            path = stack.enter_context(source.file())
        except InvalidArgument as error:
            if source.record_if_unreadable:
                with suppress(InvalidArgument, AlreadyExists):
                    send(_without_file(header, source, error.message), None)
            raise
        header.document_id = names.checked_document_id(source.document_id)
        return send(header, path)


def is_small_text(content: bytes, file_name: str) -> bool:
    """Returns whether a file can be imported in a batch. A message cannot, since it may name any document."""
    if len(content) > SMALL_BYTES or content == note_rows.WITHDRAWAL:
        return False
    found = formats.of_file(io.BytesIO(content), file_name)
    return found is None or (found.kind == formats.Kind.TEXT and not found.is_message)


def in_batches(
    sources: Iterable[Source], choices: Callable[[Source], ImportDocumentRequest]
) -> Iterator[Source | list[tuple[Source, ImportDocumentRequest]]]:
    """Yields each run of small texts with their whole requests, and each other source alone, in order.

    The batches' order does not matter, since a source with the id of an earlier one is in none.
    """
    batch, size, ids = list[tuple[Source, ImportDocumentRequest]](), 0, set[str]()
    for source in sources:
        request = None if source.document_id in ids else _whole_request(source, choices)
        ids.add(source.document_id)
        if request:
            batch.append((source, request))
            size += request.ByteSize()
        if batch and (not request or size >= BATCH_BYTES or len(batch) == BATCH_FILES):
            yield batch
            batch, size = [], 0
        if not request:
            yield source
    if batch:
        yield batch


def _whole_request(
    source: Source, choices: Callable[[Source], ImportDocumentRequest]
) -> ImportDocumentRequest | None:
    content = None if source.fault or source.version else source.content(SMALL_BYTES)
    with suppress(InvalidArgument):
        if content and is_small_text(content, source.name):
            request = _header(source, choices(source))
            request.document_id = names.checked_document_id(source.document_id)
            request.file_name = os.fsencode(source.local_name).decode(errors="replace")
            request.size_bytes, request.chunk = len(content), content
            return request
    return None


def _header(source: Source, choices: ImportDocumentRequest) -> ImportDocumentRequest:
    header = ImportDocumentRequest.FromString(choices.SerializeToString())
    header.details.MergeFrom(source.details)
    header.match_details, header.encoding = source.is_row, source.encoding
    header.bundled = header.bundled or source.is_bundled
    return header


def _without_file(header: ImportDocumentRequest, source: Source, cause: str) -> ImportDocumentRequest:
    """Returns a header that lists a document as unreadable, and that never replaces one."""
    return ImportDocumentRequest(
        parent=header.parent,
        document_id=names.checked_document_id(source.document_id),
        details=header.details,
        held_out=header.held_out,
        request_id=header.request_id,
        size_bytes=0,
        unreadable_cause=cause[:MAX_CAUSE_CHARACTERS],
    )
