"""This module receives an uploaded file, and checks what its sender says of it."""

import datetime
import hashlib
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import IO

from snowsift import names
from snowsift.corpus.orm import Tombstone
from snowsift.corpus_access.shards import document_folder
from snowsift.documents import decoding, formats
from snowsift.errors import InvalidArgument, UnreadableFile
from snowsift.limits import MAX_CAUSE_CHARACTERS, check_file_size
from snowsift.runtime.jobs.ledger import new_id
from snowsift.runtime.rpc.requests import checked_request_id, checked_text
from snowsift.v1.corpus_pb2 import DocumentCriteria, DocumentDetails, ImportDocumentRequest

MAX_METADATA_KEYS = 64
MAX_METADATA_CHARACTERS = 16_000


@dataclass(frozen=True)
class Upload:
    """An Upload describes a file as it arrived.

    It is stored as JSON in tasks and with documents, so a new field needs a default.
    """

    corpus: str
    document_id: str
    file_name: str
    sha256: str
    keep_all: bool
    sender_revision: int
    arrival: str
    """This id sorts by the time of arrival."""
    original: str
    """This is the file's key in the blob store."""
    case_id: str
    type: str
    date: str
    metadata: dict[str, str]
    held_out: bool = False
    encoding: str = ""
    """This is the encoding that the sender named, if the file's text depends on it."""
    replaces_details: bool = False
    """A row that replaces another keeps none of that one's details, which may be another patient's."""
    fingerprint: str = ""
    """A message has that of its version. Its details are stored on acceptance, and not after reading."""

    def is_older_than(self, other: "Upload | Tombstone") -> bool:
        if self.sender_revision and other.sender_revision and self.sender_revision != other.sender_revision:
            return self.sender_revision < other.sender_revision
        return self.arrival < other.arrival


def check(header: ImportDocumentRequest) -> None:
    """Refuses a bad import before its bytes are taken."""
    names.corpus(header.parent, "parent")
    names.checked_document_id(header.document_id)
    checked_text(header.file_name, "file_name", 1000)
    checked_text(header.unreadable_cause, "unreadable_cause", MAX_CAUSE_CHARACTERS)
    checked_request_id(header.request_id)
    decoding.checked_encoding(header.encoding)
    if not header.HasField("size_bytes"):
        raise InvalidArgument("size_bytes must give the size of the whole file.", field="size_bytes")
    if header.sender_revision < 0:
        raise InvalidArgument("sender_revision cannot be negative.", field="sender_revision")
    if header.replace and header.keep_both:
        raise InvalidArgument("Either replace the other document or keep both.", field="keep_both")
    check_details(header.details, "details", ["date"])


@contextmanager
def receive(header: ImportDocumentRequest, chunks: Iterable[bytes]) -> Iterator[tuple[Upload, IO[bytes]]]:
    """Yields the upload, and its bytes in a file that has no name, so that a crash leaves nothing behind."""
    if header.unreadable_cause:
        raise UnreadableFile(header.unreadable_cause, reason="FILE_NOT_SENT")
    check_file_size(header.size_bytes)
    digest = hashlib.sha256()
    with tempfile.TemporaryFile() as file:
        for chunk in chunks:
            check_file_size(file.tell() + len(chunk))
            file.write(chunk)
            digest.update(chunk)
        if header.size_bytes != file.tell():
            message = (
                f"{file.tell():,} bytes arrived, and not {header.size_bytes:,}. Is the file being written?"
            )
            raise InvalidArgument(message, field="size_bytes")
        yield received(header, file, digest.hexdigest()), file


def received(header: ImportDocumentRequest, file: IO[bytes], sha256: str) -> Upload:
    """Returns the upload of a file that has arrived whole, and leaves the file at its start."""
    encoding = header.encoding if header.encoding and formats.depends_on_encoding(file) else ""
    file.seek(0)
    return replace(described(header, sha256), encoding=decoding.checked_encoding(encoding))


def described(header: ImportDocumentRequest, sha256: str) -> Upload:
    arrival = new_id()
    return Upload(
        corpus=header.parent,
        document_id=header.document_id,
        file_name=header.file_name or header.document_id,
        sha256=sha256,
        keep_all=header.keep_all,
        held_out=header.held_out,
        replaces_details=header.replace and header.match_details,
        sender_revision=header.sender_revision,
        arrival=arrival,
        original=_original(header.parent, header.document_id, arrival),
        case_id=header.details.case_id.strip(),
        type=header.details.type.strip(),
        date=header.details.date,
        metadata=dict(sorted(header.details.metadata.items())),
    )


def with_id(upload: Upload, document_id: str) -> Upload:
    """Returns the upload under another document's id."""
    original = _original(upload.corpus, document_id, upload.arrival)
    return replace(upload, document_id=document_id, original=original)


def _original(corpus: str, document_id: str, arrival: str) -> str:
    return f"{document_folder(corpus, document_id)}/originals/{arrival}"


def check_details(details: DocumentDetails | DocumentCriteria, path: str, dates: Iterable[str]) -> None:
    checked_text(details.case_id, f"{path}.case_id", 200)
    checked_text(details.type, f"{path}.type", 200)
    for field in dates:
        if (date := getattr(details, field)) and not _is_date(date):
            raise InvalidArgument(
                f"{date[:40]!r} is not a date as YYYY-MM-DD, YYYY-MM or YYYY.", field=f"{path}.{field}"
            )
    if len(details.metadata) > MAX_METADATA_KEYS:
        raise InvalidArgument(
            f"Metadata can have {MAX_METADATA_KEYS} keys at most.", field=f"{path}.metadata"
        )
    joined = "".join(key + value for key, value in details.metadata.items())
    checked_text(joined, f"{path}.metadata", MAX_METADATA_CHARACTERS)


def _is_date(text: str) -> bool:
    day = text + {4: "-01-01", 7: "-01"}.get(len(text), "")
    try:
        return datetime.date.fromisoformat(day).isoformat() == day
    except ValueError:
        return False
