"""This module reads a table of known columns, in any of the forms that `sheets` knows."""

import functools
import re
import unicodedata
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from snowsift.documents.tabular import sheets
from snowsift.documents.tabular.cells import NULLS, whole
from snowsift.documents.tabular.lines import Cells, RowFault, Sheet
from snowsift.errors import InvalidArgument, UnreadableFile

Columns = Mapping[str, Sequence[str]]
"""This has the spellings of each column, in lower case and without spaces, hyphens and underscores."""

MAX_TABLE_BYTES = 256 * 1024**2
"""A table is held in memory, and may unpack to this size."""

OVERFULL = "has more cells than the header. Quote a cell that holds the separator."


@dataclass(frozen=True)
class Row:
    where: str
    values: dict[str, str]
    """The values go by column, and empty cells are left out."""


class NoHeader(InvalidArgument):
    """No line of the file has the columns that are needed."""


def read(
    path: Path,
    columns: Columns,
    is_header: Callable[[set[str]], bool],
    needs: str,
    *,
    name: str = "",
    only_known: bool = False,
    keeps_nulls: bool = False,
) -> list[Row]:
    """Returns each sheet's rows under the first line that satisfies `is_header`, which `needs` describes.

    The file may be gzipped. `name` is the user's name for it, where the path has another. A cell such as
    `NULL` is empty, unless `keeps_nulls` is set.
    """
    name, nulls = name or path.name, () if keeps_nulls else NULLS
    known = {each: column for column, spellings in reversed([*columns.items()]) for each in spellings}

    @functools.cache
    def column(heading: str) -> str:
        return known.get(spelling(heading), "" if only_known else heading)

    def named(cells: Cells | RowFault) -> list[str]:
        return [] if isinstance(cells, RowFault) else list(map(column, cells))

    def table(sheet: Sheet) -> list[Row] | None:
        lines = sheet.lines()
        for _, cells in lines:
            headings = named(cells)
            if is_header(set(headings) - {""}):
                if twice := [each for each in headings if each and headings.count(each) > 1]:
                    raise InvalidArgument(f"{sheet.name} has more than one column for {twice[0]!r}.")
                return [
                    _row(f"{sheet.name} line {number}", headings, cells, sheet.separated, nulls)
                    for number, cells in lines
                    if named(cells) != headings
                ]
        return None

    try:
        with sheets.candidate_parses(path, name, MAX_TABLE_BYTES) as parses:
            for parse in parses:
                if found := [rows for sheet in parse if (rows := table(sheet)) is not None]:
                    return [row for rows in found for row in rows if row.values]
    except UnreadableFile as error:
        if error.reason != "FILE_EMPTY":
            raise InvalidArgument(f"{name}: {error.message}", reason=error.reason) from None
    except OSError as error:
        raise InvalidArgument(f"{path}: {error.strerror}.") from None
    raise NoHeader(f"{name} needs {needs}.")


def file_id(cell: str) -> str:
    """Returns a path or a row's id as an import spells it in a document's id."""
    return unicodedata.normalize("NFC", whole(cell)).replace("\\", "/").removeprefix("./")


def spelling(heading: str) -> str:
    return re.sub(r"[\s_-]", "", heading.casefold())


def _row(where: str, headings: Cells, cells: Cells | RowFault, separated: bool, nulls: Container[str]) -> Row:
    if isinstance(cells, RowFault):
        raise InvalidArgument(f"{where} {cells.cause}")
    if separated and any(cells[len(headings) :]):
        raise InvalidArgument(f"{where} {OVERFULL}")
    pairs = zip(headings, cells, strict=False)
    return Row(where, {heading: cell for heading, cell in pairs if heading and cell and cell not in nulls})
