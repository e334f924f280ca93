"""This module says when a text holds a phrase, for the search indexes and the `rules` scorer alike.

Words match by their stems. A TNM stage such as "ypT3aN1" is one word, but it counts as its categories, here
"T3" and "N1". A phrase's own prefix and subcategory must be there too: "T3" finds "pT3a", and "T3b" does not.
"""

import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

from snowsift.text import words

# OCR often reads a zero as the letter.
_CATEGORIES = ("t(?:[0-4xao]|is)", "n[0-3xo]", "m[01xo]")
_STAGE = re.compile(
    "".join(rf"(?:([yr]?[cp]|[yu])?({category})(mic?|sn|[a-c][12]?|(?<=t4)d)?)?" for category in _CATEGORIES)
    + r"(?:(?:[glvr]|pn)[0-4x])*"
)
# Without a digit, only these are stages. "PTX", "CTA" and "torn" are not.
_WITHOUT_DIGIT = re.compile(r"[yr]?[cp]tis|p[nm]x|[yr]?[cp]?t(?:is|[xao])p?n[xo]p?m[xo]|p?nxp?m[xo]")


class Term(NamedTuple):
    stem: str
    prefix: str = ""
    subcategory: str = ""

    @property
    def details(self) -> list[str]:
        """Returns the further terms by which an index knows a category's prefix and subcategory."""
        prefixes = [self.prefix[at:] + self.stem for at in range(len(self.prefix))]
        return prefixes + [self.stem + self.subcategory[: at + 1] for at in range(len(self.subcategory))]

    def is_in(self, other: "Term") -> bool:
        is_detailed = other.prefix.endswith(self.prefix) and other.subcategory.startswith(self.subcategory)
        return self.stem == other.stem and is_detailed


def terms(stems: Sequence[str]) -> list[Term]:
    """Returns the terms of a phrase or a text, given its stems."""
    return [term for stem in stems for term, _, _ in _parts(stem)]


def spans(text: str, stems: Sequence[str]) -> list[tuple[int, int]]:
    """Returns where a phrase with these stems stands in the text, from the left and without overlap."""
    wanted, found = terms(stems), list[tuple[int, int]]()
    placed = [
        (term, token.start + start, min(token.end, token.start + end) if end else token.end)
        for token in words.tokens(text)
        for term, start, end in _parts(token.term)
    ]
    free = 0
    for at in range(len(placed) - len(wanted) + 1 if wanted else 0):
        is_start = at >= free and placed[at][0].stem == wanted[0].stem
        if is_start and all(term.is_in(placed[at + n][0]) for n, term in enumerate(wanted)):
            free = at + len(wanted)
            found.append((placed[at][1], placed[free - 1][2]))
    return found


@functools.lru_cache(maxsize=1 << 16)
def _parts(stem: str) -> tuple[tuple[Term, int, int], ...]:
    """Returns a word's terms with their offsets in it. An end of 0 is the word's own."""
    stage = _STAGE.fullmatch(stem)
    if not (stage and any(stage.groups()) and (not stem.isalpha() or _WITHOUT_DIGIT.fullmatch(stem))):
        return ((Term(stem), 0, 0),)
    return tuple(
        (
            Term(stage[group].replace("o", "0"), stage[group - 1] or "", stage[group + 1] or ""),
            stage.start(group) - len(stage[group - 1] or ""),
            stage.end(group) + len(stage[group + 1] or ""),
        )
        for group in (2, 5, 8)
        if stage[group]
    )
