"""This module spells the check boxes, ticks and bullets that a PDF draws as shapes.

Word and browsers print them so. "Yes No" would otherwise not tell which was ticked.
"""

from collections.abc import Sequence

from snowsift.documents.readers.flow import CHECKBOXES
from snowsift.ocr.layout import ticks
from snowsift.ocr.layout.notes import WordIndex
from snowsift.ocr.pdf.graphics import Mark, Shape
from snowsift.ocr.pdf.pieces import Frame
from snowsift.ocr.words import Word

_MAX_SHAPES = 600
"""More small shapes than this are the points of a chart, or letters."""


def add(words: list[Word], marks: Sequence[Mark], frame: Frame) -> list[Word]:
    """Returns the words, with a sign for each mark that is level with a line of them."""
    if not 0 < len(marks) <= _MAX_SHAPES:
        return words
    page = WordIndex(words, frame.size[1])
    shapes = {frame.box(mark.edges)._replace(text=mark.shape.name): mark.shape for mark in marks}
    others = WordIndex(shapes, frame.size[1])
    added: list[Word] = []
    removed: set[Word] = set()
    done: set[Word] = set()
    for box in sorted(shapes, key=lambda box: (shapes[box] != Shape.OUTLINE, -box.height)):
        level = page.between(box.middle - 0.6 * page.line, box.middle + 0.6 * page.line)
        if box in done or not level:
            continue
        inside = [other for other in others.inside(box) if other != box and other.height < 1.3 * box.height]
        done.update(inside)
        typed = [word for word in level if word.left < box.right - 1 and box.left + 1 < word.right]
        beside = min(level, key=lambda word: max(word.left - box.right, box.left - word.right))
        is_ticked = any(shapes[each] == Shape.STROKE or each.height < 0.7 * box.height for each in inside)
        is_sized = 0.45 < box.height / beside.height < 1.7
        # The cells for a date's digits touch one another.
        wider = box._replace(left=2 * box.left - box.right, right=2 * box.right - box.left)
        is_alone = all(each == box or each in inside for each in others.inside(wider))
        if not is_alone or not all(ticks.TICK.fullmatch(word.text) for word in typed):
            continue
        if is_sized and (shapes[box] == Shape.OUTLINE or (shapes[box] == Shape.SOLID and is_ticked)):
            sign = CHECKBOXES[is_ticked or bool(typed)]
        elif is_sized and shapes[box] == Shape.STROKE and (inside or box.right - box.left > 0.7 * box.height):
            sign = "\u2713"
        elif shapes[box] == Shape.SOLID and box.height < 0.45 * beside.height and _opens_item(box, level):
            sign = "\u2022"
        else:
            continue
        removed.update(typed)
        added.append(Word(sign, box.left, beside.top, box.right, beside.bottom))
    return [word for word in words if word not in removed] + added


def _opens_item(dot: Word, level: Sequence[Word]) -> bool:
    is_first = not any(0 <= dot.left - word.right < word.height for word in level)
    return is_first and any(0 < word.left - dot.right < 1.5 * word.height for word in level)
