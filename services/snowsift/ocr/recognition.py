"""Decides how often, in what state and which way up Tesseract reads a page."""

import time
from contextlib import suppress
from dataclasses import dataclass
from threading import Event

from snowsift.ocr.document import PageError, Scan
from snowsift.ocr.pdf import insets
from snowsift.ocr.scan import denoising, preprocessing
from snowsift.ocr.scan.postprocessing import mend
from snowsift.ocr.scan.tesseract import Tesseract
from snowsift.ocr.words import Block, Word, to_paragraph
from snowsift.v1.ocr_pb2 import Page

_GOOD_CONFIDENCE = 0.7
"""Print that is upside down comes to about 0.35, and a bad fax the right way up to about 0.6."""

_CLEAN_CONFIDENCE = 0.9
_POOR_CONFIDENCE = 0.6
_SURE_ORIENTATION = 3.0
_SPECKS = 0.002
"""The share of a page that dust and punch holes may cover while it still counts as blank."""

_USUAL_INK, _MAX_INK = 0.8, 3.0
"""For the area of the words that were read. Print inks a third of it. With far more, most was not read."""


class _Sheet:
    """One version of the page, and where its ink is."""

    def __init__(self, scan: Scan) -> None:
        self.scan = scan
        self.inked = preprocessing.find_ink(scan.image)
        self.ink = float(self.inked.mean()) if self.inked.size else 0.0


@dataclass(frozen=True)
class _Reading:
    ink: float
    blocks: list[Block]
    size: tuple[int, int]
    rotation: float

    @property
    def words(self) -> list[Word]:
        return [word for block in self.blocks for row in block for word in row]

    @property
    def characters(self) -> int:
        return sum(len(word.text) for word in self.words)

    @property
    def confidence(self) -> float:
        """Weighted by length, so that specks read as punctuation count for little."""
        return sum(word.confidence * len(word.text) for word in self.words) / max(self.characters, 1)

    @property
    def covered(self) -> float:
        """The share of the page under words that are more likely right than wrong."""
        area = sum((w.right - w.left) * (w.bottom - w.top) for w in self.words if w.confidence > 0.5)
        return area / (self.size[0] * self.size[1])

    @property
    def sideways(self) -> bool:
        """Tesseract reads lines that run down the page with confidence, but in the wrong order."""
        tall = [w.bottom - w.top > w.right - w.left for w in self.words if len(w.text) > 3]
        return sum(tall) > len(tall) / 2

    @property
    def good(self) -> bool:
        return self.confidence >= _GOOD_CONFIDENCE and not self.sideways

    @property
    def clean(self) -> bool:
        """Sure of its words, and they account for the ink."""
        return self.confidence >= _CLEAN_CONFIDENCE and self.ink <= _SPECKS + _USUAL_INK * self.covered

    @property
    def poor(self) -> bool:
        unread_ink = self.ink > _SPECKS + _MAX_INK * self.covered
        garbled = self.confidence < _POOR_CONFIDENCE and (self.ink > _SPECKS or self.characters > 20)
        return unread_ink or garbled or self.sideways

    @property
    def merit(self) -> float:
        sure = sum(len(word.text) for word in self.words if word.confidence > 0.8 and len(word.text) > 2)
        return self.confidence * (sure / 2 if self.sideways else sure)


def recognize(scan: Scan, engine: Tesseract, timeout: float, stop: Event) -> Page:
    deadline = time.monotonic() + timeout
    if not isinstance(scan, insets.PageWithInsets):
        return _recognize(scan, engine, deadline, stop)
    page = scan.typed
    for inset in scan.insets:
        part = scan.cut(inset)
        try:
            insets.paste(page, _recognize(part, engine, deadline, stop), inset, part.image.size)
        except PageError:
            page.poor = True
    return page


def _recognize(scan: Scan, engine: Tesseract, deadline: float, stop: Event) -> Page:
    """Reads the page as it lies. Only one that is shaded or reads badly costs more passes."""
    if preprocessing.is_uniform(scan.image):
        return Page(source=Page.SOURCE_OCR)

    def read(sheet: _Sheet, quarter: int = 0) -> _Reading:
        if stop.is_set():
            raise PageError("The reading was cancelled.")
        image = preprocessing.turn(sheet.scan.image, quarter)
        skew = preprocessing.find_skew(preprocessing.turn_ink(sheet.inked, quarter))
        image = preprocessing.turn(image, skew)
        blocks = mend(engine.read(image, sheet.scan.dpi, deadline))
        return _Reading(sheet.ink, blocks, image.size, (quarter + skew) % 360)

    sheet = _Sheet(preprocessing.rescale(scan))
    best = read(sheet)
    # Running out of time here leaves the best reading so far.
    with suppress(PageError):
        if not best.clean and (larger := preprocessing.rescale(scan, eager=True)).dpi > sheet.scan.dpi:
            sheet = _Sheet(larger)
            best = _better(best, read(sheet))
        if lit := denoising.without_shadows(sheet.scan):
            sheet = _Sheet(lit)
            best = _better(best, read(sheet))
        if not best.clean and (cleared := denoising.without_specks(sheet.scan)):
            sheet = _Sheet(cleared)
            best = _better(best, read(sheet))
        if not best.good and (best.blocks or sheet.ink > _SPECKS) and not stop.is_set():
            hint = (
                (90, _SURE_ORIENTATION)
                if best.sideways
                else engine.orientation(sheet.scan.image, sheet.scan.dpi, deadline)
            )
            for quarter in _turns_to_try(*hint):
                # The hint can be confidently wrong, so only a better reading counts.
                best = _better(best, read(sheet, quarter))
                if best.good:
                    break

    return Page(
        paragraphs=[to_paragraph(block, *best.size) for block in best.blocks],
        source=Page.SOURCE_OCR,
        confidence=best.confidence,
        poor=best.poor,
        rotation=best.rotation,
    )


def _better(best: _Reading, other: _Reading) -> _Reading:
    return other if other.merit > best.merit else best


def _turns_to_try(hint: int, confidence: float) -> list[int]:
    if hint == 0 and confidence >= _SURE_ORIENTATION:
        return []
    return sorted((180, 270, 90), key=lambda quarter: quarter != hint)
