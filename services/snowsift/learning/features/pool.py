"""A corpus as arrays: the distinct sentences, and the places where they occur."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from snowsift.learning.arrays import Array, Floats, Indices, offsets_of, reciprocal
from snowsift.learning.features.blocks import FeatureBlocks
from snowsift.learning.features.featurization import Features, binary, hexadecimal
from snowsift.learning.features.surroundings import Layout
from snowsift.learning.features.terms import BUCKETS, TermCounts, inverse_frequencies
from snowsift.text.identity import ID_BYTES

_ID = re.compile(f"[0-9a-f]{{{2 * ID_BYTES}}}")


@dataclass(frozen=True)
class PoolDocument:
    key: str
    case: str
    features: Features


class DocumentRef(NamedTuple):
    """A document whose features lie on a shelf, under the name `shard`."""

    key: str
    case: str
    shard: str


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

    def __init__(self, documents: Iterable[DocumentRef], shelf: FeatureBlocks) -> None:
        ordered = sorted(documents)
        if any(a.key == b.key for a, b in pairwise(ordered)):
            raise ValueError("two documents of a pool have the same key")
        ordered = [each for each in ordered if len(range(*shelf.spans[each.shard]))]
        first_slots, ends = np.array([shelf.spans[each.shard] for each in ordered], np.intp).reshape(-1, 2).T
        self.shelf = shelf
        self.keys = tuple(document.key for document in ordered)
        self.starts = offsets_of(ends - first_slots)
        """Each document's first place, then the number of places."""
        self.layout = Layout(self.starts)
        self.document_at: Indices = np.repeat(np.arange(len(ordered)), np.diff(self.starts))
        self.group_at: Indices = _groups(ordered)[self.document_at]
        """A number for each place's case, or for its document where that has no case."""

        slot_at = np.arange(self.starts[-1]) + (first_slots - self.starts[:-1])[self.document_at]
        ids = shelf.ids().take(slot_at, axis=0)
        self._sorted_ids, first, rank = _distinct(ids)
        is_first = np.zeros(len(ids), bool)
        is_first[first] = True
        self.first_place: Indices = np.flatnonzero(is_first)
        self._sorted_rows: Indices = (np.cumsum(is_first) - 1)[first]
        self.row_at: Indices = self._sorted_rows[rank]
        """The row at each place."""
        self.ids = ids.take(self.first_place, axis=0)
        self._slots = slot_at[self.first_place]
        del ids, first, rank, slot_at

        counted = np.zeros(len(shelf), bool)
        counted[self._slots] = True
        self.idf = inverse_frequencies(shelf.frequencies(counted), len(self))
        self._inverse_word_lengths = reciprocal(np.sqrt(shelf.word_sums(self.idf**2, 2)[self._slots]))
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    @classmethod
    def of(cls, documents: Iterable[PoolDocument]) -> "Pool":
        documents = list(documents)
        features = {each.key: each.features for each in documents}
        shelf = FeatureBlocks(sorted(features), lambda keys: [features[key] for key in keys])
        return cls((DocumentRef(each.key, each.case, each.key) for each in documents), shelf)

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

    def features(self, rows: Indices) -> Features:
        return self.shelf.take(self._slots[rows])

    def directions(self, rows: Indices) -> Floats:
        """The unit vectors of some rows."""
        return self.shelf.directions(self._slots[rows])

    def tfidf(self, rows: Indices) -> sparse.csr_matrix:
        return tfidf_matrix(self.features(rows).terms, self.idf)

    def project(self, weights: Floats) -> Floats:
        """Every row's unit vector times a matrix."""
        return np.asarray(self.shelf.project(weights).take(self._slots, axis=0))

    def project_words(self, weights: Floats) -> Floats:
        """Every row's TF-IDF times a weight for each bucket."""
        return np.asarray(self.shelf.word_sums(self.idf * weights)[self._slots] * self._inverse_word_lengths)


def tfidf_matrix(terms: TermCounts, idf: Floats) -> sparse.csr_matrix:
    """Rows of unit length."""
    shape = (len(terms.offsets) - 1, BUCKETS)
    return sparse.csr_matrix((terms.tfidf(idf), terms.buckets, terms.offsets), shape)


def _distinct(ids: Array) -> tuple[Array, Indices, Indices]:
    """The sorted distinct ids, where each first stands, and which of them stands at each place."""
    # Sorting numbers is several times quicker than sorting bytes, and leaves np.unique nothing to move.
    order = np.argsort(ids.view(">u8")[:, 0].astype(np.uint64), kind="stable")
    distinct, first, rank = np.unique(_sortable(ids)[order], return_index=True, return_inverse=True)
    rank[order] = rank.copy()
    return distinct, order[first], rank


def _sortable(ids: Array) -> Array:
    return ids.view(f"S{ID_BYTES}").ravel()


def _groups(documents: Sequence[DocumentRef]) -> Indices:
    numbers: dict[tuple[str, str], int] = {}
    names = [(document.case, "" if document.case else document.key) for document in documents]
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], np.intp)
