"""This module turns tables into files to download, in which text stays text."""

import io
import re
from collections.abc import Sequence
from typing import Any, Literal

import openpyxl
from openpyxl.cell import WriteOnlyCell
from starlette.responses import Response

from snowsift.errors import InvalidArgument
from snowsift.presentation.rows import delimited, plain
from snowsift.text.cleaning import flat
from snowsift.web.context import download

Kind = Literal["csv", "tsv", "xlsx"]
Table = Sequence[Sequence[Any]]
"""A Table's first row has the columns' names."""

_XLSX_ROWS = 1 << 20
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_NOT_IN_XML = re.compile("[\ufffe\uffff]")


def spreadsheet(name: str, kind: Kind, table: Table) -> Response:
    if kind == "xlsx":
        return download(f"{name}.xlsx", _workbook(table), _XLSX)
    if kind == "tsv":
        return download(f"{name}.tsv", delimited(table, "\t").encode(), "text/tab-separated-values")
    # Without the mark, Excel takes the file for the local code page.
    return download(f"{name}.csv", delimited(table, ",").encode("utf-8-sig"), "text/csv")


def _workbook(table: Table) -> bytes:
    if len(table) > _XLSX_ROWS:
        raise InvalidArgument("There are more rows than a sheet can hold. Export CSV, or narrow the filter.")
    book, file = openpyxl.Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet("Snowsift")
    sheet.freeze_panes = "A2"

    def cell(value: Any) -> Any:
        if value is None or isinstance(value, int | float):
            return value
        text = WriteOnlyCell(sheet, _NOT_IN_XML.sub("\ufffd", plain(flat(value))))
        # The type keeps it text when the file is opened, and the prefix when the cell is edited.
        text.data_type, text.quotePrefix = "s", True
        return text

    for row in table:
        sheet.append([cell(value) for value in row])
    book.save(file)
    return file.getvalue()
