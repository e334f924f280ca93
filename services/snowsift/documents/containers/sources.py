"""This module finds the documents in a file: the members of a ZIP, the rows of a table, or the file itself.

The command line, the web page, the client and the corpus service all unpack here.
"""

import os
import re
import tempfile
import unicodedata
import weakref
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import IO

from snowsift import limits
from snowsift.documents import decoding, formats, refusals, zip_files
from snowsift.documents.containers import notes
from snowsift.documents.containers.notes import TableOptions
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

    @property
    def is_bundled(self) -> bool:
        """Returns whether this comes from an archive or a table, or is one that cannot be unpacked."""
        return bool(self.place) or formats.is_container(self.name)

    def add_prefix(self, prefix: str) -> None:
        self.document_id, self.file_id = prefix + self.document_id, prefix + self.file_id

    @property
    def details(self) -> DocumentDetails:
        """Returns a copy of the details, which only `describe` changes."""
        return DocumentDetails.FromString(self.packed_details)

    def describe(self, details: DocumentDetails) -> None:
        """Adds to the details. What is given here wins."""
        self.packed_details += details.SerializeToString()

    @property
    def where(self) -> str:
        return f"{self.path}{self.place}"

    @property
    def name(self) -> str:
        return self.file_name or self.path.name

    @contextmanager
    def file(self) -> Iterator[Path]:
        """Gives the document as a file, or raises InvalidArgument with the reason why it cannot."""
        if self.fault:
            raise self.fault
        if self.chunks is None:
            yield self.path
            return
        with scratch_folder() as folder:
            path = folder / f"_{re.sub(r'[^A-Za-z0-9.]', '_', self.name)[-_LONGEST_NAME:]}"
            with _opening(), path.open("wb") as file:
                file.writelines(self.chunks())
            yield path


class Unpacker:
    """An unpacker's sources can be read for as long as they are kept. `tell` gets its notes for users."""

    def __init__(
        self, options: TableOptions | None = None, tell: Callable[[str], None] = lambda _: None
    ) -> None:
        self._options, self._tell = options or TableOptions(), tell
        decoding.checked_encoding(self._options.encoding)
        self._spool: IO[bytes] | None = None
        """This file holds the text of every note. It has no name, and so outlives no crash."""
        self._archive = lru_cache(maxsize=8)(_open_archive)
        self._bytes_left = self._documents_left = 0

    def sources(self, path: Path, document_id: str, file_name: str = "") -> list[Source]:
        """Returns a file's documents. A bad member or row is a source with a fault, and loses no other."""
        whole = Source(path, document_id, file_name=file_name, file_id=document_id)
        try:
            with _opening():
                self._bytes_left = limits.most_unpacked(path.stat().st_size)
            self._documents_left = limits.MAX_BUNDLED_DOCUMENTS
            return flag_duplicate_ids(self._within(whole, 0))
        except InvalidArgument as error:
            return [replace(whole, fault=error)]

    def _within(self, source: Source, depth: int) -> list[Source]:
        try:
            with _opening():
                return self._by_kind(source, depth)
        except InvalidArgument as error:
            if error.reason == "ARCHIVE_TOO_LARGE" and depth:
                raise
            return [replace(source, fault=error)]

    def _by_kind(self, source: Source, depth: int) -> list[Source]:
        content, named = formats.by_content(_head(source)), formats.by_name(source.name)
        if content is formats.ZIP and named is not formats.DOCX:
            opener = partial(_as_file, source)
            try:
                archive = self._archive(opener, "workbook" if named is formats.XLSX else "archive")
            except UnreadableFile:
                if formats.is_container(source.name):
                    raise
                return [source]
            content = formats.of_zip(archive.namelist())
            if content is formats.ZIP and named not in formats.TABLES:
                return self._members(source, opener, depth + 1)
        if content and (content.kind == formats.Kind.PAGED or content is formats.DOCX):
            return [source]
        if content is formats.XLSX or named in formats.TABLES:
            return self._rows(source)
        return [replace(source, encoding=self._options.encoding)]

    def _members(self, source: Source, opener: Callable[[], IO[bytes]], depth: int) -> list[Source]:
        if depth > limits.MAX_ARCHIVE_DEPTH:
            raise UnreadableFile(
                f"Archives lie more than the limit of {limits.MAX_ARCHIVE_DEPTH} deep. Unpack the outer one.",
                reason="ARCHIVE_TOO_DEEP",
            )
        listed = (
            (unicodedata.normalize("NFC", zip_files.member_name(each)), each)
            for each in self._archive(opener, "archive").infolist()
            if not each.filename.endswith(("/", "\\"))
        )
        members = [(name, each) for name, each in listed if not any(map(LITTER.fullmatch, name.split("/")))]
        if not members:
            raise UnreadableFile("The archive is empty.", reason="FILE_EMPTY")
        if all(each.flag_bits & zip_files.ENCRYPTED for _, each in members):
            raise refusals.encrypted("archive", zip_files.UNLOCK)
        self._spend(sum(each.file_size for _, each in members), len(members))
        found = []
        for name, member in sorted(members, key=lambda each: each[0]):
            inner = Source(
                source.path,
                f"{source.document_id}/{name}",
                place=f"{source.place}/{name}",
                record_if_unreadable=not formats.is_container(name),
                file_id=source.file_id,
                file_name=name.rpartition("/")[2],
                chunks=partial(self._extracted, opener, member),
            )
            found += self._within(inner, depth)
        return found

    def _extracted(self, opener: Callable[[], IO[bytes]], member: zipfile.ZipInfo) -> Iterator[bytes]:
        is_text = member.filename.lower().endswith(".txt")
        limits.check_file_size(member.file_size, limits.MAX_TEXT_BYTES if is_text else limits.MAX_FILE_BYTES)
        archive = self._archive(opener, "archive")
        yield from zip_files.chunks(archive, member)

    def _rows(self, source: Source) -> list[Source]:
        told: list[str] = []
        try:
            with source.file() as path:
                read = notes.read(path, source.name, self._options, told.append)
                found = [self._row(source, note) for note in read]
        except notes.IsManifest:
            self._tell(
                f"{source.where} lists files, so it is not imported. Give it as the table of details "
                "(--manifest), or name its column of notes (--text-column)."
            )
            return []
        if not found:
            raise UnreadableFile("The table is empty: it has a header and no row.", reason="FILE_EMPTY")
        for message in told:
            self._tell(message)
        return found

    def _row(self, table: Source, note: notes.Note) -> Source:
        if self._spool is None:
            self._spool = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._spool.close)
        data, start = note.content, self._spool.tell()
        self._spend(len(data), 1)
        # An unbuffered write to a full disk would store a part of the note, and raise nothing.
        self._spool.write(data)
        self._spool.flush()
        return Source(
            table.path,
            unicodedata.normalize("NFC", note.id) or f"{table.document_id}/{note.number}",
            note.details.SerializeToString(),
            table.place + note.where.removeprefix(table.name),
            InvalidArgument(note.fault) if note.fault else None,
            is_row=True,
            file_id=table.file_id,
            record_if_unreadable=bool(data),
            file_name=note.file_name,
            chunks=partial(self._spooled, self._spool, start, len(data)),
        )

    def _spooled(self, spool: IO[bytes], start: int, size: int) -> list[bytes]:
        """Reads a note back. As a method, it makes a source keep the unpacker and so the file open."""
        return [os.pread(spool.fileno(), size, start)]

    def _spend(self, size: int, documents: int) -> None:
        self._bytes_left -= size
        self._documents_left -= documents
        if self._bytes_left < 0:
            raise refusals.expands_too_far()
        if self._documents_left < 0:
            raise refusals.too_many_documents()


