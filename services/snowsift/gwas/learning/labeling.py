"""Shows the committees' work: every passage's votes, probability and cost, and each voter's errors."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from snowsift.curation.weak import committee
from snowsift.curation.weak.curated import VotedCandidates
from snowsift.gwas import recipes
from snowsift.gwas.article import Article
from snowsift.gwas.catalog import Catalog
from snowsift.gwas.learning import learner
from snowsift.gwas.samples.committees import Committees
from snowsift.gwas.samples.populations import PopulationMention
from snowsift.gwas.text import Mention
from snowsift.gwas.traits.names import Dictionary
from snowsift.gwas.traits.voting import Finder
from snowsift.v1.gwas_pb2 import GwasCommittee, GwasPassage, LabelledGwasPassage

C = TypeVar("C")
R = TypeVar("R")
CommitteeLabels = tuple[GwasCommittee, list[LabelledGwasPassage]]
_STEPS = 3


def label(
    articles: Sequence[Article], catalog: Catalog, estimator: str, progress: Callable[[int, int], None]
) -> list[CommitteeLabels]:
    estimate = recipes.get_estimator(estimator)
    texts, dictionary = learner.curated_texts(articles, catalog), Dictionary.of(catalog)
    pmids = {sentence: text.pmid for text in texts for sentence in text.sentences}
    progress(1, _STEPS)

    def labels(
        name: str, examples: VotedCandidates[C, R], named: Callable[[C], tuple[Mention, str]]
    ) -> CommitteeLabels:
        votes = examples.votes
        probability = estimate(votes)
        majority, costs = committee.majority(votes) > 0, committee.costs(probability)
        passages = [
            LabelledGwasPassage(
                committee=name,
                pmid=pmids[mention.sentence],
                value=value,
                passage=GwasPassage(**vars(mention.passage())),
                votes=votes[at].tolist(),
                majority=bool(majority[at]),
                probability=probability[at],
                cost=costs[at],
            )
            for at, (mention, value) in enumerate(named(candidate) for candidate, _ in examples.pairs)
        ]
        summary = GwasCommittee(name=name, passage_count=len(passages))
        rates = committee.rates(votes, probability)
        for at, voter in enumerate(examples.task.voters):
            summary.voters.add(name=voter, **{rate: values[at] for rate, values in vars(rates).items()})
        return summary, passages

    def of_group(group: PopulationMention) -> tuple[Mention, str]:
        return group.mention, group.population.ancestry

    traits = Finder(dictionary).examples(texts, catalog)
    committees = [labels("trait", traits, lambda mention: (mention, dictionary.by_key[mention.words].name))]
    progress(2, _STEPS)
    samples = Committees.of(texts, catalog)
    committees += [labels("ancestry", samples.ancestry, of_group), labels("stage", samples.stage, of_group)]
    progress(3, _STEPS)
    return [(summary, passages) for summary, passages in committees if passages]
