"""The paragraph filter: marks page numbers, fax banners and running headers and footers.

It looks at one document only, so text is never dropped for recurring in others. When in doubt it keeps.
"""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import accumulate, groupby
from typing import NamedTuple

from snowsift.segmentation import cues
from snowsift.segmentation.model import Line

PAGE_NUMBER, FAX_BANNER, HEADER, FOOTER = "page_number", "fax_banner", "header", "footer"
REASONS = (PAGE_NUMBER, FAX_BANNER, HEADER, FOOTER)

_MARGIN = 0.08
"""The share of the page's height at each end in which body text is rare."""

_EDGE = 0.16
"""The share in which a header or footer may stand."""

_EDGE_LINES = 4
_MAX_LENGTH = 160
_NEARBY_PAGES = (-1, 1, -2, 2, -3, 3, -4, 4)
_PAGE_LENGTHS = range(400, 12_000)

_BARE_NUMBER = re.compile(r"\d{1,4}|(?=[ivx])x{0,3}(?:ix|iv|v?i{0,3})")
_MARKED_NUMBER = re.compile(
    r"[-\u2013\u2014] ?(?:\d{1,4}|[ivx]{1,5}) ?[-\u2013\u2014]"
    r"|\[?(?:page|pg\.?) ?\d{1,4}(?: ?(?:of|/) ?\d{1,4})?\]?",
    re.IGNORECASE,
)
_NUMBER_OF = re.compile(r"\d{1,4} of \d{1,4}")
_OUTER_NUMBER = re.compile(r"^\d{1,4} | \d{1,4}$")
_NAMES_PAGE = re.compile(r"\bpage ?\d{1,4} ?(?:of|/) ?\d{1,4}\b|[^a-z ] ?\bpage \d{1,4}$", re.IGNORECASE)
_FAX_SIGNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"\bfax|\bfrom ?:.*\bto ?:",
        r"\b\d\d?:\d\d",
        r"\b\d{1,4}[/.-]\w{1,3}[/.-]\d{2,4}\b|\b[a-z]{3}\.? ?\d\d?[.,] ?\d{4}",
        r"\d{3}\)?[ .-]?\d{3}[ .-]?\d{4}\b",
        r"\b(?:p|pg|page)[.: ]{0,2}\d{1,4}\b|\b0\d{2,3}/\d{3,4}\b",
    )
]
_UNIT = re.compile(r"(?:mg|mcg|g|kg|ml|cc|mm|cm|percent|(?:unit|minute|hour|day|week|month|year|time)s?)\b")


class _Edge(NamedTuple):
    """The lines at one end of a page, outermost first."""

    page: int
    side: str
    lines: list[Line]


def mark(lines: list[Line]) -> None:
    """Sets `drop_reason` on the lines that are not part of the text."""
    lines = [line for line in lines if not line.drop_reason]
    pages = {number: list(group) for number, group in groupby(lines, key=lambda line: line.page)}
    sizes = Counter(line.paragraph for line in lines)
    if len(pages) > 1 or any(line.box for line in lines):
        edges = {(n, side): _edge(page, side) for n, page in pages.items() for side in (HEADER, FOOTER)}
        for edge in edges.values():
            nearby = [edges[key] for step in _NEARBY_PAGES if (key := (edge.page + step, edge.side)) in edges]
            _mark_edge(edge, nearby, pages[edge.page], sizes)
        _mark_notices(lines, {id(line) for edge in edges.values() for line in edge.lines}, sizes)
    for page in pages.values():
        if page[0].box is None:
            _mark_unpaged(page, sizes)


