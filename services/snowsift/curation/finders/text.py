"""This module lays a record out as one run of tokens, and defines what a finder does with it."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Any, NamedTuple, Protocol, Self, TypeAlias, TypeVar
from zlib import crc32

import numpy as np
from text_to_num import alpha2digit

from snowsift.curation.records import Place, Record
from snowsift.learning.arrays import offsets_of
from snowsift.learning.models.scorers import Sentence

T = TypeVar("T")
Span: TypeAlias = tuple[int, int]
"""A Span holds its first token, and the token after its last."""
Curated: TypeAlias = Sequence[Sequence[str]]
"""Curated holds the table's values for each of some texts."""

BREAK = "\n"
FILLER = "\0"
_TOKEN = re.compile(r"(\d+|[^\W\d_]+|\n|[-_.*=]{2,}|\S)")
_STEM = 6


class Mention(NamedTuple):
    start: int
    end: int
    value: str
    """The value is written as the table would write it."""
    key: str
    tags: tuple[str, ...] = ()
    """The tags say how the text writes the value. They are features."""
    size: float | None = None
    """The size puts dates and numbers in order. A name has none."""


def letters_of(text: str) -> str:
    """Returns the text without its case, accents, spaces and punctuation.

    Example:
        >>> letters_of("Müller & Sons, L.P.")
        'mullerandsonslp'
    """
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", text.replace("&", "and")).casefold())


@lru_cache(maxsize=1 << 17)
def _forms(token: str) -> tuple[str, str, str, int, int, int, bool]:
    letters = letters_of(token)
    if token.isdigit():
        word = shape = "#" * min(len(token), 5)
    elif token.isalpha():
        word = letters[:_STEM]
        shape = ("A" if token.isupper() else "Aa" if token[0].isupper() else "a")[: len(token)]
        shape += "+" * min(len(token) // 2, 2)
    else:
        word = shape = token[:2]
    hashes = (crc32(form.encode(errors="replace")) for form in (word, shape, letters[-3:]))
    is_number = token.isalpha() and alpha2digit(letters, "en", 0) != letters
    return letters, word, shape, next(hashes), next(hashes), next(hashes), is_number


class Text:
    """A Text is a record's tokens. A break stands before and after each sentence."""

    def __init__(self, record: Record) -> None:
        self.places = [Place(number, at) for number, own in enumerate(record) for at in range(len(own))]
        sentences = [sentence for document in record for sentence in document]
        self.sections = [sentence.section for sentence in sentences]
        self.string = BREAK.join(["", *(sentence.text.replace(BREAK, " ") for sentence in sentences), ""])
        pieces = _TOKEN.split(self.string)
        edges = np.fromiter(accumulate(map(len, pieces)), np.int32)
        self.starts, self.ends = edges[:-1:2], edges[1::2]
        letters, self.words, self.shapes, *hashes, is_number = zip(*map(_forms, pieces[1::2]), strict=True)
        self.hashes = np.array(hashes, np.uint32)
        """The hashes have a row each for the tokens' words, shapes and endings."""
        self.letters = "".join(letters)
        self.letter_starts = offsets_of(np.fromiter(map(len, letters), np.int32)).astype(np.int32)
        self.breaks = np.flatnonzero(self.hashes[0] == crc32(BREAK.encode()))
        self._number_words = np.flatnonzero(is_number)
        self._found: dict[object, Any] = {}

    @classmethod
    def of(cls, value: str) -> "Text":
        return cls([[Sentence(" ".join(value.split()))]])

    @cached_property
    def in_digits(self) -> str:
        """Returns the string with its number words as digits. Fillers before those keep every offset."""
        runs: list[list[int]] = []
        for start, end in zip(self.starts[self._number_words], self.ends[self._number_words], strict=True):
            if runs and self.string[runs[-1][1] : start].strip(" ").lower() in ("", "-", "and", "point"):
                runs[-1][1] = end
            else:
                runs.append([start, end])
        pieces, done = [], 0
        for start, end in runs:
            words = self.string[start:end]
            digits = alpha2digit(words.lower().replace("-", " "), "en", 0).rjust(len(words), FILLER)
            pieces += [self.string[done:start], digits if len(digits) == len(words) else words]
            done = end
        return "".join([*pieces, self.string[done:]])

    def found(self, scan: Callable[["Text"], Iterable[T]]) -> list[T]:
        """Returns what `scan` finds, and keeps it for the other columns and folds."""
        if scan not in self._found:
            self._found[scan] = list(scan(self))
        return list(self._found[scan])

    def span(self, start: int, end: int) -> Span:
        """Returns the tokens that a range of characters touches."""
        return int(self.ends.searchsorted(np.int32(start), "right")), int(
            self.starts.searchsorted(np.int32(end))
        )

    def spelling(self, start: int, end: int) -> str:
        return self.string[self.starts[start] : self.ends[end - 1]]

    def sentence_of(self, token: int) -> int:
        return int(self.breaks.searchsorted(token)) - 1

    def occurrences(self, letters: str) -> Iterator[Span]:
        """Yields each run of whole words, within a sentence, that has these letters."""
        at = self.letters.find(letters) if letters else -1
        while at >= 0:
            start = int(self.letter_starts.searchsorted(np.int32(at), "right")) - 1
            end = int(self.letter_starts.searchsorted(np.int32(at + len(letters))))
            is_whole = self.letter_starts[start] == at and self.letter_starts[end] == at + len(letters)
            if is_whole and BREAK not in self.words[start:end]:
                yield start, end
            at = self.letters.find(letters, at + 1)


class Finder(Protocol):
    """A Finder is a dataclass of plain values and arrays, which is stored in the model file."""

    @classmethod
    def learn(cls, cells: Curated, texts: Sequence[Text]) -> Self:
        """Learns how the table and the texts write values. It keeps no value."""

    def mentions(self, text: Text) -> list[Mention]:
        """Returns every mention that may be the value. One that is missed here is lost."""

    def key(self, value: str) -> str:
        """Returns the key that a mention of a curated value would have."""


def count_found(finder: Finder, cells: Curated, texts: Sequence[Text]) -> int:
    """Counts the curated values that are mentioned in their own records."""
    return sum(
        len({finder.key(value) for value in values} & {mention.key for mention in finder.mentions(text)})
        for values, text in zip(cells, texts, strict=True)
        if values
    )
