"""The process that `spawn` starts. Its arguments are the file descriptors of the request and the reply.

Each holds a line of JSON and then bytes: a training set in, and a model file or a vocabulary out.
"""

import json
import os
import sys
import threading
from dataclasses import asdict
from typing import IO, Any

from snowsift.common import errors
from snowsift.common.learning import vocabulary
from snowsift.common.learning.examples import TrainingSet
from snowsift.common.learning.model import EncoderSpec
from snowsift.common.learning.training import Extras, Trial, run_trial


def main(request_descriptor: int, reply_descriptor: int) -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with os.fdopen(request_descriptor, "rb") as request, os.fdopen(reply_descriptor, "wb") as reply:
        outcome, model = _outcome(request)
        reply.writelines([json.dumps(outcome).encode(), b"\n", model])
    os._exit(0)  # TensorFlow is slow to shut down, and nothing is left to save.


def _outcome(request: IO[bytes]) -> tuple[dict[str, Any], bytes]:
    try:
        header = json.loads(request.readline())
        if header["work"] == "vocabulary":
            return {}, vocabulary.learn(header["texts"]).to_bytes()
        history = [Trial(**trial) for trial in header["history"]]
        examples = TrainingSet.from_bytes(request.read())
        trial, model = run_trial(
            examples, history, EncoderSpec(**header["encoder"]), Extras(**header["extras"])
        )
        return {"trial": asdict(trial)}, model.to_bytes()
    except errors.SnowsiftError as error:
        return {"error": type(error).__name__, "message": error.message, "reason": error.reason}, b""
    except Exception as error:
        message = f"Training failed with {type(error).__name__}: {error}"
        return {"error": "Internal", "message": message, "reason": "TRIAL_FAILED"}, b""


def _exit_with_parent() -> None:
    """The parent never writes to standard input, so the read returns only when it dies, however it dies."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
