"""This module joins the kept lines into the cleaned text, and records where each line went."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from snowsift.segmentation import breaks, cues
from snowsift.segmentation.model import Line
from snowsift.v1.common_pb2 import Region

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_LAST_WORD = re.compile(r"[^\W\d_]*$")
_COMPOUND_STARTS = re.compile(
    r"well|self|non|follow|long|short|high|low|third|year|full|half|cross|x|one|two|three|four|five|six"
    r"|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
)


@dataclass(frozen=True)
class CleanedText:
    text: str
    passages: list[tuple[int, int]]
    """These are the spans of the text that no sentence crosses."""
    lines: list[Line]
    starts: list[int]
    """These are the offsets at which the lines start in the text."""

    def regions(self, start: int, end: int) -> list[Region]:
        """Returns the pages that a span touches, with a box around its words on each line."""
        regions: list[Region] = []
        for index in range(bisect_right(self.starts, start) - 1, bisect_right(self.starts, end - 1)):
            line, offset = self.lines[index], self.starts[index]
            if not regions or regions[-1].page != line.page:
                regions.append(Region(page=line.page))
            if line.word_boxes and line.box and start <= offset and offset + len(line.text) <= end:
                regions[-1].boxes.append(line.box.message())
            elif line.word_boxes:
                first = line.text.count(" ", 0, max(start - offset, 0))
                last = line.text.count(" ", 0, end - offset)
                regions[-1].boxes.append(line.word_boxes.cut(first, last + 1).bounding_box().message())
        return regions


def join(lines: Sequence[Line]) -> CleanedText:
    kept = [line for line in lines if not line.drop_reason]
    sizes = Counter(line.paragraph for line in lines)
    hyphens = _Dehyphenator(kept)
    parts: list[str] = []
    starts: list[int] = []
    passages: list[tuple[int, int]] = []
    length = opened = 0
    for index, (line, continues) in enumerate(zip(kept, breaks.continuations(lines), strict=True)):
        if index:
            before = kept[index - 1]
            together = (before.paragraph, before.footnote) == (line.paragraph, line.footnote)
            separator = " " if continues or together else "\n\n"
            if continues and cues.ends_in_hyphen(before.text) and not line.text.startswith(("and ", "or ")):
                separator = ""
                if hyphens.only_breaks_word(before.text, line.text):
                    parts[-1] = parts[-1][:-1]
                    length -= 1
            elif continues and _is_own_blank_line(before, line, sizes):
                separator = "\n\n"
            if not continues:
                passages.append((opened, length))
                opened = length + len(separator)
            parts.append(separator)
            length += len(separator)
        starts.append(length)
        parts.append(line.text)
        length += len(line.text)
    if kept:
        passages.append((opened, length))
    return CleanedText("".join(parts), passages, kept, starts)


def _is_own_blank_line(before: Line, after: Line, sizes: Counter[int]) -> bool:
    """Returns whether the two lines are adjacent one-line paragraphs of a text file.

    Such a file keeps its blank lines, and so its offsets.
    """
    adjacent = before.box is None and before.page == after.page and before.paragraph + 1 == after.paragraph
    return adjacent and sizes[before.paragraph] == sizes[after.paragraph] == 1


class _Dehyphenator:
    """This class tells "docu-/mented" from "well-/documented", by the document's other spellings."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self._lines = lines

    @cached_property
    def _vocabulary(self) -> set[str]:
        """Returns the spellings of broken words that occur in the document.

        Keeping all its words would take too much memory.
        """
        wanted: set[str] = set()
        for above, below in pairwise(self._lines):
            if cues.ends_in_hyphen(above.text) and (halves := _halves(above.text, below.text)):
                wanted.update(("".join(halves), "-".join(halves)))
        words = (word for line in self._lines for word in _WORD.findall(line.text.lower()))
        return wanted.intersection(words)

    def only_breaks_word(self, above: str, below: str) -> bool:
        if not (halves := _halves(above, below)):
            return False
        head, tail = halves
        if head + tail in self._vocabulary:
            return True
        if f"{head}-{tail}" in self._vocabulary or "-" in tail or above[: -len(head) - 1].endswith("-"):
            return False
        return not _COMPOUND_STARTS.fullmatch(head) or tail in ("ing", "ed", "er", "est", "ly", "teen", "ty")


def _halves(above: str, below: str) -> tuple[str, str] | None:
    """Returns what stands around a hyphen at a line's end, in lower case, if it can be one word."""
    ending, beginning = _LAST_WORD.search(above[-40:-1]), _WORD.match(below[:40])
    if not ending or not ending[0] or not beginning:
        return None
    if beginning[0][0].isupper() != (ending[0].isupper() and len(ending[0]) > 1):
        return None
    return ending[0].lower(), beginning[0].lower()
