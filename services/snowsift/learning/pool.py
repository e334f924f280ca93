"""A pool is the view of a corpus that learners and the choice of questions work on.

It offers a sample, features by id, term statistics, and the best sentences for a scorer. It holds either the
whole corpus, or the excerpts that `selection.shortlist` has chosen from a large one.
"""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from snowsift.learning.arrays import Array, Floats, Indices, Mask, offsets_of, reciprocal, top
from snowsift.learning.features.blocks import FeatureBlocks
from snowsift.learning.features.excerpts import CENTRE, DRAWN, NEAR_DRAWN, Excerpt
from snowsift.learning.features.featurization import Features, binary, hexadecimal
from snowsift.learning.features.surroundings import Layout
from snowsift.learning.features.terms import inverse_frequencies
from snowsift.learning.models.scorers import LinearScorer
from snowsift.text.identity import ID_BYTES

Aim: TypeAlias = Literal["sentences", "documents", "cases"]
"""An aim is the unit of which a review should find as many as it can."""

_ID = re.compile(f"[0-9a-f]{{{2 * ID_BYTES}}}")


class PoolDocument(NamedTuple):
    key: str
    case: str
    features: Features
    excerpt: Excerpt | None = None
    """Either all of a pool's documents are excerpts, or none is."""


class DocumentRef(NamedTuple):
    """A DocumentRef names a document whose features are in some `FeatureBlocks`, under the name `shard`."""

    key: str
    case: str
    shard: str


@dataclass(frozen=True)
class Pick:
    """A Pick is a sentence to ask about, shown as sentence `index` (from 0) of the document with that key."""

    sentence_id: str
    document: str
    index: int


class Subset:
    """A Subset holds the rows that pass a filter, and the place at which to show each of them."""

    def __init__(self, included: Mask, shown_at: Indices, unit_at: Indices, drawn: Mask | None) -> None:
        self._rows, self._included = np.flatnonzero(included), included
        self._typical = self._rows if drawn is None else np.flatnonzero(included & drawn)
        self._shown_at, self._unit_at = shown_at, unit_at

    def __len__(self) -> int:
        return len(self._rows)

    def __contains__(self, row: int) -> bool:
        return bool(self._included[row])

    def sample(self, count: int, generator: np.random.Generator) -> Indices:
        """Returns up to `count` distinct rows, drawn uniformly and in random order."""
        return self._typical[
            generator.choice(len(self._typical), min(count, len(self._typical)), replace=False)
        ]

    def units(self, rows: Indices) -> Indices:
        """Returns a number for the case that each row is shown in, or for its document if that is the aim."""
        return self._unit_at[self._shown_at[rows]]


class Ranking:
    """A Ranking holds one scorer's margins over a pool. Among equal margins the lower row comes first."""

    def __init__(self, margins: Floats, drawn: Mask | None = None) -> None:
        self._margins, self._typical = (
            margins,
            margins if drawn is None or not drawn.any() else margins[drawn],
        )

    def margins(self, rows: Indices) -> Floats:
        return self._margins[rows]

    def best(self, count: int, among: Subset) -> Indices:
        """Returns the `count` rows with the highest margins, the highest first."""
        return among._rows[top(self._margins[among._rows], count)]

    def closest(self, count: int, among: Subset, margin: float) -> Indices:
        """Returns the `count` rows whose margins are closest to this one, the closest first."""
        return among._rows[top(-np.abs(self._margins[among._rows] - margin), count)]

    def share_from(self, margin: float) -> float:
        """Returns the share of the corpus that has at least this margin."""
        return float(np.mean(self._typical >= margin))

    def quantile(self, share: float) -> float:
        return float(np.quantile(self._typical, share))


