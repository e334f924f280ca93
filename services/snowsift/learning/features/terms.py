"""This module counts words and word pairs by their hashes, and weighs them by TF-IDF.

Hashing needs no vocabulary, so a document is counted once, alone, and stored.
Model files depend on every detail here: a change needs a new `SPECIFICATION`.
"""

import re
import unicodedata
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from snowsift.learning.arrays import Array, Floats, offsets_of, reciprocal, run_sums

BITS = 20
BUCKETS = 1 << BITS
WORD_LENGTH = 6
"""Cutting words stands in for a stemmer, and knows no language."""

_WORD = re.compile(r"[^\W_]+")
_MULTIPLIER = 0x9E3779B97F4A7C15
_LARGEST_COUNT = 255
SUBLINEAR = (1 + np.log(np.arange(_LARGEST_COUNT + 1).clip(1))).astype(np.float32)

SPECIFICATION = {
    "normalization": "NFKC, casefold",
    "word_pattern": _WORD.pattern,
    "word_length": WORD_LENGTH,
    "ngrams": [1, 2],
    "hash": "crc32, multiply-shift",
    "multiplier": hex(_MULTIPLIER),
    "bits": BITS,
    "largest_count": _LARGEST_COUNT,
    "weighting": "(1 + ln count) * idf, unit length",
}


@dataclass(frozen=True, eq=False)
class TermCounts:
    """TermCounts holds compressed sparse rows.

    Row i has `counts[offsets[i]:offsets[i + 1]]` in the matching `buckets`.
    """

    offsets: NDArray[np.int64]
    buckets: NDArray[np.int32]
    counts: NDArray[np.uint8]

    def take(self, rows: Array) -> "TermCounts":
        lengths = self.offsets[rows + 1] - self.offsets[rows]
        offsets = offsets_of(lengths)
        entries = np.repeat(self.offsets[rows] - offsets[:-1], lengths) + np.arange(offsets[-1])
        return TermCounts(offsets, self.buckets[entries], self.counts[entries])

    def cut(self, start: int, end: int) -> "TermCounts":
        offsets = self.offsets[start : end + 1]
        entries = slice(offsets[0], offsets[-1])
        return TermCounts(offsets - offsets[0], self.buckets[entries], self.counts[entries])

    def renumbered(self, numbers: NDArray[np.int32]) -> "TermCounts":
        """Returns the counts with each bucket replaced by its number in a table of all buckets."""
        return TermCounts(self.offsets, numbers[self.buckets], self.counts)

    def words(self) -> Array:
        """Returns each row's number of words. A row of n words counts n - 1 pairs too."""
        return (run_sums(self.counts, self.offsets).astype(np.int32) + 1) // 2

    def tfidf(self, idf: Floats) -> sparse.csr_matrix:
        """Returns a matrix of shape (rows, BUCKETS) whose rows have unit length, given each bucket's IDF."""
        values: Floats = SUBLINEAR.take(self.counts) * idf.take(self.buckets)
        lengths = np.sqrt(run_sums(values * values, self.offsets))
        values *= np.repeat(reciprocal(lengths), np.diff(self.offsets))
        return sparse.csr_matrix((values, self.buckets, self.offsets), (len(self.offsets) - 1, BUCKETS))

    def dot_tfidf(self, weighted_idf: Floats, idf_squared: Floats) -> Floats:
        """Returns each row's TF-IDF times one or more columns of weights, without forming the TF-IDF."""
        shape = (len(self.offsets) - 1, len(idf_squared))
        weights, repeated = np.ones(len(self.counts), np.float32), np.flatnonzero(self.counts > 1)
        weights[repeated] = SUBLINEAR.take(self.counts[repeated])
        matrix = sparse.csr_matrix((weights, self.buckets, self.offsets.astype(np.int32)), shape)
        sums = matrix @ weighted_idf
        matrix.data *= matrix.data
        return np.asarray((sums.T * reciprocal(np.sqrt(matrix @ idf_squared)).T).T)

    def sums(self, table: Floats, powers: Sequence[int]) -> Floats:
        """Returns each row's sums of the table's columns, with each term times (1 + ln count) ** power."""
        shape, offsets = (len(self.offsets) - 1, len(table)), self.offsets.astype(np.int32)
        sums = (
            sparse.csr_matrix((np.ones(len(self.counts), np.float32), self.buckets, offsets), shape) @ table
        )
        # Nearly every count is 1, so only the others are gone through again.
        repeated = np.flatnonzero(self.counts > 1)
        extras = SUBLINEAR[:, None] ** np.array(powers, np.float32) - 1
        values = table.take(self.buckets[repeated], axis=0) * extras.take(self.counts[repeated], axis=0)
        return np.asarray(sums + run_sums(values, np.searchsorted(repeated, offsets)))


