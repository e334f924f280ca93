"""This module collects the running text of a DOCX, HTML or RTF file as blocks and pages."""

from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from typing import NamedTuple, Self

from snowsift.documents import refusals
from snowsift.documents.model import Block, BlockKind, ParsedDocument, ParsedPage, Section
from snowsift.documents.readers.plain_text import check_line_count
from snowsift.limits import MAX_LINES, MAX_PAGES, MAX_TEXT_BYTES

CHECKBOXES = {False: "\u2610", True: "\u2612"}
MAX_DEPTH = 1000
"""Markup may be nested this deep. Word stays far below it."""
LARGE_PICTURE_INCHES = 3.5
"""A picture this wide and this high is no logo or signature, and may be a scan."""

_PIECES_AT_ONCE = 4096
_RAISED = str.maketrans("0123456789+-\u2212", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")
_SYMBOL = dict(
    zip(
        b"abcdefghiklmnpqrstwyzDFGLPQSW\xa3\xab\xac\xad\xae\xaf\xb3\xb4\xb7\xb8\xb9\xbb\xd2\xd3\xd4\xd6\xde",
        "αβχδεφγηικλμνπθρστωψζΔΦΓΛΠΘΣΩ≤↔←↑→↓≥×•÷≠≈®©™√⇒",  # noqa: RUF001
        strict=True,
    )
)
_WINGDINGS = dict(
    zip(b"opqr\xa8x\xfd\xfe\xfb\xfc\xdf\xe0\xe1\xe2\xe7\xe8\xe9\xea", "☐☐☐☐☐☒☒☑✗✓←→↑↓←→↑↓", strict=True)
)
_WINGDINGS_2 = dict(zip(b"OPQRST\xa3*", "✗✓☒☑☒☒☐☐", strict=True))


class Paragraph(NamedTuple):
    kind: BlockKind
    text: str


_PAGE_BREAK = Paragraph(BlockKind.PARAGRAPH, "\f")


class Budget:
    """A budget counts a file's text over all its flows, and refuses the file once that passes a limit."""

    def __init__(self) -> None:
        self._bytes = self._paragraphs = 0

    def spend_text(self, text: str) -> None:
        self._bytes += len(text) if text.isascii() else len(text.encode(errors="replace"))
        if self._bytes > MAX_TEXT_BYTES:
            raise refusals.too_much_text()

    def spend_paragraphs(self, count: int) -> None:
        self._paragraphs += count
        if self._paragraphs > MAX_LINES:
            raise refusals.too_many("lines", MAX_LINES)


class Flow:
    """A flow is one stream of text, such as the body, a footnote or a text box."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.kind = BlockKind.PARAGRAPH
        """The paragraph that ends next gets this kind."""
        self._page = 1
        self._pictured: set[int] = set()
        self._paragraphs: list[Paragraph] = []
        self._pieces: list[str] = []
        self._joined = 0
        """So many of the first pieces were each joined from many small ones."""
        self._asides: list[Paragraph] = []
        self._rows: list[list[int]] = []
        self._turn_pending = False

    @property
    def in_row(self) -> bool:
        return bool(self._rows)

    def write(self, text: str, raised: bool = False) -> None:
        """Adds text, in which a line feed ends a line. Raised digits stay so, or 10⁹ would read as 109."""
        self.budget.spend_text(text)
        self._pieces.append((text.translate(_RAISED) if raised else text).replace("\f", "\n"))
        if len(self._pieces) - self._joined == _PIECES_AT_ONCE:
            self._pieces[self._joined :] = ["".join(self._pieces[self._joined :])]
            self._joined += 1

    def aside(self, paragraphs: Iterable[Paragraph]) -> None:
        """Puts another flow's paragraphs after the current one, so that a footnote cuts no sentence."""
        self._asides += (paragraph for paragraph in paragraphs if paragraph is not _PAGE_BREAK)

    def picture(self) -> None:
        """Notes that the page has a large picture or an embedded file, whose text is not read."""
        self._pictured.add(self._page + self._turn_pending)

    def end_paragraph(self) -> None:
        text, self._pieces, self._joined = "".join(self._pieces), [], 0
        if text := text.strip():
            self.budget.spend_paragraphs(1)
            self._paragraphs.append(Paragraph(self.kind, text))
        self._paragraphs += self._asides
        self._asides = []
        if self._turn_pending and not self._rows:
            self.break_page()

    def break_page(self) -> None:
        self._turn_pending = False
        self.end_paragraph()
        self._paragraphs.append(_PAGE_BREAK)
        if self._page > MAX_PAGES:
            raise refusals.too_many_pages()
        self._page += 1

    def start_page(self) -> None:
        """Turns a page that has text, once the paragraph or the table's row is over."""
        if any(map(str.strip, self._pieces)) or (self._rows and len(self._paragraphs) > self._rows[0][0]):
            self._turn_pending = True
        elif self._paragraphs and self._paragraphs[-1] is not _PAGE_BREAK:
            self.break_page()
            self._rows = [[len(self._paragraphs)] for _ in self._rows]

    def start_row(self) -> None:
        self._rows.append([len(self._paragraphs)])

    def end_cell(self) -> None:
        self.end_paragraph()
        if self._rows and self._rows[-1][-1] != len(self._paragraphs):
            self._rows[-1].append(len(self._paragraphs))

    def end_row(self) -> None:
        """Makes a row of data one line. A table that only lays paragraphs out leaves them as they are."""
        self.end_cell()
        edges = self._rows.pop() if self._rows else []
        if edges and all(end - start <= 1 for start, end in pairwise(edges)):
            cells = [cell.text for cell in self._paragraphs[edges[0] :]]
            if cells and not any("\n" in cell or cell == _PAGE_BREAK.text for cell in cells):
                parted = (cell + (" " if cell.endswith(tuple(".:!?")) else " | ") for cell in cells[:-1])
                self._paragraphs[edges[0] :] = [Paragraph(BlockKind.TABLE_ROW, "".join(parted) + cells[-1])]
                self.budget.spend_paragraphs(1 - len(cells))
        self.end_paragraph()

    def between(self, headers: Iterable[Sequence[Paragraph]], footers: Iterable[Sequence[Paragraph]]) -> Self:
        """Puts headers before the first page's text, and footers after the last page's."""
        self.end_paragraph()
        while self._paragraphs[-1:] == [_PAGE_BREAK]:
            self._paragraphs.pop()
        self._paragraphs = list(chain(*headers, self._paragraphs, *footers))
        return self

    def paragraphs(self) -> tuple[Paragraph, ...]:
        self.end_paragraph()
        return tuple(self._paragraphs)

    def document(self) -> ParsedDocument:
        self.end_paragraph()
        check_line_count([paragraph.text for paragraph in self._paragraphs])
        pages, heading = [ParsedPage()], ""
        for kind, text in self._paragraphs:
            if text == _PAGE_BREAK.text:
                pages.append(ParsedPage())
                continue
            heading = text if kind == BlockKind.HEADING else heading
            pages[-1].blocks.append(Block(Section.OTHER, kind, heading, text))
        for number in self._pictured:
            pages[
                min(number, len(pages)) - 1
            ].unread_cause = "Its large picture or embedded file is not read."
        return ParsedDocument(pages)


def is_symbol_font(font: str) -> bool:
    return font.lower().startswith(("symbol", "wingdings"))


def symbol(font: str, code: int) -> str:
    """Returns what a symbol font draws for a code, such as ≥, μ or a ticked box."""
    code, font = code & 0xFF, font.lower()
    if font.startswith("wingdings") and code > 32:
        return (_WINGDINGS_2 if font.endswith("2") else _WINGDINGS).get(code, "•")
    return _SYMBOL.get(code, chr(code))
