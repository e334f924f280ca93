"""This package reads the text of a web page, in the encoding that it declares."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any, cast

from lxml import etree

from snowsift.documents import decoding, refusals
from snowsift.documents.model import ParsedDocument
from snowsift.documents.readers.flow import Budget, Flow
from snowsift.documents.readers.html.page import Page
from snowsift.limits import MAX_MARKUP_BYTES, check_file_size

_BODY, _END = re.compile(rb"(?i)<body"), re.compile(rb"(?i)</(?:body|html)")
_CHUNK_BYTES = 1 << 20


def read(path: Path, encoding: str) -> ParsedDocument:
    check_file_size(path.stat().st_size, MAX_MARKUP_BYTES)

    def pieces() -> Iterator[str]:
        with path.open("rb") as file:
            yield from decoded(file, encoding)

    return _document(pieces)


def decoded(file: IO[bytes], encoding: str = "") -> Iterator[str]:
    """Yields a page's text in pieces. Decoded at once, it could take four times its size."""
    chunks = iter(partial(file.read, _CHUNK_BYTES), b"")
    first = next(chunks, b"")
    return decoding.pieces(chain([first], chunks), decoding.declared(first) or encoding)


def parse(text: str) -> ParsedDocument:
    """Reads a page, or a fragment of one, that is already decoded."""
    return _document(lambda: (text[at : at + _CHUNK_BYTES] for at in range(0, len(text), _CHUNK_BYTES)))


def flow(markup: Iterable[str], budget: Budget) -> Flow:
    return _parsed(markup, Page(budget)).flow


def _document(markup: Callable[[], Iterable[str]]) -> ParsedDocument:
    page = _parsed(markup(), Page(Budget()))
    if page.has_late_rules:
        page = Page(Budget(), page.stylesheet)
        _parsed(markup(), page)
    return page.flow.document()


def _parsed(markup: Iterable[str], page: Page) -> Page:
    """Parses markup that comes in pieces. As one string, it could take four times the file's size."""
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
    return page


def _trimmed(markup: Iterable[str]) -> Iterator[bytes]:
    """Yields the markup in UTF-8, without NULs and without the padding at its end."""
    padding: list[bytes] = []
    for piece in markup:
        data = piece.replace("\0", "").encode(errors="replace")
        if kept := data.rstrip(b" \t\r\n\x1a"):
            yield from filter(None, [*padding, kept])
            padding = []
        padding.append(data[len(kept) :])
