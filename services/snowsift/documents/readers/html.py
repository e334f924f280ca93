"""This module reads the text of a web page, in the encoding that it declares."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, cast

from lxml import etree

from snowsift.documents import decoding, refusals
from snowsift.documents.model import BlockKind, ParsedDocument
from snowsift.documents.readers.flow import CHECKBOXES, Budget, Flow
from snowsift.limits import MAX_MARKUP_BYTES, check_file_size

_UNSEEN = frozenset("script style title template noscript noframes iframe del datalist rt rp xml".split())  # noqa: SIM905
_BLOCKS = frozenset(
    "address article aside blockquote body button caption center dd details dialog div dl dt fieldset "  # noqa: SIM905
    "figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main nav ol p pre section summary "
    "table td text textarea th tr ul".split()
)
_KINDS = {"li": BlockKind.LIST_ITEM} | {f"h{level}": BlockKind.HEADING for level in range(1, 7)}
_KEEPS_LINES = re.compile(r"white-space\s*:\s*(?:pre|break-spaces)")
_NEW_PAGE = re.compile(r"break-(before|after)\s*:\s*(?:always|page)")
_BODY, _END = re.compile(rb"(?i)<body"), re.compile(rb"(?i)</(?:body|html)")
_CHUNK_BYTES = 1 << 20
_MAX_OPEN = 100_000
"""Careless pages never close their elements, so this is far above the depth that Word reaches."""
_LINE_ENDS = str.maketrans("\r\n\f", "   ")
_CONTROLS = ("hidden", "password", "submit", "reset", "button", "image", "file")


def read(path: Path, encoding: str) -> ParsedDocument:
    check_file_size(path.stat().st_size, MAX_MARKUP_BYTES)
    with path.open("rb") as file:
        return flow(decoded(iter(partial(file.read, _CHUNK_BYTES), b""), encoding), Budget()).document()


def decoded(chunks: Iterable[bytes], encoding: str = "") -> Iterator[str]:
    """Yields a page's text in pieces. The first chunk must be long enough to hold its declaration."""
    chunks = iter(chunks)
    first = next(chunks, b"")
    return decoding.pieces(chain([first], chunks), decoding.declared(first) or encoding)


def parse(text: str) -> ParsedDocument:
    """Reads a page, or a fragment of one, that is already decoded."""
    pieces = (text[start : start + _CHUNK_BYTES] for start in range(0, len(text), _CHUNK_BYTES))
    return flow(pieces, Budget()).document()


def flow(markup: Iterable[str], budget: Budget) -> Flow:
    """Parses markup that comes in pieces. As one string, it could take four times the file's size."""
    page = _Page(budget)
    parser = etree.HTMLParser(target=cast(Any, page), encoding="utf-8", huge_tree=True)
    opens = closes = False
    tail = b""
    try:
        for data in _trimmed(markup):
            parser.feed(data)
            tail = tail[-8:] + data
            opens, closes = opens or bool(_BODY.search(tail)), closes or bool(_END.search(tail))
        # End tags may be left out, but a page that opens its body does not stop in mid-text.
        if opens and not closes and not tail.endswith(b">"):
            raise refusals.truncated("web page")
        if tail:
            parser.close()
    except etree.XMLSyntaxError:
        raise refusals.damaged("web page") from None
    return page.flow


def _trimmed(markup: Iterable[str]) -> Iterator[bytes]:
    """Yields the markup in UTF-8, without NULs and without the padding at its end."""
    padding: list[bytes] = []
    for piece in markup:
        data = piece.replace("\0", "").encode(errors="replace")
        if kept := data.rstrip(b" \t\r\n\x1a"):
            yield from filter(None, [*padding, kept])
            padding = []
        padding.append(data[len(kept) :])


class _Element(NamedTuple):
    unseen: bool = False
    keeps_lines: bool = False
    raised: bool = False
    ends_page: bool = False
    kind: BlockKind = BlockKind.PARAGRAPH


class _Page:
    """A page takes the parser's events, so that no tree is built."""

    def __init__(self, budget: Budget) -> None:
        self.flow = Flow(budget)
        self._open = [_Element()]

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(self._open) > _MAX_OPEN:
            raise refusals.damaged("web page")
        unseen, keeps_lines, raised, _, kind = self._open[-1]
        style = attributes.get("style", "").lower()
        unseen = unseen or tag in _UNSEEN or (tag == "option" and "selected" not in attributes)
        keeps_lines = keeps_lines or tag in ("pre", "textarea") or bool(_KEEPS_LINES.search(style))
        breaks, kind = _NEW_PAGE.findall(style), _KINDS.get(tag, kind)
        self._open.append(_Element(unseen, keeps_lines, raised or tag == "sup", "after" in breaks, kind))
        if unseen:
            return
        if tag in _BLOCKS or "before" in breaks:
            self.flow.end_paragraph()
        self.flow.kind = kind
        if "before" in breaks:
            self.flow.start_page()
        if tag == "tr":
            self.flow.start_row()
        elif tag == "br":
            self.flow.write("\n")
        elif tag == "input":
            self.flow.write(f" {_filled_in(attributes)} ")
        elif tag in ("option", "img"):
            self.flow.write(" ")

    def end(self, tag: str) -> None:
        element = self._open.pop()
        if element.unseen:
            return
        if tag == "tr":
            self.flow.end_row()
        elif tag in ("td", "th"):
            self.flow.end_cell()
        elif tag in _BLOCKS:
            self.flow.end_paragraph()
        self.flow.kind = self._open[-1].kind
        if element.ends_page:
            self.flow.start_page()

    def data(self, text: str) -> None:
        element = self._open[-1]
        if not element.unseen:
            self.flow.write(text if element.keeps_lines else text.translate(_LINE_ENDS), element.raised)

    def close(self) -> None:
        pass


def _filled_in(attributes: Mapping[str, str]) -> str:
    kind = attributes.get("type", "").lower()
    if kind in ("checkbox", "radio"):
        return CHECKBOXES["checked" in attributes]
    return "" if kind in _CONTROLS else attributes.get("value", "")
