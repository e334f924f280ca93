"""This module defines a sheet and its lines, which the reader of every form of table returns."""

import datetime
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from snowsift.errors import UnreadableFile
from snowsift.text.cleaning import flat

Cells = Sequence[str]
TextLines = Callable[[], Iterator[str]]

LONGEST_ROW = 1 << 24
MOST_COLUMNS = 16_384


@dataclass(frozen=True)
class RowFault:
    cause: str
    """The cause follows the line's name in a message."""
    cells: Cells = ()
    """These are the cells as far as they can be made out. Only those before the fault are right."""


Line = tuple[int, Cells | RowFault]
"""A line has its number, and its cells or the reason why there are none."""

TOO_WIDE = RowFault(f"has more than the limit of {MOST_COLUMNS:,} cells.")


@dataclass(frozen=True)
class Sheet:
    """Only one pass over a file's sheets can be under way at a time."""

    name: str
    untrimmed: Callable[[], Iterator[Line]]
    """This yields the lines from the first, with the blanks at the ends of their cells."""
    separated: bool = False
    """This is true if a separator in a cell that lacks quotes would shift the cells after it."""
    line_ends: int = 0
    """This counts the line ends in the sheet's text, if it has one."""
    unended: bool = False
    """This is true if the text stops without a line end."""

    def lines(self) -> Iterator[Line]:
        for number, cells in self.untrimmed():
            yield number, cells if isinstance(cells, RowFault) else self.trimmed(cells)

    def trimmed(self, cells: Cells) -> Cells:
        if self.separated:
            return [cell.strip().replace("\r\n", "\n").replace("\r", "\n") for cell in cells]
        return [cell.strip() for cell in cells]


def as_text(value: object) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return flat(value)


def too_large(cause: str) -> UnreadableFile:
    return UnreadableFile(f"{cause} Split the table.", reason="FILE_TOO_LARGE")
