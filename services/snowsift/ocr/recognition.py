"""Decides how often, and which way up, Tesseract reads a page."""

import time
from contextlib import suppress
from dataclasses import dataclass
from threading import Event

from snowsift.ocr import imaging
from snowsift.ocr.document import PageError, Scan
from snowsift.ocr.mending import mend
from snowsift.ocr.tesseract import Tesseract
from snowsift.ocr.words import Block, Word, to_paragraph
from snowsift.v1.ocr_pb2 import Page

_GOOD_CONFIDENCE = 0.7
"""Print that is upside down comes to about 0.35, and a bad fax the right way up to about 0.6."""

_POOR_CONFIDENCE = 0.6
_SURE_ORIENTATION = 3.0
_SPECKS = 0.002
"""The share of a page that dust and punch holes may cover while it still counts as blank."""

_MAX_INK_PER_CHARACTER = 0.0004
"""A printed character covers about 0.00003 of a page. With far more ink, most of it was not read."""


@dataclass(frozen=True)
class _Reading:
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
    def sideways(self) -> bool:
        """Tesseract reads lines that run down the page with confidence, but in the wrong order."""
        tall = [w.bottom - w.top > w.right - w.left for w in self.words if len(w.text) > 3]
        return sum(tall) > len(tall) / 2

    @property
    def good(self) -> bool:
        return self.confidence >= _GOOD_CONFIDENCE and not self.sideways

    @property
    def merit(self) -> float:
        sure = sum(len(word.text) for word in self.words if word.confidence > 0.8 and len(word.text) > 2)
        return sure / 2 if self.sideways else sure


def recognize(scan: Scan, engine: Tesseract, timeout: float, stop: Event) -> Page:
    """Reads the page as it lies, and tries the other ways up only if that goes badly."""
    deadline = time.monotonic() + timeout
    if imaging.is_uniform(scan.image):
        return Page(source=Page.SOURCE_OCR)
    scan = imaging.rescale(scan)
    inked = imaging.find_ink(scan.image)
    ink = float(inked.mean()) if inked.size else 0.0

    def read(quarter: int) -> _Reading:
        if stop.is_set():
            raise PageError("The reading was cancelled.")
        image = imaging.turn(scan.image, quarter)
        skew = imaging.find_skew(imaging.turn_ink(inked, quarter))
        image = imaging.turn(image, skew)
        return _Reading(mend(engine.read(image, scan.dpi, deadline)), image.size, (quarter + skew) % 360)

    best = read(0)
    if not best.good and (best.blocks or ink > _SPECKS) and not stop.is_set():
        # Running out of time here leaves the first reading, which is then marked as poor.
        with suppress(PageError):
            hint = (
                (90, _SURE_ORIENTATION)
                if best.sideways
                else engine.orientation(scan.image, scan.dpi, deadline)
            )
            for quarter in _turns_to_try(*hint):
                other = read(quarter)
                # The hint can be confidently wrong, so only a better reading counts.
                if other.merit > best.merit:
                    best = other
                if best.good:
                    break

    unread_ink = ink > _SPECKS + best.characters * _MAX_INK_PER_CHARACTER
    garbled = best.confidence < _POOR_CONFIDENCE and (ink > _SPECKS or best.characters > 20)
    return Page(
        paragraphs=[to_paragraph(block, *best.size) for block in best.blocks],
        source=Page.SOURCE_OCR,
        confidence=best.confidence,
        poor=unread_ink or garbled or best.sideways,
        rotation=best.rotation,
    )


def _turns_to_try(hint: int, confidence: float) -> list[int]:
    if hint == 0 and confidence >= _SURE_ORIENTATION:
        return []
    return sorted((180, 270, 90), key=lambda quarter: quarter != hint)
