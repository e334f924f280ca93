"""This module lists what a PDF page draws besides its letters: images, filled areas, lines and marks."""

import ctypes
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import pairwise
from typing import Any, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

Edges = tuple[float, float, float, float]
"""These are the left, bottom, right and top of a rectangle, in the PDF's own coordinates."""
Colour = tuple[int, int, int, int]

POINTS_PER_INCH = 72
MIN_SCAN_COVERAGE = 0.15
MANY_SHAPES = 300
"""Some printer drivers draw each letter as a shape."""

_MAX_FORM_DEPTH = 15
_THICKEST_LINE = 4
_RECTANGLE_SEGMENTS = 5
_MARK_SIDES = 2.5, 20


class Container(NamedTuple):
    """A Container is the page, or a form: a group of objects that is drawn under one matrix."""

    matrix: pdfium.PdfMatrix | None = None
    address: int = 0

    def on_page(self, edges: Edges) -> Edges:
        return self.matrix.on_rect(*edges) if self.matrix else edges


class Fill(NamedTuple):
    order: int
    edges: Edges
    colour: Colour


class Shape(Enum):
    OUTLINE = auto()
    """This is the rim of a square or of a circle."""
    SOLID = auto()
    STROKE = auto()
    """This is a slanted line or a few, as in a tick or a cross."""


class Mark(NamedTuple):
    """A Mark is a shape of about a letter's size."""

    edges: Edges
    shape: Shape


@dataclass
class Graphics:
    coverage: float = 0
    """This is the share of the page that images cover."""
    dpi: float = 0
    """This is the highest resolution among the images, not counting small ones such as logos."""
    shapes: int = 0
    pixels: int = 0
    """This is the number of pixels in the largest image."""
    images: list[Edges] = field(default_factory=list)
    pictures: list[Edges] = field(default_factory=list)
    """These images are large enough to be scans."""
    fills: list[Fill] = field(default_factory=list)
    lines: list[Edges] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    texts: dict[int, tuple[int, Container]] = field(default_factory=dict)
    """This gives each text object, by its address, its place in the order of drawing and its container."""


def find(page: Any) -> Graphics:
    """Returns the page's graphics. The caller must hold the lock on PDFium."""
    graphics, page_area = Graphics(), math.prod(page.get_size())
    count, get = pdfium_c.FPDFPage_CountObjects(page.raw), pdfium_c.FPDFPage_GetObject
    objects = _objects((get(page.raw, index) for index in range(count)), Container())
    for order, (item, kind, container) in enumerate(objects):
        if kind == pdfium_c.FPDF_PAGEOBJ_TEXT:
            graphics.texts[address(item)] = order, container
        elif kind == pdfium_c.FPDF_PAGEOBJ_PATH:
            _add_path(graphics, item, order, container)
        elif kind == pdfium_c.FPDF_PAGEOBJ_IMAGE:
            # An image is the unit square under its own matrix and those of the forms around it.
            matrix = _matrix(item, container)
            area = abs(matrix.a * matrix.d - matrix.b * matrix.c)
            size = ctypes.c_uint(), ctypes.c_uint()
            pdfium_c.FPDFImageObj_GetImagePixelSize(item, *size)
            pixels = size[0].value * size[1].value
            graphics.coverage += area / page_area
            graphics.pixels = max(graphics.pixels, pixels)
            graphics.images.append(matrix.on_rect(0, 0, 1, 1))
            if area >= MIN_SCAN_COVERAGE * page_area:
                graphics.pictures.append(graphics.images[-1])
            if area > page_area / 10:
                graphics.dpi = max(graphics.dpi, POINTS_PER_INCH * math.sqrt(pixels / area))
    return graphics


def address(handle: Any) -> int:
    """Returns what identifies one of PDFium's objects, or zero for none."""
    return ctypes.addressof(handle.contents) if handle else 0


def bounds(item: Any) -> Edges:
    left, bottom, right, top = ctypes.c_float(), ctypes.c_float(), ctypes.c_float(), ctypes.c_float()
    pdfium_c.FPDFPageObj_GetBounds(item, left, bottom, right, top)
    return left.value, bottom.value, right.value, top.value


def fill_colour(item: Any) -> Colour:
    red, green, blue, alpha = ctypes.c_uint(), ctypes.c_uint(), ctypes.c_uint(), ctypes.c_uint(255)
    pdfium_c.FPDFPageObj_GetFillColor(item, red, green, blue, alpha)
    return red.value, green.value, blue.value, alpha.value


