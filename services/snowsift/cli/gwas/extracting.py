"""This module defines `snowsift gwas extract`."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from snowsift.cli.gwas.sending import ArticleReporter, ModelName, Version
from snowsift.cli.output import Format, print_rows, warn, write_table
from snowsift.cli.session import OutputFormat, Server, connect
from snowsift.client import Client, accepted
from snowsift.errors import InvalidArgument, os_errors_as
from snowsift.presentation.rows import Row
from snowsift.system import privacy
from snowsift.text.plurals import count
from snowsift.v1 import gwas_pb2 as pb

_BRIEF = ("pmid", "trait", "confidence", "initial", "replication", "several_studies")
_FLAT = (*_BRIEF, "term", "uri", "other_traits", "passage", "title", "file", "model", "pmid_from_file_name")
_TABLE_FILES = {"studies": "studies.tsv", "ancestry": "ancestry.tsv"}


def extract(
    name: ModelName,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files, folders or tar archives.")],
    version: Version = None,
    tables: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Also write the Catalog's studies.tsv and ancestry.tsv here."),
    ] = None,
    form: OutputFormat = Format.JSONL,
    server: Server = "",
) -> None:
    """Extract each article's trait and samples, with the passages behind them. Stores nothing."""
    reporter = ArticleReporter()
    files = reporter.files(paths)
    if tables:
        _make_room(tables)
    with connect(server, reporter.bars) as client:
        extract_from(client, name, version, files, tables, form, reporter)
    reporter.exit()


def extract_from(
    client: Client,
    name: str,
    version: int | None,
    files: Sequence[Path],
    folder: Path | None,
    form: Format,
    reporter: ArticleReporter,
) -> None:
    tables: dict[str, list[Sequence[str]]] = {}

    def extracted() -> Iterator[pb.ExtractArticlesResponse]:
        extract_all = partial(client.extract_gwas, name, files, version=version)
        for response in reporter.follow(extract_all, "Extracting", len(files)):
            for table in response.tables:
                tables.setdefault(table.table, [[*table.columns]]).extend([*row.cells] for row in table.rows)
            if response.HasField("extraction"):
                yield response

    if form == Format.JSONL:
        lines = (line(response.extraction, response.article, response.model) for response in extracted())
        total = print_rows(lines, form, columns=list(line(pb.GwasExtraction())))
    else:
        total = print_rows(map(_flat, extracted()), form, _FLAT, _BRIEF)
    reporter.sum_up(
        f"Extracted from {count(total, 'article')}.",
        "printed but left out of the tables" if folder else "printed all the same",
    )
    if guessed := reporter.guessed_ids:
        warn(f"The PubMed id of {count(guessed, 'article')} is from the file's name. Check it.")
    for table, file in _TABLE_FILES.items():
        if folder and table in tables:
            write_table(folder / file, tables[table], "\t")


def line(extraction: pb.GwasExtraction, article: pb.GwasArticle | None = None, model: str = "") -> Row:
    """Returns the JSON of an extraction, which is public for good."""
    several = extraction.several_studies if extraction.HasField("several_studies") else None
    return {
        "pmid": extraction.pmid,
        "traits": [trait.name for trait in extraction.traits],
        "samples": [
            {
                "stage": sample.stage,
                "ancestry": sample.ancestry,
                "individuals": sample.individuals.count if sample.HasField("individuals") else None,
                "countries": [country.name for country in sample.countries],
            }
            for sample in extraction.samples
        ],
        "evidence": {
            "traits": [_with_evidence(trait.evidence, value=trait.name) for trait in extraction.traits],
            "samples": [_sample_evidence(sample) for sample in extraction.samples],
            "several_studies": _with_evidence(several.evidence, value=several.flagged) if several else None,
        },
        "terms": [
            {"term": trait.term, "uri": trait.uri} if trait.uri else None for trait in extraction.traits
        ],
        "several_studies": several.flagged if several else None,
        "title": extraction.title,
        "file": article.file if article else "",
        "model": model,
        "pmid_from_file_name": bool(article and article.pmid_from_file_name),
    }


def passage_keys(passage: pb.GwasPassage) -> dict[str, object]:
    return {key: getattr(passage, key) for key in ("section", "heading", "text", "start", "end")}


def _with_evidence(evidence: pb.GwasEvidence, **values: object) -> dict[str, object]:
    passages = [passage_keys(passage) for passage in evidence.passages]
    return {**values, "confidence": round(evidence.confidence, 4), "passages": passages}


def _sample_evidence(sample: pb.GwasExtraction.Sample) -> dict[str, object]:
    size = sample.individuals
    return _with_evidence(sample.evidence, stage=sample.stage, ancestry=sample.ancestry) | {
        "individuals": _with_evidence(size.evidence, value=size.count)
        if sample.HasField("individuals")
        else None,
        "countries": [_with_evidence(country.evidence, value=country.name) for country in sample.countries],
    }


def _flat(response: pb.ExtractArticlesResponse) -> Row:
    extraction, samples = response.extraction, accepted(response.extraction).samples
    best, *others = extraction.traits or [pb.GwasExtraction.Trait()]
    return {
        "pmid": extraction.pmid,
        "trait": best.name,
        "confidence": round(best.evidence.confidence, 4) if extraction.traits else None,
        "initial": [described(sample) for sample in samples if sample.stage == "initial"],
        "replication": [described(sample) for sample in samples if sample.stage == "replication"],
        "several_studies": "yes" if extraction.several_studies.flagged else "",
        "term": best.term,
        "uri": best.uri,
        "other_traits": [trait.name for trait in others],
        "passage": next((passage.text for passage in best.evidence.passages), ""),
        "title": extraction.title,
        "file": response.article.file,
        "model": response.model,
        "pmid_from_file_name": response.article.pmid_from_file_name,
    }


def described(sample: pb.GwasEntry.Sample) -> str:
    """Returns a sample's size, ancestry and countries, as in "1,200 European (Finland)"."""
    size = f"{sample.individual_count:,} " if sample.individual_count else ""
    return size + sample.ancestry + (f" ({', '.join(sample.countries)})" if sample.countries else "")


def _make_room(folder: Path) -> None:
    """Makes the folder, and refuses to overwrite a curator's own tables, which have the same names."""
    with os_errors_as(InvalidArgument, str(folder)):
        folder.mkdir(privacy.FOLDER_MODE, parents=True, exist_ok=True)
    for path in (folder / file for file in _TABLE_FILES.values()):
        if path.exists():
            raise InvalidArgument(f"{path} exists already. Remove it, or name another folder.")
