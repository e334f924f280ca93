"""The `rules` learner turns the accepted terms into a tagger. It learns from no sentence."""

import numpy as np

from snowsift.learning.features.featurization import binary
from snowsift.learning.learners.base import Fit, Learner, TrainingSet, TrialInputs
from snowsift.learning.models import lexicon
from snowsift.learning.pool import Pool
from snowsift.learning.review_state import LabelledRows


class RulesLearner(Learner):
    needs = frozenset({"terms"})

    def select(self, pool: Pool, answers: LabelledRows) -> TrainingSet:
        return TrainingSet(binary([]), np.zeros(0, np.uint8), {}, answers.prior, answers.random_seed)

    def fit(self, examples: TrainingSet, inputs: TrialInputs) -> Fit:
        return Fit(lexicon.LexiconScorer(inputs.lexicon), lexicon.THRESHOLD, 0)
