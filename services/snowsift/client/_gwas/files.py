"""This module checks the files of a GWAS call, and sends them as a stream."""

import os
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from snowsift.errors import InvalidArgument, UnreadableFile
from snowsift.limits import MAX_GWAS_UPLOAD_BYTES, check_file_size
from snowsift.runtime.rpc.uploading import CHUNK_BYTES
from snowsift.v1 import gwas_pb2 as pb

T = TypeVar("T")

Files = str | Path | Sequence[str | Path]
SendProgress = Callable[[int, int], None]
"""A SendProgress is told how many files have been sent, and of how many."""
_Roles = Sequence[tuple["pb.GwasFilePiece.Role.ValueType", Files]]


@dataclass(frozen=True)
class CuratedFiles:
    """CuratedFiles are articles, and the tables that curators made from them. Each field takes paths.

    Attributes:
        articles: JATS, BioC, PDF or text files, or tar archives of them.
        studies: The GWAS Catalog's table of studies.
        ancestry: Its table of ancestries. Without it, the files teach traits alone.
        trait_mappings: Curated traits with their ontology terms.
        synonyms: The terms' synonyms.
    """

    articles: Files = ()
    studies: Files = ()
    ancestry: Files = ()
    trait_mappings: Files = ()
    synonyms: Files = ()

    @property
    def roles(self) -> _Roles:
        piece = pb.GwasFilePiece
        return [
            (piece.ROLE_STUDIES, self.studies),
            (piece.ROLE_ANCESTRY, self.ancestry),
            (piece.ROLE_TRAIT_MAPPINGS, self.trait_mappings),
            (piece.ROLE_SYNONYMS, self.synonyms),
            (piece.ROLE_ARTICLES, self.articles),
        ]


def sendable_size(path: Path) -> int:
    """Returns a file's size. If it cannot be sent, raises an UnreadableFile that does not name it."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableFile("It is not a file.", reason="FILE_NOT_OPENED")
        path.open("rb").close()
    except OSError as error:
        raise UnreadableFile(f"{error.strerror}.", reason="FILE_NOT_OPENED") from None
    check_file_size(status.st_size)
    return status.st_size


def request_stream(header: T, roles: _Roles, sent: SendProgress | None = None) -> Callable[[], Iterator[T]]:
    """Checks the files now, and gives a function that makes the stream anew for each try."""
    files = []
    for role, given in roles:
        for path in map(Path, [given] if isinstance(given, str | Path) else given):
            name = os.fsencode(path).decode(errors="backslashreplace")[-1000:]
            try:
                size = sendable_size(path)
            except UnreadableFile as error:
                raise UnreadableFile(f"{name}: {error.message}", reason=error.reason) from None
            files.append((path, pb.GwasFilePiece(file_name=name, role=role, size_bytes=size)))
    if sum(first.size_bytes for _, first in files) > MAX_GWAS_UPLOAD_BYTES:
        limit = f"{MAX_GWAS_UPLOAD_BYTES >> 30} GiB"
        raise InvalidArgument(f"The files of one call may have up to {limit}.", reason="FILE_TOO_LARGE")
    if hasattr(header, "file_count"):
        header.file_count = len(files)
    request: Callable[..., T] = type(header)

    def stream() -> Iterator[T]:
        yield header
        for done, (path, first) in enumerate(files, 1):
            yield request(piece=first)
            # A file that fails now arrives short, and the server says so by its name.
            with suppress(OSError), path.open("rb") as file:
                while chunk := file.read(CHUNK_BYTES):
                    yield request(piece=pb.GwasFilePiece(chunk=chunk))
            if sent:
                sent(done, len(files))

    return stream
