"""Text files: a form feed ends a page, and a blank line ends a paragraph."""

import re
from collections.abc import Collection, Iterator
from itertools import chain
from pathlib import Path

from snowsift.documents import decoding, refusals
from snowsift.errors import UnreadableFile
from snowsift.limits import MAX_LINES, MAX_PAGES, MAX_TEXT_BYTES, check_file_size
from snowsift.text.cleaning import clean
from snowsift.v1.ocr_pb2 import Page

_LINE_ENDS = "\n\r\v\f\x1c-\x1e\x85\u2028\u2029"
"""These are the characters at which `str.splitlines` splits."""
_SOME_LINES = re.compile(rf".{{1,65536}}+[^{_LINE_ENDS}]*+(?:\r\n|.)?", re.DOTALL)


def read(path: Path) -> str:
    check_file_size(path.stat().st_size, MAX_TEXT_BYTES)
    return decoding.decode(path.read_bytes())


class TextDocument:
    def __init__(self, text: str, pictured: Collection[int] = ()) -> None:
        """The pages in `pictured` also held what may be a scan, so they are not read in full."""
        if not any(map(clean, _slices(text))):
            raise _only_pictures() if pictured else refusals.empty()
        _check_line_count(text)
        self._pages = text.split("\f", MAX_PAGES + 1)
        # A form feed ends a page, so the last one does not open another.
        if not self._pages[-1].strip():
            self._pages.pop()
        self._pictured = {min(number, len(self._pages)) for number in pictured}
        self.page_count = len(self._pages)

    def load(self, number: int) -> Page:
        page = Page(source=Page.SOURCE_PLAIN_TEXT, confidence=1, poor=number in self._pictured)
        paragraph = None
        for raw in chain.from_iterable(_lines(self._pages[number - 1])):
            if line := raw and clean(raw):
                if paragraph is None:
                    paragraph = page.paragraphs.add(confidence=1)
                paragraph.lines.add(text=line)
            else:
                paragraph = None
        return page

    def close(self) -> None:
        self._pages = []


def _lines(text: str) -> Iterator[list[str]]:
    """Yields the lines some at a time, since a list of them all can take many times the text's size."""
    return (some[0].splitlines() for some in _SOME_LINES.finditer(text))


def _check_line_count(text: str) -> None:
    count = 0
    for some in _lines(text) if len(text) > MAX_LINES else ():
        count += len(list(filter(str.strip, some)))
        if count > MAX_LINES:
            raise refusals.too_many("lines", MAX_LINES)


def _slices(text: str) -> Iterator[str]:
    return (text[start : start + 4096] for start in range(0, len(text), 4096))


def _only_pictures() -> UnreadableFile:
    return UnreadableFile(
        "The file has pictures and no text. Save it as PDF, and they are read as scans.", reason="FILE_EMPTY"
    )
