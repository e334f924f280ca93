"""The `default` trait extractor has boosted trees rank every candidate name of an article."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from snowsift.curation.weak.sparse_linear import SparseClassifier
from snowsift.curation.weak.trees import Trees
from snowsift.gwas.catalog import Catalog
from snowsift.gwas.results import Trait
from snowsift.gwas.text import Mention, TokenizedArticle, Words, passages
from snowsift.gwas.traits import contexts, features
from snowsift.gwas.traits.candidates import Candidates, TraitLexicon
from snowsift.gwas.traits.names import FILLERS, Dictionary, Target
from snowsift.gwas.traits.titles import Titles
from snowsift.gwas.traits.voting import MOST_TRAITS

PARTS = 4


@dataclass(frozen=True, eq=False)
class RankedTraits:
    knowledge: TraitLexicon
    contexts: SparseClassifier
    trees: Trees

    @classmethod
    def train(cls, texts: Sequence[TokenizedArticle], catalog: Catalog) -> "RankedTraits":
        articles, rights = zip(*_out_of_fold_candidates(texts, catalog), strict=True)
        truth = [
            name in right
            for candidates, right in zip(articles, rights, strict=True)
            for name in candidates.names
        ]
        classifier, log_odds = contexts.train(articles, truth)
        parts = np.split(log_odds, np.cumsum([len(candidates.names) for candidates in articles])[:-1])
        rows = [
            row
            for candidates, own in zip(articles, parts, strict=True)
            for row in features.rows(candidates, own)
        ]
        return cls(learn(texts, catalog), classifier, Trees.fit(rows, truth, count=300, depth=6))

    def extract(self, text: TokenizedArticle) -> tuple[Trait, ...]:
        candidates = Candidates(text, self.knowledge)
        rows = features.rows(candidates, self.contexts.margins(contexts.describe(candidates)))
        return ranked(candidates, self.trees.probabilities(rows).tolist())


def learn(texts: Sequence[TokenizedArticle], catalog: Catalog) -> TraitLexicon:
    dictionary = Dictionary.of(catalog)
    return TraitLexicon(dictionary, Titles.learn(catalog, dictionary, texts))


def _out_of_fold_candidates(
    texts: Sequence[TokenizedArticle], catalog: Catalog
) -> Iterator[tuple[Candidates, frozenset[Words]]]:
    """Yields each article's candidates from a dictionary that lacks its own rows, and the right names."""
    for part in range(PARTS):
        held = {text.pmid: text for text in texts[part::PARTS]}
        knowledge = learn([text for text in texts if text.pmid not in held], catalog.without(held))
        for pmid, text in held.items():
            yield Candidates(text, knowledge), Target.of(pmid, catalog).synonyms


def ranked(candidates: Candidates, probabilities: Sequence[float]) -> tuple[Trait, ...]:
    kept: dict[Words, Trait] = {}
    dictionary = candidates.knowledge.dictionary
    for probability, name in sorted(zip(probabilities, candidates.names, strict=True), reverse=True):
        if len(kept) < MOST_TRAITS and not any(_repeats(name, earlier, dictionary) for earlier in kept):
            kept[name] = _trait(candidates, name, probability)
    return tuple(kept.values())


def _repeats(name: Words, earlier: Words, dictionary: Dictionary) -> bool:
    """Tells whether two names are the same concept, the same words, or two cuts of the same phrase."""
    own, other = set(name) - FILLERS, set(earlier) - FILLERS
    if name not in dictionary.by_key and (own < other or (other < own and earlier not in dictionary.by_key)):
        return True
    return own == other or dictionary.concept(name) == dictionary.concept(earlier)


def _trait(candidates: Candidates, name: Words, probability: float) -> Trait:
    dictionary = candidates.knowledge.dictionary
    mentions = candidates.by_concept.get(dictionary.concept(name))
    evidence = passages(mentions or [Mention(candidates.title, 0, len(candidates.title.words))])
    if entry := dictionary.by_key.get(name):
        return Trait(entry.shown, probability, evidence, entry.label, entry.uri)
    spelling = mentions[0].spelling() if mentions else f"response to {candidates.responses[name].spelling()}"
    return Trait(spelling, probability, evidence)
