"""Checks an entry's traits and samples, and turns them into curated rows to learn from and to export."""

from collections.abc import Sequence
from dataclasses import replace

from snowsift.errors import InvalidArgument
from snowsift.gwas.catalog import ANCESTRIES, NOT_REPORTED, STAGES, Catalog, CuratedSample, Study
from snowsift.gwas.reading import cells
from snowsift.gwas.reading.export import catalog_tables
from snowsift.gwas.results import Extraction, Sample, Trait, Value
from snowsift.runtime.rpc.requests import checked_text
from snowsift.v1.gwas_pb2 import CatalogTable, GwasEntry

MAX_ITEMS, MAX_TEXT, MAX_TERMS = 100, 500, 4000
CHOICES = {"stage": STAGES, "ancestry": (*ANCESTRIES, NOT_REPORTED)}


def checked_traits(given: Sequence[GwasEntry.Trait]) -> list[GwasEntry.Trait]:
    if not 1 <= len(given) <= MAX_ITEMS:
        raise InvalidArgument(f"An entry needs 1 to {MAX_ITEMS} traits.", field="gwas_entry.traits")
    traits = []
    for at, trait in enumerate(given):
        path = f"gwas_entry.traits[{at}]"
        name = _text(trait.name, f"{path}.name")
        term, uri = (_text(getattr(trait, key), f"{path}.{key}", MAX_TERMS) for key in ("term", "uri"))
        if not name:
            raise InvalidArgument("A trait needs a name.", field=f"{path}.name")
        if term and not uri:
            raise InvalidArgument("A trait's term needs its URI, or must be left out.", field=f"{path}.uri")
        traits.append(GwasEntry.Trait(name=name, term=term, uri=uri))
    return traits


def checked_samples(given: Sequence[GwasEntry.Sample]) -> list[GwasEntry.Sample]:
    if len(given) > MAX_ITEMS:
        raise InvalidArgument(f"An entry takes up to {MAX_ITEMS} samples.", field="gwas_entry.samples")
    return [_checked_sample(sample, f"gwas_entry.samples[{at}]") for at, sample in enumerate(given)]


def added(catalog: Catalog, entries: Sequence[GwasEntry]) -> Catalog:
    """Returns the catalog with the entries' rows in place of any on their articles."""
    taken = {entry.pmid for entry in entries}
    studies = [study for study in catalog.studies if study.pmid not in taken]
    samples = [sample for sample in catalog.samples if sample.pmid not in taken]
    for entry in entries:
        for name in dict.fromkeys(trait.name for trait in entry.traits):
            own = (item for item in entry.traits if item.name == name)
            terms = (term for item in own for term in cells.terms(item.uri, item.term, {}))
            studies.append(Study(entry.pmid, name, tuple(dict.fromkeys(terms)), entry.title))
        samples += [
            CuratedSample(
                entry.pmid, item.stage, (item.ancestry,), item.individual_count or None, tuple(item.countries)
            )
            for item in entry.samples
        ]
    return replace(catalog, studies=tuple(studies), samples=tuple(samples))


def tables(entries: Sequence[GwasEntry]) -> list[CatalogTable]:
    """Returns the entries in the columns of extracted rows, so the two can be joined.

    A curator's confidence is 1.
    """
    return catalog_tables(list(map(_extraction, entries)), every_trait=True)


def _checked_sample(sample: GwasEntry.Sample, path: str) -> GwasEntry.Sample:
    for key, choices in CHOICES.items():
        if getattr(sample, key) not in choices:
            raise InvalidArgument(f"The {key} must be one of: {'; '.join(choices)}.", field=f"{path}.{key}")
    if not 0 <= sample.individual_count < 10**10:
        raise InvalidArgument(
            "The number of individuals must be from 0 to ten billion.", field=f"{path}.individual_count"
        )
    if len(sample.countries) > MAX_ITEMS:
        raise InvalidArgument(f"A sample takes up to {MAX_ITEMS} countries.", field=f"{path}.countries")
    countries = (_text(country, f"{path}.countries", 60) for country in sample.countries)
    return GwasEntry.Sample(
        stage=sample.stage,
        ancestry=sample.ancestry,
        individual_count=sample.individual_count,
        countries=cells.countries(", ".join(filter(None, countries))),
    )


def _text(value: str, field: str, limit: int = MAX_TEXT) -> str:
    """Returns the value as it would be read back from a table."""
    text = cells.text(checked_text(value, field, limit))
    return "" if cells.is_missing(text) else text


def _extraction(entry: GwasEntry) -> Extraction:
    samples = (
        Sample(
            item.stage,
            item.ancestry,
            1,
            (),
            Value(item.individual_count, 1, ()) if item.individual_count else None,
            tuple(Value(country, 1, ()) for country in item.countries),
        )
        for item in entry.samples
    )
    traits = (Trait(item.name, 1, (), item.term, item.uri) for item in entry.traits)
    return Extraction(entry.pmid, entry.title, tuple(traits), tuple(samples))
