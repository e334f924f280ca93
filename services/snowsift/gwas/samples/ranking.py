"""The `default` sample extractor: boosted trees judge each ancestry in each stage, over the whole article."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from snowsift.gwas.catalog import STAGES, Catalog
from snowsift.gwas.results import Passage, Sample
from snowsift.gwas.samples import committees, countries, features, sizes
from snowsift.gwas.samples.cues import Cues
from snowsift.gwas.samples.features import Key
from snowsift.gwas.samples.reading import MentionScores, Readers
from snowsift.gwas.samples.values import ValueRanker
from snowsift.gwas.text import TokenizedArticle, passages
from snowsift.learning.weak.trees import Trees

LEAST_CONFIDENCE = 0.42


@dataclass(frozen=True, eq=False)
class RankedSamples:
    readers: Readers
    trees: Trees
    sizes: ValueRanker
    countries: ValueRanker

    @classmethod
    def train(cls, texts: Sequence[TokenizedArticle], catalog: Catalog) -> "RankedSamples":
        articles = list(map(Cues, texts))
        samples = [committees.curated(text.pmid, catalog) for text in texts]
        readers, readings = Readers.train(articles, samples)
        examples = [
            (row, sample in own)
            for reading, own in zip(readings, samples, strict=True)
            if committees.is_complete(own)
            for sample, row in features.rows(reading).items()
        ]
        rows, truth = zip(*examples, strict=True)
        trees = Trees.fit(rows, truth, count=300)
        size_ranker = ValueRanker.train(sizes.COLUMN, articles, catalog)
        return cls(readers, trees, size_ranker, ValueRanker.train(countries.COLUMN, articles, catalog))

    def extract(self, text: TokenizedArticle) -> tuple[Sample, ...]:
        reading = self.readers.read(Cues(text))
        rows = features.rows(reading)
        odds = dict(zip(rows, self.trees.probabilities(list(rows.values())).tolist(), strict=True))
        samples = chosen(odds)
        size_of = self.sizes.extract(sizes.COLUMN, reading.cues, samples)
        countries_of = self.countries.extract(countries.COLUMN, reading.cues, samples)
        return tuple(
            Sample(
                *sample,
                odds[sample],
                _evidence(reading, sample),
                next(iter(size_of[sample]), None),
                countries_of[sample],
            )
            for sample in samples
        )


def chosen(odds: Mapping[Key, float]) -> list[Key]:
    """Every study has an initial sample, so the likeliest is always given."""
    first = max((sample for sample in odds if sample[0] == "initial"), key=odds.__getitem__)
    kept = (sample for sample in odds if odds[sample] >= LEAST_CONFIDENCE or sample == first)
    return sorted(kept, key=lambda sample: (sample[0], -odds[sample]))


def _evidence(reading: MentionScores, sample: Key) -> tuple[Passage, ...]:
    order = np.argsort(-reading.by_group[:, STAGES.index(sample[0])], kind="stable")
    groups = (reading.cues.groups[at] for at in order)
    return passages(group.mention for group in groups if group.population.ancestry == sample[1])
