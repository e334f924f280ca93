"""Training is a series of trials, and each depends only on the training set and the trials before it."""

import math
from collections.abc import Sequence

from snowsift import errors
from snowsift.learning import recipes
from snowsift.learning.arrays import pack, unpack
from snowsift.learning.features.featurization import VERSION
from snowsift.learning.learners.base import TrainingSet, Trial, TrialInputs
from snowsift.learning.models.model import EncoderSpec, Model
from snowsift.learning.pool import Pool
from snowsift.learning.review_state import LabelledRows, ReviewState
from snowsift.system import checksums

LONGEST_SEARCH = 7 * 24 * 3600


def check(recipe: str, trials: int, seconds: float) -> None:
    """Refuses a number of trials or a time budget that the recipe cannot take."""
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
    """Returns the most trials to run.

    Zero trials means the recipe's own number, or as many as the time allows.
    """
    preset = recipes.get(recipe)
    return trials or (preset.max_trials if seconds else preset.default_trials)


def require_examples(
    recipe: str, *, yes: bool = True, no: bool = True, terms: bool = True, weak_yes: bool = False
) -> None:
    """Refuses to train if the recipe's learner needs a kind of answer that the review lacks."""
    learner = recipes.get(recipe).learner
    needs, yes = learner.needs, yes or (weak_yes and learner.takes_weak_examples)
    if "terms" in needs and not terms:
        raise errors.FailedPrecondition(
            "The lexicon is empty, so there is nothing to tag. Accept a term, or add a seed.",
            reason="NO_TERMS",
        )
    if "yes" in needs and not yes:
        raise errors.FailedPrecondition(
            "No sentence in the corpus has been answered yes, so there is nothing to learn from. Review more "
            "sentences, search for an example, or add seed phrases in the documents' own words.",
            reason="NO_POSITIVES",
        )
    if "no" in needs and not no:
        raise errors.FailedPrecondition(
            f"The recipe {recipe} needs a sentence answered no, too. Review more, or train with the default.",
            reason="NO_NEGATIVES",
        )


def training_set(recipe: str, pool: Pool, state: ReviewState) -> TrainingSet:
    answers = LabelledRows(pool, state)
    yes, no, weak_yes = (
        len(own) > 0 for own in (answers.positives, answers.negatives, answers.weak_places[0])
    )
    require_examples(recipe, yes=yes, no=no, weak_yes=weak_yes)
    return recipes.get(recipe).learner.select(pool, answers)


def run_trial(
    recipe: str, examples: TrainingSet, encoder: EncoderSpec, inputs: TrialInputs
) -> tuple[Trial, Model]:
    """Runs the trial that follows `inputs.history`, in this process.

    Example:
        >>> import numpy as np
        >>> from snowsift.learning.features.featurization import featurize
        >>> from snowsift.learning.pool import PoolDocument
        >>> note = featurize(["She fell.", "She slept.", "She ate."], np.eye(3))
        >>> pool = Pool.of([PoolDocument("note", "", note)])
        >>> fell, slept, _ = note.sentence_ids()
        >>> state = ReviewState({fell: True, slept: False}, set(), seeds=note.cut(0, 0), prior=None)
        >>> encoder = EncoderSpec("example", "0", 3, 128, "mean")
        >>> _, model = run_trial("default", training_set("default", pool, state), encoder, TrialInputs())
        >>> (model.score(note) >= model.threshold).tolist()
        [True, False, False]
    """
    preset = recipes.get(recipe)
    fit = preset.learner.fit(examples, inputs)
    return Trial(fit.params, fit.objective), Model(recipe, preset.version, encoder, fit.threshold, fit.scorer)


def best(history: Sequence[Trial]) -> int:
    """Returns the position of the best trial, the earliest among equals.

    A constant scorer has the objective 0.
    """
    objectives = [trial.objective if math.isfinite(trial.objective) else -math.inf for trial in history]
    return objectives.index(max(objectives))


def pack_examples(recipe: str, examples: TrainingSet) -> bytes:
    """Returns the bytes in which a training set waits between the tasks of a job."""
    header = {
        "recipe": recipe,
        "versions": _versions(recipe),
        "prior": examples.prior,
        "random_seed": examples.random_seed,
    }
    return checksums.append(pack({"ids": examples.ids, "roles": examples.roles, **examples.arrays}, header))


def unpack_examples(data: bytes) -> TrainingSet:
    try:
        arrays, header = unpack(checksums.strip(data))
    except ValueError:
        raise errors.FailedPrecondition(
            "The training's examples are damaged, or another version of Snowsift stored them. Train again.",
            reason="TRAINING_SET_DAMAGED",
        ) from None
    if header["versions"] != _versions(header["recipe"]):
        raise errors.FailedPrecondition(
            "Another version of Snowsift began this training. Train again.", reason="TRAINING_SET_VERSION"
        )
    return TrainingSet(arrays.pop("ids"), arrays.pop("roles"), arrays, header["prior"], header["random_seed"])


def _versions(recipe: str) -> list[object]:
    return [VERSION, recipes.get(recipe).version]
