"""This module collects the running text of a DOCX, HTML or RTF file as blocks and pages."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import NamedTuple, Self

from snowsift.documents import refusals
from snowsift.documents.model import Block, BlockKind, EmbeddedFile, ParsedDocument, ParsedPage, Section
from snowsift.documents.readers.plain_text import check_line_count
from snowsift.documents.readers.rows import Cell, Table
from snowsift.documents.readers.runs import Run, RunningText, as_shown
from snowsift.limits import MAX_LINES, MAX_PAGES, MAX_TEXT_BYTES

CHECKBOXES = {False: "\u2610", True: "\u2612"}
MAX_DEPTH = 1000
"""Markup may be nested this deep. Word stays far below it."""

_MAX_HEADING = 200
_MAX_CELLS = 1000
_MAX_FLATTENED = 600
"""A row of ticks becomes one line of up to so many characters, even if its cells have several."""
_MAX_ROW_PARAGRAPHS = 200
_TELLING_MARKER = re.compile(r"[☐☒☑]|\(?\w{1,6}[.)]|[\d.]+")
"""A list's number or check box says something, and its bullet does not."""


class Paragraph(NamedTuple):
    kind: BlockKind
    text: str
    is_aside: bool = False
    insert: EmbeddedFile | str = ""
    """A paragraph without text stands for this file, or for this cause why something is not read."""


_PAGE_BREAK = Paragraph(BlockKind.PARAGRAPH, "\f", is_aside=True)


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


@dataclass(slots=True)
class _OpenRow:
    edges: list[int]
    """These are the indices of the paragraphs at which the cells start and end."""
    cells: list[tuple[int, int, bool, bool]]
    """Each has the fields of a Cell that follow its text."""


