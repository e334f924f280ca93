"""This module defines the interface through which the reader gets the pages of any format."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from snowsift.documents.model import EmbeddedFile
from snowsift.v1.ocr_pb2 import Page

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_OCR_PIXELS = 36_000_000
"""Larger pages are scaled down, since Tesseract gains nothing from more pixels and takes far longer."""

MAX_OCR_SIDE = 30_000
"""Tesseract refuses a side over 32,767 pixels."""


@dataclass(frozen=True)
class Scan:
    """A Scan is the image of a page that needs OCR. It is greyscale, and its pixels are square."""

    image: "Image"
    dpi: float
    """This is the resolution that the file states, which may be wrong. It is zero if the file states none."""


Recognizer = Callable[[Scan], Page]
PageJob = Callable[[Recognizer], Page]
"""A job makes a page, with OCR of as many images as it needs. It runs on another thread."""


class PageError(Exception):
    """One page cannot be read. The message is for users, and holds no document text."""


class PagedFile(Protocol):
    """A PagedFile is an open file whose pages are loaded one by one. Only one thread may use it at a time."""

    page_count: int
    attachments: Sequence[EmbeddedFile]
    """These files have no pages here. A TextDocument gives them theirs."""

    def load(self, number: int) -> Page | Scan | PageJob:
        """Returns the page's text, or its image if it needs OCR. Pages count from 1. May raise PageError."""

    def draw(self, number: int, side: int) -> "Image":
        """Returns the page's image, which need have no more than `side` pixels along its longer side."""

    def close(self) -> None: ...


def largest_scale(width: float, height: float) -> float:
    """Returns the largest factor by which a page of this size may be scaled for Tesseract."""
    return float(min((MAX_OCR_PIXELS / (width * height)) ** 0.5, MAX_OCR_SIDE / max(width, height)))
