"""Everything that a trial needs, so that it can run on a machine that has no corpus."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from snowsift import errors
from snowsift.learning import recipes
from snowsift.learning.arrays import Array, pack, unpack
from snowsift.learning.features.featurization import VERSION, hexadecimal
from snowsift.system import checksums

ROLES = ("positive", "negative", "unlabeled")
POSITIVE, NEGATIVE, UNLABELED = range(3)


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Distinct sentences with their roles, and the arrays that the recipe's learner made of them. No text."""

    recipe: str
    ids: NDArray[np.uint8]
    roles: NDArray[np.uint8]
    arrays: dict[str, Array]
    prior: float
    random_seed: int

    def examples(self) -> Iterator[tuple[str, str]]:
        """Each sentence id once, with "positive", "negative" or "unlabeled"."""
        return zip(hexadecimal(self.ids), (ROLES[role] for role in self.roles), strict=True)

    def to_bytes(self) -> bytes:
        header = {
            "recipe": self.recipe,
            "versions": _versions(self.recipe),
            "prior": self.prior,
            "random_seed": self.random_seed,
        }
        return checksums.append(pack({"ids": self.ids, "roles": self.roles, **self.arrays}, header))

    @classmethod
    def from_bytes(cls, data: bytes) -> "TrainingSet":
        try:
            arrays, header = unpack(checksums.strip(data))
        except ValueError:
            raise errors.FailedPrecondition(
                "The training's examples are damaged, or another version of Snowsift stored them. "
                "Train again.",
                reason="TRAINING_SET_DAMAGED",
            ) from None
        if header["versions"] != _versions(header["recipe"]):
            raise errors.FailedPrecondition(
                "Another version of Snowsift began this training. Train again.", reason="TRAINING_SET_VERSION"
            )
        ids, roles = arrays.pop("ids"), arrays.pop("roles")
        return cls(header["recipe"], ids, roles, arrays, header["prior"], header["random_seed"])


def roles_of(positives: int, negatives: int, unlabeled: int) -> NDArray[np.uint8]:
    return np.repeat(np.array([POSITIVE, NEGATIVE, UNLABELED], np.uint8), [positives, negatives, unlabeled])


def _versions(recipe: str) -> list[object]:
    return [VERSION, recipes.get(recipe).version]
