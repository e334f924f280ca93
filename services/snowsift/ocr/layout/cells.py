"""This module finds which runs continue one another. Such a chain is a cell, in a table or not."""

import re
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from itertools import pairwise
from statistics import median

from snowsift.ocr.layout.runs import LIST_ITEM, Run, overlapping

PROSE_WORDS = 4
"""A line of running text has at least this many words."""

_STOP = re.compile("[.!?\u3002][\"')\\]\u201d\u2019]*[\xb9\xb2\xb3\u2070-\u2079,]*$")
_ABBREVIATION = re.compile(r"(?:\b(?:Drs?|Mrs?|Ms|Prof|St|vs)|\b[a-zA-Z]\.[a-zA-Z])\.,?$")
_INNER_STOP = re.compile(r"\w{3}[.!?] [A-Z]")
_OPEN_END = re.compile(
    r"(?:\w[,\u2010-]|\b(?:Drs?|Mrs?|Ms)\.?|(?:^| )(?:an?|the|and|or|but|of|to|in|on|at|by|for|from"
    r"|with|without|than|that|which|if|as|is|are|was|were|be|been|has|have|had|will|would"
    r"|his|their|your|any))$"
)
_OPEN_START = re.compile(
    r"(?:the|and|but|of|than|that|which|is|are|was|were|been|has|have|had|his|her|their) "
)
_LINE_NUMBER = re.compile(r"^\d{1,2} ")
_LABEL = re.compile(r"[A-Z][\w /()-]{0,30}: ")
_ROWS_BACK = 4
"""Other columns may put rows of their own between two lines of a cell."""


class _Link(IntEnum):
    """A _Link is the reason to think that one run continues another. Later ones are better reasons."""

    NONE = 0
    FULL_LINE = 1
    LOWER_CASE = 2
    OPEN_END = 3


def ends_sentence(text: str) -> bool:
    tail = text[-16:]
    return bool(_STOP.search(tail)) and not _ABBREVIATION.search(tail)


def link(rows: Sequence[Sequence[Run]]) -> None:
    """Sets `cell` and `in_sentence` on the runs."""
    candidates = [
        (reason, above, below)
        for row in rows
        for below in row
        for above in _runs_above(below, rows)
        if (reason := _reason(above, below))
    ]
    # A paragraph's lines lie as close as is usual on the page, which may be double-spaced.
    usual = median([_pitch(above, below) for _, above, below in candidates] or [0])
    candidates = [each for each in candidates if _pitch(*each[1:]) < max(1.5, 1.2 * usual)]
    # A line that runs past a boxed note has both the note and its own paragraph next to it.
    candidates.sort(key=lambda each: (-each[0], -min(each[1].width, each[2].width)))
    following: dict[Run, Run] = {}
    reasons: dict[Run, _Link] = {}
    for reason, above, below in candidates:
        if above not in following and below not in reasons:
            following[above], reasons[below] = below, reason
    chains = [[first] for first in following if first not in reasons]
    wrapped_rows = set()
    for chain in chains:
        while chain[-1] in following:
            chain.append(following[chain[-1]])
        chain[0].in_sentence = _is_running_text(chain, [reasons[run] for run in chain[1:]])
        for above, below in pairwise(chain):
            is_long = len(above.words) > PROSE_WORDS and chain[0].text[0].isupper()
            needed = _Link.LOWER_CASE if is_long else _Link.OPEN_END
            if (
                reasons[below] >= needed
                or len(rows[below.row]) < len(rows[above.row])
                or below.row > above.row + 1
            ):
                wrapped_rows.add(below.row)
    for chain in chains:
        for above, below in pairwise(chain):
            # The values in a table's column may all be in lower case, so more must speak for a wrapped cell.
            is_phrase = len(above.words) >= PROSE_WORDS and above.cell[0].text[0].isupper()
            needed = _Link.LOWER_CASE if is_phrase or below.row in wrapped_rows else _Link.OPEN_END
            if chain[0].in_sentence or reasons[below] >= needed:
                above.cell.append(below)
                below.cell, below.in_sentence = above.cell, chain[0].in_sentence


