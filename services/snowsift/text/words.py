"""This module turns text into stemmed words. Indexes and queries both use it, on every back end."""

import functools
import re
import threading
import unicodedata
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

import Stemmer

# Raise the number when any text's terms change. Indexes of another version are rebuilt.
VERSION = f"1-snowball{Stemmer.version().partition('.')[0]}"

# Search servers cut long terms, each in its own way.
_LONGEST_TERM = 64
# Chinese and Japanese put no spaces between words, so each character counts as one.
_UNSPACED = "\u3041-\u3096\u30a1-\u30fa\u3400-\u4dbf\u4e00-\u9fff"
_INVISIBLE = "\u00ad\u200c\u200d\u2060"
_APOSTROPHES = "'\u2019"
# Letters whose accent Unicode does not take apart.
_PLAIN_LETTERS = str.maketrans({"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "\u0131": "i"})
_PLAIN_WORD = re.compile("([a-z0-9]+)")
_BEFORE_NOT = {"ca": "can", "wo": "will", "sha": "shall"}

# Forms of one word that the stemmer leaves apart.
_FAMILIES = {
    "fail": "failure failures",
    "deny": "denial denials",
    "disclose": "disclosure disclosures",
    "expose": "exposure exposures",
    "omit": "omission omissions",
    "diagnose": "diagnosis",
    "analyze": "analysis analyses analyse analysed analysing",
    "withdraw": "withdrawal withdrawals withdrew withdrawn",
    "lose": "loss losses lost",
    "bleed": "bled",
    "fall": "fell fallen",
    "give": "gave given",
    "take": "took taken",
    "write": "wrote written",
    "make": "made",
    "keep": "kept",
    "pay": "paid",
    "send": "sent",
    "tell": "told",
    "undergo": "underwent undergone undergoes",
    "child": "children",
    "woman": "women",
    "man": "men",
}
_ROOTS = {form: root for root, forms in _FAMILIES.items() for form in forms.split()}

_stemmer = Stemmer.Stemmer("english", 0)
_stemmer_lock = threading.Lock()


class WordToken(NamedTuple):
    term: str
    start: int
    end: int
    """Both offsets count code points of the text, and the end is exclusive."""


def tokens(text: str) -> list[WordToken]:
    """Returns each word's stem and place.

    Hyphens separate words, "didn't" becomes "did not", and a possessive is dropped.
    """
    return [WordToken(_stem(word), start, end) for word, start, end in words(text)]


def terms(text: str) -> list[str]:
    """Returns the stems alone. None holds white space or ASCII punctuation."""
    return [_stem(word) for word, _, _ in words(text)]


def words(text: str) -> Iterator[tuple[str, int, int]]:
    """Returns each word with its case and accents folded, but not stemmed, and its start and end."""
    if text.isascii() and "'" not in text and "cannot" not in (lower := text.lower()):
        # Gaps and words take turns. This takes half the time of a match for each word.
        pieces = _PLAIN_WORD.split(lower)
        edges = list(accumulate(map(len, pieces)))
        return zip(pieces[1::2], edges[::2], edges[1::2], strict=False)
    return _folded_words(text)


def _folded_words(text: str) -> Iterator[tuple[str, int, int]]:
    fold = str.lower if text.isascii() else _fold
    for match in _word_pattern(text.isascii()).finditer(text):
        word, (start, end) = fold(match[1]), match.span()
        if match[2] and word.endswith("n") and len(word) > 1:
            yield _BEFORE_NOT.get(word[:-1], word[:-1]), start, end - 3
            yield "not", end - 3, end
        elif word == "cannot":
            yield "can", start, end - 3
            yield "not", end - 3, end
        elif word:
            yield word, start, match.end(1)


@functools.cache
def _word_pattern(ascii_only: bool) -> re.Pattern[str]:
    if ascii_only:
        word = "[A-Za-z0-9]+"
    else:
        # `re` has no class for combining marks, and without them an accent would split its word.
        marks = "".join(c for c in map(chr, range(0x300, 0x10000)) if unicodedata.category(c)[0] == "M")
        letter = rf"[^\W_{_UNSPACED}]"
        word = f"[{_UNSPACED}]|{letter}+(?:[{marks}{_INVISIBLE}]+{letter}*)*"
    return re.compile(rf"({word})(?:[{_APOSTROPHES}](?:((?<=[nN].)[tT])|[sS])\b)?")


def _fold(word: str) -> str:
    if word.isascii():
        return word.lower()
    letters = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", word).casefold())
    return "".join(
        letter
        for letter in letters.translate(_PLAIN_LETTERS)
        if not unicodedata.combining(letter)
        and letter not in _INVISIBLE
        and (letter.isalnum() or not letter.isascii())
    )


@functools.lru_cache(maxsize=1 << 17)
def _stem(word: str) -> str:
    with _stemmer_lock:
        stem: str = _stemmer.stemWord(_ROOTS.get(word, word)[:_LONGEST_TERM])
    return stem
