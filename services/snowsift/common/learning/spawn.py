"""Runs one trial in a fresh process, which can be killed and takes TensorFlow's memory with it."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import IO

from snowsift.common import errors
from snowsift.common.learning.model import EncoderSpec
from snowsift.common.learning.training import Trial

_POLL_SECONDS = 0.1
_LOG_TAIL_BYTES = 2000


def run_trial_spawned(
    training_set_bytes: bytes, history: Sequence[Trial], encoder: EncoderSpec, cancelled: Callable[[], bool]
) -> tuple[Trial, bytes]:
    """The next trial and its model file. `cancelled` is asked about ten times a second."""
    # Files without a name: a full pipe cannot block either side, and a SIGKILL leaves nothing behind.
    with (
        tempfile.TemporaryFile() as request,
        tempfile.TemporaryFile() as reply,
        tempfile.TemporaryFile() as log,
    ):
        header = {"history": [asdict(trial) for trial in history], "encoder": asdict(encoder)}
        request.writelines([json.dumps(header).encode(), b"\n", training_set_bytes])
        request.seek(0)
        status = _run(request.fileno(), reply.fileno(), log, cancelled)
        if status != 0:
            raise errors.Internal(f"The training process {_ending(status, log)}", reason="TRIAL_FAILED")
        reply.seek(0)
        outcome = json.loads(reply.readline())
        if "error" in outcome:
            kind: type[errors.SnowsiftError] = getattr(errors, outcome["error"], errors.Internal)
            raise kind(outcome["message"], reason=outcome["reason"])
        return Trial(**outcome["trial"]), reply.read()


def _run(request: int, reply: int, log: IO[bytes], cancelled: Callable[[], bool]) -> int:
    # Not multiprocessing, which a daemonic Celery worker may not use. -P keeps the working folder's files
    # from being imported, and its own session keeps Ctrl-C for the parent to handle.
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "snowsift.common.learning.trial_process", str(request), str(reply)],
        stdin=subprocess.PIPE,
        stdout=log,
        stderr=log,
        pass_fds=(request, reply),
        env={**os.environ, "KERAS_BACKEND": "tensorflow", "TF_CPP_MIN_LOG_LEVEL": "2"},
        start_new_session=True,
    ) as process:
        try:
            while not cancelled():
                try:
                    return process.wait(_POLL_SECONDS)
                except subprocess.TimeoutExpired:
                    continue
            raise errors.Cancelled("Training was cancelled.")
        finally:
            process.kill()


def _ending(status: int, log: IO[bytes]) -> str:
    if status == -signal.SIGKILL:
        return "was killed, which most often means that the machine ran out of memory."
    log.seek(max(0, log.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES))
    last_lines = " ".join(log.read().decode(errors="replace").strip().splitlines()[-3:])
    cause = f"signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"status {status}"
    return f"ended with {cause}. {last_lines}".strip()
