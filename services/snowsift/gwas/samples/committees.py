"""The paper's two committees vote on whether an ancestry's mention is of a sample, and of which stage."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from snowsift.curation.weak.curated import ExtractionTask, VotedCandidates, learned, rule
from snowsift.curation.weak.sparse_linear import CandidateFeatures, with_pairs
from snowsift.errors import FailedPrecondition
from snowsift.gwas.catalog import NOT_REPORTED, Catalog
from snowsift.gwas.samples import populations
from snowsift.gwas.samples.populations import PopulationMention
from snowsift.gwas.text import TokenizedArticle, word_set, words_of
from snowsift.text.words import terms

Curated = frozenset[tuple[str, str]]
"""A publication's curated samples are pairs of a stage and an ancestry."""

SAMPLE_WORDS = word_set(
    "stage phase cohort cohorts sample subjects participants individuals patients cases controls volunteers "
    "donors probands families trios twins siblings offspring children adults adolescents men women males "
    "females mothers parents residents recruited enrolled ascertained collected drawn selected included "
    "comprised comprising consisted consisting genotyped analyzed examined studied screened diagnosed "
    "affected unaffected unrelated healthy ancestry descent origin ethnicity self discovery replication "
    "initial independent validation panel series set dataset n total"
)
REPLICATION_WORDS = word_set("replication replicate replicated validation validate follow second independent")


def curated(pmid: str, catalog: Catalog) -> Curated:
    return frozenset((row.stage, ancestry) for row in catalog.samples_of(pmid) for ancestry in row.ancestries)


def is_complete(samples: Curated) -> bool:
    """Tells whether every sample has a stage and an ancestry.

    Where one was not reported, a mention that matches no row may still be right.
    """
    return bool(samples) and all(stage and ancestry not in (NOT_REPORTED, "") for stage, ancestry in samples)


def has_complete_samples(pmid: str, catalog: Catalog) -> bool:
    return is_complete(curated(pmid, catalog))


def check_usable(pmids: Iterable[str], catalog: Catalog) -> None:
    """Refuses an ancestry table that fits no article. It would silently give a model that finds no sample."""
    if catalog.samples and not any(has_complete_samples(pmid, catalog) for pmid in pmids):
        raise FailedPrecondition(
            "None of the articles has curated samples that each have a stage and an ancestry. Check the "
            "ancestry table's PubMed ids, or leave it out to learn traits alone.",
            reason="NO_SAMPLES",
        )


def candidates(text: TokenizedArticle) -> list[PopulationMention]:
    return [group for group in populations.groups(text) if group.population.ancestry]


def describe(group: PopulationMention) -> CandidateFeatures:
    mention, sentence = group.mention, group.mention.sentence
    around = [*terms(" ".join(mention.before())), "_", *terms(" ".join(mention.after()))]
    return CandidateFeatures(
        {"words": with_pairs(around), "heading": words_of(sentence.block.heading[:200])},
        {
            group.population.ancestry: 1,
            f"in {sentence.zone}": 1,
            "place": sentence.place,
            "place in section": sentence.place_in_section,
            "namesakes": math.log(group.namesakes) / 3,
        },
    )


def _near(group: PopulationMention, words: frozenset[str]) -> bool:
    return not words.isdisjoint(group.mention.before() + group.mention.after())


def _is_sample(group: PopulationMention, samples: Curated) -> bool:
    return any(ancestry == group.population.ancestry for _, ancestry in samples)


def _is_replication(group: PopulationMention, samples: Curated) -> bool:
    return ("replication", group.population.ancestry) in samples


ANCESTRY = ExtractionTask[PopulationMention, Curated](
    describe,
    {
        "curated": rule(_is_sample),
        "classifier": learned(rule(_is_sample)),
        "sample words": rule(lambda group, _: _near(group, SAMPLE_WORDS)),
    },
)
STAGE = ExtractionTask[PopulationMention, Curated](
    describe,
    {
        "curated": rule(_is_replication),
        "classifier": learned(rule(_is_replication)),
        "replication words": rule(lambda group, _: _near(group, REPLICATION_WORDS)),
    },
)


@dataclass(frozen=True)
class Committees:
    ancestry: VotedCandidates[PopulationMention, Curated]
    stage: VotedCandidates[PopulationMention, Curated]

    @classmethod
    def of(cls, texts: Sequence[TokenizedArticle], catalog: Catalog) -> "Committees":
        rows = ((text, curated(text.pmid, catalog)) for text in texts)
        pairs = [(group, own) for text, own in rows if is_complete(own) for group in candidates(text)]
        return cls(
            VotedCandidates(ANCESTRY, pairs),
            VotedCandidates(STAGE, (pair for pair in pairs if _is_sample(*pair))),
        )
