"""This module defines words with boxes, and converts them to the paragraphs of the API."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from snowsift.v1.common_pb2 import Box
from snowsift.v1.ocr_pb2 import Line, Paragraph


class Word(NamedTuple):
    """A Word's edges are measured from the top left corner of the upright page, in any one unit."""

    text: str
    left: float
    top: float
    right: float
    bottom: float
    confidence: float = 1.0


Row = list[Word]
Block = list[Row]


def merge_words(words: Sequence[Word]) -> Word:
    """Returns the words as a single one, whose box encloses them all."""
    texts, lefts, tops, rights, bottoms, confidences = zip(*words, strict=True)
    return Word(" ".join(texts), min(lefts), min(tops), max(rights), max(bottoms), fmean(confidences))


def to_paragraph(block: Block, width: float, height: float) -> Paragraph:
    def box(word: Word) -> Box:
        edges = (word.left / width, word.top / height, word.right / width, word.bottom / height)
        left, top, right, bottom = (min(1.0, max(0.0, edge)) for edge in edges)
        return Box(left=left, top=top, right=right, bottom=bottom)

    whole = merge_words([word for row in block for word in row])
    lines = [Line(text=" ".join(w.text for w in row), word_boxes=[box(w) for w in row]) for row in block]
    return Paragraph(lines=lines, box=box(whole), confidence=whole.confidence)
