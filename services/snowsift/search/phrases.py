"""This module searches for a phrase with ConText, for the search service and the simulation alike."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from snowsift.search.index import MAX_PHRASE_CHARACTERS, MAX_WINDOW, Index, Match, phrase_terms
from snowsift.text import context_sections, phrases, words
from snowsift.text.context import Context, contexts

# Reading ahead saves calls when many matches are left out.
_FIRST_READ = 50
_LARGEST_READ = 1000
_SAMPLED_TEXTS, _MOST_WORDS = 500, 10


@dataclass(frozen=True, kw_only=True)
class PhraseMatch(Context):
    """A PhraseMatch is the phrase at one place in a sentence, in code points, with ConText's flags."""

    start: int
    end: int


@dataclass(frozen=True)
class Hit:
    sentence_id: str
    text: str
    score: float
    mentions: Sequence[PhraseMatch]
    section: str


@dataclass(frozen=True)
class Results:
    hits: Sequence[Hit]
    total: int
    """The total counts the sentences that hold the phrase, before any is left out."""
    next_offset: int | None
    """This is the `offset` of the next page, or None on the last."""
    next_skip: int = 0


Sections: TypeAlias = Callable[[Sequence[str]], Mapping[str, Iterable[str]]]
"""A Sections function returns the headings of sentences by id. A sentence that it leaves out is no hit."""


def find(
    index: Index,
    corpus: str,
    phrase: str,
    *,
    affirmed_only: bool,
    sections: Sections = lambda ids: dict.fromkeys(ids, ("",)),
    offset: int = 0,
    skip: int = 0,
    limit: int,
) -> Results:
    """Returns the best `limit` hits from the sentence at `offset` on, without its first `skip` hits.

    A sentence is a hit once for each way in which its headings flag it. `affirmed_only` asks for one affirmed
    mention.
    """
    terms = phrase_terms(phrase)
    hits: list[Hit] = []
    # One hit more than was asked for shows that the next page is not empty.
    size = max(limit + 1, _FIRST_READ) if affirmed_only else limit + 1
    while True:
        page = index.match(corpus, phrase, offset=offset, limit=size)
        headings = sections([match.id for match in page.hits])
        for match in page.hits:
            own = _hits(match, terms, headings.get(match.id, ()), affirmed_only)
            for number, hit in enumerate(own[skip:], skip):
                if len(hits) >= limit:
                    return Results(hits, page.total, offset, number)
                hits.append(hit)
            offset, skip = offset + 1, 0
        if not page.hits or offset >= min(page.total, MAX_WINDOW):
            return Results(hits, page.total, None)
        size = min(4 * size, _LARGEST_READ)


def start_before(
    index: Index,
    corpus: str,
    phrase: str,
    *,
    affirmed_only: bool,
    sections: Sections,
    offset: int,
    skip: int,
    limit: int,
) -> tuple[int, int]:
    """Returns the `offset` and `skip` of the page that ends before these. The first page has (0, 0)."""
    terms, starts = phrase_terms(phrase), list[tuple[int, int]]()
    end, size = min(offset + 1, MAX_WINDOW), max(limit + 2, _FIRST_READ)
    while end and len(starts) <= limit:
        first = max(0, end - size)
        matches = index.match(corpus, phrase, offset=first, limit=end - first).hits
        headings = sections([match.id for match in matches])
        starts[:0] = [
            (at, number)
            for at, match in enumerate(matches, first)
            for number in range(len(_hits(match, terms, headings.get(match.id, ()), affirmed_only)))
            if (at, number) < (offset, skip)
        ]
        end, size = first, min(4 * size, _LARGEST_READ)
    return starts[-limit] if len(starts) > limit else (0, 0)


def _hits(match: Match, terms: Sequence[str], sections: Iterable[str], affirmed_only: bool) -> list[Hit]:
    by_meaning: dict[tuple[str, ...], str] = {}
    for section in sections:
        by_meaning.setdefault(context_sections.flags(section), section)
    hits: list[Hit] = []
    for section in by_meaning.values():
        found = mentions(match.text, terms, section)
        is_wanted = any(mention.affirmed or not affirmed_only for mention in found)
        if is_wanted and all(hit.mentions != found for hit in hits):
            hits.append(Hit(match.id, match.text, match.score, found, section))
    return hits


def mentions(text: str, terms: Sequence[str], section: str) -> list[PhraseMatch]:
    """Returns each place where the terms stand together in a text."""
    spans = phrases.spans(text, terms)
    return [
        PhraseMatch(start=start, end=end, **vars(flags))
        for (start, end), flags in zip(spans, contexts(text, spans, section), strict=True)
    ]


def longer_words(index: Index, corpus: str, phrase: str) -> list[str]:
    """Returns the commonest words that hold a one-word phrase, and that a search for it does not find."""
    folded, stems = [word for word, _, _ in words.words(phrase)], phrase_terms(phrase)
    if len(folded) != 1 or len(folded[0]) < 2:
        return []
    counts, written = Counter[str](), dict[str, str]()
    for text in index.containing(corpus, folded[0], limit=_SAMPLED_TEXTS):
        for word, start, end in words.words(text):
            if folded[0] in word and not phrases.spans(word, stems):
                counts[word] += 1
                written.setdefault(word, text[start:end][:MAX_PHRASE_CHARACTERS])
    return [written[word] for word in sorted(counts, key=lambda word: (-counts[word], word))[:_MOST_WORDS]]
