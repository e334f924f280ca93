"""This module defines a document within a file, as the unpacker finds it."""

import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from snowsift.documents import formats, refusals
from snowsift.documents.containers import note_rows, versions
from snowsift.documents.containers.versions import Version
from snowsift.errors import InvalidArgument, UnreadableFile
from snowsift.system.scratch import scratch_folder
from snowsift.v1.corpus_pb2 import DocumentDetails

LITTER = re.compile(r"\..*|~\$.*|thumbs\.db|desktop\.ini|__macosx", re.IGNORECASE)
"""This matches the names of the files that systems and editors leave in folders."""

ID_SHARED = "ID_SHARED"
_LONGEST_NAME = 50


@dataclass(slots=True)
class Source:
    """A source is one document. A member or a row is written to disk only while `file` is in use."""

    path: Path
    """This file is the document, or holds it."""
    document_id: str
    packed_details: bytes = b""
    """The details are serialized, since a million messages would take twenty times the memory."""
    place: str = ""
    """The place says where the document is within that file, such as "/letters/a.pdf" or " line 7"."""
    fault: InvalidArgument | None = None
    """The fault says why the document cannot be read, where that is known already."""
    is_row: bool = False
    record_if_unreadable: bool = False
    """If this cannot be unpacked, a corpus still lists it as failed. It is false for archives and tables."""
    file_name: str = ""
    chunks: Callable[[], Iterable[bytes]] | None = None
    file_id: str = ""
    """This is the id of the file that is the document, or that holds it."""
    encoding: str = ""
    """This names the encoding of the document's text, for a file that declares none."""
    origin: str = ""
    """This tells the file from others of its id, where `path` is only that of a temporary copy."""
    version: Version | None = None
    """This is set for a document that has its id and its status from a message."""
    holder: "Source | None" = None
    """This is the message file that the document comes from. Patterns and manifests go by that file."""
    keeps_case: bool = False
    """This is true in a file of several patients, to which no one case can be given."""
    is_repeat: bool = False
    """This is true for a note in rows that an earlier source holds too, since both were joined."""
    is_withdrawal: bool = False
    """This is true for a row that marks its note as deleted. It has no text, and withdraws a stored copy."""

    @property
    def is_bundled(self) -> bool:
        """Returns whether this comes from an archive or a table, or is one that cannot be unpacked."""
        return bool(self.place) or formats.is_container(self.name)

    @property
    def is_skipped(self) -> bool:
        """Returns whether this is a message that holds no document, which is no failure."""
        return self.fault is not None and self.fault.reason == refusals.NO_DOCUMENT

    def add_prefix(self, prefix: str) -> None:
        """Adds a prefix to the ids. A sender's id gets none, or a later batch could not correct it."""
        self.file_id = prefix + self.file_id
        self.document_id = self.document_id if self.version else prefix + self.document_id

    @property
    def details(self) -> DocumentDetails:
        """Returns a copy of the details, which only `describe` changes."""
        return DocumentDetails.FromString(self.packed_details)

    def describe(self, details: DocumentDetails) -> None:
        """Adds to the details. What is given here wins."""
        if self.keeps_case:
            details = DocumentDetails.FromString(details.SerializeToString())
            details.case_id = ""
        self.packed_details += details.SerializeToString()

    def examined_version(self) -> Version | None:
        """Returns the version with its fingerprint, for which it reads the document."""
        if self.version is None:
            return None
        with self.file() as path:
            return versions.examined(self.version, path, self.encoding)

    @property
    def where(self) -> str:
        return f"{self.path}{self.place}"

    @property
    def name(self) -> str:
        return self.file_name or self.path.name

    @property
    def local_name(self) -> str:
        """Returns the name of the file that `file` gives."""
        return (
            f"_{re.sub(r'[^A-Za-z0-9.]', '_', self.name)[-_LONGEST_NAME:]}" if self.chunks else self.path.name
        )

    def content(self, most: int) -> bytes | None:
        """Returns the document's bytes, or None if there are more or they cannot be read."""
        with suppress(OSError, InvalidArgument):
            if self.chunks is None:
                return (
                    self.path.read_bytes()
                    if self.path.is_file() and self.path.stat().st_size <= most
                    else None
                )
            content = b""
            for chunk in self.chunks():
                if len(content := content + chunk) > most:
                    return None
            return content
        return None

    def stream(self) -> IO[bytes]:
        """Opens the document's bytes, whatever its fault."""
        if self.chunks is None:
            return self.path.open("rb")
        file = tempfile.TemporaryFile()  # noqa: SIM115
        file.writelines(self.chunks())
        file.seek(0)
        return file

    @contextmanager
    def file(self) -> Iterator[Path]:
        """Gives the document as a file, or raises InvalidArgument with the reason why it cannot."""
        if self.fault:
            raise self.fault
        if self.chunks is None:
            yield self.path
            return
        with scratch_folder() as folder:
            path = folder / self.local_name
            with opening(), path.open("wb") as file:
                file.writelines(self.chunks())
            yield path


def flag_duplicate_ids(sources: list[Source]) -> list[Source]:
    """Gives a fault to each source that would replace an earlier one.

    Where the two come from different files or tables, its reason is ID_SHARED, and an import can keep both.
    The versions of a sender's document share their id, and the rows of one note are joined.
    """
    first: dict[str, Source] = {}
    for source in sources:
        if source.version or source.is_withdrawal or (source.fault and not source.record_if_unreadable):
            continue
        if (other := first.setdefault(source.document_id, source)) is not source and not _join(other, source):
            source.record_if_unreadable = False
            fix = "Name a column of unique ids, or '-' to number the rows (--id-column)."
            is_shared = not source.fault and _holder(source) != _holder(other)
            source.fault = InvalidArgument(
                f"Its id is that of {other.where}. {fix if source.is_row else 'Rename one of them.'}",
                reason=ID_SHARED if is_shared else "",
            )
    return sources


def details_differ(one: DocumentDetails, other: DocumentDetails) -> bool:
    """Returns whether two parts of a note name different cases or types, and so are of two notes."""
    return any(len({getattr(one, name), getattr(other, name)} - {""}) > 1 for name in ("case_id", "type"))


def _join(first: Source, second: Source) -> bool:
    """Gives two parts of a note in rows the whole of it, and returns whether they are such parts."""
    parts = first, second
    if any(each.fault or each.name != note_rows.FILE_NAME for each in parts):
        return False
    if details_differ(first.details, second.details):
        return False
    whole = note_rows.merged(*(b"".join(each.chunks()) for each in parts if each.chunks))
    if whole is not None:
        first.chunks = second.chunks = lambda: [whole]
        second.is_repeat, second.packed_details = True, first.packed_details
    return whole is not None


def _holder(source: Source) -> tuple[Path, str]:
    return source.path, source.place.rpartition(" line ")[0] if source.is_row else source.place


@contextmanager
def opening() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnreadableFile(
            f"The file cannot be read: {error.strerror}.", reason="FILE_NOT_OPENED"
        ) from None
