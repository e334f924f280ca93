"""This module marks the header and the footer of a document's only page, where nothing can recur.

Only wording can tell them there, so it takes a page's count, a stamp or the name of a lawsuit.
"""

import re
from collections.abc import Sequence
from itertools import takewhile

from snowsift.segmentation import cues
from snowsift.segmentation.boilerplate import patterns, stamps
from snowsift.segmentation.model import Line
from snowsift.text.paragraphs import FOOTER, HEADER, PAGE_NUMBER, STAMP

_MAX_LINES = 3
_PAGE_NUMBER = re.compile(r"^\d{1,3} | \d{1,3}$")
_RUNNING_HEAD = re.compile(
    r"\w v\. [A-Z]|\b(?:Opinion|Deposition|Testimony|Transcript|Declaration) of\b|\bCite as:"
    r"|\bJ\., (?:dissenting|concurring)"
)


def mark(page: Sequence[Line]) -> None:
    if len(page) < 2:
        return
    for side, lines in ((HEADER, page[:_MAX_LINES]), (FOOTER, page[: -_MAX_LINES - 1 : -1])):
        # With boxes, these are known by their place on the page.
        for line in takewhile(_is_short_and_no_prose, lines if page[0].box is None else ()):
            line.drop_reason = line.drop_reason or _reason(line.text, side)
    top = list(takewhile(_is_short_and_no_prose, page[:_MAX_LINES]))
    heads = list(
        takewhile(lambda line: _RUNNING_HEAD.search(line.text), (o for o in top if not o.drop_reason))
    )
    # On a filing's first page, the same words without a page number are its title.
    if heads and _PAGE_NUMBER.search(heads[0].text):
        for line in heads:
            line.drop_reason = HEADER
    if (
        page[0].drop_reason == STAMP
        and page[-1].text.isdecimal()
        and f"Page {page[-1].text} " in page[0].text
    ):
        page[-1].drop_reason = PAGE_NUMBER


def _is_short_and_no_prose(line: Line) -> bool:
    return len(line.text) <= patterns.MAX_LENGTH and not cues.is_prose(line.text)


def _reason(text: str, side: str) -> str:
    if patterns.MARKED_NUMBER.fullmatch(text):
        return PAGE_NUMBER
    return STAMP if stamps.is_printed_stamp(text, side) else ""
