"""This module puts a message together as pages: its text, its attachments and what is not read."""

import base64
import binascii
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace

import webencodings

from snowsift.documents import decoding, formats, refusals
from snowsift.documents.model import Block, BlockKind, EmbeddedFile, ParsedDocument, ParsedPage, Section
from snowsift.documents.readers import html, rtf
from snowsift.documents.readers.flow import Budget
from snowsift.errors import UnreadableFile
from snowsift.limits import MAX_PAGES

LINK = "The document has a link in place of some content, and links are never fetched."
_SUFFIXES = {
    "text/rtf": ".rtf",
    "text/richtext": ".rtf",
    "application/x-rtf": ".rtf",
    "application/xhtml+xml": ".html",
    "text/xhtml": ".html",
    "application/x-pdf": ".pdf",
    "image/jpg": ".jpg",
    "image/pjpeg": ".jpg",
    "image/tif": ".tif",
    "image/gif": ".gif",
    "image/bmp": ".bmp",
    "application/msword": ".doc",
    "application/dicom": ".dcm",
    "application/zip": ".zip",
    "text/csv": ".csv",
}
"""These are the media types that senders use beside those in the table of formats."""
_CHARSET = re.compile(r"""charset ?= ?["']?([\w.:-]+)""", re.IGNORECASE | re.ASCII)
_FAMILY = re.compile(r"family (?:\w+ ){0,2}(?:history|hx)|history of family", re.IGNORECASE)
_BLANK_LINES = re.compile(r"\n\s*\n")


class Contents:
    """Contents are the pages of one document, which grow part by part."""

    def __init__(self) -> None:
        self._pages = [ParsedPage()]
        self._causes: dict[str, None] = {}
        self._budget = Budget()
        self._title = ""

    @property
    def is_empty(self) -> bool:
        return self._pages == [ParsedPage()]

    def add_text(self, text: str, kind: BlockKind = BlockKind.PARAGRAPH) -> None:
        """Adds plain text, in which a blank line ends a paragraph."""
        paragraphs = (each.strip("\n") for each in _BLANK_LINES.split("\n".join(text.splitlines())))
        self.add_blocks(Block(Section.OTHER, kind, "", each) for each in paragraphs if each.strip())

    def add_heading(self, text: str) -> None:
        self.add_text(" ".join(text.split()), BlockKind.HEADING)

    def open_section(self, title: str, parent: str = "") -> str:
        """Adds a section's heading and returns it. One without a title must not run on under the last."""
        heading = " ".join(title.split()) or parent or ("Untitled section" if self._title else "")
        if title and _FAMILY.search(parent):
            # Under "Cardiac" alone, a relative's illness would pass for the patient's.
            heading = f"{parent.partition(':')[0]}: {heading}"
        if title or heading != self._title:
            self.add_heading(heading)
        self._title = heading
        return heading

    def add_blocks(self, blocks: Iterable[Block]) -> None:
        for block in blocks:
            self._budget.spend_text(block.text)
            self._budget.spend_paragraphs(1)
            if any(file.position is None for file in self._pages[-1].embedded[-1:]):
                self._turn()
            self._pages[-1].blocks.append(block)

    def add_document(self, document: ParsedDocument) -> None:
        """Adds what another reader has parsed. Its first page goes on from the current one."""
        for index, page in enumerate(document.pages):
            if index:
                self._turn()
            self.add_blocks(page.blocks)
            before = len(self._pages[-1].blocks) - len(page.blocks)
            for file in page.embedded:
                self.add_file(
                    file if file.position is None else replace(file, position=before + file.position)
                )
            self.mark_unread(page.unread_cause)

    def add_file(self, file: EmbeddedFile) -> None:
        self._pages[-1].embedded.append(file)

    def add_picture(self, file: EmbeddedFile) -> None:
        """Adds a picture that is shown within the text, which may be a logo or a photograph."""
        self.add_file(replace(file, position=len(self._pages[-1].blocks)))

    def mark_unread(self, cause: str) -> None:
        if cause:
            self._causes[cause] = None

    def document(self) -> ParsedDocument:
        heading = ""
        for page in self._pages:
            for index, block in enumerate(page.blocks):
                heading = block.text if block.kind == BlockKind.HEADING else heading
                page.blocks[index] = replace(block, heading=heading)
        self._pages[0].unread_cause = " ".join(self._causes)
        return ParsedDocument(self._pages)

    def _turn(self) -> None:
        if len(self._pages) >= MAX_PAGES:
            raise refusals.too_many_pages()
        self._pages.append(ParsedPage())


def attachment(content_type: str, content: Callable[[], bytes], file_name: str = "") -> EmbeddedFile:
    """Returns a file with the ending and the charset of its content type, such as `text/rtf; charset=x`.

    The ending of `file_name` counts where the type names no format.
    """
    label = _CHARSET.search(content_type)
    media_type = content_type.partition(";")[0].strip().lower()
    if (known := formats.BY_MEDIA_TYPE.get(media_type)) and known.suffixes:
        suffix = known.suffixes.partition(" ")[0]
    elif found := re.search(r"[/+](xml|json)$", media_type):
        suffix = _SUFFIXES.get(media_type, f".{found[1]}")
    else:
        named = re.search(r"\.[a-z0-9]{1,8}$", file_name.lower())
        suffix = _SUFFIXES.get(media_type, named[0] if named else "")
    return EmbeddedFile(f"attachment{suffix}", content, charset(label[1]) if label else "")


def text_of(file: EmbeddedFile) -> str:
    """Returns the text of plain text, HTML or RTF, to compare it with other text. Other files give none."""
    with suppress(UnreadableFile):
        if file.name.endswith(".rtf"):
            return "\n\n".join(block.text for block in rtf.parse(file.content()).blocks)
        if file.name.endswith((".txt", ".html")):
            text = decoding.decode(file.content(), file.encoding)
            if file.name.endswith(".html"):
                return "\n\n".join(block.text for block in html.parse(text).blocks)
            return "\n".join(text.splitlines())
    return ""


def charset(label: str) -> str:
    """Returns the encoding that a label names. ASCII names none, as senders write it by default."""
    found = None if "ascii" in label.lower() else webencodings.lookup(label)
    return "" if found is None or found.name in ("replacement", "x-user-defined") else str(found.name)


def from_base64(text: str) -> bytes:
    """Decodes base64 as senders write it: wrapped, unpadded, URL-safe, or padded after every line."""
    pieces = "".join(text.split()).replace("-", "+").replace("_", "/").split("=")
    try:
        return b"".join(
            base64.b64decode(piece + "=" * (-len(piece) % 4), validate=True) for piece in pieces if piece
        )
    except (binascii.Error, ValueError):
        raise refusals.damaged("attachment") from None
