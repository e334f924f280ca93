"""Learners see a sentence as an id, a vector of 8-bit codes, and hashed counts of its words."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from snowsift import errors
from snowsift.learning.arrays import Array, Floats, reciprocal
from snowsift.learning.features.terms import TermCounts, count_terms, joined_terms
from snowsift.system import checksums
from snowsift.text.identity import ID_BYTES, sentence_id
from snowsift.text.outline import Outline

VERSION = "3"
"""The version changes with the shard format or the features. Shards of another must be rebuilt."""

SHARD_HEADER = struct.Struct("<8sQQQ")
"""A shard's header holds the version, and the numbers of rows, dimensions and counts."""
_LARGEST_CODE = 127
_CHUNK_ROWS = 512


@dataclass(frozen=True, eq=False)
class Features:
    """Features holds a row for each sentence, in reading order and with repeats.

    Attributes:
        ids: The sentences' ids have the shape (rows, 16).
        codes: The quantized vectors have the shape (rows, dimension).
        scales: A row's codes times its scale give its vector.
        terms: The counts are those of words and of word pairs.
        outline: A whole document may have its sections here. A shard does not store them.
    """

    ids: NDArray[np.uint8]
    codes: NDArray[np.int8]
    scales: Floats
    terms: TermCounts
    outline: Outline | None = None

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def dimension(self) -> int:
        return int(self.codes.shape[1])

    def sentence_ids(self) -> list[str]:
        return hexadecimal(self.ids)

    def vectors(self) -> Floats:
        """Returns the vectors as stored. Featurizing them again gives the same bytes."""
        return self.codes.astype(np.float32) * self.scales[:, None]

    def under(self, outline: Outline) -> "Features":
        return Features(self.ids, self.codes, self.scales, self.terms, outline)

    def take(self, rows: Array) -> "Features":
        return Features(self.ids[rows], self.codes[rows], self.scales[rows], self.terms.take(rows))

    def cut(self, start: int, end: int) -> "Features":
        """Returns a run of rows, without a copy."""
        rows = slice(start, end)
        return Features(self.ids[rows], self.codes[rows], self.scales[rows], self.terms.cut(start, end))

    @classmethod
    def from_bytes(cls, data: bytes) -> "Features":
        """Returns views of a shard's bytes.

        Parsing a general format takes longer than scoring a short document.
        """
        version, rows, dimension, entries = SHARD_HEADER.unpack_from(data.ljust(SHARD_HEADER.size))
        version = version.rstrip(b"\0")
        if version.isdigit() and version != VERSION.encode():
            raise errors.FailedPrecondition(
                f"A shard is not of version {VERSION}, and must be rebuilt.", reason="SHARD_VERSION"
            )
        sizes = 8 * (rows + 1), 4 * rows, 4 * entries, ID_BYTES * rows, dimension * rows, entries
        offsets, scales, buckets, ids, codes, counts, end = accumulate(sizes, initial=SHARD_HEADER.size)
        if end + checksums.SIZE != len(data) or not checksums.is_intact(data):
            raise errors.FailedPrecondition("A shard is damaged and must be rebuilt.", reason="SHARD_DAMAGED")
        return cls(
            # The ids stay with the scores, where a view would keep the whole shard in memory.
            np.ndarray((rows, ID_BYTES), np.uint8, data, ids).copy(),
            np.ndarray((rows, dimension), np.int8, data, codes),
            np.ndarray(rows, "<f4", data, scales),
            TermCounts(
                np.ndarray(rows + 1, "<i8", data, offsets),
                np.ndarray(entries, "<i4", data, buckets),
                np.ndarray(entries, np.uint8, data, counts),
            ),
        )


def featurize(texts: Sequence[str], vectors: Floats) -> Features:
    """Returns the features of one document's sentences.

    Args:
        texts: These are the normalized sentences, in reading order.
        vectors: These are the encoder's finite vectors, in an array of shape (sentences, dimension).

    Example:
        >>> features = featurize(["No fall.", "She fell."], np.array([[1.0, 0.0], [0.6, -0.8]]))
        >>> features.codes.tolist()
        [[127, 0], [95, -127]]
    """
    if vectors.ndim != 2 or len(vectors) != len(texts):
        raise ValueError(f"{len(texts)} sentences need one vector each, not shape {vectors.shape}")
    codes, scales = quantize(vectors)
    return Features(binary([sentence_id(text) for text in texts]), codes, scales, count_terms(texts))


def joined(parts: Sequence[Features]) -> Features:
    """Joins the rows of one or more documents end to end."""
    return Features(
        np.concatenate([part.ids for part in parts]),
        np.concatenate([part.codes for part in parts]),
        np.concatenate([part.scales for part in parts]),
        joined_terms([part.terms for part in parts]),
    )


def quantize(vectors: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Returns codes in -127..127 and a scale for each row, whose product is close to the vector."""
    vectors = np.asarray(vectors, np.float32)
    if not np.isfinite(vectors).all():
        raise ValueError("a sentence vector holds NaN or infinity")
    exact = np.abs(vectors).max(axis=1, initial=0) / np.float32(_LARGEST_CODE)
    # A scale of 16 significant bits times a code of 7 is exact in float32, so a second pass changes nothing.
    scales = (exact.view(np.uint32) & np.uint32(0xFFFFFF00)).view(np.float32)
    scales[scales < np.finfo(np.float32).tiny] = 0
    return np.rint(vectors * reciprocal(scales)[:, None]).astype(np.int8), scales


def inverse_lengths(codes: NDArray[np.int8]) -> Floats:
    """Returns the factor that makes each row of codes a unit vector.

    Learners use only a vector's direction.
    """
    return reciprocal(np.sqrt(np.einsum("ij,ij->i", codes, codes, dtype=np.int32).astype(np.float32)))


def directions(codes: NDArray[np.int8]) -> Floats:
    return codes.astype(np.float32) * inverse_lengths(codes)[:, None]


def project(codes: NDArray[np.int8], weights: Floats) -> Floats:
    """Returns `codes @ weights`, converting the codes in chunks that stay in the processor's cache."""
    products = np.empty((len(codes), *weights.shape[1:]), np.float32)
    for start in range(0, len(codes), _CHUNK_ROWS):
        chunk = slice(start, start + _CHUNK_ROWS)
        np.matmul(codes[chunk].astype(np.float32), weights, out=products[chunk])
    return products


def project_directions(codes: NDArray[np.int8], weights: Floats) -> Floats:
    """Returns `directions(codes) @ weights`, for weights of shape (dimension, k) or a stack of such."""
    if len(codes) > _CHUNK_ROWS:
        chunks = (codes[start : start + _CHUNK_ROWS] for start in range(0, len(codes), _CHUNK_ROWS))
        return np.concatenate([project_directions(chunk, weights) for chunk in chunks], axis=-2)
    vectors = codes.astype(np.float32)
    # Codes are whole numbers, so only a row of zeros is shorter than 1.
    products: Floats = (vectors @ weights) / np.sqrt(np.maximum(np.vecdot(vectors, vectors), 1))[:, None]
    return products


def hexadecimal(ids: Array) -> list[str]:
    digits = ids.tobytes().hex()
    return [digits[start : start + 2 * ID_BYTES] for start in range(0, len(digits), 2 * ID_BYTES)]


def binary(ids: Sequence[str]) -> NDArray[np.uint8]:
    return np.frombuffer(bytes.fromhex("".join(ids)), np.uint8).reshape(len(ids), ID_BYTES)
