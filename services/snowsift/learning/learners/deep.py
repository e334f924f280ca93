"""The `deep` learner: the `default` one, and an encoder fine-tuned on the answers to rescore its best."""

import importlib.util
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from snowsift import errors
from snowsift.learning.arrays import top
from snowsift.learning.evidence import LabelledRows
from snowsift.learning.features.featurization import hexadecimal
from snowsift.learning.features.pool import Pool
from snowsift.learning.learners import linear
from snowsift.learning.learners.examples import POSITIVE, UNLABELED, TrainingSet
from snowsift.learning.models.rescoring import RescoringScorer

PRESUMED_NEGATIVES = 100
MOST_ANSWERS = 1000
"""With more than this, a sample of them is tuned on, which bounds the time."""
RESCORED_SHARE = 0.02
RESCORED_PER_FLAGGED = 5
WEIGHT = 1.0
TEMPERATURE = 4.0
THRESHOLD_SHARE = 0.55
"""How much of `WEIGHT` a sentence on the linear boundary must gain to be flagged."""
BORDERLINE = 48
"""How many unanswered sentences near the linear boundary set the classifier's zero."""


def training_set(recipe: str, pool: Pool, answers: LabelledRows) -> TrainingSet:
    """The linear learner's, with the cut-off and the rows to tune on, which take the whole pool to find."""
    examples = linear.training_set(recipe, pool, answers)
    scorer, boundary, _ = linear.train(examples)
    margins = linear.pool_margins(pool, scorer)
    share = max(RESCORED_SHARE, RESCORED_PER_FLAGGED * float(np.mean(margins >= boundary)))
    cutoff = min(boundary, float(np.quantile(margins, 1 - min(share, 1))))
    own = margins[pool.rows(hexadecimal(examples.ids))]
    unlabeled = examples.roles == UNLABELED
    answered = np.random.default_rng(answers.random_seed).permutation(np.flatnonzero(~unlabeled))
    tuned = [answered[:MOST_ANSWERS], np.flatnonzero(unlabeled & (own < boundary))[:PRESUMED_NEGATIVES]]
    rest = np.flatnonzero(answers.unanswered)
    borderline = pool.ids[rest[top(-np.abs(margins[rest] - boundary), BORDERLINE)]]
    arrays = {
        "cutoff": np.array([cutoff], np.float32),
        "tuned": np.concatenate(tuned),
        "borderline": borderline,
    }
    return replace(examples, arrays=examples.arrays | arrays)


def texts_needed(examples: TrainingSet) -> list[str]:
    return hexadecimal(examples.ids[examples.arrays["tuned"]]) + hexadecimal(examples.arrays["borderline"])


def require_libraries() -> None:
    if importlib.util.find_spec("sentence_transformers") is None:
        raise errors.FailedPrecondition(
            "Training with the deep recipe needs sentence-transformers and torch. In Snowsift's checkout, "
            "run `make install-deep`, or: pip install '.[deep]'",
            reason="DEEP_NOT_INSTALLED",
        )


def train(
    examples: TrainingSet, texts: Mapping[str, str], encoder: str
) -> tuple[RescoringScorer, float, float]:
    """The scorer, its boundary, and the linear part's PR-AUC on its own examples."""
    require_libraries()
    from snowsift.learning.learners import fine_tuning

    scorer, boundary, objective = linear.train(examples)
    rows = examples.arrays["tuned"]
    pairs = zip(hexadecimal(examples.ids[rows]), examples.roles[rows] == POSITIVE, strict=True)
    labelled = {texts[id_]: bool(positive) for id_, positive in pairs if id_ in texts}
    borderline = [texts[id_] for id_ in hexadecimal(examples.arrays["borderline"]) if id_ in texts]
    classifier = fine_tuning.train(encoder, labelled, borderline, examples.random_seed)
    cutoff = float(examples.arrays["cutoff"][0])
    rescoring = RescoringScorer(scorer, classifier, cutoff, WEIGHT, TEMPERATURE)
    return rescoring, boundary + THRESHOLD_SHARE * WEIGHT, objective
