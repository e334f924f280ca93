"""This package reads HL7 v2: notes (MDM) and results (ORU), alone or in batches."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from snowsift.documents import refusals
from snowsift.documents.containers.messages import SentDocument
from snowsift.documents.model import ParsedDocument
from snowsift.documents.readers.hl7v2 import corrections, merges, segments
from snowsift.documents.readers.hl7v2.documents import Document, documents
from snowsift.documents.readers.plain_text import check_line_count
from snowsift.errors import UnreadableFile
from snowsift.limits import MAX_MARKUP_BYTES, check_file_size


def read(path: Path, encoding: str) -> ParsedDocument:
    """Reads a file that holds one document."""
    found: list[Document] = []
    for message in _messages(path, encoding):
        if message.fault:
            raise UnreadableFile(message.fault, reason="FILE_DAMAGED")
        found += islice(documents(message), 2)
        if len(found) > 1:
            raise refusals.holds_many("an HL7 v2 batch")
    if not found:
        raise refusals.no_document()
    if found[0].fault:
        raise UnreadableFile(found[0].fault, reason="FILE_DAMAGED")
    pages = found[0].pages()
    check_line_count([block.text for page in pages for block in page.blocks])
    return ParsedDocument(pages)


def split(path: Path, encoding: str) -> Iterator[SentDocument]:
    """Yields the documents. A message that has none, such as an ADT, gives one that says so."""
    messages = _messages(path, encoding)
    first = list(islice(messages, 2))
    for message in chain(first, messages):
        place = f" message {message.number}" * (len(first) > 1)
        if not message.segments:
            yield SentDocument("", b"", place=place, fault=message.fault)
            continue
        found = list(documents(message))
        for number, document in enumerate(found, 1):
            yield document.as_sent(place + f" document {number}" * (len(found) > 1), message.fault)
        if not found:
            fault = refusals.MERGE_SKIPPED if merges.is_merge(message) else ""
            yield SentDocument("", b"", place=place, fault=fault, is_document=False)


def batch(files: Iterable[tuple[bytes, str]]) -> bytes:
    """Returns the messages of several files, each given with its encoding, as one file."""
    found = (message for data, encoding in files for message in segments.messages(data, encoding))
    return b"".join(dict.fromkeys(segments.as_file(message.segments) for message in found))


def amended(files: Iterable[bytes]) -> bytes:
    """Returns the one message that a result and its later corrections make together."""
    found = [message.segments for data in files for message in segments.messages(data, "")]
    return segments.as_file(corrections.amended(found))


def _messages(path: Path, encoding: str) -> Iterator[segments.Message]:
    check_file_size(path.stat().st_size, MAX_MARKUP_BYTES)
    return segments.messages(path.read_bytes(), encoding)
