"""This module makes private temporary folders that do not outlast a killed process."""

import os
import secrets
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = "snowsift-scratch-"
# Its input is a pipe that only the owner holds, so `read` returns when the owner has ended, in whatever way.
_REMOVER = 'read -r _; rm -rf -- "$0"*'
_starting = threading.Lock()
_removers: dict[tuple[int, str], tuple[str, subprocess.Popen[bytes] | None]] = {}


@contextmanager
def scratch_folder() -> Iterator[Path]:
    from filelock import FileLock

    with (
        tempfile.TemporaryDirectory(prefix=_own_prefix()) as name,
        FileLock(Path(name, "lock"), thread_local=False),
    ):
        # Made only once the lock is held, so a folder that has it and is unlocked has lost its owner.
        folder = Path(name, "files")
        folder.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def sweep() -> None:
    """Removes the folders of processes that were killed together with their remover, as by a power cut."""
    with suppress(OSError):
        for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
            _remove_if_abandoned(folder)


def _remove_if_abandoned(folder: Path) -> None:
    from filelock import FileLock

    # A lock that is held and a folder of another user both raise OSError.
    with suppress(OSError):
        if (folder / "files").is_dir() and not folder.is_symlink():
            with FileLock(folder / "lock", timeout=0):
                shutil.rmtree(folder)


def _own_prefix() -> str:
    """Returns how this process's folders begin. The first call starts the shell that removes them."""
    owner = (os.getpid(), tempfile.gettempdir())
    with _starting:
        if owner not in _removers:
            sweep()
            prefix, remover = f"{_PREFIX}{secrets.token_hex(8)}-", None
            with suppress(OSError):
                remover = subprocess.Popen(
                    ["/bin/sh", "-c", _REMOVER, str(Path(owner[1], prefix))],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    cwd="/",
                    env={"PATH": os.defpath},
                    start_new_session=True,
                )
            _removers[owner] = prefix, remover
        return _removers[owner][0]
