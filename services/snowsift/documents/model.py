"""This module defines what the reader of any format returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

Crop = tuple[float, float, float, float]
UNCROPPED: Crop = (0, 0, 0, 0)


class BlockKind(StrEnum):
    PARAGRAPH = "paragraph"
    HEADING = "heading"
    LIST_ITEM = "list item"
    TABLE_ROW = "table row"
    TABLE = "table"
    """An article's table has a line for each row and tabs between cells. A cell that spans is repeated."""
    CAPTION = "caption"
    """A caption belongs to a figure or a table. A table's footnote counts as one."""


class Section(StrEnum):
    TITLE = "title"
    ABSTRACT = "abstract"
    INTRODUCTION = "introduction"
    """The main text of a letter to a journal, which has no headings, counts as its introduction."""
    METHODS = "methods"
    RESULTS = "results"
    DISCUSSION = "discussion"
    OTHER = "other"
    """This holds an article's acknowledgements and appendices, and all of a document that is no article."""


@dataclass(frozen=True, slots=True)
class Block:
    """A block is a run of text that no sentence crosses. The GWAS training table stores these fields."""

    section: Section
    kind: BlockKind
    heading: str
    """This is the nearest heading above the block, or the caption of a table."""
    text: str


@dataclass(frozen=True, slots=True)
class EmbeddedFile:
    """An embedded file is an attachment or a pasted picture, in any format that is read."""

    name: str
    """The name's ending may hint at the format. It never reaches a message or a log."""
    content: Callable[[], bytes]
    """This unpacks the file, or raises UnreadableFile with the cause."""
    encoding: str = ""
    position: int | None = None
    """So many of its page's blocks come before a pasted file. An attachment follows them all."""
    crop: Crop = UNCROPPED
    """These shares of a picture are cut off at its left, top, right and bottom, and no reader sees them."""


@dataclass(slots=True)
class ParsedPage:
    blocks: list[Block] = field(default_factory=list)
    embedded: list[EmbeddedFile] = field(default_factory=list)
    """The ocr service reads these files, in this order, into further pages."""
    unread_cause: str = ""
    """This says what the page has that is not read, such as a link to the note's text."""


@dataclass(frozen=True)
class ParsedDocument:
    pages: Sequence[ParsedPage]
    details: Mapping[str, str] = field(default_factory=dict)
    """The details are what the file says about itself, such as an article's ids."""

    @property
    def blocks(self) -> list[Block]:
        return [block for page in self.pages for block in page.blocks]
