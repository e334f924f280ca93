"""This module puts a page's words into lines, paragraphs and reading order.

A PDF may draw its words in any order, so only their positions count.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from snowsift.ocr import transcripts
from snowsift.ocr.layout import asides, cells, columns, tables
from snowsift.ocr.layout.runs import Run, to_rows, to_runs
from snowsift.ocr.words import Block, Row, Word, merge_words


class Layout(NamedTuple):
    body: list[Block]
    panels: list[Block]
    """These are the paragraphs of side panels and boxed notes."""

    def blocks(
        self, replacements: Mapping[Word, Block], comments: Sequence[Block], height: float
    ) -> list[Block]:
        """Returns all paragraphs in reading order. `height` is that of the page.

        `replacements` put any number of lines, or none, in the place of a word.
        """
        body, panels = (_replaced(blocks, replacements) if replacements else blocks for blocks in self)
        return asides.insert(body, panels, comments, height)


def arrange(words: list[Word], rules: Sequence[Word] = ()) -> Layout:
    """Returns the words as paragraphs. `rules` are the upright lines of tables, which part their cells."""
    layout = Layout([], [])
    if part_of := transcripts.find_parts(words):
        for part in range(4):
            layout.body.extend(_paragraphs(to_rows(word for word in words if part_of(word) == part)))
        return layout
    rows = to_rows(words)
    runs = to_runs(rows, rules)
    if all(len(row) == 1 for row in runs) and not any(_is_beside(a, b) for [a], [b] in pairwise(runs)):
        return Layout(_paragraphs(rows), [])
    cells.link(runs)
    for found, is_aside in columns.split([run for row in runs for run in row]):
        (layout.panels if is_aside else layout.body).extend(_blocks(found))
    return layout


def _is_beside(above: Run, below: Run) -> bool:
    return below.top < above.bottom + 0.3 * above.height and (
        above.right < below.left or below.right < above.left
    )


def _blocks(runs: Sequence[Run]) -> list[Block]:
    placed, rest = tables.extract(runs)
    placed += ((block[0][0].top, block) for block in _paragraphs(to_rows(rest)))
    return [block for _, block in sorted(placed, key=lambda each: each[0])]


def _replaced(blocks: Sequence[Block], replacements: Mapping[Word, Block]) -> list[Block]:
    def lines(row: Row) -> Iterator[Row]:
        line: Row = []
        for word in row:
            for number, part in enumerate(replacements.get(word, [[word]])):
                if number:
                    yield line
                    line = []
                line += part
        yield line

    changed = (type(block)(line for row in block for line in lines(row) if line) for block in blocks)
    return [block for block in changed if block]


def _paragraphs(rows: list[Row]) -> list[Block]:
    if not rows:
        return []
    boxes = [merge_words(row) for row in rows]
    sizes = [median(word.height for word in row) or 1 for row in rows]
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