def unpack(path: str | Path, options: TableOptions | None = None) -> list[Source]:
    """Returns the documents in a ZIP archive or a table of notes. Any other file is one document."""
    return Unpacker(options).sources(Path(path), Path(path).name)


def flag_duplicate_ids(sources: list[Source]) -> list[Source]:
    """Gives a fault to each source that would replace an earlier one.

    Where the two come from different files or tables, its reason is ID_SHARED, and an import can keep both.
    """
    first: dict[str, Source] = {}
    for source in sources:
        if source.fault and not source.record_if_unreadable:
            continue
        if (other := first.setdefault(source.document_id, source)) is not source:
            source.record_if_unreadable = False
            fix = "Name a column of unique ids, or '-' to number the rows (--id-column)."
            is_shared = not source.fault and _holder(source) != _holder(other)
            source.fault = InvalidArgument(
                f"Its id is that of {other.where}. {fix if source.is_row else 'Rename one of them.'}",
                reason=ID_SHARED if is_shared else "",
            )
    return sources


def _holder(source: Source) -> tuple[Path, str]:
    return source.path, source.place.rpartition(" line ")[0] if source.is_row else source.place


@contextmanager
def _opening() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnreadableFile(
            f"The file cannot be read: {error.strerror}.", reason="FILE_NOT_OPENED"
        ) from None


def _head(source: Source) -> bytes:
    if source.chunks:
        return next(iter(source.chunks()), b"")[: formats.HEAD_BYTES]
    with source.path.open("rb") as file:
        return file.read(formats.HEAD_BYTES)


def _as_file(source: Source) -> IO[bytes]:
    if source.chunks is None:
        return source.path.open("rb")
    file = tempfile.TemporaryFile()  # noqa: SIM115
    file.writelines(source.chunks())
    return file


def _open_archive(opener: Callable[[], IO[bytes]], kind: str) -> zipfile.ZipFile:
    file = opener()
    try:
        archive = zip_files.opened(file, kind)
    except UnreadableFile:
        file.close()
        raise
    weakref.finalize(archive, file.close)
    return archive
