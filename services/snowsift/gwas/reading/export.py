"""This module writes extractions as rows of the Catalog's own tables, which `read_catalog` reads back."""

from collections.abc import Sequence

from snowsift.gwas.catalog import NOT_REPORTED, STAGES
from snowsift.gwas.reading import catalog_reader as column
from snowsift.gwas.results import Extraction, Sample, Trait
from snowsift.v1.gwas_pb2 import CatalogTable

_SIZES = ("INITIAL SAMPLE SIZE", "REPLICATION SAMPLE SIZE")
_DESCRIPTIONS = ("INITIAL SAMPLE DESCRIPTION", "REPLICATION SAMPLE DESCRIPTION")
_STUDIES = (column.PMID, column.TITLE, column.TRAIT, *_SIZES, column.LABEL, column.URI)
_SAMPLE = (column.STAGE, column.INDIVIDUALS, column.ANCESTRY, column.COUNTRIES)
_ANCESTRY = (column.PMID, column.TITLE, *_DESCRIPTIONS, *_SAMPLE)


def catalog_tables(extractions: Sequence[Extraction], *, every_trait: bool = False) -> list[CatalogTable]:
    """Returns the tables "studies" and "ancestry". An article's best trait is its study, or `every_trait`."""
    studies = CatalogTable(table="studies", columns=[*_STUDIES, "CONFIDENCE"])
    ancestry = CatalogTable(table="ancestry", columns=[*_ANCESTRY, "CONFIDENCE"])
    for extraction in extractions:
        article, described = (extraction.pmid, extraction.title), _descriptions(extraction)
        for trait in extraction.traits if every_trait else extraction.traits[:1]:
            studies.rows.add(cells=[*article, trait.name, *described, trait.term, trait.uri, _rounded(trait)])
        if not extraction.traits:
            studies.rows.add(cells=[*article, NOT_REPORTED, *described, "", "", ""])
        for sample in extraction.samples:
            size = str(sample.individuals.value) if sample.individuals else ""
            countries = ", ".join(country.value for country in sample.countries) or NOT_REPORTED
            own = sample.stage, size, sample.ancestry, countries
            ancestry.rows.add(cells=[*article, *described, *own, _rounded(sample)])
    return [studies, ancestry]


def _rounded(value: Trait | Sample) -> str:
    return str(round(value.confidence, 3))


def _descriptions(extraction: Extraction) -> list[str]:
    """Returns a description of each stage's samples. The Catalog writes NA for a stage that is absent."""
    return [
        ", ".join(_description(sample) for sample in extraction.samples if sample.stage == stage) or "NA"
        for stage in STAGES
    ]


def _description(sample: Sample) -> str:
    count = f"{sample.individuals.value:,} " if sample.individuals else ""
    ancestry = (
        "" if sample.ancestry == NOT_REPORTED else f"{sample.ancestry.removesuffix(' ancestry')} ancestry "
    )
    return f"{count}{ancestry}individuals"
