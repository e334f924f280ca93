"""Finds a highlighted passage among a document's sentences, though it was copied from another text layer."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

LEAST_SIMILARITY = 85
_SHORTEST_INEXACT = 20
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+")


def letters(text: str) -> str:
    """Returns the letters and digits alone, so that line breaks, hyphens and case make no difference."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())


Places = list[list[int]]
"""Places list the sentences at each place where some words stand."""


def is_short(text: str) -> bool:
    """Returns whether a text is too short to be known by its letters alone."""
    return len(letters(text)) < _SHORTEST_INEXACT


class Locator:
    def __init__(self, sentences: Sequence[str]) -> None:
        words = [[letters(word) for word in re.split(r"[\W_]+", sentence)] for sentence in sentences]
        parts = ["".join(own) for own in words]
        self._text = "".join(parts)
        self._starts = [0, *accumulate(map(len, parts))]
        self._word_ends = {0, *accumulate(len(word) for own in words for word in own)}

    def pieces(self, passage: str) -> list[Places]:
        """Returns the places of the whole passage, or else of each of its sentences. A lost one has none."""
        if places := self._exact(letters(passage)):
            return [places]
        # Piece by piece, since a footer may have stood inside it, or one of its sentences may be lost.
        pieces = [letters(piece) for piece in _SENTENCE_END.split(passage) if not is_short(piece)]
        return [self._exact(piece) or self._similar(piece) for piece in pieces] or [[]]

    def _exact(self, wanted: str) -> Places:
        spans = [match.span() for match in re.finditer(re.escape(wanted), self._text)] if wanted else []
        return [
            self._covered(*span) for span in spans if not is_short(wanted) or self._word_ends >= set(span)
        ]

    def _similar(self, wanted: str) -> Places:
        from rapidfuzz import fuzz

        best = fuzz.partial_ratio_alignment(wanted, self._text, score_cutoff=LEAST_SIMILARITY)
        whole = best is not None and 2 * (best.dest_end - best.dest_start) >= len(wanted)
        return [self._covered(best.dest_start, best.dest_end)] if best and whole else []

    def _covered(self, start: int, end: int) -> list[int]:
        """Returns the sentences of which the span holds half, or that hold half of the span."""
        starts, covered = self._starts, []
        for index in range(bisect_right(starts, start) - 1, bisect_right(starts, end - 1)):
            shared = min(end, starts[index + 1]) - max(start, starts[index])
            if shared and 2 * shared >= min(end - start, starts[index + 1] - starts[index]):
                covered.append(index)
        return covered
