"""The `default` recipe's linear classifiers score mentions of populations, and whole articles."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from snowsift.curation.weak import sparse_linear
from snowsift.curation.weak.sparse_linear import CandidateFeatures, SparseClassifier, with_pairs
from snowsift.gwas.catalog import STAGES
from snowsift.gwas.samples.committees import Curated, is_complete
from snowsift.gwas.samples.cues import REPLICATION, Cues, heading_stage
from snowsift.gwas.samples.populations import PopulationMention
from snowsift.gwas.text import TokenizedSentence, mask_numbers, words_of
from snowsift.learning.arrays import Array

ABOUT_ARTICLE = ("replicates", "has Europeans", "has others", "replicates in others")


@dataclass(frozen=True)
class MentionScores:
    cues: Cues
    by_group: Array
    """Each of `cues.groups` has a row, with the log odds that its ancestry is in each stage."""
    by_article: Array
    """These are the log odds of the statements in `ABOUT_ARTICLE`."""


@dataclass(frozen=True, eq=False)
class SampleClassifiers:
    groups: SparseClassifier
    articles: SparseClassifier

    def read(self, cues: Cues) -> MentionScores:
        by_group = self.groups.margins(_group(cues, group) for group in cues.groups)
        return MentionScores(cues, by_group, self.articles.margins([_article(cues)])[0])

    @classmethod
    def train(
        cls, articles: Sequence[Cues], samples: Sequence[Curated]
    ) -> tuple["SampleClassifiers", list[MentionScores]]:
        """Returns the classifiers, and each article's scores from classifiers that did not learn from it."""
        complete, sizes = np.array(list(map(is_complete, samples))), [len(cues.groups) for cues in articles]
        owners = np.repeat(np.arange(len(articles)), sizes)
        pairs = [
            (group.population.ancestry, own)
            for cues, own in zip(articles, samples, strict=True)
            for group in cues.groups
        ]
        truth = np.array([[(stage, ancestry) in own for stage in STAGES] for ancestry, own in pairs], bool)
        usable = complete[owners] & np.array([bool(ancestry) for ancestry, _ in pairs], bool)
        # One long table must not outweigh many articles.
        costs = np.array([group.namesakes**-0.5 for cues in articles for group in cues.groups])
        descriptions = (_group(cues, group) for cues in articles for group in cues.groups)
        groups, by_group = sparse_linear.cross_fitted(
            descriptions, truth.reshape(-1, 2), costs * usable, owners, 1
        )
        facts = np.array(list(map(_facts, samples)))
        whole, by_article = sparse_linear.cross_fitted(
            map(_article, articles), facts, complete * 1.0, np.arange(len(facts)), 5
        )
        parts = np.split(by_group, np.cumsum(sizes)[:-1])
        return cls(groups, whole), list(map(MentionScores, articles, parts, by_article))


def _facts(samples: Curated) -> list[bool]:
    others = {stage for stage, ancestry in samples if ancestry != "European"}
    return [
        any(stage == "replication" for stage, _ in samples),
        any(ancestry == "European" for _, ancestry in samples),
        bool(others),
        "replication" in others,
    ]


def _group(cues: Cues, group: PopulationMention) -> CandidateFeatures:
    mention, sentence, own = group.mention, group.mention.sentence, group.population
    marks = [
        f"in {sentence.zone}",
        f"is {' '.join(mention.words)}",
        f"of {own.ancestry}",
        f"place {own.is_place} {bool(own.country)}",
        f"before {cues.stage_before(mention)}",
        f"near {cues.stage_near(mention)} in {sentence.zone}",
        f"carried {cues.stage_carried[sentence]}",
        f"heading {heading_stage(sentence)}",
    ]
    return CandidateFeatures(
        {
            "close": with_pairs(mask_numbers((*mention.before(3), "_", *mention.after(3)))),
            "before": with_pairs(mask_numbers(mention.before(15))),
            "after": with_pairs(mask_numbers(mention.after(15))),
            "heading": words_of(sentence.block.heading[:200]),
        },
        dict.fromkeys(marks, 0.4),
    )


def _article(cues: Cues) -> CandidateFeatures:
    def bag(sentences: Sequence[TokenizedSentence]) -> list[str]:
        return sorted({term for sentence in sentences for term in with_pairs(mask_numbers(sentence.words))})

    sentences = cues.text.sentences
    around = [
        term
        for sentence in sentences
        for at, stage in cues.stages_in[sentence]
        if stage == REPLICATION
        for term in with_pairs(mask_numbers(sentence.words[max(0, at - 3) : at + 4]))
    ]
    headings = {sentence.block.heading for sentence in sentences}
    return CandidateFeatures(
        {
            "summary": bag(cues.text.summary),
            "replication": sorted(set(around)),
            "headings": sorted({word for heading in headings for word in words_of(heading)}),
            "groups": sorted({" ".join(group.mention.words) for group in cues.groups}),
        }
    )
