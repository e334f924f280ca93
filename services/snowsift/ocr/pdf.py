"""PDF files: each page from its text layer if that is sound, else as pixels."""

import math
import mmap
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from threading import RLock
from typing import Any, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c
from PIL.Image import Image

from snowsift.common.errors import UnreadableFile
from snowsift.ocr import formats, garbage, text_layer
from snowsift.ocr.document import PageError, Scan, largest_scale
from snowsift.v1.ocr_pb2 import Page

_PDFIUM = RLock()
"""PDFium is not thread-safe even across documents. Its objects are closed by hand under this lock,
because the garbage collector would close them on any thread."""

_POINTS_PER_INCH = 72
_DEFAULT_DPI = 300
_MAX_DPI = 400
_MIN_PIXELS_ALONG, _USUAL_PIXELS_ALONG = 1100, 3300
_MIN_SCAN_PIXELS = 500_000
_MANY_SHAPES = 300
"""Some printer drivers draw each letter as a shape."""


class _Graphics(NamedTuple):
    coverage: float
    """The share of the page under images."""
    dpi: float
    """The finest resolution among the images that are not mere logos."""
    shapes: int


class PdfDocument:
    def __init__(self, path: Path) -> None:
        # PDFium repairs a cut-off file without a word, and the lost pages then look blank.
        if _is_truncated(path):
            raise formats.truncated("PDF")
        with _PDFIUM:
            try:
                self._pdf = pdfium.PdfDocument(path)
            except pdfium.PdfiumError as error:
                if error.err_code in (pdfium_c.FPDF_ERR_PASSWORD, pdfium_c.FPDF_ERR_SECURITY):
                    raise UnreadableFile(
                        "The PDF is encrypted. Save a copy without the password, for example with "
                        "`qpdf --decrypt --password=PASSWORD`.",
                        reason="FILE_ENCRYPTED",
                    ) from None
                raise formats.damaged("PDF") from None
            self.page_count = len(self._pdf)

    def load(self, number: int) -> Page | Scan:
        with self._page(number) as page:
            layer, graphics = text_layer.extract(page), _survey(page)
            if _needs_ocr(layer, graphics):
                scan = _render(page, graphics)
                _check_images(page, scan)
                return scan
        return layer.to_page()

    def draw(self, number: int, side: int) -> Image:
        """The page in colour, with `side` pixels along its longer side."""
        with self._page(number) as page, closing(page.render(scale=side / max(page.get_size()))) as bitmap:
            image: Image = bitmap.to_pil().convert("RGB")
            return image

    def close(self) -> None:
        with _PDFIUM:
            self._pdf.close()

    @contextmanager
    def _page(self, number: int) -> Iterator[Any]:
        try:
            with _PDFIUM, closing(self._open_page(number - 1)) as page:
                yield page
        except (pdfium.PdfiumError, ValueError, ZeroDivisionError):
            raise PageError("The page is damaged.") from None

    def _open_page(self, index: int) -> Any:
        page = self._pdf[index]
        # What was typed into a form or a text box joins the text layer only when the page is flattened.
        # That changes the copy in memory, never the file.
        if pdfium_c.FPDFPage_GetAnnotCount(page) > 0:
            pdfium_c.FPDFPage_Flatten(page, pdfium_c.FLAT_NORMALDISPLAY)
            page.close()
            page = self._pdf[index]
        return page


def _is_truncated(path: Path) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        end = data.rfind(b"%%EOF")
        # Linearized and edited files have earlier end marks too.
        return end < 0 or data.find(b" obj", end) >= 0


def _survey(page: Any) -> _Graphics:
    page_area = math.prod(page.get_size())
    coverage, dpi, shapes = 0.0, 0.0, 0
    for item in page.get_objects(filter=(pdfium_c.FPDF_PAGEOBJ_IMAGE, pdfium_c.FPDF_PAGEOBJ_PATH)):
        if item.type == pdfium_c.FPDF_PAGEOBJ_PATH:
            shapes += 1
            continue
        # An image is the unit square under its own matrix and those of the forms around it.
        area, holder = 1.0, item
        while holder is not None:
            matrix = holder.get_matrix()
            area *= abs(matrix.a * matrix.d - matrix.b * matrix.c)
            holder = holder.container
        coverage += area / page_area
        if area > page_area / 10:
            dpi = max(dpi, _POINTS_PER_INCH * math.sqrt(math.prod(item.get_px_size()) / area))
    return _Graphics(coverage, dpi, shapes)


def _needs_ocr(layer: text_layer.TextLayer, graphics: _Graphics) -> bool:
    if garbage.is_garbled(layer.text):
        return True
    if not layer.words:
        return graphics.coverage > 0 or graphics.shapes > 3
    # A few words over a large image are a stamp on a scan.
    if graphics.coverage >= 0.5:
        return layer.body_characters < 400 or garbage.is_bad_ocr(layer.text)
    return layer.body_characters < 100 and (graphics.coverage >= 0.15 or graphics.shapes > _MANY_SHAPES)


def _render(page: Any, graphics: _Graphics) -> Scan:
    width, height = page.get_size()
    along = max(width, height)
    # A scan is sharpest at its own resolution. The bounds are also in pixels, as page sizes are often wrong.
    dpi = graphics.dpi if graphics.coverage >= 0.5 and graphics.dpi else _DEFAULT_DPI
    scale = min(dpi / _POINTS_PER_INCH, max(_MAX_DPI / _POINTS_PER_INCH, _USUAL_PIXELS_ALONG / along))
    scale = min(max(scale, _MIN_PIXELS_ALONG / along), largest_scale(width, height))
    # The size is rounded up, and one pixel too many would have the whole scan resampled.
    bitmap = page.render(scale=scale * (1 - 1e-6), grayscale=True)
    try:
        return Scan(bitmap.to_pil().convert("L"), scale * _POINTS_PER_INCH)
    finally:
        bitmap.close()


def _check_images(page: Any, scan: Scan) -> None:
    """PDFium leaves out an image that it cannot decode, and a lost scan would pass for a blank page."""
    if sum(scan.image.histogram()[:250]) > scan.image.width * scan.image.height / 200:
        return
    for item in page.get_objects(filter=(pdfium_c.FPDF_PAGEOBJ_IMAGE,)):
        if math.prod(item.get_px_size()) >= _MIN_SCAN_PIXELS:
            try:
                item.get_bitmap().close()
            except pdfium.PdfiumError:
                raise PageError("The page's image is damaged, or compressed in an unknown way.") from None
