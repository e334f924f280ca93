"""Stores features in blocks of 32,768 rows or more. After an import, the unchanged blocks are reused."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, pairwise

import numpy as np
from scipy import sparse

from snowsift.learning.arrays import Array, Floats, Indices, Mask, offsets_of
from snowsift.learning.features.featurization import Features, binary, inverse_lengths, joined, project
from snowsift.learning.features.terms import BUCKETS, SUBLINEAR
from snowsift.text.outline import Outline

BLOCK_ROWS = 32_768


class _Block:
    def __init__(self, parts: Mapping[str, Features]) -> None:
        self.features = joined(list(parts.values()))
        starts = offsets_of(np.array([len(part) for part in parts.values()], np.int64)).tolist()
        self.spans = dict(zip(parts, pairwise(starts), strict=True))
        self.outlines = {name: part.outline for name, part in parts.items() if part.outline}
        self.inverse_lengths = inverse_lengths(self.features.codes)
        terms = self.features.terms
        self._offsets = terms.offsets.astype(np.int32)
        # Nearly every count is 1. Only the others are given a weight, which halves the memory for words.
        repeated = np.flatnonzero(terms.counts > 1)
        self._repeated = (
            SUBLINEAR.take(terms.counts[repeated]),
            terms.buckets[repeated],
            np.searchsorted(repeated, terms.offsets).astype(np.int32),
        )

    def shard(self, name: str) -> Features:
        return self.features.cut(*self.spans[name]).under(self.outlines.get(name, Outline()))

    def project(self, weights: Floats) -> Floats:
        products = project(self.features.codes, weights)
        products *= self.inverse_lengths[:, None]
        return products

    def word_sums(self, table: Floats, power: int, ones: Floats) -> Floats:
        buckets, shape = self.features.terms.buckets, (len(self.features), BUCKETS)
        weights, *places = self._repeated
        once = sparse.csr_matrix(shape, dtype=np.float32)
        # Set and not passed in, since scipy would copy a slice of a longer array.
        once.data, once.indices, once.indptr = ones[: len(buckets)], buckets, self._offsets
        return np.asarray(once @ table + sparse.csr_matrix((weights**power - 1, *places), shape) @ table)


class FeatureBlocks:
    """FeatureBlocks holds many shards, and is read-only once built.

    A *slot* is a sentence of a shard, counted through the blocks.
    """

    def __init__(
        self,
        names: Sequence[str],
        load: Callable[[Sequence[str]], Iterable[Features]],
        earlier: "FeatureBlocks | None" = None,
        map_blocks: Callable[[Callable[[_Block], Floats], list[_Block]], Iterable[Floats]] = map,
    ) -> None:
        """Holds the shards of those names. It loads only what `earlier` lacks, and a block at a time.

        `map_blocks` may share the blocks among threads.
        """
        self._map = map_blocks
        wanted = set(names)
        self._blocks: list[_Block] = []
        loose: dict[str, Features] = {}
        for block in earlier._blocks if earlier else ():
            if len(block.features) >= BLOCK_ROWS and wanted.issuperset(block.spans):
                self._blocks.append(block)
            else:
                loose |= {name: block.shard(name) for name in block.spans if name in wanted}
        new = [name for name in names if earlier is None or name not in earlier.spans]
        self._blocks += map(_Block, _in_blocks(chain(loose.items(), zip(new, load(new), strict=True))))
        self._starts = offsets_of(np.array([len(block.features) for block in self._blocks], np.int64))
        self.spans: dict[str, tuple[int, int]] = {
            name: (start + first, start + end)
            for block, start in zip(self._blocks, self._starts.tolist(), strict=False)
            for name, (first, end) in block.spans.items()
        }
        """A shard's span is its first slot, and the one after its last."""
        entries = max((len(block.features.terms.buckets) for block in self._blocks), default=0)
        self._ones = np.ones(entries, np.float32)

    def __len__(self) -> int:
        return int(self._starts[-1])

    def ids(self) -> Array:
        return np.concatenate([binary([]), *(block.features.ids for block in self._blocks)])

    def words(self) -> Array:
        return np.concatenate(
            [np.zeros(0, np.int32), *(block.features.terms.words() for block in self._blocks)]
        )

    def shard(self, name: str) -> Features:
        """Returns a shard that has sentences, with its outline and without a copy."""
        return self._blocks[np.searchsorted(self._starts, self.spans[name][0], "right") - 1].shard(name)

    def take(self, slots: Indices) -> Features:
        if not len(slots):
            return self._blocks[0].features.cut(0, 0)
        order = np.argsort(slots, kind="stable")
        parts = [
            block.features.take(slots[order[some]] - start)
            for block, start, some in self._by_block(slots[order])
        ]
        return joined(parts).take(np.argsort(order))

    def directions(self, slots: Indices) -> Floats:
        """Returns the unit vectors at some slots, in an array of shape (slots, dimension)."""
        vectors = np.empty((len(slots), self._blocks[0].features.dimension), np.float32)
        order = np.argsort(slots)
        for block, start, some in self._by_block(slots[order]):
            rows = slots[order[some]] - start
            vectors[order[some]] = block.features.codes[rows] * block.inverse_lengths[rows, None]
        return vectors

    def project(self, weights: Floats) -> Floats:
        """Multiplies every slot's unit vector by weights of shape (dimension, k), which gives (slots, k)."""
        return np.concatenate([*self._map(lambda block: block.project(weights), self._blocks)])

    def word_sums(self, table: Floats, power: int = 1) -> Floats:
        """Returns each slot's sum, over its terms, of the table's value times (1 + ln count) ** power."""
        sums = self._map(lambda block: block.word_sums(table, power, self._ones), self._blocks)
        return np.concatenate([np.zeros(0, np.float32), *sums])

    def frequencies(self, counted: Mask) -> Array:
        """Returns how many of the counted slots have each bucket."""
        totals = np.zeros(BUCKETS, np.int64)
        for block, (start, end) in zip(self._blocks, pairwise(self._starts), strict=True):
            terms = block.features.terms
            entries = np.repeat(counted[start:end], np.diff(terms.offsets))
            np.add.at(totals, terms.buckets[entries], 1)
        return totals

    def _by_block(self, sorted_slots: Indices) -> Iterator[tuple[_Block, int, slice]]:
        bounds = np.searchsorted(sorted_slots, self._starts).tolist()
        for block, start, (low, high) in zip(self._blocks, self._starts, pairwise(bounds), strict=False):
            if high > low:
                yield block, start, slice(low, high)


def _in_blocks(shards: Iterator[tuple[str, Features]]) -> Iterator[dict[str, Features]]:
    parts: dict[str, Features] = {}
    rows = 0
    for name, features in shards:
        parts[name], rows = features, rows + len(features)
        if rows >= BLOCK_ROWS:
            yield parts
            parts, rows = {}, 0
    if parts:
        yield parts
