"""This module reads an article from the pages of a PDF, as the ocr service gives them."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from statistics import median

from snowsift.documents.model import ParsedDocument
from snowsift.documents.readers.articles import plain
from snowsift.errors import UnreadableFile
from snowsift.v1.ocr_pb2 import Line, Page

_MARGIN = 0.1


def read(pages: Sequence[Page]) -> ParsedDocument:
    for page in pages:
        if page.error:
            raise UnreadableFile(f"Page {page.number} cannot be read. {page.error}", reason="PAGE_UNREADABLE")
    seen = Counter(
        key for page in pages for key in {_pattern(line) for line in _lines(page) if _is_marginal(line)}
    )
    running = {key for key, count in seen.items() if count >= max(2, len(pages) // 4)} | {"#"}
    title = _title(pages[0], running) if pages else []
    texts = []
    for page in pages:
        for paragraph in page.paragraphs:
            texts += [
                _with_tabs(line)
                for line in paragraph.lines
                if not _is_running(line, running) and not (page is pages[0] and line in title)
            ]
            if not (texts and "\t" in texts[-1]):
                texts.append("")
    article = plain.read("\n".join(texts), " ".join(line.text for line in title))
    margins = " ".join(line.text for page in pages[:1] for line in _lines(page) if _is_marginal(line))
    return ParsedDocument(article.pages, {**article.details, "margins": margins})


def _lines(page: Page) -> list[Line]:
    return [line for paragraph in page.paragraphs for line in paragraph.lines]


def _pattern(line: Line) -> str:
    return re.sub(r"\d+", "#", line.text)


def _is_marginal(line: Line) -> bool:
    """Returns whether a line lies where running heads, page numbers and stamps do."""
    boxes = line.word_boxes
    return bool(boxes) and (
        boxes[0].top < _MARGIN
        or boxes[0].bottom > 1 - _MARGIN
        or boxes[-1].right < _MARGIN
        or boxes[0].left > 1 - _MARGIN
    )


def _is_running(line: Line, running: set[str]) -> bool:
    """Returns whether a line is a running head, whose two parts may be read as one line or as two."""
    if not _is_marginal(line):
        return False
    text = _pattern(line)
    return any(
        text in (head, *(f"{head} {tail}" for tail in running))
        or head.startswith(f"{text} ")
        or head.endswith(f" {text}")
        for head in running
    )


def _height(line: Line) -> float:
    return max((box.bottom - box.top for box in line.word_boxes), default=0)


def _title(page: Page, running: set[str]) -> list[Line]:
    """Returns the lines in the largest print, if any stand out. A journal's name is larger, but short."""
    lines = [line for line in _lines(page) if not _is_running(line, running)]
    candidates = [at for at, line in enumerate(lines) if line.text.count(" ") >= 3]
    if not candidates:
        return []
    tallest = max(candidates, key=lambda at: _height(lines[at]))
    height = _height(lines[tallest])
    if height <= 1.25 * median(map(_height, lines)):
        return []

    def is_alike(line: Line) -> bool:
        return 0.85 * height < _height(line) < 1.15 * height

    before = list(itertools.takewhile(is_alike, reversed(lines[:tallest])))
    return [*reversed(before), *itertools.takewhile(is_alike, lines[tallest:])]


def _with_tabs(line: Line) -> str:
    """Returns the line with a tab at each gap of several letters' width, which parts a table's cells."""
    words, boxes = line.text.split(" "), line.word_boxes
    if len(words) != len(boxes):
        return line.text
    letter = sum(box.right - box.left for box in boxes) / len(line.text)
    gaps = (
        "\t" if right.left - left.right > 3 * letter else " " for left, right in itertools.pairwise(boxes)
    )
    return words[0] + "".join(gap + word for gap, word in zip(gaps, words[1:], strict=True))
