"""This module finds what the position of a PDF's letters says: that they are raised, or struck out."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise

from snowsift.ocr.layout.runs import overlapping
from snowsift.ocr.pdf.pieces import Characters, Frame, Piece
from snowsift.ocr.words import RAISED, Word

_LONG_WORD = re.compile(r"[a-z]{5}")
_TOUCHING = 0.15
"""This is in line heights, as all distances here are. A space is wider."""
_SPACE = 0.45
_MAX_NEAR_LINES = 12
_MAX_MEETINGS = 100_000
"""Lines meet words this often only where both are piled up, as on a map."""


class Span:
    """A Span is a piece on the upright page."""

    base: "Span | None" = None
    """This is what a superscript or a subscript belongs to."""
    struck: frozenset[int] = frozenset()
    """These are the indices of the characters that are struck out."""

    def __init__(self, piece: Piece, frame: Frame, characters: Characters) -> None:
        self.piece, self.text, self._frame, self._characters = piece, piece.text, frame, characters
        self.left, self.top, self.right, self.bottom = frame.edges(piece.edges)
        self.baseline = frame.edges(piece.source.origin * 2)[1]
        self.height = self.bottom - self.top

    @cached_property
    def size(self) -> float:
        """Returns a line's usual height in this print. A mathematical font has far taller boxes."""
        size = 1.15 * self._characters.font_size(self.piece.start)
        # A Type 3 font has a scale of its own.
        return max(size if 0.15 * self.height < size < 2 * self.height else self.height, 0.01)

    def strike(self, left: float, right: float) -> None:
        edges = (self._characters.edges(self.piece.start + at) for at in range(len(self.text)))
        inside = (at for at, each in enumerate(edges) if left <= self._frame.box(each).centre <= right)
        self.struck = self.struck.union(inside)


class Baselines:
    """A Baselines holds a page's spans by their baseline, each line from left to right."""

    def __init__(self, spans: Iterable[Span]) -> None:
        lines = defaultdict(list)
        for span in sorted(spans, key=lambda span: span.left):
            lines[round(span.baseline, 1)].append(span)
        self._levels = sorted(lines)
        self.lines = [lines[level] for level in self._levels]

    def between(self, top: float, bottom: float) -> list[list[Span]]:
        return self.lines[bisect_left(self._levels, top) : bisect_right(self._levels, bottom)]


def to_words(spans: Sequence[Span], baselines: Baselines) -> list[list[Span]]:
    """Returns the spans of each word. A script joins the word that it touches, and raised digits stay so."""
    words: dict[Span, list[Span]] = {}

    def join(left: Span, right: Span) -> None:
        smaller, larger = sorted((words.setdefault(span, [span]) for span in (left, right)), key=len)
        if smaller is not larger:
            larger += smaller
            words.update(dict.fromkeys(smaller, larger))

    for before, span in pairwise(spans):
        is_one_token = before.piece.start + len(before.text) == span.piece.start
        if is_one_token:
            size = max(span.size, before.size)
            if (
                abs(span.left - before.right) < _SPACE * size
                and abs(span.baseline - before.baseline) < 0.7 * size
            ):
                join(before, span)
    for line in baselines.lines:
        if not (line[0].piece.source.style.is_invisible or any(_LONG_WORD.search(s.text) for s in line)):
            for left, right in _find_scripts(line, baselines):
                join(left, right)
    joined = [sorted(word, key=lambda span: span.left) for span, word in words.items() if span is word[0]]
    return [[span] for span in spans if span not in words] + joined


