"""This module lays out the pages of a file that is parsed whole, with those of the files within it.

The layout needs no OCR, so every call that opens the file gives its pages the same numbers.
"""

import hashlib
import logging
import re
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from snowsift.documents import formats, refusals
from snowsift.documents.model import Block, BlockKind, EmbeddedFile, ParsedDocument, ParsedPage
from snowsift.documents.readers import attached, plain_text
from snowsift.errors import SnowsiftError, UnreadableFile
from snowsift.limits import MAX_FILE_BYTES, MAX_PAGES, MAX_TEXT_BYTES, most_unpacked
from snowsift.ocr import metafiles
from snowsift.ocr.document import PageError
from snowsift.ocr.paged_files import open_paged
from snowsift.system import memory
from snowsift.system.spool import Spool
from snowsift.text.cleaning import clean
from snowsift.v1.ocr_pb2 import Page, Paragraph

logger = logging.getLogger(__name__)

MAX_DEPTH = 5
MAX_FILES = 10_000
NOT_READ = "An attachment or a picture is not read."
_JUDGED_SCANS = 20
"""After so many, a picture of a page's size is taken for a page without being decoded."""
_KINDS = {
    BlockKind.HEADING: Paragraph.KIND_HEADING,
    BlockKind.LIST_ITEM: Paragraph.KIND_LIST_ITEM,
    BlockKind.TABLE_ROW: Paragraph.KIND_TABLE_ROW,
}
_SLICE = 4096
_OTHER_PICTURE = re.compile(rb"GIF8[79]a|BM.{4}\0{4}|RIFF.{4}WEBP|[\x28\x6c\x7c]\0\0\0.{8}\x01\0", re.DOTALL)
_SIGNS = {
    formats.DOCX: re.compile(rb"(?i)media/|embeddings/|chunk"),
    formats.HTML: re.compile(rb"base64"),
    formats.RTF: re.compile(rb"\\pict|\\objdata"),
}


@dataclass(frozen=True)
class StoredFile:
    """A stored file is an embedded PDF or image, unpacked into a temporary folder."""

    path: Path
    format: formats.Format
    digest: bytes
    is_picture: bool = False
    """A picture may be a photograph. An attached scan is not taken for one."""


@dataclass(slots=True)
class PagePlan:
    """A plan says where a page comes from."""

    file_number: int
    file: StoredFile | None
    number: int
    """This is the page's number in its `file`, or else its index among the layout's `texts`."""
    insets: Sequence[tuple[int, StoredFile]] = ()
    """These are the small pictures, each with the number of paragraphs before it."""
    causes: list[str] = field(default_factory=list)


def may_hold_scans(path: Path, file_format: formats.Format) -> bool:
    """Returns False if a search of the bytes, which is far quicker than parsing, rules scans out."""
    if file_format not in _SIGNS:
        return file_format is not formats.TEXT
    with path.open("rb") as file:
        return any(map(_SIGNS[file_format].search, iter(partial(file.read, 1 << 20), b"")))


