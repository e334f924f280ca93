"""Finds a corpus's multi-word terms by C-value and NC-value (Frantzi, Ananiadou and Mima, 2000).

Their filter on parts of speech needs a tagger. Here a phrase may not start or end with a stop word.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import TypeAlias

from snowsift.text.words import words

Phrase: TypeAlias = tuple[str, ...]
Clause: TypeAlias = Sequence[str]

LONGEST = 6
LEAST_COUNT = 2
KEPT_SHARE = 0.1
MOST = 20_000
_CONTEXT_SHARE = 0.2
_BREAK = re.compile(r"[,;:()\[\]\"“”!?]|\.\s|\d+")


def clauses(text: str) -> list[list[str]]:
    """Returns the runs of words between punctuation and numbers, which no phrase crosses."""
    return [run for part in _BREAK.split(text) if (run := [word for word, _, _ in words(part)])]


def mine(corpus: Sequence[Clause], stop_words: Set[str]) -> list[Phrase]:
    """Returns the best tenth of the candidates, the best first."""
    counts = {
        phrase: count
        for phrase, count in _frequent(corpus)
        if phrase[0] not in stop_words and phrase[-1] not in stop_words
    }
    c_value = c_values(counts)
    kept = min(MOST, math.ceil(KEPT_SHARE * len(counts)))
    # Context only reorders the better candidates, so it is gathered for those alone.
    ranked = sorted(c_value, key=lambda phrase: (-c_value[phrase], phrase))[: 3 * kept]
    around = _context_words(corpus, set(ranked), stop_words)
    nc_value = nc_values({phrase: c_value[phrase] for phrase in ranked}, around, ranked[:kept])
    return sorted(ranked, key=lambda phrase: (-nc_value[phrase], phrase))[:kept]


def c_values(counts: Mapping[Phrase, int]) -> dict[Phrase, float]:
    """Returns log2(length) times each phrase's count, less the mean count of longer phrases that hold it.

    Example:
        >>> c_values({("basal", "cell"): 10, ("basal", "cell", "carcinoma"): 6})["basal", "cell"]
        4.0
    """
    holders: dict[Phrase, list[int]] = defaultdict(list)
    for phrase, count in counts.items():
        inner = {phrase[at : at + n] for n in range(2, len(phrase)) for at in range(len(phrase) - n + 1)}
        for part in inner & counts.keys():
            holders[part].append(count)
    return {
        phrase: math.log2(len(phrase)) * (count - sum(holders[phrase]) / max(1, len(holders[phrase])))
        for phrase, count in counts.items()
    }


def nc_values(
    c_value: Mapping[Phrase, float], around: Mapping[Phrase, Counter[str]], best: Sequence[Phrase]
) -> dict[Phrase, float]:
    """Adds the neighbouring words, each weighed by the share of the `best` phrases that it stands beside."""
    weights = Counter(word for phrase in best for word in around[phrase])
    return {
        phrase: (1 - _CONTEXT_SHARE) * value
        + _CONTEXT_SHARE * sum(count * weights[word] for word, count in around[phrase].items()) / len(best)
        for phrase, value in c_value.items()
    }


def fused(clause: Clause, phrases: Set[Phrase]) -> Iterator[str]:
    """Yields the clause with each phrase as one token, taking the longest from the left.

    Example:
        >>> list(fused(["a", "basal", "cell"], {("basal", "cell")}))
        ['a', 'basal cell']
    """
    at = 0
    while at < len(clause):
        length = next((n for n in range(LONGEST, 1, -1) if tuple(clause[at : at + n]) in phrases), 1)
        yield " ".join(clause[at : at + length])
        at += length


def _frequent(corpus: Sequence[Clause]) -> Iterator[tuple[Phrase, int]]:
    """Yields the recurring phrases with their counts.

    One is counted only if both its parts that are a word shorter recur, which bounds the memory.
    """
    known: Set[Phrase] = set()
    for length in range(1, LONGEST + 1):
        grams = (gram for clause in corpus for gram in _grams(clause, length))
        counts = Counter(gram for gram in grams if length == 1 or (gram[1:] in known and gram[:-1] in known))
        known = {gram for gram, count in counts.items() if count >= LEAST_COUNT}
        yield from ((gram, counts[gram]) for gram in known if length > 1)


def _context_words(
    corpus: Sequence[Clause], phrases: Set[Phrase], stop_words: Set[str]
) -> dict[Phrase, Counter[str]]:
    around: dict[Phrase, Counter[str]] = defaultdict(Counter)
    for clause in corpus:
        for length in range(2, LONGEST + 1):
            for at, gram in enumerate(_grams(clause, length)):
                if gram in phrases:
                    beside = [*clause[max(0, at - 1) : at], *clause[at + length : at + length + 1]]
                    around[gram].update(word for word in beside if word not in stop_words)
    return around


def _grams(clause: Clause, length: int) -> Iterator[Phrase]:
    return zip(*(clause[start:] for start in range(length)), strict=False)
