"""Boosted trees choose a sample's size, or its countries, from the candidates that an article offers."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Generic, TypeVar

from snowsift.curation.weak.trees import Row, Trees
from snowsift.gwas.catalog import Catalog
from snowsift.gwas.results import Value
from snowsift.gwas.samples.cues import Cues
from snowsift.gwas.samples.features import Key
from snowsift.gwas.text import Mention, passages

V = TypeVar("V", int, str)
P = TypeVar("P")


@dataclass(frozen=True)
class SampleColumn(Generic[V, P]):
    """A SampleColumn describes a column of the samples' table, whose values are a V found at places P."""

    curated: Callable[[str, Catalog], Mapping[Key, Set[V]]]
    """This gives the right values for each sample of the publication with that PubMed id."""
    candidates: Callable[[Cues], dict[V, list[P]]]
    features: Callable[[Cues, dict[V, list[P]], Key, Sequence[Key]], list[Row]]
    """This gives a row for each candidate, as the value of one of the article's samples."""
    mention: Callable[[P], Mention]
    least_confidence: float
    depth: int
    most_values: int | None = None


@dataclass(frozen=True, eq=False)
class ValueRanker:
    """A ValueRanker holds the trees of one column. A model file holds them, and not the column."""

    trees: Trees

    @classmethod
    def train(cls, column: SampleColumn[V, P], articles: Iterable[Cues], catalog: Catalog) -> "ValueRanker":
        rows, truth = [], []
        for cues in articles:
            right, candidates = column.curated(cues.text.pmid, catalog), column.candidates(cues)
            for sample, values in right.items():
                rows += column.features(cues, candidates, sample, list(right))
                truth += [value in values for value in candidates]
        return cls(Trees.fit(rows, truth, count=200, depth=column.depth))

    def extract(
        self, column: SampleColumn[V, P], cues: Cues, samples: Sequence[Key]
    ) -> dict[Key, tuple[Value[V], ...]]:
        """Returns each sample's likely values, the likeliest first."""
        candidates, values = column.candidates(cues), {}
        for sample in samples:
            probabilities = self.trees.probabilities(column.features(cues, candidates, sample, samples))
            ranked = sorted(zip(probabilities.tolist(), candidates, strict=True), reverse=True)
            values[sample] = tuple(
                Value(value, probability, passages(map(column.mention, candidates[value])))
                for probability, value in ranked[: column.most_values]
                if probability >= column.least_confidence
            )
        return values
