"""In the paper's trait extractor, an SVM votes on each mention, and the votes rank the traits."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from snowsift.curation.weak.committee import vote_score
from snowsift.curation.weak.crf import Crf
from snowsift.curation.weak.curated import VotedCandidates
from snowsift.curation.weak.sparse_linear import SparseClassifier
from snowsift.gwas.catalog import Catalog
from snowsift.gwas.recipes import GwasRecipe
from snowsift.gwas.results import Trait
from snowsift.gwas.text import Mention, TokenizedArticle, passages
from snowsift.gwas.traits import abbreviations, committee, tagging
from snowsift.gwas.traits.names import Dictionary, Target, key_of

MOST_TRAITS = 5


@dataclass(frozen=True, eq=False)
class Finder:
    dictionary: Dictionary
    spells_out: bool = False
    crf: Crf | None = None

    def mentions(self, text: TokenizedArticle) -> list[Mention]:
        sentences = abbreviations.spelt_out(text.sentences) if self.spells_out else text.sentences
        if self.crf:
            return list(tagging.candidates(sentences, self.dictionary, self.crf))
        return committee.candidates(sentences, self.dictionary)

    def examples(
        self, texts: Sequence[TokenizedArticle], catalog: Catalog
    ) -> VotedCandidates[Mention, Target]:
        targets = ((text, Target.of(text.pmid, catalog)) for text in texts)
        return VotedCandidates(
            committee.TASK, ((mention, target) for text, target in targets for mention in self.mentions(text))
        )

    @classmethod
    def train(cls, texts: Sequence[TokenizedArticle], catalog: Catalog, recipe: GwasRecipe) -> "Finder":
        dictionary = Dictionary.of(catalog)
        return cls(dictionary, recipe.spells_out, tagging.train(texts, dictionary) if recipe.tags else None)


@dataclass(frozen=True, eq=False)
class VotedTraits:
    finder: Finder
    classifier: SparseClassifier
    harmonic: bool

    @classmethod
    def train(cls, texts: Sequence[TokenizedArticle], catalog: Catalog, recipe: GwasRecipe) -> "VotedTraits":
        finder = Finder.train(texts, catalog, recipe)
        return cls(finder, finder.examples(texts, catalog).train(recipe.estimator), recipe.harmonic)

    def extract(self, text: TokenizedArticle) -> tuple[Trait, ...]:
        mentions = self.finder.mentions(text)
        return self.ranked(mentions, committee.TASK.margins(self.classifier, mentions).tolist())

    def ranked(self, mentions: Sequence[Mention], margins: Sequence[float]) -> tuple[Trait, ...]:
        """Ranks the traits by their votes. Those without a yes follow the others, by their best margin."""
        dictionary, all_yes = self.finder.dictionary, sum(margin > 0 for margin in margins)
        by_concept = defaultdict(list)
        for margin, mention in sorted(zip(margins, mentions, strict=True), key=lambda pair: -pair[0]):
            by_concept[dictionary.concept(key_of(mention.words))].append((margin, mention))
        scored = [
            (vote_score(sum(margin > 0 for margin, _ in own), len(own), all_yes, harmonic=self.harmonic), own)
            for own in by_concept.values()
        ]
        traits = []
        for score, own in sorted(scored, key=lambda pair: -pair[0])[:MOST_TRAITS]:
            best, evidence = own[0][1], passages(mention for _, mention in own)
            entry = dictionary.by_key.get(key_of(best.words))
            named = (entry.shown, entry.label, entry.uri) if entry else (best.spelling(), "", "")
            traits.append(Trait(named[0], score, evidence, *named[1:]))
        return tuple(traits)
