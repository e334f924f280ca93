"""In the `default` sample extractor, boosted trees judge each ancestry in each stage from the whole text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from snowsift.curation.weak.trees import Trees
from snowsift.gwas.catalog import STAGES, Catalog
from snowsift.gwas.results import Passage, Sample
from snowsift.gwas.samples import committees, countries, features, sizes
from snowsift.gwas.samples.classifiers import MentionScores, SampleClassifiers
from snowsift.gwas.samples.cues import Cues
from snowsift.gwas.samples.features import Key
from snowsift.gwas.samples.values import ValueRanker
from snowsift.gwas.text import TokenizedArticle, passages

LEAST_CONFIDENCE = 0.42


@dataclass(frozen=True, eq=False)
class RankedSamples:
    readers: SampleClassifiers
    trees: Trees
    sizes: ValueRanker
    countries: ValueRanker

    @classmethod
    def train(cls, texts: Sequence[TokenizedArticle], catalog: Catalog) -> "RankedSamples":
        articles = list(map(Cues, texts))
        samples = [committees.curated(text.pmid, catalog) for text in texts]
        readers, held_out_scores = SampleClassifiers.train(articles, samples)
        examples = [
            (row, sample in own)
            for scores, own in zip(held_out_scores, samples, strict=True)
            if committees.is_complete(own)
            for sample, row in features.rows(scores).items()
        ]
        rows, truth = zip(*examples, strict=True)
        trees = Trees.fit(rows, truth, count=300)
        size_ranker = ValueRanker.train(sizes.COLUMN, articles, catalog)
        return cls(readers, trees, size_ranker, ValueRanker.train(countries.COLUMN, articles, catalog))

    def extract(self, text: TokenizedArticle) -> tuple[Sample, ...]:
        scores = self.readers.read(Cues(text))
        rows = features.rows(scores)
        probabilities = dict(zip(rows, self.trees.probabilities(list(rows.values())).tolist(), strict=True))
        samples = chosen(probabilities)
        size_of = self.sizes.extract(sizes.COLUMN, scores.cues, samples)
        countries_of = self.countries.extract(countries.COLUMN, scores.cues, samples)
        return tuple(
            Sample(
                *sample,
                probabilities[sample],
                _evidence(scores, sample),
                next(iter(size_of[sample]), None),
                countries_of[sample],
            )
            for sample in samples
        )


def chosen(probabilities: Mapping[Key, float]) -> list[Key]:
    """Returns the samples to report.

    Every study has an initial sample, so the likeliest is always among them.
    """
    first = max((sample for sample in probabilities if sample[0] == "initial"), key=probabilities.__getitem__)
    kept = (
        sample for sample in probabilities if probabilities[sample] >= LEAST_CONFIDENCE or sample == first
    )
    return sorted(kept, key=lambda sample: (sample[0], -probabilities[sample]))


def _evidence(scores: MentionScores, sample: Key) -> tuple[Passage, ...]:
    order = np.argsort(-scores.by_group[:, STAGES.index(sample[0])], kind="stable")
    groups = (scores.cues.groups[at] for at in order)
    return passages(group.mention for group in groups if group.population.ancestry == sample[1])
