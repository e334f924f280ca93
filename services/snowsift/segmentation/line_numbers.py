"""This module takes the line numbers of transcripts and pleadings out of the text that they interrupt."""

from dataclasses import replace
from itertools import groupby, pairwise
from statistics import median

from snowsift.segmentation.model import Line
from snowsift.text.paragraphs import LINE_NUMBER

_MIN_COUNT = 12
_MAX_NUMBER = 32
"""Pleading paper has 25 to 32 lines. A longer count belongs to a table."""


def move(lines: list[Line]) -> list[Line]:
    """Returns the lines, with each page's line numbers moved to a dropped paragraph at its end."""
    result: list[Line] = []
    for number, group in groupby(lines, key=lambda line: line.page):
        page = list(group)
        # A condensed transcript has a second column of line numbers, down the middle.
        middle = {id(line) for line in page if line.word_boxes and 0.4 < line.word_boxes[0].right < 0.6}
        sides = ([line for line in page if (id(line) in middle) == side] for side in (False, True))
        numbered = {id(line) for side in sides for line in _numbered_lines(side)}
        if numbered & middle:
            # Each of its small pages has a number above the first line.
            firsts = (pair for pair in pairwise(page) if id(pair[1]) in numbered and _head(pair[1]) == "1")
            numbered |= {id(above) for above, _ in firsts if above.text.isdecimal()}
        moved: list[Line] = []
        for line in page:
            if id(line) not in numbered:
                result.append(line)
                continue
            count, _, rest = line.text.partition(" ")
            own, others = line.word_boxes.cut(0, 1), line.word_boxes.cut(1)
            # Real paragraphs have positive numbers, so this one is shared with none of them.
            moved.append(Line(count, number, -number, own, own[0] if own else line.box, LINE_NUMBER))
            if rest:
                box = others.bounding_box() if others else line.box
                result.append(replace(line, text=rest, word_boxes=others, box=box, spaced_text=""))
        result += moved
    return result


def _numbered_lines(page: list[Line]) -> list[Line]:
    lines = [line for line in page if len(head := _head(line)) <= 2 and head.isdecimal()]
    if edges := [line.word_boxes[0].right for line in lines if line.word_boxes]:
        margin = median(edges)
        lines = [line for line in lines if line.word_boxes and abs(line.word_boxes[0].right - margin) < 0.02]
        if margin > 0.6:
            return []
    # Without boxes, only a number on nearly every line tells a transcript from a numbered list.
    elif len(lines) < 0.8 * len(page):
        return []
    counts = [int(_head(line)) for line in lines]
    steps = sum(after == before + 1 for before, after in pairwise(counts))
    if steps < max(_MIN_COUNT, 0.7 * len(counts)) or not 20 <= median(sorted(counts)[-5:]) <= _MAX_NUMBER:
        return []
    # A line that merely starts with a number is out of step with both its neighbours.
    around = zip([-1, *counts], counts, [*counts[1:], -1], lines, strict=False)
    return [line for before, count, after, line in around if count - before == 1 or after - count == 1]


def _head(line: Line) -> str:
    return line.text[:4].partition(" ")[0]
