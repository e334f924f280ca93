"""This module defines words with boxes, and converts them to the paragraphs of the API."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from snowsift.v1.common_pb2 import Box
from snowsift.v1.ocr_pb2 import Line, Paragraph

RAISED = str.maketrans("0123456789+-\u2212\u2013", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻")


class Word(NamedTuple):
    """A Word's edges are measured from the top left corner of the upright page, in any one unit."""

    text: str
    left: float
    top: float
    right: float
    bottom: float
    confidence: float = 1.0

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def middle(self) -> float:
        """Returns the position halfway between the top and the bottom."""
        return (self.top + self.bottom) / 2

    @property
    def centre(self) -> float:
        """Returns the position halfway between the left and the right."""
        return (self.left + self.right) / 2

    def holds(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.top <= y <= self.bottom


Row = list[Word]
Block = list[Row]


class TableRow(Block):
    """A TableRow is a block that holds one row of a table or of a form."""


def merge_words(words: Sequence[Word]) -> Word:
    """Returns the words as a single one, whose box encloses them all."""
    texts, lefts, tops, rights, bottoms, confidences = zip(*words, strict=True)
    return Word(" ".join(texts), min(lefts), min(tops), max(rights), max(bottoms), fmean(confidences))


def to_paragraph(block: Block, width: float, height: float) -> Paragraph:
    def box(word: Word) -> Box:
        _, left, top, right, bottom, _ = word
        if not (0 <= left <= right <= width and 0 <= top <= bottom <= height):
            left, right = (min(width, max(0.0, edge)) for edge in (left, right))
            top, bottom = (min(height, max(0.0, edge)) for edge in (top, bottom))
        return Box(left=left / width, top=top / height, right=right / width, bottom=bottom / height)

    whole = merge_words([word for row in block for word in row])
    lines = [Line(text=" ".join(w.text for w in row), word_boxes=[box(w) for w in row]) for row in block]
    kind = Paragraph.KIND_TABLE_ROW if isinstance(block, TableRow) else Paragraph.KIND_UNSPECIFIED
    return Paragraph(lines=lines, box=box(whole), confidence=whole.confidence, kind=kind)
