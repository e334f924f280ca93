"""Runs a function in a fresh process, which can be killed and takes its libraries' memory with it.

The call and its result are pickled. Only the two processes can read or write the files that hold them.
"""

import os
import pickle
import signal
import struct
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from snowsift import errors

T = TypeVar("T")
Progress = Callable[[int, int], None]
"""A Progress function is told the steps done and the steps in all."""

_COUNTS = struct.Struct("qq")
_POLL_SECONDS = 0.1
_ENVIRONMENT = {"KERAS_BACKEND": "tensorflow", "TF_CPP_MIN_LOG_LEVEL": "2", "HF_HUB_DISABLE_TELEMETRY": "1"}


def run(
    function: Callable[..., T],
    *arguments: Any,
    cancelled: Callable[[], bool],
    progress: Progress | None = None,
) -> T:
    """Calls a module's function in a new process, and returns its result or raises its `SnowsiftError`.

    Args:
        function: Any other error in it becomes `Internal`, without its message, which may quote a document.
        arguments: These are passed to the function.
        cancelled: This is asked ten times a second. Once it is true, the process is killed.
        progress: If this is given, the function gets a `progress` keyword whose reports are passed on to it.
    """
    # These files have no name: a full pipe cannot block either side, and a SIGKILL leaves nothing behind.
    with (
        tempfile.TemporaryFile() as request,
        tempfile.TemporaryFile() as reply,
        tempfile.TemporaryFile() as counts,
    ):

        def watch() -> bool:
            if progress and (written := os.pread(counts.fileno(), _COUNTS.size, 0)):
                progress(*_COUNTS.unpack(written))
            return cancelled()

        pickle.dump((function, arguments, progress is not None), request, pickle.HIGHEST_PROTOCOL)
        request.seek(0)
        if status := _wait([file.fileno() for file in (request, reply, counts)], watch):
            raise errors.Internal(f"The training process {_how_it_ended(status)}", reason="TRIAL_FAILED")
        reply.seek(0)
        result: T | errors.SnowsiftError = pickle.load(reply)
    if isinstance(result, errors.SnowsiftError):
        raise result
    return result


def _wait(descriptors: Sequence[int], cancelled: Callable[[], bool]) -> int:
    # multiprocessing would neither silence the child nor end it with its parent. -P keeps the working
    # folder's files from being imported, and a session of its own leaves Ctrl-C for the parent to handle.
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, *map(str, descriptors)],
        stdin=subprocess.PIPE,
        # What a library prints may quote a document.
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=descriptors,
        env=os.environ | _ENVIRONMENT,
        start_new_session=True,
    ) as process:
        try:
            while not cancelled():
                with suppress(subprocess.TimeoutExpired):
                    return process.wait(_POLL_SECONDS)
            raise errors.Cancelled("Training was cancelled.")
        finally:
            process.kill()


def _how_it_ended(status: int) -> str:
    if status == -signal.SIGKILL:
        return "was killed, which most often means that the machine ran out of memory."
    cause = f"signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"status {status}"
    return f"ended with {cause}."


def _serve(request_descriptor: int, reply_descriptor: int, counts: int) -> None:
    """Answers the one request in the child, and ends the process."""
    threading.Thread(target=_exit_with_parent, daemon=True).start()

    def progress(done: int, total: int) -> None:
        os.pwrite(counts, _COUNTS.pack(done, total), 0)

    with os.fdopen(request_descriptor, "rb") as request, os.fdopen(reply_descriptor, "wb") as reply:
        try:
            function, arguments, reports = pickle.load(request)
            result = function(*arguments, progress=progress) if reports else function(*arguments)
        except errors.SnowsiftError as error:
            result = error
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)[-3:]
            place = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
            message = f"Training failed with an unexpected {type(error).__name__} at {place}."
            result = errors.Internal(message, reason="TRIAL_FAILED")
        pickle.dump(result, reply, pickle.HIGHEST_PROTOCOL)
    os._exit(0)  # TensorFlow is slow to shut down, and nothing is left to save.


def _exit_with_parent() -> None:
    """Ends the child when its parent dies, however that happens. The parent never writes to this pipe."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    _serve(*map(int, sys.argv[1:]))
