"""Lifts a footnote out of the sentence that it interrupts, and sets it down after that sentence's passage."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby

from snowsift.segmentation import breaks, cues
from snowsift.segmentation.model import Line

_MAX_LINES = 40
_SMALLER = 0.88
"""Small print is at most this wide, letter for letter, beside the text above it."""

_RULE = re.compile(r"[_\u2014-]{5,}")
_CITATION = re.compile(
    rf"(?<=[a-z]{{3}})[.,;:)\"\u201d]{{0,2}}(\d{{1,3}}|[*\u2020\u2021]{{1,3}}|[{cues.SUPERSCRIPTS}]{{1,3}})(?![\w.]\w)"
    r"| ?\[(\d{1,3})\]"
)
_ADDRESS_END = re.compile(r"(?:https?://|www\.)\S+$")


def lift(lines: list[Line]) -> list[Line]:
    kept = [line for line in lines if not line.drop_reason]
    if not _Finder(kept).mark():
        return lines
    runs_on = breaks.runs_on([line for line in lines if not line.footnote])
    result: list[Line] = []
    held: list[Line] = []
    for line in lines:
        if line.footnote:
            held.append(line)
            continue
        if not line.drop_reason and not next(runs_on):
            result += held
            held = []
        result.append(line)
    return result + held


class _Finder:
    def __init__(self, kept: Sequence[Line]) -> None:
        self._lines = kept
        self._cited: dict[int, set[str]] = {}

    def mark(self) -> bool:
        """Sets `footnote` on the lines to lift. Returns whether there are any."""
        found, start = False, 1
        while start < len(self._lines) - 1:
            end = self._end_of_note(start)
            for line in self._lines[start:end]:
                line.footnote = found = True
            start = end + 1
        return found

    def _end_of_note(self, start: int) -> int:
        """Where the sentence above `start` goes on, if a note starts there. Otherwise `start`."""
        above, first = self._lines[start - 1 : start + 1]
        mark, apart = cues.opens_note(first.text), above.paragraph != first.paragraph
        if not (mark or first.text[0] in "_\u2014-" or (apart and first.word_boxes)) or breaks.jumps(
            above, first
        ):
            return start
        if cues.ends_sentence(above.text) or above.text.endswith((":", ";")):
            return start
        if not (
            cues.is_prose(above.text[-200:]) or cues.dangles(above.text) or cues.ends_in_hyphen(above.text)
        ):
            return start
        ruled = bool(_RULE.fullmatch(first.text))
        for end, at_foot in self._ends(start):
            note, below = self._lines[start:end], self._lines[end].text
            if not breaks.over_gap(above.text, below, forced=at_foot) or cues.opens_note(below):
                continue
            small = at_foot and _is_smaller(note, self._lines[max(start - 3, 0) : start])
            cited = mark and mark in self._citations(first.page)
            closed = cues.ends_sentence(note[-1].text) or bool(_ADDRESS_END.search(note[-1].text[-200:]))
            # After a full stop, a small letter can only carry on what came before the note.
            stranded = closed and cues.starts_in_lower_case(below)
            # A list's item, or a number that the sentence itself goes on with, looks much like a note.
            plain = (
                mark
                and apart
                and not cues.is_list_item(above.text)
                and first.text[len(mark) :].lstrip(".)] ")[:1].isupper()
            )
            signs = sum(
                map(bool, (small, ruled, cited, stranded, mark and not mark.isdecimal(), at_foot and plain))
            )
            if signs >= 2 or (small and mark) or (plain and stranded and not cues.is_list_item(first.text)):
                return end
        return start

    def _ends(self, start: int) -> Iterator[tuple[int, bool]]:
        """Where a note may end, and whether that is the foot of its page or column."""
        lines, ends = self._lines, []
        for end in range(start + 1, min(start + _MAX_LINES + 1, len(lines))):
            if breaks.jumps(lines[end - 1], lines[end]):
                yield end, True
                break
            if lines[end - 1].paragraph != lines[end].paragraph:
                ends.append(end)
        # Text that lost its pages has a note wherever one ended. It stops at the first other paragraph.
        last = next((end for end in ends if not cues.opens_note(lines[end].text)), None)
        if last and lines[start].box is None and cues.opens_note(lines[start].text):
            yield last, False

    @cached_property
    def _pages(self) -> dict[int, list[Line]]:
        return {number: list(page) for number, page in groupby(self._lines, key=lambda line: line.page)}

    def _citations(self, page: int) -> set[str]:
        """The marks that hang on a word."""
        if page not in self._cited:
            found = (pair for line in self._pages[page] for pair in _CITATION.findall(line.text, 1))
            self._cited[page] = {own or bracketed for own, bracketed in found}
        return self._cited[page]


def _is_smaller(note: Sequence[Line], body: Sequence[Line]) -> bool:
    """Judged at both ends too, so that body text between a heading and a real note is not taken along."""
    usual = _letter_width(body)
    return all(0 < _letter_width(lines) < _SMALLER * usual for lines in (note, note[:2], note[-2:]))


def _letter_width(lines: Sequence[Line]) -> float:
    """A word's height depends on its letters, but its width says how large they are."""
    letters = sum(len(line.text) - line.text.count(" ") for line in lines if line.word_boxes)
    return sum(box.right - box.left for line in lines for box in line.word_boxes) / max(letters, 1)
