"""Makes small documents for tests. Each writer takes the text of each page, and returns the path."""

import ctypes
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from snowsift.demo.letters import DPI, draw_page, save_scan

__all__ = [
    "DPI",
    "add_text",
    "draw_page",
    "save_scan",
    "write_image",
    "write_scanned_pdf",
    "write_text_pdf",
    "write_tiff",
]


def write_image(path: Path, text: str) -> Path:
    """A PNG or a JPEG, by the suffix."""
    return save_scan(path, [draw_page(text)])


def write_scanned_pdf(path: Path, pages: Iterable[str]) -> Path:
    assert path.suffix == ".pdf"
    return save_scan(path, [draw_page(text) for text in pages])


def write_tiff(path: Path, pages: Iterable[str]) -> Path:
    assert path.suffix in (".tif", ".tiff")
    return save_scan(path, [draw_page(text) for text in pages])


def write_text_pdf(path: Path, pages: Iterable[str]) -> Path:
    """A PDF with a text layer and no images. Long lines wrap, and a blank line parts paragraphs."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with pdfium.PdfDocument.new() as pdf:
        for text in pages:
            page = pdf.new_page(612, 792)
            rows = [row for line in text.split("\n") for row in textwrap.wrap(line, 80) or [""]]
            for index, row in enumerate(rows):
                if row:
                    add_text(page, row, 72, 110 + 14 * index)
            page.gen_content()
        pdf.save(path)
    return path


def add_text(page: Any, text: str, left: float, baseline: float, size: float = 11) -> None:
    """Draws one line on a PDFium page, in points from its top left. Call `page.gen_content()` afterwards."""
    item = pdfium_c.FPDFPageObj_NewTextObj(page.pdf, b"Helvetica", size)
    encoded = ctypes.create_string_buffer(f"{text}\0".encode("utf-16-le"))
    pdfium_c.FPDFText_SetText(item, ctypes.cast(encoded, pdfium_c.FPDF_WIDESTRING))
    pdfium_c.FPDFPageObj_Transform(item, 1, 0, 0, 1, left, page.get_height() - baseline)
    pdfium_c.FPDFPage_InsertObject(page, item)
