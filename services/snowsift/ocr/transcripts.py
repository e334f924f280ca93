"""This module finds the reading order of condensed transcripts.

Such a page has two columns of small pages. Their lines meet at the second column's line numbers.
"""

from collections.abc import Callable
from itertools import pairwise
from statistics import median

from snowsift.ocr.words import Block, Word

_MIN_STEPS = 15
_MAX_NUMBER = 32
_MIN_WORDS_A_LINE = 4
"""With fewer words on either side, the numbers are a column of a table."""


def in_columns(blocks: list[Block]) -> list[Block]:
    """Returns the text above the columns, each column, and the rest. Other pages stay as they are."""
    part_of = find_parts([word for block in blocks for row in block for word in row])
    if part_of is None:
        return blocks
    cut = (
        [kept for row in block if (kept := [word for word in row if part_of(word) == part])]
        for part in range(4)
        for block in blocks
    )
    return [block for block in cut if block]


def find_parts(words: list[Word]) -> Callable[[Word], int] | None:
    """Returns a function that gives a word's part of the page: 0 above, 1 left, 2 right or 3 below.

    Returns None if no line numbers run down the middle of the page.
    """
    numbers = _middle_numbers(words)
    pitches = [b.top - a.top for a, b in pairwise(numbers) if int(b.text) == int(a.text) + 1]
    if len(pitches) < max(_MIN_STEPS, 0.7 * len(numbers)):
        return None
    # A small page has its own number above its first line.
    top, bottom = numbers[0].top - 2.5 * median(pitches), numbers[-1].bottom + median(pitches) / 2
    gutter = min(number.left for number in numbers)

    def part_of(word: Word) -> int:
        x, y = (word.left + word.right) / 2, (word.top + word.bottom) / 2
        return 0 if y < top else 3 if y > bottom else 1 if x < gutter else 2

    parts = [part_of(word) for word in words if any(map(str.isalpha, word.text))]
    return part_of if min(parts.count(1), parts.count(2)) >= _MIN_WORDS_A_LINE * len(numbers) else None


def _middle_numbers(words: list[Word]) -> list[Word]:
    """Returns the small numbers that are aligned near the middle of the text, from top to bottom."""
    numbers = [w for w in words if len(w.text) <= 2 and w.text.isdecimal() and int(w.text) <= _MAX_NUMBER]
    if len(numbers) <= _MIN_STEPS:
        return []
    left, right = min(word.left for word in words), max(word.right for word in words)
    numbers = [word for word in numbers if 0.35 < (word.right - left) / (right - left or 1) < 0.65]
    edge = median([word.right for word in numbers] or [0])
    aligned = (word for word in numbers if abs(word.right - edge) < 1.5 * (word.bottom - word.top))
    return sorted(aligned, key=lambda word: word.top)