def joined_terms(parts: Sequence[TermCounts]) -> TermCounts:
    entries = offsets_of(np.array([len(part.buckets) for part in parts], np.int64))
    offsets = np.concatenate([part.offsets[:-1] for part in parts] + [entries[:1]])
    offsets += np.repeat(entries, [*(len(part.offsets) - 1 for part in parts), 1])
    buckets = np.concatenate([part.buckets for part in parts])
    return TermCounts(offsets, buckets, np.concatenate([part.counts for part in parts]))


def count_terms(texts: Sequence[str]) -> TermCounts:
    """Returns a row of counts for each text. A pair never spans two texts.

    Example:
        >>> sorted(count_terms(["No no fall"]).counts.tolist())  # "no" twice, "fall", "no no" and "no fall".
        [1, 1, 1, 2]
    """
    hashes = [_word_hashes(text) for text in texts]
    words = np.fromiter(chain.from_iterable(hashes), np.uint64)
    rows = np.repeat(np.arange(len(texts)), np.array([len(row) for row in hashes], np.intp))
    paired = rows[1:] == rows[:-1]
    cells = (np.concatenate([rows, rows[1:][paired]]) << BITS) | _buckets(words, paired)
    cells, counts = np.unique(cells, return_counts=True)
    return TermCounts(
        offsets_of(np.bincount(cells >> BITS, minlength=len(texts))),
        (cells & (BUCKETS - 1)).astype(np.int32),
        counts.clip(max=_LARGEST_COUNT).astype(np.uint8),
    )


def named_buckets(text: str) -> dict[str, int]:
    """Returns the bucket of each word and word pair of a text, so that a model's weights can be named."""
    words = _words(text)
    buckets = _buckets(np.array(_word_hashes(text), np.uint64), np.ones(max(0, len(words) - 1), bool))
    return dict(zip([*words, *map(" ".join, pairwise(words))], buckets.tolist(), strict=True))


def inverse_frequencies(frequencies: Array, sentences: int) -> Floats:
    """Returns the smoothed IDF of each bucket, given how many of all the `sentences` have it.

    A term of one sentence weighs nothing: it cannot generalize, and would mark that sentence in a model.

    Example:
        >>> inverse_frequencies(np.array([1, 9]), 9).tolist()
        [0.0, 1.0]
    """
    idf, known = np.zeros(len(frequencies), np.float32), np.flatnonzero(frequencies > 1)
    idf[known] = 1 + np.log((1 + sentences) / (1 + frequencies[known]))
    return idf


def _words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def _word_hashes(text: str) -> list[int]:
    return list(chain.from_iterable(map(_run_hashes, unicodedata.normalize("NFKC", text).casefold().split())))


@lru_cache(1 << 16)
def _run_hashes(run: str) -> tuple[int, ...]:
    return tuple(zlib.crc32(word[:WORD_LENGTH].encode()) for word in _WORD.findall(run))


def _buckets(words: Array, paired: Array) -> Array:
    """Returns the buckets of the words, and then of the pairs that start where `paired` is true."""
    keys = np.concatenate([words, (words[:-1][paired] << np.uint64(32)) | words[1:][paired]])
    return np.asarray((keys * np.uint64(_MULTIPLIER)) >> np.uint64(64 - BITS), np.int64)
