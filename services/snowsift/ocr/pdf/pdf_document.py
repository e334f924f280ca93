"""This module reads PDFs. A page comes from its text layer if that is reliable, and else as an image."""

import math
import mmap
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from threading import RLock
from typing import Any, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c
from PIL.Image import Image

from snowsift.documents import refusals
from snowsift.errors import UnreadableFile
from snowsift.limits import MAX_PAGE_PIXELS
from snowsift.ocr.document import PageError, Scan, largest_scale
from snowsift.ocr.pdf import insets, text_layer, text_layer_quality
from snowsift.ocr.pdf.pdf_structure import PdfStructure
from snowsift.ocr.scan import preprocessing, tesseract
from snowsift.ocr.scan.images import TOO_MANY_PIXELS
from snowsift.v1.common_pb2 import Box
from snowsift.v1.ocr_pb2 import Page

_PDFIUM = RLock()
"""PDFium is not thread-safe even across documents. Its objects are closed by hand under this lock,
because the garbage collector would close them on any thread."""

_POINTS_PER_INCH = 72
_DEFAULT_DPI = 300
_MAX_DPI = 400
_MIN_PIXELS_ALONG, _USUAL_PIXELS_ALONG = 1100, 3300
_MIN_SCAN_PIXELS = 500_000
_MIN_SCAN_COVERAGE = 0.15
_OBJECT = re.compile(rb"\d\s\d+\sobj\b")
_MANY_SHAPES = 300
"""Some printer drivers draw each letter as a shape."""


class _Graphics(NamedTuple):
    coverage: float
    """This is the share of the page that images cover."""
    dpi: float
    """This is the highest resolution among the images, not counting small ones such as logos."""
    shapes: int
    pixels: int
    """This is the number of pixels in the largest image."""
    pictures: list[tuple[float, float, float, float]]
    """These are the left, bottom, right and top of each image that is large enough to be a scan."""


class PdfDocument:
    """A PdfDocument is an open PDF. Opening one that cannot be read raises UnreadableFile."""

    def __init__(self, path: Path) -> None:
        # PDFium silently repairs a truncated file, and the lost pages then look blank.
        if _is_truncated(path):
            raise refusals.truncated("PDF")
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
                raise refusals.damaged("PDF") from None
            self.page_count = len(self._pdf)
            has_attachments = self._pdf.count_attachments() > 0
            is_xfa = self._pdf.get_formtype() == pdfium_c.FORMTYPE_XFA_FULL
        self._structure = PdfStructure(path)
        # An XFA form or a portfolio has a single page, which only asks for another viewer.
        if self.page_count == 1 and (is_xfa or (has_attachments and self._structure.is_portfolio())):
            self.close()
            raise UnreadableFile(
                "The PDF is an XFA form, which has no pages of its own. Print it to PDF from Adobe Reader."
                if is_xfa
                else "The PDF is a portfolio of other files. Extract them, and send those.",
                reason="FILE_UNSUPPORTED",
            )

    def load(self, number: int) -> Page | Scan:
        with self._page(number) as page:
            layer, graphics = text_layer.extract(page), _find_graphics(page)
            if _needs_ocr(layer, graphics):
                scan = _render(page, graphics)
                _check_images(page, scan)
                return scan
            boxes = (_upright_box(edges, page, layer) for edges in graphics.pictures)
            if pictures := insets.without_text(boxes, layer):
                return _with_insets(page, layer, graphics, pictures)
        if not layer.text and self._structure.has_lost_content(number):
            raise PageError("The page is damaged.")
        return layer.to_page()

    def draw(self, number: int, side: int) -> Image:
        """Returns the page in colour, with `side` pixels along its longer side."""
        with self._page(number) as page, closing(page.render(scale=side / max(page.get_size()))) as bitmap:
            image: Image = bitmap.to_pil().convert("RGB")
            return image

    def close(self) -> None:
        self._structure.close()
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
        return end < 0 or _OBJECT.search(data, end) is not None


