"""This module splits a passage into sentences. It uses nupunkt, with corrections for clinical text."""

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
    "d.o n.p p.a r.n l.p.n m.d dr drs subq"
)
_LONG_ABBREVIATIONS = (
    "admin approx assn assoc attn blvd bros calif capt chap chaps cong conn const corp dept dist encl excl "
    "figs govt incl intl messrs minn misc natl para paras prof refs sect secs sept stat subch subsec supp "
    "suppl tenn univ vols"
)

_OPENER = re.compile(
    r"(?:The|This|These|That|There|It|He|She|We|They|His|Her|Patient|No|In|On|At|If|After|However|When|Please"
    r"|With|As|For|Then|Once|Upon|During|Because|Although|Both|Follow|Continue|Return"
    r"|A(?= [a-z])|I(?= [a-z]))\b|[A-Z][A-Z /&]{3,40}:"
)
_STOP = re.compile(r"\.(?: +(?=\(?[A-Z])|(?<=[a-z]{3}[a-z)]\.)(?=[A-Z][a-z]* [a-z]))")
_CAPITALIZED = re.compile(r"[A-Z][a-z]|\([A-Z]\) ")
_NEVER_LAST = re.compile(r"(?i:vs?|e\.g|i\.e|cf|viz|approx|incl|esp|drs?|mrs?|prof|st|mt|no)|Ms")
_ACRONYM = re.compile(r"(?!(?:INC|LTD|CORP|CO|FIG|SEC|ART|DEPT|MS|IV|IM|PO|SC|SQ)$)[A-Z]{2,5}")
_LETTERED = re.compile(r"(?i:hepatitis|vitamin|influenza|type|stage|class|grade|group|factor|phase) [A-Z]$")
_DOSE_UNITS = ("mg", "mcg", "gm", "meq", "tab", "tabs", "q")
_HEADING = r"[A-Z][A-Z /&]{2,40}:"
# Some exports of notes put a comma for each line break: "no fever.,PLAN:,1. Rest."
_COMMA_BREAK = re.compile(
    rf",(?:(?<=[^\s,],)(?={_HEADING})|(?<=[^\d],)(?=\d\d?\. +[A-Z])|(?<=[.:],)(?=\d\d?(?:\. |\) ?[A-Za-z]))"
    r"|(?<=\.,)(?<!\.[A-Z]\.,)(?<!e\.g\.,)(?<!i\.e\.,)(?=[A-Z])|(?:(?<=\. ,)|(?<=\.  ,)) ?,? ?(?=[A-Z])"
    rf"|(?<=\.,) (?={_HEADING}|\d\d?\. +[A-Z])|(?<=[.\"],) +, ?(?=[A-Z\d]))"
)
_TITLE = re.compile(r"\b(?:Drs?|Mrs?|Ms|Prof|e\.g|i\.e|vs)\.$")
_MEASURE = re.compile(r"(?:\d ?(?:[cm]m|h|min)|et al ?)\.$")
_LONG_WORD = re.compile(r"(?<!\S)\S{120,}")
_INITIALS = re.compile(r"\.-?[A-Z]\.$")
_ENUMERATOR = re.compile(
    r"(?:(?i:section|article) )?\(?(?:\d{1,3}(?:\.\d{1,3})*|[A-Za-z]|[ivx]+|[IVX]+)\)?\."
)
_ALPHANUMERIC = re.compile(r"[^\W_]")
_CUTS = (". ", "; ", ": ", ", ", " ")


def split(text: str, start: int, end: int) -> Iterator[Span]:
    """Yields the sentences of text[start:end]. Each has a letter or a digit, and no space at its ends."""
    for span in _merge_false_breaks(text, _candidates(text, start, end)):
        for piece in _split_long(text, *span):
            if _ALPHANUMERIC.search(text, *piece):
                yield _trimmed(text, *piece)


