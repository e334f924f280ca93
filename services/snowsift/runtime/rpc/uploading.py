"""This module sends and receives files as streams of chunks."""

import io
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from snowsift.errors import InvalidArgument, UnreadableFile, os_errors_as
from snowsift.limits import MAX_MODEL_BYTES, check_file_size
from snowsift.v1.corpus_pb2 import ImportDocumentRequest
from snowsift.v1.inference_pb2 import PredictFileRequest
from snowsift.v1.ocr_pb2 import ReadFileRequest

T = TypeVar("T")
R = TypeVar("R", ImportDocumentRequest, PredictFileRequest, ReadFileRequest)
CHUNK_BYTES = 1 << 20


class InMemory(NamedTuple):
    """InMemory is a file that is not on disk."""

    name: str
    content: bytes


Sendable = str | Path | InMemory


def chunks_of(data: bytes) -> Iterator[bytes]:
    """Yields the data in chunks. Empty data gives one empty chunk."""
    return (data[start : start + CHUNK_BYTES] for start in range(0, max(1, len(data)), CHUNK_BYTES))


def model_file(chunks: Iterable[bytes]) -> bytes:
    data = bytearray()
    for chunk in chunks:
        data += chunk
        if len(data) > MAX_MODEL_BYTES:
            raise InvalidArgument("A model's file may have up to 1 GiB.", reason="FILE_TOO_LARGE")
    return bytes(data)


def upload(path: Sendable, header: R, call: Callable[[Iterator[R]], T]) -> T:
    """Gives `call` the header, with the file's name and size, and then the file's bytes."""
    name = path.name if isinstance(path, InMemory) else Path(path).name
    header.file_name = os.fsencode(name).decode(errors="replace")
    failures: list[OSError] = []
    unreadable = os_errors_as(UnreadableFile, "The file cannot be read", "FILE_NOT_OPENED")
    with (
        unreadable,
        io.BytesIO(path.content) if isinstance(path, InMemory) else Path(path).open("rb") as file,
    ):
        size = len(path.content) if isinstance(path, InMemory) else os.fstat(file.fileno()).st_size
        if isinstance(header, ImportDocumentRequest):
            # The server refuses a file that is too large at once, and lists it as unreadable.
            header.size_bytes = size
        else:
            check_file_size(size)

        def stream() -> Iterator[R]:
            yield header
            # gRPC reads this on its own thread, even after the call has ended and the file is closed.
            with suppress(ValueError):
                try:
                    while chunk := file.read(CHUNK_BYTES):
                        yield type(header)(chunk=chunk)
                except OSError as error:
                    failures.append(error)

        try:
            return call(stream())
        finally:
            if failures:
                raise failures[0]