def _find_scripts(line: Sequence[Span], baselines: Baselines) -> Iterator[tuple[Span, Span]]:
    """Marks the scripts of a line that has no long word, and yields the spans that touch."""
    level, reach = line[0].baseline, max(span.height for span in line)
    near = [other for other in baselines.between(level - reach, level + reach) if other is not line]
    near = sorted(near, key=lambda other: abs(other[0].baseline - level))[:_MAX_NEAR_LINES]
    previous, was_raised = None, False
    for span in line if near else ():
        beside = [
            other
            for each in near
            for other in overlapping(each, span.left - span.size, span.right + span.size)
            if 0.08 < abs(other.baseline - span.baseline) / other.size < 0.7 and other.size > 0.93 * span.size
        ]
        before = max(
            (o for o in beside if o.right < span.left + 0.3 * o.size), key=lambda o: o.right, default=None
        )
        after = min(
            (o for o in beside if o.left > span.right - 0.3 * o.size), key=lambda o: o.left, default=None
        )
        touches_before = before is not None and span.left - before.right < _TOUCHING * before.size
        touches_after = after is not None and after.left - span.right < _TOUCHING * after.size
        # A sign may be in another font than its digits, and a list of footnote marks may have spaces.
        goes_on = (
            previous is not None
            and previous.base is not None
            and span.left - previous.right < _SPACE * span.size
        )
        is_raised = (goes_on and was_raised) or _is_raised(span, before, after)
        # Print of one size on two baselines is seldom one word, unless a number is raised.
        touches_before &= (
            is_raised or span.text.isalnum() or (before is not None and span.size < 0.93 * before.size)
        )
        if before and touches_before:
            yield before, span
        if after and touches_after and (touches_before or goes_on or span.size < 0.9 * after.size):
            yield span, after
        if is_raised or goes_on or touches_before:
            span.base = previous.base if previous and goes_on else before or after
        if is_raised:
            span.text = span.text.translate(RAISED)
        previous, was_raised = span, is_raised


def _is_raised(span: Span, before: Span | None, after: Span | None) -> bool:
    """Returns whether a span is a superscript, and not a value that was typed a little above its label."""
    for base in filter(None, (before, after)):
        rise = (base.baseline - span.baseline) / base.size
        gap = max(span.left - base.right, base.left - span.right) / base.size
        is_smaller = span.size < 0.9 * base.size
        if rise < (0.12 if is_smaller else 0.2) or gap > _SPACE:
            continue
        if base is before and base.text[-1] not in ":_#=":
            if gap < _TOUCHING or (is_smaller and not base.text[-1].isalpha()):
                return True
        elif before is None and is_smaller and (gap < _TOUCHING or not base.text[0].islower()):
            return True
    return False


def strike_out(baselines: Baselines, lines: Iterable[Word], marked: Iterable[Word]) -> None:
    """Strikes the spans that a drawn line goes through, and those in a marked area."""
    tallest = max((span.height for line in baselines.lines for span in line), default=0)

    def strike(spans: Iterable[Span], stroke: Word) -> None:
        for span in spans:
            span.strike(stroke.left, stroke.right)

    def along(stroke: Word) -> list[Span]:
        near = baselines.between(stroke.top - 0.3 * tallest, stroke.bottom + tallest)
        return [span for line in near for span in overlapping(line, stroke.left, stroke.right)]

    for area in marked:
        strike((s for s in along(area) if area.top <= s.baseline - 0.3 * s.size <= area.bottom), area)
    passed: list[tuple[Span, Word]] = []
    meetings = 0
    for line in dict.fromkeys(lines):
        if line.right - line.left <= line.height or meetings > _MAX_MEETINGS:
            continue
        met = [
            s for s in along(line) if s.top < line.middle < s.bottom and not s.piece.source.style.is_invisible
        ]
        meetings += len(met)
        crossed = [span for span in met if _crosses(line, span)]
        scripts = [span for span in met if span.base and _crosses(line, span.base)]
        if (crossed or scripts) and _ends_with_text(line, crossed + scripts):
            strike(crossed, line)
            passed += ((span, line) for span in scripts)
    # A line that goes through a word passes under its superscript, as that one's own underline does.
    for span, line in passed:
        if span.base and span.base.struck:
            strike([span], line)


def _crosses(line: Word, span: Span) -> bool:
    # The underline of a word passes through its subscript.
    if span.base and line.middle > span.base.baseline:
        return False
    return 0.12 < (span.baseline - line.middle) / span.size < 0.5 and line.height < 0.4 * span.size


def _ends_with_text(line: Word, spans: Sequence[Span]) -> bool:
    """Returns whether a line is about as long as the text that it crosses, which a rule is not."""
    left, right = min(span.left for span in spans), max(span.right for span in spans)
    excess = max(left - line.left, 0) + max(line.right - right, 0)
    return excess < max(1.5 * spans[0].size, 0.25 * (line.right - line.left))
