"""Named, versioned presets. A recipe's version rises whenever the same answers would give another model."""

from dataclasses import dataclass
from typing import Literal

from snowsift.common import errors

DEFAULT_PRIOR = 0.005
"""The share of sentences taken to be positive, by recipes that need one, when the user gives none."""


@dataclass(frozen=True)
class Recipe:
    name: str
    version: int
    questions: Literal["active", "snowball"]
    learner: Literal["linear", "network"]
    default_trials: int
    max_trials: int
    uses_prior: bool


_RECIPES = (
    Recipe("default", 1, "active", "linear", default_trials=1, max_trials=1, uses_prior=False),
    Recipe("paper", 1, "snowball", "network", default_trials=4, max_trials=1000, uses_prior=True),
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
