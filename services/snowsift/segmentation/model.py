"""This module turns a document's pages into lines, which the other steps of segmentation work on."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from snowsift import limits
from snowsift.documents import refusals
from snowsift.segmentation import cues
from snowsift.segmentation.boxes import NO_BOXES, Box, Boxes
from snowsift.v1.ocr_pb2 import Page, Paragraph

# Pages may come from any client, and PostgreSQL refuses NUL.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f]")

MAX_SENTENCE_CHARACTERS = 2000

Span = tuple[int, int]


@dataclass(slots=True)
class Line:
    text: str
    """The text is never empty, and has one space between words."""
    page: int
    paragraph: int
    """The lines of a paragraph share this number."""
    word_boxes: Boxes = NO_BOXES
    """There is one box for each word, or none at all."""
    box: Box | None = None
    """This box is around the line, or around its paragraph if the words have no boxes."""
    drop_reason: str = ""
    overruled_reason: str = ""
    """This is the rules' reason to drop a line that a trained filter keeps."""
    footnote: bool = False
    """This is true if the line was moved out of a sentence, and now comes after it."""
    kind: Paragraph.Kind.ValueType = Paragraph.KIND_UNSPECIFIED
    embedded_file: int = 0
    spaced_text: str = ""
    """This is the text as it came, if it has runs of spaces."""
    follows_spaces: bool = False
    """This is true if the break before the line was a run of spaces."""


@dataclass(slots=True)
class Sentence:
    text: str
    start: int
    line: Line
    """The sentence starts in this line."""
    opens_line: bool
    """This is also true after a comma or a bullet that stands for a line break."""
    opens_paragraph: bool
    """This is false at the top of a page, where a paragraph may just go on."""
    section: str = ""
    is_scrap: bool = False
    in_column: bool = False
    """This is true of a number that has another just before or after it."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def is_item(self) -> bool:
        """Returns whether the sentence opens an item of a list."""
        return cues.is_list_item(self.text) or (
            self.opens_line and self.line.kind == Paragraph.KIND_LIST_ITEM
        )

    def may_take(self, other: "Sentence") -> bool:
        """Returns whether nothing forbids joining the next sentence to this one."""
        if self.is_scrap or other.is_scrap or other.end - self.start > MAX_SENTENCE_CHARACTERS:
            return False
        return (
            self.line.embedded_file == other.line.embedded_file and self.line.footnote == other.line.footnote
        )


def within_limits(pages: Iterable[Page]) -> Iterator[Page]:
    """Yields the pages, and refuses the document as soon as they pass a limit."""
    lines = characters = boxes = 0
    for page in pages:
        for paragraph in page.paragraphs:
            for line in paragraph.lines:
                lines += 1
                characters += len(line.text)
                boxes += len(line.word_boxes)
        if lines > limits.MAX_LINES:
            raise refusals.too_many("lines", limits.MAX_LINES)
        if characters > limits.MAX_TEXT_BYTES:
            raise refusals.too_much_text()
        if boxes > limits.MAX_BOXED_WORDS:
            raise refusals.too_many("words", limits.MAX_BOXED_WORDS)
        yield page


def to_lines(pages: Iterable[Page]) -> list[Line]:
    lines: list[Line] = []
    count = 0
    for page in pages:
        number = max(page.number, 1)
        for paragraph in page.paragraphs:
            count += 1
            around = Box.of(paragraph.box) if paragraph.HasField("box") else None
            for line in paragraph.lines:
                if words := _CONTROLS.sub(" ", line.text).split():
                    boxes = Boxes.of(line.word_boxes) if len(line.word_boxes) == len(words) else NO_BOXES
                    box = boxes.bounding_box() if boxes else around
                    lines.append(Line(" ".join(words), number, count, boxes, box, kind=paragraph.kind))
                    lines[-1].embedded_file = page.embedded_file
                    if not boxes and "  " in line.text:
                        lines[-1].spaced_text = _CONTROLS.sub(" ", line.text).strip()
    return lines
