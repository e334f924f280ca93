"""This module mends a scan's powers of ten and units. Tesseract reads 10⁵ as "10°", and 10⁻³ as "1073".

The raised signs of such a word are set on its baseline in full size, and the word is read again.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from snowsift.ocr.words import RAISED, Block, Word

_CANDIDATE = re.compile(r"(?:[\d.]*[xX*\xd7]?10|(?:.*/|\d*)[cm]?m(?![a-z]))\S{1,7}")
_POWER = re.compile(r"(?:10-?[1-9]\d?|m[23])$")
_MAX_WORDS = 100
_HEIGHT = 40


class _Setting(NamedTuple):
    image: Image.Image
    raised: list[bool]
    """This tells of each sign in the image whether it was raised."""


def mend(blocks: list[Block], image: Image.Image, read: Callable[[Image.Image], list[Block]]) -> list[Block]:
    words = (word for block in blocks for row in block for word in row if _CANDIDATE.fullmatch(word.text))
    found = {word: setting for word in words if word.height >= 12 and (setting := _lowered(image, word))}
    if not 0 < len(found) <= _MAX_WORDS:
        return blocks
    sheet = Image.new("L", (max(each.image.width for each in found.values()), 3 * _HEIGHT * len(found)), 255)
    for number, setting in enumerate(found.values()):
        sheet.paste(setting.image, (0, 3 * _HEIGHT * number))
    texts = [""] * len(found)
    for word in (word for block in read(sheet) for row in block for word in row):
        texts[min(int(word.middle // (3 * _HEIGHT)), len(texts) - 1)] += word.text
    spelled = {word: _spelling(text, found[word].raised) for word, text in zip(found, texts, strict=True)}
    return [[[w._replace(text=spelled.get(w) or w.text) for w in row] for row in block] for block in blocks]


def _lowered(image: Image.Image, word: Word) -> _Setting | None:
    """Returns the word with its raised signs in line, or None if it has none."""
    from scipy import ndimage

    pixels = np.asarray(image.crop((word.left - 1, word.top - 1, word.right + 1, word.bottom + 1)))
    labels, _ = ndimage.label(pixels < 160, structure=np.ones((3, 3)))
    signs = sorted(enumerate(ndimage.find_objects(labels), 1), key=lambda sign: sign[1][1].start)
    if len(signs) < 2:
        return None
    baseline, size = signs[0][1][0].stop, max(rows.stop - rows.start for _, (rows, _) in signs)
    raised = [rows.stop < baseline - 0.3 * size for _, (rows, _) in signs]
    small = [rows for (_, (rows, _)), is_raised in zip(signs, raised, strict=True) if is_raised]
    foot, tall = max([rows.stop for rows in small] or [0]), max([r.stop - r.start for r in small] or [0])
    # A degree sign and a quotation mark are smaller than a raised digit.
    if tall < 0.55 * size:
        return None
    line, left = Image.new("L", (2 * _HEIGHT * (len(signs) + 1), 3 * _HEIGHT), 255), _HEIGHT
    for (label, (rows, columns)), is_raised in zip(signs, raised, strict=True):
        scale = _HEIGHT / (tall if is_raised else size)
        sign = Image.fromarray(
            np.where(labels[rows, columns] == label, pixels[rows, columns], 255).astype(np.uint8)
        )
        sign = sign.resize([max(round(side * scale), 1) for side in sign.size], Image.Resampling.BICUBIC)
        line.paste(
            sign, (left, 2 * _HEIGHT + round((rows.start - (foot if is_raised else baseline)) * scale))
        )
        left += sign.width + _HEIGHT // 6
    return _Setting(line, raised)


def _spelling(text: str, raised: Sequence[bool]) -> str:
    """Returns the text with its exponent raised, or nothing if it was not read as a power, sign for sign."""
    if len(text) != len(raised):
        return ""
    start, end = raised.index(True), len(raised) - raised[::-1].index(True)
    power = _POWER.search(text[:end])
    is_power = power and all(raised[start:end]) and text[power.start() : start] in ("10", "m")
    return text[:start] + text[start:end].translate(RAISED) + text[end:] if is_power else ""
