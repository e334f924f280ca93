"""This module reads text whose cells are parted by commas, semicolons, tabs or bars."""

import csv
import re
from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial

from snowsift.documents.tabular.lines import LONGEST_ROW, MOST_COLUMNS, TOO_WIDE, Line, RowFault, TextLines
from snowsift.errors import UnreadableFile

SEPARATORS = ",;\t|"
_OFTEN_UNQUOTED = "\t|"
"""Programs often write these separators with no quoting, and then a quote mark is text."""
_TEXT_MARK = re.compile(r"'(?=\s*[=+@-])")
_MISQUOTED = "opens a quote that does not end with its cell. Save the table as CSV or XLSX."
_UNENDED = "opens a quote that does not end before the file does. The file may be truncated."


def lines(text: TextLines, separator: str) -> Iterator[Line]:
    """Yields the rows. After a stray quote it goes on at the next line, so no row is swallowed."""
    csv.field_size_limit(2 * LONGEST_ROW)
    fresh, again, taken = text(), deque[str](), list[str]()
    number, reread, ended, width = 1, 0, False, 0
    is_spaced: bool | None = None

    def physical_lines() -> Iterator[str]:
        nonlocal ended
        size = 0
        while (line := again.popleft() if again else next(fresh, None)) is not None:
            size = size + len(line) if taken else len(line)
            taken.append(line)
            if size > LONGEST_ROW:
                return
            yield line
        ended = True

    new_reader = partial(csv.reader, delimiter=separator, skipinitialspace=True, strict=True)
    reader = new_reader(physical_lines())
    while True:
        try:
            row: list[str] | None = next(reader)
        except StopIteration:
            return
        except csv.Error:
            row = None
        if row is not None and not _swallows_cells(row, taken, separator, width):
            if is_spaced is None and len(row) > 1:
                is_spaced = taken[0].count(f"{separator} ") >= len(row) - 1
            row = row if is_spaced else _with_leading_blanks(row, taken, separator)
        else:
            plain = taken[0].rstrip("\r\n").split(separator, MOST_COLUMNS)
            if _is_unquoted(row, taken, separator, width, ended):
                row = plain
            else:
                row = None
                yield number, RowFault(_UNENDED if ended else _MISQUOTED, plain)
            reread += len(taken) - 1
            if reread > 1_000_000 + 10 * number:
                raise UnreadableFile(
                    f"From line {number} on, its quotes do not pair. Export it again.", reason="FILE_DAMAGED"
                )
            again.extendleft(reversed(taken[1:]))
            del taken[1:]
            ended, reader = False, new_reader(physical_lines())
        if row is not None:
            width = len(row) if len(row) > 1 else width
            # Our own CSV puts an apostrophe before what a spreadsheet would run.
            cells = (cell[1:] if cell[:1] == "'" and _TEXT_MARK.match(cell) else cell for cell in row)
            yield number, TOO_WIDE if len(row) > MOST_COLUMNS else list(cells)
        number += len(taken)
        taken.clear()


def _swallows_cells(row: Sequence[str], taken: Sequence[str], separator: str, width: int) -> bool:
    """Returns whether two stray quotes may have made one cell of several. The last row had `width` cells."""
    if separator not in _OFTEN_UNQUOTED or not any(separator in cell for cell in row):
        return False
    plain = [line.split(separator, width) for line in taken if line.strip()]
    if len(plain) == 1:
        return len(row) < width == len(plain[0])
    # A table that was pasted into a note has as many cells, but no id at the start of each line.
    is_pasted = "9" in _shape(plain[0][0]) and "9" not in _shape(plain[1][0])
    return sum(len(cells) >= width for cells in plain) > len(plain) / 2 and not is_pasted


def _is_unquoted(
    row: Sequence[str] | None, taken: Sequence[str], separator: str, width: int, ended: bool
) -> bool:
    """Returns whether the first of the lines is a whole row, whose quote marks are text."""
    if separator not in _OFTEN_UNQUOTED or separator not in taken[0]:
        return False
    following = next((line for line in taken[1:] if line.strip()), None)
    if following is None:
        return not ended or taken[0].endswith(("\n", "\r"))
    own, other = (_shape(line.partition(separator)[0]) for line in (taken[0], following))
    has_like_id, is_wide = "9" in own and own == other, following.count(separator) + 1 >= width
    return separator in following and (has_like_id or (row is None and is_wide))


def _shape(cell: str) -> str:
    """Returns "a9" for an id such as "N104"."""
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", cell[:64]))


def _with_leading_blanks(row: list[str], taken: Sequence[str], separator: str) -> list[str]:
    """Gives back the blanks that were skipped before cells, unless a quoted cell follows them."""
    if f"{separator} " not in taken[0] and f"{separator} " not in taken[-1] and taken[0][:1] != " ":
        return row
    exact = next(csv.reader(taken, delimiter=separator))
    if len(exact) != len(row):
        return row
    return [own if own.lstrip(" ") == cell else cell for own, cell in zip(exact, row, strict=True)]
