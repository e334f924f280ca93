"""This module computes a paragraph's features for a trained filter.

They are its character n-grams, its shape, its position and the rules' verdict. All of them come from one row
of the labelled table, so rows may be sorted or left out.

Filter files depend on every detail here, so a change needs a new `VERSION`.
"""

import re
import unicodedata
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from snowsift.learning.arrays import Floats, Indices
from snowsift.text.paragraphs import SEEN_CHARACTERS
from snowsift.v1.segmentation_pb2 import LabelledParagraph

VERSION = 1
BUCKETS = 1 << 18

_GRAM = 4
"""This is the length of the character n-grams, which survive OCR errors better than words do."""

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SHIFT = np.uint64(65 - BUCKETS.bit_length())
_TRAIT_WEIGHT = 0.3
"""This is the value of each feature of shape or position. The n-grams together have length 1."""

_DIGIT = re.compile(r"\d")
_DEPTHS = (0.05, 0.08, 0.11, 0.16, 0.25)


class SparseVector(NamedTuple):
    """A SparseVector lists the buckets that have values. A bucket may occur twice."""

    buckets: Indices
    values: Floats


def vector(paragraph: LabelledParagraph) -> SparseVector:
    text = " ".join(unicodedata.normalize("NFKC", paragraph.text[:SEEN_CHARACTERS]).split())
    grams = _grams(f"  {_DIGIT.sub('0', text.casefold())}  ")
    traits = [zlib.crc32(trait.encode()) % BUCKETS for trait in (*_shape(text), *_context(paragraph))]
    values = np.repeat(np.array([len(grams) ** -0.5, _TRAIT_WEIGHT], np.float32), [len(grams), len(traits)])
    return SparseVector(np.concatenate([grams, traits]), values)


def _grams(text: str) -> Indices:
    points = np.frombuffer(text.encode("utf-32-le"), "<u4").astype(np.uint64)
    hashes = np.zeros(len(points) - _GRAM + 1, np.uint64)
    for at in range(_GRAM):
        hashes = (hashes + points[at : at + len(hashes)]) * _MULTIPLIER
    return np.unique(hashes >> _SHIFT).astype(np.intp)


def _shape(text: str) -> Iterator[str]:
    yield from (f"longer {length}" for length in (4, 12, 30, 80, 200, 500) if len(text) > length)
    for name, test in (("upper", str.isupper), ("lower", str.islower), ("digit", str.isdigit)):
        yield f"{name} {4 * sum(map(test, text)) // (len(text) + 1)}"
    for name, mark in (("first", text[:1]), ("last", text[-1:])):
        yield f"{name} {unicodedata.category(mark) if mark.isalnum() else mark}"


def _context(paragraph: LabelledParagraph) -> Iterator[str]:
    if paragraph.rule_reason:
        yield from ("rule", f"rule {paragraph.rule_reason}")
    if paragraph.HasField("box"):
        box = paragraph.box
        for side, depth in (("top", box.bottom), ("bottom", 1 - box.top)):
            yield from (f"{name} {limit}" for limit in _DEPTHS if depth < limit for name in (side, "edge"))
        yield from (f"left {limit}" for limit in (0.08, 0.3) if box.right < limit)
        yield from (f"right {limit}" for limit in (0.08, 0.3) if 1 - box.left < limit)
