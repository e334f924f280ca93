"""This module writes XLSX files, in which text stays text."""

import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from snowsift.errors import InvalidArgument
from snowsift.presentation.rows import plain
from snowsift.text.cleaning import flat

MEDIA_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
# Excel calls a file damaged that goes past one of these.
_MOST_ROWS, _MOST_COLUMNS, _MOST_LINKS, _LONGEST_LINK = 1 << 20, 1 << 14, 65_530, 2079
_NOT_IN_XML = re.compile("[\ufffe\uffff]")


class Heading(str):
    """A Heading is a cell's text that is set in bold."""


class Link(str):
    """A Link is an address that Snowsift has built, and never a user's text."""


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: Iterable[Sequence[Any]]
    frozen: str = "A2"
    """The rows above this cell, and the columns to its left, stay in view."""
    widths: Sequence[int] = ()


def workbook(sheets: Iterable[Sheet]) -> bytes:
    import openpyxl

    book, file = openpyxl.Workbook(write_only=True), io.BytesIO()
    try:
        for sheet in sheets:
            _fill(book.create_sheet(sheet.name), sheet)
    finally:
        # Only saving removes the temporary files, which hold the text.
        book.save(file)
    return file.getvalue()


def _fill(target: Any, sheet: Sheet) -> None:
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    target.freeze_panes = sheet.frozen
    for number, width in enumerate(sheet.widths[:_MOST_COLUMNS], 1):
        target.column_dimensions[get_column_letter(number)].width = width
    bold, underlined, links = Font(bold=True), Font(color="1C5D8C", underline="single"), 0

    def cell(value: Any) -> Any:
        nonlocal links
        if value is None or isinstance(value, int | float):
            return value
        if value == "":
            return None
        text = WriteOnlyCell(target, _NOT_IN_XML.sub("\ufffd", plain(flat(value))))
        # The type keeps it text when the file is opened, and the prefix when the cell is edited.
        text.data_type, text.quotePrefix = "s", True
        if isinstance(value, Heading):
            text.font = bold
        elif isinstance(value, Link) and links < _MOST_LINKS and len(value) <= _LONGEST_LINK:
            text.hyperlink, text.font, links = str(value), underlined, links + 1
        return text

    for number, row in enumerate(sheet.rows):
        if number == _MOST_ROWS or len(row) > _MOST_COLUMNS:
            raise InvalidArgument("There is more than a sheet can hold. Export CSV, or narrow the filter.")
        target.append([cell(value) for value in row])
