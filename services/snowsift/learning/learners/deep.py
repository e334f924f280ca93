"""The `deep` learner is the `default` one, with a fine-tuned encoder that rescores its best sentences."""

import importlib.util
from dataclasses import replace

import numpy as np

from snowsift import errors
from snowsift.learning.arrays import sigmoid
from snowsift.learning.features.featurization import hexadecimal
from snowsift.learning.learners import headed, keywords
from snowsift.learning.learners.base import (
    NEGATIVE,
    POSITIVE,
    UNLABELED,
    Fit,
    Learner,
    TrainingSet,
    TrialInputs,
)
from snowsift.learning.models.rescoring import HeadedRescoringScorer
from snowsift.learning.pool import Pool
from snowsift.learning.review_state import LabelledRows

PRESUMED_NEGATIVES = 100
MOST_ANSWERS = 1000
"""With more answers than this, a sample of them is tuned on, which bounds the time."""
FILLED_UP_TO = 200
"""Weak examples are tuned on only to bring the answers up to this number, so they give way to answers."""
RESCORED_SHARE = 0.02
RESCORED_PER_FLAGGED = 5
WEIGHT = 1.0
TEMPERATURE = 4.0
THRESHOLD_SHARE = 0.55
"""A sentence on the linear boundary must gain this much of `WEIGHT` to be flagged."""
BORDERLINE = 48
"""This many unanswered sentences near the linear boundary set the classifier's zero."""


class DeepLearner(Learner):
    takes_weak_examples = True
    is_heavy = True
    calibration = "refit"

    def select(self, pool: Pool, answers: LabelledRows) -> TrainingSet:
        """Returns the default learner's set, with the rows to tune on and the cut-off less the boundary."""
        examples = headed.HeadedLearner().select(pool, answers)
        ranking, boundary = keywords.rank(pool, examples)
        share = max(RESCORED_SHARE, RESCORED_PER_FLAGGED * ranking.share_from(boundary))
        cutoff = min(boundary, ranking.quantile(1 - min(share, 1)))
        unflagged = ranking.margins(pool.rows(hexadecimal(examples.ids))) < boundary
        unlabeled, is_weak = examples.roles == UNLABELED, examples.weak_shares > 0
        generator = np.random.default_rng(answers.random_seed)
        answered = generator.permutation(np.flatnonzero(~unlabeled & ~is_weak))
        # The yeses and the noes get half of the room each, so that a rare yes is not crowded out.
        sides = [np.flatnonzero(is_weak & (examples.roles == role)) for role in (POSITIVE, NEGATIVE)]
        room = max(0, FILLED_UP_TO - len(answered)) // 2
        tuned = [
            answered[:MOST_ANSWERS],
            *(generator.permutation(side)[:room] for side in sides),
            np.flatnonzero(unlabeled & unflagged)[:PRESUMED_NEGATIVES],
        ]
        borderline = ranking.closest(BORDERLINE, pool.subset(answers.answered), boundary)
        arrays = {
            "cutoff": np.array([cutoff - boundary], np.float32),
            "tuned": np.concatenate(tuned),
            "borderline": pool.features(borderline).ids,
        }
        return replace(examples, arrays=examples.arrays | arrays)

    def texts_needed(self, examples: TrainingSet) -> list[str]:
        arrays = examples.arrays
        return hexadecimal(examples.ids[arrays["tuned"]]) + hexadecimal(arrays["borderline"])

    def fit(self, examples: TrainingSet, inputs: TrialInputs) -> Fit:
        """Fits both parts. The objective is that of the linear part."""
        if importlib.util.find_spec("sentence_transformers") is None:
            raise errors.FailedPrecondition(
                "Training with the deep recipe needs sentence-transformers and torch. In Snowsift's "
                "checkout, run `make install-deep`, or: pip install '.[deep]'",
                reason="DEEP_NOT_INSTALLED",
            )
        from snowsift.learning.learners import fine_tuning

        svm, texts, rows = headed.fit_svm(examples), inputs.texts, examples.arrays["tuned"]
        pairs = zip(hexadecimal(examples.ids[rows]), examples.roles[rows] == POSITIVE, strict=True)
        labelled = {texts[id_]: bool(positive) for id_, positive in pairs if id_ in texts}
        borderline = [texts[id_] for id_ in hexadecimal(examples.arrays["borderline"]) if id_ in texts]
        classifier = fine_tuning.train(inputs.deep_encoder, labelled, borderline, examples.random_seed)
        cutoff = svm.boundary + float(examples.arrays["cutoff"][0])
        scorer = HeadedRescoringScorer(svm.scorer, classifier, cutoff, WEIGHT, TEMPERATURE)
        return Fit(scorer, float(sigmoid(np.array(svm.boundary + THRESHOLD_SHARE * WEIGHT))), svm.objective)
