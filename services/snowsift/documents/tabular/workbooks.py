"""This module reads an XLSX workbook, with its cells' text on disk where openpyxl would hold it in a list."""

import io
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import IO, Any

from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse

from snowsift.documents import formats, refusals, zip_files
from snowsift.documents.tabular import cell_text, cells
from snowsift.documents.tabular.lines import Line, too_large
from snowsift.limits import MAX_TEXT_BYTES, MAX_WORKBOOK_TEXT_BYTES, check_file_size, most_unpacked
from snowsift.system.spool import ByteSpool

_STRING_TAG = f"{{{SHEET_MAIN_NS}}}si"
_MOST_CELLS = 100_000_000


@contextmanager
def opened(file: IO[bytes], limit: int) -> Iterator[dict[str, Callable[[], Iterator[Line]]]]:
    """Gives a function for each sheet's title, which yields its lines. A formula gives its value."""
    _check(file, limit)
    with _as_damage(), warnings.catch_warnings(action="ignore"):
        reader = _Reader(file, read_only=True, data_only=True, keep_links=False)
        reader.read()
    with closing(reader.wb) as book:
        yield {sheet.title: partial(_lines, sheet) for sheet in book.worksheets}


def _check(file: IO[bytes], limit: int) -> None:
    archive = zip_files.opened(file, "workbook")
    members = archive.infolist()
    if (content := formats.of_zip(archive.namelist())) is not formats.XLSX:
        raise refusals.misnamed("a table", content.noun)
    check_file_size(unpacked := sum(each.file_size for each in members), limit)
    if unpacked > most_unpacked(file.seek(0, io.SEEK_END)):
        raise refusals.expands_too_far()
    for member in members:
        zip_files.check_member(member)
        if "sharedStrings" in member.filename:
            check_file_size(member.file_size, MAX_WORKBOOK_TEXT_BYTES)
        # Only the sheets are read as streams.
        elif not re.search("worksheets/[^/]+$|media/|pivotCache/|calcChain", member.filename):
            check_file_size(member.file_size, MAX_TEXT_BYTES)


@contextmanager
def _as_damage() -> Iterator[None]:
    try:
        yield
    except (*zip_files.FAULTS, LookupError, SyntaxError, ValueError, TypeError, AttributeError, OSError):
        raise refusals.damaged("workbook") from None


def _lines(sheet: Any) -> Iterator[Line]:
    # Programs state wrong dimensions, and rows beyond those would be lost.
    sheet.reset_dimensions()
    count = 0
    with _as_damage():
        for number, row in enumerate(sheet.rows, 1):
            count += max(len(row), 20)
            if count > _MOST_CELLS:
                raise too_large(f"A sheet has more than the limit of {_MOST_CELLS:,} cells.")
            yield number, ["" if cell.value is None else _text(cell) for cell in row]


def _text(cell: Any) -> str:
    if isinstance(cell.value, str):
        return cell_text.EXCEL_ESCAPE.sub(cell_text.unescaped_for_excel, cell.value)
    try:
        return cells.shown(cell.value, cell.number_format)
    except IndexError:
        # Some programs name a style that they do not write.
        return cells.shown(cell.value, "")


class _SharedStrings:
    def __init__(self, source: IO[bytes]) -> None:
        self._strings = ByteSpool()
        events = iterparse(source, events=("start", "end"))
        _, root = next(events)
        for event, node in events:
            if event == "end" and node.tag == _STRING_TAG:
                # Excel writes an underscore that could open an escape as _x005F_.
                self._strings.append(Text.from_tree(node).content.replace("x005F_", "").encode())
                root.clear()

    def __getitem__(self, index: int) -> str:
        return self._strings[index].decode()


class _Reader(ExcelReader):  # type: ignore[misc]
    def read_strings(self) -> None:
        if part := self.package.find(SHARED_STRINGS):
            with self.archive.open(part.PartName[1:]) as source:
                self.shared_strings = _SharedStrings(source)
