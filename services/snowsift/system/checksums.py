"""This module puts a checksum at the end of a derived file, so that damage is found before the file is used.

Lasting files do not need this one: a model is a ZIP, and an original's hash is in the database.
"""

import zlib
from collections.abc import Iterable, Iterator

SIZE = 4


def append(data: bytes) -> bytes:
    """Returns the data, followed by its CRC-32."""
    return b"".join(append_to_stream([data]))


def append_to_stream(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Yields the pieces, and then the CRC-32 of them all."""
    checksum = 0
    for piece in pieces:
        checksum = zlib.crc32(piece, checksum)
        yield piece
    yield checksum.to_bytes(SIZE, "little")


def is_intact(data: bytes) -> bool:
    """Tells whether the data ends with the checksum of what comes before it."""
    return len(data) > SIZE and zlib.crc32(memoryview(data)[:-SIZE]) == int.from_bytes(data[-SIZE:], "little")


def strip(data: bytes) -> bytes:
    """Returns what was given to `append`, and raises ValueError if a byte has changed since."""
    if not is_intact(data):
        raise ValueError("the file does not match its checksum")
    return data[:-SIZE]
