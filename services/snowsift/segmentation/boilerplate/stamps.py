"""This module marks stamps.

These are "RECEIVED" with its date, "COPY", Bates numbers, and what courts and signing services add.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

from snowsift.segmentation.boilerplate import patterns
from snowsift.segmentation.boilerplate.edges import Edge
from snowsift.segmentation.model import Line
from snowsift.text.paragraphs import FOOTER, STAMP

_MONTH = (
    r"jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|(?:nov|dec)(?:ember)?"
)
_STAMP_WORD = re.compile(
    r"\b(?:received|filed|scanned|faxed|copy|duplicate|draft|confidential|privileged|restricted"
    r"|protective order|work product)\b",
    re.IGNORECASE,
)
_OTHER_WORD = re.compile(
    rf"\b(?:{_MONTH}|[ap]m|a|and|by|do|not|of|to|for|on|certified|true|highly|subject|attorneys?|client|eyes|only"
    r"|file|office|clerk|court|county|district|superior|medical|records|legal|claims|risk|management|dept"
    r"|department|mail ?room|him)\b",
    re.IGNORECASE,
)
_DATE = re.compile(rf"\b(?:{_MONTH})\b.* \d{{4}}\b", re.IGNORECASE)
# Courts and signing services add these stamps electronically.
_E_STAMP = re.compile(
    r"(?:\w+ )?Case:? \S*\d\S* .*\bDoc(?:ument|\.)?\W{0,3}\d.*\bFiled\b.*\d.{0,8}|DocuSign Envelope ID: \S+",
    re.IGNORECASE,
)
_BATES = re.compile(r"(?!MRN|ACC|ID)[A-Z][A-Z&_.-]{1,20}[ _-]?0\d{4,8}")
_MAX_LINES = 5
_WATERMARK_LENGTH = 40


def mark(lines: Sequence[Line], page_count: int) -> None:
    """Marks the stamps and watermarks that can lie anywhere on a page."""
    marks: defaultdict[str, list[int]] = defaultdict(list)
    for _, group in groupby(range(len(lines)), key=lambda index: lines[index].paragraph):
        block = list(group)
        if len(block) > _MAX_LINES or any(len(lines[index].text) > patterns.MAX_LENGTH for index in block):
            continue
        text = " ".join(lines[index].text for index in block)
        if _E_STAMP.fullmatch(text) or (text.isupper() and _is_stamp(text, lines, block[0], block[-1])):
            for index in block:
                lines[index].drop_reason = STAMP
        elif len(block) == 1 and text.isupper() and len(text) <= _WATERMARK_LENGTH:
            marks[text].append(block[0])
    # A watermark can have any wording, but it is on most pages and often interrupts a sentence.
    for indexes in marks.values():
        if (
            len({lines[index].page for index in indexes}) >= max(3, page_count / 2)
            and sum(patterns.interrupts(lines, index) for index in indexes) >= 2
            and any(patterns.interrupts(lines, index, surely=True) for index in indexes)
        ):
            for index in indexes:
                lines[index].drop_reason = STAMP


def is_printed_stamp(text: str, side: str) -> bool:
    """Returns whether a line at the edge is a court's filing line, an envelope's id or a Bates number."""
    return bool(_E_STAMP.fullmatch(text) or (side == FOOTER and _BATES.fullmatch(text)))


def is_stamp_at_edge(line: Line, edge: Edge) -> bool:
    text = line.text
    if is_printed_stamp(text, edge.side):
        return True
    at = next(index for index, other in enumerate(edge.lines) if other is line)
    # At the foot of a form, "RECEIVED" may be the answer to the line above.
    above = edge.lines[at + 1].text if edge.side == FOOTER and at + 1 < len(edge.lines) else ""
    return text.isupper() and _has_stamp_wording(text) and not above.endswith((":", "?"))


def _is_stamp(text: str, lines: Sequence[Line], first: int, last: int) -> bool:
    """Returns whether a paragraph within the page is a stamp.

    A stamp's words may also be an answer in a form. So they count only if they are beside the text, are
    dated, or interrupt a sentence.
    """
    if not _has_stamp_wording(text) or (first and lines[first - 1].text.endswith((":", "?"))):
        return False
    box = lines[first].box
    beside_text = box is not None and (box.right < 0.1 or box.left > 0.9)
    return beside_text or bool(_DATE.search(text)) or patterns.interrupts(lines, first, last)


def _has_stamp_wording(text: str) -> bool:
    """Returns whether the text has a stamp's word, and besides that only a date or an office.

    A colon after the word makes it the label of a field.
    """
    rest, marks = _STAMP_WORD.subn("", text)
    return bool(marks) and not rest.startswith(":") and not any(map(str.isalpha, _OTHER_WORD.sub("", rest)))
