"""These values pass between the services and the learners of a curated table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from snowsift.learning.models.scorers import Sentence

Kind: TypeAlias = Literal["yes_no", "category", "date", "number", "name", "none"]
Record: TypeAlias = Sequence[Sequence[Sentence]]
"""A Record is what one row describes: one document, or a case's documents in order of date."""
Row: TypeAlias = Mapping[str, str]
"""A Row holds cells by column, as they were written. A column that it lacks was not abstracted."""


class Place(NamedTuple):
    """A Place is a sentence of a record."""

    document: int
    sentence: int


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    """A number may have a unit, as a duration does. A column of the kind "none" is not learned."""
    separator: str = ""
    """This stands between the values of a cell, in a column that holds several."""
    blank: Literal["none", "not_abstracted"] = "none"
    reason: str = ""
    """The reason says how the column was recognised, or why it cannot be learned. It quotes no cell."""


@dataclass(frozen=True)
class Value:
    text: str
    """The text is written as the table writes its values."""
    place: Place | None = None


@dataclass(frozen=True)
class Cell:
    """A Cell is a model's view of one column of one record."""

    values: tuple[Value, ...] = ()
    """A cell without values says that there is none, unless it abstains."""
    confidence: float = 0
    """This is the probability that the whole cell is right."""
    is_sure: bool = False
    """Cells with this confidence were right at least 95% of the time in cross-validation."""
    abstains: bool = False
    is_negative: bool = False
    """The cell says "no" or "none", which holds only of a record that was read whole."""
    alternatives: tuple[Value, ...] = ()
    """These are up to four other values, the likeliest first."""


@dataclass(frozen=True)
class Figures:
    """Figures measure one column by cross-validation."""

    row_count: int
    accuracy: float
    f1: float
    macro_f1: float
    sure_share: float
    """This share of the cells can be accepted unseen."""
    sure_accuracy: float


@dataclass(frozen=True)
class Contradiction:
    """A Contradiction is a curated cell that a model, which had not seen its row, found to be otherwise."""

    row: int
    column: str
    cell: Cell
