"""This package reads the text of a Word file, with its tracked changes accepted.

The parts are parsed as streams, since python-docx holds their trees in memory and leaves out text boxes,
content controls, insertions and footnotes.
"""

import email
import email.policy
import io
import posixpath
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from lxml import etree

from snowsift.documents import formats, refusals, zip_files
from snowsift.documents.model import EmbeddedFile, ParsedDocument
from snowsift.documents.readers import html, objects, rtf
from snowsift.documents.readers.docx.definitions import Definitions, Relations
from snowsift.documents.readers.docx.part import Asides, Part
from snowsift.documents.readers.flow import Budget, Flow, Paragraph
from snowsift.errors import UnreadableFile
from snowsift.limits import MAX_LINES, MAX_MARKUP_BYTES, MAX_TEXT_BYTES


def read(path: Path, encoding: str) -> ParsedDocument:
    with path.open("rb") as file:
        package = _Package(zip_files.opened(file, "DOCX"), zip_files.reader(path, "DOCX"))
        main = next((part for kind, part in package.relations("").values() if kind == "officeDocument"), "")
        return package.body(main or "word/document.xml").document()


class _Package:
    def __init__(self, archive: zipfile.ZipFile, read_later: Callable[[zipfile.ZipInfo], bytes]) -> None:
        self._archive, self._read_later = archive, read_later
        self._members = {zip_files.member_name(each).lower(): each for each in archive.infolist()}
        self._bytes_left = MAX_MARKUP_BYTES
        self._budget = Budget()
        self._definitions = Definitions()

    def body(self, main: str) -> Flow:
        related = self.relations(main)
        for kind, part in related.values():
            if kind in ("styles", "numbering", "glossaryDocument"):
                # The text can be read without these, so damage there refuses nothing.
                with suppress(UnreadableFile):
                    self._parse(part, self._definitions)
        asides: Asides = {}
        margins: dict[str, list[tuple[Paragraph, ...]]] = {"header": [], "footer": []}
        for key, (kind, part) in related.items():
            if kind in margins:
                margins[kind].append(self._flow(part, {}).margin())
            elif kind in ("footnotes", "endnotes", "comments"):
                self._flow(part, asides)
            elif kind in ("diagramData", "chart"):
                asides["part", key] = self._flow(part, {}).paragraphs()
            elif kind == "aFChunk":
                asides["part", key] = _imported(part, b"".join(self._chunks(part)), self._budget).paragraphs()
        body = self._flow(main, asides, related)
        headers, footers = (list(dict.fromkeys(texts)) for texts in margins.values())
        return body.between(headers, [*asides.values(), *footers])

    def relations(self, part: str) -> dict[str, tuple[str, str]]:
        """Returns the kind and the name of each part that this one refers to, by id."""
        folder, name = posixpath.split(part)
        listing, found = posixpath.join(folder, "_rels", f"{name}.rels"), Relations(folder)
        if listing.lower() in self._members:
            self._parse(listing, found)
        return found.parts

    def _flow(self, part: str, asides: Asides, related: dict[str, tuple[str, str]] | None = None) -> Flow:
        files = partial(self._file, self.relations(part) if related is None else related)
        self._parse(part, reader := Part(asides, self._budget, self._definitions, files))
        return reader.flow

    def _file(self, related: dict[str, tuple[str, str]], key: str) -> EmbeddedFile | None:
        if key not in related:
            return None
        name = related[key][1].lower()
        member, read_later = self._members.get(name), self._read_later

        def content() -> bytes:
            if member is None:
                raise refusals.damaged("DOCX's embedded file")
            return read_later(member)

        return EmbeddedFile(posixpath.basename(name), content)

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
    """Reads a file that a report generator left in the package for Word to convert."""
    content, flow = formats.by_content(data[: formats.HEAD_BYTES]), Flow(budget)
    if content is formats.RTF:
        return rtf.flow(data, budget)
    if part.lower().endswith((".mht", ".mhtml")):
        pages, pictures = _web_archive(data)
        flow = html.flow(pages, budget)
        for picture in pictures:
            flow.insert(objects.picture(partial(bytes, picture)))
    elif (content and content.signature) or part.lower().endswith(".xml"):
        flow.insert(EmbeddedFile(posixpath.basename(part), lambda: data))
    elif part.lower().endswith(".txt"):
        for piece in html.decoded(io.BytesIO(data)):
            flow.write(piece)
    else:
        return html.flow(html.decoded(io.BytesIO(data)), budget)
    return flow


def _web_archive(data: bytes) -> tuple[list[str], list[bytes]]:
    """Returns the pages and the pictures of a web archive."""
    # The library holds a message as a list of its lines.
    if len(data) > MAX_TEXT_BYTES or max(data.count(b"\n"), data.count(b"\r")) > MAX_LINES:
        raise UnreadableFile(
            f"The DOCX holds a web archive of over {MAX_TEXT_BYTES >> 20} MiB or {MAX_LINES:,} lines, which "
            "is not yet merged into it. Open it in Word and save it again.",
            reason="FILE_TOO_LARGE",
        )
    try:
        parts = list(email.message_from_bytes(data, policy=email.policy.default).walk())
        pages = [each.get_content() for each in parts if each.get_content_type() == "text/html"]
        return pages, [each.get_content() for each in parts if each.get_content_maintype() == "image"]
    except Exception:
        # Its parser of headers raises errors of many types on malformed ones.
        raise refusals.damaged("DOCX") from None
