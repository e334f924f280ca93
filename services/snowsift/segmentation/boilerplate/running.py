"""This module marks the boilerplate at the top and bottom of pages.

That is page numbers, fax banners, letterheads, headers, footers and notices.
"""

from collections import Counter
from collections.abc import Sequence

from snowsift.segmentation import cues
from snowsift.segmentation.boilerplate import patterns, stamps
from snowsift.segmentation.boilerplate.edges import MARGIN, Edge, Edges, depth, letters_of, side_by_side
from snowsift.segmentation.model import Line
from snowsift.text.paragraphs import FAX_BANNER, FOOTER, PAGE_NUMBER, STAMP

_LETTERHEAD_PAGES = 12
"""In a bundle of letters, a letterhead recurs only on their first pages."""


def mark(lines: Sequence[Line], edges: Edges, sizes: Counter[int]) -> None:
    """Sets `drop_reason` on boilerplate lines. `sizes` has the number of lines in each paragraph."""
    for edge in edges:
        _mark_letterhead(edge, edges)
    for edge in edges:
        _mark_edge(edge, edges, sizes)
    if _mark_notices(lines, edges):
        # A notice may have hidden a page number or a header from the edge.
        for edge in edges:
            _mark_edge(edge, edges, sizes)
    for edge in edges:
        _mark_misread_number(edge, edges)


def _mark_letterhead(edge: Edge, edges: Edges) -> None:
    """Marks the lines from the edge up to an address or a telephone number that recurs.

    Small print reads badly, so more OCR errors are allowed here than elsewhere.
    """
    block = []
    for line in edge.lines:
        if len(line.text) > patterns.MAX_LENGTH or _is_running_text(line.text):
            break
        block.append(line)
    contacts = [line for line in block if patterns.CONTACT.search(line.text)]
    nearby = edges.nearby(edge, _LETTERHEAD_PAGES) if contacts else []
    recurring = {id(line): edges.find_repeats(line, nearby, 0.25, numbers=False) for line in contacts}
    last = max((at for at, line in enumerate(block) if recurring.get(id(line))), default=-1)
    for line in block[: last + 1]:
        repeats = recurring.get(id(line)) or edges.find_repeats(line, nearby, 0.2)
        if repeats and not patterns.FINDING.search(line.text) and not _is_numbering(line.text):
            # A repeat may be too garbled to be recognized as an address itself.
            for copy in (line, *repeats):
                copy.drop_reason = copy.drop_reason or edge.side


def _is_running_text(text: str) -> bool:
    return cues.is_prose(text) and (cues.ends_sentence(text) or cues.is_unfinished(text) or text[0].islower())


def _is_numbering(text: str) -> bool:
    """Returns whether the line is a page number or a fax banner, which have drop reasons of their own."""
    is_number = patterns.BARE_NUMBER.fullmatch(text) or patterns.MARKED_NUMBER.fullmatch(text)
    return bool(is_number) or patterns.is_fax_banner(text)


def _mark_edge(edge: Edge, edges: Edges, sizes: Counter[int]) -> None:
    at_edge = Counter(line.paragraph for line in edge.lines)
    body: Line | None = None
    # A page number beside a title is the evidence that the title is a header, so it is judged first.
    level = [line for line in edge.lines if side_by_side(edge.lines[0], line) and line.text.isdecimal()]
    for line in level + edge.lines:
        # No line further in than the first line of the body is boilerplate, but a line beside it may be.
        if body is not None and not side_by_side(body, line):
            break
        size = sizes[line.paragraph]
        line.drop_reason = line.drop_reason or _drop_reason(
            line, edge, edges, at_edge[line.paragraph] == size, size
        )
        if not line.drop_reason:
            body = body or line


