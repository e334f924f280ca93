"""This module adds what was written on a page to its words: filled fields, and comments."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from statistics import median
from typing import NamedTuple

from snowsift.ocr.layout import ticks
from snowsift.ocr.layout.runs import side_by_side, to_rows
from snowsift.ocr.words import Block, Row, Word, merge_words
from snowsift.text.cleaning import clean

_BLANK = re.compile(r"_{2,}|\.{4,}|\u2026{2,}")
_LABEL_ENDS = (":", "?")
_MAX_LABEL_WORDS = 8
_MARGIN = 0.17


class Kind(Enum):
    FIELD = auto()
    FREE_TEXT = auto()
    """Text that is typed onto the page is a field if it follows a label, and else a comment."""
    INSERTION = auto()
    OVERFLOW = auto()
    """This is printed text, of which a box shows only a part."""
    COMMENT = auto()
    STRIKE = auto()


@dataclass(frozen=True)
class Note:
    kind: Kind
    text: str
    boxes: Sequence[Word]
    """There is one box, or one on each line of the text that the note marks."""

    @property
    def box(self) -> Word:
        return merge_words(self.boxes)


@dataclass(frozen=True)
class Notes:
    """A Notes holds what was written on a page, and the page's size in the same unit."""

    items: Sequence[Note]
    width: float
    height: float

    def turned(self, degrees: float, width: float | None = None) -> "Notes":
        """Returns the notes on the page after it is rotated clockwise, and scaled to a width."""
        cos, sin = (round(each(math.radians(degrees)), 9) for each in (math.cos, math.sin))
        across = abs(self.width * cos) + abs(self.height * sin)
        down = abs(self.width * sin) + abs(self.height * cos)
        scale = (width or across) / across

        def turn(box: Word) -> Word:
            x, y = box.centre - self.width / 2, box.middle - self.height / 2
            x, y = x * cos - y * sin + across / 2, x * sin + y * cos + down / 2
            dx, dy = ((box.right - box.left) / 2, box.height / 2)[:: 1 if abs(cos) > abs(sin) else -1]
            return Word("", *(scale * edge for edge in (x - dx, y - dy, x + dx, y + dy)))

        items = [replace(note, boxes=[turn(box) for box in note.boxes]) for note in self.items]
        return Notes(items, across * scale, down * scale)


class WordIndex:
    """A WordIndex holds a page's words so that those in an area are quickly found."""

    def __init__(self, words: Iterable[Word], page_height: float) -> None:
        self._words = sorted(words, key=lambda word: word.middle)
        self._middles = [word.middle for word in self._words]
        self.line = median([word.height for word in self._words] or [page_height / 66])
        """This is the usual height of a line."""

    def between(self, top: float, bottom: float) -> list[Word]:
        return self._words[bisect_left(self._middles, top) : bisect_right(self._middles, bottom)]

    def inside(self, box: Word) -> list[Word]:
        words = (word for word in self.between(box.top, box.bottom) if box.left <= word.centre <= box.right)
        return [word for row in to_rows(words) for word in row]


class FilledPage(NamedTuple):
    words: list[Word]
    """These are the printed words, and one on the line of each field's label, which stands for the field."""
    values: dict[Word, Block]
    """These replace the words that stand for fields, once the page is arranged."""
    comments: list[Block]


def fill(words: list[Word], notes: Notes) -> FilledPage:
    page = WordIndex(words if notes.items else [], notes.height)
    fields: list[Note] = []
    comments: list[Block] = []
    for note in notes.items:
        # Some programs copy the marked text into a note, and some print a field's value under the field.
        printed = "".join(word.text for box in note.boxes for word in page.inside(box))
        if not clean(note.text) or (_letters(note.text) and _letters(printed) == _letters(note.text)):
            continue
        if note.kind in (Kind.FIELD, Kind.INSERTION, Kind.OVERFLOW) or (
            note.kind == Kind.FREE_TEXT and _fills_in(note, page)
        ):
            fields.append(note)
        elif note.kind != Kind.STRIKE or _letters(note.text) not in _letters(printed):
            comments.append(_typeset(note.text, _off_the_margins(note.box, notes.height), page.line))
    values: dict[Word, Block] = {}
    if fields:
        words = _without_blanks(words, fields, page)
        page, boxes = WordIndex(words, notes.height), WordIndex((note.box for note in fields), notes.height)
        for number, note in enumerate(fields):
            if ticks.is_mark(text := note.text.strip()):
                words.append(_place(note, page, boxes)._replace(text=text))
            else:
                words.append(_place(note, page, boxes)._replace(text=f"{ticks.PLACEHOLDER}{number}"))
                values[words[-1]] = _typeset(note.text, note.box, page.line)
    return FilledPage(words, values, comments)


def _off_the_margins(box: Word, height: float) -> Word:
    """Moves a comment's box from the top or the foot of the page, where it would be dropped as a header."""
    first, last = _MARGIN * height, (1 - _MARGIN) * height
    top = max(first, min(box.top, last - box.height))
    return box._replace(top=top, bottom=min(top + box.height, last))


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def _fills_in(note: Note, page: WordIndex) -> bool:
    """Returns whether free text is a tick, or stands on a blank or just after a label."""
    box = note.box
    level = page.between(box.top - 0.2 * page.line, box.bottom + 0.2 * page.line)
    before = max(
        (word for word in level if word.left < box.left + page.line), key=lambda w: w.right, default=None
    )
    if before is None or ticks.is_mark(note.text.strip()):
        return ticks.is_mark(note.text.strip())
    is_label = before.text.endswith(_LABEL_ENDS) and box.left - before.right < 15 * page.line
    return is_label or (bool(_BLANK.search(before.text)) and before.right > box.left)


