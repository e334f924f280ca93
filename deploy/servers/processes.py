"""Finds a detached process again, and ends it with everything it started."""

import json
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


def record(pid: int, file: Path) -> None:
    draft = file.with_suffix(".new")
    draft.write_text(json.dumps({"pid": pid, "created": _created(psutil.Process(pid))}))
    draft.replace(file)


def find(file: Path) -> psutil.Process | None:
    """Returns the recorded process while it lives, and never another that has since been given its pid."""
    with suppress(FileNotFoundError, psutil.NoSuchProcess):
        recorded = json.loads(file.read_text())
        process = psutil.Process(recorded["pid"])
        if _created(process) == recorded["created"] and _alive(process):
            return process
    return None


def tree(process: psutil.Process) -> list[psutil.Process]:
    """Returns the process and its descendants. Its group would not do, as PostgreSQL's children leave it."""
    try:
        return [process, *process.children(recursive=True)]
    except psutil.NoSuchProcess:
        return []


def kill(roots: Iterable[psutil.Process]) -> None:
    """Sends SIGKILL to these processes and their descendants, and returns when all have gone."""
    # Frozen first, so that none forks a child that is missed, or reacts to the death of another.
    frozen: set[psutil.Process] = set()
    pending = set(roots)
    while pending:
        for process in pending:
            with suppress(psutil.NoSuchProcess):
                process.suspend()
        frozen |= pending
        pending = {member for process in pending for member in tree(process)} - frozen
    for process in frozen:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    if not wait(frozen, seconds=60):
        raise TimeoutError(f"Still alive after SIGKILL: {[p.pid for p in frozen if _alive(p)]}")


def wait(processes: Iterable[psutil.Process], seconds: float) -> bool:
    """Waits for the processes, and returns whether all have ended within that time."""
    deadline = time.monotonic() + seconds
    while processes := [process for process in processes if _alive(process)]:
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def _alive(process: psutil.Process) -> bool:
    # Nothing reaps orphans in many containers, so a zombie counts as ended, but only once its last
    # thread has gone: until then it holds its ports and file locks.
    try:
        ended = process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
        return bool(process.is_running() and not ended)
    except psutil.NoSuchProcess:
        return False


def _created(process: psutil.Process) -> str:
    # On Linux a creation date moves when the clock is set. The time since boot does not.
    if _BOOT_ID.exists():
        return f"{process.create_time() - psutil.boot_time():.2f} s into boot {_BOOT_ID.read_text().strip()}"
    return f"{process.create_time():.6f}"