def _drop_reason(line: Line, edge: Edge, edges: Edges, apart: bool, size: int) -> str:
    """Returns the reason to drop a line at the edge, or an empty string to keep it.

    `apart` says that the line's whole paragraph, of `size` lines, lies at the edge.
    """
    text = line.text
    if len(text) > patterns.MAX_LENGTH:
        return ""
    if patterns.MARKED_NUMBER.fullmatch(text):
        return PAGE_NUMBER
    if patterns.is_fax_banner(text):
        return FAX_BANNER
    if (apart or line.box is None) and stamps.is_stamp_at_edge(line, edge):
        return STAMP
    nearby = edges.nearby(edge)
    repeats = edges.find_repeats(line, nearby)
    if patterns.BARE_NUMBER.fullmatch(text):
        counted = repeats or text.partition(" ")[0] == str(line.page)
        stands_alone = size == 1 and line.box is not None
        return PAGE_NUMBER if counted or stands_alone or _is_centred(line, edge) else ""
    prose = cues.is_prose(text)
    if repeats and not letters_of(text):
        return PAGE_NUMBER
    if (patterns.NAMES_PAGE.search(text) and not prose) or patterns.PRINTED.match(text):
        return edge.side
    if len(edge.page) == size and apart:
        return ""

    in_margin = depth(line, edge.side) < MARGIN
    if patterns.FINDING.search(text):
        # In the margin it is a banner, such as a list of allergies. Only its first copy is kept.
        repeated = any(other.page < line.page and other.text == text for other in repeats)
        return edge.side if repeated and apart and in_margin else ""
    if repeats and apart and in_margin:
        return edge.side
    # A whole sentence may be a finding that a template repeats. Only its position can tell.
    closed = cues.ends_sentence(text) and not text.isupper()
    if closed and (prose or not in_margin or cues.opens_note(text)):
        return ""
    if (prose and cues.is_unfinished(text)) or cues.is_list_item(text):
        return ""
    if cues.starts_in_lower_case(text) and not patterns.IDENTIFIER.search(text):
        return _reason_of_line_above(line, edge) if size == 2 and apart and in_margin else ""
    if prose:
        # In running text a letter or two can turn the meaning: "able" and "unable".
        repeats = [other for other in repeats if letters_of(other.text) == letters_of(text)]
    if repeats and (apart or not prose) and not text.endswith(":"):
        # Without boxes, a line that starts two pages out of many is more likely a heading.
        return edge.side if line.box or len(repeats) >= min(2, len(nearby)) else ""
    if line.box is None or line.kind or not apart or size > 2 or (prose and len(text) > 80):
        return ""
    return edge.side if _is_placed_as_boilerplate(line, edge, bool(nearby)) else ""


def _is_centred(line: Line, edge: Edge) -> bool:
    """Returns whether the line is centred under the last line of prose on the page.

    OCR takes a page number in that position for the last line of the paragraph.
    """
    if edge.side != FOOTER or line is not edge.page[-1] or len(edge.page) < 2:
        return False
    box, above = line.box, edge.page[-2].box
    if box is None or above is None or box.left - above.left < 0.15:
        return False
    return abs(box.left + box.right - above.left - above.right) < 0.1 and cues.is_prose(edge.page[-2].text)


def _reason_of_line_above(line: Line, edge: Edge) -> str:
    return next((o.drop_reason for o in edge.lines if o.paragraph == line.paragraph and o is not line), "")


def _is_placed_as_boilerplate(line: Line, edge: Edge, paged: bool) -> bool:
    """Returns whether a short line that does not recur is placed as a header or a footer is."""
    text, prose = line.text, cues.is_prose(line.text)
    in_margin = depth(line, edge.side) < MARGIN
    # A book prints its title beside the page number.
    numbered = text.isupper() and len(text) > 12 and patterns.OUTER_NUMBER.search(text)
    if in_margin and numbered and edge.side == FOOTER:
        return True
    if not _is_set_apart(line, edge.page):
        return False
    if edge.side == FOOTER and cues.opens_note(text) and patterns.IDENTIFIER.search(text):
        return False
    if in_margin and not (prose and len(edge.page) < 8):
        return not cues.has_label(text) or bool(patterns.IDENTIFIER.search(text))
    if prose:
        return False
    if line is edge.lines[0] and ((numbered and paged) or patterns.NUMBER_AND_TITLE.match(text)):
        return True
    return any(o.drop_reason == PAGE_NUMBER and side_by_side(line, o) for o in edge.lines)


