"""This module turns an unpacked document into an import, in the same way in the client and the server."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from snowsift import names
from snowsift.documents.containers.sources import ID_SHARED, Source
from snowsift.errors import AlreadyExists, InvalidArgument
from snowsift.limits import MAX_CAUSE_CHARACTERS
from snowsift.v1.corpus_pb2 import ImportDocumentRequest

T = TypeVar("T")


def import_source(
    source: Source, choices: ImportDocumentRequest, send: Callable[[ImportDocumentRequest, Path | None], T]
) -> T:
    """Calls `send` with the header and the file of a document. The header starts as a copy of `choices`.

    A document that cannot be unpacked raises InvalidArgument. Where the corpus should list it all the same,
    `send` first gets a header that has the cause, and no file.
    """
    header = ImportDocumentRequest.FromString(choices.SerializeToString())
    header.details.MergeFrom(source.details)
    header.match_details, header.encoding = source.is_row, source.encoding
    header.bundled = header.bundled or source.is_bundled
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
