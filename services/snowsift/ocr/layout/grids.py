"""This module finds the wrapped cells of a table that is drawn as a grid, whatever their words are."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from snowsift.ocr.layout.runs import Run
from snowsift.ocr.words import Word

_MAX_RULES_BACK = 200
_MAX_LINES = 8


def link(rows: Sequence[Sequence[Run]], upright: Sequence[Word], level: Sequence[Word]) -> None:
    """Sets `cell` on the runs that one box of the grid holds."""
    bands: dict[tuple[int, int], dict[Word, list[Run]]] = defaultdict(lambda: defaultdict(list))
    for run, box in _boxed(rows, upright, sorted(level, key=lambda rule: rule.middle)):
        bands[round(box.top), round(box.bottom)][box].append(run)
    for boxes in bands.values():
        # Some tables have no rule between their rows. Their columns then have as many lines each.
        is_uneven = len({len(runs) for runs in boxes.values()}) > 1
        if is_uneven and all(_is_wrapped(runs, box) for box, runs in boxes.items()):
            for runs in boxes.values():
                in_sentence = all(run.in_sentence for run in runs) and len(runs) > 1
                for run in runs:
                    run.cell[:] = [other for other in run.cell if other not in runs]
                    run.cell, run.in_sentence = runs, in_sentence


def _boxed(
    rows: Sequence[Sequence[Run]], upright: Sequence[Word], level: Sequence[Word]
) -> Iterator[tuple[Run, Word]]:
    """Yields each run that has rules on all four sides, with the box that they make."""
    middles = [rule.middle for rule in level]
    for row in rows if level else ():
        middle = row[0].middle
        sides = sorted({round(rule.centre) for rule in upright if rule.top < middle < rule.bottom})
        at = bisect_left(middles, middle)
        for run in row:
            if 0 < (side := bisect_left(sides, run.right)) < len(sides):
                left, right = sides[side - 1 : side + 1]
                top = _first_across(reversed(level[max(at - _MAX_RULES_BACK, 0) : at]), left, right)
                bottom = _first_across(level[at : at + _MAX_RULES_BACK], left, right)
                if top and bottom:
                    yield run, Word("", left, top.middle, right, bottom.middle)


def _first_across(rules: Iterable[Word], left: float, right: float) -> Word | None:
    return next((rule for rule in rules if rule.left < left + 2 and rule.right > right - 2), None)


def _is_wrapped(runs: Sequence[Run], box: Word) -> bool:
    """Returns whether each line broke only for want of room. A column of numbers is several rows."""
    return len(runs) <= _MAX_LINES and all(
        above.row < below.row
        and above.width + below.words[0].right - below.left + 1.5 * above.height > box.right - box.left
        and any(map(str.isalpha, above.text + below.text))
        and above.text != below.text
        for above, below in pairwise(runs)
    )
