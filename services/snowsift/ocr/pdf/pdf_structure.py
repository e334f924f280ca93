"""This module finds out what PDFium does not tell about a PDF.

That means opening the file again, which is costly, so callers ask only when they suspect a problem.
"""

from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pikepdf import Pdf


class PdfStructure:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._opened = ExitStack()

    def is_portfolio(self) -> bool:
        """Returns whether the PDF is a portfolio, whose page is a cover and whose documents are attached."""
        return self._pdf is not None and "/Collection" in self._pdf.Root

    def has_lost_content(self, number: int) -> bool:
        """Returns whether the page's content stream cannot be decoded. PDFium shows such a page as blank."""
        import pikepdf

        if self._pdf is None or number > len(self._pdf.pages):
            return False
        contents = self._pdf.pages[number - 1].get("/Contents")
        try:
            for stream in contents if isinstance(contents, pikepdf.Array) else [contents]:
                if isinstance(stream, pikepdf.Stream) and stream.read_raw_bytes().strip():
                    stream.read_bytes()
        except (pikepdf.PdfError, pikepdf.DataDecodingError):
            return True
        return False

    def close(self) -> None:
        self._opened.close()

    @cached_property
    def _pdf(self) -> "Pdf | None":
        import pikepdf

        try:
            return self._opened.enter_context(pikepdf.open(self._path, inherit_page_attributes=False))
        except (pikepdf.PdfError, pikepdf.PasswordError):
            return None
