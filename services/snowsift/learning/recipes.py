"""Named, versioned presets. A recipe's version rises whenever the same answers would give another model."""

from dataclasses import dataclass
from typing import Literal

from snowsift import errors

DEFAULT_PRIOR = 0.005
"""The share of sentences taken to be positive, by recipes that need one, when the user gives none."""


@dataclass(frozen=True)
class Recipe:
    name: str
    version: int
    questions: Literal["active", "snowball", "terms", "random"]
    learner: Literal["linear", "rescored", "network", "lexicon", "logistic"]
    default_trials: int = 1
    max_trials: int = 1
    uses_prior: bool = False

    @property
    def is_heavy(self) -> bool:
        """Whether it loads TensorFlow or torch. The others are done before a process could start."""
        return self.learner in ("network", "rescored")


_RECIPES = (
    Recipe("default", 1, "active", "linear"),
    Recipe("deep", 1, "active", "rescored"),
    Recipe("paper", 1, "snowball", "network", default_trials=4, max_trials=1000, uses_prior=True),
    Recipe("rules", 1, "terms", "lexicon"),
    Recipe("supervised", 1, "random", "logistic"),
)
NAMES = tuple(recipe.name for recipe in _RECIPES)


def get(name: str) -> Recipe:
    if name not in NAMES:
        raise errors.InvalidArgument(
            f"There is no recipe {name!r}. Choose one of: {', '.join(NAMES)}.",
            reason="UNKNOWN_RECIPE",
            field="recipe",
        )
    return _RECIPES[NAMES.index(name)]
