"""Makes files and folders that only their owner can open, whatever the umask."""

import os
import stat
from contextlib import suppress
from pathlib import Path

FILE_MODE, FOLDER_MODE = 0o600, 0o700
_OTHERS = 0o077


def make_folder(folder: Path) -> None:
    """Makes a private folder, or restricts the one that exists."""
    folder.mkdir(FOLDER_MODE, parents=True, exist_ok=True)
    restrict(folder)


def restrict(path: Path) -> bool:
    """Takes away the access of everyone but the owner, and returns whether they had any.

    A folder that all users share, such as /tmp, stays as it is. So does a path of another owner, such as a
    mounted volume. What Snowsift puts in those is private by its own mode.
    """
    with suppress(OSError):
        status = path.stat()
        if status.st_mode & _OTHERS and not status.st_mode & stat.S_ISVTX and status.st_uid == os.geteuid():
            path.chmod(stat.S_IMODE(status.st_mode) & ~_OTHERS)
            return True
    return False


def restrict_tree(folder: Path) -> None:
    """Restricts a folder, and all that it holds if the folder itself was open to others."""
    if restrict(folder):
        for parent, folders, files in os.walk(folder):
            for path in (Path(parent, name) for name in (*folders, *files)):
                if not path.is_symlink():
                    restrict(path)


def make_file(path: Path) -> None:
    """Makes an empty private file, or restricts the one that exists without opening it."""
    # Closing a descriptor of an SQLite file would drop this process's locks on it.
    try:
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, FILE_MODE))
    except FileExistsError:
        restrict(path)


def write_file(path: Path, data: bytes) -> None:
    """Writes a private file. The path may also be a pipe or a device, whose mode stays."""
    if path.is_file():
        restrict(path)
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, FILE_MODE)) as file:
        file.write(data)
