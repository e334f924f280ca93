"""This module defines the interface that every learner has, and the values that pass through it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from snowsift.learning.arrays import Array
from snowsift.learning.features.featurization import hexadecimal
from snowsift.learning.models.scorers import Scorer
from snowsift.learning.pool import Pool
from snowsift.learning.review_state import LabelledRows

ROLES = ("positive", "negative", "unlabeled")
POSITIVE, NEGATIVE, UNLABELED = range(3)


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """A TrainingSet holds what a trial needs of a corpus, so that it runs without one. It has no text."""

    ids: NDArray[np.uint8]
    """The ids are those of distinct sentences, in an array of shape (examples, 16)."""
    roles: NDArray[np.uint8]
    """Each example's role is `POSITIVE`, `NEGATIVE` or `UNLABELED`."""
    arrays: dict[str, Array]
    """The learner chooses these arrays. They may not be named `ids` or `roles`."""
    prior: float
    random_seed: int

    @classmethod
    def of(
        cls,
        answers: LabelledRows,
        ids: NDArray[np.uint8],
        arrays: dict[str, Array],
        *,
        negatives: bool = True,
    ) -> "TrainingSet":
        """Returns a set whose `ids` are the positives, then the negatives if it has them, then unlabeled."""
        counts = [len(answers.positives), len(answers.negatives) if negatives else 0]
        roles = np.repeat(np.arange(len(ROLES), dtype=np.uint8), [*counts, len(ids) - sum(counts)])
        return cls(ids, roles, arrays, answers.prior, answers.random_seed)

    @property
    def weak_shares(self) -> Array:
        """Returns 0 for each example but the weak ones, where the copies of a sentence share 1."""
        return self.arrays.get("weak_shares", np.zeros(len(self.roles)))

    def examples(self) -> Iterator[tuple[str, str]]:
        """Yields each sentence's id with "positive", "negative" or "unlabeled", which may follow "weak "."""
        pairs = zip(self.roles.tolist(), (self.weak_shares > 0).tolist(), strict=True)
        roles = ("weak " * is_weak + ROLES[role] for role, is_weak in pairs)
        return zip(hexadecimal(self.ids), roles, strict=True)


@dataclass(frozen=True)
class Trial:
    """A Trial records one fit. `dataclasses.asdict` gives JSON, and `Trial(**that)` reads it back."""

    params: dict[str, Any]
    objective: float
    """This is PR-AUC on the review's examples. They are biased, so it compares trials and is no accuracy."""


@dataclass(frozen=True)
class TrialInputs:
    """TrialInputs holds what some learners need beside the training set. It has text, and is never stored."""

    history: Sequence[Trial] = ()
    texts: Mapping[str, str] = field(default_factory=dict)
    """These are the sentences of `Learner.texts_needed` that the corpus still holds, by id."""
    lexicon: Mapping[str, bool] = field(default_factory=dict)
    """The lexicon tells for each term whether it counts when negated."""
    deep_encoder: str = ""
    deadline: float = math.inf
    """A search's time is up at this moment, in seconds since 1970."""


@dataclass(frozen=True)
class Fit:
    scorer: Scorer
    threshold: float
    objective: float
    params: dict[str, Any] = field(default_factory=dict)


class Learner(ABC):
    """A Learner fits a scorer in two steps: `select` reads the corpus, and `fit` needs only the result."""

    needs: ClassVar[frozenset[Literal["yes", "no", "terms"]]] = frozenset({"yes"})
    """Training is refused until the review has given one of each of these."""
    takes_weak_examples: ClassVar[bool] = False
    """Such a learner also learns from `LabelledRows.weak_places`, and a weak yes meets its need of a yes."""
    is_heavy: ClassVar[bool] = False
    """A heavy learner loads TensorFlow or torch, so it is fitted in a process of its own."""
    calibration: ClassVar[Literal["refit", "own", "none"]] = "none"
    """The calibration rests on refits of the `default` learner, on the scorer's own scores, or is none.

    With "own", the scorer may read no text.
    """

    @abstractmethod
    def select(self, pool: Pool, answers: LabelledRows) -> TrainingSet:
        """Chooses the examples, and copies from the pool all that `fit` will need of them."""

    @abstractmethod
    def fit(self, examples: TrainingSet, inputs: TrialInputs) -> Fit:
        """Runs one trial. The same arguments must give the same result."""

    def texts_needed(self, examples: TrainingSet) -> list[str]:
        """Returns the ids of the sentences whose text `fit` reads."""
        return []
