"""Finds the countries, demonyms and populations in an article, each with its broad ancestral category."""

from collections import Counter
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from snowsift.gwas.text import Mention, Phrases, TokenizedArticle, Words, longest, word_set, words_of

_ALSO_IN_LOWER_CASE = word_set("white black caucasian hispanic non other admixed mixed multiracial biracial")


@dataclass(frozen=True)
class Population:
    ancestry: str
    """The ancestry is empty for a country of many ancestries."""
    country: str
    is_place: bool
    is_acronym: bool


@dataclass(frozen=True, slots=True)
class PopulationMention:
    mention: Mention
    population: Population
    namesakes: int
    """The article has this many mentions of the same ancestry."""


@cache
def dictionary() -> dict[Words, Population]:
    populations, ancestry = {}, ""
    for line in files(__package__).joinpath("populations.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            ancestry = line[1:-1]
        elif not line.startswith("#"):
            country, places, people = map(str.strip, line.split("|"))
            for names, is_place in ((places, True), (people, False)):
                for name in filter(None, names.split(", ")):
                    populations[words_of(name)] = Population(ancestry, country, is_place, name.isupper())
    return populations


@cache
def _phrases() -> Phrases:
    return Phrases(dictionary())


def groups(text: TokenizedArticle) -> list[PopulationMention]:
    mentions = [
        (mention, dictionary()[mention.words])
        for sentence in text.sentences
        for mention in longest(filter(_is_name, _phrases().mentions(sentence)))
    ]
    counts = Counter(population.ancestry for _, population in mentions)
    return [
        PopulationMention(mention, own, counts[own.ancestry])
        for mention, own in mentions
        if own.ancestry or own.country
    ]


def _is_name(mention: Mention) -> bool:
    """Tells whether a mention is a name. Capitals tell the US from "us", and Polish from "polish"."""
    first = mention.tokens[0]
    if dictionary()[mention.words].is_acronym:
        return first.isupper()
    return not first.islower() or len(mention.words) > 1 or mention.words[0] in _ALSO_IN_LOWER_CASE
