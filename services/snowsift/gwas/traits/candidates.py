"""Finds the names that may be an article's trait, in the dictionary and in the title and the abstract."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from snowsift.gwas.text import Mention, Phrases, TokenizedArticle, TokenizedSentence, Words, summary, word_set
from snowsift.gwas.traits import abbreviations
from snowsift.gwas.traits.names import FILLERS, Dictionary, key_of
from snowsift.gwas.traits.titles import Titles, title_of
from snowsift.learning.arrays import Array

_LONGEST = 8
_FROM_TITLE, _FROM_ABSTRACT, _FROM_BODY, _FROM_LEADS, _REWORDED = 12, 8, 10, 4, 12
_AFTER_A_DRUG = word_set("response treatment therapy induced treated")
_RESPONSE = ("response", "to")


@dataclass(frozen=True, eq=False)
class TraitLexicon:
    dictionary: Dictionary
    titles: Titles

    @cached_property
    def usual_names(self) -> dict[str, Words]:
        """Returns the name that is used most for each concept."""
        ranked = sorted(
            self.dictionary.by_key.items(), key=lambda pair: (pair[1].publications, pair[1].curated)
        )
        return {self.dictionary.concept(own): own for own, _ in ranked}

    @cached_property
    def names_with(self) -> dict[str, list[Words]]:
        """Returns the names that hold each word."""
        by_word = defaultdict(list)
        for own in self.dictionary.by_key:
            for word in dict.fromkeys(own):
                by_word[word].append(own)
        return {word: own for word, own in by_word.items() if word not in FILLERS}


class Candidates:
    def __init__(self, text: TokenizedArticle, knowledge: TraitLexicon) -> None:
        self.knowledge, dictionary = knowledge, knowledge.dictionary
        self.sentences = abbreviations.spelt_out(text.sentences)
        self.summary = summary(self.sentences)
        self.title = title_of(self.sentences) or self.sentences[0]
        self.logits: dict[TokenizedSentence, Array] = {
            sentence: knowledge.titles.word_logits(sentence) for sentence in self.summary
        }
        self.title_words = set(self.title.words)
        self.summary_words = {word for sentence in self.summary for word in sentence.words}
        self.leads = knowledge.titles.leads_of(self.title.words)
        self.mentions: dict[Words, list[Mention]] = defaultdict(list)
        self.by_concept: dict[str, list[Mention]] = defaultdict(list)
        abstract = [sentence for sentence in self.summary if sentence is not self.title]
        spans = self._likely_spans([self.title], _FROM_TITLE) + self._likely_spans(abstract, _FROM_ABSTRACT)
        self.responses = {(*_RESPONSE, *drug.words): drug for drug in _drugs(self.title)}
        unknown = Phrases(own for own in [*spans, *self.responses] if own not in dictionary.by_key)
        for sentence in self.sentences:
            for mention in (*dictionary.mentions(sentence), *unknown.mentions(sentence)):
                self.mentions[mention.words].append(mention)
                self.by_concept[dictionary.concept(mention.words)].append(mention)
        frequent = sorted(self.mentions, key=lambda own: -len(self.mentions[own]))
        led = sorted(self.leads, key=lambda concept: -self.leads[concept])[:_FROM_LEADS]
        names = [
            *(own for own, places in self.mentions.items() if places[0].sentence in self.logits),
            *[own for own in frequent if own in dictionary.by_key][:_FROM_BODY],
            *self.responses,
            *(knowledge.usual_names[concept] for concept in led),
            *self._reworded(),
        ]
        self.names = list(dict.fromkeys(names))

    def gain(self, mention: Mention) -> float:
        """Returns the tagger's log odds for a span of the title or the abstract."""
        return float(self.logits[mention.sentence][mention.start : mention.end].sum())

    def _likely_spans(self, sentences: Sequence[TokenizedSentence], count: int) -> list[Words]:
        gains: dict[Words, float] = {}
        for sentence in sentences:
            words, sums = sentence.words, np.cumsum([0, *self.logits[sentence]]).tolist()
            edges = [at for at, word in enumerate(words) if word not in FILLERS]
            for number, start in enumerate(edges):
                for last in (at for at in edges[number : number + _LONGEST] if at < start + _LONGEST):
                    own = key_of(words[start : last + 1])
                    gains[own] = max(gains.get(own, -np.inf), sums[last + 1] - sums[start])
        return sorted(gains, key=lambda own: -gains[own])[:count]

    def _reworded(self) -> list[Words]:
        """Returns names whose words stand in another order.

        "Cessation of smoking" gives "smoking cessation".
        """
        sharing = (own for word in self.title.words for own in self.knowledge.names_with.get(word, ()))
        present = self.summary_words | FILLERS
        names = [
            own for own in dict.fromkeys(sharing) if own not in self.mentions and present.issuperset(own)
        ]
        return sorted(names, key=lambda own: -len(self.title_words.intersection(own) - FILLERS))[:_REWORDED]


def _drugs(title: TokenizedSentence) -> Iterator[Mention]:
    for at, word in enumerate(title.words[:-1]):
        if word not in FILLERS | _AFTER_A_DRUG and title.words[at + 1] in _AFTER_A_DRUG:
            yield Mention(title, at, at + 1)
