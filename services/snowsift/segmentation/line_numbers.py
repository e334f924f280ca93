"""This module takes the line numbers of transcripts and pleadings out of the text that they interrupt."""

from dataclasses import replace
from itertools import groupby, pairwise
from statistics import median

from snowsift.segmentation import cues
from snowsift.segmentation.model import Line
from snowsift.text.paragraphs import FOOTER, HEADER, LINE_NUMBER

_MIN_COUNT = 12
_MIN_RUN = 5
_MAX_MARGIN_LINES = 4
_MAX_NUMBER = 32
"""Pleading paper has 25 to 32 lines. A longer count belongs to a table."""


def move(lines: list[Line]) -> list[Line]:
    """Returns the lines, with each page's line numbers moved to a dropped paragraph at its end."""
    result: list[Line] = []
    for number, group in groupby(lines, key=lambda line: line.page):
        page = list(group)
        if sum(line.text[0].isdecimal() for line in page) < _MIN_RUN:
            result += page
            continue
        # A condensed transcript has a second column of line numbers, down the middle.
        middle = {id(line) for line in page if line.word_boxes and 0.4 < line.word_boxes[0].right < 0.6}
        sides = ([line for line in page if (id(line) in middle) == side] for side in (False, True))
        numbered = {id(line) for side in sides for line in _numbered_lines(side)}
        if page[0].box is None and (runs := _counted_runs(page)):
            numbered |= {id(page[at]) for run in runs for at in run}
            if any(" " in page[at].text for run in runs for at in run):
                _mark_margins(page, [at for at, line in enumerate(page) if id(line) in numbered])
            # The page's own number follows a column of them.
            after = (page[run[-1] : run[-1] + 2] for run in runs)
            numbered |= {id(pair[-1]) for pair in after if all(line.text.isdecimal() for line in pair)}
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


def _counted_runs(page: list[Line]) -> list[list[int]]:
    """Returns the places of lines whose numbers count up through running text, or in a column of their own.

    That finds them on a short page, and among other lines.
    """
    runs: list[list[int]] = []
    last = 0
    for at, line in enumerate(page):
        if len(head := _head(line)) <= 2 and head.isdecimal() and int(head) <= _MAX_NUMBER:
            # A quotation is single-spaced, so some of its lines have no number.
            if runs and int(head) == last + 1 and at - runs[-1][-1] <= 3:
                runs[-1].append(at)
            else:
                runs.append([at])
            last = int(head)
    return [run for run in runs if len(run) >= _MIN_RUN and _counts_lines([page[at] for at in run])]


def _counts_lines(lines: list[Line]) -> bool:
    """Returns whether the numbers are no list's or table's, since sentences or speeches run past them."""
    texts = [text for line in lines if (text := line.text.partition(" ")[2])]
    if not texts:
        return lines[0].text == "1" and len(lines) >= 20
    cuts = sum(cues.is_unfinished(above) and cues.is_prose(above) for above in texts[:-1])
    return cuts + sum(text.startswith(("Q. ", "A. ", "Q: ", "A: ")) for text in texts) >= max(
        2, len(texts) / 8
    )


def _mark_margins(page: list[Line], numbered: list[int]) -> None:
    """Marks the few short lines above and below the numbered ones, where all of the text has numbers."""
    first, last = numbered[0], numbered[-1]
    for side, lines in ((HEADER, page[:first] * (_head(page[first]) == "1")), (FOOTER, page[last + 1 :])):
        is_text = any(map(_is_text, lines))
        if (
            len(lines) <= _MAX_MARGIN_LINES
            and not is_text
            and (side == HEADER or int(_head(page[last])) >= 20)
        ):
            for line in lines:
                line.drop_reason = side


def _is_text(line: Line) -> bool:
    text = line.text
    return cues.is_prose(text) or cues.has_verb(text) or cues.ends_sentence(text) or cues.has_label(text)


def _head(line: Line) -> str:
    return line.text[:4].partition(" ")[0]
