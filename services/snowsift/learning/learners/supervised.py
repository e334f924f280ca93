"""The `supervised` learner is the paper's baseline. It assumes that the answers are a fair sample."""

import numpy as np

from snowsift.learning.features.featurization import directions
from snowsift.learning.learners.base import POSITIVE, Fit, Learner, TrainingSet, TrialInputs
from snowsift.learning.metrics import average_precision
from snowsift.learning.models.scorers import NetworkScorer
from snowsift.learning.pool import Pool
from snowsift.learning.review_state import LabelledRows

COST = 10
THRESHOLD = 0.5


class SupervisedLearner(Learner):
    needs = frozenset({"yes", "no"})
    calibration = "own"

    def select(self, pool: Pool, answers: LabelledRows) -> TrainingSet:
        features = pool.features(answers.answered)
        return TrainingSet.of(answers, features.ids, {"codes": features.codes})

    def fit(self, examples: TrainingSet, inputs: TrialInputs) -> Fit:
        """Fits a logistic regression on the vectors, and keeps it as a network with no hidden layer."""
        from sklearn.linear_model import LogisticRegression

        codes, truth = examples.arrays["codes"], examples.roles == POSITIVE
        fitted = LogisticRegression(C=COST, class_weight="balanced", max_iter=1000)
        fitted.fit(directions(codes), truth)
        layer = fitted.coef_.T.astype(np.float32), fitted.intercept_.astype(np.float32)
        zeros = np.zeros(codes.shape[1], np.float32)
        scorer = NetworkScorer(zeros, zeros + 1, False, "relu", (layer,))
        return Fit(scorer, THRESHOLD, average_precision(truth, scorer.score_codes(codes)))
