"""Originals, shards and models, in a folder or an S3-compatible bucket."""

import io
import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import IO, Any
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from obstore.exceptions import BaseError, NotFoundError, PermissionDeniedError, UnauthenticatedError
from obstore.store import LocalStore, S3Store

from snowsift.common.errors import InvalidArgument, NotFound, Unavailable

_REQUESTS_AT_ONCE = 16


class Blobs:
    """Bytes by key, at `file:///FOLDER` or `s3://[KEY:SECRET@]BUCKET[/PREFIX][?endpoint=URL&region=NAME]`."""

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        self.folder = Path(unquote(parts.path)) if parts.scheme == "file" else None
        self._store: LocalStore | S3Store
        if self.folder:
            with _translated():
                self._store = LocalStore(self.folder, mkdir=True)
        elif parts.scheme == "s3":
            self._store = _bucket(parts)
        else:
            raise InvalidArgument("A blob store's URL must start with file:// or s3://.")

    def put(self, key: str, data: bytes | IO[bytes]) -> None:
        """Writes a blob whole or not at all. It is durable on return."""
        with _translated():
            self._store.put(key, data)
            if self.folder:
                _sync(self.folder / key)
                _sync((self.folder / key).parent)

    def get(self, key: str) -> bytes:
        with _translated():
            return bytes(self._store.get(key).bytes())

    def get_each(self, keys: Sequence[str]) -> list[bytes | None]:
        """Many small blobs, with None for one that is missing. The keys must be Snowsift's own."""

        def get(key: str) -> bytes | None:
            with suppress(NotFound):
                return self.get(key)
            return None

        if not self.folder:
            with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as requests:
                return list(requests.map(get, keys))
        # The library takes several times as long as the file system to read a small file.
        with _translated():
            return [_read(f"{self.folder}/{key}") for key in keys]

    def chunks(self, key: str) -> Iterator[bytes]:
        with _translated():
            for chunk in self._store.get(key).stream(min_chunk_size=1 << 20):
                yield bytes(chunk)

    def size(self, key: str) -> int:
        with _translated():
            return self._store.head(key)["size"]

    def keys(self, folder: str) -> list[str]:
        with _translated():
            return [entry["path"] for entry in self._store.list(folder or None).collect()]

    def delete(self, keys: Iterable[str]) -> None:
        """Removes those of the blobs that exist."""
        for key in keys:
            with suppress(NotFound), _translated():
                self._store.delete(key)

    def copy_to(self, other: "Blobs", key: str) -> None:
        with self.local_path(key) as path, _translated(), path.open("rb") as file:
            other.put(key, file)

    @contextmanager
    def local_path(self, key: str) -> Iterator[Path]:
        """A file to read the blob from. A bucket's is copied, and the copy removed afterwards."""
        if self.folder:
            self.size(key)
            yield self.folder / key
            return
        with tempfile.NamedTemporaryFile(prefix="snowsift-") as copy:
            copy.writelines(self.chunks(key))
            copy.flush()
            yield Path(copy.name)


def _bucket(url: SplitResult) -> S3Store:
    config: dict[str, Any] = dict(parse_qsl(url.query))
    if url.username:
        config |= {"access_key_id": unquote(url.username), "secret_access_key": unquote(url.password or "")}
    return S3Store(
        url.hostname,
        prefix=unquote(url.path).strip("/") or None,
        client_options={"allow_http": True, "connect_timeout": timedelta(seconds=3), "timeout": "10m"},
        # Callers and the job runner retry. The library's own three minutes would outlast their deadlines.
        retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=5)},
        **config,
    )


def _read(path: str) -> bytes | None:
    try:
        with io.FileIO(path) as file:
            return file.readall()
    except FileNotFoundError:
        return None


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, NotFoundError):
        raise NotFound("A file is missing from the blob store.", reason="BLOB_MISSING") from None
    except (PermissionError, PermissionDeniedError, UnauthenticatedError):
        raise Unavailable("The blob store refuses access. Check its keys or permissions.") from None
    except (BaseError, OSError) as error:
        raise Unavailable("The blob store cannot be reached, or is full.") from error