def clip(item: Any, container: Container) -> Edges | None:
    """Returns the rectangle outside which an object is not drawn, if its last clipping path is one."""
    paths = pdfium_c.FPDFPageObj_GetClipPath(item)
    last = pdfium_c.FPDFClipPath_CountPaths(paths) - 1
    if last < 0 or not 4 <= (count := pdfium_c.FPDFClipPath_CountPathSegments(paths, last)) <= 6:
        return None
    points = [_point(pdfium_c.FPDFClipPath_GetPathSegment(paths, last, index)) for index in range(count)]
    return container.on_page(_around(points))


def _objects(
    items: Iterator[Any], container: Container, depth: int = 0
) -> Iterator[tuple[Any, int, Container]]:
    for item in items:
        kind = pdfium_c.FPDFPageObj_GetType(item)
        if kind != pdfium_c.FPDF_PAGEOBJ_FORM:
            yield item, kind, container
        elif depth < _MAX_FORM_DEPTH:
            count = pdfium_c.FPDFFormObj_CountObjects(item)
            inside = (pdfium_c.FPDFFormObj_GetObject(item, index) for index in range(count))
            yield from _objects(inside, Container(_matrix(item, container), address(item)), depth + 1)


def _matrix(item: Any, container: Container) -> pdfium.PdfMatrix:
    raw = pdfium_c.FS_MATRIX()
    pdfium_c.FPDFPageObj_GetMatrix(item, raw)
    own = pdfium.PdfMatrix.from_raw(raw)
    return own.multiply(container.matrix) if container.matrix else own


def _add_path(graphics: Graphics, item: Any, order: int, container: Container) -> None:
    graphics.shapes += 1
    edges = container.on_page(bounds(item))
    filled, stroked = ctypes.c_int(), ctypes.c_int()
    pdfium_c.FPDFPath_GetDrawMode(item, filled, stroked)
    if filled.value:
        colour = fill_colour(item)
        if not _is_thin(edges):
            graphics.fills.append(Fill(order, edges, colour))
        if not stroked.value and (min(colour[:3]) > 240 or colour[3] == 0):
            return
    count = pdfium_c.FPDFPath_CountSegments(item)
    short, long = sorted((edges[2] - edges[0], edges[3] - edges[1]))
    if _MARK_SIDES[0] < short and long < min(_MARK_SIDES[1], 2 * short):
        is_square = long < 1.2 * short
        if not filled.value and _is_slanted(item, count):
            graphics.marks.append(Mark(edges, Shape.STROKE))
        elif is_square and count > 3:
            is_solid = filled.value and min(fill_colour(item)[:3]) < 200
            graphics.marks.append(Mark(edges, Shape.SOLID if is_solid else Shape.OUTLINE))
    is_single = count < 4 or count == _RECTANGLE_SEGMENTS
    graphics.lines += filter(_is_thin, [edges] if is_single else _subpaths(item, count, container))


def _is_slanted(item: Any, count: int) -> bool:
    """Returns whether a path is a line or two, of which none is level or upright."""
    if not 2 <= count <= 4:
        return False
    segments = [pdfium_c.FPDFPath_GetPathSegment(item, index) for index in range(count)]
    return all(
        kind == pdfium_c.FPDF_SEGMENT_MOVETO
        or (kind == pdfium_c.FPDF_SEGMENT_LINETO and a[0] != b[0] and a[1] != b[1])
        for kind, (a, b) in zip(
            map(pdfium_c.FPDFPathSegment_GetType, segments[1:]), pairwise(map(_point, segments)), strict=True
        )
    )


def _subpaths(item: Any, count: int, container: Container) -> list[Edges]:
    """Returns the bounds of each part of a path, or none if it has a curve."""
    parts: list[list[tuple[float, float]]] = []
    for index in range(count):
        segment = pdfium_c.FPDFPath_GetPathSegment(item, index)
        kind = pdfium_c.FPDFPathSegment_GetType(segment)
        if kind == pdfium_c.FPDF_SEGMENT_BEZIERTO:
            return []
        if kind == pdfium_c.FPDF_SEGMENT_MOVETO or not parts:
            parts.append([])
        parts[-1].append(_point(segment))
    matrix = _matrix(item, container)
    return [matrix.on_rect(*_around(points)) for points in parts]


def _point(segment: Any) -> tuple[float, float]:
    x, y = ctypes.c_float(), ctypes.c_float()
    pdfium_c.FPDFPathSegment_GetPoint(segment, x, y)
    return x.value, y.value


def _around(points: list[tuple[float, float]]) -> Edges:
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def _is_thin(edges: Edges) -> bool:
    short, long = sorted((edges[2] - edges[0], edges[3] - edges[1]))
    return short <= _THICKEST_LINE and long > 1.5 * short
