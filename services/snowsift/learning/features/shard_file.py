"""Writes a shard from parts, so that a long document's features are never all in memory."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from typing import IO

from snowsift.learning.arrays import Array
from snowsift.learning.features.featurization import SHARD_HEADER, VERSION, Features
from snowsift.system import checksums

_IN_MEMORY_BYTES = 1 << 22
_SECTIONS = 6


@contextmanager
def written(parts: Iterable[Features], dimension: int) -> Iterator[IO[bytes]]:
    """Yields a temporary file, at its start, that holds the shard of the parts' rows.

    A shard is a header, the arrays with the widest items first for alignment, and a checksum.
    `Features.from_bytes` reads it.
    """
    with ExitStack() as stack:
        shard, *sections = (
            stack.enter_context(tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)) for _ in range(1 + _SECTIONS)
        )
        rows = entries = 0
        for part in parts:
            for section, array in zip(sections, _arrays(part, entries), strict=True):
                section.write(array.tobytes())
            rows, entries = rows + len(part), entries + len(part.terms.buckets)
        start = _header(rows, dimension, entries)
        for piece in checksums.append_to_stream(chain([start], *map(_drained, sections))):
            shard.write(piece)
        shard.seek(0)
        yield shard


def to_bytes(features: Features) -> bytes:
    """Returns the same bytes as `written`, for a short document."""
    header = _header(len(features), features.dimension, len(features.terms.buckets))
    return checksums.append(b"".join([header, *(array.tobytes() for array in _arrays(features, 0))]))


def _header(rows: int, dimension: int, entries: int) -> bytes:
    # The offset of the first row's term counts is 0.
    return SHARD_HEADER.pack(VERSION.encode(), rows, dimension, entries) + bytes(8)


def _arrays(part: Features, earlier_entries: int) -> tuple[Array, ...]:
    """Returns what a part adds to each of a shard's arrays, after rows with that many term counts."""
    ends, terms = (part.terms.offsets[1:] + earlier_entries).astype("<i8"), part.terms
    return ends, part.scales.astype("<f4"), terms.buckets.astype("<i4"), part.ids, part.codes, terms.counts


def _drained(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    yield from iter(partial(file.read, 1 << 20), b"")
    file.close()
