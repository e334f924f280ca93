"""Writes a shard from parts, so that a long document's features are never all in memory."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from typing import IO

from snowsift.learning.features import featurization
from snowsift.learning.features.featurization import Features
from snowsift.system import checksums

_IN_MEMORY_BYTES = 1 << 22
_SECTIONS = 6


@contextmanager
def written(parts: Iterable[Features], dimension: int) -> Iterator[IO[bytes]]:
    """Yields a temporary file, at its start, that holds what `joined(parts).to_bytes()` returns."""
    with ExitStack() as stack:
        shard, *sections = (
            stack.enter_context(tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)) for _ in range(1 + _SECTIONS)
        )
        rows = entries = 0
        for part in parts:
            for section, data in zip(sections, part.sections(entries), strict=True):
                section.write(data)
            rows, entries = rows + len(part), entries + len(part.terms.buckets)
        pieces = chain([featurization.shard_start(rows, dimension, entries)], *map(_drained, sections))
        for piece in checksums.append_to_stream(pieces):
            shard.write(piece)
        shard.seek(0)
        yield shard


def _drained(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    yield from iter(partial(file.read, 1 << 20), b"")
    file.close()
