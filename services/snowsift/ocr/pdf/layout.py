"""This module puts the words of a text layer into lines, paragraphs and reading order.

A PDF may draw its words in any order, so only their positions count.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from snowsift.ocr import transcripts
from snowsift.ocr.words import Block, Row, Word, merge_words

_MIN_PROSE_WORDS = 4
"""Shorter runs side by side are a table or a form, which is read across and not down."""

_MIN_COLUMN_LINES = 3
_MAX_DEPTH = 4


class _Run(NamedTuple):
    """A run is a group of words on one line with no wide gap between them."""

    words: Row
    box: Word


def arrange(words: list[Word]) -> list[Block]:
    """Returns the words as paragraphs, in reading order."""
    if part_of := transcripts.find_parts(words):
        parts = [[word for word in words if part_of(word) == part] for part in range(4)]
    else:
        runs = [run for row in _rows(words) for run in _runs(row)]
        parts = [[word for run in column for word in run.words] for column in _columns(runs)]
    return [block for part in parts if part for block in _paragraphs(_rows(part))]


def _height(word: Word) -> float:
    return word.bottom - word.top


def _middle(word: Word) -> float:
    return (word.top + word.bottom) / 2


def _rows(words: list[Word]) -> list[Row]:
    rows: list[Row] = []
    for word in sorted(words, key=_middle):
        # The tolerance takes in a superscript, but not the next line.
        if (
            rows
            and _middle(word) - _middle(rows[-1][-1]) < 0.5 * min(_height(word), _height(rows[-1][-1]))
            and (_middle(word) - _middle(rows[-1][0]) < 0.7 * _height(word))
        ):
            rows[-1].append(word)
        else:
            rows.append([word])
    return [sorted(row, key=lambda word: word.left) for row in rows]


def _runs(row: Row) -> list[_Run]:
    groups = [[row[0]]]
    for before, word in pairwise(row):
        if word.left - before.right > 0.9 * _height(word):
            groups.append([])
        groups[-1].append(word)
    return [_Run(group, merge_words(group)) for group in groups]


def _columns(runs: list[_Run], depth: int = 0) -> Iterator[list[_Run]]:
    """Yields groups of runs in reading order. Each group is read from top to bottom."""
    starts = Counter(round(run.box.left) for run in runs if len(run.words) >= _MIN_PROSE_WORDS)
    for edge, _ in starts.most_common(6) if depth < _MAX_DEPTH else ():
        gutter = edge - 2
        bands = _bands(runs, gutter)
        if not any(_has_columns(band, gutter) for band in bands):
            continue
        across: list[_Run] = []
        for band in bands:
            if _has_columns(band, gutter):
                yield from _columns(across, depth + 1)
                yield from _columns([run for run in band if run.box.left < gutter], depth + 1)
                yield from _columns([run for run in band if run.box.left >= gutter], depth + 1)
                across = []
            else:
                across += band
        yield from _columns(across, depth + 1)
        return
    yield runs


def _bands(runs: list[_Run], gutter: float) -> list[list[_Run]]:
    """Cuts the page into horizontal bands at each run that spans the gutter, such as a title."""
    bands: list[list[_Run]] = [[]]
    for run in sorted(runs, key=lambda run: _middle(run.box)):
        if run.box.left < gutter < run.box.right:
            bands += [[run], []]
        else:
            bands[-1].append(run)
    return bands


def _has_columns(band: list[_Run], gutter: float) -> bool:
    prose = [run.box for run in band if len(run.words) >= _MIN_PROSE_WORDS]
    left = [box for box in prose if box.left < gutter]
    right = [box for box in prose if box.left >= gutter]
    if min(len(left), len(right)) < _MIN_COLUMN_LINES or len(prose) < len(band) / 3:
        return False
    return left[0].top < right[-1].bottom and right[0].top < left[-1].bottom


def _paragraphs(rows: list[Row]) -> list[Block]:
    boxes = [merge_words(row) for row in rows]
    sizes = [median(map(_height, row)) for row in rows]
    baselines = [median(word.bottom for word in row) for row in rows]
    # A pitch is the distance between baselines, in line heights. The usual one is taken from the closer
    # lines, so that double spacing is not mistaken for paragraph breaks.
    pitches = [
        (below - above) / size for (above, below), size in zip(pairwise(baselines), sizes[1:], strict=True)
    ]
    usual = min(max(sorted(pitches)[len(pitches) // 4], 0.9), 2.2) if pitches else 0
    margin = max(box.right for box in boxes)

    blocks = [[rows[0]]]
    for index, pitch in enumerate(pitches, 1):
        above, here, size = boxes[index - 1], boxes[index], sizes[index]
        resized = abs(size - sizes[index - 1]) > 0.2 * size
        # After a full line, an indent is the hanging one of a list item.
        indented = here.left - above.left > 0.7 * size and above.right < margin - 2 * size
        if pitch > 1.25 * usual or resized or (indented and not here.text[0].islower()):
            blocks.append([])
        blocks[-1].append(rows[index])
    return blocks
