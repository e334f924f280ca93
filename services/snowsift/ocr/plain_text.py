"""Text files: a form feed ends a page, and a blank line ends a paragraph."""

from collections.abc import Iterator
from pathlib import Path

from snowsift.common.errors import UnreadableFile
from snowsift.common.limits import MAX_PAGES, MAX_TEXT_BYTES, check_file_size
from snowsift.ocr import formats
from snowsift.ocr.words import clean
from snowsift.v1.ocr_pb2 import Page

_SAVE_AS_UTF8 = "Save it as UTF-8, or convert it with `iconv -f {} -t UTF-8`."


class TextDocument:
    def __init__(self, path: Path) -> None:
        check_file_size(path.stat().st_size, MAX_TEXT_BYTES)
        text = _decode(path.read_bytes())
        if not any(map(clean, _slices(text))):
            raise formats.empty()
        self._pages = text.split("\f", MAX_PAGES + 1)
        # A form feed ends a page, so the last one does not open another.
        if not self._pages[-1].strip():
            self._pages.pop()
        self.page_count = len(self._pages)

    def load(self, number: int) -> Page:
        page = Page(source=Page.SOURCE_PLAIN_TEXT, confidence=1)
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


def _decode(data: bytes) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        if data.startswith((b"\xff\xfe", b"\xfe\xff")):
            raise _wrong_encoding('it is UTF-16, which Windows calls "Unicode"', "UTF-16") from None
        line = error.object.count(b"\n", 0, error.start) + 1
        cause = f'line {line} is in another encoding, such as Windows-1252 ("ANSI")'
        raise _wrong_encoding(cause, "WINDOWS-1252") from None
    # UTF-16 without a byte order mark is valid UTF-8, and would be read as spaced-out letters.
    unpadded = text.rstrip("\0")
    if unpadded.count("\0") > len(unpadded) / 4:
        raise _wrong_encoding("it is full of NUL bytes, as UTF-16 is", "UTF-16LE")
    return text


def _wrong_encoding(cause: str, likely: str) -> UnreadableFile:
    return UnreadableFile(
        f"The text is not UTF-8: {cause}. {_SAVE_AS_UTF8.format(likely)}", reason="TEXT_NOT_UTF8"
    )
