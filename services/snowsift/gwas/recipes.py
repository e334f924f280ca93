"""A recipe is a named way to train a gwas model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

from snowsift.curation.weak import committee
from snowsift.errors import InvalidArgument

T = TypeVar("T")


@dataclass(frozen=True)
class GwasRecipe:
    ranks: bool = False
    """With this, models of the whole article decide, and not the votes of its mentions."""
    estimator: committee.Estimator | None = committee.weighted_vote
    """Without an estimator, the model trains on the plain match with the curated row, without costs."""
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
RECIPES, ESTIMATORS = tuple(_RECIPES), tuple(committee.ESTIMATORS)


def get(name: str) -> GwasRecipe:
    return _chosen(_RECIPES, name, "recipe")


def get_estimator(name: str) -> committee.Estimator:
    return _chosen(committee.ESTIMATORS, name, "estimator")


def _chosen(known: Mapping[str, T], name: str, field: str) -> T:
    if name not in known:
        raise InvalidArgument(
            f"There is no {field} {name[:80]!r}. Choose from: {', '.join(known)}.", field=field
        )
    return known[name]
