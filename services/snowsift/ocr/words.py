"""Words with boxes, and their way into the messages of the API."""

import re
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from snowsift.v1.common_pb2 import Box
from snowsift.v1.ocr_pb2 import Line, Paragraph

_SLICE = 1 << 16
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f]")
_SHOWN_SOFT_HYPHEN = re.compile("\xad(?=\\s*$|\\d)")
_INVISIBLE = re.compile("[\xad\u200b\u2060\ufeff\ufffe\uffff\ud800-\udfff]")
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬅ": "st", "ﬆ": "st"})


class Word(NamedTuple):
    """Edges are measured from the top left corner of the upright page, in any one unit."""

    text: str
    left: float
    top: float
    right: float
    bottom: float
    confidence: float = 1.0


Row = list[Word]
Block = list[Row]


def clean(line: str) -> str:
    """The line with one space between words, and nothing that a database refuses or a search trips on."""
    return _cleaned(line) if len(line) <= _SLICE else _cleaned_in_slices(line.rstrip())


def _cleaned_in_slices(line: str) -> str:
    """A list of all the words of an endless line would take thirty times its size."""
    parts = [" "]
    for start in range(0, len(line), _SLICE):
        following = line[start + _SLICE : start + _SLICE + 1]
        # A character at each end keeps the spaces there. A digit also keeps a soft hyphen before it shown.
        guard = "0" if following.isdecimal() or not following else "x"
        part = _cleaned(f"x{line[start : start + _SLICE]}{guard}")[1:-1]
        if part := part.lstrip(" ") if parts[-1].endswith(" ") else part:
            parts.append(part)
    parts[-1] = parts[-1].rstrip(" ")
    return "".join(parts[1:])


def _cleaned(line: str) -> str:
    if not line.isascii():
        line = _INVISIBLE.sub("", _SHOWN_SOFT_HYPHEN.sub("-", line)).translate(_LIGATURES)
    return " ".join(_CONTROLS.sub(" ", line).split())


def hull(words: Sequence[Word]) -> Word:
    """The words as one, in the box around them all."""
    texts, lefts, tops, rights, bottoms, confidences = zip(*words, strict=True)
    return Word(" ".join(texts), min(lefts), min(tops), max(rights), max(bottoms), fmean(confidences))


def to_paragraph(block: Block, width: float, height: float) -> Paragraph:
    def box(word: Word) -> Box:
        edges = (word.left / width, word.top / height, word.right / width, word.bottom / height)
        left, top, right, bottom = (min(1.0, max(0.0, edge)) for edge in edges)
        return Box(left=left, top=top, right=right, bottom=bottom)

    whole = hull([word for row in block for word in row])
    lines = [Line(text=" ".join(w.text for w in row), word_boxes=[box(w) for w in row]) for row in block]
    return Paragraph(lines=lines, box=box(whole), confidence=whole.confidence)
