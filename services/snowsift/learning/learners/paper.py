"""The `paper` learner searches for a network that tells the positives from a random sample of the corpus."""

import numpy as np

from snowsift.learning.learners import search_space
from snowsift.learning.learners.base import Fit, Learner, TrainingSet, TrialInputs
from snowsift.learning.learners.positive_unlabeled import unlabeled_count
from snowsift.learning.pool import Pool
from snowsift.learning.review_state import LabelledRows

THRESHOLD_SAMPLE = 20_000


class PaperLearner(Learner):
    is_heavy = True
    calibration = "own"

    def select(self, pool: Pool, answers: LabelledRows) -> TrainingSet:
        """Takes the positives and a random sample. As in the paper, "no" answers are not used.

        The loss assumes that the sample is of the whole corpus, so it may draw a known positive too.
        """
        wanted = unlabeled_count(len(answers.positives), answers.prior)
        drawn = answers.sample(pool.subset(), wanted + THRESHOLD_SAMPLE)
        sample = drawn[:wanted]
        rows = np.concatenate([answers.positives, sample[~np.isin(sample, answers.positives)]])
        features = pool.features(rows)
        arrays = {
            "codes": features.codes,
            "sampled": np.isin(rows, sample),
            # The far end of the draw lets a large corpus set the threshold on sentences not trained on.
            "threshold_codes": pool.features(drawn[-THRESHOLD_SAMPLE:]).codes,
        }
        return TrainingSet.of(answers, features.ids, arrays, negatives=False)

    def fit(self, examples: TrainingSet, inputs: TrialInputs) -> Fit:
        """Tries the search's next point.

        As in the paper, the development part guides the search, and the test part selects the model.
        """
        from snowsift.learning.learners import network

        history = inputs.history
        searched = [
            (trial.params, trial.params.get(network.DEVELOPMENT, trial.objective)) for trial in history
        ]
        params = search_space.next_params(searched, examples.random_seed)
        to_beat = max((trial.objective for trial in history), default=-1)
        return network.train(examples, params, to_beat, inputs.deadline)
