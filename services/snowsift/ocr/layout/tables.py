"""This module finds the rows of tables and forms, and reads each one cell by cell."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from snowsift.ocr.layout import ticks
from snowsift.ocr.layout.cells import PROSE_WORDS, ends_sentence, to_cells, to_strips
from snowsift.ocr.layout.runs import LIST_ITEM, Run, overlapping, side_by_side, to_rows
from snowsift.ocr.words import Block, Row, TableRow, Word

_OVERLAP = -0.35
"""The boxes of close lines overlap by less than this."""
_MIN_PADDING, _MIN_GAP = 0.7, 1.5
_DOUBLE_SPACE = 2.5
_MAX_LABEL_LINES = 3


def extract(runs: Sequence[Run]) -> tuple[list[tuple[float, Block]], list[Word]]:
    """Returns the blocks of the tables, each with the top of its row, and the words that are in no table."""
    strips = [part for strip in to_strips(runs, _OVERLAP) for part in _without_false_cells(strip)]
    columns = [side_by_side(strip) for strip in strips]
    is_wide = [_has_wide_gap(each) for each in columns]
    named = ticks.with_headings(strips)
    blocks: list[tuple[float, Block]] = []
    rest: list[Word] = []
    value: list[Run] = []
    for index, strip in enumerate(strips):
        top = min(run.top for run in strip)
        is_wrapped = len({run.row for run in strip}) > 1
        near = (
            at for at in range(max(index - 2, 0), min(index + 3, len(strips))) if at != index and is_wide[at]
        )
        if index in named:
            blocks.append((top, TableRow(named[index])))
            value = []
        elif is_wide[index] and (is_wrapped or any(_share_a_gap(columns[index], columns[at]) for at in near)):
            blocks += ((top, block) for block in _cell_by_cell(columns[index]))
            value = columns[index][-1]
        elif value and _continues(value, strip):
            blocks[-1][1].extend(_lines(strip))
            value = strip
        else:
            rest += (word for run in strip for word in run.words)
            value = []
    return blocks, rest


def _without_false_cells(strip: list[Run]) -> Iterator[list[Run]]:
    """Yields a strip line by line if its wrapped cells seem to be several rows' values after all."""
    columns = side_by_side(strip)
    counts = [len(to_cells(column)) for column in columns]
    is_one_row = max(counts) == 1 or len(columns[0]) == 1
    is_form = all(run.text[-1] in ":?" or LIST_ITEM.match(run.text) for run in columns[0])
    if len(columns) == 1 or is_one_row or (any(run.in_sentence for run in strip) and not is_form):
        yield strip
        return
    rows: dict[int, list[Run]] = {}
    for run in strip:
        rows.setdefault(run.row, []).append(run)
    yield from (rows[number] for number in sorted(rows))


def _has_wide_gap(columns: Sequence[Sequence[Run]]) -> bool:
    # Pleading paper has line numbers that stand level with nothing.
    if all(run.text.isdecimal() for run in columns[0]) and len(columns) == 2:
        return False
    for left, right in pairwise(columns):
        gap = (right[0].left - max(run.right for run in left)) / right[0].height
        if len(left) + len(right) > 2:
            least = 0 if min(len(left), len(right)) > 1 else _MIN_PADDING
        else:
            least = _DOUBLE_SPACE if ends_sentence(left[0].text) else _MIN_GAP
        if gap > least or right[0].is_ruled:
            return True
    return False


def _share_a_gap(row: Sequence[Sequence[Run]], other: Sequence[Sequence[Run]]) -> bool:
    """Returns whether two rows have gaps under one another. A typist's double spaces seldom do."""
    gaps = [Word("", left[0].right, 0, right[0].left, 0) for left, right in pairwise(other)]
    return any(overlapping(gaps, left[0].right, right[0].left) for left, right in pairwise(row))


def _cell_by_cell(columns: Sequence[Sequence[Run]]) -> Iterator[Block]:
    """Yields a row, in which each cell goes on from the last line of the one before.

    Running text is a paragraph of its own, unless what stands before it is its label.
    """
    block: Block = TableRow(_lines(columns[0], is_label=True))
    for before, column in pairwise(columns):
        rows = _lines(column)
        is_label = len(to_cells(before)) <= 2 and not (_is_prose(before) and _is_prose(column))
        if is_label or block[-1][-1].text[-1] in ":?" or len(columns) > 2:
            block[-1] += rows[0]
            block += rows[1:]
        else:
            yield list(block)
            block = rows
    # Running text that breaks off goes on in the next column or overleaf, which no row does.
    last = max(columns[-1], key=lambda run: run.top)
    yield list(block) if last.in_sentence and not ends_sentence(last.text) else block


def _continues(value: Sequence[Run], strip: Sequence[Run]) -> bool:
    """Returns whether a strip is more lines of the last cell of the row above."""
    is_close = strip[0].top - max(run.bottom for run in value) < 0.5 * strip[0].height
    return is_close and abs(min(run.left for run in strip) - min(run.left for run in value)) < strip[0].height


def _is_prose(column: Sequence[Run]) -> bool:
    return len(column) > 1 and max(len(run.words) for run in column) >= PROSE_WORDS


def _lines(runs: Sequence[Run], is_label: bool = False) -> list[Row]:
    """Returns a column's lines. A short cell or a label is one line, since only its width broke it."""
    rows = to_rows(word for run in runs for word in run.words)
    if any(run.in_sentence for run in runs) or len(to_cells(runs)) > (_MAX_LABEL_LINES if is_label else 1):
        return rows
    lines = [rows[0]]
    for row in rows[1:]:
        if lines[-1][-1].text.endswith("-"):
            lines.append([])
        lines[-1] += row
    return lines