class Layout:
    """A layout has a plan for each page. A file without anything to read raises UnreadableFile."""

    def __init__(
        self, path: Path, file_format: formats.Format, encoding: str, folder: Callable[[], Path]
    ) -> None:
        self.plans: list[PagePlan] = []
        self.texts = Spool(Page)
        self._folder = folder
        self._bytes_left = min(MAX_FILE_BYTES, most_unpacked(path.stat().st_size))
        self._file_count = self._scan_count = 0
        self._pictures: set[bytes] = set()
        self._causes: list[str] = []
        """These belong to the first page, while there is none."""
        self._reason = ""
        if file_format.kind == formats.Kind.PAGED:
            self._add_paged(StoredFile(path, file_format, b""), 0, False, False, lambda: None)
        else:
            parse = partial(formats.parse, path, file_format, encoding)
            self._add_parsed(parse, formats.text_size(path, file_format), 0)
        if self._causes and not self.plans:
            raise UnreadableFile(summary(self._causes), reason=self._reason or "TEXT_NOT_INCLUDED")
        if not self.plans:
            raise refusals.only_pictures() if self._pictures else refusals.empty()

    def _add_parsed(self, parse: Callable[[], ParsedDocument], size: int, depth: int) -> None:
        number = self._file_count
        with memory.exclusive(size):
            pages = parse().pages
            has_text = any(_has_text(page.blocks) for page in pages)
            # A page break ends a page, so one at the end of the file does not open another.
            last = len(pages) - 1
            for index, page in enumerate(pages):
                self._add_page(page, number, depth, keeps_blank=has_text and index < last)
            # The memory is given back when the block ends.
            del pages

    def _add_page(self, parsed: ParsedPage, file_number: int, depth: int, keeps_blank: bool) -> None:
        """Adds a page and its files. The text after a file that has pages goes on a further page."""
        count, done, has_text = len(self.plans), 0, _has_text(parsed.blocks)
        page, insets, causes = _text_page(), list[tuple[int, StoredFile]](), list[str]()

        def turn() -> None:
            nonlocal page, insets
            if page.paragraphs or insets:
                self._add_text(page, file_number, insets)
                page, insets = _text_page(), []
            self._note(causes)
            causes.clear()

        causes += filter(None, [parsed.unread_cause])
        for file in parsed.embedded:
            position = len(parsed.blocks) if file.position is None else max(done, file.position)
            _write(page, parsed.blocks[done:position])
            done = position
            try:
                if inset := self._add_file(file, depth + 1, has_text, turn):
                    insets.append((len(page.paragraphs), inset))
            except Exception as error:
                causes += self._causes_of(error)
        _write(page, parsed.blocks[done:])
        if keeps_blank and len(self.plans) == count and not page.paragraphs:
            self._add_text(page, file_number, ())
        turn()

    def _add_file(
        self, file: EmbeddedFile, depth: int, in_text: bool, turn: Callable[[], None]
    ) -> StoredFile | None:
        """Adds a file's pages, after calling `turn`. A small picture in a text is returned instead."""
        self._file_count += 1
        if depth > MAX_DEPTH or self._file_count > MAX_FILES:
            raise UnreadableFile(
                f"The document is past the limit of {MAX_FILES:,} files within it, {MAX_DEPTH} deep.",
                reason="ARCHIVE_TOO_DEEP" if depth > MAX_DEPTH else "ARCHIVE_TOO_LARGE",
            )
        path = self._folder() / str(self._file_count)
        if not (digest := self._unpack(file, path)):
            return None
        file_format = _detect(path, file)
        if file_format and file_format.kind == formats.Kind.PAGED:
            return self._add_paged(
                StoredFile(path, file_format, digest), depth, file.position is not None, in_text, turn
            )
        if file_format:
            size, parse = formats.text_size(path, file_format), partial(formats.parse, path, file_format)
        else:
            # A workbook's cells take several times its packed size.
            size, parse = 4 * path.stat().st_size, partial(attached.read, path, file.name)
        self._spend(size)
        turn()
        self._add_parsed(partial(parse, file.encoding), size, depth)
        return None

    def _add_paged(
        self, file: StoredFile, depth: int, is_pasted: bool, in_text: bool, turn: Callable[[], None]
    ) -> StoredFile | None:
        from snowsift.ocr.pictures import Role, has_page_size, role

        if file.digest in self._pictures:
            return None
        with closing(open_paged(file.path, file.format)) as document:
            count = document.page_count
            if count == 1 and file.format is not formats.PDF:
                self._pictures.add(file.digest)
                is_large = has_page_size(file.path)
                if is_pasted or not is_large:
                    file = replace(file, is_picture=True)
                    self._scan_count += is_large
                    is_assumed = is_large and self._scan_count > _JUDGED_SCANS
                    found = Role.PAGE if is_assumed else role(file.path, file.format)
                    if found == Role.DECORATION or (found == Role.INSET and in_text):
                        return file if found == Role.INSET else None
            if len(self.plans) + count > MAX_PAGES:
                raise refusals.too_many_pages()
            turn()
            for number in range(1, count + 1):
                self._add(PagePlan(self._file_count, file, number))
            attached_files = ParsedPage(embedded=list(document.attachments))
            self._add_page(attached_files, self._file_count, depth, keeps_blank=False)
        return None

    def _unpack(self, file: EmbeddedFile, path: Path) -> bytes:
        """Writes the file to the path, and returns its hash, or no bytes for a drawing of shapes."""
        self._spend(0)
        data = file.content()
        self._spend(len(data))
        if metafiles.is_metafile(data) and not (data := metafiles.bitmap(data)):
            return b""
        path.write_bytes(data)
        if any(file.crop) or _OTHER_PICTURE.match(data):
            from snowsift.ocr.pictures import convert

            convert(path, file.crop)
        return hashlib.sha256(data).digest() + repr(file.crop).encode()

    def _spend(self, size: int) -> None:
        self._bytes_left -= size
        if self._bytes_left < 0:
            raise refusals.expands_too_far()
        if self.texts.size > MAX_TEXT_BYTES:
            raise refusals.too_much_text()

    def _add_text(self, page: Page, file_number: int, insets: Sequence[tuple[int, StoredFile]]) -> None:
        self._add(PagePlan(file_number, None, len(self.texts), insets))
        self.texts.append(page)

    def _add(self, plan: PagePlan) -> None:
        if len(self.plans) == MAX_PAGES:
            raise refusals.too_many_pages()
        plan.causes, self._causes = self._causes, []
        self.plans.append(plan)

    def _note(self, causes: list[str]) -> None:
        (self.plans[-1].causes if self.plans else self._causes).extend(causes)

    def _causes_of(self, error: Exception) -> list[str]:
        """Returns why a file is not read, or raises an error that is no fault of the file."""
        if isinstance(error, UnreadableFile):
            self._reason = self._reason or error.reason
            return [f"{NOT_READ} {error.message}"]
        if isinstance(error, SnowsiftError | OSError | MemoryError):
            raise error
        if isinstance(error, PageError):
            return [f"{NOT_READ} {error}"]
        # Only the type, since a library's message may quote the file.
        logger.warning("An embedded file could not be read: %s", type(error).__name__)
        return [f"{NOT_READ} It could not be opened ({type(error).__name__})."]


