"""This module decides how often Tesseract reads a page, with what clean-up and at what rotation."""

import time
from contextlib import suppress
from dataclasses import dataclass
from threading import Event

from PIL.Image import Image

from snowsift.ocr.document import PageError, Scan
from snowsift.ocr.layout.notes import Notes
from snowsift.ocr.pdf import insets
from snowsift.ocr.pdf.pdf_scan import PdfScan
from snowsift.ocr.scan import denoising, exponents, marks, ordering, preprocessing, strikes
from snowsift.ocr.scan.postprocessing import correct
from snowsift.ocr.scan.tesseract import Tesseract
from snowsift.ocr.words import Block, Word, to_paragraph
from snowsift.v1.ocr_pb2 import Page

_GOOD_CONFIDENCE = 0.7
"""Upside-down print scores about 0.35, and a bad fax that is the right way up about 0.6."""

_CLEAN_CONFIDENCE = 0.9
_POOR_CONFIDENCE = 0.6
_SURE_ORIENTATION = 3.0
_BLANK_INK = 0.002
"""Dust and punch holes may cover this share of a page while it still counts as blank."""

_USUAL_INK, _MAX_INK = 0.8, 3.0
"""These are ratios of a page's ink to the area of the words that were read.

Print inks about a third of that area. With far more ink, most of the page was not read.
"""


class _PageImage:
    """A _PageImage is one version of the page's image, with a map of its ink."""

    def __init__(self, scan: Scan) -> None:
        self.scan = scan
        self.ink_mask = preprocessing.find_ink(scan.image)
        self.ink = float(self.ink_mask.mean()) if self.ink_mask.size else 0.0


@dataclass(frozen=True)
class _OcrResult:
    """An _OcrResult holds what one pass of Tesseract read, and the measures of its quality."""

    ink: float
    blocks: list[Block]
    image: Image
    rotation: float

    @property
    def words(self) -> list[Word]:
        return [word for block in self.blocks for row in block for word in row]

    @property
    def characters(self) -> int:
        return sum(len(word.text) for word in self.words)

    @property
    def confidence(self) -> float:
        """Returns the mean confidence by length, so that specks read as punctuation count for little."""
        return sum(word.confidence * len(word.text) for word in self.words) / max(self.characters, 1)

    @property
    def coverage(self) -> float:
        """Returns the share of the page under words that are more likely right than wrong."""
        area = sum((w.right - w.left) * (w.bottom - w.top) for w in self.words if w.confidence > 0.5)
        return area / (self.image.width * self.image.height)

    @property
    def is_sideways(self) -> bool:
        """Returns whether the lines run down the page.

        Tesseract reads such lines with confidence, but in the wrong order.
        """
        tall = [w.bottom - w.top > w.right - w.left for w in self.words if len(w.text) > 3]
        return sum(tall) > len(tall) / 2

    @property
    def is_good(self) -> bool:
        return self.confidence >= _GOOD_CONFIDENCE and not self.is_sideways

    @property
    def is_clean(self) -> bool:
        """Returns whether the confidence is high and the words account for the page's ink."""
        return self.confidence >= _CLEAN_CONFIDENCE and self.ink <= _BLANK_INK + _USUAL_INK * self.coverage

    @property
    def poor(self) -> bool:
        unread_ink = self.ink > _BLANK_INK + _MAX_INK * self.coverage
        garbled = self.confidence < _POOR_CONFIDENCE and (self.ink > _BLANK_INK or self.characters > 20)
        return unread_ink or garbled or self.is_sideways

    @property
    def score(self) -> float:
        """Returns the number by which passes are compared. It grows with the text that is read surely."""
        sure = sum(len(word.text) for word in self.words if word.confidence > 0.8 and len(word.text) > 2)
        return self.confidence * (sure / 2 if self.is_sideways else sure)


