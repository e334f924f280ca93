"""This module reads PDFs. A page comes from its text layer if that is reliable, and else as an image."""

import logging
import math
import mmap
import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from threading import RLock
from typing import Any, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c
from PIL.Image import Image

from snowsift.documents import refusals
from snowsift.documents.model import EmbeddedFile
from snowsift.errors import UnreadableFile
from snowsift.limits import MAX_PAGE_PIXELS
from snowsift.ocr.document import PageError, Scan, largest_scale
from snowsift.ocr.layout.notes import Note, Notes
from snowsift.ocr.pdf import graphics, insets, text_layer, text_layer_quality
from snowsift.ocr.pdf.graphics import MANY_SHAPES, MIN_SCAN_COVERAGE, POINTS_PER_INCH, Edges, Graphics
from snowsift.ocr.pdf.pdf_scan import PdfScan
from snowsift.ocr.pdf.pdf_structure import PdfStructure
from snowsift.ocr.pdf.pieces import Frame
from snowsift.ocr.scan import preprocessing, tesseract
from snowsift.ocr.scan.images import TOO_MANY_PIXELS
from snowsift.v1.common_pb2 import Box
from snowsift.v1.ocr_pb2 import Page

_PDFIUM = RLock()
"""PDFium is not thread-safe even across documents. Its objects are closed by hand under this lock,
because the garbage collector would close them on any thread."""

_DEFAULT_DPI = 300
_MAX_DPI = 400
_MIN_PIXELS_ALONG, _USUAL_PIXELS_ALONG = 1100, 3300
_MIN_SCAN_PIXELS = 500_000
_OBJECT = re.compile(rb"\d\s\d+\sobj\b")
_XFA_FORMS = (pdfium_c.FORMTYPE_XFA_FULL, pdfium_c.FORMTYPE_XFA_FOREGROUND)
_XFA_COVER = re.compile(r"(?is)\s*please wait|.{0,200}(?:requires|need a later version of).{0,20}adobe")
_FILES_NOT_READ = "A file that is attached to the page as a comment is not read. Extract it, and send that."
_XFA_NOT_READ = "What was filled into the XFA form is not read. Print it to PDF from Adobe Reader."
_NOTES_NOT_READ = "Its fields and comments are damaged, and may not be read whole."

# pypdfium2 warns of every XFA form that is drawn, and advises to build it anew.
logging.getLogger("pypdfium2").setLevel(logging.ERROR)


class _Annotated(NamedTuple):
    notes: Sequence[Note] = ()
    unread_cause: str = ""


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
            has_files = self._pdf.count_attachments() > 0
            self._form_type = self._pdf.get_formtype()
        self._structure = PdfStructure(path)
        self._annotated: dict[int, _Annotated] = {}
        self.attachments: Sequence[EmbeddedFile] = self._structure.attachments() if has_files else []
        # A portfolio or an XFA form has a single page, which only asks for another viewer.
        if self.page_count == 1 and self.attachments and self._structure.is_portfolio():
            self.page_count = 0
        elif self._form_type in _XFA_FORMS and self._is_xfa_cover():
            self.close()
            raise UnreadableFile(
                "The PDF is an XFA form, which has no pages of its own. Print it to PDF from Adobe Reader.",
                reason="FILE_UNSUPPORTED",
            )

    def load(self, number: int) -> Page | Scan:
        with self._page(number) as page:
            if number in self._annotated or not _has_more_than_links(page):
                return self._read(page, number)
            self._annotated[number] = self._take_annotations(page, number)
        with self._page(number) as page:
            return self._read(page, number)

    def draw(self, number: int, side: int) -> Image:
        """Returns the page in colour, with `side` pixels along its longer side."""
        with _PDFIUM:
            self._pdf.init_forms()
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
            with _PDFIUM, closing(self._pdf[number - 1]) as page:
                yield page
        except (pdfium.PdfiumError, ValueError, ZeroDivisionError):
            raise PageError("The page is damaged.") from None

    def _read(self, page: Any, number: int) -> Page | Scan:
        found, unread_cause = self._annotated.get(number, _Annotated())
        if number == 1 and self._form_type in _XFA_FORMS and self._structure.has_only_xfa_values():
            unread_cause = f"{unread_cause} {_XFA_NOT_READ}".strip()
        drawn, notes = graphics.find(page), Notes(found, *Frame(page.get_bbox(), 0).size)
        layer = text_layer.extract(page, drawn, notes, self._structure.has_layers)
        if _needs_ocr(layer, drawn):
            scan = _render(page, drawn)
            _check_images(page, scan)
            return PdfScan.of(scan, notes.turned(page.get_rotation(), scan.image.width), unread_cause)
        typed = layer.to_page()
        typed.unread_cause = unread_cause
        boxes = (_upright_box(edges, layer.frame) for edges in drawn.pictures)
        if pictures := insets.without_text(boxes, layer):
            return _with_insets(page, typed, drawn, pictures)
        if not layer.text and self._structure.has_lost_content(number):
            raise PageError("The page is damaged.")
        return typed

    def _is_xfa_cover(self) -> bool:
        if self.page_count == 1 and self._form_type == pdfium_c.FORMTYPE_XFA_FULL:
            return True
        with suppress(PageError), self._page(1) as page, closing(page.get_textpage()) as text_page:
            return not _has_more_than_links(page) and bool(_XFA_COVER.match(text_page.get_text_range()))
        return False

    def _take_annotations(self, page: Any, number: int) -> _Annotated:
        """Returns a page's notes. Its other annotations become a part of its content."""
        found = self._structure.annotations(number, Frame(page.get_bbox(), 0), self.page_count)
        _flatten(page, found.done if found else [])
        if not found:
            return _Annotated(unread_cause=_NOTES_NOT_READ)
        return _Annotated(found.notes, _FILES_NOT_READ if found.has_files else "")


