"""This module reads a sender's file from their inbox, and refuses any path outside it."""

import hashlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from snowsift.corpus.intake.message import IntakeMessage
from snowsift.errors import InvalidArgument, NotFound, os_errors_as
from snowsift.runtime.storage.blobs import Blobs


def open_file(inbox: Blobs, message: IntakeMessage) -> tuple[int, Iterator[bytes]]:
    """Returns the file's size and its chunks, which raise at the end if the message gave another hash."""
    if inbox.folder:
        path = _inside(inbox.folder, message.path)
        return path.stat().st_size, _verified(_read(path), message.sha256)
    try:
        return inbox.size(message.path), _verified(inbox.chunks(message.path), message.sha256)
    except NotFound:
        raise _missing() from None


def _inside(folder: Path, relative: str) -> Path:
    try:
        path = (folder / relative).resolve()
        if not path.is_relative_to(folder.resolve()):
            raise InvalidArgument("The path is a link to a place outside the inbox.")
        if path.is_file():
            return path
    except (OSError, RuntimeError):
        pass
    raise _missing()


def _read(path: Path) -> Iterator[bytes]:
    with os_errors_as(InvalidArgument, "The file cannot be read"), path.open("rb") as file:
        yield from iter(partial(file.read, 1 << 20), b"")


def _verified(chunks: Iterator[bytes], sha256: str | None) -> Iterator[bytes]:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
        yield chunk
    if sha256 and digest.hexdigest() != sha256.lower():
        raise InvalidArgument("The file's SHA-256 is not the message's. Is it still being written?")


def _missing() -> NotFound:
    return NotFound("The inbox has no file at this path. Put the file there, then send the message again.")
