"""This module reads a curated table, of whose headings nothing is known beforehand."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice, zip_longest
from pathlib import Path

from snowsift import limits
from snowsift.documents.tabular import sheets
from snowsift.documents.tabular.cells import NULLS
from snowsift.documents.tabular.columns import MAX_TABLE_BYTES, OVERFULL, spelling
from snowsift.documents.tabular.lines import Cells, RowFault, Sheet, too_large
from snowsift.errors import InvalidArgument, UnreadableFile

LONGEST_HEADING = 200
LONGEST_ROW = 200_000
_SAMPLED_LINES = 60
_MOST_TITLE_LINES = 10


@dataclass
class Grid:
    """A Grid holds the rows of the sheets that have the same headings."""

    name: str
    headings: list[str]
    """These are distinct, and none is empty."""
    rows: list[Cells] = field(default_factory=list)
    places: list[str] = field(default_factory=list)
    """A place names a row's sheet and line, for a message."""
    notes: list[str] = field(default_factory=list)

    def column(self, heading: str) -> list[str]:
        at = self.headings.index(heading)
        return [row[at] for row in self.rows]

    def heading_like(self, wanted: str) -> str:
        """Returns the heading that is spelt so, or differs only in case and spaces. Otherwise it is empty."""
        alike = (each for each in self.headings if wanted and spelling(each) == spelling(wanted))
        return wanted if wanted in self.headings else next(alike, "")

    def respell(self, headings: Sequence[str]) -> None:
        """Gives each heading the spelling that it has among these, which another file of the table had."""
        for wanted in headings:
            if (own := self.heading_like(wanted)) and own not in headings:
                self.headings[self.headings.index(own)] = wanted


def read(path: Path, name: str, key: str = "") -> list[Grid]:
    """Returns the file's tables, of which there is at least one. A line that holds `key` is the header."""
    grids: dict[tuple[str, ...], Grid] = {}
    try:
        with sheets.candidate_parses(path, name, MAX_TABLE_BYTES) as parses:
            for sheet in parses[0] if len(parses) == 1 else max(parses, key=lambda each: _fit(each[0], key)):
                if header := _header(_sample(sheet), key):
                    headings = _trimmed(header[1])
                    _add_rows(
                        grids.setdefault(headings, Grid(sheet.name.rstrip(","), [*headings])), sheet, header
                    )
                    check_size(sum(len(each.rows) for each in grids.values()), 0)
    except UnreadableFile as error:
        raise InvalidArgument(f"{name}: {error.message}", reason=error.reason) from None
    if found := [_with_distinct_headings(grid) for grid in grids.values() if grid.rows]:
        return found
    raise InvalidArgument(
        f"{name} needs a line of at least two headings, and rows under it.", reason="NO_ROWS"
    )


def check_size(rows: int, columns: int) -> None:
    for things, number, limit in (
        ("rows", rows, limits.MAX_CURATED_ROWS),
        ("columns", columns, limits.MAX_CURATED_COLUMNS),
        ("cells", rows * columns, limits.MAX_CURATED_CELLS),
    ):
        if number > limit:
            raise too_large(f"The table has more than the limit of {limit:,} {things}.")


def _sample(sheet: Sheet) -> list[tuple[int, Cells]]:
    lines = ((number, cells) for number, cells in sheet.lines() if not isinstance(cells, RowFault))
    return list(islice((line for line in lines if any(line[1])), _SAMPLED_LINES))


def _fit(sheet: Sheet, key: str) -> tuple[int, int]:
    """Measures how well a separator fits, by the lines that it parts as it does the header."""
    try:
        sample = _sample(sheet)
    except UnreadableFile:
        return 0, 0
    first, headings = _header(sample, key) or (0, ())
    return sum(number >= first and 1 < len(cells) <= len(headings) for number, cells in sample), len(headings)


def _header(sample: Sequence[tuple[int, Cells]], key: str) -> tuple[int, Cells] | None:
    """Returns the first line of two or more cells, unless that looks like a title above the real header."""
    lines = [line for line in sample if _filled(line[1]) > 1]
    if key and (named := [line for line in lines if spelling(key) in map(spelling, line[1])]):
        return named[0]
    if not lines:
        return None
    first, numbers = lines[0], {number for number, _ in sample}
    for at, (number, cells) in enumerate(lines[1:_MOST_TITLE_LINES], 1):
        below = [each for _, each in lines[at + 1 :]]
        is_under_title = _filled(first[1]) < _filled(cells) or not _is_worded(first[1])
        if is_under_title and below and _is_worded(cells) and not _looks_keyed(cells):
            recurs = any(
                own and own == other for row in below for own, other in zip(cells, row, strict=False)
            )
            is_set_off = number - 1 not in numbers and number + 1 in numbers
            if not recurs and (is_set_off or _looks_keyed(below[0])):
                return number, cells
    return first


def _filled(cells: Cells) -> int:
    return sum(map(bool, cells))


def _is_worded(cells: Cells) -> bool:
    return all(re.search(r"[^\W\d]", cell) and not cell.endswith(":") for cell in cells if cell)


def _looks_keyed(cells: Cells) -> bool:
    """Returns whether the first cell that is filled has a digit, as most keys do and few headings."""
    return bool(re.search(r"\d", next(filter(None, cells))))


def _trimmed(cells: Cells) -> tuple[str, ...]:
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return tuple(cells[:end])


def _add_rows(grid: Grid, sheet: Sheet, header: tuple[int, Cells]) -> None:
    headings, width = _trimmed(header[1]), len(grid.headings)
    for number, cells in sheet.lines():
        where = f"{sheet.name} line {number}"
        if isinstance(cells, RowFault):
            raise InvalidArgument(f"{where} {cells.cause}", reason="BAD_ROW")
        row = _trimmed(["" if cell in NULLS else cell.replace("\0", "") for cell in cells])
        if number <= header[0] or not row or row == headings:
            continue
        if sheet.separated and len(row) > len(header[1]):
            raise InvalidArgument(f"{where} {OVERFULL}", reason="BAD_ROW")
        if sum(map(len, row)) > LONGEST_ROW:
            raise too_large(f"Line {number} has more than the limit of {LONGEST_ROW:,} characters.")
        grid.rows.append(row)
        grid.places.append(where)
        check_size(len(grid.rows), width := max(width, len(row)))


def _with_distinct_headings(grid: Grid) -> Grid:
    """Names the columns whose heading is empty or taken, and drops those that are empty throughout."""
    columns: dict[str, Cells] = {}
    for number, (written, *cells) in enumerate(zip_longest(grid.headings, *grid.rows, fillvalue=""), 1):
        written = " ".join("".join(each if each.isprintable() else " " for each in written).split())
        if not (written or any(cells)):
            continue
        heading = written[: LONGEST_HEADING - 10] or f"column {number}"
        while heading in columns:
            heading = f"{heading} ({number})"
        if heading != written:
            cause = (
                "another's heading" if written in columns else "a long heading" if written else "no heading"
            )
            grid.notes.append(f"Column {number} has {cause}, and is called {heading!r}.")
        columns[heading] = cells
    grid.headings, grid.rows = list(columns), list(zip(*columns.values(), strict=True))
    return grid
