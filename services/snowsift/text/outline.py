"""This module holds a document's outline, which says under which heading each sentence stands."""

import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple


class Outline(NamedTuple):
    starts: Sequence[int] = ()
    """Each section begins at the sentence with this index, and lasts until the next one."""
    names: Sequence[str] = ()

    @classmethod
    def of(cls, sections: Iterable[str]) -> "Outline":
        """Returns the outline of a document, given the section of each of its sentences."""
        changes = [
            (at, name) for at, (last, name) in enumerate(pairwise(chain([""], sections))) if name != last
        ]
        return cls([at for at, _ in changes], [name for _, name in changes])

    def at(self, index: int) -> str:
        number = bisect_right(self.starts, index)
        return self.names[number - 1] if number else ""

    def sections(self, sentence_count: int) -> Iterator[tuple[str, range]]:
        """Yields each named section with the indices of its sentences."""
        for name, span in zip(self.names, pairwise([*self.starts, sentence_count]), strict=True):
            if name:
                yield name, range(*span)


def section_key(name: str) -> str:
    """Returns what two spellings of a heading share, whatever their letter case, spaces and last colon."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(": ")


def section_filter(wanted: Iterable[str]) -> Callable[[str], bool] | None:
    """Returns a test of whether a heading is among the wanted ones, or None if none is named."""
    keys = set(map(section_key, wanted)) - {""}
    return (lambda name: section_key(name) in keys) if keys else None
