"""This module finds a scan's ticks and check boxes by their shape. Tesseract drops or misreads them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from snowsift.documents.readers.flow import CHECKBOXES
from snowsift.ocr.layout.notes import WordIndex
from snowsift.ocr.layout.runs import side_by_side
from snowsift.ocr.words import Block, Word

_MISREAD_BOX = re.compile(r"\[.{0,2}\]?|[OCL(1][\])J]|O[oO]?|[\xa9\xae@\u2122]")
_MISREAD_START = re.compile(r"^.{1,3}?(?=[A-Z][a-z])")
_HEADING = re.compile(r"\W?[A-Z][A-Za-z/]*\W?")
_MAX_MARKS = 1000


def mend(blocks: list[Block], image: Image) -> list[Block]:
    """Returns the paragraphs with a sign for each mark, in place of whatever Tesseract read there."""
    words = [word for block in blocks for row in block for word in row]
    heights = [word.height for word in words if len(word.text) > 2]
    if not heights or not _may_be_form(blocks, size := median(heights)):
        return blocks
    page = WordIndex(words, image.height)
    changes: dict[Word, list[Word]] = {}
    added: dict[Word, list[Word]] = defaultdict(list)
    found: list[Word] = []
    for box, ink in _lone_shapes(image, size):
        if len(found) == _MAX_MARKS or any(each.holds(box.centre, box.middle) for each in found):
            continue
        level = page.between(box.top - 0.3 * size, box.bottom + 0.3 * size)
        over = [word for word in level if word.left < box.right and box.left < word.right]
        near = [word for word in level if word.left < box.right + size and box.left - size < word.right]
        is_misread = all(len(word.text) <= 2 and not word.text.isdecimal() for word in near)
        if sign := _box_sign(ink) or (_tick_sign(ink) if near == over and is_misread else ""):
            for word in over:
                label = _MISREAD_START.sub("", word.text) if word.right > box.right + size else ""
                changes[word] = [word._replace(text=label, left=box.right + size / 4)] if label else []
            # A row that has no words is arranged by the word nearest to it.
            host = min(
                level or words,
                key=lambda word: abs(word.centre - box.centre) + 9 * abs(word.middle - box.middle),
            )
            found.append(box._replace(text=sign))
            added[host].append(found[-1])
    changes |= {host: changes.get(host, [host]) + signs for host, signs in added.items()}
    rows = ([[new for word in row for new in changes.get(word, [word])] for row in block] for block in blocks)
    kept = ([sorted(row, key=lambda word: word.left) for row in block if row] for block in rows)
    return [block for block in kept if block] if changes else blocks


def _may_be_form(blocks: Sequence[Block], size: float) -> bool:
    """Returns whether the page seems to have boxes, or short headings side by side."""
    rows = [row for block in blocks for row in block]
    texts = [word.text for row in rows for word in row]
    if sum(bool(_MISREAD_BOX.fullmatch(text)) for text in texts) >= 2 or {"Yes", "YES"} & set(texts):
        return True
    cells = (cell for row in rows for cell in side_by_side(row, 2 * size))
    middles = sorted(cell[0].middle for cell in cells if len(cell) <= 3 and _HEADING.fullmatch(cell[0].text))
    return any(below - above < size / 2 for above, below in pairwise(middles))


def _lone_shapes(image: Image, size: float) -> Iterator[tuple[Word, NDArray[np.bool_]]]:
    """Yields the box and the ink of each shape of about a letter's size that has blank on both sides."""
    from scipy import ndimage

    ink = np.asarray(image) < 170
    labels, _ = ndimage.label(ink, structure=np.ones((3, 3)))
    space = max(round(size / 5), 2)
    for rows, columns in ndimage.find_objects(labels):
        box = Word("", columns.start, rows.start, columns.stop, rows.stop)
        sides = box.height, box.right - box.left
        if max(0.5 * size, 8) < min(sides) and max(sides) < min(2.5 * size, 1.8 * min(sides)):
            wider = ink[rows, max(columns.start - space, 0) : columns.stop + space]
            if wider.sum() == ink[rows, columns].sum():
                yield box, ink[rows, columns]


def _box_sign(ink: NDArray[np.bool_]) -> str:
    height, width = ink.shape
    rim = height // 10 + 1
    sides = (ink[:rim].any(0), ink[-rim:].any(0), ink[:, :rim].any(1), ink[:, -rim:].any(1))
    if not 0.87 < height / width < 1.15 or min(side.mean() for side in sides) < 0.88 or ink.mean() > 0.93:
        return ""
    return CHECKBOXES[bool(ink[height // 4 : -height // 4, width // 4 : -width // 4].mean() > 0.1)]


def _tick_sign(ink: NDArray[np.bool_]) -> str:
    rows, columns = np.nonzero(ink)
    y, x = rows / (ink.shape[0] - 1), columns / (ink.shape[1] - 1)
    corners = [((y > 0.5) == low) & ((x > 0.5) == right) for low in (False, True) for right in (False, True)]
    on_diagonal = np.minimum(abs(x - y), abs(x + y - 1)) < 0.28
    if on_diagonal.mean() > 0.93 and min(map(np.mean, corners)) > 0.15:
        return "X"
    # A tick has a short arm on the left, its lowest point left of the middle, and a long arm on the right.
    is_tick = x[y < 0.15].min() > 0.55 and 0.25 < y[x < 0.1].mean() < 0.85 and 0.1 < x[y > 0.9].mean() < 0.55
    return "\u2713" if is_tick and not ((x > 0.75) & (y > 0.65)).any() else ""
