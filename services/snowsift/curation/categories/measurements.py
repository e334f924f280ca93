"""This module finds a record's measurements, on which a category such as a stage may rest."""

import math
import re
from array import array
from collections.abc import Sequence
from zlib import crc32

import numpy as np
from scipy import sparse

from snowsift.curation.categories.terms import WORD_LENGTH, Hashed, largest, sentences_of
from snowsift.curation.records import Record
from snowsift.learning.arrays import Array, reciprocal

_NUMBER = r"\d{1,6}(?:[.,]\d{1,20})?"
_MEASUREMENT = re.compile(
    rf"(?=\d)(?<![\w.,/-])({_NUMBER}(?:\W{{0,2}}(?:[cm]m\W{{0,2}})?(?:x|\u00d7|by)\W{{0,2}}{_NUMBER}){{0,3}})"
    r"(?![\d/])\.? ?(%|[^\W\d_]{2,})?"
)
_WORD = re.compile(r"[^\W\d_]{2,}")
_UNIT_BITS = np.uint64(32)
_POOLED = 8
_FEWEST_RECORDS = 5


def measure(records: Sequence[Record]) -> Hashed:
    """Returns each record's greatest number for each unit and word nearby, as a positive logarithm.

    The unit is the word after the number, and takes the upper half of the hash.
    """
    rows, hashes, sizes = array("q"), array("Q"), array("f")
    for number, record in enumerate(records):
        greatest: dict[tuple[str, str], float] = {}
        for text in (sentence.text.lower() for sentence in sentences_of(record)):
            for match in _MEASUREMENT.finditer(text):
                size = max(float(each.replace(",", ".")) for each in re.findall(_NUMBER, match[1]))
                unit, size = ("cm", size / 10) if match[2] == "mm" else ((match[2] or "")[:WORD_LENGTH], size)
                before = _WORD.findall(text, max(0, match.start() - 80), match.start())
                for word in ("", *before[-6:], *_WORD.findall(text, match.end(), match.end() + 40)[:3]):
                    if greatest.get(key := (unit, word[:WORD_LENGTH]), 0) < size:
                        greatest[key] = size
        rows.extend([number] * len(greatest))
        hashes.extend(crc32(unit.encode()) << 32 | crc32(word.encode()) for unit, word in greatest)
        sizes.extend(math.log1p(10 * size) for size in greatest.values())
    return Hashed.of(np.asarray(rows), np.asarray(hashes), np.asarray(sizes), len(records))


def select(measurements: Hashed, truth: Array, count: int) -> tuple[Array, Array]:
    """Returns the hashes of the measurements that best tell the values, and their weights in `pooled`."""
    scores = sparse.csc_matrix(measurements.matrix)
    counts = np.diff(scores.indptr)
    owners = np.repeat(np.arange(len(counts)), counts)
    # One sort ranks all columns, since no size reaches 64. Equal sizes share their mean rank.
    _, which, ties = np.unique(owners * 64.0 + scores.data, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(ties) - ties / 2)[which]
    scores.data = (ranks - scores.indptr[owners]) / counts[owners] - 0.5
    spread = np.bincount(owners, scores.data**2, len(counts)) + 0.4
    telling = ((scores.T @ (truth - truth.mean(axis=0))) ** 2 / (truth.var(axis=0) + 1e-9)).sum(
        axis=1
    ) / spread
    telling[counts < _FEWEST_RECORDS] = 0
    best = largest(telling, count)
    hashes = measurements.hashes[best]
    is_pooled = hashes >> _UNIT_BITS == hashes[:1] >> _UNIT_BITS
    return hashes, (telling[best] ** 2 * (is_pooled & (np.cumsum(is_pooled) <= _POOLED))).astype(np.float32)


def pooled(sizes: Array, weights: Array) -> Array:
    """Returns one size for each record, whichever of the words it has beside its measurement."""
    return np.asarray((sizes * weights).sum(axis=1) * reciprocal(((sizes > 0) * weights).sum(axis=1)))
