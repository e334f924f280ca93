"""These classes hold the curated rows, whatever their tables' layout."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

FEWEST_ARTICLES = 10
"""A model needs this many articles with rows to learn from."""
STAGES = ("initial", "replication")
NOT_REPORTED = "NR"
ANCESTRIES = (
    "European",
    "East Asian",
    "South Asian",
    "South East Asian",
    "Central Asian",
    "Asian unspecified",
    "African American or Afro-Caribbean",
    "Sub-Saharan African",
    "African unspecified",
    "Hispanic or Latin American",
    "Native American",
    "Greater Middle Eastern (Middle Eastern, North African or Persian)",
    "Oceanian",
    "Aboriginal Australian",
    "Other admixed ancestry",
    "Other",
)


@dataclass(frozen=True, order=True)
class Term:
    """A Term is a concept of an ontology."""

    uri: str
    label: str = ""


@dataclass(frozen=True)
class Study:
    pmid: str
    trait: str
    terms: tuple[Term, ...] = ()
    title: str = ""
    """This is the title of the publication."""
    accession: str = ""
    where: str = ""
    """This names the row's file and line, for messages."""


@dataclass(frozen=True)
class CuratedSample:
    pmid: str
    stage: str
    """The stage is one of `STAGES`, or empty."""
    ancestries: tuple[str, ...]
    """Each ancestry is one of `ANCESTRIES`, or `NOT_REPORTED`."""
    individuals: int | None = None
    countries: tuple[str, ...] = ()
    """These are the countries of recruitment, as the Catalog spells them."""
    accession: str = ""
    where: str = ""


@dataclass(frozen=True)
class Catalog:
    studies: tuple[Study, ...]
    samples: tuple[CuratedSample, ...] = ()
    mappings: Mapping[str, tuple[Term, ...]] = field(default_factory=dict)
    """This maps a curated trait to its terms."""
    synonyms: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """This maps a term's URI to its other names."""

    def studies_of(self, pmid: str) -> list[Study]:
        return self.by_publication.get(pmid, [])

    def samples_of(self, pmid: str) -> list[CuratedSample]:
        return self._samples.get(pmid, [])

    def terms_of(self, study: Study) -> tuple[Term, ...]:
        """Returns the row's own terms, or else those of the mapping table."""
        terms = study.terms or self._mappings.get(study.trait.casefold(), ())
        return tuple(Term(term.uri, self._labels.get(term.uri, term.label)) for term in terms)

    def without(self, pmids: Collection[str]) -> "Catalog":
        """Returns the catalog without these publications.

        The mappings and synonyms that only they lead to go too.
        """
        studies = tuple(study for study in self.studies if study.pmid not in pmids)
        traits = {study.trait.casefold() for study in studies}
        uris = {term.uri for study in studies for term in self.terms_of(study)}
        return Catalog(
            studies,
            tuple(sample for sample in self.samples if sample.pmid not in pmids),
            {
                trait: tuple(term for term in terms if term.uri in uris)
                for trait, terms in self.mappings.items()
                if trait.casefold() in traits
            },
            {uri: names for uri, names in self.synonyms.items() if uri in uris},
        )

    @cached_property
    def by_publication(self) -> dict[str, list[Study]]:
        grouped = defaultdict(list)
        for study in self.studies:
            grouped[study.pmid].append(study)
        return dict(grouped)

    @cached_property
    def _samples(self) -> dict[str, list[CuratedSample]]:
        grouped = defaultdict(list)
        for sample in self.samples:
            grouped[sample.pmid].append(sample)
        return dict(grouped)

    @cached_property
    def _mappings(self) -> dict[str, tuple[Term, ...]]:
        return {trait.casefold(): terms for trait, terms in self.mappings.items()}

    @cached_property
    def _labels(self) -> dict[str, str]:
        terms = [term for study in self.studies for term in study.terms]
        terms += [term for own in self.mappings.values() for term in own]
        return {term.uri: term.label for term in terms if term.label}
