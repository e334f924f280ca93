"""This module tells the scans and screenshots in a document from its logos, signatures and photographs."""

import re
from contextlib import closing
from enum import Enum, auto
from math import ceil
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from snowsift.documents import formats, refusals
from snowsift.documents.model import Crop
from snowsift.errors import UnreadableFile
from snowsift.limits import MAX_PAGE_PIXELS
from snowsift.ocr.document import Recognizer, Scan
from snowsift.ocr.scan.images import TOO_MANY_PIXELS, ImageDocument
from snowsift.v1.ocr_pb2 import Page, Paragraph

_PAGE_SIDE = 1000
"""A picture with this many pixels each way may be the scan of a whole page."""
_MEASURED_SIDE = 1600
# These count the strokes of letters. A letter has about one and a half.
_FEW_STROKES, _LINE_STROKES, _NOTE_STROKES, _PAGE_STROKES = 14, 60, 150, 450
_MIN_PAPER_SHARE = 0.6
_MIN_CONFIDENCE, _SURE_CONFIDENCE = 0.6, 0.8
_MANY_WORDS = 10
_MARGIN = 12
_DARK = 110
_WORD = re.compile(r"[^\W\d_]{2,}")
_STATEMENT = re.compile(
    r"[a-z]{5}[.?](?:\s|$)|\w: |\d\.\d|\b(?:no|not|mg|mm|positive|negative)\b", re.IGNORECASE
)
"""A logo or a signature has none of these, and a finding or a result often has one."""
_NAME = re.compile(
    r"\b(?:hospitals?|clinics?|cent(?:er|re)|health(?:care)?|medic(?:al|ine)|university|trust|foundation|group"
    r"|associates|institute|partners|practice|laborator(?:y|ies)|diagnostics|services|dr|prof|md|rn)\b",
    re.IGNORECASE,
)
_LOWER_CASE_WORD = re.compile(r"\b(?!(?:and|for|the)\b)[a-z]{3}")


class Role(Enum):
    DECORATION = auto()
    """Such a picture has no print, and is not read."""
    INSET = auto()
    """Such a picture may have a few lines, which join the text around it."""
    PAGE = auto()
    """Such a picture is a page of its own, which reviewers can look at."""


class _Look(NamedTuple):
    strokes: int
    is_paper: bool
    """This is true if most of the picture has one shade, which a photograph has not."""


def convert(path: Path, crop: Crop) -> None:
    """Replaces a picture with a PNG of the part that is shown."""
    try:
        with Image.open(path, formats=["PNG", "JPEG", "TIFF", "GIF", "BMP", "DIB", "WEBP"]) as image:
            if image.width * image.height > MAX_PAGE_PIXELS:
                raise Image.DecompressionBombError
            (left, top, right, bottom), (width, height) = crop, image.size
            box = (
                int(left * width),
                int(top * height),
                ceil((1 - right) * width),
                ceil((1 - bottom) * height),
            )
            shown = image.crop(box)
        (shown.convert("RGB") if shown.mode == "CMYK" else shown).save(path, "PNG", compress_level=1)
    except Image.DecompressionBombError:
        raise UnreadableFile(TOO_MANY_PIXELS, reason="TOO_MANY_PIXELS") from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        # Only an error of the system, such as a full disk, has a number.
        if getattr(error, "errno", None):
            raise
        raise refusals.damaged("picture") from None


def has_page_size(path: Path) -> bool:
    with Image.open(path, formats=["PNG", "JPEG", "TIFF"]) as image:
        return min(image.size) >= _PAGE_SIDE


def role(path: Path, file_format: formats.Format) -> Role:
    """Judges a picture without OCR, so that a document's pages can be counted quickly."""
    with closing(ImageDocument(path, file_format.media_type)) as document:
        look = _look(document.draw(1, _MEASURED_SIDE))
    if look.strokes < _FEW_STROKES:
        return Role.DECORATION
    needed = _LINE_STROKES if has_page_size(path) else _PAGE_STROKES
    return Role.PAGE if look.is_paper and look.strokes >= needed else Role.INSET


