"""Scans pasted into a typed page, as a record system prints an outside letter under its own heading."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from PIL.Image import Image

from snowsift.ocr.document import Scan
from snowsift.ocr.pdf.text_layer import TextLayer
from snowsift.v1.common_pb2 import Box
from snowsift.v1.ocr_pb2 import Page, Paragraph

_MAX_TYPED_CHARACTERS = 100
"""With more over it, a picture is a background, or a scan that has been recognized before."""

_MIN_PAPER = 0.7
_MIN_CONFIDENCE = 0.6


@dataclass(frozen=True)
class PageWithInsets(Scan):
    """The image is of the whole upright page, and only the insets are still to be recognized."""

    typed: Page
    insets: Sequence[Box]

    def cut(self, inset: Box) -> Scan:
        return Scan(_crop(self.image, inset), self.dpi)


def bare(pictures: Iterable[Box], layer: TextLayer) -> list[Box]:
    """The pictures that the layer says nothing about. Of those that lie on one another, the largest."""
    found: list[Box] = []
    for box in sorted(pictures, key=lambda box: (box.left - box.right) * (box.bottom - box.top)):
        over = (w for w in layer.words if _holds(box, w.left / layer.width, w.top / layer.height))
        middle = (box.left + box.right) / 2, (box.top + box.bottom) / 2
        hidden = any(_holds(other, *middle) for other in found)
        if not hidden and sum(len(word.text) for word in over) <= _MAX_TYPED_CHARACTERS:
            found.append(box)
    return found


def is_paper(page: Image, inset: Box) -> bool:
    """Mostly light, which a photograph or an X-ray is not."""
    shades = _crop(page, inset).histogram()
    return sum(shades[160:]) > _MIN_PAPER * sum(shades)


def paste(page: Page, read: Page, inset: Box, size: tuple[int, int]) -> None:
    """Adds what was read in an inset of that many pixels to its page, above the text that stands below it."""
    # The lines of a chart come out as scraps, which would cut the typed sentences around it.
    added = [paragraph for paragraph in read.paragraphs if paragraph.confidence >= _MIN_CONFIDENCE]
    for paragraph in added:
        for box in [paragraph.box, *(box for line in paragraph.lines for box in line.word_boxes)]:
            box.CopyFrom(_placed(box, read.rotation, inset, size))
    place = next((n for n, each in enumerate(page.paragraphs) if _follows(each, inset)), len(page.paragraphs))
    for offset, paragraph in enumerate(added):
        page.paragraphs.insert(place + offset, paragraph)
    page.poor |= read.poor


def _follows(paragraph: Paragraph, inset: Box) -> bool:
    box = paragraph.box
    return box.top > (inset.top + inset.bottom) / 2 and box.right > inset.left and box.left < inset.right


def _holds(box: Box, x: float, y: float) -> bool:
    return box.left <= x <= box.right and box.top <= y <= box.bottom


def _crop(page: Image, box: Box) -> Image:
    width, height = page.size
    return page.crop((box.left * width, box.top * height, box.right * width, box.bottom * height))


def _placed(box: Box, rotation: float, inset: Box, size: tuple[int, int]) -> Box:
    """A box on the inset as it was turned for reading, moved to where it lies on the page."""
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
