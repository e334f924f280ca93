"""Splits a passage into sentences: nupunkt, mended for clinical text."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nupunkt import PunktSentenceTokenizer

MAX_SENTENCE_CHARACTERS = 2000

Span = tuple[int, int]

_WINDOW = 20_000
"""nupunkt sees this much at a time, which keeps its worst case linear."""

_CLINICAL = (
    "b.i.d t.i.d q.i.d q.d q.o.d q.h.s h.s q.a.m q.p.m q.h p.r.n p.o n.p.o i.v i.m s.c s.q s.l a.c p.c q "
    "mg mcg ml cc gm kg meq tab tabs gtt y.o pt pts hx dx tx rx wk wks hr hrs mos yr yrs lb lbs oz approx "
    "d.o n.p p.a r.n l.p.n m.d dr drs"
)
_LONG_ABBREVIATIONS = "approx assoc calif messrs admin suppl subch subsec const paras chaps"

_OPENER = (
    r"(?:The|This|These|That|There|It|He|She|We|They|His|Her|Patient|No|In|On|At|If|After|However|When|Please"
    r"|Follow|Continue|Return|A(?= [a-z])|I(?= [a-z]))\b"
)
_MISSED_END = re.compile(
    # After a dose or a unit, only the next word can tell. And a heading in capitals starts anew.
    rf"(?<=[a-z\d%)]\.)(?<!\bv\.)(?<!\bvs\.)(?<!e\.g\.)(?<!i\.e\.)(?<!\b[DM]r\.)(?<!\bMs\.)(?<!\bMrs\.) +"
    rf"(?={_OPENER}|[A-Z][A-Z /&]{{3,40}}:)"
    # Some exports of notes put a comma for each line break: "no fever.,PLAN:,1. Rest."
    r"|(?<=[a-z\d%)]\.) {0,2},+ {0,2}(?=[A-Z][A-Z /&]{2,40}:|\d{1,2}\. )|(?<=[a-z\d%)]\.) {0,2},(?=[A-Z])"
    r"|(?<=[\w)]),(?=[A-Z][A-Z /&]{3,40}:|\d{1,2}\. +[A-Z])"
)
_ENUMERATOR = re.compile(
    r"(?:(?i:section|article) )?\(?(?:\d{1,3}(?:\.\d{1,3})*|[A-Za-z]|[ivx]+|[IVX]+)\)?\."
)
_ALPHANUMERIC = re.compile(r"[^\W_]")
_CUTS = (". ", "; ", ": ", ", ", " ")


def split(text: str, start: int, end: int) -> Iterator[Span]:
    """The sentences of text[start:end]. Each has a letter or a digit, and no white space at its ends."""
    for span in _mended(text, _candidates(text, start, end)):
        for piece in _shortened(text, *span):
            if _ALPHANUMERIC.search(text, *piece):
                yield _trimmed(text, *piece)


@cache
def _tokenizer() -> "PunktSentenceTokenizer":
    from nupunkt.models import load_default_model

    tokenizer = load_default_model()
    # The model learned thousands of plain words as abbreviations, "chest" and "reports" among them.
    known = tokenizer.parameters.abbrev_types
    known -= {word for word in known if len(word) > 4 and word.isalpha()}
    tokenizer.add_abbreviations(f"{_CLINICAL} {_LONG_ABBREVIATIONS}".split())
    return tokenizer


def _candidates(text: str, start: int, end: int) -> Iterator[Span]:
    while start < end:
        stop = min(start + _WINDOW, end)
        window = text[start:stop].replace("\r", " ").replace("\n", " ")
        spans = list(_tokenizer().span_tokenize(window)) or [(0, len(window))]
        if stop < end:
            # The last sentence may go on, so the next window starts with it.
            if len(spans) == 1 or spans[-1][0] < _WINDOW // 2:
                spans[-1:] = _shortened(window, spans[-1][0], len(window))
            if len(spans) > 1:
                stop = start + spans.pop()[0]
        for left, right in spans:
            for match in _MISSED_END.finditer(window, left, right):
                yield start + left, start + match.start()
                left = match.end()
            yield start + left, start + right
        start = stop


def _mended(text: str, spans: Iterator[Span]) -> Iterator[Span]:
    """Gives a list's number to the sentence after it, and stray punctuation to the one before."""
    held: Span | None = None
    for span in spans:
        start, end = _trimmed(text, *span)
        if start == end:
            continue
        if held and (not _ALPHANUMERIC.search(text, start, end) or _is_enumerator(text, *held)):
            held = (held[0], end)
            continue
        if held:
            yield held
        held = (start, end)
    if held:
        yield held


def _is_enumerator(text: str, start: int, end: int) -> bool:
    return end - start < 20 and bool(_ENUMERATOR.fullmatch(text, start, end))


def _shortened(text: str, start: int, end: int) -> Iterator[Span]:
    while end - start > MAX_SENTENCE_CHARACTERS:
        low, high = start + MAX_SENTENCE_CHARACTERS // 4, start + MAX_SENTENCE_CHARACTERS
        cut = next((at + 1 for mark in _CUTS if (at := text.rfind(mark, low, high)) >= 0), high)
        yield start, cut
        start = cut
    yield start, end


def _trimmed(text: str, start: int, end: int) -> Span:
    while start < end and text[start].isspace():
        start += 1
    while start < end and text[end - 1].isspace():
        end -= 1
    return start, end