def read_page(scan: Scan, recognize: Recognizer) -> Page:
    """Reads a picture that is a page. A photograph gives a blank page, and not one that read badly."""
    look = _look(scan.image)
    page = recognize(scan)
    if not (look.is_paper and look.strokes >= _PAGE_STROKES):
        kept = _legible(page)
        is_poor = page.poor and (bool(kept) or look.is_paper) and look.strokes >= _LINE_STROKES
        return Page(
            paragraphs=kept,
            source=page.source,
            confidence=page.confidence,
            rotation=page.rotation,
            poor=is_poor,
        )
    return page


def read_inset(scan: Scan, recognize: Recognizer) -> Page:
    """Returns the text of a small picture without boxes. It is `poor` if it has lines that are illegible."""
    look, image = _look(scan.image), scan.image
    ground = int(np.median(np.asarray(image)))
    if ground < _DARK:
        image, ground = ImageOps.invert(image), 255 - ground
    # Tesseract misses print that touches the edge, as in a screenshot that is closely cropped.
    page = recognize(Scan(ImageOps.expand(image, _MARGIN, ground), scan.dpi))
    kept = _legible(page)
    text = "\n".join(line.text for paragraph in kept for line in paragraph.lines)
    found = Page(poor=look.is_paper and look.strokes >= _NOTE_STROKES + 3 * len(text))
    if not _is_name(text):
        for paragraph in kept:
            lines = [{"text": line.text} for line in paragraph.lines]
            found.paragraphs.add(lines=lines, confidence=paragraph.confidence)
    return found


def _is_name(text: str) -> bool:
    """Returns whether the text is no more than a logo or a signature says."""
    words, lines = _WORD.findall(text), text.splitlines()
    if len(words) >= _MANY_WORDS or (words and _STATEMENT.search(text)):
        return False
    if any(_NAME.search(line) and not _LOWER_CASE_WORD.search(line) for line in lines):
        return True
    has_number = bool(re.search(r"[^\W\d_]{2} \d", text))
    return not has_number and (len(words) <= 2 or (len(words) == 3 and len(lines) == 1 and text.istitle()))


def _legible(page: Page) -> list[Paragraph]:
    """Returns the paragraphs without those that OCR has made of a drawing's lines."""
    has_word = [
        any(len(word) > 2 for line in each.lines for word in _WORD.findall(line.text))
        for each in page.paragraphs
    ]
    kept = [
        (each, worded)
        for each, worded in zip(page.paragraphs, has_word, strict=True)
        if each.confidence >= (_MIN_CONFIDENCE if worded else _SURE_CONFIDENCE)
    ]
    return [each for each, _ in kept] if any(worded for _, worded in kept) else []


def _look(image: Image.Image) -> _Look:
    shades = np.asarray(image.reduce(max(1, round(max(image.size) / _MEASURED_SIDE))), np.int16)
    step = max(16, int(np.ptp(shades)) // 5)
    is_paper = (abs(shades - int(np.median(shades))) < 32).mean() >= _MIN_PAPER_SHARE
    return _Look(max(_strokes(shades, step), _strokes(shades.T, step)), bool(is_paper))


def _strokes(shades: NDArray[np.int16], step: int) -> int:
    """Estimates the strokes in all lines of print, by how far each rises above the gap before it.

    A row of pixels through a line crosses all its strokes. The rules of a table cross the gaps as well.
    """
    edges = shades[:, 2:] - shades[:, :-2] > step
    total = gap = peak = 0
    for count in [*(edges[:, 1:] & ~edges[:, :-1]).sum(axis=1).tolist(), 0]:
        if count <= gap + (peak - gap) / 3:
            total += peak - gap if peak - gap > 3 else 0
            gap = peak = count
        peak = max(peak, count)
    return total
