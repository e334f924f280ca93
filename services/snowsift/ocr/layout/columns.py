"""This module finds the columns and side panels of a page, which are read down. Tables are left whole."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from statistics import fmean, median
from typing import NamedTuple

from snowsift.ocr.layout.cells import PROSE_WORDS, ends_sentence, to_cells, to_strips
from snowsift.ocr.layout.runs import LIST_ITEM, Run, overlapping, side_by_side

_MAX_DEPTH = 6
_MAX_GUTTERS = 8
_MANY_LINES = 8
_PANEL_WIDTH = 0.6
"""A side panel's lines have at most this share of the width of those beside it."""


class Part(NamedTuple):
    """A Part is read from top to bottom. An aside, such as a side panel, is no part of the text around it."""

    runs: list[Run]
    is_aside: bool = False


class _Zone:
    """A _Zone is a strip of the page with a gutter through it, and the signs of how it is to be read."""

    def __init__(self, runs: list[Run], gutter: float) -> None:
        self.runs = runs
        self.left, self.right = _sides(runs, gutter)
        self.pairs = self.labels = self.splices = 0
        """Pairs are cells that stand level, some after a label. A splice would cut a sentence."""
        self.is_down = self.is_short_columns = False
        if self.left and self.right and self._is_apart():
            self._count()
            is_form = self.labels > 0.7 * len({run.row for run in self.left})
            cuts_sentences = self.splices > 0 and 2 * self.splices + self._sentences / 2 >= self.pairs
            self.is_down = not is_form and (
                cuts_sentences or self._is_two_lists() or self._is_out_of_step() or self._is_filled()
            )
            is_prose = any(run.in_sentence or ends_sentence(run.text) for run in runs) or all(
                len(run.words) > PROSE_WORDS for run in runs
            )
            self.is_short_columns = (
                is_prose and not is_form and all(map(_is_paragraph, (self.left, self.right)))
            )

    def _is_apart(self) -> bool:
        """Returns whether the gutter is more than wide spaces that happen to lie under one another."""
        gap = min(run.left for run in self.right) - max(run.right for run in self.left)
        is_tall = min(len(self.left), len(self.right)) >= 3
        return (
            is_tall
            or self.right[0].is_ruled
            or gap > 1.3 * self.right[0].height
            or not _is_alike(self.left[0], self.right[0])
        )

    def _count(self) -> None:
        left, right = to_cells(self.left), to_cells(self.right)
        paired: set[Run] = set()
        for own, other in ((left, right), (right, left)):
            tops = [cell[0].top for cell in other]
            for cell in own:
                margin = 0.5 * cell[0].height
                start, end = (
                    bisect_left(tops, cell[0].top - margin),
                    bisect_left(tops, cell[-1].bottom - margin),
                )
                beside = other[start:end]
                level = [each for each in beside if _is_level(cell, each)]
                is_row = len(side_by_side(each[0] for each in level)) == len(beside)
                if cell[0].in_sentence and len(cell) > 1 and not is_row:
                    starts_level = _is_level(cell[:1], beside[0][:1])
                    if not (own is right and starts_level and _is_side_heading(other, start, end)):
                        self.splices += max(len({each[0].row for each in beside}) - 1, 1)
                elif level:
                    paired.add(cell[0] if own is left else level[0][0])
                if own is left and beside and cell[-1].text[-1] in ":?":
                    self.labels += len(cell)
        self.pairs = len(paired)
        self._sentences = sum(len(c) == 1 and ends_sentence(c[0].text) for c in left + right)

    def _is_two_lists(self) -> bool:
        left, right = ([run for run in side if LIST_ITEM.match(run.text)] for side in (self.left, self.right))
        is_aligned = any(abs(a.left - b.left) < 0.3 * a.height for a, b in pairwise(right))
        return is_aligned and len(left) >= 2 and 2 * len(left + right) >= len(self.runs)

    def _is_filled(self) -> bool:
        """Returns whether both sides have many full lines of one width, as columns in any language do."""
        if min(len(self.left), len(self.right)) < _MANY_LINES:
            return False
        widths = [[run.width for run in side] for side in (self.left, self.right)]
        full = 0.85 * max(map(max, widths))
        is_wide = full > 8 * self.left[0].height and full > 2 * (self.right[0].left - self.left[0].right)
        return is_wide and all(median(side) > full for side in widths)

    def _is_out_of_step(self) -> bool:
        """Returns whether the sides are in print of different sizes, each with its own line spacing."""
        lines = [sorted({round(run.bottom, 1) for run in side}) for side in (self.left, self.right)]
        fewer = min(map(len, lines))
        if fewer < 3 or self.pairs > 0.6 * fewer:
            return False
        pitches = [median(below - above for above, below in pairwise(side)) for side in lines]
        sizes = [median(run.height for run in side) for side in (self.left, self.right)]
        return max(pitches) > 1.1 * min(pitches) and max(sizes) > 1.1 * min(sizes)


