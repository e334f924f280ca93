"""What PDFium does not tell about a PDF. Opening it again is costly, so these are asked only on suspicion."""

from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pikepdf import Pdf


class Structure:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._opened = ExitStack()

    def is_portfolio(self) -> bool:
        """Its page is only a cover, and its documents are attachments."""
        return self._pdf is not None and "/Collection" in self._pdf.Root

    def has_lost_content(self, number: int) -> bool:
        """Whether what draws the page cannot be decoded. PDFium shows such a page as blank."""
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
