"""This module joins the kept lines into the cleaned text, and records where each line went."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from snowsift.segmentation import breaks, cues
from snowsift.segmentation.hyphens import Dehyphenator
from snowsift.segmentation.model import Line
from snowsift.v1.common_pb2 import Occurrence


@dataclass(frozen=True)
class CleanedText:
    text: str
    passages: list[tuple[int, int]]
    """These are the spans of the text that no sentence crosses."""
    lines: list[Line]
    starts: list[int]
    """These are the offsets at which the lines start in the text."""

    def add_regions(self, occurrence: Occurrence) -> None:
        """Gives a sentence the pages that it touches, with a box around its words on each line."""
        start, end, page = occurrence.start, occurrence.end, 0
        for index in range(bisect_right(self.starts, start) - 1, bisect_right(self.starts, end - 1)):
            line, offset = self.lines[index], self.starts[index]
            if line.page != page:
                region, page = occurrence.regions.add(page=line.page), line.page
            if not line.word_boxes:
                continue
            if line.box and start <= offset and offset + len(line.text) <= end:
                region.boxes.append(line.box.message())
            else:
                first = line.text.count(" ", 0, max(start - offset, 0))
                last = line.text.count(" ", 0, end - offset)
                region.boxes.append(line.word_boxes.cut(first, last + 1).bounding_box().message())


def join(lines: Sequence[Line]) -> CleanedText:
    kept = [line for line in lines if not line.drop_reason]
    sizes = Counter(line.paragraph for line in lines)
    hyphens = Dehyphenator(kept)
    parts: list[str] = []
    starts: list[int] = []
    passages: list[tuple[int, int]] = []
    length = opened = 0
    for index, (line, continues) in enumerate(zip(kept, breaks.continuations(lines), strict=True)):
        if index:
            before = kept[index - 1]
            together = (before.paragraph, before.footnote) == (line.paragraph, line.footnote)
            separator = " " if continues else "\n" if together else "\n\n"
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
