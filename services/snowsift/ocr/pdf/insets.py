"""This module handles insets, which are scans pasted into a typed page.

A record system makes one when it prints an outside letter under its own heading.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from PIL.Image import Image

from snowsift.ocr.document import Scan
from snowsift.ocr.pdf.text_layer import TextLayer
from snowsift.v1.common_pb2 import Box
from snowsift.v1.ocr_pb2 import Page, Paragraph

_MAX_TYPED_CHARACTERS = 100
"""A picture with more text over it is a background, or a scan that has been through OCR before."""

_MIN_LIGHT_SHARE = 0.7
_MIN_CONFIDENCE = 0.6


@dataclass(frozen=True)
class PageWithInsets(Scan):
    """A PageWithInsets has the image of the whole upright page, but only its insets still need OCR."""

    typed: Page
    insets: Sequence[Box]

    def cut(self, inset: Box) -> Scan:
        return Scan(_crop(self.image, inset), self.dpi)


def without_text(pictures: Iterable[Box], layer: TextLayer) -> list[Box]:
    """Returns the pictures that have little or no text over them. Where they overlap, the largest is kept."""
    kept: list[Box] = []
    width, height = layer.frame.size
    for box in sorted(pictures, key=lambda box: (box.left - box.right) * (box.bottom - box.top)):
        words_over = (w for w in layer.words if _contains(box, w.left / width, w.top / height))
        middle = (box.left + box.right) / 2, (box.top + box.bottom) / 2
        hidden = any(_contains(other, *middle) for other in kept)
        if not hidden and sum(len(word.text) for word in words_over) <= _MAX_TYPED_CHARACTERS:
            kept.append(box)
    return kept


def is_paper(page: Image, inset: Box) -> bool:
    """Returns whether the inset is mostly light, which a photograph or an X-ray is not."""
    shades = _crop(page, inset).histogram()
    return sum(shades[160:]) > _MIN_LIGHT_SHARE * sum(shades)


def paste(page: Page, inset_page: Page, inset: Box, size: tuple[int, int]) -> None:
    """Adds the paragraphs that were read in an inset to its page, before the text below the inset.

    `size` is the inset's width and height in pixels.
    """
    # OCR reads the lines of a chart as fragments, which would cut the typed sentences around it.
    added = [paragraph for paragraph in inset_page.paragraphs if paragraph.confidence >= _MIN_CONFIDENCE]
    for paragraph in added:
        for box in [paragraph.box, *(box for line in paragraph.lines for box in line.word_boxes)]:
            box.CopyFrom(_to_page_box(box, inset_page.rotation, inset, size))
    place = next((n for n, p in enumerate(page.paragraphs) if _is_below(p, inset)), len(page.paragraphs))
    for offset, paragraph in enumerate(added):
        page.paragraphs.insert(place + offset, paragraph)
    page.poor |= inset_page.poor


def _is_below(paragraph: Paragraph, inset: Box) -> bool:
    box = paragraph.box
    return box.top > (inset.top + inset.bottom) / 2 and box.right > inset.left and box.left < inset.right


def _contains(box: Box, x: float, y: float) -> bool:
    return box.left <= x <= box.right and box.top <= y <= box.bottom


def _crop(page: Image, box: Box) -> Image:
    width, height = page.size
    return page.crop((box.left * width, box.top * height, box.right * width, box.bottom * height))


def _to_page_box(box: Box, rotation: float, inset: Box, size: tuple[int, int]) -> Box:
    """Maps a box from the inset, as that was rotated for reading, to the coordinates of the page."""
    cos, sin = math.cos(math.radians(rotation)), math.sin(math.radians(rotation))
    width, height = size
    across, down = abs(width * cos) + abs(height * sin), abs(width * sin) + abs(height * cos)
    corners = [
        ((x - 0.5) * across, (y - 0.5) * down) for x in (box.left, box.right) for y in (box.top, box.bottom)
    ]

    def along(offset: float, start: float, end: float) -> float:
        return start + min(1, max(0, 0.5 + offset)) * (end - start)

    xs = [along((x * cos + y * sin) / width, inset.left, inset.right) for x, y in corners]
    ys = [along((y * cos - x * sin) / height, inset.top, inset.bottom) for x, y in corners]
    return Box(left=min(xs), top=min(ys), right=max(xs), bottom=max(ys))