class Pool:
    """A Pool holds a corpus's distinct sentences in memory. It is read-only, so threads can share it.

    A *place* is an occurrence of a sentence, counted through the documents in order of key. A *row* is the
    number of a distinct sentence, in order of first place. A sentence is ranked at its first place.

    Among excerpts, only a centre is asked about or learned from, and a sentence's first place is its first as
    a centre. Samples and the IDF come from the drawn sentences, since the others are not typical.

    Example:
        >>> from snowsift.learning.features.featurization import featurize
        >>> from snowsift.text.identity import sentence_id
        >>> note = featurize(["No fall.", "She fell.", "No fall."], np.eye(2)[[0, 1, 0]])
        >>> pool = Pool.of([PoolDocument("note", "case 1", note)])
        >>> len(pool), pool.rows([sentence_id("She fell."), sentence_id("Absent.")]).tolist()
        (2, [1, -1])
    """

    def __init__(
        self,
        documents: Iterable[DocumentRef],
        blocks: FeatureBlocks,
        excerpts: Mapping[str, Excerpt] | None = None,
        sampled: Collection[str] = (),
    ) -> None:
        """`excerpts` are by key. Beside them, `sampled` has the keys of the documents of random cases."""
        ordered = sorted(documents)
        if any(a.key == b.key for a, b in pairwise(ordered)):
            raise ValueError("two documents of a pool have the same key")
        ordered = [document for document in ordered if len(range(*blocks.spans[document.shard]))]
        spans = [blocks.spans[document.shard] for document in ordered]
        first_slots, ends = np.array(spans, np.intp).reshape(-1, 2).T
        self.keys = tuple(document.key for document in ordered)
        """These are the keys of the documents that have sentences, in order."""
        self._shards = tuple(document.shard for document in ordered)
        self._blocks, self._starts = blocks, offsets_of(ends - first_slots)
        self._layout = Layout.of(self._starts)
        self._document_at: Indices = np.repeat(np.arange(len(ordered)), np.diff(self._starts))
        self.cases, self.lengths = _case_numbers(ordered), np.diff(self._starts)
        """Each document has the number of its case here, and its number of sentences."""
        self._case_at: Indices = self.cases[self._document_at]
        self.is_whole = self.is_sampled = np.ones(len(ordered), bool)
        """These mark the documents that the pool has whole, and those that stand for the corpus's cases."""
        self._index_at, roles = self._layout.before, None
        if excerpts:
            own = [excerpts[key] for key in self.keys]
            lengths = np.array([each.length for each in own])
            self._index_at = np.concatenate([each.indices for each in own]).astype(np.float32)
            self._layout = Layout(
                self._layout.before, lengths[self._document_at].astype(np.float32), self._index_at
            )
            roles = np.concatenate([each.roles for each in own])
            self.is_whole = lengths == self.lengths
            self.is_sampled = self.is_whole & np.array([key in sampled for key in self.keys])
        self._is_centre: Mask | None = None if roles is None else roles & CENTRE > 0

        slot_at = np.arange(self._starts[-1]) + (first_slots - self._starts[:-1])[self._document_at]
        ids = blocks.ids().take(slot_at, axis=0)
        self._sorted_ids, first, rank = _distinct(ids, self._is_centre)
        is_first = np.zeros(len(ids), bool)
        is_first[first] = True
        self._first_place: Indices = np.flatnonzero(is_first)
        self._sorted_rows: Indices = (np.cumsum(is_first) - 1)[first]
        self._row_at: Indices = self._sorted_rows[rank]
        self._ids = ids.take(self._first_place, axis=0)
        self._slots = slot_at[self._first_place]
        del ids, first, rank, slot_at

        self._drawn = None if roles is None else self._rows_with(roles & DRAWN > 0)
        self.idf = self._idf(None if roles is None else self._rows_with(roles & NEAR_DRAWN > 0))
        """The IDF of each bucket of terms is counted over the distinct sentences."""
        self._inverse_word_lengths = reciprocal(np.sqrt(blocks.word_sums(self.idf**2, 2)[self._slots]))
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    @classmethod
    def of(cls, documents: Iterable[PoolDocument], sampled: Collection[str] = ()) -> "Pool":
        documents = list(documents)
        features = {document.key: document.features for document in documents}
        blocks = FeatureBlocks(sorted(features), lambda keys: [features[key] for key in keys])
        excerpts = {key: excerpt for key, _, own, excerpt in documents if excerpt and len(own)}
        return cls((DocumentRef(key, case, key) for key, case, _, _ in documents), blocks, excerpts, sampled)

    def __len__(self) -> int:
        """Returns the number of distinct sentences."""
        return len(self._ids)

    def rows(self, sentence_ids: Sequence[str]) -> Indices:
        """Returns the row of each id, or -1 where the pool lacks it."""
        rows = np.full(len(sentence_ids), -1, np.intp)
        valid = [i for i, text in enumerate(sentence_ids) if _ID.fullmatch(text)]
        if len(self):
            wanted = _sortable(binary([sentence_ids[i] for i in valid]))
            at = np.searchsorted(self._sorted_ids, wanted).clip(max=len(self) - 1)
            rows[valid] = np.where(self._sorted_ids[at] == wanted, self._sorted_rows[at], -1)
        return rows

    def picks(self, rows: Indices, subset: Subset | None = None) -> list[Pick]:
        """Returns each row at its first place, or at the place that a subset has for it."""
        places = (self._first_place if subset is None else subset._shown_at)[rows]
        documents = self._document_at[places]
        columns = hexadecimal(self._ids[rows]), documents, self._index_at[places]
        return [Pick(id_, self.keys[at], int(index)) for id_, at, index in zip(*columns, strict=True)]

    def features(self, rows: Indices) -> Features:
        return self._blocks.take(self._slots[rows])

    def directions(self, rows: Indices) -> Floats:
        """Returns the rows' unit vectors, of shape (rows, dimension), without copying their terms."""
        return self._blocks.directions(self._slots[rows])

    def first_places(self, rows: Indices) -> Indices:
        return self._first_place[rows]

    def all_places(self, row: int) -> Indices:
        return self._centres(self._row_at == row)

    def place_of(self, pick: Pick) -> int | None:
        """Returns the place that a pick names, if its sentence still stands there."""
        document = bisect_left(self.keys, pick.document)
        if self.keys[document : document + 1] != (pick.document,):
            return None
        start, end = self._starts[document : document + 2].tolist()
        place = start + int(self._index_at[start:end].searchsorted(np.float32(pick.index)))
        is_inside = place < end and self._index_at[place] == pick.index
        is_inside = is_inside and (self._is_centre is None or self._is_centre[place])
        return (
            place if is_inside and hexadecimal(self._ids[self._row_at[place]]) == [pick.sentence_id] else None
        )

    def rows_at(self, places: Indices) -> Indices:
        return self._row_at[places]

    def documents(self, places: Indices) -> Indices:
        """Returns the number of each place's document, which is its position in `keys`."""
        return self._document_at[places]

    def document(self, number: int) -> tuple[Features, Indices]:
        """Returns a whole document's features, and its places."""
        return self._blocks.shard(self._shards[number]), np.arange(*self._starts[number : number + 2])

    def sections(self, places: Indices) -> list[str]:
        documents = self._document_at[places].tolist()
        outlines = {at: self._blocks.shard(self._shards[at]).outline for at in set(documents)}
        pairs = zip(map(outlines.get, documents), self._index_at[places].astype(int).tolist(), strict=True)
        return [outline.at(index) if outline else "" for outline, index in pairs]

    def words(self) -> Array:
        """Returns the number of words at every place."""
        return np.asarray(self._blocks.words()[self._slots][self._row_at])

    def layout(self, places: Indices | None = None) -> Layout:
        """Returns where each of these places, or else of all, lies in its document."""
        whole = self._layout
        return (
            whole
            if places is None
            else Layout(whole.before[places], whole.length[places], self._index_at[places])
        )

    def neighbours(self, places: Indices, step: int) -> Indices:
        """Returns the row `step` sentences after each place, or -1 past its document's ends."""
        places, documents = places + step, self._document_at[places]
        inside = (places >= self._starts[documents]) & (places < self._starts[documents + 1])
        return np.where(inside, self._row_at.take(places, mode="clip"), -1)

    def confirmed(self, aim: Aim, positives: Indices, yes_in: Mapping[str, Set[str]]) -> Indices:
        """Returns the numbers of the distinct documents or cases for which a yes holds.

        Args:
            aim: This says whether documents or cases are counted.
            positives: These rows were answered yes. Such a yes holds in every document with the sentence.
            yes_in: A sentence in this mapping is an exception, whose yes holds only in the listed documents.
        """
        holds = np.isin(self._row_at, np.setdiff1d(positives, self.rows(list(yes_in))))
        if keys := set[str]().union(*yes_in.values()):
            holds[[start for key, start in zip(self.keys, self._starts, strict=False) if key in keys]] = True
        return np.unique(self._unit_at(aim)[holds])

    def subset(
        self, excluded: Indices | None = None, aim: Aim = "sentences", confirmed: Indices | None = None
    ) -> Subset:
        """Returns the pool without the `excluded` rows.

        With `confirmed`, it also lacks the rows that stand only in those documents or cases, and shows the
        rest at their first place outside them.
        """
        shown_at, unit_at, nowhere = self._first_place, self._unit_at(aim), len(self._row_at)
        if confirmed is not None:
            places = self._centres(~np.isin(unit_at, confirmed))
            shown_at = np.full(len(self), nowhere, np.intp)
            np.minimum.at(shown_at, self._row_at[places], places)
        included = shown_at != nowhere
        if self._is_centre is not None:
            included &= self._is_centre[self._first_place]
        if excluded is not None:
            included[excluded] = False
        return Subset(included, shown_at, unit_at, self._drawn)

    def nearest(self, vectors: Floats, count: int) -> list[Indices]:
        """Returns the `count` most similar rows for each unit vector in an array of shape (n, dimension)."""
        rows = self.subset()._rows
        return [rows[top(column[rows], count)] for column in self._project(vectors.T).T]

    def rank(self, scorer: LinearScorer, keywords: Floats | None = None) -> Ranking:
        """Scores every row at its first place.

        Args:
            scorer: This must be of the kind `linear`.
            keywords: A sentence gains this weight for each bucket that it has.
        """
        products = self._project(scorer.vector_weights)
        words = self._blocks.word_sums(self.idf * scorer.term_weights)[self._slots]
        own = products[:, 0] + words * self._inverse_word_lengths
        if keywords is not None:
            own += self._blocks.word_sums(keywords, 0)[self._slots]
        margins = scorer.margins(own[self._row_at], products[:, 1].take(self._row_at), self._layout)
        return Ranking(margins[self._first_place], self._drawn)

    def _centres(self, places: Mask) -> Indices:
        return np.flatnonzero(places if self._is_centre is None else places & self._is_centre)

    def _rows_with(self, places: Mask) -> Mask:
        return np.bincount(self._row_at[places], minlength=len(self)) > 0

    def _idf(self, typical: Mask | None) -> Floats:
        def frequencies(slots: Indices) -> Array:
            counted = np.zeros(len(self._blocks), bool)
            counted[slots] = True
            return self._blocks.frequencies(counted)

        among_all = frequencies(self._slots)
        if typical is None:
            return inverse_frequencies(among_all, len(self))
        # A term that recurs anywhere is known, and counts as rare unless the sample shows otherwise.
        in_sample = np.maximum(frequencies(self._slots[typical]), 2)
        return inverse_frequencies(np.minimum(among_all, in_sample), max(int(typical.sum()), 2))

    def _project(self, weights: Floats) -> Floats:
        return np.asarray(self._blocks.project(weights).take(self._slots, axis=0))

    def _unit_at(self, aim: Aim) -> Indices:
        return self._document_at if aim == "documents" else self._case_at


def _distinct(ids: Array, preferred: Mask | None) -> tuple[Array, Indices, Indices]:
    """Returns the sorted distinct ids, the first place of each, and which of them stands at each place.

    The `preferred` places come before all others.
    """
    # Sorting numbers is several times quicker than sorting bytes, and leaves np.unique nothing to move.
    starts = ids.view(">u8")[:, 0].astype(np.uint64)
    order = np.argsort(starts, kind="stable") if preferred is None else np.lexsort((~preferred, starts))
    distinct, first, rank = np.unique(_sortable(ids)[order], return_index=True, return_inverse=True)
    rank[order] = rank.copy()
    return distinct, order[first], rank


def _sortable(ids: Array) -> Array:
    return ids.view(f"S{ID_BYTES}").ravel()


def _case_numbers(documents: Sequence[DocumentRef]) -> Indices:
    """Returns a number for each document's case. A document without a case is a case of its own."""
    numbers: dict[tuple[str, str], int] = {}
    names = [(document.case, "" if document.case else document.key) for document in documents]
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], np.intp)
