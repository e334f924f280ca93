"""This module collects an article's blocks, as the reader of any format finds them."""

import re
from collections.abc import Iterable, Mapping, Sequence

from snowsift.documents.model import Block, BlockKind, ParsedDocument, ParsedPage, Section
from snowsift.documents.readers.articles import headings
from snowsift.documents.readers.articles.spelling import clean
from snowsift.errors import UnreadableFile

MAX_ARTICLE_CHARACTERS = 2_000_000
"""This is some six hundred pages of print."""

LABEL = re.compile(
    r"(?:(?:Supplement\w+|Extended Data|Appendix) )?(?i:(table)|fig(?:ure|\.)?)"
    r" ?(?:S?\d{1,2}[A-Za-z]?|[IVX]{1,4})"
    r"(?:\s*[.:|-](?:\s+|$)|\s+(?=[A-Z(])|$)"
)


def check_length(characters: int) -> None:
    if characters > MAX_ARTICLE_CHARACTERS:
        raise UnreadableFile(
            f"The article has more than the limit of {MAX_ARTICLE_CHARACTERS:,} characters. "
            "Give each article a file of its own.",
            reason="ARTICLE_TOO_LONG",
        )


class ArticleBuilder:
    """The builder puts figures and tables last, as results, since formats put them in different places."""

    def __init__(self) -> None:
        self._outline = headings.Outline()
        self._heading = ""
        self._text: list[Block] = []
        self._floats: list[Block] = []
        self._length = 0

    def heading(self, text: str, nested: bool = False) -> None:
        if text := clean(text):
            self._outline.enter(text, nested or headings.is_numbered_subheading(text))
            self._heading = _plain(text)

    def end_body(self) -> None:
        """Treats what follows as back matter, unless a heading such as "Online Methods" says otherwise."""
        self._outline = headings.Outline(Section.OTHER)
        self._heading = ""

    def paragraph(self, text: str) -> None:
        if not headings.is_references(self._heading):
            self._add(self._text, self._outline.section, BlockKind.PARAGRAPH, self._heading, clean(text))

    def placed(self, section: Section, text: str, heading: str = "") -> None:
        """Adds a paragraph outside the outline, such as the title, the abstract or a footnote."""
        self._add(self._text, section, BlockKind.PARAGRAPH, _plain(clean(heading)), clean(text))

    def figure(self, caption: Iterable[str]) -> None:
        self._add(self._floats, Section.RESULTS, BlockKind.CAPTION, "", _caption(caption))

    def table(
        self, caption: Iterable[str], grids: Iterable[Sequence[Sequence[str]]], notes: Iterable[str]
    ) -> None:
        """Adds a table, whose cells are clean already."""
        title = _caption(caption)
        self._add(self._floats, Section.RESULTS, BlockKind.CAPTION, title, title)
        for rows in grids:
            text = "\n".join("\t".join(row).rstrip("\t") for row in rows if any(row))
            self._add(self._floats, Section.RESULTS, BlockKind.TABLE, title, text)
        for note in notes:
            self._add(self._floats, Section.RESULTS, BlockKind.CAPTION, title, clean(note))

    def document(self, details: Mapping[str, str]) -> ParsedDocument:
        if not self._text and not self._floats:
            raise UnreadableFile("The article has no text.", reason="FILE_EMPTY")
        return ParsedDocument([ParsedPage(self._text + self._floats)], details)

    def _add(self, blocks: list[Block], section: Section, kind: BlockKind, heading: str, text: str) -> None:
        self._length += len(text)
        check_length(self._length)
        if text:
            blocks.append(Block(section, kind, heading, text))


def _plain(heading: str) -> str:
    return headings.unnumbered(heading).rstrip(" .:")


def _caption(parts: Iterable[str]) -> str:
    """Returns a caption's title and paragraphs as one text, without the label, which BioC lacks."""
    texts = [clean(part) for part in parts]
    if texts and (label := LABEL.match(texts[0])):
        texts[0] = texts[0][label.end() :]
    *first, last = [text for text in texts if text] or [""]
    return " ".join([*(text if text[-1] in ".:?" else f"{text}." for text in first), last])
