"""A document as lines, which is what the filter and the joining work on."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter

from snowsift.v1.common_pb2 import Box
from snowsift.v1.ocr_pb2 import Page

# Pages may come from any client, and PostgreSQL refuses NUL.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f]")
_EDGES = attrgetter("left", "top", "right", "bottom")


@dataclass(slots=True)
class Line:
    text: str
    """Never empty, with one space between words."""
    page: int
    paragraph: int
    """The lines of a paragraph share this number."""
    word_boxes: Sequence[Box] = ()
    """One for each word, or none."""
    box: Box | None = None
    """Around the line, or around its paragraph when the words have no boxes."""
    drop_reason: str = ""
    overruled_reason: str = ""
    """The rules' reason to drop a line that a trained filter keeps."""
    footnote: bool = False
    """Whether it was lifted out of a sentence, and now stands after it."""


def to_lines(pages: Iterable[Page]) -> list[Line]:
    lines: list[Line] = []
    count = 0
    for page in pages:
        number = max(page.number, 1)
        for paragraph in page.paragraphs:
            count += 1
            around = paragraph.box if paragraph.HasField("box") else None
            for line in paragraph.lines:
                if words := _CONTROLS.sub(" ", line.text).split():
                    boxes = line.word_boxes if len(line.word_boxes) == len(words) else ()
                    lines.append(
                        Line(" ".join(words), number, count, boxes, hull(boxes) if boxes else around)
                    )
    return lines


def hull(boxes: Sequence[Box]) -> Box:
    if len(boxes) == 1:
        return boxes[0]
    lefts, tops, rights, bottoms = zip(*map(_EDGES, boxes), strict=True)
    return Box(left=min(lefts), top=min(tops), right=max(rights), bottom=max(bottoms))