class Flow:
    """A flow is one stream of text, such as the body, a footnote or a text box."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.kind = BlockKind.PARAGRAPH
        """The paragraph that ends next gets this kind."""
        self.marker = ""
        """The paragraph that ends next is an item of a list, with this number or bullet."""
        self._page = 1
        self._paragraphs: list[Paragraph] = []
        self._text = RunningText(budget.spend_text)
        self._asides: list[Paragraph] = []
        self._rows: list[_OpenRow] = []
        self._tables: dict[int, Table] = {}
        """A table goes on until something else comes at its depth of nesting."""
        self._turn_pending = False

    @property
    def in_row(self) -> bool:
        return bool(self._rows)

    @property
    def row_depth(self) -> int:
        return len(self._rows)

    def write(self, text: str, raised: bool = False) -> None:
        """Adds text, in which a line feed ends a line. Raised digits stay so, or 10⁹ would read as 109."""
        self._text.add(text, Run(script=int(raised)))

    def write_run(self, text: str, run: Run) -> None:
        self._text.add(text, run)

    def add_to_marker(self, text: str, font: str) -> None:
        self.marker = (self.marker + as_shown(text, font).strip())[:20]

    def field(self, is_prompt: Callable[[str], bool] | None) -> None:
        """Starts a form's field, whose text is left out if it is the prompt. None ends the field."""
        self._text.field(is_prompt)

    def aside(self, paragraphs: Iterable[Paragraph], is_own: bool = False) -> None:
        """Puts another flow's paragraphs after the current one, so that a footnote cuts no sentence.

        With `is_own`, they are a cell's content, and do not wait for the end of its row.
        """
        kept = (each for each in paragraphs if each is not _PAGE_BREAK)
        self._asides += kept if is_own else (each._replace(is_aside=True) for each in kept)

    def insert(self, item: EmbeddedFile | str | None) -> None:
        """Puts a file after the current paragraph, or else the cause why something is not read."""
        if item:
            self.budget.spend_paragraphs(1)
            self._asides.append(Paragraph(BlockKind.PARAGRAPH, "", True, item))

    def end_paragraph(self) -> None:
        if text := self._text.take():
            kind, marker = self.kind, self.marker
            if len(text) > _MAX_HEADING and kind == BlockKind.HEADING:
                kind = BlockKind.PARAGRAPH
            if marker and kind == BlockKind.PARAGRAPH:
                kind = BlockKind.LIST_ITEM
            self.budget.spend_paragraphs(1)
            text = f"{marker} {text}" if marker and _TELLING_MARKER.fullmatch(marker) else text
            self._paragraphs.append(Paragraph(kind, text))
            self.end_table()
        self.marker = ""
        if self._asides:
            self._paragraphs += self._asides
            self._asides = []
        if self._turn_pending and not self._rows:
            self.break_page()

    def break_page(self) -> None:
        self._turn_pending = False
        marker = "" if self._text.has_text else self.marker
        self.end_paragraph()
        self.marker = marker
        self._paragraphs.append(_PAGE_BREAK)
        if self._page > MAX_PAGES:
            raise refusals.too_many_pages()
        self._page += 1

    def start_page(self) -> None:
        """Turns a page that has text, once the paragraph or the table's row is over."""
        if self._text.has_text or (self._rows and len(self._paragraphs) > self._rows[0].edges[0]):
            self._turn_pending = True
        elif self._paragraphs and self._paragraphs[-1] is not _PAGE_BREAK:
            self.break_page()
            for row in self._rows:
                row.edges = [len(self._paragraphs)] * len(row.edges)

    def end_table(self) -> None:
        """Keeps a table's headings from the next table, where no text stands between the two."""
        self._tables.pop(len(self._rows), None)

    def start_row(self) -> None:
        self._rows.append(_OpenRow([len(self._paragraphs)], []))

    def end_cell(
        self, width: int = 1, rows: int = 1, continues: bool = False, is_heading: bool = False
    ) -> None:
        """Ends a cell, also an empty one. `rows.Cell` explains the arguments."""
        self.end_paragraph()
        self.end_table()
        row = self._rows[-1] if self._rows else None
        if row and (len(row.cells) < _MAX_CELLS or row.edges[-1] != len(self._paragraphs)):
            row.edges.append(len(self._paragraphs))
            row.cells.append((width, rows, continues, is_heading))

    def end_row(self) -> None:
        """Makes a row of data one line. A table that only lays paragraphs out leaves them as they are."""
        self.end_paragraph()
        if not self._rows:
            return
        if self._rows[-1].edges[-1] != len(self._paragraphs):
            self.end_cell()
        row = self._rows.pop()
        if len(self._paragraphs) - row.edges[0] <= len(row.cells) + _MAX_ROW_PARAGRAPHS:
            worded = self._worded(row, [self._paragraphs[start:end] for start, end in pairwise(row.edges)])
            self.budget.spend_paragraphs(row.edges[0] + len(worded) - len(self._paragraphs))
            self._paragraphs[row.edges[0] :] = worded
        self.end_paragraph()

    def _worded(self, row: _OpenRow, contents: list[list[Paragraph]]) -> list[Paragraph]:
        filled = list(chain(*contents))
        own, asides = contents, [each for each in filled if each.is_aside]
        if asides:
            own = [[each for each in content if not each.is_aside] for content in contents]
            filled = list(chain(*own))
        is_simple = len(filled) == sum(map(bool, own)) and not any("\n" in each.text for each in filled)
        texts = [(cell[0].text if is_simple else _on_one_line(cell)) if cell else "" for cell in own]
        if (table := self._tables.get(len(self._rows))) is None:
            table = self._tables[len(self._rows)] = Table()
        line, labels, has_marks = table.add(
            [Cell(text, *cell) for text, cell in zip(texts, row.cells, strict=True)]
        )
        kinds = {each.kind for each in filled}
        # A heading beside or above its text starts a section, and is no value.
        if BlockKind.HEADING in kinds and (len(kinds) > 1 or len(filled) == 1):
            is_simple = False
        if line and (is_simple or (has_marks and len(line) < _MAX_FLATTENED)):
            self.budget.spend_text(line[sum(map(len, texts)) + 3 * len(texts) :])
            return [Paragraph(BlockKind.TABLE_ROW, line), *asides]
        for index, label in labels.items():
            contents[index].insert(0, Paragraph(BlockKind.PARAGRAPH, f"{label}:"))
        return list(chain(*contents))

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

    def margin(self) -> tuple[Paragraph, ...]:
        """Returns the paragraphs of a header or a footer, whose pictures are the letterhead."""
        return tuple(each for each in self.paragraphs() if not each.insert)

    def document(self) -> ParsedDocument:
        self.end_paragraph()
        check_line_count([paragraph.text for paragraph in self._paragraphs])
        pages, heading = [ParsedPage()], ""
        for kind, text, _, insert in self._paragraphs:
            page = pages[-1]
            if isinstance(insert, EmbeddedFile):
                page.embedded.append(replace(insert, position=len(page.blocks)))
            elif insert:
                if insert not in page.unread_cause:
                    page.unread_cause = f"{page.unread_cause} {insert}".strip()
            elif text == _PAGE_BREAK.text:
                pages.append(ParsedPage())
            else:
                heading = text if kind == BlockKind.HEADING else heading
                page.blocks.append(Block(Section.OTHER, kind, heading, text))
        return ParsedDocument(pages)


def _on_one_line(cell: list[Paragraph]) -> str:
    """Returns the start of a cell's text, which is all of it if the row can become one line."""
    return " ".join(each.text[:_MAX_FLATTENED] for each in cell).replace("\n", " ")[:_MAX_FLATTENED]
