"""This module finds the documents in a file: those of a ZIP, a table or a message, or the file itself.

The command line, the web page, the client and the corpus service all unpack here.
"""

import os
import re
import tempfile
import unicodedata
import weakref
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import IO

from snowsift import limits
from snowsift.documents import decoding, formats, refusals, sniffing, zip_files
from snowsift.documents.containers import gzipped, notes, versions
from snowsift.documents.containers.messages import SentDocument
from snowsift.documents.containers.notes import TableOptions
from snowsift.documents.containers.sources import LITTER, Source, flag_duplicate_ids, opening
from snowsift.errors import InvalidArgument, UnreadableFile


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
        self._folder: tuple[str, Callable[[str], object]] | None = None
        """This is the folder of the last bulk export, and the function that looks into it."""

    def sources(self, path: Path, document_id: str, file_name: str = "") -> list[Source]:
        """Returns a file's documents. A bad member or row is a source with a fault, and loses no other."""
        whole = Source(path, document_id, file_name=file_name, file_id=document_id)
        try:
            with opening():
                self._bytes_left = limits.most_unpacked(path.stat().st_size)
            self._documents_left = limits.MAX_BUNDLED_DOCUMENTS
            found = self._within(whole, 0)
            if self._spool:
                with opening():
                    self._spool.flush()
            return flag_duplicate_ids(found)
        except InvalidArgument as error:
            return [replace(whole, fault=error)]

    def _within(self, source: Source, depth: int, beside: Sequence[Source] = ()) -> list[Source]:
        try:
            with opening():
                return self._by_kind(source, depth, beside)
        except InvalidArgument as error:
            if error.reason == "ARCHIVE_TOO_LARGE" and depth:
                raise
            return [replace(source, fault=error)]

    def _by_kind(self, source: Source, depth: int, beside: Sequence[Source]) -> list[Source]:
        head, named = _head(source), formats.by_name(source.name)
        content = formats.by_content(head)
        if formats.may_be_message(head):
            with source.stream() as file:
                content = formats.of_file(file, source.name)
        is_in_folder = source.chunks is not None or source.name == source.path.name
        if content is formats.GZIP and (packed := gzipped.message_format(source)):
            content, source = packed, gzipped.unpacked(source)
        if content and content.is_message:
            is_export = content is formats.FHIR and is_in_folder and sniffing.NDJSON.search(source.name)
            export = self._export(source, beside) if is_export else None
            return self._sent(replace(source, encoding=self._options.encoding), content, export)
        if named is formats.JSON and re.match(sniffing.EXPORT_MANIFEST, formats.opening(head)):
            return [replace(source, fault=refusals.no_document(), record_if_unreadable=False)]
        if content is formats.ZIP and named is not formats.DOCX:
            opener = partial(Source.stream, source)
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
        if content in (formats.XLSX, formats.XLS) or named in formats.TABLES:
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
        found, folders = [], defaultdict[str, list[Source]](list)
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
            (beside := folders[name.rpartition("/")[0]]).append(inner)
            found.append((inner, beside))
        return [each for inner, beside in found for each in self._within(inner, depth, beside)]

    def _export(self, source: Source, beside: Sequence[Source]) -> object:
        """Returns what the files beside an NDJSON file tell about its server and its patients."""
        place = source.where.rpartition("/")[0]
        if not self._folder or self._folder[0] != place:
            files = beside or [Source(each, each.name) for each in sorted(source.path.parent.glob("[!.]*"))]
            plain = [gzipped.unpacked(each) if each.name.endswith(".gz") else each for each in files]
            self._folder = place, formats.reader(formats.FHIR).exports_in(plain, self._options.encoding)
        return self._folder[1](source.name)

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
        return Source(
            table.path,
            unicodedata.normalize("NFC", note.id) or f"{table.document_id}/{note.number}",
            note.details.SerializeToString(),
            table.place + note.where.removeprefix(table.name),
            InvalidArgument(note.fault) if note.fault else None,
            is_row=True,
            file_id=table.file_id,
            record_if_unreadable=bool(note.content),
            file_name=note.file_name,
            chunks=self._spooling(note.content),
            is_withdrawal=note.is_withdrawn,
        )

    def _sent(self, holder: Source, file_format: formats.Format, export: object) -> list[Source]:
        """Returns the documents of a message file. Those that have only a status come last."""
        with holder.file() as path:
            documents = _split(path, file_format, holder.encoding, *filter(None, [export]))
            first = list(islice(documents, 2)) or [SentDocument("", b"", is_document=False)]
            # What an export's other files tell is only in the copy of a document.
            if len(first) == 1 and not (export and first[0].is_document):
                return [_only_document(holder, first[0])]
            found = [
                self._document(holder, sent, number, formats.usual_name(file_format))
                for number, sent in enumerate(chain(first, documents), 1)
            ]
        is_mixed = len({source.details.case_id for source in found} - {""}) > 1
        places = set()
        for number, source in enumerate(found, 1):
            source.keeps_case = is_mixed
            if source.place == holder.place or source.place in places:
                source.place += f" document {number}"
            places.add(source.place)
        return sorted(found, key=lambda source: bool(source.version and not source.version.has_text))

    def _document(self, holder: Source, sent: SentDocument, number: int, file_name: str) -> Source:
        version = versions.version_of(sent)
        fault = UnreadableFile(sent.fault, reason="FILE_DAMAGED") if sent.fault else None
        return Source(
            holder.path,
            version.id if version else f"{holder.document_id}/{number}",
            sent.details.SerializeToString(),
            holder.place + sent.place,
            fault if sent.is_document else refusals.no_document(sent.fault),
            file_name=file_name,
            chunks=self._spooling(sent.content),
            file_id=holder.file_id,
            version=version,
            holder=holder,
        )

    def _spooling(self, data: bytes) -> Callable[[], Iterable[bytes]]:
        """Puts a document on disk, and returns the function that reads it back."""
        if self._spool is None:
            self._spool = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._spool.close)
        start = self._spool.tell()
        self._spend(len(data), 1)
        # An unbuffered write to a full disk would store a part of the note, and raise nothing.
        self._spool.write(data)
        return partial(self._spooled, self._spool, start, len(data))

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
    """Returns the documents in a ZIP archive, a table or a message. Any other file is one document."""
    sources = Unpacker(options).sources(Path(path), Path(path).name)
    return [each for each in sources if not each.is_skipped] or sources


