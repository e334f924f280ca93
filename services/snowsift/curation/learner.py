"""This module defines what the learner of a kind of column is given, and what it gives."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

from snowsift.curation.recipes import Recipe
from snowsift.curation.records import Column, Record, Value

T = TypeVar("T")
Cells: TypeAlias = Mapping[int, tuple[str, ...]]
"""Cells hold one column's curated values by the record's number. A cell that was not abstracted is left out.

Equal values have one spelling, which is the table's commonest.
"""


class Records:
    """Records holds the records of one training or filling, and keeps what learners work out from them.

    Every column and every fold gets the same object, so each record is read only once.
    """

    def __init__(self, records: Sequence[Record]) -> None:
        self.all = records
        self._derived: dict[Hashable, Any] = {}

    def derived(self, derive: Callable[..., T], *arguments: Hashable) -> T:
        """Returns `derive(self.all, *arguments)`, which is called only the first time."""
        key = derive, arguments
        if key not in self._derived:
            self._derived[key] = derive(self.all, *arguments)
        result: T = self._derived[key]
        return result


@dataclass(frozen=True)
class Guess:
    """A Guess is a learner's best cell for a record. One without values says that there is none."""

    values: tuple[Value, ...] = ()
    confidence: float = 0
    """This is the learner's own probability that the whole cell is right. Training calibrates it."""
    alternatives: tuple[Value, ...] = ()
    is_unwritten: bool = False
    """The values are what the table puts where the text gives none, such as 0 or 999."""


class ColumnModel(Protocol):
    """A ColumnModel fills one column. It is a dataclass that `learning.models.serialization` can store.

    It holds no sentence, and no list of names or dates. Its module imports scikit-learn only to fit.
    """

    def guess(self, records: Records, wanted: Sequence[int]) -> list[Guess]:
        """Returns a guess for each wanted record, which has a sentence. It depends on no other record."""


class Learned(NamedTuple):
    guesses: Mapping[int, Guess]
    """Each curated record has a guess from a model that learned from the other folds."""
    finish: Callable[[], ColumnModel]
    """This fits the model on all the cells."""


Learner: TypeAlias = Callable[
    [Column, Records, Cells, Sequence[Sequence[int]], Recipe, Callable[[], None]], Learned
]
"""A Learner also gets the folds, and a function to call after each. Any of the cells may be wrong."""
