"""This module stores originals, shards and models in a folder or an S3-compatible bucket."""

import hashlib
import io
import mmap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import lru_cache, partial
from pathlib import Path
from typing import IO, Any
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from obstore.exceptions import BaseError, NotFoundError, PermissionDeniedError, UnauthenticatedError
from obstore.store import LocalStore, S3Store

from snowsift.errors import FailedPrecondition, InvalidArgument, NotFound, Unavailable
from snowsift.runtime.storage.blob_folder import BlobFolder, is_partial
from snowsift.runtime.storage.copies import SharedCopies
from snowsift.system.scratch import scratch_folder

MISSING, DAMAGED = "BLOB_MISSING", "BLOB_DAMAGED"
# The library follows HTTP_PROXY and its kin unless it is given a proxy, so it gets one that no host uses.
_NO_PROXY = {"proxy_url": "http://unused.invalid", "proxy_excludes": "*,0.0.0.0/0,::/0"}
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
        self._store: LocalStore | S3Store
        self._files: BlobFolder | None = None
        self._copies = SharedCopies()
        if self.folder:
            with _translated():
                self._files = BlobFolder(self.folder, shared=shared)
                self._store = LocalStore(self.folder)
        elif parts.scheme == "s3":
            self._store = _bucket(parts)
        else:
            raise InvalidArgument("A blob store's URL must start with file:// or s3://.")

    def put(self, key: str, data: bytes | IO[bytes]) -> None:
        """Writes a blob whole or not at all. It is durable on return."""
        with _translated():
            if self._files:
                self._files.put(key, data)
            else:
                # In one request: a bucket keeps the parts of a multipart upload that is cut off, unlisted.
                self._store.put(key, _buffer(data), use_multipart=False)

    def put_new(self, blobs: Mapping[str, bytes]) -> None:
        """Writes small blobs, durably. A crash may cut one short, so no record may name them yet."""
        if self._files:
            with _translated():
                self._files.put_new(blobs)
            return
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as requests:
            list(requests.map(self.put, blobs, blobs.values()))

    def get(self, key: str) -> bytes:
        with _translated():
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
        with _translated():
            return [_read(f"{self.folder}/{key}") for key in keys]

    def chunks(self, key: str) -> Iterator[bytes]:
        with _translated():
            for chunk in self._store.get(key).stream(min_chunk_size=1 << 20):
                yield bytes(chunk)

    def size(self, key: str) -> int:
        with _translated():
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
        with _translated():
            if self._files:
                yield from self._files.files(folder.strip("/"))
                return
            for entries in self._store.list(folder or None, chunk_size=1000):
                yield from ((entry["path"], entry["last_modified"].timestamp()) for entry in entries)

    def delete(self, keys: Iterable[str]) -> None:
        """Removes those of the blobs that exist."""
        for key in keys:
            with suppress(NotFound), _translated():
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
        with self.local_path(key) as path, _translated(), path.open("rb") as file:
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
                with _translated():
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
            with _translated(), (folder / "blob").open("wb") as copy:
                for chunk in self.chunks(key):
                    copy.write(chunk)
                    digest.update(chunk)
            _check(digest.hexdigest(), sha256)
            yield folder / "blob"


def _bucket(url: SplitResult) -> S3Store:
    config: dict[str, Any] = dict(parse_qsl(url.query))
    if url.username:
        config |= {"access_key_id": unquote(url.username), "secret_access_key": unquote(url.password or "")}
    options: Any = {"allow_http": True, "connect_timeout": timedelta(seconds=3), "timeout": "10m"}
    proxy = config.pop("proxy_url", "")
    return S3Store(
        url.hostname,
        prefix=unquote(url.path).strip("/") or None,
        client_options=options | ({"proxy_url": proxy} if proxy else _NO_PROXY),
        # Callers and the job runner retry. The library's own three minutes would outlast their deadlines.
        retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=5)},
        **config,
    )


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


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, NotFoundError):
        raise NotFound("A file is missing from the blob store.", reason=MISSING) from None
    except (PermissionError, PermissionDeniedError, UnauthenticatedError):
        raise Unavailable("The blob store refuses access. Check its keys or permissions.") from None
    except (BaseError, OSError) as error:
        raise Unavailable("The blob store cannot be reached, or is full.") from error