def split(runs: list[Run], depth: int = 0) -> Iterator[Part]:
    """Yields the parts of a page in reading order."""
    for gutter in _gutters(runs) if depth < _MAX_DEPTH else ():
        segments = [segment for band in _bands(runs, gutter) for segment in _segments(band, gutter)]
        if not any(is_down for _, is_down in segments):
            continue
        across: list[Run] = []
        for segment, is_down in segments:
            left, right = _sides(segment, gutter)
            if not is_down:
                across += segment
            elif aside := _aside(left, right):
                across += right if aside is left else left
                yield from (Part(part.runs, is_aside=True) for part in split(aside, depth + 1))
            else:
                for group in (across, left, right):
                    yield from split(group, depth + 1)
                across = []
        yield from split(across, depth + 1)
        return
    if runs:
        yield Part(runs)


def _gutters(runs: Sequence[Run]) -> Iterator[float]:
    """Yields the positions that lie between runs side by side. Those that part the most come first."""
    ordered = sorted(runs, key=lambda run: (run.row, run.left))
    rows = [list(row) for _, row in groupby(ordered, key=lambda run: run.row)]
    gaps = [(before.right, run.left) for row in rows for before, run in pairwise(row)]
    # The lines of two columns need not be level.
    for above, below in pairwise(rows):
        if below[0].top < above[0].bottom + 0.3 * above[0].height:
            for left, right in ((above, below), (below, above)):
                if left[-1].right < right[-1].left and not overlapping(left, right[-1].left, right[-1].right):
                    gaps.append(
                        (left[-1].right, next(run.left for run in right if run.left > left[-1].right))
                    )
    for _ in range(_MAX_GUTTERS):
        if not gaps:
            return
        starts, ends = (sorted(edges) for edges in zip(*gaps, strict=True))
        edge = max(ends, key=lambda end: bisect_left(starts, end) - bisect_left(ends, end))
        start = starts[max(bisect_left(starts, edge) - 1, 0)]
        # A line with nothing beside it may jut into the gutter.
        places = (edge - 0.01, (start + edge) / 2, start + 0.01)
        yield min(places, key=lambda place: sum(run.left < place < run.right for run in runs))
        gaps = [gap for gap in gaps if not gap[0] <= edge <= gap[1]]


def _bands(runs: Sequence[Run], gutter: float) -> list[list[Run]]:
    """Cuts the page into horizontal bands at each run that spans the gutter, such as a title."""
    bands: list[list[Run]] = [[]]
    for run in sorted(runs, key=lambda run: run.middle):
        if run.left < gutter < run.right:
            bands += [[run], []]
        else:
            bands[-1].append(run)
    return [band for band in bands if band]


