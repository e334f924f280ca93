"""These classes hold what is extracted from an article."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from snowsift.documents.model import Section

T = TypeVar("T")


@dataclass(frozen=True)
class Passage:
    section: Section
    heading: str
    text: str
    """The text is the sentence, or the table's row."""
    start: int
    end: int
    """`start` and `end` give the mention's span within `text`, in code points."""


@dataclass(frozen=True)
class Value(Generic[T]):
    value: T
    confidence: float
    passages: tuple[Passage, ...]


@dataclass(frozen=True)
class Trait:
    name: str
    confidence: float
    passages: tuple[Passage, ...]
    term: str = ""
    uri: str = ""


@dataclass(frozen=True)
class Sample:
    stage: str
    ancestry: str
    confidence: float
    passages: tuple[Passage, ...]
    """There are no passages where the article names no such group, and the model infers it."""
    individuals: Value[int] | None = None
    countries: tuple[Value[str], ...] = ()


@dataclass(frozen=True)
class Extraction:
    pmid: str
    title: str
    traits: tuple[Trait, ...]
    """The traits are distinct concepts, the best first."""
    samples: tuple[Sample, ...]
    several_studies: Value[bool] | None = None
    """This is None from a recipe that does not judge it. The confidence is that there are several."""
