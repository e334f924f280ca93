"""This module groups words into rows, and cuts each row at its wide gaps."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import pairwise
from operator import attrgetter
from typing import Protocol, TypeVar

from snowsift.ocr.words import Row, Word

_BULLET = r"[\u2022\u25cf\u25aa\u25e6\u2023\xb7\u2013*\xa2\xab-]"
"""OCR reads some bullets as the last signs."""
LIST_ITEM = re.compile(rf"(?:{_BULLET}|\d{{1,2}}[.)]) \w")
_MARKER = re.compile(rf"(?:\d{{1,2}} )?(?:{_BULLET}|\(?(?:\d{{1,2}}|[a-zA-Z]|[ivx]{{2,4}})[.)])")
_MIN_LINE_NUMBERS = 10
_WIDEST_SPACE = 2.5
"""This is in line heights, as all distances in these modules are. Justified print has spaces this wide."""
_WIDEST_INDENT = 8


class _HasSides(Protocol):
    @property
    def left(self) -> float: ...

    @property
    def right(self) -> float: ...


_Boxed = TypeVar("_Boxed", bound=_HasSides)


class Run:
    """A Run is a group of words on one line with no wide gap between them."""

    def __init__(self, words: Row, row: int, is_ruled: bool = False) -> None:
        self.words, self.row = words, row
        self.is_ruled = is_ruled
        """This is true if a table's rule stands before the run."""
        self.left, self.right = words[0].left, max(word.right for word in words)
        # A bullet or a symbol may be in a font of any height.
        usual = sorted(words, key=attrgetter("height"))[(len(words) - 1) // 2]
        self.top, self.bottom, self.height = usual.top, usual.bottom, max(usual.height, 0.01)
        self.text = " ".join(word.text for word in words)
        self.cell = [self]
        """These are the runs over which this one's text is wrapped, from top to bottom."""
        self.in_sentence = False
        """This is true if the cell has several lines, and is running text."""

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2


def to_rows(words: Iterable[Word]) -> list[Row]:
    rows: list[Row] = []
    first = last = last_height = 0.0
    for word in sorted(words, key=attrgetter("middle")):
        middle, height = word.middle, word.height
        # The tolerance takes in a superscript, but not the next line.
        if rows and middle - last < 0.5 * min(height, last_height) and middle - first < 0.7 * height:
            rows[-1].append(word)
        else:
            rows.append([word])
            first = middle
        last, last_height = middle, height
    return [sorted(row, key=attrgetter("left")) for row in rows]


def to_runs(rows: Sequence[Row], rules: Sequence[Word]) -> list[list[Run]]:
    """Returns the runs of each row. A list's marker or a line's number stays with the text after it."""
    is_numbered = sum(row[0].text.isdecimal() for row in rows) >= _MIN_LINE_NUMBERS
    rules = sorted(rules, key=attrgetter("left"))
    result = []
    for index, row in enumerate(rows):
        middle, height = row[0].middle, row[0].height
        crossing = [rule.centre for rule in rules if rule.top < middle - height / 3 and middle < rule.bottom]
        runs, start, is_ruled = [], 0, False
        for at, (before, word) in enumerate(pairwise(row), 1):
            gap = word.left - before.right
            has_rule = bool(crossing) and bisect_left(crossing, before.right) < bisect_left(
                crossing, word.left
            )
            if not has_rule and (
                2 * gap < word.bottom - word.top
                or _is_justified(row, at)
                or not _is_gutter(before, word, rows, index)
            ):
                continue
            text = " ".join(each.text for each in row[start : min(at, start + 3)])
            is_number = is_numbered and start == 0 and text.isdecimal()
            is_marker = is_number or (not has_rule and _MARKER.fullmatch(text))
            opens_line = start == 0 or (start == 1 and row[0].text.isdecimal())
            if not is_marker or gap > (_WIDEST_INDENT if opens_line else _WIDEST_SPACE) * word.height:
                runs.append(Run(row[start:at], index, is_ruled))
                start, is_ruled = at, has_rule
        result.append([*runs, Run(row[start:], index, is_ruled)])
    return result


def overlapping(row: Sequence[_Boxed], left: float, right: float) -> Sequence[_Boxed]:
    """Returns the items of a row that reach in between the two edges."""
    start = bisect_right(row, left, key=attrgetter("right"))
    return row[start : bisect_left(row, right, start, key=attrgetter("left"))]


def side_by_side(items: Iterable[_Boxed], gap: float = 0) -> list[list[_Boxed]]:
    """Returns the items in columns from left to right, with more than `gap` between each two."""
    columns: list[list[_Boxed]] = []
    edge = float("-inf")
    for item in sorted(items, key=attrgetter("left")):
        if item.left - edge > gap or not columns:
            columns.append([])
        columns[-1].append(item)
        edge = max(edge, item.right)
    return columns


def _is_justified(row: Row, at: int) -> bool:
    """Returns whether the gap before a word is about as wide as those around it, as in a justified line."""
    start = max(min(at - 3, len(row) - 6), 0)
    words = row[start : start + 6]
    gaps = [word.left - before.right for before, word in pairwise(words)]
    # Cells of one width are evenly spaced too.
    if len(gaps) < 4 or max(gaps) > _WIDEST_SPACE * row[at].height or len({len(w.text) for w in words}) < 3:
        return False
    # A typewriter's letters have one width, and its lines are justified with whole spaces.
    letters = [(word.right - word.left) / len(word.text) for word in words]
    return max(gaps) < 1.08 * (min(gaps) + (max(letters) if max(letters) < 1.05 * min(letters) else 0))


def _is_gutter(before: Word, word: Word, rows: Sequence[Row], index: int) -> bool:
    """Returns whether the gap between two words is more than a wide space, which the lines around close."""
    gap, height = word.left - before.right, min(word.height, 1.2 * before.height)
    is_alike = (
        abs(before.middle - word.middle) < 0.15 * height and abs(before.height - word.height) < 0.2 * height
    )
    if gap <= 0.9 * height and is_alike:
        # A narrow gutter is known by the lines that start under one another, and is wider than a letter.
        is_wide = gap > 1.25 * (word.right - word.left) / len(word.text)
        return is_wide and any(_count_starts(word, rows, index, reach) > reach / 2 for reach in (2, 4))
    around = [rows[near] for near in (index - 1, index + 1) if 0 <= near < len(rows)]
    if gap > _WIDEST_SPACE * height or len(around) < 2:
        return True
    for row in around:
        inside = overlapping(row, before.right, word.left)
        sides = [before.right, *(edge for each in inside for edge in (each.left, each.right)), word.left]
        widest = max(right - left for left, right in zip(sides[::2], sides[1::2], strict=True))
        if widest > 0.8 * min(gap, 0.9 * height) or abs(row[0].middle - word.middle) > 2.5 * height:
            return True
    return False


def _count_starts(word: Word, rows: Sequence[Row], index: int, reach: int) -> int:
    """Returns how many of the rows around have a word that starts where this one does, after a blank."""
    near = (row for row in rows[max(index - reach, 0) : index + reach + 1] if row is not rows[index])
    edges = (overlapping(row, word.left - 0.5 * word.height, word.left + 0.1 * word.height) for row in near)
    return sum(len(edge) == 1 and abs(edge[0].left - word.left) < 0.1 * word.height for edge in edges)