@cache
def _tokenizer() -> "PunktSentenceTokenizer":
    from nupunkt.models import load_default_model

    tokenizer = load_default_model()
    # The model learned thousands of plain words as abbreviations, "chest" and "week" among them.
    known = tokenizer.parameters.abbrev_types
    known -= {word for word in known if len(word) > 3 and word.isalpha()}
    tokenizer.add_abbreviations(f"{_CLINICAL} {_LONG_ABBREVIATIONS}".split())
    return tokenizer


def _candidates(text: str, start: int, end: int) -> Iterator[Span]:
    while start < end:
        stop = min(start + _WINDOW, end)
        # nupunkt takes the star that opens a footnote for closing emphasis.
        window = text[start:stop].replace("\r", " ").replace("\n", " ").replace(" *", " #")
        # Its time is quadratic in the stops within one word, as in the dot leaders of a table of contents.
        window = _LONG_WORD.sub(lambda word: word[0][-3:].rjust(len(word[0]), "x"), window)
        spans = list(_tokenizer().span_tokenize(window)) or [(0, len(window))]
        if stop < end:
            # The last sentence may go on, so the next window starts with it.
            if len(spans) == 1 or spans[-1][0] < _WINDOW // 2:
                spans[-1:] = _split_long(window, spans[-1][0], len(window))
            if len(spans) > 1:
                stop = start + spans.pop()[0]
        # Each gap runs from the end of one sentence to the start of the next.
        gaps = [(right, right) for _, right in spans[:-1]] + list(_missed_gaps(window))
        left = start
        for gap_start, gap_end in sorted(gaps):
            if left <= start + gap_start < stop:
                yield left, start + gap_start
                left = min(start + gap_end, stop)
        yield left, stop
        start = stop


def _missed_gaps(window: str) -> Iterator[Span]:
    """Yields the gaps between sentences that nupunkt misses.

    It never ends a sentence on a word that it knows as an abbreviation, such as "ten" or "min".
    """
    for stop in _STOP.finditer(window):
        before = window[max(stop.start() - 20, 0) : stop.start()]
        word = before.rpartition(" ")[2].lstrip("(")
        if not word or _NEVER_LAST.fullmatch(word):
            continue
        if len(word) == 1 and word.isupper():
            # A single capital is an initial, except in "hepatitis C" and "Dr. X". Some surnames look like the
            # first word of a sentence.
            ends = _LETTERED.search(before) or (
                _TITLE.search(before[:-2]) and _OPENER.match(window, stop.end())
            )
        else:
            # A drug's name may follow a dose or a route, and a name may follow a capitalized abbreviation.
            is_word = word[0].islower() and "." not in word and word not in _DOSE_UNITS
            plain = is_word or _ACRONYM.fullmatch(word)
            ends = _OPENER.match(window, stop.end()) or (plain and _CAPITALIZED.match(window, stop.end()))
        if ends:
            yield stop.start() + 1, stop.end()
    for comma in _COMMA_BREAK.finditer(window):
        yield comma.span()


def _merge_false_breaks(text: str, spans: Iterator[Span]) -> Iterator[Span]:
    held: Span | None = None
    for span in spans:
        start, end = _trimmed(text, *span)
        if start == end:
            continue
        if held and _belong_together(text, held, (start, end)):
            held = (held[0], end)
            continue
        if held:
            yield held
        held = (start, end)
    if held:
        yield held


def _belong_together(text: str, first: Span, second: Span) -> bool:
    """Returns whether two spans are one sentence.

    Stray punctuation goes with the sentence before it, and a list's number with the one after.
    """
    start, end = first
    if not _ALPHANUMERIC.search(text, *second):
        return True
    if end - start < 20 and _ENUMERATOR.fullmatch(text, start, end):
        return True
    tail, head = max(start, end - 8), text[second[0]]
    if head in ":;)]" or _TITLE.search(text, tail, end):
        return True
    return head.islower() and bool(_INITIALS.search(text, tail, end) or _MEASURE.search(text, tail, end))


def _split_long(text: str, start: int, end: int) -> Iterator[Span]:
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
