"""This module cuts a PDF page's characters into pieces: words, or parts of words, that are drawn alike."""

import ctypes
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium_c

from snowsift.documents.readers.runs import as_shown, symbol_font
from snowsift.ocr.pdf import graphics
from snowsift.ocr.pdf.graphics import Colour, Container, Edges, Graphics
from snowsift.ocr.words import Word

LINE_END_HYPHEN = "\x02"
"""PDFium gives this code for a hyphen at the end of a line, and no line break after it."""
SLANTED = 45

_TOKEN = re.compile(f"[^\\s{LINE_END_HYPHEN}]+{LINE_END_HYPHEN}?|{LINE_END_HYPHEN}")
_PLAIN_WORD = re.compile(r"\D*")
_FONT_DECORATION = re.compile(r"^[A-Z]{6}\+|[,-](?:Regular|Bold|Italic|Identity).*|[_-]")


class Style(NamedTuple):
    """A Style holds what decides whether a reader sees some text, and as which signs."""

    colour: Colour = (0, 0, 0, 255)
    is_invisible: bool = False
    """OCR programs lay such text over a scan."""
    layer: str = ""
    """This names the optional content that the text is marked as."""
    symbol_font: str = ""
    clip: Edges | None = None


class TextObject(NamedTuple):
    handle: Any
    style: Style
    order: int
    container: Container
    origin: tuple[float, float]
    """This point lies on the baseline."""
    turn: int
    """This clockwise rotation levels the text. It is SLANTED if that is no quarter turn."""


class Frame(NamedTuple):
    """A Frame maps the PDF's coordinates to those of the page after a clockwise quarter turn, or several."""

    page: Edges
    turn: int

    @property
    def size(self) -> tuple[float, float]:
        return self.edges(self.page)[2:]

    def box(self, edges: Edges) -> Word:
        return Word("", *self.edges(edges))

    def edges(self, edges: Edges) -> tuple[float, float, float, float]:
        """Returns a rectangle's left, top, right and bottom, from the top left corner of the turned page."""
        x0, y0, x1, y1 = self.page
        left, bottom, right, top = edges
        if self.turn == 0:
            return left - x0, y1 - top, right - x0, y1 - bottom
        if self.turn == 90:
            return bottom - y0, left - x0, top - y0, right - x0
        if self.turn == 180:
            return x1 - right, bottom - y0, x1 - left, top - y0
        return y1 - top, x1 - right, y1 - bottom, x1 - left


@dataclass(slots=True, eq=False)
class Piece:
    text: str
    """The text has one character for each of PDFium's, from the index `start`."""
    start: int
    edges: Edges
    source: TextObject


