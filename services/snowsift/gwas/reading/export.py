"""This module writes extractions as rows of the Catalog's own tables, which `read_catalog` reads back."""

from collections.abc import Sequence

from snowsift.gwas.catalog import NOT_REPORTED, STAGES
from snowsift.gwas.reading import catalog_reader
from snowsift.gwas.results import Extraction, Sample, Trait

Row = dict[str, str | int | float | None]

_SIZES = ("INITIAL SAMPLE SIZE", "REPLICATION SAMPLE SIZE")
_DESCRIPTIONS = ("INITIAL SAMPLE DESCRIPTION", "REPLICATION SAMPLE DESCRIPTION")
_STUDIES = (
    catalog_reader.PMID,
    catalog_reader.TITLE,
    catalog_reader.TRAIT,
    *_SIZES,
    catalog_reader.LABEL,
    catalog_reader.URI,
    "CONFIDENCE",
)
_ANCESTRY = (
    catalog_reader.PMID,
    catalog_reader.TITLE,
    *_DESCRIPTIONS,
    catalog_reader.STAGE,
    catalog_reader.INDIVIDUALS,
    catalog_reader.ANCESTRY,
    catalog_reader.COUNTRIES,
    "CONFIDENCE",
)


def catalog_tables(extractions: Sequence[Extraction]) -> dict[str, tuple[Sequence[str], list[Row]]]:
    """Returns the columns and the rows of the tables "studies" and "ancestry"."""
    return {
        "studies": (_STUDIES, list(map(_study, extractions))),
        "ancestry": (_ANCESTRY, [_sample(item, sample) for item in extractions for sample in item.samples]),
    }


def _study(extraction: Extraction) -> Row:
    best = extraction.traits[0] if extraction.traits else Trait(NOT_REPORTED, 0, ())
    confidence = round(best.confidence, 3) if extraction.traits else None
    values = (extraction.pmid, extraction.title, best.name, *_descriptions(extraction), best.term, best.uri)
    return dict(zip(_STUDIES, (*values, confidence), strict=True))


def _sample(extraction: Extraction, sample: Sample) -> Row:
    values = (
        extraction.pmid,
        extraction.title,
        *_descriptions(extraction),
        sample.stage,
        sample.individuals.value if sample.individuals else None,
        sample.ancestry,
        ", ".join(country.value for country in sample.countries) or NOT_REPORTED,
        round(sample.confidence, 3),
    )
    return dict(zip(_ANCESTRY, values, strict=True))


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
