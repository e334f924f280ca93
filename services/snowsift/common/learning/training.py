"""Training as a series of trials, each a function of the training set and the trials before it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from snowsift.common import errors
from snowsift.common.learning import linear, positive_unlabeled, recipes, search_space
from snowsift.common.learning.arrays import sigmoid
from snowsift.common.learning.evidence import Answers, Evidence
from snowsift.common.learning.examples import TrainingSet
from snowsift.common.learning.model import EncoderSpec, Model
from snowsift.common.learning.pool import Pool

__all__ = ["TrainingSet", "Trial", "best", "default_trials", "max_trials", "run_trial", "training_set"]

_SEARCH_OBJECTIVE = "development_pr_auc"


@dataclass(frozen=True)
class Trial:
    """`dataclasses.asdict` gives JSON, and `Trial(**that)` reads it back."""

    params: dict[str, Any]
    objective: float
    """PR-AUC on examples from the review, which are biased: it compares trials and measures no accuracy."""


def training_set(recipe: str, pool: Pool, evidence: Evidence) -> TrainingSet:
    learner = recipes.get(recipe).learner
    answers = Answers(pool, evidence)
    if not len(answers.positives):
        raise errors.FailedPrecondition(
            "No sentence in the corpus has been answered yes, so there is nothing to learn from. "
            "Review more sentences, or use seed phrases closer to the documents' own wording.",
            reason="NO_POSITIVES",
        )
    build = linear.training_set if learner == "linear" else positive_unlabeled.training_set
    return build(recipe, pool, answers)


def default_trials(recipe: str) -> int:
    return recipes.get(recipe).default_trials


def max_trials(recipe: str) -> int:
    return recipes.get(recipe).max_trials


def run_trial(
    training_set: TrainingSet, history: Sequence[Trial], encoder: EncoderSpec
) -> tuple[Trial, Model]:
    """The next trial, in this process. A network loads TensorFlow; `spawn` keeps that out of a server."""
    recipe = recipes.get(training_set.recipe)
    if recipe.learner == "linear":
        scorer, boundary, objective = linear.train(training_set)
        threshold = float(sigmoid(np.array(boundary)))
        return Trial({}, objective), Model(recipe.name, recipe.version, encoder, threshold, scorer)

    from snowsift.common.learning import network

    # As in the paper, the development part guides the search and the test part selects the model.
    searched = [(trial.params, trial.params.get(_SEARCH_OBJECTIVE, trial.objective)) for trial in history]
    params = search_space.next_params(searched, training_set.random_seed)
    layers, threshold, development, test = network.train(training_set, params)
    trial = Trial({**params, _SEARCH_OBJECTIVE: development}, test)
    return trial, Model(recipe.name, recipe.version, encoder, threshold, layers)


def best(history: Sequence[Trial]) -> int:
    """The position of the best trial, the earliest among equals. A constant scorer has the objective 0."""
    objectives = [trial.objective if math.isfinite(trial.objective) else -math.inf for trial in history]
    return objectives.index(max(objectives))
