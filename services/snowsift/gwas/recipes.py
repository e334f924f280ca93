"""The named ways to train."""

from dataclasses import dataclass

from snowsift.errors import InvalidArgument
from snowsift.learning.weak import committee


@dataclass(frozen=True)
class GwasRecipe:
    ranks: bool = False
    """Whether article-level models decide, and not the mentions' votes."""
    estimator: committee.Estimator | None = committee.weighted_vote
    """None trains on the plain match with the curated row, without costs."""
    harmonic: bool = True
    spells_out: bool = False
    tags: bool = False
    every_ancestry: bool = False


_RECIPES = {
    "default": GwasRecipe(ranks=True),
    "paper": GwasRecipe(),
    "paper-arithmetic": GwasRecipe(harmonic=False),
    "paper-abbreviations": GwasRecipe(spells_out=True),
    "paper-crf": GwasRecipe(tags=True),
    "dawid-skene": GwasRecipe(estimator=committee.dawid_skene),
    "majority": GwasRecipe(estimator=committee.majority),
    "cost-insensitive": GwasRecipe(estimator=None),
    "every-ancestry": GwasRecipe(estimator=None, every_ancestry=True),
}
RECIPES = tuple(_RECIPES)


def get(name: str) -> GwasRecipe:
    if name not in _RECIPES:
        raise InvalidArgument(
            f"There is no recipe {name[:80]!r}. Choose from: {', '.join(RECIPES)}.", field="recipe"
        )
    return _RECIPES[name]
