"""Tar archives and compressed files, read as streams. No member's name is ever used as a path."""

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

from snowsift.documents.article_files import wanted
from snowsift.errors import UnreadableFile

MAX_UNPACKED_BYTES = 16 * 1024**3
MAX_EXPANSION = 100
"""Times the packed size. Articles pack to about a tenth."""
_ALWAYS_ALLOWED = 64 * 1024**2
# tarfile skips a member by reading as many bytes as its header states, even far beyond the file's end.
_MOST_READS_AT_END = 100

_OPENERS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_DAMAGE = (tarfile.TarError, EOFError, zlib.error, lzma.LZMAError, OSError)


class _Bounded(io.RawIOBase):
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
def unpacked(path: Path) -> Iterator[IO[bytes]]:
    """The file's content, whether or not it is compressed."""
    with path.open("rb") as file:
        head = file.read(8)
    opener = next((opener for start, opener in _OPENERS.items() if head.startswith(start)), None)
    with opener(path) if opener else path.open("rb") as stream, _naming_damage():
        yield io.BufferedReader(_Bounded(stream, path.stat().st_size))


def is_tar(head: bytes) -> bool:
    return head[257:263] in (b"ustar\0", b"ustar ")


def members(path: Path, name: str, most: int) -> Iterator[tuple[str, int, bytes]]:
    """The name, size and content of each member that may be an article. One above `most` has no content."""
    names: list[str] = []
    # What lies before any damage is still read, and the second pass reports it.
    with unpacked(path) as stream, suppress(*_DAMAGE):
        names.extend(member.name for member, _ in _files(stream))
    chosen = wanted(names, name)
    with unpacked(path) as stream:
        for member, archive in _files(stream):
            if member.name in chosen and (content := archive.extractfile(member)):
                yield (
                    member.name.removeprefix("./"),
                    member.size,
                    content.read() if member.size <= most else b"",
                )


def _files(stream: IO[bytes]) -> Iterator[tuple[tarfile.TarInfo, tarfile.TarFile]]:
    with tarfile.open(fileobj=stream, mode="r|", errors="replace", tarinfo=_Whole) as archive:
        yield from ((member, archive) for member in archive if member.isfile())


class _Whole(tarfile.TarInfo):
    """The library takes a header that is cut short or garbled for the archive's end."""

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


@contextmanager
def _naming_damage() -> Iterator[None]:
    try:
        yield
    except _DAMAGE:
        raise UnreadableFile(
            "The archive is damaged or cut short. Copy or download it again.", reason="FILE_DAMAGED"
        ) from None
