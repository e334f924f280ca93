"""Runs a trial for the training job and for `simulate`."""

from collections.abc import Callable

from snowsift.learning import recipes, training
from snowsift.learning.learners.base import TrainingSet, Trial, TrialInputs
from snowsift.learning.models.model import EncoderSpec, Model
from snowsift.runtime.jobs import subprocesses


def run_trial(
    recipe: str,
    examples: TrainingSet,
    encoder: EncoderSpec,
    inputs: TrialInputs,
    cancelled: Callable[[], bool],
) -> tuple[Trial, Model]:
    """Gives a heavy learner a process of its own. The others are done before a process could start."""
    if recipes.get(recipe).learner.is_heavy:
        return subprocesses.run(training.run_trial, recipe, examples, encoder, inputs, cancelled=cancelled)
    return training.run_trial(recipe, examples, encoder, inputs)
