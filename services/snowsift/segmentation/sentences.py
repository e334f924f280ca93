"""This module splits a passage into sentences. It uses nupunkt, with corrections for clinical text."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING

from snowsift.segmentation import run_in, stops
from snowsift.segmentation.model import MAX_SENTENCE_CHARACTERS, Span

if TYPE_CHECKING:
    from nupunkt import PunktSentenceTokenizer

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

_SHORT_TITLE = 200
_WORDS = re.compile(r"[A-Za-z][\w /()-]*[\w)]")
"""A passage without punctuation, such as a heading, needs no splitting."""
_LONG_WORD = re.compile(r"(?<!\S)\S{120,}")
_FEW_STOPS = 50
_PLAIN_STOP = re.compile(
    r"\.(?:(?<=[a-z]{5}\.)(?<!pprox\.)(?<!essrs\.)|(?<= [a-z]{4}\.)(?<!tabs\.)(?<!incl\.)(?<!prof\.)"
    r"|(?<=\w[)\]]\.)(?<![\s(].\)\.))(?= +[A-Z](?:[a-z]| [a-z])|,[A-Z])"
)
"""This is a full stop after a long word or a bracket, and before a capitalized word."""
_OTHER_END = re.compile(r"[.!?\u2026](?![a-z\d]|$)")
_ENUMERATOR = re.compile(
    r"(?:(?i:section|article) )?\(?(?:\d{1,3}(?:\.\d{1,3})*|[A-Za-z]|[ivx]+|[IVX]+)\)?\."
)
_ALPHANUMERIC = re.compile(r"[^\W_]")
_CUTS = (". ", "; ", ": ", ", ", " ")


def split(text: str, start: int, end: int) -> Iterator[Span]:
    """Yields the sentences of text[start:end]. None has a space at its ends."""
    if end - start < _SHORT_TITLE and _WORDS.fullmatch(text, start, end):
        yield start, end
        return
    for left, right in _merge_false_breaks(text, _candidates(text, start, end)):
        if right - left <= MAX_SENTENCE_CHARACTERS:
            yield left, right
        else:
            pieces = (_trimmed(text, *piece) for piece in _split_long(text, left, right))
            yield from (piece for piece in pieces if piece[0] < piece[1])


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
        window = text[start:stop].replace("\r", " ").replace("\n", " ")
        ends = _sentence_ends(window)
        # Each gap runs from the end of one sentence to the start of the next.
        gaps = sorted([*zip(ends, ends, strict=True), *stops.missed_ends(window, ends), *run_in.gaps(window)])
        if stop < end:
            # The last sentence may go on, so the next window starts with it.
            last = gaps[-1][1] if gaps else 0
            stop = start + (last if last >= _WINDOW // 2 else list(_split_long(window, last, _WINDOW))[-1][0])
        left = start
        for gap_start, gap_end in gaps:
            if left <= start + gap_start < stop:
                yield left, start + gap_start
                left = min(start + gap_end, stop)
        yield left, stop
        start = stop


def _sentence_ends(window: str) -> set[int]:
    """Returns the offsets at which nupunkt ends a sentence, apart from the last."""
    # Most stops leave no doubt, and are hidden from nupunkt because that halves its time.
    pieces = _PLAIN_STOP.split(window)
    ends = set(accumulate(len(piece) + 1 for piece in pieces[:-1]))
    window = " ".join(pieces)
    count = window.count(".", 0, -1) + window.count("!") + window.count("?") + window.count("\u2026")
    if not count or not _OTHER_END.search(window):
        return ends
    if count > _FEW_STOPS:
        # Its time is quadratic in the stops within one word, as in the dot leaders of a table of contents.
        window = _LONG_WORD.sub(lambda word: word[0][-3:].rjust(len(word[0]), "x"), window)
    # It takes the star that opens a footnote for closing emphasis.
    spans = list(_tokenizer().span_tokenize(window.replace(" *", " #")))
    return ends.union(right for _, right in spans[:-1])


def _merge_false_breaks(text: str, spans: Iterator[Span]) -> Iterator[Span]:
    held: Span | None = None
    for start, end in spans:
        start, end = _trimmed(text, start, end)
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
    if not text[second[0]].isalnum() and not _ALPHANUMERIC.search(text, *second):
        return True
    if end - start < 20 and _ENUMERATOR.fullmatch(text, start, end):
        return True
    return text[second[0]] in ":;)]|" or stops.is_false_end(text, first, second[0])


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
