"""A recipe is a named way to ask questions and to learn from the answers.

To add one, write a `Learner` in a file of `learners/`, and give it a row in `_RECIPES`.
"""

from dataclasses import dataclass
from typing import Literal

from snowsift import errors
from snowsift.learning.learners.base import Learner
from snowsift.learning.learners.deep import DeepLearner
from snowsift.learning.learners.headed import HeadedLearner
from snowsift.learning.learners.paper import PaperLearner
from snowsift.learning.learners.rules import RulesLearner
from snowsift.learning.learners.supervised import SupervisedLearner


@dataclass(frozen=True)
class Recipe:
    name: str
    version: int
    """The version rises whenever the same answers would give another model."""
    questions: Literal["active", "snowball", "terms", "random"]
    learner: Learner
    default_trials: int = 1
    max_trials: int = 1
    uses_prior: bool = False
    needs_transformer: bool = False
    """Such a recipe reads a transformer's vectors, also in a corpus that has static ones."""


_RECIPES = (
    Recipe("default", 3, "active", HeadedLearner()),
    Recipe("deep", 3, "active", DeepLearner()),
    Recipe(
        "paper",
        1,
        "snowball",
        PaperLearner(),
        default_trials=4,
        max_trials=1000,
        uses_prior=True,
        needs_transformer=True,
    ),
    Recipe("rules", 1, "terms", RulesLearner()),
    Recipe("supervised", 1, "random", SupervisedLearner(), needs_transformer=True),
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
