"""This module reads what is named XLS: a workbook of Excel 97 to 2003, or a web page that has tables."""

import io
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import IO, Any, cast

from snowsift.documents import refusals
from snowsift.documents.tabular import cells
from snowsift.documents.tabular.lines import LONGEST_ROW, MOST_COLUMNS, TOO_WIDE, Line, TextLines, too_large
from snowsift.errors import UnreadableFile
from snowsift.limits import MAX_MARKUP_BYTES, check_file_size

_LINE_BREAKS = frozenset(("br", "p", "div", "li"))
_SPACES = str.maketrans("\r\n\t\xa0", "    ")


def sheets(file: IO[bytes]) -> dict[str, Callable[[], Iterator[Line]]]:
    """Returns a function for each sheet's title, which yields its lines. The workbook is held in memory."""
    import olefile
    import xlrd

    check_file_size(file.seek(0, io.SEEK_END), MAX_MARKUP_BYTES)
    file.seek(0)
    with _as_damage():
        # xlrd can open the container too, but follows a damaged one in circles.
        container = olefile.OleFileIO(file)
        name = "Workbook" if container.exists("Workbook") else "Book"
        data = container.openstream(name).read()
        if len(data) < container.get_size(name):
            raise refusals.truncated("workbook")
        options = {"formatting_info": True, "on_demand": True, "ragged_rows": True, "logfile": _Silence()}
        book = xlrd.open_workbook(file_contents=data, **options)
    return {title: partial(_lines, book, at) for at, title in enumerate(book.sheet_names())}


class _Silence(io.StringIO):
    """xlrd's remarks can quote cells, so they go nowhere."""

    def write(self, text: str) -> int:
        return len(text)


@contextmanager
def _as_damage() -> Iterator[None]:
    try:
        yield
    except UnreadableFile:
        raise
    # Both libraries raise errors of many types.
    except Exception as error:
        is_locked = str(error) == "Workbook is encrypted"
        raise (refusals.encrypted if is_locked else refusals.damaged)("workbook") from None


def _lines(book: Any, index: int) -> Iterator[Line]:
    with _as_damage():
        for other in set(range(book.nsheets)) - {index}:
            book.unload_sheet(other)
        for number, row in enumerate(book.sheet_by_index(index).get_rows(), 1):
            yield number, [_text(book, cell) for cell in row]


def _text(book: Any, cell: Any) -> str:
    import xlrd

    value = cell.value
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return str(xlrd.error_text_from_code.get(value, ""))
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return str(bool(value))
    if cell.ctype == xlrd.XL_CELL_DATE and 0 <= value < 2_900_000:
        moment = xlrd.xldate_as_datetime(value, book.datemode)
        value = moment if value >= 1 else moment.time()
    style = book.format_map.get(book.xf_list[cell.xf_index].format_key)
    return cells.shown(value, (style and style.format_str) or "")


def web_page_lines(text: TextLines) -> Iterator[Line]:
    """Yields the rows of a page's tables, which report tools save under the name of a workbook."""
    from lxml import etree

    page = _Tables()
    parser = etree.HTMLParser(target=cast(Any, page), encoding="utf-8", huge_tree=True)
    number, tail, is_ended = 0, "", False
    for line in text():
        tail = tail[-8:] + line.lower()
        is_ended = "</table" in tail or is_ended
        is_ended = is_ended and tail.rfind("<td") <= tail.rfind("</table")
        parser.feed(line.replace("\0", "").encode())
        for row in page.take():
            yield (number := number + 1), row if len(row) <= MOST_COLUMNS else TOO_WIDE
    if not is_ended:
        raise (
            refusals.truncated("table")
            if number
            else refusals.misnamed("a workbook", "a page without a table")
        )
    parser.close()
    yield from enumerate(page.take(), number + 1)


class _Tables:
    """This takes the parser's events, so that no tree is built."""

    def __init__(self) -> None:
        self._rows: list[list[str]] = []
        self._open: list[list[str]] = []
        """These are the unfinished rows, of which there are several where a table lies in another."""
        self._cell: list[str] = []
        self._size = self._span = 0
        self._spans: dict[int, int] = {}
        """This has the number of further rows that a cell above takes up, by its column."""

    def take(self) -> list[list[str]]:
        rows, self._rows = self._rows, []
        return rows

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag == "tr":
            self._open.append([])
        elif tag in ("td", "th") and self._open:
            row = self._open[-1]
            while self._spans.get(len(row)):
                self._spans[len(row)] -= 1
                row.append("")
            self._cell, self._size, self._span = [], 0, _further(attributes, "colspan")
            if rows := _further(attributes, "rowspan"):
                self._spans.update(dict.fromkeys(range(len(row), len(row) + self._span + 1), rows))
        elif tag in _LINE_BREAKS and self._cell:
            self._cell.append("\n")

    def end(self, tag: str) -> None:
        if tag in ("td", "th") and self._open and len(self._open[-1]) <= MOST_COLUMNS:
            self._open[-1] += "".join(self._cell), *[""] * self._span
            self._cell = []
        elif tag == "tr" and self._open:
            self._rows.append(self._open.pop())

    def data(self, text: str) -> None:
        if self._open:
            self._cell.append(text.translate(_SPACES))
            self._size += len(text)
            if self._size > LONGEST_ROW:
                raise too_large(f"A cell has more than the limit of {LONGEST_ROW:,} characters.")

    def close(self) -> None:
        pass


def _further(attributes: Mapping[str, str], name: str) -> int:
    """Returns how many cells beyond its own a cell takes up."""
    span = attributes.get(name, "")
    return max(0, int(span) - 1) if span.isascii() and span.isdigit() and len(span) < 4 else 0
