"""This module holds the names that a curated trait goes by, and the dictionary of all of them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from snowsift.documents.readers.articles.spelling import clean
from snowsift.gwas.catalog import Catalog, Study, Term
from snowsift.gwas.text import Mention, Phrases, TokenizedSentence, Words, word_set, words_of

_MEASURES = word_set("measurement levels")
FILLERS = word_set(
    "a an the of in on at to for from with without by and or as is are was were be that which we this these "
    "its their among between during after into via not new novel"
)


def key_of(words: Words) -> Words:
    """Returns what two spellings of a name share. "Urate levels" and "urate measurement" are both "urate"."""
    while len(words) > 1 and words[-1] in _MEASURES:
        words = words[:-1]
    return words


@lru_cache(maxsize=1 << 16)
def key(name: str) -> Words:
    return key_of(words_of(clean(name)))


def curated_names(study: Study) -> list[str]:
    """Returns the trait, and the trait without a closing remark in brackets."""
    return list(dict.fromkeys([study.trait, re.sub(r"\s*\([^()]*\)$", "", study.trait)]))


def term_names(term: Term, catalog: Catalog) -> list[str]:
    return [term.label, *catalog.synonyms.get(term.uri, ())]


def all_names(study: Study, catalog: Catalog) -> list[str]:
    return curated_names(study) + [
        name for term in catalog.terms_of(study) for name in term_names(term, catalog)
    ]


@dataclass(frozen=True)
class Target:
    """A Target holds the keys of the names that were curated from one publication."""

    curated: frozenset[Words]
    synonyms: frozenset[Words]
    """The synonyms include the curated names."""

    @classmethod
    def of(cls, pmid: str, catalog: Catalog) -> "Target":
        studies = catalog.studies_of(pmid)
        curated = {key(name) for study in studies for name in curated_names(study)}
        synonyms = {key(name) for study in studies for name in all_names(study, catalog)}
        return cls(frozenset(curated - {()}), frozenset(synonyms - {()}))


@dataclass(frozen=True)
class TraitName:
    name: str
    uri: str
    label: str
    publications: int
    """This many publications studied a trait of this name."""
    curated: int
    """This many of them were curated under this very name."""
    is_synonym: bool
    """This is true for a name of the term itself, and false for a trait that was only mapped to it."""

    @property
    def shown(self) -> str:
        """Returns a name that curators use, and not an ontology's synonym such as "Sclerosis, Multiple"."""
        return self.name if self.curated else self.label or self.name


@dataclass(frozen=True, eq=False)
class Dictionary:
    entries: list[TraitName]

    @classmethod
    def of(cls, catalog: Catalog) -> "Dictionary":
        spellings: dict[Words, Counter[str]] = defaultdict(Counter)
        terms: dict[Words, Counter[Term]] = defaultdict(Counter)
        publications, curated = Counter[Words](), Counter[Words]()
        for pmid, studies in catalog.by_publication.items():
            target = Target.of(pmid, catalog)
            publications.update(target.synonyms)
            curated.update(target.curated)
            for name, term in dict.fromkeys(pair for study in studies for pair in _links(study, catalog)):
                spellings[key(name)][name] += 1
                terms[key(name)].update([term] if term else [])
        entries, as_curated = [], {name for study in catalog.studies for name in curated_names(study)}
        for own in sorted(publications):
            named = [term for term in terms[own] if own in map(key, term_names(term, catalog))]
            term = max(named or terms[own], key=terms[own].__getitem__, default=Term(""))
            name = max(
                spellings[own], key=lambda spelling: (spelling in as_curated, spellings[own][spelling])
            )
            entries.append(
                TraitName(name, term.uri, term.label, publications[own], curated[own], bool(named))
            )
        return cls(entries)

    def concept(self, own: Words) -> str:
        """Returns what all the names of one trait share."""
        return (own in self.by_key and self.by_key[own].uri) or " ".join(own)

    def mentions(self, sentence: TokenizedSentence) -> Iterator[Mention]:
        """Yields a sentence's mentions.

        An abbreviation counts only in capitals, or "all" would be a leukemia.
        """
        for mention in self._phrases.mentions(sentence):
            if not self.by_key[mention.words].name.isupper() or "".join(mention.tokens)[:2].isupper():
                yield mention

    @cached_property
    def by_key(self) -> dict[Words, TraitName]:
        return {key(entry.name): entry for entry in self.entries}

    @cached_property
    def _phrases(self) -> Phrases:
        return Phrases(self.by_key)


def other_terms(catalog: Catalog) -> dict[str, Term]:
    """Returns the terms that the dictionary lacks, by the joined key of a trait or a label.

    A trait that takes several terms to say has them all, joined as in the Catalog's cells.
    """
    studied = {key(name) for study in catalog.studies for name in curated_names(study)}
    mapped = [
        (trait, terms) for trait, terms in sorted(catalog.mappings.items()) if key(trait) not in studied
    ]
    labels = [(terms[0].label, terms) for _, terms in mapped if len(terms) == 1]
    several = sorted(
        ((study.trait, terms) for study in catalog.studies if len(terms := catalog.terms_of(study)) > 1),
        key=str,
    )
    named = [*(pair for pair in labels if key(pair[0]) not in studied), *mapped, *several]
    return {" ".join(key(name)): _joined(terms) for name, terms in named if key(name) and terms}


def _joined(terms: Sequence[Term]) -> Term:
    labels = [term.label for term in terms]
    return Term(", ".join(term.uri for term in terms), ", ".join(labels) if all(labels) else "")


def _links(study: Study, catalog: Catalog) -> Iterator[tuple[str, Term | None]]:
    """Yields each name with its term. A trait that takes several terms to say is none of them."""
    terms = catalog.terms_of(study)
    yield from ((name, terms[0] if len(terms) == 1 else None) for name in curated_names(study))
    yield from ((name, term) for term in terms for name in term_names(term, catalog))
