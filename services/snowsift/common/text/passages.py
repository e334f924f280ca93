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
    """Without what line breaks, hyphens, case and punctuation change."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())


class Locator:
    def __init__(self, sentences: Sequence[str]) -> None:
        parts = [letters(sentence) for sentence in sentences]
        self._text = "".join(parts)
        self._starts = [0, *accumulate(map(len, parts))]

    def places(self, passage: str) -> tuple[list[list[int]], bool]:
        """The sentences at each place where the passage stands, and whether any of it stands nowhere."""
        wanted = letters(passage)
        if found := self._exact(wanted):
            return found, False
        # Piece by piece, since a footer may have stood inside it, or one of its sentences may be lost.
        pieces = [
            each for each in map(letters, _SENTENCE_END.split(passage)) if len(each) >= _SHORTEST_INEXACT
        ]
        parts = [self._exact(piece) or self._similar(piece) for piece in pieces]
        return [place for part in parts for place in part], not parts or not all(parts)

    def _exact(self, wanted: str) -> list[list[int]]:
        matches = re.finditer(re.escape(wanted), self._text) if wanted else ()
        return [self._covered(*match.span()) for match in matches]

    def _similar(self, wanted: str) -> list[list[int]]:
        from rapidfuzz import fuzz

        best = fuzz.partial_ratio_alignment(wanted, self._text, score_cutoff=LEAST_SIMILARITY)
        whole = best is not None and 2 * (best.dest_end - best.dest_start) >= len(wanted)
        return [self._covered(best.dest_start, best.dest_end)] if best and whole else []

    def _covered(self, start: int, end: int) -> list[int]:
        """The sentences of which the span holds half, or that hold half of the span."""
        starts, covered = self._starts, []
        for index in range(bisect_right(starts, start) - 1, bisect_right(starts, end - 1)):
            shared = min(end, starts[index + 1]) - max(start, starts[index])
            if shared and 2 * shared >= min(end - start, starts[index + 1] - starts[index]):
                covered.append(index)
        return covered
