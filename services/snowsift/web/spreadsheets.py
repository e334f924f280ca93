"""This module turns tables into files to download, in which text stays text."""

from collections.abc import Sequence
from typing import Any, Literal

from starlette.responses import Response

from snowsift.presentation import workbooks
from snowsift.presentation.rows import delimited
from snowsift.web.context import download

Kind = Literal["csv", "tsv", "xlsx"]
Table = Sequence[Sequence[Any]]
"""A Table's first row has the columns' names."""


def spreadsheet(name: str, kind: Kind, table: Table) -> Response:
    if kind == "xlsx":
        data = workbooks.workbook([workbooks.Sheet("Snowsift", table)])
        return download(f"{name}.xlsx", data, workbooks.MEDIA_TYPE)
    if kind == "tsv":
        return download(f"{name}.tsv", delimited(table, "\t").encode(), "text/tab-separated-values")
    # Without the mark, Excel takes the file for the local code page.
    return download(f"{name}.csv", delimited(table, ",").encode("utf-8-sig"), "text/csv")
