"""This module stores originals, shards and models in a folder or an S3-compatible bucket."""

import hashlib
import io
import mmap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import IO
from urllib.parse import unquote, urlsplit

from obstore.exceptions import BaseError, NotFoundError, PermissionDeniedError
from obstore.store import LocalStore, S3Store

from snowsift.errors import FailedPrecondition, InvalidArgument, NotFound, Unavailable
from snowsift.runtime.storage import buckets
from snowsift.runtime.storage.blob_folder import BlobFolder, is_partial
from snowsift.runtime.storage.copies import SharedCopies
from snowsift.system.scratch import scratch_folder

MISSING, DAMAGED = "BLOB_MISSING", "BLOB_DAMAGED"
_REQUESTS_AT_ONCE = 16
_SHARED_BYTES = 64 * 1024


class Blobs:
    """Blobs are bytes stored by key.

    The URL is `file:///FOLDER` or `s3://[KEY:SECRET@]BUCKET[/PREFIX][?endpoint=URL&region=NAME]`.
    """

    def __init__(self, url: str, *, shared: bool = False) -> None:
        """A folder and its files are private, unless it is `shared` with other users, as an inbox is."""
        parts = urlsplit(url)
        self.folder = Path(unquote(parts.path)) if parts.scheme == "file" else None
        self._bucket = parts.hostname if parts.scheme == "s3" else None
        self._store: LocalStore | S3Store
        self._files: BlobFolder | None = None
        self._copies = SharedCopies()
        if self.folder:
            with self._translated():
                self._files = BlobFolder(self.folder, shared=shared)
                self._store = LocalStore(self.folder)
        elif parts.scheme == "s3":
            self._store = buckets.open_bucket(parts)
        else:
            raise InvalidArgument("A blob store's URL must start with file:// or s3://.")

    def put(self, key: str, data: bytes | IO[bytes]) -> None:
        """Writes a blob whole or not at all. It is durable on return."""
        with self._translated():
            if self._files:
                self._files.put(key, data)
            else:
                # In one request: a bucket keeps the parts of a multipart upload that is cut off, unlisted.
                self._store.put(key, _buffer(data), use_multipart=False)

    def put_new(self, blobs: Mapping[str, bytes]) -> None:
        """Writes small blobs, durably. A crash may cut one short, so no record may name them yet."""
        if self._files:
            with self._translated():
                self._files.put_new(blobs)
            return
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as requests:
            list(requests.map(self.put, blobs, blobs.values()))

    def get(self, key: str) -> bytes:
        with self._translated():
            return bytes(self._store.get(key).bytes())

    def find(self, key: str) -> bytes | None:
        """Returns a blob, or None if it is missing."""
        with suppress(NotFound):
            return self.get(key)
        return None

    def get_each(self, keys: Sequence[str]) -> list[bytes | None]:
        """Returns many small blobs, with None for one that is missing. The keys must be Snowsift's own."""
        if not self.folder:
            with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as requests:
                return list(requests.map(self.find, keys))
        # The library takes several times as long as the file system to read a small file.
        with self._translated():
            return [_read(f"{self.folder}/{key}") for key in keys]

    def chunks(self, key: str) -> Iterator[bytes]:
        yield from self.stream(key)[1]

    def stream(self, key: str) -> tuple[int, Iterator[bytes]]:
        """Returns a blob's size and its chunks, which agree even if it is replaced meanwhile."""

        def chunks() -> Iterator[bytes]:
            with self._translated():
                yield from map(bytes, reply.stream(min_chunk_size=1 << 20))

        with self._translated():
            reply = self._store.get(key)
        return reply.meta["size"], chunks()

    def size(self, key: str) -> int:
        with self._translated():
            return self._store.head(key)["size"]

    def sha256(self, key: str) -> str:
        digest = hashlib.sha256()
        for chunk in self.chunks(key):
            digest.update(chunk)
        return digest.hexdigest()

    def keys(self, folder: str) -> list[str]:
        return [key for key, _ in self.files(folder) if not is_partial(key)]

    def files(self, folder: str) -> Iterator[tuple[str, float]]:
        """Yields the key of each file under a folder and the time of its writing, partial files too."""
        with self._translated():
            if self._files:
                yield from self._files.files(folder.strip("/"))
                return
            for entries in self._store.list(folder or None, chunk_size=1000):
                yield from ((entry["path"], entry["last_modified"].timestamp()) for entry in entries)

    def delete(self, keys: Iterable[str]) -> None:
        """Removes those of the blobs that exist."""
        for key in keys:
            with suppress(NotFound), self._translated():
                (self._files or self._store).delete(key)

    def delete_folder(self, folder: str, *, before: str = "") -> None:
        """Removes all that is under a folder, partial files too.

        With `before`, it removes only the files whose own names sort before that.
        """
        if not folder.strip("/"):
            raise ValueError("the blob store itself is not a folder to delete")
        self.delete([key for key, _ in self.files(folder) if not before or key.rpartition("/")[2] < before])
        if self._files:
            self._files.remove_empty_folders(folder)

    def copy_to(self, other: "Blobs", key: str) -> None:
        with self.local_path(key) as path, self._translated(), path.open("rb") as file:
            other.put(key, file)

    @contextmanager
    def local_path(self, key: str, sha256: str = "") -> Iterator[Path]:
        """Gives a file to read the blob from. A bucket's is copied, and the copy removed afterwards.

        With `sha256`, a blob that has another hash is refused, and the many tasks that read a long file share
        one copy.
        """
        if self.folder:
            self.size(key)
            path = self.folder / key
            if sha256:
                with self._translated():
                    status = path.stat()
                    _check(_digest(path, status.st_size, status.st_ctime_ns), sha256)
            yield path
            return
        copy = partial(self._copy, key, sha256)
        # The size is asked for each time, so that no copy serves once its blob is deleted.
        is_shared = bool(sha256) and self.size(key) > _SHARED_BYTES
        with self._copies.use(f"{key} {sha256}", copy) if is_shared else copy() as path:
            yield path

    @contextmanager
    def _copy(self, key: str, sha256: str) -> Iterator[Path]:
        with scratch_folder() as folder:
            digest = hashlib.sha256()
            with self._translated(), (folder / "blob").open("wb") as copy:
                for chunk in self.chunks(key):
                    copy.write(chunk)
                    digest.update(chunk)
            _check(digest.hexdigest(), sha256)
            yield folder / "blob"

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError) as error:
            if isinstance(error, FileNotFoundError | NotFoundError) and buckets.is_missing_file(error):
                raise NotFound("A file is missing from the blob store.", reason=MISSING) from None
            if self._bucket and isinstance(error, BaseError | FileNotFoundError):
                raise buckets.outage(self._bucket, error) from None
            if isinstance(error, PermissionError | PermissionDeniedError):
                raise Unavailable("The blob store refuses access. Check its permissions.") from None
            cause = getattr(error, "strerror", None) or "it may be full"
            where = "The temporary folder" if self._bucket else "The blob store"
            raise Unavailable(f"{where} cannot be used: {cause}.") from error


def _buffer(data: bytes | IO[bytes]) -> bytes | memoryview:
    """Returns the rest of a file, mapped where it can be, so that a large one takes no memory of its own."""
    if isinstance(data, bytes):
        return data
    try:
        data.flush()
        return memoryview(mmap.mmap(data.fileno(), 0, access=mmap.ACCESS_READ))[data.tell() :]
    except (OSError, ValueError):
        return data.read()


@lru_cache(maxsize=64)
def _digest(path: Path, _size: int, _change_time: int) -> str:
    """Returns a file's hash, which is kept until the file changes, since many tasks read a long file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _check(actual: str, recorded: str) -> None:
    if recorded and actual != recorded:
        raise FailedPrecondition(
            "The stored file is damaged: it is not the one that was imported. Import the same file again.",
            reason=DAMAGED,
        )


def _read(path: str) -> bytes | None:
    try:
        with io.FileIO(path) as file:
            return file.readall()
    except FileNotFoundError:
        return None
