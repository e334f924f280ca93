"""A backup's files lie in its folder, or in an encrypted tar archive there that unpacks to such a folder."""

import hashlib
import os
import shutil
import tarfile
import tempfile
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeVar

from snowsift.errors import InvalidArgument, NotFound
from snowsift.runtime.storage.blobs import Blobs
from snowsift.runtime.storage.database import batched
from snowsift.segmentation.trained.store import FILTER_FILE
from snowsift.system import privacy
from snowsift.system.scratch import scratch_folder
from snowsift.upkeep import encryption

T = TypeVar("T")
Progress = Callable[[str, int, int], None]
MANIFEST, RECORDS, BLOBS, ARCHIVE = "manifest.json", "records.db", "blobs", "backup.tar.age"
_AT_ONCE = 8
_BATCH = 64
_SMALL_BYTES = 1 << 20


class PlainFiles:
    def __init__(self, folder: Path, progress: Progress) -> None:
        self.folder, self._progress = folder, progress
        """The folder has the records, the manifest and the paragraph filters as plain files."""

    def add_blobs(self, source: Blobs, keys: Sequence[str]) -> list[str]:
        """Copies those of the blobs that are still there, and returns their paths."""
        target = Blobs((self.folder / BLOBS).absolute().as_uri())

        def copied(key: str) -> bool:
            with suppress(NotFound):
                source.copy_to(target, key)
                return True
            return False

        return [f"{BLOBS}/{key}" for key, done in self._each(copied, keys, "Copying files").items() if done]

    def digests(self, paths: Collection[str]) -> dict[str, str]:
        """Returns the hashes of those files that can be read."""

        def digest(path: str) -> str:
            with suppress(OSError):
                return _digest(self.folder / path)
            return ""

        return {path: found for path, found in self._each(digest, paths, "Checking").items() if found}

    def finish(self, manifest: bytes) -> None:
        # Last, so that a folder without it is known to be unfinished.
        Blobs(self.folder.absolute().as_uri()).put(MANIFEST, manifest)

    def restore_blobs(self, keys: Sequence[str], target: Blobs) -> None:
        source = self.blobs
        self._each(lambda key: source.copy_to(target, key), keys, "Copying files")

    @property
    def blobs(self) -> Blobs:
        """Opens the folder's blobs, and leaves their modes as they are."""
        return Blobs((self.folder / BLOBS).absolute().as_uri(), shared=True)

    def _each(self, action: Callable[[str], T], items: Collection[str], doing: str) -> dict[str, T]:
        results = {}
        with ThreadPoolExecutor(_AT_ONCE) as threads:
            for item, result in zip(items, threads.map(action, items), strict=True):
                results[item] = result
                self._progress(doing, len(results), len(items))
        return results


class _Streamed(PlainFiles):
    """The blobs of a _Streamed backup pass by without touching a disk. Its folder is a temporary one."""

    def __init__(self, folder: Path, progress: Progress) -> None:
        super().__init__(folder, progress)
        self._passed: dict[str, str] = {}

    def digests(self, paths: Collection[str]) -> dict[str, str]:
        staged = super().digests([RECORDS])
        return {path: found for path in paths if (found := staged.get(path) or self._passed.get(path))}


class _ArchiveWriter(_Streamed):
    def __init__(self, folder: Path, progress: Progress, stream: IO[bytes]) -> None:
        super().__init__(folder, progress)
        self._stream = stream

    def add_blobs(self, source: Blobs, keys: Sequence[str]) -> list[str]:
        def if_small(key: str) -> bytes | None:
            with suppress(NotFound):
                size, chunks = source.stream(key)
                return b"".join(chunks) if size <= _SMALL_BYTES or _is_filter(key) else None
            return None

        with ThreadPoolExecutor(_AT_ONCE) as threads:
            for number, some in enumerate(batched(keys, _BATCH)):
                self._progress("Encrypting files", number * _BATCH, len(keys))
                for key, data in zip(some, threads.map(if_small, some), strict=True):
                    try:
                        size, chunks = source.stream(key) if data is None else (len(data), iter([data]))
                    except NotFound:
                        continue
                    self._add(f"{BLOBS}/{key}", size, chunks)
                    if data is not None and _is_filter(key):
                        self.blobs.put(key, data)
        return list(self._passed)

    def finish(self, manifest: bytes) -> None:
        with (self.folder / RECORDS).open("rb") as file:
            self._add(RECORDS, os.fstat(file.fileno()).st_size, iter(partial(file.read, _SMALL_BYTES), b""))
        self._add(MANIFEST, len(manifest), [manifest])
        self._stream.write(bytes(2 * tarfile.BLOCKSIZE))

    def _add(self, path: str, size: int, chunks: Iterable[bytes]) -> None:
        member, digest = tarfile.TarInfo(path), hashlib.sha256()
        member.size, member.mode, member.mtime = size, privacy.FILE_MODE, int(time.time())
        self._stream.write(member.tobuf())
        for chunk in chunks:
            digest.update(chunk)
            self._stream.write(chunk)
        self._stream.write(bytes(-size % tarfile.BLOCKSIZE))
        self._passed[path] = digest.hexdigest()


