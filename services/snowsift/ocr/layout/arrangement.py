"""This module puts a page's words into lines, paragraphs and reading order.

A PDF may draw its words in any order, so only their positions count.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from statistics import median
from typing import NamedTuple

from snowsift.ocr import transcripts
from snowsift.ocr.layout import asides, cells, columns, grids, tables
from snowsift.ocr.layout.runs import Run, to_rows, to_runs
from snowsift.ocr.words import Block, Row, TableRow, Word, merge_words

_LETTERHEAD = 0.12
"""A letterhead or a running foot lies within this share of the page's height."""
_MAX_NARROW_LINES, _MAX_NARROW_CHARACTERS = 4, 45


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
        return asides.insert(list(_without_letterhead_rows(body, height)), panels, comments, height)


def arrange(words: list[Word], rules: Sequence[Word] = ()) -> Layout:
    """Returns the words as paragraphs. `rules` are the page's drawn lines, which part the cells of tables."""
    layout = Layout([], [])
    if part_of := transcripts.find_parts(words):
        for part in range(4):
            layout.body.extend(_paragraphs(to_rows(word for word in words if part_of(word) == part)))
        return layout
    rows = to_rows(words)
    upright = [rule for rule in rules if rule.right - rule.left < rule.height]
    runs = to_runs(rows, upright)
    if all(len(row) == 1 for row in runs) and not any(_is_beside(a, b) for [a], [b] in pairwise(runs)):
        return Layout(_paragraphs(rows), [])
    cells.link(runs)
    grids.link(runs, upright, [rule for rule in rules if rule.right - rule.left > rule.height])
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
    # A few narrow lines would be taken for a list, so those that are known to be a sentence become one.
    wrapped = {
        below.words[0]
        for cell in cells.to_cells(runs)
        if cell[0].in_sentence and len(cell) <= _MAX_NARROW_LINES
        if max(len(run.text) for run in cell) <= _MAX_NARROW_CHARACTERS
        for above, below in pairwise(cell)
        if not above.text.endswith("-")
    }
    return [_joined(block, wrapped) for _, block in sorted(placed, key=lambda each: each[0])]


def _joined(block: Block, wrapped: Collection[Word]) -> Block:
    """Returns a block with each line that starts on one of the words joined to the line above."""
    joined = type(block)()
    for row in block:
        if not (joined and row[0] in wrapped):
            joined.append([])
        joined[-1] += row
    return joined


def _without_letterhead_rows(blocks: Sequence[Block], height: float) -> Iterator[Block]:
    """Makes one paragraph of rows that all lie in a margin, where names and addresses stand side by side."""
    for is_table, group in groupby(blocks, key=lambda block: isinstance(block, TableRow)):
        rows = list(group)
        depths = (min(row[0][0].middle, height - row[0][0].middle) for row in rows)
        has_ticks = is_table and any(word.text == "|" for row in rows for word in row[0])
        if is_table and not has_ticks and max(depths) < _LETTERHEAD * height:
            yield [line for row in rows for line in row]
        else:
            yield from rows


def _replaced(blocks: Sequence[Block], replacements: Mapping[Word, Block]) -> list[Block]:
    def lines(block: Block) -> Iterator[Row]:
        line: Row = []
        for row, following in pairwise([*block, []]):
            for word in row:
                for number, part in enumerate(replacements.get(word, [[word]])):
                    if number:
                        yield line
                        line = []
                    line += part
            # A line that lost words would look like the last of its paragraph, so it joins the next.
            is_shortened = any(replacements.get(word) == [] for word in row)
            goes_on = following and following[0].text[0].islower() and line and line[-1].text[-1] != "-"
            if not (is_shortened and goes_on):
                yield line
                line = []

    changed = (type(block)(filter(None, lines(block))) for block in blocks)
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
