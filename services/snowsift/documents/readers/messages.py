"""This module reads a message file for a call that takes one document, and obeys the sender's status."""

from pathlib import Path

from snowsift.documents import formats, refusals
from snowsift.documents.containers.current import current
from snowsift.documents.containers.notes import TableOptions
from snowsift.documents.containers.sources import Source
from snowsift.documents.containers.unpacking import Unpacker
from snowsift.documents.model import ParsedDocument, ParsedPage
from snowsift.errors import InvalidArgument, UnreadableFile
from snowsift.limits import MAX_PAGES


def read(path: Path, file_format: formats.Format, encoding: str) -> ParsedDocument:
    """Returns the current documents of one patient, each on pages of its own."""
    sources, reader = documents(path, file_format, encoding), formats.reader(file_format)
    pages: list[ParsedPage] = []
    for source in sources:
        try:
            with source.file() as file:
                pages += reader.read(file, encoding).pages
        except InvalidArgument as error:
            if len(sources) == 1:
                raise
            pages.append(ParsedPage(unread_cause=error.message))
        if len(pages) > MAX_PAGES:
            raise refusals.too_many_pages()
    return ParsedDocument(pages)


def documents(path: Path, file_format: formats.Format, encoding: str) -> list[Source]:
    """Returns the documents that `read` reads. A file of several patients, or without any, is refused."""
    unpacker = Unpacker(TableOptions(encoding=encoding))
    sent = unpacker.sources(path, path.name, formats.usual_name(file_format))
    sources = current(sent)
    if not sources:
        raise refusals.withdrawn() if any(source.version for source in sent) else refusals.no_document()
    patients = {source.details.case_id for source in sources if source.details.case_id or not source.fault}
    if len(patients) > 1 or (patients == {""} and len(sources) > 1):
        raise UnreadableFile(
            "The file holds documents of several patients, but it was sent as those of one. Send each "
            "patient's apart, or import it with unpacking, as the Documents page and `snowsift ingest` do.",
            reason="FILE_HOLDS_MANY",
        )
    return sources
