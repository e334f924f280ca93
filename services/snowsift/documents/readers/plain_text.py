"""This module reads text files, in which a form feed ends a page and a blank line ends a paragraph."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from snowsift.documents import decoding, refusals
from snowsift.documents.model import Block, BlockKind, ParsedDocument, ParsedPage, Section
from snowsift.limits import MAX_LINES, MAX_PAGES, MAX_TEXT_BYTES, check_file_size

_LINE_ENDS = "\n\r\v\f\x1c-\x1e\x85\u2028\u2029"
"""These are the characters at which `str.splitlines` splits."""
_SOME_LINES = re.compile(rf".{{1,65536}}+[^{_LINE_ENDS}]*+(?:\r\n|.)?", re.DOTALL)


def read(path: Path, encoding: str) -> ParsedDocument:
    check_file_size(path.stat().st_size, MAX_TEXT_BYTES)
    return parse(decoding.decode(path.read_bytes(), encoding))


def parse(text: str) -> ParsedDocument:
    texts = text.split("\f", MAX_PAGES + 1)
    del text
    check_line_count(texts)
    return ParsedDocument([ParsedPage(list(_paragraphs(page))) for page in texts])


def lines(text: str) -> Iterator[str]:
    """Yields the lines of a text, without a list of them all, which can take many times its size."""
    for some in _SOME_LINES.finditer(text):
        yield from some[0].splitlines()


def check_line_count(texts: list[str]) -> None:
    """Refuses texts that together have too many lines. Blank lines do not count."""
    count = 0
    for text in texts if sum(map(len, texts)) > MAX_LINES else ():
        for some in _SOME_LINES.finditer(text):
            count += len(list(filter(str.strip, some[0].splitlines())))
            if count > MAX_LINES:
                raise refusals.too_many("lines", MAX_LINES)


def _paragraphs(text: str) -> Iterator[Block]:
    for has_text, run in groupby(lines(text), lambda line: bool(line.strip())):
        if has_text:
            yield Block(Section.OTHER, BlockKind.PARAGRAPH, "", "\n".join(run))
