"""The named ways to train."""

from dataclasses import dataclass

from snowsift.errors import InvalidArgument
from snowsift.learning.weak import committee


@dataclass(frozen=True)
class Recipe:
    ranks: bool = False
    """Whether article-level models decide, and not the mentions' votes."""
    estimator: committee.Estimator | None = committee.weighted_vote
    """None trains on the plain match with the curated row, without costs."""
    harmonic: bool = True
    spells_out: bool = False
    tags: bool = False
    every_ancestry: bool = False


_RECIPES = {
    "default": Recipe(ranks=True),
    "paper": Recipe(),
    "paper-arithmetic": Recipe(harmonic=False),
    "paper-abbreviations": Recipe(spells_out=True),
    "paper-crf": Recipe(tags=True),
    "dawid-skene": Recipe(estimator=committee.dawid_skene),
    "majority": Recipe(estimator=committee.majority),
    "cost-insensitive": Recipe(estimator=None),
    "every-ancestry": Recipe(estimator=None, every_ancestry=True),
}
RECIPES = tuple(_RECIPES)


def get(name: str) -> Recipe:
    if name not in _RECIPES:
        raise InvalidArgument(
            f"There is no recipe {name[:80]!r}. Choose from: {', '.join(RECIPES)}.", field="recipe"
        )
    return _RECIPES[name]