def _find_graphics(page: Any) -> _Graphics:
    page_area = math.prod(page.get_size())
    coverage, dpi, shapes, pixels, pictures = 0.0, 0.0, 0, 0, []
    for item in page.get_objects(filter=(pdfium_c.FPDF_PAGEOBJ_IMAGE, pdfium_c.FPDF_PAGEOBJ_PATH)):
        if item.type == pdfium_c.FPDF_PAGEOBJ_PATH:
            shapes += 1
            continue
        # An image is the unit square under its own matrix and those of the forms around it.
        matrix, form = item.get_matrix(), item.container
        while form is not None:
            matrix, form = matrix.multiply(form.get_matrix()), form.container
        area = abs(matrix.a * matrix.d - matrix.b * matrix.c)
        coverage += area / page_area
        pixels = max(pixels, math.prod(item.get_px_size()))
        if area >= _MIN_SCAN_COVERAGE * page_area:
            pictures.append(matrix.on_rect(0, 0, 1, 1))
        if area > page_area / 10:
            dpi = max(dpi, _POINTS_PER_INCH * math.sqrt(math.prod(item.get_px_size()) / area))
    return _Graphics(coverage, dpi, shapes, pixels, pictures)


def _upright_box(edges: tuple[float, float, float, float], page: Any, layer: text_layer.TextLayer) -> Box:
    """Converts a rectangle from PDF coordinates to shares of the page, rotated as its text layer is."""
    x0, y0, x1, y1 = page.get_bbox()
    left, right = (min(1, max(0, (x - x0) / (x1 - x0))) for x in edges[::2])
    bottom, top = (min(1, max(0, (y1 - y) / (y1 - y0))) for y in edges[1::2])
    for _ in range((layer.rotation + page.get_rotation()) % 360 // 90):
        left, top, right, bottom = 1 - bottom, left, 1 - top, right
    return Box(left=left, top=top, right=right, bottom=bottom)


def _with_insets(
    page: Any, layer: text_layer.TextLayer, graphics: _Graphics, pictures: list[Box]
) -> Page | Scan:
    """Returns a typed page whose pictures may be pasted scans.

    The typed text is kept whatever happens to the pictures, since they may be only charts.
    """
    typed = layer.to_page()
    if graphics.pixels > MAX_PAGE_PIXELS:
        typed.poor = True
        return typed
    scan = _render(page, graphics)
    image = preprocessing.turn(scan.image, layer.rotation)
    scans = [box for box in pictures if insets.is_paper(image, box)]
    if scans and tesseract.find():
        return insets.PageWithInsets(image, scan.dpi, typed, scans)
    typed.poor = bool(scans)
    return typed


def _needs_ocr(layer: text_layer.TextLayer, graphics: _Graphics) -> bool:
    if text_layer_quality.is_garbled(layer.text):
        return True
    if not layer.words:
        return graphics.coverage > 0 or graphics.shapes > 3
    # A few words over a large image are a stamp on a scan.
    if graphics.coverage >= 0.5:
        return layer.body_characters < 400 or text_layer_quality.is_bad_ocr(layer.text)
    return layer.body_characters < 100 and (
        graphics.coverage >= _MIN_SCAN_COVERAGE or graphics.shapes > _MANY_SHAPES
    )


def _render(page: Any, graphics: _Graphics) -> Scan:
    if graphics.pixels > MAX_PAGE_PIXELS:
        raise PageError(TOO_MANY_PIXELS)
    width, height = page.get_size()
    along = max(width, height)
    # A scan is sharpest at its own resolution. The bounds are also in pixels, as page sizes are often wrong.
    dpi = graphics.dpi if graphics.coverage >= 0.5 and graphics.dpi else _DEFAULT_DPI
    scale = min(dpi / _POINTS_PER_INCH, max(_MAX_DPI / _POINTS_PER_INCH, _USUAL_PIXELS_ALONG / along))
    scale = min(max(scale, _MIN_PIXELS_ALONG / along), largest_scale(width, height))
    # The size is rounded up, and one pixel too many would have the whole scan resampled.
    with closing(page.render(scale=scale * (1 - 1e-6), grayscale=True)) as bitmap:
        return Scan(bitmap.to_pil().convert("L"), scale * _POINTS_PER_INCH)


def _check_images(page: Any, scan: Scan) -> None:
    """Raises PageError if a nearly blank page has a large image that cannot be decoded.

    PDFium leaves such an image out, so a lost scan would otherwise be taken for a blank page.
    """
    if sum(scan.image.histogram()[:250]) > scan.image.width * scan.image.height / 200:
        return
    for item in page.get_objects(filter=(pdfium_c.FPDF_PAGEOBJ_IMAGE,)):
        if math.prod(item.get_px_size()) >= _MIN_SCAN_PIXELS:
            try:
                bitmap = item.get_bitmap()
            except pdfium.PdfiumError:
                raise PageError("The page's image is damaged, or compressed in an unknown way.") from None
            # Its pixels are never looked at, so freeing them is safe.
            bitmap.warn_on_close = False
            bitmap.close()
