"""What is known about a concept, and the same in terms of a pool's rows."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np

from snowsift import errors
from snowsift.learning.arrays import Indices, Mask
from snowsift.learning.features.featurization import Features
from snowsift.learning.features.pool import Pool
from snowsift.learning.recipes import DEFAULT_PRIOR

Aim: TypeAlias = Literal["sentences", "documents", "cases"]
"""What a review should find as many of as it can."""


@dataclass(frozen=True)
class ReviewState:
    labels: Mapping[str, bool]
    """Yes or no by sentence id. Ids that the pool lacks are ignored."""
    passed: Set[str]
    """Sentences not to ask about: unsure, or out with another reviewer."""
    seeds: Features
    prior: float | None
    random_seed: int = 0
    aim: Aim = "sentences"
    yes_in: Mapping[str, Set[str]] = field(default_factory=dict)
    """The keys of the documents in which a yes holds, for each sentence that is answered place by place."""

    def __post_init__(self) -> None:
        if self.prior is not None and not 0 < self.prior < 1:
            raise errors.InvalidArgument(
                f"The prior is a share of sentences, above 0 and below 1, not {self.prior}.", field="prior"
            )


def found_places(pool: Pool, positives: Indices, yes_in: Mapping[str, Set[str]]) -> Mask:
    """Marks at least one place in each document for which a yes holds. `positives` are rows."""
    found = np.isin(pool.row_at, np.setdiff1d(positives, pool.rows(list(yes_in))))
    if keys := set[str]().union(*yes_in.values()):
        found[[start for key, start in zip(pool.keys, pool.starts, strict=False) if key in keys]] = True
    return found


class LabelledRows:
    """Evidence as sorted rows of a pool, so that the order of its mappings cannot matter."""

    def __init__(self, pool: Pool, evidence: ReviewState) -> None:
        rows = pool.rows(list(evidence.labels))
        verdicts = np.array(list(evidence.labels.values()), bool)
        self.positives: Indices = np.sort(rows[verdicts & (rows >= 0)])
        self.negatives: Indices = np.sort(rows[~verdicts & (rows >= 0)])
        self.answered: Indices = np.concatenate([self.positives, self.negatives])
        self.unanswered: Mask = np.ones(len(pool), bool)
        self.unanswered[self.answered] = False
        passed = pool.rows(list(evidence.passed))
        self.askable: Mask = self.unanswered.copy()
        self.askable[passed[passed >= 0]] = False
        self.aim = evidence.aim
        self.units = pool.document_at if self.aim == "documents" else pool.group_at
        """The document or case at each place."""
        self.shown_at = (
            pool.first_place if self.aim == "sentences" else self._unconfirmed_places(pool, evidence)
        )
        """The place at which to ask about each row, or -1 where it could confirm nothing new."""
        self.seeds = evidence.seeds
        self.prior = evidence.prior or DEFAULT_PRIOR
        self.random_seed = evidence.random_seed % 2**32

    def _unconfirmed_places(self, pool: Pool, evidence: ReviewState) -> Indices:
        confirmed = self.units[found_places(pool, self.positives, evidence.yes_in)]
        places = np.flatnonzero(~np.isin(self.units, confirmed))
        shown_at = np.full(len(pool), len(pool.row_at), np.intp)
        np.minimum.at(shown_at, pool.row_at[places], places)
        shown_at[shown_at == len(pool.row_at)] = -1
        return shown_at

    def sample(self, among: Mask, count: int) -> Indices:
        """Up to `count` rows in random order. The draw changes with every answer, and repeats otherwise."""
        rows = np.flatnonzero(among)
        generator = np.random.default_rng([self.random_seed, len(self.answered)])
        return rows[generator.choice(len(rows), min(count, len(rows)), replace=False)]
