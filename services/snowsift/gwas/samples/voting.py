"""In the paper's sample extractor, one SVM keeps the mentions of samples, and another finds their stage."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from scipy.special import expit

from snowsift.curation.weak.committee import Estimator
from snowsift.curation.weak.sparse_linear import SparseClassifier
from snowsift.gwas.catalog import STAGES
from snowsift.gwas.results import Sample
from snowsift.gwas.samples import committees
from snowsift.gwas.samples.populations import PopulationMention
from snowsift.gwas.text import TokenizedArticle, passages


@dataclass(frozen=True, eq=False)
class VotedSamples:
    ancestry: SparseClassifier
    stage: SparseClassifier

    @classmethod
    def train(cls, examples: committees.Committees, estimator: Estimator | None) -> "VotedSamples":
        return cls(examples.ancestry.train(estimator), examples.stage.train(estimator))

    def extract(self, text: TokenizedArticle) -> tuple[Sample, ...]:
        groups = committees.candidates(text)
        descriptions = list(map(committees.describe, groups))
        margins = zip(self.ancestry.margins(descriptions), self.stage.margins(descriptions), strict=True)
        return _gathered(
            (float(expit(min(kept, abs(stage)))), STAGES[int(stage > 0)], group)
            for group, (kept, stage) in zip(groups, margins, strict=True)
            if kept > 0
        )


@dataclass(frozen=True)
class EveryAncestry:
    """The paper's baseline reports every ancestry that is mentioned, in both stages."""

    baseline: str
    """Without a field of its own, any stored extractor would load as this one."""

    def extract(self, text: TokenizedArticle) -> tuple[Sample, ...]:
        return _gathered((0.5, stage, group) for group in committees.candidates(text) for stage in STAGES)


def _gathered(mentions: Iterable[tuple[float, str, PopulationMention]]) -> tuple[Sample, ...]:
    by_sample: dict[tuple[str, str], list[tuple[float, PopulationMention]]] = defaultdict(list)
    for confidence, stage, group in sorted(mentions, key=lambda item: -item[0]):
        by_sample[stage, group.population.ancestry].append((confidence, group))
    return tuple(_sample(*key, own) for key, own in sorted(by_sample.items()))


def _sample(stage: str, ancestry: str, mentions: Sequence[tuple[float, PopulationMention]]) -> Sample:
    return Sample(stage, ancestry, mentions[0][0], passages(group.mention for _, group in mentions))
