"""This module measures, scales and rotates the image of a page before OCR."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageFilter

from snowsift.ocr.document import Scan, largest_scale

_LETTER_INCHES = 11
_LOW_DPI = 125
_FAIR_DPI = 180
"""Between these two, enlarging a page takes 50% more time and helps only small or broken print."""

_ENLARGED_DPI = 250
_MAX_ENLARGEMENT = 3
_MAX_SKEW = 15
_MIN_SKEW = 0.6
"""Tesseract copes with a smaller skew, and rotating a page blurs it."""

_DARK, _BAND_DEPTH = 64, 10
_BAND, _BANDED_SHARE = 15, 0.015
"""A band is up to this many pixels wide on a page of 500, and folds cover less than this share of a page."""

_QUARTER_TURNS = {
    90: Image.Transpose.ROTATE_270,
    180: Image.Transpose.ROTATE_180,
    270: Image.Transpose.ROTATE_90,
}


def rescale(scan: Scan, eager: bool = False) -> Scan:
    """Returns the page at a resolution that Tesseract reads well, with a plausible DPI.

    `eager` also enlarges a page of middling resolution.
    """
    image, dpi = scan.image, scan.dpi
    # Cameras and editors write 72 or 96 whatever the page's size.
    if dpi < 97 or not 2 <= max(image.size) / dpi <= 24:
        dpi = max(image.size) / _LETTER_INCHES
    wanted = min(_ENLARGED_DPI / dpi, _MAX_ENLARGEMENT) if dpi < (_FAIR_DPI if eager else _LOW_DPI) else 1.0
    scale = min(wanted, largest_scale(*image.size))
    if scale != 1:
        size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
        # A sharp filter would keep the steps in a fax's letters.
        smooth = scale > 1 and is_black_and_white(image)
        image = image.resize(size, Image.Resampling.BILINEAR if smooth else Image.Resampling.LANCZOS)
    return Scan(image, min(max(dpi * scale, 70), 2400))


def is_black_and_white(image: Image.Image) -> bool:
    return image.getcolors(2) is not None


def is_uniform(image: Image.Image) -> bool:
    shades = np.asarray(image)
    return int(shades.max()) - int(shades.min()) < 16


def find_ink(image: Image.Image) -> NDArray[np.bool_]:
    """Returns a mask of where a small copy of the page is darker than its surroundings.

    Shadows and borders do not count as ink.
    """
    small = image.reduce(max(1, round(max(image.size) / 1000)))
    ink = np.asarray(ImageChops.subtract(small.filter(ImageFilter.BoxBlur(6)), small)) > 30
    rim = min(ink.shape) // 30
    return ink[rim : ink.shape[0] - rim, rim : ink.shape[1] - rim]


def is_obscured(image: Image.Image) -> bool:
    """Returns whether a page that gave no legible words is dark, or has the grey bands of blurred print.

    A band is darker than both its sides. So shadows, borders and punch holes do not count.
    """
    reduced = image.reduce(max(1, round(max(image.size) / 500)))
    # These take out dust and grain.
    small = np.asarray(reduced.filter(ImageFilter.MedianFilter(3)).filter(ImageFilter.BoxBlur(1)))
    paper = np.pad(small, _BAND - 1, mode="edge")
    for extreme in (np.max, np.min):
        for axis in (0, 1):
            paper = extreme(sliding_window_view(paper, _BAND, axis), axis=-1)
    return bool(np.median(small) < _DARK or (paper - small > _BAND_DEPTH).mean() > _BANDED_SHARE)


def find_skew(ink: NDArray[np.bool_]) -> float:
    """Returns the clockwise rotation in degrees that levels the lines.

    That is the rotation which puts the ink into the fewest rows.
    """
    rows, columns = np.nonzero(ink)
    if len(rows) < 200:
        return 0.0
    step = len(rows) // 15_000 + 1
    y, x = rows[::step].astype(np.float32), columns[::step].astype(np.float32)

    def sharpness(angle: float) -> float:
        heights = np.rint(y + x * np.float32(np.tan(np.radians(angle)))).astype(np.intp)
        counts = np.bincount(heights - heights.min()).astype(np.float64)
        # Only the differences between rows count, so that the outline of the whole text has no effect.
        return float(np.square(counts[2:] - counts[:-2]).sum())

    rough = max((tenths / 10 for tenths in range(-_MAX_SKEW * 10, _MAX_SKEW * 10 + 1, 5)), key=sharpness)
    best = max((rough + tenths / 10 for tenths in range(-4, 5)), key=sharpness)
    return round(best, 1) if abs(best) >= _MIN_SKEW and sharpness(best) > 1.5 * sharpness(0) else 0.0


def turn_ink(ink: NDArray[np.bool_], quarter: int) -> NDArray[np.bool_]:
    return np.rot90(ink, -quarter // 90)


def turn(image: Image.Image, degrees: float) -> Image.Image:
    """Returns the page rotated clockwise, with no corner cut off."""
    if degrees == 0:
        return image
    if degrees in _QUARTER_TURNS:
        return image.transpose(_QUARTER_TURNS[int(degrees)])
    # White corners on grey paper would mislead Tesseract's threshold.
    paper = tuple(int(np.argmax(band.histogram())) for band in image.split())
    return image.rotate(-degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=paper)
