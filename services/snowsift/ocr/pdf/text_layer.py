"""This module extracts the words of a PDF page's text layer."""

import math
import re
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import pypdfium2.raw as pdfium_c

from snowsift.ocr.pdf.layout import arrange
from snowsift.ocr.words import Word, to_paragraph
from snowsift.text.cleaning import clean
from snowsift.v1.ocr_pb2 import Page

_LINE_END_HYPHEN = 2
"""PDFium gives this code for a hyphen at the end of a line, and no line break after it."""

_TOKEN = re.compile("[^\\s\x02]+\x02?")
_MARGIN = 0.12


@dataclass(frozen=True)
class TextLayer:
    words: list[Word]
    """These words run in the page's main direction. Their boxes are on the page rotated to be upright."""
    slanted_rows: list[list[Word]]
    """These words run at other angles, as stamps and watermarks do."""
    width: float
    height: float
    rotation: int
    text: str
    """This is all the text, in the order in which it is drawn."""

    @property
    def body_characters(self) -> int:
        """Returns the number of characters outside the margins, where fax banners and stamps are."""
        top, bottom = _MARGIN * self.height, (1 - _MARGIN) * self.height
        return sum(len(word.text) for word in self.words if word.bottom > top and word.top < bottom)

    def to_page(self) -> Page:
        blocks = arrange(self.words) + [[row] for row in self.slanted_rows]
        return Page(
            paragraphs=[to_paragraph(block, self.width, self.height) for block in blocks],
            source=Page.SOURCE_TEXT_LAYER,
            confidence=1,
            rotation=self.rotation,
        )


def extract(page: Any) -> TextLayer:
    """Returns the page's text layer. The caller must hold the lock on PDFium."""
    left, bottom, right, top = page.get_bbox()
    width, height = right - left, top - bottom
    with closing(page.get_textpage()) as text_page:
        handle = text_page.raw
        codes = (pdfium_c.FPDFText_GetUnicode(handle, index) for index in range(text_page.count_chars()))
        text = "".join(chr(code) if code <= 0x10FFFF else "\ufffd" for code in codes)
        placed: list[tuple[int, Word]] = []
        for token in _TOKEN.finditer(text):
            if not (spelling := _spelling(token[0])):
                continue
            # Loose boxes have the font's height, so the words of a line share their top and bottom.
            a = text_page.get_charbox(token.start(), loose=True)
            b = text_page.get_charbox(token.end() - 1, loose=True)
            edges = (
                min(a[0], b[0]) - left,
                top - max(a[3], b[3]),
                max(a[2], b[2]) - left,
                top - min(a[1], b[1]),
            )
            angle = math.degrees(pdfium_c.FPDFText_GetCharAngle(handle, token.start()))
            placed.append((_direction(angle), Word(spelling, *edges)))
    turns = Counter(turn for turn, _ in placed if turn % 90 == 0)
    upright = turns.most_common(1)[0][0] if turns else page.get_rotation()
    for _ in range(upright // 90):
        placed = [
            (turn, Word(w.text, height - w.bottom, w.left, height - w.top, w.right)) for turn, w in placed
        ]
        width, height = height, width
    groups = groupby(placed, key=lambda item: item[0])
    return TextLayer(
        words=[word for turn, word in placed if turn == upright],
        slanted_rows=[[word for _, word in group] for turn, group in groups if turn != upright],
        width=width,
        height=height,
        rotation=(upright - page.get_rotation()) % 360,
        text=text,
    )


def _spelling(token: str) -> str:
    # A character beyond the basic plane arrives as two surrogates.
    whole = token.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    return clean(whole.replace(chr(_LINE_END_HYPHEN), "-")).replace(" ", "")


def _direction(angle: float) -> int:
    """Returns the clockwise rotation that levels a word, or 45 if that is not a quarter turn.

    Slanted type, and the text layer of a skewed scan, count as level.
    """
    quarter = round(angle / 90) * 90
    return -quarter % 360 if abs(angle - quarter) < 25 else 45
