"""A concept's heavy learning as a spawned process: a training set in, a model file or a vocabulary out."""

from dataclasses import asdict
from typing import Any

from snowsift.learning import child
from snowsift.learning.learners.examples import TrainingSet
from snowsift.learning.learners.training import Trial, TrialInputs, run_trial
from snowsift.learning.models.model import EncoderSpec
from snowsift.learning.selection import vocabulary


def work(header: dict[str, Any], data: bytes, progress: child.Progress) -> child.Outcome:
    if header["work"] == "vocabulary":
        return {}, vocabulary.learn(header["texts"]).to_bytes()
    history = [Trial(**trial) for trial in header["history"]]
    encoder, extras = EncoderSpec(**header["encoder"]), TrialInputs(**header["extras"])
    trial, model = run_trial(TrainingSet.from_bytes(data), history, encoder, extras)
    return {"trial": asdict(trial)}, model.to_bytes()


if __name__ == "__main__":
    child.serve(work)