def _edge(page: list[Line], side: str) -> _Edge:
    if page[0].box is None:
        ordered = page if side == HEADER else page[::-1]
        return _Edge(page[0].page, side, ordered[: min(_EDGE_LINES, (len(page) + 1) // 2)])
    near = sorted((line for line in page if _depth(line, side) < _EDGE), key=lambda line: _depth(line, side))
    return _Edge(page[0].page, side, near[: 2 * _EDGE_LINES])


def _depth(line: Line, side: str) -> float:
    """How far the line reaches into the page from that end."""
    if line.box is None:
        return 1.0
    return line.box.bottom if side == HEADER else 1 - line.box.top


def _mark_edge(edge: _Edge, nearby: list[_Edge], page: list[Line], sizes: Counter[int]) -> None:
    at_edge = Counter(line.paragraph for line in edge.lines)
    body: Line | None = None
    # A page number that stands beside a title is the evidence for it, so it goes first.
    level = [line for line in edge.lines if _side_by_side(edge.lines[0], line) and line.text.isdecimal()]
    for line in level + edge.lines:
        # Nothing inside the first line of the body is furniture, but a line beside it may be.
        if body is not None and not _side_by_side(body, line):
            break
        apart = at_edge[line.paragraph] == sizes[line.paragraph]
        line.drop_reason = line.drop_reason or _reason(line, edge, nearby, apart, sizes[line.paragraph], page)
        if not line.drop_reason:
            body = body or line


def _reason(line: Line, edge: _Edge, nearby: list[_Edge], apart: bool, size: int, page: list[Line]) -> str:
    """`apart` says that the line's whole paragraph, of `size` lines, stands at the edge."""
    text = line.text
    if len(text) > _MAX_LENGTH:
        return ""
    if _MARKED_NUMBER.fullmatch(text):
        return PAGE_NUMBER
    prose = cues.is_prose(text)
    if not prose and sum(bool(sign.search(text)) for sign in _FAX_SIGNS) >= 4:
        return FAX_BANNER
    repeats = sum(any(_same(line, other) for other in rival.lines) for rival in nearby)
    if _BARE_NUMBER.fullmatch(text) or _NUMBER_OF.fullmatch(text):
        plausible = repeats or text == str(line.page) or (size == 1 and line.box is not None)
        return PAGE_NUMBER if plausible else ""
    if _NAMES_PAGE.search(text) and not prose:
        return edge.side
    if len(page) == size and apart:
        return ""

    in_margin = _depth(line, edge.side) < _MARGIN
    if cues.ends_sentence(text) and not text.isupper() and (prose or not in_margin):
        # A whole sentence may be a finding that a template repeats. Only its place can tell.
        return edge.side if repeats and apart and in_margin else ""
    if cues.starts_in_lower_case(text) or (prose and cues.dangles(text)) or cues.is_list_item(text):
        return edge.side if repeats and apart and in_margin else ""
    if repeats and (apart or not prose) and not text.endswith(":"):
        # Without boxes, a line that starts two pages out of many is likelier a heading.
        return edge.side if line.box or repeats >= min(2, len(nearby)) else ""
    if line.box is None or not apart or size > 2 or (prose and len(text) > 80) or not _stands_off(line, page):
        return ""
    if in_margin and not (prose and len(page) < 8) and not cues.has_label(text):
        return edge.side
    # A title beside the page's number, where a book has it.
    numbered = line is edge.lines[0] and not prose and _OUTER_NUMBER.search(text)
    beside_number = any(o.drop_reason == PAGE_NUMBER and _side_by_side(line, o) for o in edge.lines)
    return edge.side if (numbered and nearby and text.isupper()) or (beside_number and not prose) else ""


def _side_by_side(a: Line, b: Line) -> bool:
    return a.box is not None and b.box is not None and a.box.top < b.box.bottom and b.box.top < a.box.bottom


def _stands_off(line: Line, page: list[Line]) -> bool:
    """Whether white space parts the line from other paragraphs, as it does not on a tightly cropped page."""
    assert line.box is not None
    box, height = line.box, min(line.box.bottom - line.box.top, 0.012)
    others = (o.box for o in page if o.box and o.paragraph != line.paragraph and not _side_by_side(line, o))
    inward = [
        o.top - box.bottom if box.top < 0.5 else box.top - o.bottom
        for o in others
        if _MARGIN < (o.top + o.bottom) / 2 < 1 - _MARGIN and (o.top > box.top) == (box.top < 0.5)
    ]
    return bool(inward) and min(inward) > 0.6 * height


def _same(a: Line, b: Line) -> bool:
    """Whether two lines on different pages are one header, but for the page number and OCR slips."""
    if len(b.text) > _MAX_LENGTH:
        return False
    letters_a, letters_b = ("".join(filter(str.isalpha, line.text.lower())) for line in (a, b))
    numbers_a, numbers_b = ([int(n) for n in re.findall(r"\d+", line.text)] for line in (a, b))
    # Any other change in a number is data, such as a dose or a date of service.
    in_step = len(numbers_a) == len(numbers_b) and all(
        y - x in (0, b.page - a.page) for x, y in zip(numbers_a, numbers_b, strict=True)
    )
    if not letters_a and not letters_b:
        return in_step and bool(numbers_a) and numbers_a != numbers_b
    if a.box is None or b.box is None:
        if not in_step:
            return False
    elif abs(a.box.top - b.box.top) > 0.04 or not (in_step or a.text.isupper() or a.box.bottom < _MARGIN):
        return False
    if letters_a == letters_b:
        return True
    # In running text a letter or two can turn the meaning: "able" and "unable".
    if cues.is_prose(a.text) and min(_depth(a, HEADER), _depth(a, FOOTER)) > _MARGIN:
        return False
    matcher = SequenceMatcher(None, letters_a, letters_b, autojunk=False)
    return len(letters_a) >= 12 and matcher.quick_ratio() >= 0.9 and matcher.ratio() >= 0.9


def _mark_notices(lines: Sequence[Line], at_edge: set[int], sizes: Counter[int]) -> None:
    """A whole sentence that recurs at the edge is a notice if it anywhere cuts another in two."""
    repeated: defaultdict[str, list[int]] = defaultdict(list)
    for index, line in enumerate(lines):
        if id(line) in at_edge and sizes[line.paragraph] == 1 and not line.drop_reason:
            repeated[line.text].append(index)
    for text, indexes in repeated.items():
        recurs = len({lines[index].page for index in indexes}) > 1
        if recurs and not cues.starts_in_lower_case(text) and any(_interrupts(lines, i) for i in indexes):
            for index in indexes:
                lines[index].drop_reason = FOOTER


def _mark_unpaged(lines: Sequence[Line], sizes: Counter[int]) -> None:
    """Finds what the page breaks left behind in text that has lost them."""
    lone = [i for i, line in enumerate(lines) if sizes[line.paragraph] == 1 and len(line.text) <= _MAX_LENGTH]
    offsets = list(accumulate((len(line.text) for line in lines), initial=0))
    numbers = {i: int(lines[i].text) for i in lone if lines[i].text.isdecimal() and len(lines[i].text) <= 3}
    places: defaultdict[int, list[int]] = defaultdict(list)
    for index, number in numbers.items():
        places[number].append(offsets[index])

    def in_sequence(index: int) -> bool:
        """Whether the number before or after this one stands about a page away."""
        here, lower, higher = offsets[index], places[numbers[index] - 1], places[numbers[index] + 1]
        back, ahead = bisect_left(lower, here), bisect_left(higher, here)
        return (back > 0 and here - lower[back - 1] in _PAGE_LENGTHS) or (
            ahead < len(higher) and higher[ahead] - here in _PAGE_LENGTHS
        )

    for index in lone:
        line = lines[index]
        # Numbers in a row are cells of a table.
        single = index in numbers and index - 1 not in numbers and index + 1 not in numbers
        if _MARKED_NUMBER.fullmatch(line.text) or (
            single and (in_sequence(index) or _interrupts(lines, index))
        ):
            line.drop_reason = line.drop_reason or PAGE_NUMBER

    repeated: defaultdict[str, list[int]] = defaultdict(list)
    for index in lone:
        text = lines[index].text
        if (
            len(text) >= 8
            and not lines[index].drop_reason
            and not (cues.is_prose(text) and text.endswith("."))
        ):
            repeated[_OUTER_NUMBER.sub("", text)].append(index)
    for indexes in repeated.values():
        if len(indexes) < 3:
            continue
        beside = sum(any(o.drop_reason == PAGE_NUMBER for o in lines[max(i - 1, 0) : i + 2]) for i in indexes)
        cutting = sum(_interrupts(lines, index) for index in indexes)
        if beside >= max(3, len(indexes) / 2) or (
            cutting >= max(2, len(indexes) / 10) and not cues.is_prose(lines[indexes[0]].text)
        ):
            for index in indexes:
                lines[index].drop_reason = FOOTER


def _interrupts(lines: Sequence[Line], index: int) -> bool:
    """Whether the line stands in the middle of a sentence that it is no part of."""
    above = next((o.text for o in reversed(lines[max(index - 3, 0) : index]) if not o.drop_reason), "")
    below = next((o.text for o in lines[index + 1 : index + 4] if not o.drop_reason), "")
    if (
        not cues.is_prose(above[-200:])
        or cues.ends_sentence(above)
        or above.endswith(":")
        or _UNIT.match(below)
    ):
        return False
    if cues.is_list_item(below):
        return False
    return cues.starts_in_lower_case(below) or (
        above.endswith((" the", " of", " a")) and cues.is_prose(below)
    )