def _segments(band: list[Run], gutter: float) -> Iterator[tuple[list[Run], bool]]:
    """Yields the band's stretches from the top down, each with whether its two sides are read down."""
    if not all(_sides(band, gutter)):
        yield band, False
        return
    zones = [_Zone(strip, gutter) for strip in to_strips(band, gap=0.7)]
    first = zones[0]
    if not (first.left and first.right) and first.runs[0].cell[0] not in first.runs:
        # This is the short last line of a paragraph that lies across the page.
        yield zones.pop(0).runs, False
    has_columns = any(zone.is_down for zone in zones)
    columns: list[Run] = []
    is_down = False
    for own_verdict, group in groupby(zones, key=lambda zone: zone.is_down):
        stretch = list(group)
        table = [zone for zone in stretch if zone.pairs and not zone.is_short_columns]
        rows = sum(zone.pairs + zone.labels + (len(side_by_side(zone.runs)) > 2) for zone in table)
        # Columns go on past a heading or a blank, but not past a table or a form that lies across them.
        if own_verdict or (has_columns and rows < 2):
            columns += (run for zone in stretch for run in zone.runs)
            is_down |= own_verdict
            continue
        if columns:
            yield columns, is_down
        columns, is_down = [], False
        yield from ((zone.runs, zone.is_short_columns) for zone in stretch)
    if columns:
        yield columns, is_down


def _sides(runs: Sequence[Run], gutter: float) -> tuple[list[Run], list[Run]]:
    ordered = sorted(runs, key=lambda run: run.top)
    return [run for run in ordered if run.left < gutter], [run for run in ordered if run.left >= gutter]


def _aside(left: list[Run], right: list[Run]) -> list[Run] | None:
    """Returns the side that is a panel or a boxed note, or None if one column follows the other."""
    is_cut = left[-1].in_sentence and left[-1] is left[-1].cell[-1] and not ends_sentence(left[-1].text)
    if is_cut and right[0] is right[0].cell[0] and right[0].text[0].islower():
        return None
    wraps = []
    for side in (left, right):
        inside = set(side)
        wraps.append(any(run.in_sentence and not {run.cell[0], run.cell[-1]} <= inside for run in side))
    if wraps[0] != wraps[1]:
        note = right if wraps[0] else left
        return None if note[0].in_sentence and note[0].text[0].islower() else note
    widths = [max(run.width for run in side) for side in (left, right)]
    if min(widths) > _PANEL_WIDTH * max(widths) and all(any(r.in_sentence for r in s) for s in (left, right)):
        return None
    narrow, wide = (left, right) if widths[0] < widths[1] else (right, left)
    return narrow if any(run.in_sentence for run in wide) else None


def _is_alike(run: Run, other: Run) -> bool:
    return abs(run.height - other.height) < 0.1 * run.height


def _is_level(cell: Sequence[Run], other: Sequence[Run]) -> bool:
    """Returns whether two cells are level at the top, in the middle or at the foot."""
    tolerance = 0.25 * cell[0].height
    offsets = (
        cell[0].top - other[0].top,
        cell[0].bottom - other[0].bottom,
        cell[-1].bottom - other[-1].bottom,
        (cell[0].top + cell[-1].bottom - other[0].top - other[-1].bottom) / 2,
    )
    return min(map(abs, offsets)) < tolerance


def _is_side_heading(cells: Sequence[Sequence[Run]], start: int, end: int) -> bool:
    """Returns whether a range of cells is one heading of a few lines, with blank above it and below."""
    around = [(cells[at - 1][-1], cells[at][0]) for at in (start, end) if 0 < at < len(cells)]
    return end - start <= 3 and all(below.top - above.bottom > 0.4 * above.height for above, below in around)


def _is_paragraph(side: Sequence[Run]) -> bool:
    """Returns whether a side is one evenly spaced block of running text, perhaps under a heading."""
    lines = side[1:] if len(side) > 2 and len(side[0].words) < PROSE_WORDS else side
    pitches = [below.bottom - above.bottom for above, below in pairwise(lines)]
    if not pitches or max(pitches) > 1.15 * min(pitches) or lines[-1].text[-1] in ":?":
        return False
    if fmean(len(run.words) for run in lines[:-1]) < PROSE_WORDS:
        return False
    has_stop = any(ends_sentence(run.text) for run in lines)
    breaks = [(above, below) for above, below in pairwise(lines) if not ends_sentence(above.text)]
    flows = [below.cell is above.cell or below.text[0].islower() for above, below in breaks]
    if not breaks:
        return has_stop and max(pitches) < 1.35 * lines[0].height
    return all(flows) or (has_stop and all(len(above.words) >= PROSE_WORDS for above, _ in breaks))
