"""Training as a series of trials, each a function of the training set and the trials before it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from snowsift import errors
from snowsift.learning import recipes
from snowsift.learning.arrays import sigmoid
from snowsift.learning.evidence import LabelledRows, ReviewState
from snowsift.learning.features.pool import Pool
from snowsift.learning.learners import deep, linear, positive_unlabeled, search_space, supervised
from snowsift.learning.learners.examples import TrainingSet, roles_of
from snowsift.learning.models import lexicon
from snowsift.learning.models.model import EncoderSpec, Model
from snowsift.learning.models.scorers import Scorer

LONGEST_SEARCH = 7 * 24 * 3600
_SEARCH_OBJECTIVE = "development_pr_auc"
_BUILDERS = {
    "linear": linear.training_set,
    "rescored": deep.training_set,
    "network": positive_unlabeled.training_set,
    "logistic": supervised.training_set,
}


@dataclass(frozen=True)
class Trial:
    """`dataclasses.asdict` gives JSON, and `Trial(**that)` reads it back."""

    params: dict[str, Any]
    objective: float
    """PR-AUC on examples from the review, which are biased: it compares trials and measures no accuracy."""


@dataclass(frozen=True)
class TrialInputs:
    """What some learners need beside the training set. It holds text, so it is never stored."""

    texts: Mapping[str, str] = field(default_factory=dict)
    """By id, those of `texts_needed` that the corpus still holds."""
    lexicon: Mapping[str, bool] = field(default_factory=dict)
    """Each term, and whether it counts when negated."""
    deep_encoder: str = ""
    deadline: float = math.inf
    """When a search's time is up, in seconds since 1970."""


_NO_EXTRAS = TrialInputs()


def training_set(recipe: str, pool: Pool, evidence: ReviewState) -> TrainingSet:
    learner = recipes.get(recipe).learner
    answers = LabelledRows(pool, evidence)
    if learner == "lexicon":
        return TrainingSet(recipe, pool.ids[:0], roles_of(0, 0, 0), {}, answers.prior, answers.random_seed)
    if not len(answers.positives):
        raise errors.FailedPrecondition(
            "No sentence in the corpus has been answered yes, so there is nothing to learn from. "
            "Review more sentences, or use seed phrases closer to the documents' own wording.",
            reason="NO_POSITIVES",
        )
    return _BUILDERS[learner](recipe, pool, answers)


def texts_needed(examples: TrainingSet) -> list[str]:
    return deep.texts_needed(examples) if recipes.get(examples.recipe).learner == "rescored" else []


def check(recipe: str, trials: int, seconds: float) -> None:
    preset = recipes.get(recipe)
    if not 0 <= trials <= preset.max_trials:
        most = f"from 1 to {preset.max_trials:,} trials" if preset.max_trials > 1 else "one trial"
        raise errors.InvalidArgument(f"The recipe {recipe} takes {most}, not {trials:,}.", field="trials")
    if not 0 <= seconds <= LONGEST_SEARCH:
        raise errors.InvalidArgument("A time budget lies between 0 and 7 days.", field="time_budget")
    if seconds and preset.max_trials == 1:
        raise errors.InvalidArgument(
            f"The recipe {recipe} does not search, so it takes no time budget.", field="time_budget"
        )


def trial_count(recipe: str, trials: int, seconds: float) -> int:
    """The most trials to run. Zero trials means the recipe's own number, or as many as the time allows."""
    preset = recipes.get(recipe)
    return trials or (preset.max_trials if seconds else preset.default_trials)


def run_trial(
    examples: TrainingSet, history: Sequence[Trial], encoder: EncoderSpec, extras: TrialInputs = _NO_EXTRAS
) -> tuple[Trial, Model]:
    """The next trial, in this process. `spawn` keeps its TensorFlow or torch out of a server."""
    recipe = recipes.get(examples.recipe)
    params: dict[str, Any] = {}
    scorer: Scorer
    match recipe.learner:
        case "linear":
            scorer, boundary, objective = linear.train(examples)
            threshold = float(sigmoid(np.array(boundary)))
        case "rescored":
            scorer, boundary, objective = deep.train(examples, extras.texts, extras.deep_encoder)
            threshold = float(sigmoid(np.array(boundary)))
        case "logistic":
            (scorer, objective), threshold = supervised.train(examples), supervised.THRESHOLD
        case "lexicon":
            scorer, objective, threshold = lexicon.LexiconScorer(extras.lexicon), 0, lexicon.THRESHOLD
        case "network":
            from snowsift.learning.learners import network

            # As in the paper, the development part guides the search and the test part selects the model.
            searched = [(each.params, each.params.get(_SEARCH_OBJECTIVE, each.objective)) for each in history]
            params = search_space.next_params(searched, examples.random_seed)
            scorer, threshold, params[_SEARCH_OBJECTIVE], objective = network.train(
                examples, params, max((each.objective for each in history), default=-1), extras.deadline
            )
    return Trial(params, objective), Model(recipe.name, recipe.version, encoder, threshold, scorer)


def best(history: Sequence[Trial]) -> int:
    """The position of the best trial, the earliest among equals. A constant scorer has the objective 0."""
    objectives = [trial.objective if math.isfinite(trial.objective) else -math.inf for trial in history]
    return objectives.index(max(objectives))
