"""This module searches for a phrase with ConText, for the search service and the simulation alike."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from snowsift.search.index import MAX_PHRASE_CHARACTERS, MAX_WINDOW, Index, phrase_terms
from snowsift.text import phrases, words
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


@dataclass(frozen=True)
class Results:
    hits: Sequence[Hit]
    total: int
    """The total counts the sentences that hold the phrase, before `affirmed_only`."""
    next_offset: int | None
    """This is the `offset` of the next page, or None on the last."""


def find(
    index: Index, corpus: str, phrase: str, *, affirmed_only: bool, offset: int = 0, limit: int
) -> Results:
    """Returns the best `limit` sentences from `offset` on. `affirmed_only` asks for one affirmed mention."""
    terms = phrase_terms(phrase)
    hits: list[Hit] = []
    # One hit more than was asked for shows that the next page is not empty.
    size = max(limit + 1, _FIRST_READ) if affirmed_only else limit + 1
    while True:
        page = index.match(corpus, phrase, offset=offset, limit=size)
        for match in page.hits:
            hit = Hit(match.id, match.text, match.score, mentions(match.text, terms))
            if any(mention.affirmed or not affirmed_only for mention in hit.mentions):
                if len(hits) >= limit:
                    return Results(hits, page.total, offset)
                hits.append(hit)
            offset += 1
        if not page.hits or offset >= min(page.total, MAX_WINDOW):
            return Results(hits, page.total, None)
        size = min(4 * size, _LARGEST_READ)


def mentions(text: str, terms: Sequence[str]) -> list[PhraseMatch]:
    """Returns each place where the terms stand together in a text."""
    spans = phrases.spans(text, terms)
    return [
        PhraseMatch(start=start, end=end, **vars(flags))
        for (start, end), flags in zip(spans, contexts(text, spans), strict=True)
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
