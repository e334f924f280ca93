"""This module removes shadows and specks from a page.

Either step can harm a good page, so the caller reads both versions.
"""

import numpy as np
from PIL import Image, ImageFilter

from snowsift.ocr.document import Scan

_SHADE = 0.75
"""Paper is in shadow if it is darker than this share of the brightest paper."""

_DEEPEST_SHADE = 0.2
_MIN_SHADED_PAGE = 0.1
_SPECK_INCHES = 1 / 100
"""A speck is smaller than the full stop of 8-point type."""

_MIN_SPECKS_PER_SQUARE_INCH = 20


def without_shadows(scan: Scan) -> Scan | None:
    """Returns the page evenly lit, or None if it already is.

    Tesseract uses one threshold for a whole page, and skips what lies in shadow.
    """
    small = scan.image.reduce(max(1, max(scan.image.size) // 200))
    # The filters are wider than a line of text, so that only the paper remains.
    paper = small.filter(ImageFilter.MaxFilter(5)).filter(ImageFilter.MinFilter(5))
    shades = np.asarray(paper)
    brightest = float(np.percentile(shades, 95))
    darkest = max(1, round(_DEEPEST_SHADE * brightest))
    if ((shades > darkest) & (shades < _SHADE * brightest)).mean() < _MIN_SHADED_PAGE:
        return None
    light = paper.point(lambda shade: max(shade, darkest)).resize(scan.image.size, Image.Resampling.BILINEAR)
    even = np.asarray(scan.image).astype(np.uint16) * 255 // np.asarray(light)
    return Scan(Image.fromarray(even.clip(max=255).astype(np.uint8)), scan.dpi)


def without_specks(scan: Scan) -> Scan | None:
    """Returns the page without its specks, or None if it has few.

    Tesseract loses lines among the dots of a noisy fax or of dithered paper.
    """
    from scipy import ndimage

    pixels = np.array(scan.image)
    marks, _ = ndimage.label(pixels < 128, structure=np.ones((3, 3)))
    inked = marks > 0
    is_speck = np.bincount(marks[inked], minlength=1) <= (_SPECK_INCHES * scan.dpi) ** 2
    if is_speck[1:].sum() < _MIN_SPECKS_PER_SQUARE_INCH * pixels.size / scan.dpi**2:
        return None
    # The grey rim of each speck goes too.
    specks = ndimage.maximum_filter(is_speck[marks] & inked, size=3) & (is_speck[marks] | ~inked)
    pixels[specks] = np.argmax(scan.image.histogram()[128:]) + 128
    return Scan(Image.fromarray(pixels), scan.dpi)
