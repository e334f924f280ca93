"""This module defines an article as the extractors see it."""

from dataclasses import dataclass, field

from snowsift.documents.model import Block, BlockKind, Section


@dataclass(frozen=True)
class Article:
    """An article is a parsed document with its PubMed id. The training table stores these fields."""

    pmid: str
    blocks: tuple[Block, ...]
    """The blocks are in reading order, without headings and references. Captions and tables come last."""
    pmid_from_file_name: bool = field(default=False, compare=False)

    @classmethod
    def of_title(cls, title: str) -> "Article":
        return cls("", (Block(Section.TITLE, BlockKind.PARAGRAPH, "", title),))

    @property
    def title(self) -> str:
        return next((block.text for block in self.blocks if block.section == Section.TITLE), "")
