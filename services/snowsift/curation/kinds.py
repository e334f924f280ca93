"""This module holds the table of the kinds of column. A new kind is a `ColumnModel` and a row here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from snowsift.curation import spelling
from snowsift.curation.categories import learning, recognition
from snowsift.curation.categories.model import CategoryModel
from snowsift.curation.extraction.model import DateModel, NameModel, NumberModel
from snowsift.curation.finders import dates, names, numbers
from snowsift.curation.finders import recognition as in_text
from snowsift.curation.learner import ColumnModel, Learner
from snowsift.curation.records import Column, Kind, Record

Recognizer: TypeAlias = Callable[[Sequence[tuple[str, ...]], Sequence[Record]], str]
"""A Recognizer gets the values of a column's filled cells, and the record of each cell.

It returns a sentence that says why the column is of its kind, and quotes no cell, or else "".
"""


@dataclass(frozen=True)
class ColumnKind:
    model: type[ColumnModel]
    learn: Learner
    recognize: Recognizer
    key: Callable[[str], str | None]
    """This returns what all spellings of a value share, or None for a text that the kind cannot hold."""
    noun: str
    """This ends the sentence "The column holds ..."."""


KINDS: dict[Kind, ColumnKind] = {
    "yes_no": ColumnKind(CategoryModel, learning.learn, recognition.yes_no, spelling.answer, "yes or no"),
    "date": ColumnKind(DateModel, DateModel.learn, in_text.date, dates.key, "a date, such as 2026-03-25"),
    "number": ColumnKind(
        NumberModel, NumberModel.learn, in_text.number, numbers.key, "a number, which may have a unit"
    ),
    "name": ColumnKind(NameModel, NameModel.learn, in_text.name, names.key, "a name"),
    "category": ColumnKind(CategoryModel, learning.learn, recognition.category, spelling.plain, "a category"),
}
"""A column is of the first kind that recognises it."""


def key_of(column: Column, value: str) -> str:
    """Returns what all spellings of one of this column's values share."""
    kind = KINDS.get(column.kind)
    return (kind and kind.key(value)) or spelling.plain(value)


def keys_of(column: Column, values: Sequence[str]) -> frozenset[str]:
    """Returns what equal cells share. It is empty for "none", and for the "no" of a yes/no column."""
    if column.kind == "category":
        values = [value for value in values if not spelling.is_none(value)]
    keys = frozenset(key_of(column, value) for value in values)
    return keys - {spelling.NO} if column.kind == "yes_no" else keys
