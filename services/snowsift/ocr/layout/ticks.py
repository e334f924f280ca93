"""This module names the column of each tick in a table, as in "Dizziness | No: X".

Without its heading, a tick under Yes would read like one under No.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from snowsift.documents.readers.rows import Cell, Table
from snowsift.ocr.layout.runs import Run, side_by_side, to_rows
from snowsift.ocr.words import Block, Row, Word, merge_words

PLACEHOLDER = "\ufffc"
"""This stands for a field's value while a page is arranged."""
TICK = re.compile("[\\[(]?[xX\xd7\u221a\u2611\u2612\u2713-\u2718\u25a0\u25cf\u25c9\u2022\u2705][\\])]?")
EMPTY_BOX = re.compile("[\u2610\u25a1\u25cb\u25ef\u274f-\u2752]|\\[_?\\]|\\(\\)")

_EMPTY_CELLS = re.compile(r"\|(?: +\|)+")
_MAX_ROWS_BACK = 12
_MAX_HEADING_WORDS = 8
_MAX_COLUMNS = 50
_REACH = 5
"""A tick lies at most this far to the side of its heading."""


@dataclass
class _TickRow:
    index: int
    marks: list[Word]
    cells: list[list[Run]]
    """These are the row's other cells."""


@dataclass
class _Table:
    headings: list[Row]
    start: int
    """This is the index of the first row under the headings."""
    rows: list[_TickRow] = field(default_factory=list)


def with_headings(strips: Sequence[Sequence[Run]]) -> dict[int, Block]:
    """Returns the lines of each row that has ticks in columns, by its index among the strips."""
    tables: list[_Table] = []
    last = -1
    for index, strip in enumerate(strips):
        if not (row := _tick_row(index, strip)):
            continue
        goes_on = bool(tables) and index - last <= _MAX_ROWS_BACK and _fit(tables[-1].headings, row)
        since = strips[max(last + 1, index - _MAX_ROWS_BACK) : index]
        between, found = next(
            (each for each in _possible_headings(since, row) if _fit(each[1], row)), (0, [])
        )
        # A row with words in place of a tick is no new heading: it leaves the opposite column empty.
        if found and goes_on and tables[-1].headings:
            ticked = [mark for each in tables[-1].rows[-_MAX_ROWS_BACK:] for mark in each.marks]
            boxes = [merge_words(heading) for heading in found]
            if not all(min(_distance(mark, box) for box in boxes) < 2 * mark.height for mark in ticked):
                found = []
        if found or not goes_on:
            tables.append(_Table(found, index - between))
        tables[-1].rows.append(row)
        last = index
    return {index: block for table in tables for index, block in _read(table, strips)}


def is_mark(text: str) -> bool:
    return bool(TICK.fullmatch(text) or EMPTY_BOX.fullmatch(text))


def _tick_row(index: int, strip: Sequence[Run]) -> _TickRow | None:
    if not any(is_mark(run.words[0].text) or run.text[0] in "[(" for run in strip):
        return None
    columns = side_by_side(strip)
    if len(columns) > _MAX_COLUMNS:
        return None
    row = _TickRow(index, [], [])
    for column, after in pairwise([*columns, []]):
        marks = _marks(column[0]) if len(column) == 1 else []
        # A box just before a word belongs to that word.
        has_label = after and not _marks(after[0]) and after[0].left - column[0].right < 1.2 * after[0].height
        if marks and not has_label:
            row.marks += marks
        else:
            row.cells.append(column)
    return row if row.marks and row.cells else None


def _marks(run: Run) -> list[Word]:
    """Returns the ticks and boxes of a run that holds nothing else. "[ ]" is one box."""
    if run.text[0] in "[(" and is_mark(text := run.text.replace(" ", "")):
        return [merge_words(run.words)._replace(text=text)]
    return run.words if all(is_mark(word.text) for word in run.words) else []


def _possible_headings(strips: Sequence[Sequence[Run]], row: _TickRow) -> Iterator[tuple[int, list[Row]]]:
    """Yields the phrases of each strip that have none of the row's text under them, from the nearest up.

    With them comes the number of strips between.
    """
    taken = [merge_words([word for run in cell for word in run.words]) for cell in row.cells]
    for end in range(len(strips), 0, -1):
        runs = list(strips[end - 1])
        # A heading may have up to three lines.
        for upper in reversed(strips[max(end - 3, 0) : end - 1]):
            if not _is_upper_line(upper, runs):
                break
            runs += upper
        phrases = _phrases(runs)
        free = [each for each in phrases if all(_distance(merge_words(each), box) > 0 for box in taken)]
        texts = [merge_words(phrase).text for phrase in free]
        is_short = all(len(phrase) <= _MAX_HEADING_WORDS for phrase in free)
        if 2 <= len(set(texts)) <= _MAX_COLUMNS and is_short and PLACEHOLDER not in "".join(texts):
            yield len(strips) - end, free


