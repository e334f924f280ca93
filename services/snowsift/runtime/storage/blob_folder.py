"""Writes, lists and deletes the files of a blob store that is a folder."""

import ctypes
import io
import os
import re
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO

from snowsift.errors import InvalidArgument
from snowsift.system import privacy

_PARTIAL = re.compile(r"#\d+$")
_TRIES = 5
_FEW_FILES = 16
_SYNC_FILE_SYSTEM = getattr(ctypes.CDLL(None, use_errno=True), "syncfs", None)


def is_partial(key: str) -> bool:
    """Returns whether the key names a file that is being written, or whose writer was killed."""
    return bool(_PARTIAL.search(key))


class BlobFolder:
    def __init__(self, root: Path, *, shared: bool) -> None:
        self._root = root
        self._file_mode, self._folder_mode = (
            (0o666, 0o777) if shared else (privacy.FILE_MODE, privacy.FOLDER_MODE)
        )
        if shared:
            root.mkdir(parents=True, exist_ok=True)
        else:
            privacy.make_folder(root)
            privacy.restrict_tree(root / "corpora")

    def put(self, key: str, data: bytes | IO[bytes]) -> None:
        """Writes a partial file, and renames it once it is on disk."""
        path = self._path(key)
        partial = path.with_name(f"{path.name}#{secrets.randbelow(10**9)}")
        changed = [path.parent]
        try:
            with os.fdopen(self._create(partial, changed), "wb") as file:
                if isinstance(data, bytes):
                    file.write(data)
                else:
                    shutil.copyfileobj(data, file)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        except BaseException:
            with suppress(OSError):
                partial.unlink()
            raise
        for folder in changed:
            # A deletion may have taken the file and its folder already.
            with suppress(FileNotFoundError):
                _sync(folder)

    def put_new(self, files: Mapping[str, bytes]) -> None:
        """Writes files in place, and then waits for the disk once. That flushes other writes too."""
        if not _SYNC_FILE_SYSTEM or len(files) <= _FEW_FILES:
            for key, data in files.items():
                self.put(key, data)
            return
        # It is opened first, since the call reports only the failures that come later.
        root = os.open(self._root, os.O_RDONLY)
        try:
            for key, data in files.items():
                with io.FileIO(self._create(self._path(key), []), "wb") as file:
                    if file.write(data) != len(data):
                        raise OSError("the disk is full")
            if _SYNC_FILE_SYSTEM(root):
                raise OSError(ctypes.get_errno(), "the files were not written")
        finally:
            os.close(root)

    def files(self, folder: str) -> Iterator[tuple[str, float]]:
        """Yields the key and the time of each file under a folder, partial ones too."""
        try:
            entries = list(os.scandir(self._path(folder) if folder else self._root))
        except (FileNotFoundError, NotADirectoryError):
            return
        for entry in entries:
            key = f"{folder}/{entry.name}" if folder else entry.name
            if entry.is_dir():
                yield from self.files(key)
            else:
                with suppress(FileNotFoundError):
                    yield key, entry.stat().st_mtime

    def delete(self, key: str) -> None:
        """Removes a file, and the folders that this leaves empty."""
        path = self._path(key)
        path.unlink(missing_ok=True)
        self._remove_empty(path.parent)

    def remove_empty_folders(self, folder: str) -> None:
        for parent, _, _ in os.walk(self._path(folder), topdown=False):
            self._remove_empty(Path(parent))

    def _remove_empty(self, folder: Path) -> None:
        with suppress(OSError):
            while folder != self._root:
                folder.rmdir()
                folder = folder.parent

    def _create(self, path: Path, changed: list[Path]) -> int:
        """Opens a new file. A deletion can remove its folder while that is empty, so this tries again."""
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        for _ in range(_TRIES):
            with suppress(FileNotFoundError):
                self._make_folders(path.parent, changed)
                return os.open(path, flags, self._file_mode)
        raise OSError("the folder keeps disappearing")

    def _make_folders(self, folder: Path, changed: list[Path]) -> None:
        """Makes a folder and its parents, and adds to `changed` those that get a new entry."""
        if not folder.is_dir():
            self._make_folders(folder.parent, changed)
            with suppress(FileExistsError):
                folder.mkdir(self._folder_mode)
            changed.append(folder.parent)

    def _path(self, key: str) -> Path:
        parts = key.strip("/").split("/")
        if {"", ".", ".."} & set(parts):
            raise InvalidArgument("A blob's key must be a path inside the blob store.")
        return self._root.joinpath(*parts)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
