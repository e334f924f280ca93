"""This module holds what a review knows about a concept: by sentence id, and then by a pool's rows."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from snowsift import errors
from snowsift.learning.arrays import Indices
from snowsift.learning.features.featurization import Features
from snowsift.learning.pool import Aim, Pool, Subset

DEFAULT_PRIOR = 0.005
"""A recipe that needs a prior takes this share of sentences to be positive, unless the user gives one."""


@dataclass(frozen=True)
class ReviewState:
    labels: Mapping[str, bool]
    """The labels are yes or no by sentence id. Ids that the pool lacks are ignored."""
    passed: Set[str]
    """These sentences are not asked about either, because they are unsure or out with another reviewer."""
    seeds: Features
    prior: float | None
    random_seed: int = 0
    aim: Aim = "sentences"
    yes_in: Mapping[str, Set[str]] = field(default_factory=dict)
    """For a sentence that is answered place by place, this lists the documents in which a yes holds."""

    def __post_init__(self) -> None:
        if self.prior is not None and not 0 < self.prior < 1:
            raise errors.InvalidArgument(
                f"The prior is a share of sentences, above 0 and below 1, not {self.prior}.", field="prior"
            )


class LabelledRows:
    """LabelledRows holds a review's state as sorted rows of a pool, so the order of answers cannot matter."""

    def __init__(self, pool: Pool, state: ReviewState) -> None:
        self._pool, self._state = pool, state
        rows = pool.rows(list(state.labels))
        verdicts = np.array(list(state.labels.values()), bool)
        self.positives: Indices = np.sort(rows[verdicts & (rows >= 0)])
        self.negatives: Indices = np.sort(rows[~verdicts & (rows >= 0)])
        self.answered: Indices = np.concatenate([self.positives, self.negatives])
        passed = pool.rows(list(state.passed))
        self.answered_or_passed: Indices = np.union1d(self.answered, passed[passed >= 0])
        self.aim, self.seeds = state.aim, state.seeds
        self.prior = state.prior or DEFAULT_PRIOR
        self.random_seed = state.random_seed % 2**32

    @cached_property
    def askable(self) -> Subset:
        """Returns the rows to ask about. Where documents or cases are sought, each can confirm a new one."""
        pool, aim = self._pool, self.aim
        confirmed = None if aim == "sentences" else pool.confirmed(aim, self.positives, self._state.yes_in)
        return pool.subset(self.answered_or_passed, aim, confirmed)

    def sample(self, among: Subset, count: int) -> Indices:
        """Returns up to `count` rows in random order. Only a new answer changes the draw."""
        return among.sample(count, np.random.default_rng([self.random_seed, len(self.answered)]))
