"""Runs heavy learning in a fresh process, which can be killed and takes its libraries' memory with it."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from snowsift import errors
from snowsift.learning import recipes
from snowsift.learning.child import COUNTS, Progress
from snowsift.learning.learners import training
from snowsift.learning.learners.examples import TrainingSet
from snowsift.learning.learners.training import Trial, TrialInputs
from snowsift.learning.models.model import EncoderSpec

_TRIAL_PROCESS = "snowsift.learning.trial_process"
_POLL_SECONDS = 0.1
_ENVIRONMENT = {"KERAS_BACKEND": "tensorflow", "TF_CPP_MIN_LOG_LEVEL": "2", "HF_HUB_DISABLE_TELEMETRY": "1"}


def run_trial(
    examples: TrainingSet,
    history: Sequence[Trial],
    encoder: EncoderSpec,
    cancelled: Callable[[], bool],
    extras: TrialInputs,
) -> tuple[Trial, bytes]:
    """The next trial and its model file, from a process of its own if the recipe is heavy."""
    if recipes.get(examples.recipe).is_heavy:
        return run_trial_spawned(examples.to_bytes(), history, encoder, cancelled, extras)
    trial, model = training.run_trial(examples, history, encoder, extras)
    return trial, model.to_bytes()


def run_trial_spawned(
    training_set_bytes: bytes,
    history: Sequence[Trial],
    encoder: EncoderSpec,
    cancelled: Callable[[], bool],
    extras: TrialInputs | None = None,
) -> tuple[Trial, bytes]:
    header = {
        "work": "trial",
        "history": [asdict(trial) for trial in history],
        "encoder": asdict(encoder),
        "extras": asdict(extras or TrialInputs()),
    }
    outcome, model = run(_TRIAL_PROCESS, header, training_set_bytes, cancelled)
    return Trial(**outcome["trial"]), model


def learn_vocabulary_spawned(texts: Sequence[str], cancelled: Callable[[], bool]) -> bytes:
    return run(_TRIAL_PROCESS, {"work": "vocabulary", "texts": texts}, b"", cancelled)[1]


def run(
    module: str,
    header: Mapping[str, Any],
    data: bytes,
    cancelled: Callable[[], bool],
    progress: Progress = lambda done, total: None,
) -> tuple[Any, bytes]:
    """The answer of a module that calls `child.serve`. Both callbacks are called ten times a second."""
    # Files without a name: a full pipe cannot block either side, and a SIGKILL leaves nothing behind.
    with (
        tempfile.TemporaryFile() as request,
        tempfile.TemporaryFile() as reply,
        tempfile.TemporaryFile() as counts,
    ):

        def watch() -> bool:
            if written := os.pread(counts.fileno(), COUNTS.size, 0):
                progress(*COUNTS.unpack(written))
            return cancelled()

        request.writelines([json.dumps(header).encode(), b"\n", data])
        request.seek(0)
        status = _wait(module, [file.fileno() for file in (request, reply, counts)], watch)
        if status != 0:
            raise errors.Internal(f"The training process {_ending(status)}", reason="TRIAL_FAILED")
        reply.seek(0)
        outcome = json.loads(reply.readline())
        if "error" in outcome:
            kind: type[errors.SnowsiftError] = getattr(errors, outcome["error"], errors.Internal)
            raise kind(outcome["message"], reason=outcome["reason"])
        return outcome, reply.read()


def _wait(module: str, descriptors: Sequence[int], cancelled: Callable[[], bool]) -> int:
    # Not multiprocessing, which a daemonic Celery worker may not use. -P keeps the working folder's files
    # from being imported, and its own session keeps Ctrl-C for the parent to handle.
    with subprocess.Popen(
        [sys.executable, "-P", "-m", module, *map(str, descriptors)],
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
                try:
                    return process.wait(_POLL_SECONDS)
                except subprocess.TimeoutExpired:
                    continue
            raise errors.Cancelled("Training was cancelled.")
        finally:
            process.kill()


def _ending(status: int) -> str:
    if status == -signal.SIGKILL:
        return "was killed, which most often means that the machine ran out of memory."
    cause = f"signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"status {status}"
    return f"ended with {cause}."
