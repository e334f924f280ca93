"""This module collects the lines at the top and bottom of pages, and finds their repeats on other pages."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from snowsift.segmentation.boilerplate.patterns import MAX_LENGTH, NUMBERED_PART, OUTER_NUMBER
from snowsift.segmentation.model import Line
from snowsift.text.paragraphs import FOOTER, HEADER

MARGIN = 0.08
"""Body text is rare within this share of the page's height from the top or the bottom."""

EDGE = 0.16
"""A header or a footer may lie within this share of the page's height."""

NEARBY_PAGES = 4
_EDGE_LINES = 8
_MAX_NOTICE_LENGTH = 600

_LOOKALIKES = str.maketrans("0158|!i", "olsblll")
_NOT_ALPHANUMERIC = re.compile(r"[^\w|!]|_")
_NOT_LETTERS = re.compile(r"[\W\d_]+")
_NUMBER = re.compile(r"\d{1,9}")
# These match part of a date, a time or a measure, or a count of days, which can go up with the pages by
# chance.
_NOT_A_PAGE = re.compile(
    rf"\d+(?:[/.-]\d+){{2}}|\d+[:.]\d+|\b[a-z]{{3,9}} \d\d?(?=,? \d{{4}})|{NUMBERED_PART.pattern}"
    r"|\d+ ?(?:mg|mcg|ml|cc|kg|lbs?|cm|mm|bpm|units)\b"
)


class Edge(NamedTuple):
    """An Edge holds the lines at the top or the bottom of one page, outermost first."""

    number: int
    side: str
    lines: list[Line]
    letters: list[str]
    """This has `letters_of` each line's text."""
    page: list[Line]


class Edges:
    """Edges holds the top and bottom edge of every page of a document."""

    def __init__(self, pages: Mapping[int, list[Line]]) -> None:
        self._edges = {(n, side): _edge(page, side) for n, page in pages.items() for side in (HEADER, FOOTER)}
        self._texts = {n: " ".join(line.text[:200] for line in page[:60]) for n, page in pages.items()}
        self._are_copies = lru_cache(maxsize=256)(self._compare_pages)

    def __iter__(self) -> Iterator[Edge]:
        return iter(self._edges.values())

    def nearby(self, edge: Edge, reach: int = NEARBY_PAGES) -> list[Edge]:
        """Returns the edges on the same side of the pages within `reach` of this one."""
        keys = ((edge.number + step, edge.side) for step in range(-reach, reach + 1) if step)
        return [self._edges[key] for key in keys if key in self._edges]

    def find_repeats(
        self, line: Line, edges: list[Edge], tolerance: float = 0.1, numbers: bool = True
    ) -> list[Line]:
        """Returns the repeats of a line in other edges, at most one for each page.

        `tolerance` is the share of its characters that may be misread. `numbers` requires the same numbers. A
        page that was scanned twice repeats all its lines, so a single such copy does not count.
        """
        if len(line.text) > _MAX_NOTICE_LENGTH:
            return []
        letters = letters_of(line.text)
        # Comparing the letters alone rejects most of the pairs in one call.
        alike = process.extract_iter(
            letters,
            [text for edge in edges for text in edge.letters],
            scorer=Levenshtein.distance,
            score_cutoff=int(2 * tolerance * len(letters)) + 1,
        )
        others = [other for edge in edges for other in edge.lines]
        by_page: dict[int, Line] = {}
        for other_letters, _, at in alike:
            other = others[at]
            if other.page in by_page or bool(letters) != bool(other_letters) or not _is_level(line, other):
                continue
            if _is_repeat(line, other, tolerance, numbers) if letters else _counts_pages(line, other):
                by_page[other.page] = other
        repeats = list(by_page.values())
        return [] if len(repeats) == 1 and self._are_copies(line.page, repeats[0].page) else repeats

    def _compare_pages(self, first: int, second: int) -> bool:
        return (
            Levenshtein.normalized_similarity(self._texts[first], self._texts[second], score_cutoff=0.95) > 0
        )


def _is_level(a: Line, b: Line) -> bool:
    return a.box is None or b.box is None or abs(a.box.top - b.box.top) <= 0.04


