"""This module extracts the words of a PDF page's text layer, as a reader sees them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from snowsift.ocr.layout import ticks
from snowsift.ocr.layout.arrangement import arrange
from snowsift.ocr.layout.notes import Kind, Note, Notes, fill
from snowsift.ocr.layout.runs import to_rows
from snowsift.ocr.pdf import drawn_marks, typography, visibility
from snowsift.ocr.pdf.graphics import Graphics
from snowsift.ocr.pdf.pieces import LINE_END_HYPHEN, SLANTED, Characters, Frame, Piece
from snowsift.ocr.pdf.typography import Span
from snowsift.ocr.words import Block, Row, Word, merge_words, to_paragraph
from snowsift.text.cleaning import clean
from snowsift.v1.ocr_pb2 import Page

_MARGIN = 0.12
_MAX_CLIPPED_BOXES = 200


@dataclass(frozen=True)
class TextLayer:
    words: list[Word]
    """These words run in the page's main direction. Their boxes are on the page rotated to be upright."""
    corrections: dict[Word, Block]
    """This has what is left of each struck word. The word holds its place until the page is arranged."""
    slanted_rows: list[Row]
    """These words run at other angles, as stamps and watermarks do."""
    notes: Notes
    drawn: Graphics
    frame: Frame
    rotation: int
    text: str
    """This is all the text, in the order in which it is drawn."""

    @property
    def body_characters(self) -> int:
        """Returns the number of characters outside the margins, where fax banners and stamps are."""
        height = self.frame.size[1]
        top, bottom = _MARGIN * height, (1 - _MARGIN) * height
        return sum(len(word.text) for word in self.words if word.bottom > top and word.top < bottom)

    def to_page(self) -> Page:
        words, values, comments = fill(drawn_marks.add(self.words, self.drawn.marks, self.frame), self.notes)
        rules = [self.frame.box(line) for line in self.drawn.lines]
        blocks = arrange(words, rules).blocks(self.corrections | values, comments, self.frame.size[1])
        blocks += ([row] for row in self.slanted_rows)
        return Page(
            paragraphs=[to_paragraph(block, *self.frame.size) for block in blocks],
            source=Page.SOURCE_TEXT_LAYER,
            confidence=1,
            rotation=self.rotation,
        )


def extract(page: Any, drawn: Graphics, notes: Notes, has_layers: Callable[[], bool]) -> TextLayer:
    """Returns the page's text layer. The caller must hold the lock on PDFium."""
    with closing(page.get_textpage()) as text_page:
        characters = Characters(text_page, drawn)
        pieces = list(characters.pieces())
        text = _with_symbols(characters.text, pieces)
        hidden = visibility.hidden(page, pieces, characters, drawn, has_layers)
        pieces = [piece for piece in pieces if piece not in hidden]
        turns = Counter(piece.source.turn for piece in pieces if piece.source.turn != SLANTED)
        frame = Frame(page.get_bbox(), turns.most_common(1)[0][0] if turns else page.get_rotation())
        notes = notes.turned(frame.turn)
        spans = [
            Span(p, frame, characters) for p in pieces if p.source.turn == frame.turn and _spelling(p.text)
        ]
        spans, overflows = _without_overflows(spans, frame)
        baselines = typography.Baselines(spans)
        grouped = typography.to_words(spans, baselines)
        marked = (box for note in notes.items if note.kind == Kind.STRIKE for box in note.boxes)
        typography.strike_out(baselines, map(frame.box, drawn.lines), marked)
        words, corrections = _spell(grouped)
    slanted = (
        list(group)
        for turn, group in groupby(pieces, key=lambda piece: piece.source.turn)
        if turn != frame.turn
    )
    return TextLayer(
        words=words,
        corrections=corrections,
        slanted_rows=[row for group in slanted if (row := _slanted_row(group, frame))],
        notes=replace(notes, items=[*notes.items, *overflows]),
        drawn=drawn,
        frame=frame,
        rotation=(frame.turn - page.get_rotation()) % 360,
        text=text,
    )


def _with_symbols(text: str, pieces: Iterable[Piece]) -> str:
    """Returns the text with the signs of symbol fonts, whose own codes look like those of a broken font."""
    symbols = [piece for piece in pieces if piece.source.style.symbol_font]
    characters = list(text) if symbols else [text]
    for piece in symbols:
        characters[piece.start : piece.start + len(piece.text)] = piece.text
    return "".join(characters)


def _without_overflows(spans: list[Span], frame: Frame) -> tuple[list[Span], list[Note]]:
    """Takes out the text that is clipped away. Where a small box shows a part of it, all becomes one field.

    That is how a printed form or a spreadsheet has a value that was too long for its place.
    """
    clipped: dict[Word, list[Span]] = defaultdict(list)
    for span in spans:
        if span.piece.source.style.clip and not span.piece.source.style.is_invisible:
            box = frame.box(span.piece.source.style.clip)
            if not _is_inside(span, box):
                clipped[box].append(span)
    if not clipped:
        return spans, []
    taken = {span for outside in clipped.values() for span in outside}
    fields = []
    for box, outside in list(clipped.items())[:_MAX_CLIPPED_BOXES]:
        shown = [span for span in spans if span not in taken and _is_inside(span, box)]
        if shown and box.height < frame.size[1] / 2:
            taken.update(shown)
            rows = to_rows(_spell([span] for span in shown + outside)[0])
            fields.append(Note(Kind.OVERFLOW, "\n".join(merge_words(row).text for row in rows), [box]))
    return [span for span in spans if span not in taken], fields


def _is_inside(span: Span, box: Word) -> bool:
    return (
        box.top <= span.baseline - 0.3 * span.height <= box.bottom
        and span.left < box.right
        and box.left < span.right
    )


def _spell(grouped: Iterable[Sequence[Span]]) -> tuple[list[Word], dict[Word, Block]]:
    words: list[Word] = []
    corrections: dict[Word, Block] = {}
    for spans in grouped:
        base = spans[0]
        if len(spans) == 1 and not base.struck:
            words.append(Word(_spelling(base.text), base.left, base.top, base.right, base.bottom))
            continue
        text = _spelling("".join(span.text for span in spans))
        base = max(spans, key=lambda span: (span.base is None, span.size))
        word = Word(text, spans[0].left, base.top, spans[-1].right, base.bottom)
        if any(span.struck for span in spans):
            kept = _spelling("".join(c for s in spans for at, c in enumerate(s.text) if at not in s.struck))
            if ticks.is_mark(text):
                continue
            corrections[word] = [[word._replace(text=kept)]] if kept else []
        words.append(word)
    return words, corrections


def _slanted_row(pieces: Sequence[Piece], frame: Frame) -> Row:
    grouped: list[list[Piece]] = []
    for piece in pieces:
        if not grouped or grouped[-1][-1].start + len(grouped[-1][-1].text) != piece.start:
            grouped.append([])
        grouped[-1].append(piece)
    texts = (_spelling("".join(piece.text for piece in group)) for group in grouped)
    boxes = (merge_words([frame.box(piece.edges) for piece in group]) for group in grouped)
    return [box._replace(text=text) for text, box in zip(texts, boxes, strict=True) if text]


def _spelling(token: str) -> str:
    if token.isascii() and token.isprintable():
        return token
    # A character beyond the basic plane arrives as two surrogates.
    whole = token.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    return clean(whole.replace(LINE_END_HYPHEN, "-")).replace(" ", "")
