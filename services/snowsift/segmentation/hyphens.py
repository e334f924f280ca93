"""This module tells a word that was broken for the line, "docu-/mented", from a compound, "pain-/free"."""

import re
from array import array
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import pairwise

from snowsift.segmentation import cues
from snowsift.segmentation.model import Line

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_LAST_WORD = re.compile(r"[^\W\d_]*$")
_COMPOUND_STARTS = cues.word_set("non self two")
_COMPOUND_ENDS = cues.word_set(
    "free negative positive related based induced associated dependent specific resistant sensitive type "
    "like guided weighted mediated containing"
)
"""These end a compound even after a word that the dictionary lacks, such as a drug's name."""
_PARTICLES = cues.word_set("up op free")
"""The dictionary has "followup", but nearly everybody writes "follow-up"."""
_PREFIX = re.compile(
    r"\w{2,}o|anti|hyper|inter|intra|extra|infra|supra|trans|ultra|para|peri|poly|mega|meta|multi|mini|semi"
    r"|hemi|post|pre|sub|super|over|under|con|dis|mis|mal|pan|per|tri"
)
"""These begin many medical words that the dictionary lacks, such as "microcalcification"."""
_SUFFIX = re.compile(
    r"ing|able|ally|ate|ion|ions|ism|less|ness|one|ones|ant|ants|ted|red|led|tic|tin|man|son"
)


class Dehyphenator:
    """A Dehyphenator goes by the document's other spellings, and else by a dictionary."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self._lines = lines

    @cached_property
    def _vocabulary(self) -> set[str]:
        """Returns the spellings of broken words that occur in the document.

        Keeping all its words would take too much memory.
        """
        wanted: set[str] = set()
        for above, below in pairwise(self._lines):
            if cues.ends_in_hyphen(above.text) and (halves := _halves(above.text, below.text)):
                wanted.update(("".join(halves), "-".join(halves)))
        words = (word for line in self._lines for word in _WORD.findall(line.text.lower()))
        return wanted.intersection(words)

    def only_breaks_word(self, above: str, below: str) -> bool:
        if not (halves := _halves(above, below)):
            return False
        head, tail = halves
        if head + tail in self._vocabulary:
            return True
        if f"{head}-{tail}" in self._vocabulary or "-" in tail or above[: -len(head) - 1].endswith("-"):
            return False
        return len(head) > 1 and not _is_compound(head, tail)


def _is_compound(head: str, tail: str) -> bool:
    if _is_word(head + tail):
        return (tail in _PARTICLES and _is_word(head)) or (head == "non" and len(tail) > 5)
    if head in _COMPOUND_STARTS or tail in _COMPOUND_ENDS or tail in _PARTICLES:
        return True
    if min(len(head), len(tail)) < 3 or _PREFIX.fullmatch(head) or _SUFFIX.fullmatch(tail):
        return False
    return _is_word(head) and _is_word(tail)


def _is_word(word: str) -> bool:
    hashes = _dictionary()
    at = bisect_left(hashes, hash(word))
    return hash(word) in hashes[at : at + 1]


@cache
def _dictionary() -> Sequence[int]:
    """Returns the sorted hashes of the English words, which take a thirtieth of the words' memory."""
    from spellchecker import SpellChecker

    return array("q", sorted(map(hash, SpellChecker().word_frequency.keys())))


def _halves(above: str, below: str) -> tuple[str, str] | None:
    """Returns what stands around a hyphen at a line's end, in lower case, if it can be one word."""
    ending, beginning = _LAST_WORD.search(above[-40:-1]), _WORD.match(below[:40])
    if not ending or not ending[0] or not beginning:
        return None
    if beginning[0][0].isupper() != (ending[0].isupper() and len(ending[0]) > 1):
        return None
    return ending[0].lower(), beginning[0].lower()
