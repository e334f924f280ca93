"""This package reads the text of an RTF file, with its tracked changes accepted.

Libraries that strip RTF leave out footnotes, headers and text boxes, and keep deleted text.
"""

import re
from pathlib import Path

from snowsift.documents import decoding, refusals
from snowsift.documents.model import ParsedDocument
from snowsift.documents.readers.flow import Budget, Flow, Paragraph
from snowsift.documents.readers.rtf.fonts import Fonts, may_be_utf8
from snowsift.documents.readers.rtf.reader import Reader
from snowsift.limits import MAX_MARKUP_BYTES, check_file_size

_TOKEN = re.compile(
    rb"\\([a-zA-Z]+)(-?\d{1,10})? ?|((?:[^\\{}]{1,4096}+|\\'[0-9a-fA-F]{2}|\\[\\{}]){1,256}+)|([{}])|\\(.?)",
    re.DOTALL,
)
_START = b"{\\rtf"
_MORE_RTF = re.compile(rb"\\(?:par|line|cell|plain|f\d|b\b)")
_PROSE = re.compile(rb"(?:\b[A-Za-z]{2,20}[,.:]? ){6}")
_TRAILER = "Some text stands after the end of the RTF, where no word processor shows it."


def read(path: Path, encoding: str) -> ParsedDocument:
    check_file_size(path.stat().st_size, MAX_MARKUP_BYTES)
    return parse(path.read_bytes(), encoding)


def parse(data: bytes, encoding: str = "") -> ParsedDocument:
    """Reads RTF. The `encoding` counts only where that names no code page."""
    return flow(data, Budget(), encoding).document()


def flow(data: bytes, budget: Budget, encoding: str = "") -> Flow:
    """Reads a document, or several in a row. What a database puts between or after them is passed over."""
    if data.startswith(decoding.MARKS):
        data = decoding.decode(data).encode()
    body, raw_utf8, at = Flow(budget), may_be_utf8(data), 0
    margins: dict[tuple[Paragraph, ...], bool] = {}
    while 0 <= at < len(data):
        reader = Reader(body, Fonts(encoding, raw_utf8))
        end = _read(reader, data, at)
        margins |= reader.margins
        body.end_paragraph()
        at = data.find(_START, end)
        if _PROSE.search(data, end, at if at >= 0 else len(data)):
            body.insert(_TRAILER)
    return body.between(
        [text for text, above in margins.items() if above],
        [text for text, above in margins.items() if not above],
    )


def _read(reader: Reader, data: bytes, at: int) -> int:
    """Reads one document, and returns where it ends."""
    view, last_brace = memoryview(data), 0
    while token := _TOKEN.match(data, at):
        at, kind = token.end(), token.lastindex
        if kind == 3:
            reader.text(view[token.start() : at])
        elif token[4] == b"{":
            reader.open()
        elif kind == 4:
            reader.close()
            if reader.depth == 0 and at > last_brace:
                # Where a template has one closing brace too many, the document goes on after it.
                following = data.find(_START, at)
                last_brace = data.rfind(b"}", at, following if following >= 0 else len(data))
                if last_brace < 0 or not _MORE_RTF.search(data, at, last_brace):
                    return at
        elif token[1] == b"bin":
            start, at = at, at + max(0, int(token[2] or 0))
            reader.binary(data[start:at])
        else:
            number = token[2]
            reader.control(
                (token[1] or token[5]).decode("latin-1"), int(number) if number else 1, bool(number)
            )
    if reader.depth:
        raise refusals.truncated("RTF document")
    return len(data)
