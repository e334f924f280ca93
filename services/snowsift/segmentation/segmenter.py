"""This module turns the pages of a document into its cleaned text, sentences and marked paragraphs."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from operator import attrgetter
from typing import TYPE_CHECKING

from snowsift import limits
from snowsift.documents import refusals
from snowsift.segmentation import (
    boilerplate,
    breaks,
    false_stops,
    flattened,
    footnotes,
    joining,
    line_numbers,
    sentences,
)
from snowsift.segmentation.boxes import Boxes
from snowsift.segmentation.model import Line, Sentence, Span, to_lines
from snowsift.segmentation.structure import fields, scraps, sections
from snowsift.text.identity import sentence_id
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.ocr_pb2 import Page
from snowsift.v1.segmentation_pb2 import MarkedParagraph

if TYPE_CHECKING:
    from snowsift.segmentation.trained.classifier import ParagraphClassifier

MAX_PIECE_CHARACTERS = 250_000
"""At four bytes a character, this much text is a third of what a message may hold."""

_BATCH = 256
_BLOCK = attrgetter("paragraph", "drop_reason", "overruled_reason", "footnote")


class SegmentedDocument:
    """A SegmentedDocument holds a document's cleaned text, and yields its sentences and paragraphs.

    `keep_all` keeps the boilerplate, and makes sentences of scraps. Otherwise the rules mark the boilerplate,
    and then the `trained` filter, if there is one.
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
        self._cleaned = joining.join(flattened.split(self._lines))
        self._keep_all = keep_all
        self.text = self._cleaned.text

    def sentences(self) -> Iterator[Occurrence]:
        for index, occurrence in enumerate(_occurrences(self._cleaned, self._keep_all)):
            if index == limits.MAX_SENTENCES:
                raise refusals.too_many("sentences", limits.MAX_SENTENCES)
            self._cleaned.add_regions(occurrence)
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
    """Returns the sentences of a text as it is. Only scraps are left out, and nothing is respelt."""
    lines, spans = _raw_lines(text)
    passages: list[Span] = []
    for (start, end), continues in zip(spans, breaks.continuations(lines), strict=True):
        passages.append((passages.pop()[0] if continues else start, end))
    cleaned = joining.CleanedText(text, passages, lines, [start for start, _ in spans])
    return list(_occurrences(cleaned, keep_all=False))


def _raw_lines(text: str) -> tuple[list[Line], list[Span]]:
    """Returns the lines of a text, and their spans in it."""
    lines: list[Line] = []
    spans: list[Span] = []
    offset = paragraph = 0
    page = 1
    for raw in text.splitlines(keepends=True):
        if words := raw.strip().replace("\xa0", " "):
            spaced = words if "  " in words else ""
            single = words if words.isprintable() and not spaced else " ".join(words.split())
            lines.append(Line(single, page, paragraph, spaced_text=spaced))
            spans.append((start := offset + len(raw) - len(raw.lstrip()), start + len(words)))
        paragraph += not words or raw.endswith("\f")
        page += raw.endswith("\f")
        offset += len(raw)
    pieces = [
        (start + left, start + right)
        for index, (start, end) in enumerate(spans)
        for left, right in flattened.spans(lines, index) or [(0, end - start)]
    ]
    return flattened.split(lines), pieces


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


def _occurrences(cleaned: joining.CleanedText, keep_all: bool) -> Iterator[Occurrence]:
    found = false_stops.mend(cleaned.text, _in_batches(_sentences(cleaned)))
    found = fields.join(cleaned.text, found if keep_all else scraps.mark(found))
    found = scraps.without(found, keep_all)
    for index, sentence in enumerate(_in_batches(sections.assign(_in_batches(found)))):
        yield Occurrence(
            index=index,
            sentence_id=sentence_id(sentence.text),
            text=sentence.text,
            start=sentence.start,
            end=sentence.end,
            page=sentence.line.page,
            section=sentence.section,
        )


def _in_batches(found: Iterator[Sentence]) -> Iterator[Sentence]:
    """Returns the same sentences, read ahead. A step is much quicker if it runs on many in a row."""
    return chain.from_iterable(iter(lambda: list(islice(found, _BATCH)), []))


def _sentences(cleaned: joining.CleanedText) -> Iterator[Sentence]:
    """Yields the sentences of each passage, with their places in the lines."""
    text, lines, last = cleaned.text, cleaned.lines, 0
    for passage in cleaned.passages:
        for start, end in sentences.split(text, *passage):
            at = bisect_right(cleaned.starts, start) - 1
            line, above = lines[at], lines[at - 1]
            if cleaned.starts[at] == start:
                is_apart = not at or (above.paragraph != line.paragraph and above.page == line.page)
                yield Sentence(text[start:end], start, line, True, is_apart)
            else:
                yield Sentence(text[start:end], start, line, "," in text[last:start], False)
            last = end
