"""Finds phrases to offer as seeds, in the sentences that are nearest in meaning to the seeds so far."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from snowsift.learning.selection import phrases
from snowsift.text import words

NEAR_SENTENCES = 120
CANDIDATES = 48
"""There are few candidates, because each is encoded while the user types."""

_LONGEST = 4
_RECURRENCE_WEIGHT = 0.04
_NEGATIONS = frozenset({"no", "not", "never", "without"})
_VERBS = frozenset({"shall", "did", "does", "hereby"})


@dataclass(frozen=True)
class Candidate:
    phrase: str
    sentences: frozenset[int]
    """These are the ranks of the near sentences that hold the phrase, and no seed."""


def candidates(
    texts: Sequence[str], seeds: Sequence[str], is_new: Callable[[str], bool] = lambda _: True
) -> list[Candidate]:
    """Returns the phrases that recur most among the texts, which stand nearest first.

    A nearer text counts more. `is_new` is given a phrase's `stems_of`.
    """
    known = [stems_of(seed) for seed in seeds if words.terms(seed)]
    holders: dict[str, set[int]] = defaultdict(set)
    forms: dict[str, str] = {}
    for rank, text in enumerate(texts):
        whole = stems_of(text)
        for phrase in () if any(seed in whole for seed in known) else _phrases(text):
            holders[stems := stems_of(phrase)].add(rank)
            forms.setdefault(stems, phrase)

    def weight(stems: str) -> float:
        return sum(1 / (10 + rank) for rank in holders[stems])

    # A part of a seed is only a vaguer seed.
    new = [stems for stems in holders if not any(stems in seed for seed in known)]
    best = islice(filter(is_new, sorted(new, key=weight, reverse=True)), CANDIDATES)
    return [Candidate(forms[stems], frozenset(holders[stems])) for stems in best]


def ranked(offers: Sequence[Candidate], similarities: Sequence[float]) -> Iterator[str]:
    """Yields the phrases, nearest in meaning first, without those that mostly find what a better one did."""

    def merit(at: int) -> float:
        return similarities[at] + _RECURRENCE_WEIGHT * math.log(len(offers[at].sentences))

    covered: set[int] = set()
    for at in sorted(range(len(offers)), key=merit, reverse=True):
        if 2 * len(offers[at].sentences - covered) >= len(offers[at].sentences):
            covered |= offers[at].sentences
            yield offers[at].phrase


def _phrases(text: str) -> Iterator[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    for clause in phrases.clauses(text):
        full = [word not in ENGLISH_STOP_WORDS and word not in _VERBS and len(word) > 1 for word in clause]
        for start, word in enumerate(clause):
            if full[start] or word in _NEGATIONS:
                ends = range(start + 1, min(start + _LONGEST, len(clause)))
                yield from (" ".join(clause[start : end + 1]) for end in ends if full[end])


def stems_of(text: str) -> str:
    """Returns the stems with a space at each end, so that one phrase is in another only by whole words."""
    return f" {' '.join(words.terms(text))} "
