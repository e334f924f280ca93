"""The side of a process that `spawn` starts. Its arguments are the descriptors of three files.

The request and the reply each hold a line of JSON and then bytes. The third holds the progress so far.
"""

import json
import os
import struct
import sys
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from snowsift.errors import SnowsiftError

COUNTS = struct.Struct("qq")
Progress = Callable[[int, int], None]
Outcome = tuple[dict[str, Any], bytes]


def serve(work: Callable[[dict[str, Any], bytes, Progress], Outcome]) -> None:
    """Answers the one request, and ends the process."""
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    request_descriptor, reply_descriptor, counts = map(int, sys.argv[1:])

    def progress(done: int, total: int) -> None:
        os.pwrite(counts, COUNTS.pack(done, total), 0)

    with os.fdopen(request_descriptor, "rb") as request, os.fdopen(reply_descriptor, "wb") as reply:
        try:
            outcome, data = work(json.loads(request.readline()), request.read(), progress)
        except Exception as error:
            outcome, data = _failure(error), b""
        reply.writelines([json.dumps(outcome).encode(), b"\n", data])
    os._exit(0)  # TensorFlow is slow to shut down, and nothing is left to save.


def _failure(error: Exception) -> dict[str, Any]:
    if isinstance(error, SnowsiftError):
        return {"error": type(error).__name__, "message": error.message, "reason": error.reason}
    # Another's message may quote a document, so only its place is kept.
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    place = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    message = f"Training failed with an unexpected {type(error).__name__} at {place}."
    return {"error": "Internal", "message": message, "reason": "TRIAL_FAILED"}


def _exit_with_parent() -> None:
    """The parent never writes to standard input, so the read returns only when it dies, however it dies."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)
