"""Writes PDFs from content streams, as other programs do, and reads them back."""

import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pikepdf
import pypdfium2 as pdfium
from pikepdf import Dictionary, Name

from snowsift.ocr.reader import Reader
from snowsift.segmentation.segmenter import SegmentedDocument
from snowsift.v1.ocr_pb2 import Page
from tests.pages import DPI, save_scan

FONTS = {"F": "Helvetica", "C": "Courier", "S": "Symbol", "Z": "ZapfDingbats", "W": "Wingdings-Regular"}
STORY = (
    "She has had no fever since the drain came out on Monday and she now climbs the stairs without help. "
    "The wound was dry when the nurse saw it and there was no sign of any infection around the stitches."
)
STORY_SENTENCES = [f"{sentence.rstrip('.')}." for sentence in STORY.split(". ")]


def at(x: float, y: float, text: str, size: float = 11, font: str = "F") -> str:
    """Returns the operators that print a line, `y` points above the page's foot."""
    return f"BT /{font} {size} Tf {x} {y} Td ({text}) Tj ET"


def column(x: float, y: float, lines: Iterable[str], size: float = 11, pitch: float = 14) -> list[str]:
    return [at(x, y - pitch * number, line, size) for number, line in enumerate(lines) if line]


def wrapped(x: float, y: float, text: str, width: int, size: float = 11, pitch: float = 14) -> list[str]:
    return column(x, y, textwrap.wrap(text, width), size, pitch)


def table(lefts: Iterable[float], rows: list[list[str]], y: float = 660, pitch: float = 18) -> list[str]:
    """Prints a table column by column."""
    return [each for n, x in enumerate(lefts) for each in column(x, y, [row[n] for row in rows], pitch=pitch)]


def build(*pages: Iterable[str]) -> pikepdf.Pdf:
    pdf = pikepdf.new()
    fonts = {
        f"/{key}": Dictionary(Subtype=Name.Type1, BaseFont=Name(f"/{name}")) for key, name in FONTS.items()
    }
    fonts["/W"].Encoding = Name.WinAnsiEncoding
    for operators in pages:
        page = pdf.add_blank_page()
        page.Resources = Dictionary(Font=Dictionary(fonts))
        page.Contents = pdf.make_stream("\n".join(operators).encode("latin-1"))
    return pdf


def annotate(pdf: pikepdf.Pdf, subtype: str, rect: Iterable[float], **entries: Any) -> Any:
    """Adds an annotation to the first page. A widget is added to the form as well."""
    page = pdf.pages[0]
    annotation = pdf.make_indirect(Dictionary(Subtype=Name(f"/{subtype}"), Rect=list(rect), **entries))
    page.Annots = [*page.get("/Annots", []), annotation]
    if subtype == "Widget":
        form = pdf.Root.get("/AcroForm", {})
        annotation.T = f"field {len(page.Annots)}"
        pdf.Root.AcroForm = Dictionary(Fields=[*form.get("/Fields", []), annotation], DA="/Helv 10 Tf 0 g")
    return annotation


def scanned(pdf: pikepdf.Pdf, folder: Path) -> pikepdf.Pdf:
    """Returns a PDF of one page, which is a picture of the given one's first."""
    pdf.save(folder / "printed.pdf")
    with pdfium.PdfDocument(folder / "printed.pdf") as printed:
        image = printed[0].render(scale=DPI / 72, grayscale=True).to_pil().convert("L")
    return pikepdf.open(save_scan(folder / "scanned.pdf", [image]))


def read(pdf: pikepdf.Pdf, folder: Path) -> list[Page]:
    with pdf:
        pdf.save(folder / "a.pdf")
    pages = [page for page, _ in Reader().read(folder / "a.pdf", "a.pdf")]
    assert not any(page.error for page in pages)
    return pages


def paragraphs(pdf: pikepdf.Pdf, folder: Path) -> list[str]:
    blocks = (paragraph for page in read(pdf, folder) for paragraph in page.paragraphs)
    return [" ".join(line.text for line in block.lines) for block in blocks]


def sentences(pdf: pikepdf.Pdf, folder: Path) -> list[str]:
    return [sentence.text for sentence in SegmentedDocument(read(pdf, folder)).sentences()]
