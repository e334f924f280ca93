"""This module finds the items and headings that were run into a line, after one space or a comma."""

import re
from collections.abc import Iterator
from itertools import pairwise

from snowsift.segmentation import cues
from snowsift.segmentation.model import Span
from snowsift.segmentation.structure import headings, lists, scraps

_HEADING = r"[A-Z][A-Z /&]{2,40}:"
# Some exports of notes put a comma for each line break: "no fever.,PLAN:,1. Rest."
_COMMA_BREAK = re.compile(
    rf",(?:(?<=[^\s,],)(?={_HEADING})|(?<=[^\d],)(?=\d\d?\. +[A-Z])"
    r"|(?<=[.:],)(?=\d\d?(?:\. |\) ?[A-Za-z])|\* )"
    r"|(?<=\.,)(?<!\.[A-Z]\.,)(?<!e\.g\.,)(?<!i\.e\.,)(?=[A-Z])|(?:(?<=\. ,)|(?<=\.  ,)) ?,? ?(?=[A-Z])"
    rf"|(?<=\.,) (?={_HEADING}|\d\d?\. +[A-Z])|(?<=[.\"],) +, ?(?=[A-Z\d]))"
)
_ODD_COMMA = re.compile(r",(?:(?! )|(?<=[.\" ],)| [ ,])")
"""Each of those breaks has such a comma, and prose has few."""
_COMMAS = re.compile(r" *,[ ,]*")
_BULLET = re.compile(rf"[{cues.BULLETS}](?<=[\s,].)(?= ?[^\W_])")
_EMPTY_MARKS = {"\u25cf": "\u25cb", "\u25cb": "\u25cf\u25c9", "\u25a0": "\u25a1\u2610"}
"""Beside its opposite, a circle or a square is a check box and no bullet."""
_DASHES = re.compile(r" ?- (?:[^-.:]|(?<! )-){5,300}(?:- (?:[^-.:]|(?<! )-){5,300})+")
_DASH = re.compile(r" - (?=[^\W\d]\S* (?!- ))")
_FIRST_NUMBER = re.compile(r" ?1([.)]) [^\W\d]")
_COUNTED = cues.word_set("type grade stage class level day week x times figure fig table step part and or")
_LINE_NUMBERS = re.compile(r"(?:\d\d? ){6,}")
_WORD = re.compile(r"[^\s,]+")
_MAX_ITEM = 200


def gaps(window: str) -> Iterator[Span]:
    """Yields the gaps that stand where a line once ended."""
    if _ODD_COMMA.search(window):
        yield from (comma.span() for comma in _COMMA_BREAK.finditer(window))
    if not window.isascii() and _BULLET.search(window):
        boxes = {mark for mark, others in _EMPTY_MARKS.items() if any(each in window for each in others)}
        yield from ((at.start() - 1, at.start()) for at in _BULLET.finditer(window) if at[0] not in boxes)
    for mark in (" * ", " \xb7 "):
        if mark in window:
            yield from _typed_bullets(window, mark)
    if not window[0].isalpha():
        yield from _items(window, 0)
        if (numbers := _LINE_NUMBERS.match(window)) and scraps.is_scrap(numbers[0].rstrip()):
            yield numbers.end() - 1, numbers.end()
    colon = window.find(":")
    while colon >= 0:
        yield from _around_label(window, colon)
        colon = window.find(":", colon + 1)


def _typed_bullets(window: str, mark: str) -> Iterator[Span]:
    """Yields the gaps before a sign that stands between words several times, and so is no operator."""
    found = [at.start() for at in re.finditer(rf"(?<=[a-z:.]){re.escape(mark)}(?=[A-Za-z]{{2}})", window)]
    if any(cues.is_unfinished(window[max(at - 12, 0) : at]) for at in found):
        return
    for first, second in pairwise(found):
        if second - first < _MAX_ITEM and window.count(" ", first + len(mark), second):
            yield from ((first, first + 1), (second, second + 1))


def _around_label(window: str, colon: int) -> Iterator[Span]:
    """Yields the gaps before the heading that ends at a colon, and those of the list after it."""
    if start := _heading_start(window, colon):
        yield max(start - 9, 0) + len(window[max(start - 9, 0) : start].rstrip(", ")), start
    label = window[max(colon - 60, 0) : colon].rpartition(". ")[2].rpartition(",")[2]
    if (commas := _COMMAS.match(window, colon + 1)) and lists.is_lead_in(f"{label}:"):
        yield commas.span()
    elif items := list(_items(window, colon + 1)):
        is_list = headings.is_clinical(label) or lists.is_lead_in(f"{label}:")
        # After "Grade:", a 1 is the value.
        if is_list or window[colon + 2] == "-":
            yield from [(colon + 1, colon + 2), *items] if window[colon + 2] == "1" else items
    elif window.startswith(" 1. ", colon + 1) and headings.is_clinical(label):
        yield colon + 1, colon + 2


def _items(window: str, start: int) -> Iterator[Span]:
    """Yields the gaps before the later items of a list that opens at `start` with a dash or with a 1."""
    if dashes := _DASHES.match(window, start, start + 10 * _MAX_ITEM):
        # In "- Aunt - gout", the second dash parts a label from its value.
        if start or " " in dashes[0].strip("- ").partition(" - ")[0]:
            yield from (
                (at.start(), at.start() + 1) for at in _DASH.finditer(window, start + 2, dashes.end())
            )
    elif first := _FIRST_NUMBER.match(window, start):
        for number in range(2, 30):
            if (start := window.find(f" {number}{first[1]} ", start + 1, start + _MAX_ITEM)) < 0:
                return
            word = window[max(start - 12, 0) : start].rpartition(" ")[2].lower()
            if word in _COUNTED or cues.is_unfinished(word) or word.endswith((",", ";", ":")):
                return
            yield start, start + 1


def _heading_start(window: str, colon: int) -> int:
    """Returns where a clinical heading starts that ends at the colon and stands within a sentence, or 0."""
    start = max(colon - 60, window.rfind(".", max(colon - 60, 0), colon) + 1, 0)
    if headings.is_clinical(window[start:colon].lstrip(", ")) and "," not in window[start + 2 : colon]:
        return 0
    for before, first in pairwise(_WORD.finditer(window, start, colon)):
        title = window[first.start() : colon]
        if title[0].isupper() and "," not in title and headings.is_clinical(title):
            if window[first.start() - 1] == ",":
                return first.start()
            return first.start() if _parts_from(before[0], title) else 0
    return 0


def _parts_from(word: str, title: str) -> bool:
    """Returns whether a word cannot be part of the heading after it, or of a sentence that names it."""
    if cues.is_unfinished(word.lower()) or not word[-1].isalnum():
        return False
    if word.lower() in ("yes", "no", "none", "negative") or word[-1].isdigit():
        return True
    if " " not in title and title.istitle():
        return False
    return not word.isupper() and (word.islower() or " " in title) if title.isupper() else not word.istitle()
