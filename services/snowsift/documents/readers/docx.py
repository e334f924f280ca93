"""This module reads the text of a Word file, with its tracked changes accepted.

The parts are parsed as streams, since python-docx holds their trees in memory and leaves out text boxes,
content controls, insertions and footnotes.
"""

import email
import email.policy
import posixpath
import re
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from lxml import etree

from snowsift.documents import decoding, formats, refusals, zip_files
from snowsift.documents.model import BlockKind, ParsedDocument
from snowsift.documents.readers import html, rtf
from snowsift.documents.readers.flow import (
    CHECKBOXES,
    LARGE_PICTURE_INCHES,
    MAX_DEPTH,
    Budget,
    Flow,
    Paragraph,
    is_symbol_font,
    symbol,
)
from snowsift.errors import UnreadableFile
from snowsift.limits import MAX_LINES, MAX_MARKUP_BYTES, MAX_TEXT_BYTES

_EMU_PER_INCH = 914_400
_NOTES = ("footnote", "endnote", "comment")
_REFERENCES = {f"{kind}Reference": kind for kind in _NOTES}
_SKIPPED = frozenset(("del", "moveFrom", "pPrChange", "rPrChange", "tabs", "rt", "sdtPr"))
_CHARACTERS = {"tab": " ", "ptab": " ", "cr": "\n", "noBreakHyphen": "-"}
_OFF = ("0", "false", "off")
_MAX_RELATIONS = 1_000_000
_MAX_CHOICES = _MAX_STYLES = 10_000
# Word names its own styles in English, whatever the language of their ids.
_HEADING_STYLE = re.compile(r"heading ?[1-9]|title", re.IGNORECASE)
_LIST_STYLE = re.compile(r"list ?(?:bullet|number).*", re.IGNORECASE)

_Asides = dict[tuple[str, str], tuple[Paragraph, ...]]


def read(path: Path, encoding: str) -> ParsedDocument:
    with path.open("rb") as file:
        package = _Package(zip_files.opened(file, "DOCX"))
        main = next((part for kind, part in package.relations("").values() if kind == "officeDocument"), "")
        return package.body(main or "word/document.xml").document()


class _Package:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._members = {zip_files.member_name(each).lower(): each for each in archive.infolist()}
        self._bytes_left = MAX_MARKUP_BYTES
        self._budget = Budget()
        self._styles = _Styles()

    def body(self, main: str) -> Flow:
        related = self.relations(main)
        asides: _Asides = {}
        margins: dict[str, list[tuple[Paragraph, ...]]] = {"header": [], "footer": []}
        for key, (kind, part) in related.items():
            if kind in margins:
                margins[kind].append(self._flow(part, {}).paragraphs())
            elif kind in ("footnotes", "endnotes", "comments"):
                self._flow(part, asides)
            elif kind in ("diagramData", "chart"):
                asides["part", key] = self._flow(part, {}).paragraphs()
            elif kind == "aFChunk":
                asides["part", key] = _imported(part, b"".join(self._chunks(part)), self._budget).paragraphs()
            elif kind == "styles":
                # The text does not depend on the styles, so damage there refuses nothing.
                with suppress(UnreadableFile):
                    self._parse(part, self._styles)
        body = self._flow(main, asides)
        headers, footers = (list(dict.fromkeys(texts)) for texts in margins.values())
        return body.between(headers, [*asides.values(), *footers])

    def relations(self, part: str) -> dict[str, tuple[str, str]]:
        """Returns the kind and the name of each part that this one refers to, by id."""
        folder, name = posixpath.split(part)
        listing, found = posixpath.join(folder, "_rels", f"{name}.rels"), _Relations(folder)
        if listing.lower() in self._members:
            self._parse(listing, found)
        return found.parts

    def _flow(self, part: str, asides: _Asides) -> Flow:
        self._parse(part, reader := _Part(asides, self._budget, self._styles.names))
        return reader.flow

    def _parse(self, part: str, target: Any) -> None:
        parser = etree.XMLParser(target=target, resolve_entities=False)
        try:
            for chunk in self._chunks(part):
                parser.feed(chunk)
            parser.close()
        except (etree.XMLSyntaxError, ValueError):
            raise refusals.damaged("DOCX") from None

    def _chunks(self, part: str) -> Iterator[bytes]:
        if (member := self._members.get(part.lower())) is None:
            raise refusals.damaged("DOCX")
        self._bytes_left -= member.file_size
        if self._bytes_left < 0:
            raise UnreadableFile(
                f"Unpacked, the DOCX's text and markup are over the limit of {MAX_MARKUP_BYTES >> 20} MiB. "
                "Split it.",
                reason="ARCHIVE_TOO_LARGE",
            )
        return zip_files.chunks(self._archive, member, "DOCX")