def _without_blanks(words: Sequence[Word], fields: Sequence[Note], page: WordIndex) -> list[Word]:
    """Returns the words without the printed blanks and boxes that the fields lie on."""
    changed: dict[Word, list[Word]] = {}
    for note in fields:
        box, is_box = note.box, ticks.is_mark(note.text.strip())
        for word in page.between(box.top - 0.3 * page.line, box.bottom + 0.3 * page.line):
            if is_box and box.left <= word.centre <= box.right and not _letters(word.text)[1:]:
                changed[word] = []
            elif word.left < box.right and box.left < word.right and _BLANK.search(word.text):
                step = (word.right - word.left) / len(word.text)
                parts = re.finditer(r"\S+", _BLANK.sub(lambda blank: " " * len(blank[0]), word.text))
                changed[word] = [
                    word._replace(
                        text=p[0], left=word.left + step * p.start(), right=word.left + step * p.end()
                    )
                    for p in parts
                ]
    return [part for word in words for part in changed.get(word, [word])]


def _place(note: Note, page: WordIndex, fields: WordIndex) -> Word:
    """Returns the box that stands for a field while the page is arranged. It is on its label's line."""
    box, line = note.box, page.line
    if note.kind == Kind.INSERTION:
        box = box._replace(left=box.centre, right=box.centre, top=box.top - 0.5 * line)
    level = page.between(box.top - 0.2 * line, box.bottom + 0.2 * line)
    others = [other for other in fields.between(box.top, box.bottom) if other.right <= box.left + 0.5 * line]
    start = max((other.right for other in others if other != box), default=-math.inf)
    before = [word for word in level if start <= word.centre <= box.left]
    after = [word for word in level if box.right <= word.centre and word.left < box.right + 2 * line]
    is_text = note.kind == Kind.FIELD and not ticks.is_mark(note.text.strip())
    if is_text and not before and not after and (label := _label_over_or_under(box, page, fields)):
        left = label.right + 0.2 * line
        return label._replace(left=left, right=max(left, box.right))
    if box.height > 2.2 * line:
        ends = [row[-1] for row in to_rows(before)]
        top = box._replace(bottom=box.top + line)
        beside = next((end for end in ends if end.text.endswith(_LABEL_ENDS)), ends[0] if ends else top)
    else:
        near = [word for word in level if word.centre <= box.left] + after
        own = box._replace(top=box.middle - line / 2, bottom=box.middle + line / 2)
        beside = min(near, key=lambda word: _distance(word, box), default=own)
    return box._replace(top=beside.top, bottom=beside.bottom)


def _distance(word: Word, box: Word) -> float:
    return max(word.left - box.right, box.left - word.right, 0) + 2 * abs(word.middle - box.middle)


def _label_over_or_under(box: Word, page: WordIndex, fields: WordIndex) -> Word | None:
    """Returns the label that stands over a field or under it, unless it heads a column of fields."""
    line = page.line

    def label(top: float, bottom: float) -> Iterator[Word]:
        for row in to_rows(page.between(top, bottom)):
            for phrase in side_by_side(row, 0.9 * line):
                whole = merge_words(phrase)
                is_short = len(phrase) <= _MAX_LABEL_WORDS and not whole.text.endswith(".")
                if abs(whole.left - box.left) < 1.5 * line and (is_short or whole.text.endswith(_LABEL_ENDS)):
                    yield whole

    over = [*label(box.top - 1.6 * line, box.top + min(0.8 * line, box.height / 3))][-1:]
    under = [*label(box.bottom, box.bottom + 1.2 * line)][:1]
    column = [
        other
        for other in fields.between(box.top - 1.5 * line, box.bottom + 1.5 * line)
        if other != box and abs(other.left - box.left) < line
    ]
    if any(other.top > box.top for other in column) and not under:
        return None
    if under and not under[0].text.endswith(_LABEL_ENDS) and under[0].height <= line:
        gap_over = box.top - over[0].bottom if over else 0.8 * line
        if under[0].top - box.bottom + 0.3 * line < gap_over:
            return under[0]
    if not over:
        return None
    # A label that has a field after it on its own line belongs to that one.
    level = fields.between(over[0].top, over[0].bottom)
    return None if any(box.left < other.left < box.right and other != box for other in level) else over[0]


def _typeset(text: str, box: Word, line: float) -> Block:
    """Returns the lines of a text, with its words spread over a box."""
    lines = [cleaned for each in text.splitlines() if (cleaned := clean(each))]
    height = min(line, box.height / len(lines))
    block: Block = []
    for number, each in enumerate(lines):
        top = (
            box.top + number * height if len(lines) > 1 or box.height > 2 * line else box.middle - height / 2
        )
        step = min(0.45 * line, (box.right - box.left) / len(each))
        row: Row = [
            Word(word[0], box.left + step * word.start(), top, box.left + step * word.end(), top + height)
            for word in re.finditer(r"\S+", each)
        ]
        block.append(row)
    return block