def _is_repeat(a: Line, b: Line, tolerance: float, numbers: bool) -> bool:
    if a.text == b.text:
        return True
    if abs(len(a.text) - len(b.text)) > 6 + tolerance * len(a.text):
        return False
    first, second = _without_page_numbers(a, b)
    allowed = int(tolerance * len(first)) if len(first) >= 10 else 0
    if numbers and _changes_a_number(first, second):
        # In the margin, a number is a serial number or a time of printing. Elsewhere it may be a dose.
        if depth(a, HEADER) > MARGIN and depth(a, FOOTER) > MARGIN:
            return False
        first, second = letters_of(a.text), letters_of(b.text)
    return Levenshtein.distance(_fold(first), _fold(second), score_cutoff=allowed) <= allowed


def depth(line: Line, side: str) -> float:
    """Returns how far the line reaches into the page from that side, as a share of the page's height."""
    if line.box is None:
        return 1.0
    return line.box.bottom if side == HEADER else 1 - line.box.top


def side_by_side(a: Line, b: Line) -> bool:
    return a.box is not None and b.box is not None and a.box.top < b.box.bottom and b.box.top < a.box.bottom


def _edge(page: list[Line], side: str) -> Edge:
    if page[0].box is None:
        count = min(_EDGE_LINES, max(len(page) - 1, 1))
        near = page[:count] if side == HEADER else page[::-1][:count]
    else:
        near = sorted((line for line in page if depth(line, side) < EDGE), key=lambda line: depth(line, side))
    near = near[: 2 * _EDGE_LINES]
    return Edge(page[0].page, side, near, [letters_of(line.text) for line in near], page)


def _fold(text: str) -> str:
    """Returns the text with one spelling for the characters that OCR confuses."""
    return text.translate(_LOOKALIKES).replace("rn", "m")


def letters_of(text: str) -> str:
    """Returns only the text's letters, in lower case and with OCR's look-alikes merged."""
    return _fold(_NOT_LETTERS.sub("", text[: 2 * _MAX_NOTICE_LENGTH].lower()))


def _counts_pages(a: Line, b: Line) -> bool:
    """Returns whether two lines without letters, such as "3/7" and "4/7", count their pages."""
    first, second = ([int(n) for n in _NUMBER.findall(line.text[:MAX_LENGTH])] for line in (a, b))
    steps = {y - x for x, y in zip(first, second, strict=False)}
    return len(first) == len(second) < 3 and steps - {0} == {b.page - a.page}


def _without_page_numbers(a: Line, b: Line) -> tuple[str, str]:
    """Returns the letters and digits of both lines, without the numbers that differ as their pages do."""
    texts = [a.text.lower(), b.text.lower()]
    if a.box and a.text.isupper() and len(a.text) > 15:
        # A book's page number beside its title is often misread.
        texts = [OUTER_NUMBER.sub("", text) for text in texts]
    first, second = (
        list(_NUMBER.finditer(_NOT_A_PAGE.sub(lambda m: " " * len(m[0]), text))) for text in texts
    )
    # Numbers are paired from both ends, since a misread digit between them puts the lists out of step.
    for pair in (*zip(first, second, strict=False), *zip(first[::-1], second[::-1], strict=False)):
        if int(pair[1][0]) - int(pair[0][0]) == b.page - a.page:
            texts = [text[: n.start()] + text[n.end() :] for text, n in zip(texts, pair, strict=True)]
            break
    return _NOT_ALPHANUMERIC.sub("", texts[0]), _NOT_ALPHANUMERIC.sub("", texts[1])


def _changes_a_number(first: str, second: str) -> bool:
    """Returns whether the texts differ in a number.

    A digit in place of a letter or a sign is an OCR error. A digit in place of another, or a longer number,
    is different data.
    """
    for edit in Levenshtein.editops(first, second):
        if edit.tag == "replace":
            changed = (first[edit.src_pos] + second[edit.dest_pos]).isdigit()
        else:
            text, at = (first, edit.src_pos) if edit.tag == "delete" else (second, edit.dest_pos)
            changed = text[at].isdigit() and (text[at - 1 : at].isdigit() or text[at + 1 : at + 2].isdigit())
        if changed:
            return True
    return False