def to_cells(runs: Iterable[Run]) -> list[list[Run]]:
    """Returns the runs cell by cell, from the top down. A cell's other runs are left out."""
    cells: dict[Run, list[Run]] = {}
    for run in sorted(runs, key=lambda run: run.top):
        cells.setdefault(run.cell[0], []).append(run)
    return list(cells.values())


def to_strips(runs: Iterable[Run], gap: float) -> list[list[Run]]:
    """Cuts the runs apart wherever `gap` line heights of blank lie across them, but never within a cell."""
    strips: list[list[Run]] = []
    edge = float("-inf")
    for cell in to_cells(runs):
        if cell[0].top - edge >= gap * cell[0].height or not strips:
            strips.append([])
        strips[-1] += cell
        edge = max(edge, cell[-1].bottom)
    return strips


def _runs_above(run: Run, rows: Sequence[Sequence[Run]]) -> Iterator[Run]:
    nearer: list[Run] = []
    for row in reversed(rows[max(run.row - _ROWS_BACK, 0) : run.row]):
        for above in overlapping(row, run.left, run.right)[:_ROWS_BACK]:
            if not any(each.left < above.right and above.left < each.right for each in nearer):
                yield above
            nearer.append(above)


def _pitch(above: Run, below: Run) -> float:
    return (below.bottom - above.bottom) / above.height


def _reason(above: Run, below: Run) -> _Link:
    height, count = above.height, len(above.words)
    is_long = count > PROSE_WORDS
    if not 0.6 < _pitch(above, below) < (2.3 if is_long else 1.5):
        return _Link.NONE
    if abs(below.height - height) > 0.15 * height or ends_sentence(above.text) or above.text[-1] == ":":
        return _Link.NONE
    if LIST_ITEM.match(below.text) and (LIST_ITEM.match(above.text) or not is_long):
        return _Link.NONE
    if not is_long and above.words[0].text == below.words[0].text:
        return _Link.NONE
    in_capitals = count >= PROSE_WORDS and above.text == above.text.upper()
    if _OPEN_END.search(above.text[-12:].lower() if in_capitals else above.text[-12:]):
        return _Link.OPEN_END
    if below.text[-1] == ":" and ":" not in above.text and count + len(below.words) <= 5:
        return _Link.LOWER_CASE if abs(below.left - above.left) < height else _Link.NONE
    first = below.words[0]
    had_room = above.width + first.right - first.left < 0.8 * below.width
    # Beside a boxed note, the lines are shorter than the one that passes under it.
    if (had_room and not is_long) or _LABEL.match(below.text):
        return _Link.NONE
    if count > 1 and _OPEN_START.match(below.text) and any(map(str.isalpha, above.text)):
        return _Link.OPEN_END
    if _LINE_NUMBER.sub("", below.text[:4])[:1].islower() and any(map(str.isalpha, above.text)):
        return _Link.LOWER_CASE
    is_full = not had_room and above.width > 0.85 * below.width and any(map(str.isalpha, above.text))
    is_prose = (
        count > PROSE_WORDS + 2
        or in_capitals
        or (is_long and _INNER_STOP.search(f"{above.text} {below.text}"))
    )
    return _Link.FULL_LINE if is_full and is_prose else _Link.NONE


def _is_running_text(chain: Sequence[Run], reasons: Sequence[_Link]) -> bool:
    text = " ".join(run.text for run in chain)
    has_inner_stop, open_ends = bool(_INNER_STOP.search(text)), reasons.count(_Link.OPEN_END)
    if text.count(" ") + 1 < 2.5 * len(chain):
        return False
    # The cells of a table's column each start with a capital, and few lines of a paragraph do.
    if 2 * reasons.count(_Link.FULL_LINE) > len(reasons):
        if text.isupper():
            return has_inner_stop or ends_sentence(text)
        is_sure = has_inner_stop or open_ends or len(chain[0].words) > 2 * PROSE_WORDS
        return bool(is_sure) and ends_sentence(text) and len(chain) <= PROSE_WORDS
    if ends_sentence(text):
        is_long = len(chain) == 2 and len(chain[0].words) > PROSE_WORDS
        return has_inner_stop or open_ends > 0 or is_long or not text[0].islower()
    return has_inner_stop or (open_ends > 1 and _Link.FULL_LINE not in reasons) or open_ends > 3
