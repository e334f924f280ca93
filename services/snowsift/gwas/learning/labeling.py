"""Shows the committees' work: every passage's votes, probability and cost, and each voter's errors."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from snowsift.gwas import recipes
from snowsift.gwas.article import Article
from snowsift.gwas.catalog import Catalog
from snowsift.gwas.learning import learner
from snowsift.gwas.results import CommitteeLabels, LabelledPassage, Voter
from snowsift.gwas.samples.committees import Committees
from snowsift.gwas.samples.populations import PopulationMention
from snowsift.gwas.text import Mention
from snowsift.gwas.traits.names import Dictionary
from snowsift.gwas.traits.voting import Finder
from snowsift.learning.weak import committee
from snowsift.learning.weak.curated import VotedCandidates

C = TypeVar("C")
R = TypeVar("R")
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
        columns = (votes, committee.majority(votes) > 0, probability, committee.costs(probability))
        passages = (
            LabelledPassage(pmids[mention.sentence], value, mention.passage(), tuple(own), *rest)
            for (mention, value), own, *rest in zip(
                (named(candidate) for candidate, _ in examples.pairs),
                *(column.tolist() for column in columns),
                strict=True,
            )
        )
        rates = committee.rates(votes, probability)
        figures = (rates.coverage, rates.error, rates.false_yes, rates.false_no)
        voters = map(Voter, examples.task.voters, *(column.tolist() for column in figures))
        return CommitteeLabels(name, tuple(voters), tuple(passages))

    def of_group(group: PopulationMention) -> tuple[Mention, str]:
        return group.mention, group.population.ancestry

    traits = Finder(dictionary).examples(texts, catalog)
    committees = [labels("trait", traits, lambda mention: (mention, dictionary.by_key[mention.words].name))]
    progress(2, _STEPS)
    samples = Committees.of(texts, catalog)
    committees += [labels("ancestry", samples.ancestry, of_group), labels("stage", samples.stage, of_group)]
    progress(3, _STEPS)
    return [result for result in committees if result.passages]
