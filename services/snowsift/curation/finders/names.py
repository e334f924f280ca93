"""This module finds names, by what it learns of the tokens that begin, fill and end the table's own."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy import sparse

from snowsift.curation.finders.spelling import Spelling, is_same_word
from snowsift.curation.finders.text import Curated, Mention, Span, Text, letters_of
from snowsift.curation.weak import sparse_linear
from snowsift.learning.arrays import Array, top
from snowsift.learning.models.serialization import Tensor

_BUCKETS = 1 << 16
_WORD, _SHAPE, _ENDING = range(3)
_FEATURES = [
    *([(form, at)] for form in (_WORD, _SHAPE) for at in range(-2, 3)),
    *([(form, at), (form, at + 1)] for form in (_WORD, _SHAPE) for at in range(-2, 2)),
    [(_ENDING, 0)],
]
"""Each feature joins some forms of the tokens at some distances."""
_LONGEST = 14
_RANDOM_TOKENS = 150
_MOST_MENTIONS, _MOST_PLACES = 5, 200


def locate(value: str, text: Text) -> list[Span]:
    """Returns the first places where the text gives a name.

    Failing its own letters, the name may stand with its surname at the other end, with a middle initial, or
    with its last word shortened or written out.
    """
    words, surname = value.split(), value.partition(",")[0].count(" ") + 1
    orders = [words, *([*words[at:], *words[:at]] for at in (1, -1, surname))]
    for letters in dict.fromkeys(letters_of("".join(own)) for own in orders):
        if spans := list(islice(text.occurrences(letters), _MOST_PLACES)):
            return spans
    for own in (words, orders[-1]):
        for start, end in islice(text.occurrences(letters_of("".join(own[:-1]))), _MOST_PLACES):
            rest = (at for at in range(end, len(text.words)) if text.shapes[at] not in (",", ".", "A"))
            last = next(rest)
            if is_same_word(text.spelling(last, last + 1), own[-1]):
                spans.append((start, last + 1))
    return list(dict.fromkeys(spans))


def key(value: str) -> str | None:
    """Returns what the spellings of a name share."""
    return letters_of(value) or None


def _buckets(text: Text, tokens: Array) -> Array:
    """Returns the features' buckets, in the shape (features, tokens)."""
    around = {at: text.hashes.take(tokens + at, axis=1, mode="clip") for at in range(-2, 3)}
    buckets = np.empty((len(_FEATURES), len(tokens)), np.uint32)
    for number, feature in enumerate(_FEATURES):
        buckets[number] = number
        for form, at in feature:
            buckets[number] = (buckets[number] ^ around[at][form]) * np.uint32(2654435761)
    return buckets >> 16


def _whole(text: Text, start: int, end: int) -> str:
    """Returns a span's spelling, with the bracket, quote or initial's full stop that closes it."""
    name, mark = text.spelling(start, end), text.words[end]
    opening = {")": "(", "\u201d": "\u201c", ".": "."}.get(mark)
    is_open = opening and opening in (name.rpartition(" ")[2] if mark == "." else name.rpartition(mark)[2])
    return name + mark if is_open else name


@dataclass(frozen=True, eq=False)
class NameFinder:
    spelling: Spelling
    weights: Tensor
    """The weights have a row each for beginning, filling and ending a name, with the bias last."""
    most_names: Annotated[int, Field(gt=0, le=10**6)]

    @classmethod
    def learn(cls, cells: Curated, texts: Sequence[Text]) -> "NameFinder":
        random, pairs, buckets, truth = np.random.default_rng(0), [], [], []
        for values, text in zip(cells, texts, strict=True):
            tags, chosen = np.zeros((3, len(text.words)), bool), set[int]()
            for value in values:
                spans = locate(value, text)
                for start, end in spans:
                    tags[0, start] = tags[1, start:end] = tags[2, end - 1] = True
                for start, end in spans[:_MOST_MENTIONS]:
                    chosen.update(range(start - 1, end + 1))
                pairs += [(name, value) for name in dict.fromkeys(_whole(text, *span) for span in spans[:3])]
            tokens = np.union1d(random.integers(len(text.words), size=_RANDOM_TOKENS), list(chosen)).astype(
                int
            )
            buckets.append(_buckets(text, tokens).T)
            truth.append(tags[:, tokens])
        # What only one record has is not learned, so no one's own name is.
        recurs = np.bincount(np.concatenate([np.unique(own) for own in buckets]), minlength=_BUCKETS) > 1
        columns = np.concatenate(buckets).ravel()
        starts = np.arange(0, len(columns) + 1, len(_FEATURES))
        matrix = sparse.csr_matrix(
            (recurs[columns].astype(float), columns, starts), (len(starts) - 1, _BUCKETS)
        )
        weights = [sparse_linear.fit(matrix, own, c=0.3, logistic=True) for own in np.hstack(truth)]
        most_names = max(24, 3 * max(map(len, cells)))
        return cls(Spelling.learn(pairs[:3000]), np.array(weights, np.float32), most_names)

    def mentions(self, text: Text) -> list[Mention]:
        scores = self._span_scores(text).ravel()
        spans: dict[str, list[Span]] = defaultdict(list)
        best = top(scores, 25 * self.most_names)
        best = best[np.isfinite(scores[best])]
        starts = best % len(text.words)
        ends = starts + best // len(text.words) + 1
        edges = (text.letter_starts[starts], text.letter_starts[ends], starts, ends)
        for first, last, start, end in zip(*(own.tolist() for own in edges), strict=True):
            if (letters := text.letters[first:last]) in spans or len(spans) < self.most_names:
                spans[letters].append((start, end))
        found = []
        for letters, own in spans.items():
            everywhere = list(islice(text.occurrences(letters), 16))
            own = list(dict.fromkeys([*own[:_MOST_MENTIONS], *everywhere[:1]]))
            value = self.spelling.write(min((_whole(text, *span) for span in own), key=str.isupper))
            key, count = letters_of(value), f"count {len(everywhere).bit_length()}"
            for start, end in own:
                shape = " ".join(shape.rstrip("+") for shape in text.shapes[start:end])
                tags = (shape, count, f"length {end - start}", f"first {text.words[start]}")
                found.append(Mention(start, end, value, key, (*tags, f"last {text.words[end - 1]}", key)))
        return found

    def key(self, value: str) -> str:
        return letters_of(self.spelling.write(value))

    def _span_scores(self, text: Text) -> Array:
        """Returns the log probability of a name at each length and start."""
        count = len(text.words)
        buckets = _buckets(text, np.arange(count))
        odds = np.array([own.take(buckets).sum(axis=0) + own[-1] for own in self.weights])
        begins, fills, ends = -np.logaddexp(0, -odds)
        is_mark = np.diff(text.letter_starts) == 0
        begins[is_mark] = ends[is_mark] = fills[text.breaks] = -np.inf
        scores, inside = np.full((_LONGEST, count), -np.inf, np.float32), begins
        for extra in range(min(_LONGEST, count)):
            inside = inside[: count - extra] + fills[extra:] / 2
            scores[extra, : count - extra] = inside + ends[extra:]
        return scores