def _imported(part: str, data: bytes, budget: Budget) -> Flow:
    """Reads the HTML or RTF that a report generator left in the package for Word to convert."""
    content = formats.by_content(data[: formats.HEAD_BYTES])
    if content is formats.ZIP:
        raise UnreadableFile(
            "The DOCX holds another that is not yet merged into it. Open it in Word and save it again.",
            reason="FILE_UNSUPPORTED",
        )
    if content is formats.RTF:
        return rtf.flow(data, budget)
    if part.lower().endswith((".mht", ".mhtml")):
        return html.flow(_archived_pages(data), budget)
    pieces = html.decoded(decoding.chunks(data))
    if not part.lower().endswith(".txt"):
        return html.flow(pieces, budget)
    flow = Flow(budget)
    for piece in pieces:
        flow.write(piece)
    return flow


def _archived_pages(data: bytes) -> list[str]:
    # The library holds a message as a list of its lines.
    if len(data) > MAX_TEXT_BYTES or max(data.count(b"\n"), data.count(b"\r")) > MAX_LINES:
        raise UnreadableFile(
            f"The DOCX holds a web archive of over {MAX_TEXT_BYTES >> 20} MiB or {MAX_LINES:,} lines, which "
            "is not yet merged into it. Open it in Word and save it again.",
            reason="FILE_TOO_LARGE",
        )
    try:
        parts = email.message_from_bytes(data, policy=email.policy.default).walk()
        return [each.get_content() for each in parts if each.get_content_type() == "text/html"]
    except Exception:
        # Its parser of headers raises errors of many types on malformed ones.
        raise refusals.damaged("DOCX") from None


class _Target:
    """A target takes a parser's events, so that no tree is built."""

    def doctype(self, *_: object) -> None:
        # Word writes none, and it is where entities that expand without bound would be defined.
        raise refusals.damaged("DOCX")

    def close(self) -> None:
        pass


class _Relations(_Target):
    def __init__(self, folder: str) -> None:
        self.parts: dict[str, tuple[str, str]] = {}
        self._folder = folder

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(self.parts) > _MAX_RELATIONS:
            raise refusals.damaged("DOCX")
        if "Target" in attributes and attributes.get("TargetMode") != "External":
            part = posixpath.normpath(posixpath.join("/", self._folder, unquote(attributes["Target"])))
            self.parts[attributes.get("Id", "")] = (attributes.get("Type", "").rpartition("/")[2], part[1:])


class _Styles(_Target):
    def __init__(self) -> None:
        self.names: dict[str, str] = {}
        self._id = ""

    def start(self, tag: str, qualified: Mapping[str, str]) -> None:
        if tag.endswith("}style"):
            self._id = _local(qualified).get("styleId", "")
        elif tag.endswith("}name") and len(self.names) < _MAX_STYLES:
            self.names[self._id] = _local(qualified).get("val", "")


def _local(qualified: Mapping[str, str]) -> dict[str, str]:
    return {key.rpartition("}")[2]: value for key, value in qualified.items()}


