"""This module moves a footnote or a scrap out of the sentence that it interrupts, to the passage's end."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby

from snowsift.segmentation import breaks, cues
from snowsift.segmentation.model import Line
from snowsift.segmentation.structure import scraps

_MAX_LINES = 40
_SMALLER = 0.88
"""The letters of small print have at most this share of the width of those in the text above."""

_RULE = re.compile(r"[_\u2014-]{5,}")
_CITATION = re.compile(
    rf"(?<=[a-z]{{3}})[.,;:)\"\u201d]{{0,2}}(\d{{1,3}}|[*\u2020\u2021]{{1,3}}|[{cues.SUPERSCRIPTS}]{{1,3}})(?![\w.]\w)"
    r"| ?\[(\d{1,3})\]"
)
_MISREAD_MARK = re.compile(r"[!'\"`^>?%\\\u2018\u2019\u201c\u201d\xae\xb0\xa9]{1,2} ?[A-Z]")
"""OCR reads a raised number as one of these."""
_ADDRESS_END = re.compile(r"(?:https?://|www\.)\S+$")


def move(lines: list[Line]) -> list[Line]:
    """Returns the lines with each such footnote moved, and with `footnote` set on its lines."""
    kept = [line for line in lines if not line.drop_reason]
    if not _FootnoteFinder(kept).mark():
        return lines
    continues = breaks.continuations([line for line in lines if not line.footnote])
    result: list[Line] = []
    held: list[Line] = []
    for line in lines:
        if line.footnote:
            held.append(line)
            continue
        if not line.drop_reason and not next(continues):
            result += held
            held = []
        result.append(line)
    return result + held


class _FootnoteFinder:
    def __init__(self, kept: Sequence[Line]) -> None:
        self._lines = kept
        self._cited: dict[int, set[str]] = {}

    def mark(self) -> bool:
        """Sets `footnote` on the lines to move. Returns whether there are any."""
        has_notes, start = False, 1
        while start < len(self._lines) - 1:
            end = max(self._end_of_note(start), self._end_of_scraps(start))
            for line in self._lines[start:end]:
                line.footnote = has_notes = True
            start = end + 1
        return has_notes

    def _end_of_scraps(self, start: int) -> int:
        """Returns the index at which the sentence above resumes, or `start` if no scraps cut it there."""
        lines, end = self._lines, start
        while end < min(start + _MAX_LINES, len(lines) - 1) and scraps.is_scrap(lines[end].text):
            end += 1
        # Within a paragraph, a short line is rather a word of the sentence.
        is_apart = lines[start - 1].paragraph != lines[start].paragraph or len(lines[start].text) > 8
        if end == start or not is_apart or lines[start].text in ("a", "I"):
            return start
        above, below = lines[start - 1].text, lines[end].text
        if _RULE.fullmatch(lines[start].text) and not cues.starts_in_lower_case(below):
            return start
        return end if cues.is_prose(above[-200:]) and breaks.spans_gap(above, below) else start

    def _end_of_note(self, start: int) -> int:
        """Returns the index at which the sentence above resumes, or `start` if no note starts there."""
        above, first = self._lines[start - 1 : start + 1]
        mark, apart = cues.opens_note(first.text), above.paragraph != first.paragraph
        misread = not first.text[0].isalnum() and bool(_MISREAD_MARK.match(first.text))
        is_last = apart and first.text[0].isupper() and self._is_last_paragraph(start)
        may_open = mark or misread or is_last or first.text[0] in "_\u2014-" or (apart and first.word_boxes)
        if not may_open or breaks.changes_column(above, first):
            return start
        if cues.ends_sentence(above.text) or above.text.endswith((":", ";")):
            return start
        is_broken = cues.is_unfinished(above.text) or cues.ends_in_hyphen(above.text)
        if not (is_broken or cues.is_prose(above.text[-200:])):
            return start
        ruled = bool(_RULE.fullmatch(first.text))
        for end, at_foot in self._ends(start):
            note, below = self._lines[start:end], self._lines[end].text
            if not breaks.spans_gap(above.text, below, forced=at_foot) or cues.opens_note(below):
                continue
            small = at_foot and _is_smaller(note, self._lines[max(start - 3, 0) : start])
            cited = mark and mark in self._citations(first.page)
            closed = cues.ends_sentence(note[-1].text) or bool(_ADDRESS_END.search(note[-1].text[-200:]))
            # After a full stop, a word in lower case can only continue what came before the note.
            resumes = closed and cues.starts_in_lower_case(below)
            # A list item, or a number that continues the sentence itself, looks much like a note.
            is_typical = (
                mark
                and apart
                and not cues.is_list_item(above.text)
                and first.text[len(mark) :].lstrip(".)] ")[:1].isupper()
            )
            is_at_foot = at_foot and (
                is_typical or (resumes and (mark or misread or (is_last and is_broken)))
            )
            signs = (small, ruled, cited, resumes, mark and not mark.isdecimal(), is_at_foot)
            is_clear = (small and mark) or (is_typical and resumes and not cues.is_list_item(first.text))
            if is_clear or sum(map(bool, signs)) >= 2:
                return end
        return start

    def _is_last_paragraph(self, start: int) -> bool:
        first = self._lines[start]
        last = self._pages[first.page][-1]
        return last.paragraph == first.paragraph

    def _ends(self, start: int) -> Iterator[tuple[int, bool]]:
        """Yields each index at which a note may end, and whether that is the foot of its page or column."""
        lines, ends = self._lines, []
        for end in range(start + 1, min(start + _MAX_LINES + 1, len(lines))):
            if breaks.changes_column(lines[end - 1], lines[end]):
                yield end, True
                break
            if lines[end - 1].paragraph != lines[end].paragraph:
                ends.append(end)
        # In text that lost its pages, a note lies wherever a page ended. It stops at the first other
        # paragraph.
        last = next((end for end in ends if not cues.opens_note(lines[end].text)), None)
        if last and lines[start].box is None and cues.opens_note(lines[start].text):
            yield last, False

    @cached_property
    def _pages(self) -> dict[int, list[Line]]:
        return {number: list(page) for number, page in groupby(self._lines, key=lambda line: line.page)}

    def _citations(self, page: int) -> set[str]:
        """Returns the footnote marks that are attached to words on the page."""
        if page not in self._cited:
            pairs = (pair for line in self._pages[page] for pair in _CITATION.findall(line.text, 1))
            self._cited[page] = {own or bracketed for own, bracketed in pairs}
        return self._cited[page]


def _is_smaller(note: Sequence[Line], body: Sequence[Line]) -> bool:
    """Returns whether the note is in smaller print than the body.

    Both its ends are checked too, so that body text between a heading and a real note is not moved.
    """
    usual = _letter_width(body)
    return all(0 < _letter_width(lines) < _SMALLER * usual for lines in (note, note[:2], note[-2:]))


def _letter_width(lines: Sequence[Line]) -> float:
    """Returns the mean width of a letter. That tells the size of print better than a word's height does."""
    letters = sum(len(line.text) - line.text.count(" ") for line in lines if line.word_boxes)
    return sum(box.right - box.left for line in lines for box in line.word_boxes) / max(letters, 1)
