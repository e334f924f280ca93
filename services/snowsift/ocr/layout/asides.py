"""This module finds places for side panels and comments at which they cut no sentence.

The last sentence of a page may go on overleaf, so the page's end is not always such a place.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from snowsift.ocr.layout.cells import PROSE_WORDS, ends_sentence
from snowsift.ocr.words import Block, TableRow, Word, merge_words

_MARGIN = 0.07
"""Running heads and feet lie in this share of the page's height, and interrupt a sentence themselves."""
_LAST_WORD = re.compile(r"[a-z]{4}[.!?]$")
_MAX_COMPARISONS = 250_000


def insert(
    body: list[Block], panels: Sequence[Block], comments: Sequence[Block], height: float
) -> list[Block]:
    """Returns the body with the panels at its last free place, and each comment at the next one."""
    if not body or not (panels or comments):
        return [*body, *panels, *comments]
    if not (places := _free_places(body, height)):
        body = _cut_after_a_sentence(body)
        places = _free_places(body, height) or [len(body) if body[0][0][0].text.islower() else 0]
    boxes = [_box(block) for block in body] if len(body) * len(comments) < _MAX_COMPARISONS else []
    after: dict[int, list[Block]] = {}
    for comment in comments:
        own = _box(comment)
        nearest = min(range(len(boxes)), key=lambda at: _distance(boxes[at], own), default=len(body))
        place = places[min(bisect_left(places, nearest + 1), len(places) - 1)]
        after.setdefault(place, []).append(comment)
    after.setdefault(places[-1], []).extend(panels)
    return [*after.get(0, []), *(b for at, block in enumerate(body, 1) for b in (block, *after.get(at, [])))]


def _free_places(body: Sequence[Block], height: float) -> list[int]:
    """Returns the indices before which a paragraph may be put."""
    usual = median(word.height for block in body for row in block for word in row)
    places: list[int] = []
    is_open = False
    for index, block in enumerate(body):
        box = _box(block)
        in_margin = box.bottom < _MARGIN * height or box.top > (1 - _MARGIN) * height
        if in_margin or block[0][0].height < 0.85 * usual:
            continue
        if isinstance(block, TableRow) and len(block) == 1:
            is_open = False
        elif max(map(len, block)) > PROSE_WORDS:
            is_open = not ends_sentence(box.text)
            if not is_open:
                places.append(index + 1)
        elif ends_sentence(box.text):
            is_open = False
            places.append(index + 1)
    # What follows the last sentence, such as a signature, is kept together.
    if not is_open:
        last = max(
            (at for at, block in enumerate(body) if block[0][0].top < (1 - _MARGIN) * height), default=-1
        )
        places = [place for place in places[:-1] if place <= last] + [max([last + 1, *places[-1:]])]
    return places


def _cut_after_a_sentence(body: list[Block]) -> list[Block]:
    """Cuts the longest paragraph after its last whole sentence."""
    index = max(range(len(body)), key=lambda at: sum(map(len, body[at])))
    block = body[index]
    words = [(number, at, word) for number, row in enumerate(block) for at, word in enumerate(row)]
    for (number, at, word), (_, _, following) in reversed(list(pairwise(words))):
        if _LAST_WORD.search(word.text) and following.text[0].isupper():
            head, tail = block[number][: at + 1], block[number][at + 1 :]
            # What is left of the line joins the next, or it would look like a heading.
            rest = block[number + 1 :] or [[]]
            halves = [[*block[:number], head], [tail + rest[0], *rest[1:]]]
            return [*body[:index], *halves, *body[index + 1 :]]
    return body


def _box(block: Block) -> Word:
    return merge_words([word for row in block for word in row])


def _distance(box: Word, comment: Word) -> float:
    """Returns how far a paragraph lies from the end of a comment. Lying level with it counts most."""
    down = max(box.top - comment.bottom, comment.bottom - box.bottom, 0)
    return 3 * down + max(box.left - comment.right, comment.left - box.right, 0)
