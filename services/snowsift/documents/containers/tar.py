"""This module reads tar archives and compressed files as streams. No member's name is used as a path."""

import bz2
import gzip
import io
import lzma
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from snowsift.documents import formats
from snowsift.documents.article_files import wanted
from snowsift.errors import UnreadableFile

MAX_UNPACKED_BYTES = 16 * 1024**3
MAX_EXPANSION = 100
"""A file may unpack to this many times its size. Articles pack to about a tenth."""
_ALWAYS_ALLOWED = 64 * 1024**2
# tarfile skips a member by reading as many bytes as its header states, even far beyond the file's end.
_MOST_READS_AT_END = 100

_OPENERS: dict[formats.Format | None, Callable[[Path], Any]] = {
    formats.GZIP: gzip.open,
    formats.BZIP2: bz2.open,
    formats.XZ: lzma.open,
}
_DAMAGE = (tarfile.TarError, EOFError, zlib.error, lzma.LZMAError, OSError)


class _BoundedStream(io.RawIOBase):
    def __init__(self, stream: IO[bytes], packed: int) -> None:
        self._stream = stream
        self._limit = min(MAX_UNPACKED_BYTES, max(_ALWAYS_ALLOWED, MAX_EXPANSION * packed))
        self._done = self._reads_at_end = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(min(len(buffer), 1 << 20))
        self._done += len(data)
        self._reads_at_end += not data
        if self._reads_at_end > _MOST_READS_AT_END:
            raise EOFError
        if self._done > self._limit:
            raise UnreadableFile(
                f"The file unpacks to more than the limit of {MAX_EXPANSION} times its size, or of "
                f"{MAX_UNPACKED_BYTES // 1024**3} GiB. Unpack it, and give the articles that it holds.",
                reason="ARCHIVE_TOO_LARGE",
            )
        buffer[: len(data)] = data
        return len(data)


@contextmanager
def decompressed(path: Path) -> Iterator[IO[bytes]]:
    """Gives the file's content, whether or not it is compressed."""
    with path.open("rb") as file:
        opener = _OPENERS.get(formats.by_content(file.read(8)))
    with opener(path) if opener else path.open("rb") as stream:
        try:
            yield io.BufferedReader(_BoundedStream(stream, path.stat().st_size))
        except _DAMAGE:
            raise UnreadableFile(
                "The archive is damaged or cut short. Copy or download it again.", reason="FILE_DAMAGED"
            ) from None


def members(path: Path, name: str, most: int) -> Iterator[tuple[str, int, bytes]]:
    """Yields the name, size and content of each article. A member over `most` bytes gets no content."""
    names: list[str] = []
    # What lies before any damage is still read, and the second pass reports it.
    with decompressed(path) as stream, suppress(*_DAMAGE):
        names.extend(member.name for member, _ in _files(stream))
    chosen = wanted(names, name)
    with decompressed(path) as stream:
        for member, archive in _files(stream):
            if member.name in chosen and (content := archive.extractfile(member)):
                data = content.read() if member.size <= most else b""
                yield member.name.removeprefix("./"), member.size, data


def _files(stream: IO[bytes]) -> Iterator[tuple[tarfile.TarInfo, tarfile.TarFile]]:
    with tarfile.open(fileobj=stream, mode="r|", errors="replace", tarinfo=_StrictTarInfo) as archive:
        yield from ((member, archive) for member in archive if member.isfile())


class _StrictTarInfo(tarfile.TarInfo):
    """This refuses a header that is cut short or garbled, which the library takes for the archive's end."""

    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> Any:
        try:
            return super().frombuf(buf, encoding, errors)
        except tarfile.HeaderError:
            if buf != bytes(tarfile.BLOCKSIZE):
                raise tarfile.ReadError from None
            raise

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Any:
        try:
            return super().fromtarfile(archive)
        except (ValueError, IndexError, RecursionError):
            # A number in an extended header is garbled, or such headers never end.
            raise tarfile.ReadError from None