def summary(causes: Sequence[str]) -> str:
    """Returns the first few different causes as one text."""
    return " ".join(list(dict.fromkeys(causes))[:3])


def _detect(path: Path, file: EmbeddedFile) -> formats.Format | None:
    """Returns an embedded file's format, or None for an archive or a table."""
    try:
        return formats.detect(path, file.name)
    except UnreadableFile as error:
        if error.reason == "FILE_HOLDS_MANY":
            return None
        if error.reason == "FILE_MISNAMED" and file.name == "picture.png":
            raise refusals.damaged("picture") from None
        raise


def _has_text(blocks: Sequence[Block]) -> bool:
    texts = (block.text for block in blocks)
    return any(clean(text[at : at + _SLICE]) for text in texts for at in range(0, len(text), _SLICE))


def _text_page() -> Page:
    return Page(source=Page.SOURCE_PLAIN_TEXT, confidence=1)


def _write(page: Page, blocks: Sequence[Block]) -> None:
    for block in blocks:
        paragraph = None
        for raw in plain_text.lines(block.text):
            if line := raw and clean(raw):
                if paragraph is None:
                    paragraph = page.paragraphs.add(confidence=1, kind=_KINDS.get(block.kind))
                paragraph.lines.add(text=line)
            else:
                paragraph = None
