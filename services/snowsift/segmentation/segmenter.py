"""This module turns the pages of a document into its cleaned text, sentences and marked paragraphs."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING

from snowsift import limits
from snowsift.documents import refusals
from snowsift.segmentation import boilerplate, breaks, footnotes, joining, line_numbers, sentences
from snowsift.segmentation.boxes import Boxes
from snowsift.segmentation.model import Line, Sentence, to_lines
from snowsift.segmentation.structure import sections
from snowsift.text.identity import sentence_id
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.ocr_pb2 import Page
from snowsift.v1.segmentation_pb2 import MarkedParagraph

if TYPE_CHECKING:
    from snowsift.segmentation.trained.classifier import ParagraphClassifier

MAX_PIECE_CHARACTERS = 250_000
"""At four bytes a character, this much text is a third of what a message may hold."""

_BLOCK = attrgetter("paragraph", "drop_reason", "overruled_reason", "footnote")


class SegmentedDocument:
    """A SegmentedDocument holds a document's cleaned text, and yields its sentences and paragraphs.

    `keep_all` keeps the boilerplate. Otherwise the rules mark it, and then the `trained` filter, if there is
    one.
    """

    def __init__(
        self, pages: Iterable[Page], keep_all: bool = False, trained: "ParagraphClassifier | None" = None
    ) -> None:
        self._lines = to_lines(pages)
        if not keep_all:
            self._lines = line_numbers.move(self._lines)
            boilerplate.mark(self._lines)
            if trained:
                self._apply_filter(trained)
        self._lines = footnotes.move(self._lines)
        self._cleaned = joining.join(self._lines)
        self.text = self._cleaned.text

    def sentences(self) -> Iterator[Occurrence]:
        for index, occurrence in enumerate(_occurrences(self._cleaned)):
            if index == limits.MAX_SENTENCES:
                raise refusals.too_many("sentences", limits.MAX_SENTENCES)
            occurrence.regions.extend(self._cleaned.regions(occurrence.start, occurrence.end))
            yield occurrence

    def paragraphs(self) -> Iterator[MarkedParagraph]:
        """Yields every paragraph. A header that was read as part of one becomes a paragraph of its own."""
        return (piece for lines in self._blocks() for piece in _to_paragraphs(lines))

    def _blocks(self) -> Iterator[list[Line]]:
        return (list(lines) for _, lines in groupby(self._lines, key=_BLOCK))

    def _apply_filter(self, trained: "ParagraphClassifier") -> None:
        for lines in self._blocks():
            rule_reason, reason = lines[0].drop_reason, trained.reason(next(_to_paragraphs(lines)))
            for line in lines:
                line.drop_reason, line.overruled_reason = reason, "" if reason else rule_reason


def split_text(text: str) -> list[Occurrence]:
    """Returns the sentences of a text as it is. Nothing is dropped, joined or respelt."""
    lines: list[Line] = []
    spans: list[tuple[int, int]] = []
    offset = paragraph = 0
    page = 1
    for raw in text.splitlines(keepends=True):
        if words := raw.split():
            lines.append(Line(" ".join(words), page, paragraph))
            spans.append((offset + len(raw) - len(raw.lstrip()), offset + len(raw)))
        paragraph += not words or raw.endswith("\f")
        page += raw.endswith("\f")
        offset += len(raw)

    passages: list[tuple[int, int]] = []
    for (start, end), continues in zip(spans, breaks.continuations(lines), strict=True):
        passages.append((passages.pop()[0] if continues else start, end))
    return list(_occurrences(joining.CleanedText(text, passages, lines, [start for start, _ in spans])))


def pieces(text: str) -> Iterator[str]:
    return (text[at : at + MAX_PIECE_CHARACTERS] for at in range(0, len(text), MAX_PIECE_CHARACTERS))


def _to_paragraphs(lines: list[Line]) -> Iterator[MarkedParagraph]:
    first, boxes = lines[0], [line.box for line in lines if line.box]
    box = Boxes.of(boxes).bounding_box().message() if boxes else None
    for piece in pieces("\n".join(line.text for line in lines)):
        yield MarkedParagraph(
            page=first.page,
            text=piece,
            box=box,
            drop_reason=first.drop_reason,
            overruled_reason=first.overruled_reason,
        )


def _occurrences(cleaned: joining.CleanedText) -> Iterator[Occurrence]:
    for index, sentence in enumerate(sections.assign(_sentences(cleaned))):
        yield Occurrence(
            index=index,
            sentence_id=sentence_id(sentence.text),
            text=sentence.text,
            start=sentence.start,
            end=sentence.end,
            page=sentence.line.page,
            section=sentence.section,
        )


def _sentences(cleaned: joining.CleanedText) -> Iterator[Sentence]:
    """Yields the sentences of each passage, with their places in the lines."""
    text, lines, last = cleaned.text, cleaned.lines, 0
    for passage in cleaned.passages:
        for start, end in sentences.split(text, *passage):
            at = bisect_right(cleaned.starts, start) - 1
            line, above, is_first = lines[at], lines[at - 1], cleaned.starts[at] == start
            is_apart = not at or (above.paragraph != line.paragraph and above.page == line.page)
            opens_line = is_first or "," in text[last:start]
            yield Sentence(text[start:end], start, line, opens_line, is_first and is_apart)
            last = end
