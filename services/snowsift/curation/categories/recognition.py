"""These functions tell from a column's values whether it holds yes and no, or categories."""

from collections import Counter
from collections.abc import Sequence

from snowsift.curation import spelling
from snowsift.curation.records import Record

_STRAY_SHARE = 0.05
_RECURRING_SHARE = 0.6


def yes_no(cells: Sequence[tuple[str, ...]], records: Sequence[Record]) -> str:
    answers = Counter(spelling.answer(cell[0]) if len(cell) == 1 else None for cell in cells)
    strays = [cell for cell in cells if len(cell) > 1 or not spelling.answer(cell[0])]
    # A third answer that recurs, or a 2 among 0s and 1s, is no slip.
    others = Counter(spelling.plain(cell[0]) for cell in strays)
    if len(strays) > _STRAY_SHARE * len(cells) or any(n > 2 or each.isdigit() for each, n in others.items()):
        return ""
    if not answers[spelling.YES]:
        return ""
    reason = f"{answers[spelling.YES]:,} cells say yes, and {answers[spelling.NO]:,} say no."
    return reason + (f" {len(strays):,} that say neither are left out." if strays else "")


def category(cells: Sequence[tuple[str, ...]], records: Sequence[Record]) -> str:
    counts = Counter(spelling.plain(value) for cell in cells for value in cell)
    recurring = sum(count for count in counts.values() if count > 1) / counts.total()
    if recurring < _RECURRING_SHARE:
        return ""
    return f"It has {len(counts):,} different values, and {recurring:.0%} of its entries recur."