def _is_set_apart(line: Line, page: list[Line]) -> bool:
    """Returns whether white space separates the line from the body. A tightly cropped page has none."""
    assert line.box is not None
    box, height = line.box, min(line.box.bottom - line.box.top, 0.012)
    others = [o.box for o in page if o.box and o.paragraph != line.paragraph and not side_by_side(line, o)]
    body = [o for o in others if MARGIN < (o.top + o.bottom) / 2 < 1 - MARGIN]
    inward = [
        o.top - box.bottom if box.top < 0.5 else box.top - o.bottom
        # A page that holds only a picture has nothing between its header and its footer.
        for o in body or [o for o in others if (o.top < 0.5) != (box.top < 0.5)]
        if (o.top > box.top) == (box.top < 0.5)
    ]
    return bool(inward) and min(inward) > 0.6 * height


def _mark_notices(lines: Sequence[Line], edges: Edges) -> bool:
    """Marks the notices that recur at the edges, and returns whether there were any.

    Recurring sentences are a notice if they ever interrupt another sentence, or if they read as a legal
    notice.
    """
    places = {id(line): index for index, line in enumerate(lines)}
    runs: dict[int, tuple[Edge, list[Line]]] = {}
    pending: list[Line] = []
    for edge in edges:
        run = _recurring_run(edge, edges)
        runs |= {id(line): (edge, repeats) for line, repeats in run}
        block = sorted((line for line, _ in run), key=lambda line: places[id(line)])
        # A notice starts with a capital. What recurs before that is the end of the body, by chance.
        while block and cues.starts_in_lower_case(block[0].text):
            del block[0]
        if block and (
            patterns.interrupts(lines, places[id(block[0])], places[id(block[-1])]) or _is_legal_notice(block)
        ):
            pending += block
    has_notices = bool(pending)
    while pending:
        line = pending.pop()
        if id(line) in runs and not line.drop_reason:
            edge, repeats = runs[id(line)]
            line.drop_reason = edge.side
            pending += repeats
    return has_notices


def _recurring_run(edge: Edge, edges: Edges) -> list[tuple[Line, list[Line]]]:
    """Returns the outermost kept lines that recur, each with its repeats.

    Returns no lines if they are all that the page has.
    """
    run: list[tuple[Line, list[Line]]] = []
    kept = [line for line in edge.lines if not line.drop_reason]
    for line in kept:
        if patterns.FINDING.search(line.text[: patterns.MAX_LENGTH]) or not (
            repeats := edges.find_repeats(line, edges.nearby(edge))
        ):
            return run
        run.append((line, repeats))
    if edge.page[0].box is None and len(edge.page) > len(edge.lines) + 1:
        return []
    return run if sum(not line.drop_reason for line in edge.page) > len(run) else []


def _is_legal_notice(block: list[Line]) -> bool:
    """Returns whether the lines are one paragraph, and the first of them reads as a legal notice."""
    return block[0].paragraph == block[-1].paragraph and bool(patterns.LEGAL_NOTICE.search(block[0].text))


def _mark_misread_number(edge: Edge, edges: Edges) -> None:
    """Marks a fragment such as "Q7" that lies where the nearby pages have their numbers."""
    line = edge.lines[0] if edge.lines else None
    if line and line.box and not line.drop_reason and len(line.text) <= 3 and line.text[-1].isalnum():
        numbers = (o.box for other in edges.nearby(edge) for o in other.lines if o.drop_reason == PAGE_NUMBER)
        shifts = (max(abs(o.top - line.box.top), abs(o.left - line.box.left) / 2) for o in numbers if o)
        if sum(shift < 0.025 for shift in shifts) >= 2 and not line.text.isalpha():
            line.drop_reason = PAGE_NUMBER
