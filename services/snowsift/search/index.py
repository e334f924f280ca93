"""This module says what every search index offers, and checks what it is given."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

from snowsift.errors import FailedPrecondition, InvalidArgument
from snowsift.text import phrases, words

MAX_WINDOW = 10_000
"""Paging ends at this match on every back end, because it does on search servers."""
MAX_PHRASE_CHARACTERS = 500

NOT_CURRENT = "INDEX_NOT_CURRENT"
# No word is folded to this, and every back end keeps it as a term.
_DIVIDER = "¦"
_CORPUS_KEY = re.compile("[0-9a-f]{1,128}")


@dataclass(frozen=True)
class Match:
    id: str
    text: str
    score: float


@dataclass(frozen=True)
class Matches:
    total: int
    """The total counts the sentences that hold the phrase, whatever the page."""
    hits: Sequence[Match]
    """The hits are sorted by score, and by id among equals."""


class Index(Protocol):
    """An Index ranks each corpus's sentences by BM25. `corpus` is a key in lower-case hexadecimal.

    `apply` and `match` raise FailedPrecondition with the reason INDEX_NOT_CURRENT until a `rebuild`, as does
    any call that meets damage. Any call may raise Unavailable.
    """

    def is_current(self, corpus: str) -> bool:
        """Returns whether the corpus has a complete index, made by this version of the code."""

    def is_outdated(self, corpus: str) -> bool:
        """Returns whether another version of the code made the index. Its next use then has it rebuilt."""

    def rebuild(self, corpus: str, batches: Iterable[Mapping[str, str]]) -> None:
        """Replaces the index with these texts by id. Until the end, and after a crash, the old one stands."""

    def apply(self, corpus: str, add: Mapping[str, str], remove: Iterable[str]) -> None:
        """Removes, then adds. It can be repeated, and searches see it once it returns."""

    def purge(self, corpus: str) -> None:
        """Erases from the index's files whatever is left there of removed sentences."""

    def is_sound(self, corpus: str) -> bool:
        """Returns whether the index is current and undamaged. This may read the whole of it."""

    def match(self, corpus: str, phrase: str, *, offset: int, limit: int) -> Matches:
        """Returns the sentences in which the phrase's words stand together, in any form."""

    def heaviest(self, corpus: str, terms: Mapping[str, float], *, limit: int) -> list[str]:
        """Returns the ids of the sentences whose words and pairs of words weigh most, the best first."""

    def containing(self, corpus: str, word: str, *, limit: int) -> list[str]:
        """Returns texts that hold the letters of a folded word, also inside a longer one.

        Texts that hold only its first letters may be among them.
        """

    def drop(self, corpus: str) -> None:
        """Deletes the corpus's index, if it has one."""

    def close(self) -> None:
        """Lets go of connections."""


def phrase_terms(phrase: str) -> list[str]:
    """Returns the terms to search for."""
    if len(phrase) > MAX_PHRASE_CHARACTERS:
        raise InvalidArgument(
            f"A phrase may have at most {MAX_PHRASE_CHARACTERS} characters.",
            reason="PHRASE_TOO_LONG",
            field="phrase",
        )
    if terms := words.terms(phrase):
        return terms
    raise InvalidArgument("The phrase needs at least one word or number.", reason="NO_WORDS", field="phrase")


def indexed_form(text: str) -> str:
    """Returns the terms with spaces between, so that a back end only has to split on spaces.

    The details of TNM stages come last, so that they part no phrase.
    """
    stems, details = zip(*map(_indexed_run, text.split() or [""]), strict=True)
    return " ".join(filter(None, [*stems, _DIVIDER, *details] if any(details) else stems))


@lru_cache(1 << 16)
def _indexed_run(run: str) -> tuple[str, str]:
    """Returns the stems and the details of a word or a few."""
    terms = phrases.terms(words.terms(run))
    return " ".join(term.stem for term in terms), " ".join(
        detail for term in terms for detail in term.details
    )


def required_runs(phrase: str) -> list[str]:
    """Returns the runs of terms that a text's indexed form must all have, if the text holds the phrase."""
    terms = phrases.terms(phrase_terms(phrase))
    return [" ".join(term.stem for term in terms), *(detail for term in terms for detail in term.details)]


def weighted_runs(terms: Mapping[str, float]) -> list[tuple[str, float]]:
    """Returns the terms as runs of an indexed form, the heaviest first. Two forms of a word count once."""
    runs: dict[str, float] = {}
    for term in sorted(terms, key=lambda term: (-terms[term], term)):
        runs.setdefault(_indexed_run(term)[0], terms[term])
    return [(run, weight) for run, weight in runs.items() if run and weight > 0]


def page_size(offset: int, limit: int) -> int:
    """Returns how many matches a page may hold without passing MAX_WINDOW."""
    if offset < 0 or limit < 0:
        raise InvalidArgument("A page's offset and size cannot be negative.", reason="BAD_PAGE")
    return max(0, min(limit, MAX_WINDOW - offset))


def checked_key(corpus: str) -> str:
    """Returns the key, once it is known to be safe in the name of a file or an index."""
    if not _CORPUS_KEY.fullmatch(corpus):
        raise ValueError("a corpus key is 1 to 128 lower-case hexadecimal digits")
    return corpus


def not_current() -> FailedPrecondition:
    return FailedPrecondition("The corpus's search index has to be rebuilt first.", reason=NOT_CURRENT)
