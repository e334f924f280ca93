"""The `supervised` learner, the paper's baseline: it takes the answers as a fair sample."""

import numpy as np

from snowsift import errors
from snowsift.learning.evidence import LabelledRows
from snowsift.learning.features.featurization import directions
from snowsift.learning.features.pool import Pool
from snowsift.learning.learners.examples import POSITIVE, TrainingSet, roles_of
from snowsift.learning.metrics import average_precision
from snowsift.learning.models.scorers import NetworkScorer

COST = 10
THRESHOLD = 0.5


def training_set(recipe: str, pool: Pool, answers: LabelledRows) -> TrainingSet:
    if not len(answers.negatives):
        raise errors.FailedPrecondition(
            f"The recipe {recipe} needs a sentence answered no, too. Review more, or train with the default.",
            reason="NO_NEGATIVES",
        )
    rows, roles = answers.answered, roles_of(len(answers.positives), len(answers.negatives), 0)
    return TrainingSet(
        recipe,
        pool.ids[rows],
        roles,
        {"codes": pool.features(rows).codes},
        answers.prior,
        answers.random_seed,
    )


def train(examples: TrainingSet) -> tuple[NetworkScorer, float]:
    """Logistic regression on the vector, as a network with no hidden layer, and its PR-AUC on the answers."""
    from sklearn.linear_model import LogisticRegression

    codes, truth = examples.arrays["codes"], examples.roles == POSITIVE
    fitted = LogisticRegression(C=COST, class_weight="balanced", max_iter=1000).fit(directions(codes), truth)
    layer = fitted.coef_.T.astype(np.float32), fitted.intercept_.astype(np.float32)
    zeros = np.zeros(codes.shape[1], np.float32)
    scorer = NetworkScorer(zeros, zeros + 1, False, "relu", (layer,))
    return scorer, average_precision(truth, scorer.score_codes(codes))
