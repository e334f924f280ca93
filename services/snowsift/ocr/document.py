"""What every file format gives the reader."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from snowsift.v1.ocr_pb2 import Page

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_OCR_PIXELS = 36_000_000
"""Larger pages are scaled down: Tesseract gains nothing from more, and takes far longer."""

MAX_OCR_SIDE = 30_000
"""Tesseract refuses a side over 32,767 pixels."""


@dataclass(frozen=True)
class Scan:
    """A page that has to be recognized: greyscale, with square pixels."""

    image: "Image"
    dpi: float
    """As the file states it, which may be wrong. Zero when it states none."""


class PageError(Exception):
    """One page cannot be read. The message is for users, and holds no document text."""


class PagedFile(Protocol):
    """An open file. One thread uses it at a time."""

    page_count: int

    def load(self, number: int) -> Page | Scan:
        """The page of that number, from 1: read already, or as pixels. May raise PageError."""

    def close(self) -> None: ...


def largest_scale(width: float, height: float) -> float:
    """The most that a page of this size may be enlarged for Tesseract."""
    return float(min((MAX_OCR_PIXELS / (width * height)) ** 0.5, MAX_OCR_SIDE / max(width, height)))
