"""This module marks a letterhead's address and telephone number where they do not recur at a page's edge.

That is on the only page that has them, or within text that has lost its page breaks.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from snowsift.segmentation import cues
from snowsift.segmentation.boilerplate import patterns
from snowsift.segmentation.boilerplate.edges import depth, letters_of
from snowsift.segmentation.model import Line
from snowsift.text.paragraphs import FOOTER, HEADER
from snowsift.v1.ocr_pb2 import Paragraph

_MAX_LINES = 8
_DEPTH = 0.2
"""A letterhead lies within this share of the page's height from the top or the bottom."""

_HINT = re.compile(r"[\d@]|www\.")
_DIGIT = r"[\dOlI]"
_PHONE = re.compile(
    rf"(?:\b1[ -])?(?:\({_DIGIT}{{3}}\) ?|\b\d{{3}}[ ./-]){_DIGIT}{{3}} ?[.\u2013\u2014-] ?{_DIGIT}{{4}}\b"
    r"|(?i:\b(?:tel|telephone|phone|fax)\b)\W{0,3}[\d(+][\d ().-]{6,20}"
)
_ADDRESS = re.compile(
    r"\b\d{1,5} (?:[A-Z\d][\w.']* ){1,4}"
    r"(?:(?i:street|avenue|road|drive|boulevard|lane|parkway|plaza)|St|Ave|Rd|Blvd|Way)\b"
    r"|\b[A-Z][A-Za-z]+, (?:[A-Z]{2}|[A-Z][a-z]+(?: [A-Z][a-z]+)?),? \d{5}\b|\bP\.? ?O\.? Box \d"
    r"|\bwww\.\S+|\b[\w.-]+@[\w-]+\.[\w.]+"
)
_CONTACT_LABEL = re.compile(
    r"\b(?:tel|telephone|phone|ph|fax|facsimile|e-?mail|web(?:site)?|office|main|toll.free|[tfpe])\b[.:]?",
    re.IGNORECASE,
)
_MESSAGE = re.compile(r"\b(?:call\w*|if|to|at|no|not|from|dear|patient|dob|mrn)\b|:", re.IGNORECASE)
_DATE = re.compile(r"\b\d\d?[/-]\d\d?[/-]\d\d|\b[A-Z][a-z]+\.? \d\d?, \d{4}|\b\d\d? [A-Z][a-z]+ \d{4}")


def mark(pages: Sequence[Sequence[Line]]) -> None:
    lines = [line for page in pages for line in page if not line.drop_reason]
    contacts = [index for index, line in enumerate(lines) if _is_contact(line.text)]
    if not contacts or len(contacts) == len(lines):
        return
    sides = {id(line): side for page in pages for line, side in _edge_lines(page)}
    copies: defaultdict[str, list[int]] = defaultdict(list)
    for index in contacts:
        phone = _PHONE.search(lines[index].text)
        copies[_digits(phone[0]) if phone else letters_of(lines[index].text)].append(index)
    blocks = {index: _block(lines, index) for index in contacts}
    cutting = {index for index in contacts if patterns.interrupts(lines, *blocks[index])}
    for indexes in copies.values():
        at_edge = [index for index in indexes if id(lines[index]) in sides]
        # A contract may well give an address twice, and in the middle of a sentence.
        recurs = len(indexes) > 1 and (at_edge or len(indexes) > 2) and not cutting.isdisjoint(indexes)
        for index in indexes if recurs else at_edge:
            first, last = blocks[index]
            side = sides.get(id(lines[index]), HEADER)
            for line in lines[first : last + 1]:
                # The name above an address may be the author's, so it goes only if it cuts a sentence.
                if index in cutting or _is_contact(line.text):
                    line.drop_reason = line.drop_reason or side


def _is_contact(text: str) -> bool:
    """Returns whether the line has an address or a telephone number, and besides that only names."""
    if len(text) > patterns.MAX_LENGTH or not _HINT.search(text) or cues.is_prose(text):
        return False
    rest, phones = _PHONE.subn(" ", text)
    rest, addresses = _ADDRESS.subn(" ", rest)
    return bool(phones or addresses) and _is_name(_CONTACT_LABEL.sub("", rest))


def _is_name(text: str) -> bool:
    if len(text) > patterns.MAX_LENGTH or _MESSAGE.search(text) or _DATE.search(text):
        return False
    is_title = not any(word.islower() and len(word) > 3 for word in text.split())
    return is_title and not (patterns.FINDING.search(text) or cues.has_verb(text))


def _digits(phone: str) -> str:
    return re.sub(r"\D", "", phone.translate(str.maketrans("OlI", "011")))[-7:]


def _is_of_letterhead(line: Line) -> bool:
    text = line.text
    is_text = (cues.starts_in_lower_case(text) and len(text) > 3) or (text[-1] == "." and text[-5:].islower())
    return not line.kind and (_is_contact(text) or (_is_name(text) and not is_text))


def _block(lines: Sequence[Line], index: int) -> tuple[int, int]:
    """Returns the first and the last of the lines around an address that hold only names and addresses."""
    first = last = index
    while first > max(index - _MAX_LINES, 0) and _is_of_letterhead(lines[first - 1]):
        first -= 1
    while last < min(index + _MAX_LINES, len(lines) - 1) and _is_of_letterhead(lines[last + 1]):
        last += 1
    return first, last


def _edge_lines(page: Sequence[Line]) -> Iterator[tuple[Line, str]]:
    """Yields the lines above and below a page's text."""
    kept = [line for line in page if not line.drop_reason]
    for side, outermost in ((HEADER, kept[:_MAX_LINES]), (FOOTER, kept[: -_MAX_LINES - 1 : -1])):
        run: list[Line] = []
        for line in outermost:
            if line.box and depth(line, side) > _DEPTH:
                break
            if not _is_of_letterhead(line) and line.kind != Paragraph.KIND_HEADING:
                if side == FOOTER and run and _belongs_to(line, run[-1]):
                    run = [other for other in run if other.paragraph != run[-1].paragraph]
                break
            run.append(line)
        yield from ((line, side) for line in run)


def _belongs_to(above: Line, line: Line) -> bool:
    """Returns whether a line is the value of the field above it, or the end of that sentence."""
    is_labelled = _CONTACT_LABEL.search(line.text) is not None
    return above.text.endswith(":") or (above.paragraph == line.paragraph and not is_labelled)