class Characters:
    """A Characters holds the text of a page, in the order of drawing. It needs the lock on PDFium."""

    def __init__(self, text_page: Any, drawn: Graphics) -> None:
        self._handle, self._drawn = text_page.raw, drawn
        self.text = _text(self._handle, text_page.count_chars())
        self._objects: dict[int, TextObject] = {}
        self._fonts: dict[int, str] = {}
        self._rect, self._x, self._y = pdfium_c.FS_RECTF(), ctypes.c_double(), ctypes.c_double()

    def pieces(self) -> Iterator[Piece]:
        for token in _TOKEN.finditer(self.text):
            start, end = token.span()
            first, last = self.source(start), self.source(end - 1)
            piece = self._piece(start, end, first)
            if first is last or first.style.is_invisible:
                yield piece
                continue
            # PDFium runs the one-letter cells of a table together.
            short, long = sorted((piece.edges[2] - piece.edges[0], piece.edges[3] - piece.edges[1]))
            is_spread = long > 1.2 * short * (end - start)
            # Some programs draw each letter by itself, and a look at them all would treble the time.
            if not (is_spread or _differ(first, last)) and _PLAIN_WORD.fullmatch(token[0]):
                yield piece
                continue
            pairs = enumerate(pairwise(map(self.source, range(start, end))), start + 1)
            cuts = [at for at, (a, b) in pairs if a is not b and (is_spread or _differ(a, b))]
            for at, after in pairwise([start, *cuts, end]):
                yield self._piece(at, after, self.source(at))

    def edges(self, index: int) -> Edges:
        """Returns a character's box. It has the font's height, so the words of a line are level."""
        rect = self._rect
        pdfium_c.FPDFText_GetLooseCharBox(self._handle, index, rect)
        return rect.left, rect.bottom, rect.right, rect.top

    def font_size(self, index: int) -> float:
        matrix = pdfium_c.FS_MATRIX()
        pdfium_c.FPDFText_GetMatrix(self._handle, index, matrix)
        return abs(float(pdfium_c.FPDFText_GetFontSize(self._handle, index))) * math.hypot(matrix.c, matrix.d)

    def source(self, index: int) -> TextObject:
        handle = pdfium_c.FPDFText_GetTextObject(self._handle, index)
        if (key := graphics.address(handle)) not in self._objects:
            order, container = self._drawn.texts.get(key, (0, Container()))
            style = Style(
                graphics.fill_colour(handle),
                pdfium_c.FPDFTextObj_GetTextRenderMode(handle) == pdfium_c.FPDF_TEXTRENDERMODE_INVISIBLE,
                _layer(handle),
                self._symbol_font(handle),
                graphics.clip(handle, container),
            )
            self._objects[key] = TextObject(
                handle, style, order, container, self._origin(index), self._turn(index)
            )
        return self._objects[key]

    def _piece(self, start: int, end: int, source: TextObject) -> Piece:
        edges = self.edges(start)
        if end - start > 1:
            a, b = edges, self.edges(end - 1)
            edges = min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])
        text, font = self.text[start:end], source.style.symbol_font
        return Piece(as_shown(text, font) if font else text, start, edges, source)

    def _origin(self, index: int) -> tuple[float, float]:
        pdfium_c.FPDFText_GetCharOrigin(self._handle, index, self._x, self._y)
        return self._x.value, self._y.value

    def _turn(self, index: int) -> int:
        # Slanted type, and the text layer of a skewed scan, count as level.
        angle = math.degrees(pdfium_c.FPDFText_GetCharAngle(self._handle, index))
        quarter = round(angle / 90) * 90
        return -quarter % 360 if abs(angle - quarter) < 25 else SLANTED

    def _symbol_font(self, handle: Any) -> str:
        font = pdfium_c.FPDFTextObj_GetFont(handle)
        if (key := graphics.address(font)) not in self._fonts:
            name = ctypes.create_string_buffer(128)
            pdfium_c.FPDFFont_GetBaseFontName(font, name, len(name))
            self._fonts[key] = symbol_font(_FONT_DECORATION.sub("", name.value.decode("latin-1")))
        return self._fonts[key]


def _differ(one: TextObject, other: TextObject) -> bool:
    """Returns whether two texts have different styles or baselines."""
    if one.style != other.style and one.style._replace(clip=None) != other.style._replace(clip=None):
        return True
    axis = 0 if one.turn % 180 else 1
    return one.turn != SLANTED and abs(one.origin[axis] - other.origin[axis]) > 0.5


def _text(handle: Any, count: int) -> str:
    """Returns one character for each of PDFium's. One call gives them all, unless it leaves some out."""

    def character(index: int) -> str:
        code = pdfium_c.FPDFText_GetUnicode(handle, index)
        return chr(code) if code <= 0x10FFFF else "\ufffd"

    codes = (ctypes.c_ushort * (2 * count + 1))()
    written = pdfium_c.FPDFText_GetText(handle, 0, count, codes) - 1
    text = bytes(codes)[: 2 * count].decode("utf-16-le", "replace")
    if written != count or len(text) != count:
        return "".join(map(character, range(count)))
    return re.sub("[\ufffd\ufffe]", lambda match: character(match.start()), text)


def _layer(handle: Any) -> str:
    names = []
    for index in range(pdfium_c.FPDFPageObj_CountMarks(handle)):
        mark = pdfium_c.FPDFPageObj_GetMark(handle, index)
        name, length = (ctypes.c_ushort * 64)(), ctypes.c_ulong()
        pdfium_c.FPDFPageObjMark_GetName(mark, name, ctypes.sizeof(name), length)
        if bytes(name).startswith("OC\0".encode("utf-16-le")):
            is_named = pdfium_c.FPDFPageObjMark_GetParamStringValue(
                mark, b"Name", name, ctypes.sizeof(name), length
            )
            names.append(bytes(name).hex() if is_named else str(graphics.address(mark)))
    return " ".join(names)