def _phrases(runs: Sequence[Run]) -> list[Row]:
    words = [word for run in runs for word in run.words]
    gaps = sorted(b.left - a.right for run in runs for a, b in pairwise(run.words))
    # A typewriter's space is as wide as the gap between two narrow columns in other print.
    space = min(max(0.45 * runs[0].height, 1.2 * gaps[0] if gaps else 0), 0.6 * runs[0].height)
    return [[word for row in to_rows(column) for word in row] for column in side_by_side(words, space)]


def _is_upper_line(upper: Sequence[Run], lower: Sequence[Run]) -> bool:
    """Returns whether a strip holds the first lines of the phrases under it."""
    height = lower[0].height
    if min(run.top for run in lower) - max(run.bottom for run in upper) > 0.35 * height:
        return False
    boxes = [merge_words(phrase) for phrase in _phrases(lower)[:_MAX_COLUMNS]]
    for phrase in map(merge_words, _phrases(upper)):
        under = [box for box in boxes if _distance(box, phrase) == 0]
        offsets = [min(abs(box.left - phrase.left), abs(box.centre - phrase.centre)) for box in under]
        if ":" in phrase.text or len(under) > 1 or any(offset > 0.4 * height for offset in offsets):
            return False
    return True


def _fit(headings: Sequence[Row], row: _TickRow) -> bool:
    """Returns whether each mark has a heading of its own. Without headings, any row fits."""
    boxes = [merge_words(heading) for heading in headings]
    if not boxes:
        return True
    nearest = [min(boxes, key=lambda box: _distance(mark, box)) for mark in row.marks]
    is_near = all(_distance(a, b) < _REACH * b.height for a, b in zip(row.marks, nearest, strict=True))
    return is_near and len(set(nearest)) == len(nearest)


def _distance(word: Word, other: Word) -> float:
    return max(word.left - other.right, other.left - word.right, 0)


def _read(table: _Table, strips: Sequence[Sequence[Run]]) -> Iterator[tuple[int, Block]]:
    columns = side_by_side(mark for row in table.rows for mark in row.marks)
    column_of = {mark: number for number, column in enumerate(columns) for mark in column}
    boxes = [merge_words(heading) for heading in table.headings]
    rows = table.rows
    if boxes:
        rows = rows + list(_unanswered(table, strips, boxes))
        # Ticks at the edge of their cells may lie nearer to the next heading, so order counts first.
        if len(columns) != len(boxes) or any(
            _distance(mark, box) == 0 for mark in column_of for box in boxes
        ):
            column_of = {m: min(range(len(boxes)), key=lambda n: _distance(m, boxes[n])) for m in column_of}
    elif 1 < len(columns) < len(rows) and all(len(row.marks) == 1 for row in rows):
        # A table that goes on from the page before has no headings. Its empty cells are then shown.
        boxes = [column[0]._replace(text="") for column in columns]
    for row in rows if boxes else ():
        texts = [
            [word for line in to_rows(w for run in cell for w in run.words) for word in line]
            for cell in row.cells
        ]
        cells = [(words[0].left, "", words) for words in texts]
        cells += (
            (box.left, box.text, [mark for mark in row.marks if column_of[mark] == number])
            for number, box in enumerate(boxes)
        )
        cells.sort(key=lambda cell: cell[0])
        wording = Table()
        wording.add([Cell(heading, is_heading=True) for _, heading, _ in cells])
        line = wording.add([Cell(" ".join(word.text for word in words)) for _, _, words in cells]).line
        if table.headings:
            line = _EMPTY_CELLS.sub("|", line).strip(" |")
        yield row.index, [_with_boxes(line, [word for _, _, words in cells for word in words])]


def _unanswered(
    table: _Table, strips: Sequence[Sequence[Run]], headings: Sequence[Word]
) -> Iterator[_TickRow]:
    """Yields the rows that have only their first cell. After the last tick, they must keep in step."""
    ticked, last = {row.index for row in table.rows}, table.rows[-1].index
    first = table.rows[0].cells[0][0]

    def gap(index: int) -> float:
        return strips[index][0].top - max(run.bottom for run in strips[index - 1])

    for index in range(table.start, min(last + _MAX_ROWS_BACK, len(strips))):
        strip = list(strips[index])
        is_row = all(
            abs(run.left - first.left) < first.height and run.right < headings[0].left for run in strip
        )
        if index > last and not (is_row and gap(index) < gap(last) + 0.2 * first.height):
            return
        if is_row and index not in ticked and strip[-1].text[-1] not in ".:":
            yield _TickRow(index, [], [strip])


def _with_boxes(line: str, words: Sequence[Word]) -> Row:
    """Returns the words of a row's line. Those that were added to it have the box of the word before."""
    printed: dict[str, list[Word]] = defaultdict(list)
    for word in reversed(words):
        printed[word.text].append(word)
    row = [words[0]]
    for text in line.split():
        row.append(printed[text].pop() if printed[text] else row[-1]._replace(text=text))
    return row[1:]
