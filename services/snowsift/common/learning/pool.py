"""A corpus as arrays: the distinct sentences, and the places where they occur."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse

from snowsift.common.learning.arrays import Array, Floats, Indices, offsets_of
from snowsift.common.learning.features import Features, binary, hexadecimal, inverse_lengths, project
from snowsift.common.learning.surroundings import Layout
from snowsift.common.learning.terms import BUCKETS, TermCounts, inverse_frequencies
from snowsift.common.text.identity import ID_BYTES

_ID = re.compile(f"[0-9a-f]{{{2 * ID_BYTES}}}")
_BLOCK_ROWS = 20_000


@dataclass(frozen=True)
class PoolDocument:
    key: str
    case: str
    features: Features


@dataclass(frozen=True)
class Pick:
    """A sentence to ask about, shown as sentence `index` (from 0) of the document with that key."""

    sentence_id: str
    document: str
    index: int


class Pool:
    """Read-only once built, so threads can share it.

    A *place* is an occurrence of a sentence, counted through the documents in order of key. A *row* is a
    distinct sentence, in order of first place. A sentence is learned from at its first place.
    """

    def __init__(self, documents: Iterable[PoolDocument]) -> None:
        ordered = sorted(documents, key=lambda document: document.key)
        if any(a.key == b.key for a, b in pairwise(ordered)):
            raise ValueError("two documents of a pool have the same key")
        ordered = [document for document in ordered if len(document.features)]
        parts = [document.features for document in ordered]
        self.keys = tuple(document.key for document in ordered)
        self.starts = offsets_of(np.array([len(part) for part in parts], np.int64))
        """Each document's first place, then the number of places."""
        self.layout = Layout(self.starts)

        ids = np.concatenate([binary([]), *(part.ids for part in parts)])
        self._sorted_ids, first, rank = np.unique(_sortable(ids), return_index=True, return_inverse=True)
        self.first_place: Indices = np.sort(first)
        self._sorted_rows: Indices = np.searchsorted(self.first_place, first)
        self.row_at: Indices = self._sorted_rows[rank]
        """The row at each place."""
        self.ids = ids[self.first_place]
        self.document_at: Indices = np.repeat(np.arange(len(parts)), np.diff(self.starts))
        self.group_at: Indices = _groups(ordered)[self.document_at]
        """A number for each place's case, or for its document where that has no case."""

        self.codes, terms = self._first_occurrences(parts)
        self.inverse_lengths = inverse_lengths(self.codes)
        self.idf = inverse_frequencies(np.bincount(terms.buckets, minlength=BUCKETS), len(self))
        self.tfidf = tfidf_matrix(terms, self.idf)
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    def __len__(self) -> int:
        """The number of distinct sentences."""
        return len(self.ids)

    def __contains__(self, sentence_id: str) -> bool:
        return bool(self.rows([sentence_id])[0] >= 0)

    def rows(self, sentence_ids: Sequence[str]) -> Indices:
        """The row of each id, or -1 where the pool lacks it."""
        rows = np.full(len(sentence_ids), -1, np.intp)
        valid = [i for i, text in enumerate(sentence_ids) if _ID.fullmatch(text)]
        if len(self):
            wanted = _sortable(binary([sentence_ids[i] for i in valid]))
            at = np.searchsorted(self._sorted_ids, wanted).clip(max=len(self) - 1)
            rows[valid] = np.where(self._sorted_ids[at] == wanted, self._sorted_rows[at], -1)
        return rows

    def picks(self, places: Indices) -> list[Pick]:
        documents, rows = self.document_at[places], self.row_at[places]
        indices = places - self.starts[documents]
        return [
            Pick(sentence, self.keys[document], int(index))
            for sentence, document, index in zip(hexadecimal(self.ids[rows]), documents, indices, strict=True)
        ]

    def neighbours(self, rows: Indices, step: int) -> Indices:
        """The row `step` sentences after each row in its document, or -1 past the document's ends."""
        places, documents = self.first_place[rows] + step, self.document_at[self.first_place[rows]]
        inside = (places >= self.starts[documents]) & (places < self.starts[documents + 1])
        return np.where(inside, self.row_at.take(places, mode="clip"), -1)

    def directions(self, rows: Indices) -> Floats:
        """The unit vectors of some rows."""
        return self.codes[rows].astype(np.float32) * self.inverse_lengths[rows, None]

    def project(self, weights: Floats) -> Floats:
        """Every row's unit vector times a matrix."""
        return project(self.codes, weights) * self.inverse_lengths[:, None]

    def _first_occurrences(self, parts: Sequence[Features]) -> tuple[Array, TermCounts]:
        bounds = np.searchsorted(self.first_place, self.starts)
        codes = np.empty((len(self), parts[0].dimension if parts else 0), np.int8)
        terms = []
        for part, start, (low, high) in zip(parts, self.starts, pairwise(bounds), strict=False):
            new = self.first_place[low:high] - start
            codes[low:high] = part.codes[new]
            terms.append(part.terms if len(new) == len(part) else part.terms.take(new))
        return codes, TermCounts(
            offsets_of(np.concatenate([np.zeros(0, np.int64), *(np.diff(t.offsets) for t in terms)])),
            np.concatenate([np.zeros(0, np.int32), *(t.buckets for t in terms)]),
            np.concatenate([np.zeros(0, np.uint8), *(t.counts for t in terms)]),
        )


def tfidf_matrix(terms: TermCounts, idf: Floats) -> sparse.csr_matrix:
    """Unit-length TF-IDF rows, weighted in blocks so that the temporary arrays stay small."""
    rows = len(terms.offsets) - 1
    values = np.empty(len(terms.buckets), np.float32)
    for start in range(0, rows, _BLOCK_ROWS):
        offsets = terms.offsets[start : start + _BLOCK_ROWS + 1]
        block = slice(offsets[0], offsets[-1])
        values[block] = TermCounts(offsets - offsets[0], terms.buckets[block], terms.counts[block]).tfidf(idf)
    return sparse.csr_matrix((values, terms.buckets, terms.offsets), shape=(rows, BUCKETS))


def _sortable(ids: Array) -> Array:
    return ids.view(f"S{ID_BYTES}").ravel()


def _groups(documents: Sequence[PoolDocument]) -> Indices:
    numbers: dict[tuple[str, str], int] = {}
    names = [(document.case, "" if document.case else document.key) for document in documents]
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], np.intp)
