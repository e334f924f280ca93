"""This module erases a scan's struck-out words. Tesseract reads them as live, or as other words."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL.Image import Image

from snowsift.ocr.words import Block, Word

_SURE_CONFIDENCE = 0.93
_MIN_HEIGHT = 12


def erased(image: Image, blocks: Sequence[Block]) -> Image | None:
    """Returns the page without the letters that a straight line goes through, or None if it has none."""
    doubtful = [w for block in blocks for row in block for w in row if w.confidence < _SURE_CONFIDENCE]
    areas = [area for word in doubtful if word.height >= _MIN_HEIGHT for area in _struck_areas(image, word)]
    if not areas:
        return None
    image = image.copy()
    paper = int(np.argmax(image.histogram()[128:])) + 128
    for area in areas:
        image.paste(paper, area)
    return image


def _struck_areas(image: Image, word: Word) -> Iterator[tuple[int, int, int, int]]:
    height = round(word.height)
    left, top = max(round(word.left) - 2 * height, 0), round(word.top)
    ink = (
        np.asarray(image.crop((left, top, min(round(word.right) + 2 * height, image.width), top + height)))
        < 150
    )
    first, length = round(0.3 * height), round(1.3 * height)
    sums = ink[first : round(0.72 * height)].cumsum(axis=1)
    for row in (
        first + np.flatnonzero((sums[:, length:] - sums[:, :-length] == length).any(axis=1))
    ).tolist():
        for start, end in _stretches(ink[row]):
            is_in_word = start + left < word.right - height / 2 and end + left > word.left + height / 2
            if end - start >= length and is_in_word and _is_strike(ink[:, start:end], row):
                # Tesseract's box may reach into the next line, so only the ink around the line goes.
                inked = _stretches(np.convolve(ink[:, start:end].any(axis=1), np.ones(5), "same") > 0)
                above, below = next(rows for rows in inked if rows[0] <= row < rows[1])
                yield left + start - 1, top + above - 1, left + end + 1, top + below + 1


def _is_strike(ink: NDArray[np.bool_], row: int) -> bool:
    """Returns whether a line is thin, and has letters both above and below it all along.

    A dash has none, and a form's line goes on past them. The bars of letters that touch are never bare.
    """
    height = len(ink)
    is_line = ink.mean(axis=1) > 0.9
    first = row - int(np.argmin(np.append(is_line[row::-1], False))) + 1
    last = row + int(np.argmin(np.append(is_line[row:], False)))
    if last - first > height / 5 + 1:
        return False
    reach = max(height // 5, 2)
    above, below = ink[: max(first - 1, 0)], ink[last + 1 :]
    is_bare = ~(above[-reach:].any(0) | below[:reach].any(0))
    longest_blank = max((end - start for start, end in _stretches(~(above.any(0) | below.any(0)))), default=0)
    is_crossed = min(above.any(0).mean(), below[reach // 2 :].any(0).mean()) > 0.4
    return bool(is_crossed and is_bare.mean() > 0.15 and longest_blank < height)


def _stretches(values: ArrayLike) -> list[tuple[int, int]]:
    """Returns the start and the end of each stretch of true values."""
    edges = np.flatnonzero(np.diff(values, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