class _Part(_Target):
    """A part is read by local names, which both kinds of DOCX, drawings and formulas share."""

    def __init__(self, asides: _Asides, budget: Budget, styles: Mapping[str, str]) -> None:
        self.flow, self._styles = Flow(budget), styles
        self._asides = asides
        """Notes are put here, and taken out where the text refers to them."""
        self._outer: list[tuple[Flow, tuple[str, str]]] = []
        self._path = [""]
        self._skipping = 0
        self._raised, self._font, self._runs_on = False, "", False
        self._written = self._written_before_choice = 0
        self._inches = 0.0
        self._form: dict[str, str] = {}
        self._choices: list[str] = []

    def start(self, tag: str, qualified: Mapping[str, str]) -> None:
        name = tag.rpartition("}")[2]
        if len(self._path) + self._skipping > MAX_DEPTH:
            raise refusals.damaged("DOCX")
        # A fallback repeats its choice for older readers.
        repeats = name == "Fallback" and self._written > self._written_before_choice
        if self._skipping or name in _SKIPPED or repeats:
            self._runs_on |= not self._skipping and self._path[-2:] == ["pPr", "rPr"]
            self._skipping += 1
            return
        self._path.append(name)
        if name == "r":
            self._raised, self._font = False, ""
        elif name in _CHARACTERS:
            self.flow.write(_CHARACTERS[name])
        elif name == "tr":
            self.flow.start_row()
        elif name == "AlternateContent":
            self._written_before_choice = self._written
        elif name == "lastRenderedPageBreak":
            self.flow.start_page()
        elif name not in ("p", "t", "rPr", "pPr"):
            self._start_with(name, _local(qualified))

    def _start_with(self, name: str, attributes: Mapping[str, str]) -> None:
        value = attributes.get("val", "1")
        if name == "vertAlign":
            self._raised = value == "superscript"
        elif name == "pStyle" and _HEADING_STYLE.fullmatch(self._styles.get(value, value)):
            self.flow.kind = BlockKind.HEADING
        elif (name == "pStyle" and _LIST_STYLE.fullmatch(self._styles.get(value, value))) or (
            name == "numId" and value != "0" and self.flow.kind != BlockKind.HEADING
        ):
            self.flow.kind = BlockKind.LIST_ITEM
        elif name == "rFonts":
            self._font = attributes.get("ascii", "")
        elif name == "br" and attributes.get("type") == "page":
            self.flow.break_page()
        elif name == "br":
            self.flow.write("\n")
        elif name == "pageBreakBefore" and value not in _OFF:
            self.flow.start_page()
        elif name == "sym":
            self.flow.write(symbol(attributes.get("font", ""), int(attributes.get("char", "20"), 16)))
        elif name == "txbxContent" or name in _NOTES:
            self._outer.append((self.flow, (name, attributes.get("id", ""))))
            self.flow = Flow(self.flow.budget)
        elif name in _REFERENCES:
            self.flow.aside(self._asides.pop((_REFERENCES[name], attributes.get("id", "")), ()))
        elif name in ("altChunk", "chart", "relIds"):
            self.flow.aside(self._asides.pop(("part", attributes.get("id") or attributes.get("dm", "")), ()))
        elif name == "textpath":
            shape = Flow(self.flow.budget)
            shape.write(attributes.get("string", ""))
            self.flow.aside(shape.paragraphs())
        elif name == "extent":
            self._inches = min(float(attributes.get(side, 0)) for side in ("cx", "cy")) / _EMU_PER_INCH
        elif name == "OLEObject" or (name == "pic" and self._inches >= LARGE_PICTURE_INCHES):
            self.flow.picture()
        elif name == "listEntry" and len(self._choices) < _MAX_CHOICES:
            self._choices.append(value)
        elif self._path[-2] in ("checkBox", "ddList") and name in ("checked", "result", "default"):
            self._form[name] = value

    def end(self, tag: str) -> None:
        if self._skipping:
            self._skipping -= 1
            return
        name = self._path.pop()
        if name == "p" and self._runs_on:
            self._runs_on = False
        elif name in ("p", "altChunk"):
            self.flow.end_paragraph()
            self.flow.kind = BlockKind.PARAGRAPH
        elif name == "tc":
            self.flow.end_cell()
        elif name == "tr":
            self.flow.end_row()
        elif name in ("checkBox", "ddList"):
            self.flow.write(self._filled_in(name))
            self._form, self._choices = {}, []
        elif name == "txbxContent" or name in _NOTES:
            text = self.flow.paragraphs()
            self.flow, key = self._outer.pop()
            if name not in _NOTES:
                self.flow.aside(text)
            elif text:
                self._asides[key] = text

    def data(self, text: str) -> None:
        if self._path[-1] == "t" and not self._skipping:
            if is_symbol_font(self._font):
                text = text.translate(
                    {c: symbol(self._font, c) for c in map(ord, set(text)) if c >> 8 in (0, 0xF0)}
                )
            self._written += len(text)
            self.flow.write(text, self._raised)

    def _filled_in(self, kind: str) -> str:
        state = self._form.get("checked" if kind == "checkBox" else "result", self._form.get("default", "0"))
        if kind == "checkBox":
            return CHECKBOXES[state not in _OFF]
        return "".join(self._choices[int(state) :][:1])
