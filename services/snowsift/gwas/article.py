"""An article as the extractors see it, whatever its file's format."""

from dataclasses import dataclass, field
from enum import StrEnum


class Section(StrEnum):
    TITLE = "title"
    ABSTRACT = "abstract"
    INTRODUCTION = "introduction"
    """Also the main text of a letter, which has no headings."""
    METHODS = "methods"
    RESULTS = "results"
    DISCUSSION = "discussion"
    OTHER = "other"
    """Acknowledgements, appendices, lists of abbreviations and the like."""


class BlockKind(StrEnum):
    PARAGRAPH = "paragraph"
    CAPTION = "caption"
    """Of a figure or a table, or a table's footnote. Captions and tables come last, under RESULTS."""
    TABLE = "table"
    """A line for each row and a tab between cells. A cell that spans others is repeated in each."""


@dataclass(frozen=True)
class Block:
    section: Section
    kind: BlockKind
    heading: str
    """The nearest heading above it, or the caption of a table. A heading is not a block itself."""
    text: str


@dataclass(frozen=True)
class Article:
    pmid: str
    blocks: tuple[Block, ...]
    """In reading order, without the references."""
    pmid_from_file_name: bool = field(default=False, compare=False)

    @property
    def title(self) -> str:
        return next((block.text for block in self.blocks if block.section == Section.TITLE), "")
