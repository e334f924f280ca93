"""This module turns records into hashed words and word pairs. Model files depend on every detail of it."""

import math
import re
import unicodedata
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from zlib import crc32

import numpy as np
from scipy import sparse

from snowsift.curation.records import Record
from snowsift.learning.arrays import Array, offsets_of, top
from snowsift.learning.models.scorers import Sentence
from snowsift.text import context_sections
from snowsift.text.context import contexts
from snowsift.text.context_triggers import RELATIVE

TOKEN = re.compile(r"[\u3041-\u30fa\u3400-\u9fff]|[^\W\d_]+|\d+(?:\.\d+)?|[%$€£+<>]")
WORD_LENGTH = 6
NEGATED, _UNREAL = 0x5BD1E995, 0x27D4EB2F
"""The first flips the hash of a negated word, and the second of one that is supposed or another's."""
_CUES = frozenset(
    f"no|not|n|t|none|nor|nil|never|neither|without|o|deny|denies|denied|neg|negative|free|absent|absence|false|non"
    f"|resolved|lack|lacks|rule|ruled|uninvolved|unlikely|unknown|if|family|fh|fhx|{RELATIVE}".split("|")
)
_CUE_MARKS = re.compile(r"☐|\[ ?\]|\(-\)|: 0\b")
_LONGEST_WITH_CONTEXT = 40
"""ConText is slow, so it reads only the sentences that have a cue and at most this many words."""
_MULTIPLIER, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)


def sentences_of(record: Record) -> Iterator[Sentence]:
    return (sentence for document in record for sentence in document)


@dataclass(frozen=True, eq=False)
class Hashed:
    """Hashed holds a matrix whose columns are named by sorted hashes."""

    hashes: Array
    matrix: sparse.csr_matrix

    @classmethod
    def of(cls, rows: Array, hashes: Array, values: Array | None, count: int) -> "Hashed":
        """Builds `count` rows from their entries. Without values, each entry is 1 however often it comes."""
        names, columns = np.unique(hashes, return_inverse=True)
        data = np.ones(len(columns), np.float32) if values is None else values
        matrix = sparse.csr_matrix((data, (rows, columns)), (count, len(names)))
        if values is None:
            matrix.data[:] = 1
        return cls(names, matrix)

    def take(self, rows: Array) -> "Hashed":
        return Hashed(self.hashes, self.matrix[rows])

    def under(self, hashes: Array) -> sparse.csr_matrix:
        """Returns a column for each of these hashes, which is empty if no row has it."""
        at = np.searchsorted(self.hashes, hashes)
        at[np.append(self.hashes, self.hashes.dtype.type(0))[at] != hashes] = len(self.hashes)
        own = self.matrix
        wider = sparse.csr_matrix((own.data, own.indices, own.indptr), (own.shape[0], own.shape[1] + 1))
        return wider[:, at]


@dataclass(frozen=True, eq=False)
class Terms:
    """Terms tells which terms each sentence of some records has."""

    sentences: Hashed
    lengths: Array
    """This counts each sentence's terms."""
    offsets: Array
    """Record i has the sentences from `offsets[i]` up to `offsets[i + 1]`."""

    @classmethod
    def of(cls, records: Sequence[Record]) -> "Terms":
        word_hash, words, counts = cache(_word_hash), array("I"), array("q")
        for record in records:
            for sentence in sentences_of(record):
                words.extend(own := _hashes(sentence, word_hash))
                counts.append(len(own))
        singles, rows = (
            np.asarray(words, np.uint32),
            np.repeat(np.arange(len(counts), dtype=np.int32), counts),
        )
        paired = rows[1:] == rows[:-1]
        pairs = (
            (singles[:-1][paired].astype(np.uint64) << _HALF) | singles[1:][paired]
        ) * _MULTIPLIER >> _HALF
        found = Hashed.of(
            np.append(rows, rows[1:][paired]), np.append(singles, pairs.astype(np.uint32)), None, len(counts)
        )
        sizes = np.array([sum(map(len, record)) for record in records], int)
        return cls(found, np.diff(found.matrix.indptr), offsets_of(sizes))

    @classmethod
    def recurring(cls, records: Sequence[Record]) -> "Terms":
        """Leaves out the terms of a single record, which no model learns."""
        terms = cls.of(records)
        hashes = terms.sentences.hashes[terms.records.matrix.getnnz(axis=0) > 1]
        return replace(terms, sentences=Hashed(hashes, terms.sentences.under(hashes)))

    def take(self, records: Array) -> "Terms":
        sizes = np.diff(self.offsets)[records]
        offsets = offsets_of(sizes)
        rows = np.repeat(self.offsets[records] - offsets[:-1], sizes) + np.arange(offsets[-1])
        return Terms(self.sentences.take(rows), self.lengths[rows], offsets)

    @cached_property
    def owners(self) -> Array:
        """Returns each sentence's record."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    @cached_property
    def records(self) -> Hashed:
        """Returns which terms each record has."""
        return self.records_without(np.zeros(0, int))

    def records_without(self, sentences: Array) -> Hashed:
        kept = np.ones(len(self.lengths), np.float32)
        kept[sentences] = 0
        joining = sparse.csr_matrix(
            (kept, np.arange(len(kept)), self.offsets), (len(self.offsets) - 1, len(kept))
        )
        return Hashed(self.sentences.hashes, (joining @ self.sentences.matrix).sign())

    def best(self, scores: Array, count: int, records: Array | None = None) -> Array:
        """Returns the `count` best sentences of each record, the best first. A short record's repeat."""
        records = np.arange(len(self.offsets) - 1) if records is None else records
        found = np.zeros((len(records), count), int)
        for row, (start, end) in enumerate(
            zip(self.offsets[records], self.offsets[records + 1], strict=True)
        ):
            found[row] = start + np.argsort(-scores[start:end], kind="stable")[:count].take(
                range(count), mode="wrap"
            )
        return found


def largest(values: Array, count: int, over: float = 0) -> Array:
    """Returns the positions of up to `count` of the largest values, of those that pass `over`."""
    return top(values, min(count, int(np.sum(values > over))))


def association(has: sparse.csr_matrix, truth: Array, costs: Array, smoothing: float) -> Array:
    """Returns how far each term goes with each value, as z-scores of the shape (terms, values).

    The smoothing holds back rare terms, and a term of one record gets 0.
    """
    counts, centred = has.getnnz(axis=0), (truth - truth.mean(axis=0)) * costs[:, None]
    spread = np.sqrt(np.outer(counts * (1 - counts / len(truth)) + smoothing, centred.var(axis=0) + 1e-9))
    return np.asarray((has.T @ centred) / spread * (counts > 1)[:, None], np.float32)


def _hashes(sentence: Sentence, word_hash: Callable[[str], int]) -> list[int]:
    text = unicodedata.normalize("NFKC", sentence.text)
    words = TOKEN.findall(text.lower())
    hashes = list(map(word_hash, words))
    if len(words) <= _LONGEST_WITH_CONTEXT and (
        not _CUES.isdisjoint(words) or _CUE_MARKS.search(text) or context_sections.flags(sentence.section)
    ):
        spans = [match.span() for match in TOKEN.finditer(text)]
        for at, found in enumerate(contexts(text, spans[: len(hashes)], sentence.section)):
            if found.negated:
                hashes[at] ^= NEGATED
            elif found.hypothetical or found.other_experiencer:
                hashes[at] ^= _UNREAL
    return hashes


def _word_hash(word: str) -> int:
    if "." in word:
        word = f"~{round(4 * math.log2(float(word[:20]) + 0.1))}"
    return crc32(word[:WORD_LENGTH].encode())
