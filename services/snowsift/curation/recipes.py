"""A recipe is a named way to learn a table. The learner of each kind of column reads its switches."""

from dataclasses import dataclass

from snowsift import errors


@dataclass(frozen=True)
class Recipe:
    name: str
    version: int
    """The version rises whenever the same table would give another model."""
    has_committee: bool = True
    """Without the committee, the curated cells are taken as they are, and every example costs the same."""
    is_paper: bool = False
    """The paper's steps are candidates, voters, EM and a cost-sensitive linear SVM, and nothing else."""


_RECIPES = (
    Recipe("default", 1),
    Recipe("paper", 1, is_paper=True),
    Recipe("no-committee", 1, has_committee=False),
)
NAMES = tuple(recipe.name for recipe in _RECIPES)


def get(name: str) -> Recipe:
    if name not in NAMES:
        raise errors.InvalidArgument(
            f"There is no recipe {name!r} for a table. Choose one of: {', '.join(NAMES)}.",
            reason="UNKNOWN_RECIPE",
            field="recipe",
        )
    return _RECIPES[NAMES.index(name)]
