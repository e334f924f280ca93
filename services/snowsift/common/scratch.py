"""Private temporary folders that do not outlast a killed process for long."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

_PREFIX = "snowsift-scratch-"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    from filelock import FileLock

    _sweep_once()
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX) as name,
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
    """Removes the files that killed processes left behind."""
    from filelock import FileLock

    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        # A lock that is held and a folder of another user both raise OSError.
        with suppress(OSError):
            if (folder / "files").is_dir() and not folder.is_symlink():
                with FileLock(folder / "lock", timeout=0):
                    shutil.rmtree(folder)


_sweep_once = cache(sweep)