class _ArchiveReader(_Streamed):
    """An _ArchiveReader reads the archive twice: first to check all of it, and then to restore its blobs."""

    def __init__(self, folder: Path, progress: Progress, archive: Path, keys: Sequence[Any]) -> None:
        super().__init__(folder, progress)
        self._archive, self._keys = archive, keys
        with self._members("Checking") as members:
            for path, _, file in members:
                if path in (RECORDS, MANIFEST) or _is_filter(path):
                    Blobs(folder.as_uri()).put(path, file)
                    self._passed[path] = _digest(folder / path)
                else:
                    self._passed[path] = hashlib.file_digest(file, "sha256").hexdigest()

    def restore_blobs(self, keys: Sequence[str], target: Blobs) -> None:
        wanted, small = {f"{BLOBS}/{key}": key for key in keys}, {}
        with self._members("Copying files") as members, ThreadPoolExecutor(_AT_ONCE) as threads:
            for path, size, file in members:
                if path in wanted and size <= _SMALL_BYTES:
                    small[wanted[path]] = file.read()
                elif path in wanted:
                    # A bucket takes a file in one request. This copy has no name, so none can be left.
                    with tempfile.TemporaryFile() as whole:
                        shutil.copyfileobj(file, whole)
                        whole.seek(0)
                        target.put(wanted[path], whole)
                if len(small) == _BATCH:
                    list(threads.map(target.put, small, small.values()))
                    small = {}
            list(threads.map(target.put, small, small.values()))

    @contextmanager
    def _members(self, doing: str) -> Iterator[Iterator[tuple[str, int, Any]]]:
        def members() -> Iterator[tuple[str, int, Any]]:
            while member := tar.next():
                # tarfile would keep them all.
                tar.members.clear()  # type: ignore[attr-defined]
                self._progress(f"{doing} (MiB)", member.offset >> 20, size >> 20)
                if member.isfile():
                    yield member.name.removeprefix("./"), member.size, tar.extractfile(member)

        size = self._archive.stat().st_size
        try:
            with (
                self._archive.open("rb") as file,
                encryption.decrypting(file, self._keys) as plain,
                tarfile.open(fileobj=plain, mode="r|", bufsize=1 << 16) as tar,
            ):
                yield members()
        except tarfile.TarError:
            raise InvalidArgument(f"{self._archive} does not hold a backup.") from None


@contextmanager
def writing(folder: Path, recipients: Sequence[Any], progress: Progress) -> Iterator[PlainFiles]:
    if not recipients:
        yield PlainFiles(folder, progress)
        return
    draft = folder / f"{ARCHIVE}.unfinished"
    privacy.make_file(draft)
    try:
        with scratch_folder() as scratch, draft.open("wb") as file:
            with encryption.encrypting(file, recipients) as stream:
                yield _ArchiveWriter(scratch, progress, stream)
            file.flush()
            os.fsync(file.fileno())
        draft.rename(folder / ARCHIVE)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def reading(path: Path, identity: str, progress: Progress) -> Iterator[PlainFiles]:
    """Opens a backup by its folder, or an encrypted one also by its file."""
    archive = path if path.is_file() else path / ARCHIVE
    if not archive.is_file() or (path / MANIFEST).is_file():
        yield PlainFiles(path, progress)
        return
    if not identity:
        raise InvalidArgument(
            f"{archive} is taken for an encrypted backup. Give its private key in --identity or "
            "SNOWSIFT_BACKUP_IDENTITY."
        )
    with scratch_folder() as scratch:
        yield _ArchiveReader(scratch, progress, archive, encryption.identities(identity))


def _is_filter(key: str) -> bool:
    """A paragraph filter has no recorded hash, so it must be opened to be checked."""
    return key.endswith(f"/{FILTER_FILE}")


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
