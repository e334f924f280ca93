"""Text files: a form feed ends a page, and a blank line ends a paragraph."""

from collections.abc import Collection, Iterator
from pathlib import Path

from snowsift.common import decoding, refusals
from snowsift.common.errors import UnreadableFile
from snowsift.common.limits import MAX_PAGES, MAX_TEXT_BYTES, check_file_size
from snowsift.ocr.words import clean
from snowsift.v1.ocr_pb2 import Page


def read(path: Path) -> str:
    check_file_size(path.stat().st_size, MAX_TEXT_BYTES)
    return decoding.decode(path.read_bytes())


class TextDocument:
    def __init__(self, text: str, pictured: Collection[int] = ()) -> None:
        """The pages in `pictured` also held what may be a scan, so they are not read in full."""
        if not any(map(clean, _slices(text))):
            raise _only_pictures() if pictured else refusals.empty()
        self._pages = text.split("\f", MAX_PAGES + 1)
        # A form feed ends a page, so the last one does not open another.
        if not self._pages[-1].strip():
            self._pages.pop()
        self._pictured = {min(number, len(self._pages)) for number in pictured}
        self.page_count = len(self._pages)

    def load(self, number: int) -> Page:
        page = Page(source=Page.SOURCE_PLAIN_TEXT, confidence=1, poor=number in self._pictured)
        paragraph = None
        for raw in self._pages[number - 1].splitlines():
            if line := clean(raw):
                if paragraph is None:
                    paragraph = page.paragraphs.add(confidence=1)
                paragraph.lines.add(text=line)
            else:
                paragraph = None
        return page

    def close(self) -> None:
        self._pages = []


def _slices(text: str) -> Iterator[str]:
    return (text[start : start + 4096] for start in range(0, len(text), 4096))


def _only_pictures() -> UnreadableFile:
    return UnreadableFile(
        "The file has pictures and no text. Save it as PDF, and they are read as scans.", reason="FILE_EMPTY"
    )
