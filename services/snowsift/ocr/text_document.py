"""This module gives the pages of a text, DOCX, HTML or RTF file in the same form as those of a scan."""

from snowsift.documents import refusals
from snowsift.documents.model import BlockKind, ParsedDocument
from snowsift.documents.readers import plain_text
from snowsift.text.cleaning import clean
from snowsift.v1.ocr_pb2 import Page, Paragraph

_KINDS = {
    BlockKind.HEADING: Paragraph.KIND_HEADING,
    BlockKind.LIST_ITEM: Paragraph.KIND_LIST_ITEM,
    BlockKind.TABLE_ROW: Paragraph.KIND_TABLE_ROW,
}
_SLICE = 4096


class TextDocument:
    def __init__(self, document: ParsedDocument) -> None:
        self._pages = list(document.pages)
        texts = (block.text for page in self._pages for block in page.blocks)
        if not any(clean(text[at : at + _SLICE]) for text in texts for at in range(0, len(text), _SLICE)):
            has_pictures = any(page.has_unread_picture for page in self._pages)
            raise refusals.only_pictures() if has_pictures else refusals.empty()
        # A page break ends a page, so one at the end of the file does not open another.
        if not self._pages[-1].blocks:
            self._pages[-2].has_unread_picture |= self._pages[-1].has_unread_picture
            self._pages.pop()
        self.page_count = len(self._pages)

    def load(self, number: int) -> Page:
        parsed = self._pages[number - 1]
        page = Page(source=Page.SOURCE_PLAIN_TEXT, confidence=1, poor=parsed.has_unread_picture)
        for block in parsed.blocks:
            paragraph = None
            for raw in plain_text.lines(block.text):
                if line := raw and clean(raw):
                    if paragraph is None:
                        paragraph = page.paragraphs.add(confidence=1, kind=_KINDS.get(block.kind))
                    paragraph.lines.add(text=line)
                else:
                    paragraph = None
        return page

    def close(self) -> None:
        self._pages = []