def recognize(scan: Scan, engine: Tesseract, timeout: float, stop: Event) -> Page:
    deadline = time.monotonic() + timeout
    if not isinstance(scan, insets.PageWithInsets):
        page = _recognize(scan, engine, deadline, stop)
        if not page.poor and page.confidence < _POOR_CONFIDENCE:
            page.poor = preprocessing.is_obscured(scan.image)
        page.unread_cause = scan.unread_cause if isinstance(scan, PdfScan) else ""
        return page
    page = scan.typed
    for inset in scan.insets:
        part = scan.cut(inset)
        try:
            insets.paste(page, _recognize(part, engine, deadline, stop), inset, part.image.size)
        except PageError:
            page.poor = True
    return page


def _recognize(scan: Scan, engine: Tesseract, deadline: float, stop: Event) -> Page:
    """Reads the page as it is. Only a page that is shaded or reads badly gets more passes."""
    if preprocessing.is_uniform(scan.image) and not (isinstance(scan, PdfScan) and scan.notes.items):
        return Page(source=Page.SOURCE_OCR)

    def read(variant: _PageImage, quarter: int = 0) -> _OcrResult:
        if stop.is_set():
            raise PageError("The reading was cancelled.")
        image = preprocessing.turn(variant.scan.image, quarter)
        skew = preprocessing.find_skew(preprocessing.turn_ink(variant.ink_mask, quarter))
        image = preprocessing.turn(image, skew)
        blocks = correct(engine.read(image, variant.scan.dpi, deadline))
        return _OcrResult(variant.ink, blocks, image, (quarter + skew) % 360)

    variant = _PageImage(preprocessing.rescale(scan))
    best = read(variant)
    # If time runs out here, the best result so far is used.
    with suppress(PageError):
        if not best.is_clean and (larger := preprocessing.rescale(scan, eager=True)).dpi > variant.scan.dpi:
            variant = _PageImage(larger)
            best = _better(best, read(variant))
        if unshaded := denoising.without_shadows(variant.scan):
            variant = _PageImage(unshaded)
            best = _better(best, read(variant))
        if not best.is_clean and (despeckled := denoising.without_specks(variant.scan)):
            variant = _PageImage(despeckled)
            best = _better(best, read(variant))
        if not best.is_good and (best.blocks or variant.ink > _BLANK_INK) and not stop.is_set():
            hint = (
                (90, _SURE_ORIENTATION)
                if best.is_sideways
                else engine.orientation(variant.scan.image, variant.scan.dpi, deadline)
            )
            for quarter in _turns_to_try(*hint):
                # The hint can be confidently wrong, so a rotation counts only if it gives a better result.
                best = _better(best, read(variant, quarter))
                if best.is_good:
                    break

    blocks, image = best.blocks, best.image
    with suppress(PageError):
        # A page that reads badly has many shapes that look like marks.
        if best.is_good and not stop.is_set():
            if (without := strikes.erased(image, blocks)) is not None:
                blocks, image = correct(engine.read(without, variant.scan.dpi, deadline)), without
            blocks = marks.mend(blocks, image)
            blocks = exponents.mend(
                blocks, image, lambda sheet: engine.read(sheet, 300, deadline, is_one_block=True)
            )
    notes = (
        scan.notes.turned(best.rotation, image.width) if isinstance(scan, PdfScan) else Notes([], *image.size)
    )
    return Page(
        paragraphs=[to_paragraph(block, *image.size) for block in ordering.arrange(blocks, notes)],
        source=Page.SOURCE_OCR,
        confidence=best.confidence,
        poor=best.poor,
        rotation=best.rotation,
    )


def _better(best: _OcrResult, other: _OcrResult) -> _OcrResult:
    return other if other.score > best.score else best


def _turns_to_try(hint: int, confidence: float) -> list[int]:
    if hint == 0 and confidence >= _SURE_ORIENTATION:
        return []
    return sorted((180, 270, 90), key=lambda quarter: quarter != hint)
