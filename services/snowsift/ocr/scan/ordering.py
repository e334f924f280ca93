"""This module checks the order in which Tesseract read a page, and mends it where it loses meaning."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

from snowsift.ocr.layout import arrangement, ticks
from snowsift.ocr.layout.arrangement import Layout
from snowsift.ocr.layout.notes import Notes, fill
from snowsift.ocr.layout.runs import side_by_side
from snowsift.ocr.words import Block, Row, TableRow, Word, merge_words

_TALL = re.compile("[A-Z0-9bdfhiklt(/?!\u2610-\u2713]")
_WORD = re.compile(r"[^\W\d_]{3,}:?")
_DEEP = re.compile(r"[gjpqy(),;]")


def arrange(blocks: list[Block], notes: Notes) -> list[Block]:
    """Returns a page's paragraphs, with its fields and comments."""
    level = [[row if _is_sideways(row) else _levelled(row) for row in block] for block in blocks]
    printed = [word for block in level for row in block if not _is_sideways(row) for word in row]
    words, values, comments = fill(printed, notes)
    layout = arrangement.arrange(words)
    if words is not printed:
        sideways = [[row] for block in blocks for row in block if _is_sideways(row)]
        return layout.blocks(values, comments, notes.height) + sideways
    return _mended(blocks, level, layout).blocks({}, comments, notes.height)


def _mended(blocks: Sequence[Block], level: Sequence[Block], layout: Layout) -> Layout:
    """Returns Tesseract's paragraphs, with the layout's in place of those that it read the wrong way.

    `level` is the same paragraphs, with their words as the layout has them.
    """
    source = {word: number for number, block in enumerate(level) for word in _words(block)}
    owner = {word: number for number, block in enumerate(layout.body) for word in _words(block)}
    # Line numbers and specks are no panel.
    has_panels = sum(bool(_WORD.fullmatch(word.text)) for b in layout.panels for word in _words(b)) > 1
    in_panel = {word for block in layout.panels for word in _words(block) if has_panels}
    wrong = {source[w] for block in layout.body if _is_sure_row(block) for w in _words(block) if w in source}
    for number, block in enumerate(level):
        cuts = ((a, b) for row in block for a, b in pairwise(row) if b.left - a.right > 0.6 * b.height)
        is_spliced = any(word in in_panel for word in _words(block)) and any(
            word in owner for word in _words(block)
        )
        if is_spliced or any(_is_gutter(a, b, owner, layout.body) for a, b in cuts):
            wrong.add(number)
    # A paragraph of either reading is taken whole, so that none is torn apart.
    taken: dict[int, int] = {}
    for first in sorted(wrong):
        pending = [first]
        while pending:
            for number in {
                owner[word] for word in _words(level[pending.pop()]) if word in owner
            } - taken.keys():
                taken[number] = first
                pending += {source[word] for word in _words(layout.body[number]) if word in source}
    # A row of ticks may be read without its empty boxes.
    gone = in_panel | {word for word in source if owner.get(word) in taken}
    gone |= {word for word in source if word not in owner and ticks.EMPTY_BOX.fullmatch(word.text) and taken}
    body: list[Block] = []
    for number, (block, levelled) in enumerate(zip(blocks, level, strict=True)):
        body += (layout.body[each] for each in sorted(taken) if taken[each] == number)
        rows = (
            [word for word, twin in zip(*pair, strict=True) if twin not in gone]
            for pair in zip(block, levelled, strict=True)
        )
        if rest := [row for row in rows if row]:
            body.append(rest)
    return Layout(body, layout.panels if has_panels else [])


def _is_gutter(before: Word, word: Word, owner: dict[Word, int], body: Sequence[Block]) -> bool:
    """Returns whether two words of one line belong to two paragraphs of several lines each."""
    numbers = {owner.get(before, -1), owner.get(word, -1)} - {-1}
    return len(numbers) == 2 and all(_is_wrapped(body[number]) for number in numbers)


def _is_sure_row(block: Block) -> bool:
    """Returns whether a block is a row of a table or a form, and not two lines that happen to be level."""
    if not isinstance(block, TableRow):
        return False
    cells = side_by_side(_words(block), 0.6 * block[0][0].height)
    if sum(any(map(str.isalnum, word.text)) for word in _words(block)) < 2 or not cells[0][-1].text.strip(
        "0123456789"
    ):
        return len(cells) > 2
    has_label = any(word.text[-1] in ":?" for word in cells[0]) or any(
        ticks.is_mark(w.text) for w in _words(block)
    )
    is_value = len(cells[-1]) <= 2 or (cells[-1][0].text[0].isdigit() and len(cells[-1]) <= 4)
    return has_label or len(cells) > 2 or (len(cells) == 2 and (is_value or _is_wrapped(block)))


def _is_wrapped(block: Block) -> bool:
    return merge_words(_words(block)).height > 1.6 * block[0][0].height


def _words(block: Block) -> Row:
    return [word for row in block for word in row]


def _is_sideways(row: Row) -> bool:
    long = [word for word in row if len(word.text) > 3]
    return bool(long) and all(word.height > word.right - word.left for word in long)


def _parts(row: Row) -> Iterator[Row]:
    """Cuts a line at its wide gaps, since Tesseract joins lines of two columns that are not quite level."""
    height, start = median(word.height for word in row), 0
    for index, (before, word) in enumerate(pairwise(row), 1):
        if word.left - before.right > 1.5 * height:
            yield row[start:index]
            start = index
    yield row[start:]


def _levelled(row: Row) -> Row:
    return [word for part in _parts(row) for word in _with_font_height(part)]


def _with_font_height(row: Row) -> Row:
    """Returns the words with boxes of their font's height, as a text layer has them."""
    sizes, baselines = [], []
    for word in [word for word in row if any(map(str.isalnum, word.text))] or row:
        depth = 0.2 if _DEEP.search(word.text) else 0
        sizes.append(word.height / ((0.72 if _TALL.search(word.text) else 0.52) + depth))
        baselines.append(word.bottom - depth * sizes[-1])
    size, baseline = median(sizes), median(baselines)
    return [word._replace(top=baseline - 0.9 * size, bottom=baseline + 0.22 * size) for word in row]
