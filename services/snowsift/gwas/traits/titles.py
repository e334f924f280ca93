"""Learns from the titles of all curated publications, with or without their articles."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from snowsift.curation.weak import sparse_linear
from snowsift.curation.weak.sparse_linear import CandidateFeatures, FeatureIndex, SparseClassifier, with_pairs
from snowsift.documents.model import Section
from snowsift.documents.readers.articles.spelling import clean
from snowsift.gwas.article import Article
from snowsift.gwas.catalog import Catalog, Study
from snowsift.gwas.text import Phrases, TokenizedArticle, TokenizedSentence, Words
from snowsift.gwas.traits.names import FILLERS, Dictionary, Target
from snowsift.learning.arrays import Array

_FEWEST = 2
"""A lead needs this many publications, so that no title leads back to its own row."""
_WEAKEST_LEAD = 0.1


@dataclass(frozen=True, eq=False)
class Titles:
    tagger: SparseClassifier
    """The tagger tells whether a word of a title is part of the trait's name."""
    hits: dict[str, tuple[int, int]]
    """For a name in the dictionary, this counts the titles where it was the trait, and where it stood."""
    leads: dict[str, dict[str, float]]
    """For a word or two, this gives the share of the titles with them that studied each concept."""

    @classmethod
    def learn(cls, catalog: Catalog, dictionary: Dictionary, texts: Iterable[TokenizedArticle]) -> "Titles":
        titles = {pmid: _title(studies[0]) for pmid, studies in catalog.by_publication.items()}
        titles |= {text.pmid: own for text in texts if (own := title_of(text.sentences))}
        seen, right, uses = Counter[Words](), Counter[Words](), Counter[str]()
        concepts: dict[str, Counter[str]] = defaultdict(Counter)
        tagged, truth = [], []
        for pmid, title in titles.items():
            if not title:
                continue
            names = Target.of(pmid, catalog).synonyms
            mentioned = {mention.words for mention in dictionary.mentions(title)}
            seen.update(mentioned)
            right.update(mentioned & names)
            studied = {dictionary.concept(name) for name in names}
            for term in set(with_pairs(title.words)):
                uses[term] += 1
                concepts[term].update(studied)
            if inside := {
                at for item in Phrases(names).mentions(title) for at in range(item.start, item.end)
            }:
                tagged.append(title)
                truth += [at in inside for at in range(len(title.words))]
        vocabulary, matrix = FeatureIndex.learn(item for title in tagged for item in _described(title))
        leads = {
            term: {
                concept: round(count / (uses[term] + 1), 3)
                for concept, count in sorted(own.items())
                if count >= max(_FEWEST, _WEAKEST_LEAD * uses[term])
            }
            for term, own in sorted(concepts.items())
            if uses[term] >= _FEWEST and not FILLERS.issuperset(term.split())
        }
        return cls(
            SparseClassifier(vocabulary, sparse_linear.fit(matrix, np.array(truth, bool), logistic=True)),
            {" ".join(name): (right[name], seen[name]) for name in sorted(seen) if seen[name] >= _FEWEST},
            {term: own for term, own in leads.items() if own},
        )

    def word_logits(self, sentence: TokenizedSentence) -> Array:
        return self.tagger.margins(_described(sentence))

    def leads_of(self, words: Words) -> dict[str, float]:
        """Returns the strongest lead to each concept."""
        pairs = (pair for term in with_pairs(words) for pair in self.leads.get(term, {}).items())
        return dict(sorted(pairs, key=lambda pair: pair[1]))


def title_of(sentences: Iterable[TokenizedSentence]) -> TokenizedSentence | None:
    return next((sentence for sentence in sentences if sentence.section == Section.TITLE), None)


def _title(study: Study) -> TokenizedSentence | None:
    return title_of(TokenizedArticle(Article.of_title(clean(study.title))).sentences)


def _described(sentence: TokenizedSentence) -> Iterator[CandidateFeatures]:
    words = ("^", "^", *sentence.words, "$", "$")
    for at, token in enumerate(sentence.tokens):
        far_left, left, word, right, far_right = words[at : at + 5]
        cues = [
            f"word {word}",
            f"left {left}",
            f"right {right}",
            f"two left {far_left}",
            f"two right {far_right}",
            f"lefts {far_left} {left}",
            f"rights {right} {far_right}",
            f"with left {left} {word}",
            f"with right {word} {right}",
            f"ending {word[-3:]}",
            f"shape {token.isupper()} {token.isalpha()}",
        ]
        yield CandidateFeatures({"earlier": sentence.words[:at][-5:]}, dict.fromkeys(cues, 1))
