"""This module finds the text of a PDF page that no reader sees.

Text that may be hidden is tested by drawing the page with and without it. Few pages have any.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import closing
from functools import lru_cache
from typing import Any

import numpy as np
import pypdfium2.raw as pdfium_c
from numpy.typing import NDArray

from snowsift.limits import MAX_PAGE_PIXELS
from snowsift.ocr.pdf import graphics
from snowsift.ocr.pdf.graphics import MANY_SHAPES, Colour, Edges, Graphics
from snowsift.ocr.pdf.pieces import Characters, Frame, Piece

_GRID = 400
_SIDE = 1200
_FAINTEST = 12
"""Print that differs from its background by no more than this, of 255, cannot be made out."""
_MAX_DRAWINGS = 8
_WHITE = (255, 255, 255, 255)


class _Background:
    """A _Background is a coarse map of a page's images, and of the last fill that was drawn at each place."""

    def __init__(self, page: Edges, drawn: Graphics) -> None:
        self._page, self._drawn = page, drawn
        self._fills = np.zeros((_GRID, _GRID), np.int32)
        self._images = np.zeros((_GRID, _GRID), np.bool_)
        for number, fill in enumerate(drawn.fills, 1):
            self._fills[self._area(fill.edges)] = number
        for edges in drawn.images:
            self._images[self._area(edges)] = True

    def at(self, x: float, y: float) -> tuple[graphics.Fill | None, bool]:
        """Returns the fill at a point, and whether an image lies there."""
        if not (self._drawn.fills or self._drawn.images):
            return None, False
        cell = self._cell(x, y)
        number = self._fills[cell]
        return self._drawn.fills[number - 1] if number else None, bool(self._images[cell])

    def _cell(self, x: float, y: float) -> tuple[int, int]:
        left, bottom, right, top = self._page
        across, up = (x - left) / (right - left), (y - bottom) / (top - bottom)
        return int(min(_GRID - 1, max(0, across * _GRID))), int(min(_GRID - 1, max(0, up * _GRID)))

    def _area(self, edges: Edges) -> tuple[slice, slice]:
        (x0, y0), (x1, y1) = self._cell(*edges[:2]), self._cell(*edges[2:])
        return slice(x0, x1 + 1), slice(y0, y1 + 1)


def hidden(
    page: Any,
    pieces: Sequence[Piece],
    characters: Characters,
    drawn: Graphics,
    has_layers: Callable[[], bool],
) -> set[Piece]:
    """Returns the pieces that lie off the page, on a hidden layer, under a fill, or in their ground's colour.

    Text over an image may be a scan's OCR layer, however it was made invisible, and is kept.
    """
    edges = page.get_bbox()
    background = _Background(edges, drawn)
    invisible = sum(piece.source.style.is_invisible for piece in pieces)
    is_scan = 2 * invisible > len(pieces) and bool(drawn.images or drawn.shapes > MANY_SHAPES)
    found: set[Piece] = set()
    suspects: dict[Hashable, list[Piece]] = defaultdict(list)
    for piece in pieces:
        handle, style, order, container, _, _ = piece.source
        x, y = (piece.edges[0] + piece.edges[2]) / 2, (piece.edges[1] + piece.edges[3]) / 2
        if not (edges[0] <= x <= edges[2] and edges[1] <= y <= edges[3]):
            # A line that runs over the page's edge is read to its end.
            if not (handle and _meet(container.on_page(graphics.bounds(handle)), edges)):
                found.add(piece)
            continue
        fill, on_image = background.at(x, y)
        if style.is_invisible:
            found.update([] if on_image or is_scan else [piece])
        elif (style.layer or container.address) and not (on_image and not style.layer) and has_layers():
            suspects[style.layer, container.address].append(piece)
        elif on_image:
            continue
        elif fill and fill.order > order:
            suspects[fill.edges].append(piece)
        elif _contrast(style.colour, fill.colour if fill else _WHITE) <= 2 * _FAINTEST:
            suspects[None].append(piece)
    if suspects and drawn.pixels <= MAX_PAGE_PIXELS:
        groups = list(suspects.values())
        whole = _draw(page)
        for start in range(min(len(groups), _MAX_DRAWINGS)):
            group = [piece for each in groups[start::_MAX_DRAWINGS] for piece in each]
            found.update(_without_effect(page, whole, group, characters))
    return found


def _without_effect(
    page: Any, whole: NDArray[np.uint8], pieces: Sequence[Piece], characters: Characters
) -> Iterator[Piece]:
    """Yields the pieces at whose place the page looks the same without them."""
    sources = (characters.source(p.start + at) for p in pieces for at in range(len(p.text)))
    handles = {source.order: source.handle for source in sources if source.handle}.values()
    for handle in handles:
        pdfium_c.FPDFPageObj_SetIsActive(handle, False)
    without = _draw(page)
    for handle in handles:
        pdfium_c.FPDFPageObj_SetIsActive(handle, True)
    frame = Frame(page.get_bbox(), page.get_rotation())
    scale = whole.shape[1] / frame.size[0]
    for piece in pieces:
        box = frame.box(piece.edges)
        # The letters of the words around reach into the box's rim.
        rim = 0.2 * min(box.height, box.right - box.left) if any(map(str.isalnum, piece.text)) else 0
        left, top, right, bottom = (
            max(0, int(scale * edge))
            for edge in (box.left + rim, box.top + rim, box.right - rim, box.bottom - rim)
        )
        area = slice(top, bottom + 1), slice(left, right + 1)
        if np.abs(whole[area].astype(np.int16) - without[area]).max(initial=0) <= _FAINTEST:
            yield piece


@lru_cache(256)
def _contrast(ink: Colour, ground: Colour) -> float:
    return max(abs(ink[n] - ground[n]) for n in range(3)) * ink[3] / 255


def _draw(page: Any) -> NDArray[np.uint8]:
    with closing(page.render(scale=_SIDE / max(page.get_size()), draw_annots=False)) as bitmap:
        return np.array(bitmap.to_numpy())


def _meet(one: Edges, other: Edges) -> bool:
    return one[0] < other[2] and other[0] < one[2] and one[1] < other[3] and other[1] < one[3]