def _is_truncated(path: Path) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        end = data.rfind(b"%%EOF")
        # Linearized and edited files have earlier end marks too.
        return end < 0 or _OBJECT.search(data, end) is not None


def _flatten(page: Any, done: Sequence[int]) -> None:
    """Makes the appearance of stamps and signatures a part of the page, once that is opened again.

    This changes the copy in memory, never the file.
    """
    for index in done:
        annotation = pdfium_c.FPDFPage_GetAnnot(page, index)
        pdfium_c.FPDFAnnot_SetFlags(annotation, pdfium_c.FPDF_ANNOT_FLAG_HIDDEN)
        pdfium_c.FPDFPage_CloseAnnot(annotation)
    # PDFium would take a page that inherits its size for a letter page.
    edges = page.get_bbox()
    page.set_mediabox(*edges)
    page.set_cropbox(*edges)
    pdfium_c.FPDFPage_Flatten(page, pdfium_c.FLAT_NORMALDISPLAY)


def _has_more_than_links(page: Any) -> bool:
    for index in range(pdfium_c.FPDFPage_GetAnnotCount(page)):
        annotation = pdfium_c.FPDFPage_GetAnnot(page, index)
        subtype = pdfium_c.FPDFAnnot_GetSubtype(annotation)
        pdfium_c.FPDFPage_CloseAnnot(annotation)
        if subtype != pdfium_c.FPDF_ANNOT_LINK:
            return True
    return False


def _upright_box(edges: Edges, frame: Frame) -> Box:
    """Converts a rectangle from PDF coordinates to shares of the upright page."""
    shares = (edge / side for edge, side in zip(frame.edges(edges), frame.size * 2, strict=True))
    left, top, right, bottom = (min(1, max(0, share)) for share in shares)
    return Box(left=left, top=top, right=right, bottom=bottom)


def _with_insets(page: Any, typed: Page, drawn: Graphics, pictures: list[Box]) -> Page | Scan:
    """Returns a typed page whose pictures may be pasted scans.

    The typed text is kept whatever happens to the pictures, since they may be only charts.
    """
    if drawn.pixels > MAX_PAGE_PIXELS:
        typed.poor = True
        return typed
    scan = _render(page, drawn)
    image = preprocessing.turn(scan.image, typed.rotation)
    scans = [box for box in pictures if insets.is_paper(image, box)]
    if scans and tesseract.find():
        return insets.PageWithInsets(image, scan.dpi, typed, scans)
    typed.poor = bool(scans)
    return typed


def _needs_ocr(layer: text_layer.TextLayer, drawn: Graphics) -> bool:
    if text_layer_quality.is_garbled(layer.text):
        return True
    if not layer.words:
        return drawn.coverage > 0 or drawn.shapes > 3
    # A few words over a large image are a stamp on a scan.
    if drawn.coverage >= 0.5:
        return layer.body_characters < 400 or text_layer_quality.is_bad_ocr(layer.text)
    return layer.body_characters < 100 and (drawn.coverage >= MIN_SCAN_COVERAGE or drawn.shapes > MANY_SHAPES)


def _render(page: Any, drawn: Graphics) -> Scan:
    if drawn.pixels > MAX_PAGE_PIXELS:
        raise PageError(TOO_MANY_PIXELS)
    width, height = page.get_size()
    along = max(width, height)
    # A scan is sharpest at its own resolution. The bounds are also in pixels, as page sizes are often wrong.
    dpi = drawn.dpi if drawn.coverage >= 0.5 and drawn.dpi else _DEFAULT_DPI
    scale = min(dpi / POINTS_PER_INCH, max(_MAX_DPI / POINTS_PER_INCH, _USUAL_PIXELS_ALONG / along))
    scale = min(max(scale, _MIN_PIXELS_ALONG / along), largest_scale(width, height))
    # The size is rounded up, and one pixel too many would have the whole scan resampled.
    with closing(page.render(scale=scale * (1 - 1e-6), grayscale=True)) as bitmap:
        return Scan(bitmap.to_pil().convert("L"), scale * POINTS_PER_INCH)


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