def _split(path: Path, file_format: formats.Format, encoding: str, *export: object) -> Iterator[SentDocument]:
    """Yields a file's documents. A fault in the middle loses none of those before it."""
    try:
        yield from formats.reader(file_format).split(path, encoding, *export)
    except UnreadableFile as error:
        if error.reason in ("ARCHIVE_TOO_LARGE", "FILE_TOO_LARGE"):
            raise
        if error.reason != refusals.NO_DOCUMENT:
            yield SentDocument("", b"", fault=error.message)


def _only_document(holder: Source, sent: SentDocument) -> Source:
    """Returns a file that is one document, which is then stored as it was sent.

    One that has a fault goes in as any unreadable file does, and so is listed with the cause.
    """
    if not sent.is_document:
        return replace(holder, fault=refusals.no_document(sent.fault), record_if_unreadable=False)
    version = versions.version_of(sent)
    return replace(
        holder,
        document_id=version.id if version else holder.document_id,
        packed_details=sent.details.SerializeToString(),
        version=None if sent.fault else version,
        holder=holder,
    )


def _head(source: Source) -> bytes:
    if source.chunks:
        return next(iter(source.chunks()), b"")[: formats.HEAD_BYTES]
    with source.path.open("rb") as file:
        return file.read(formats.HEAD_BYTES)


def _open_archive(opener: Callable[[], IO[bytes]], kind: str) -> zipfile.ZipFile:
    file = opener()
    try:
        archive = zip_files.opened(file, kind)
    except UnreadableFile:
        file.close()
        raise
    weakref.finalize(archive, file.close)
    return archive
