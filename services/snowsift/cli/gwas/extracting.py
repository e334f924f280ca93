"""`snowsift gwas extract`."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer

from snowsift.cli.gwas.sending import ArticleReporter, ModelName, Version
from snowsift.cli.output import Bars, Format, print_rows, say, write_table
from snowsift.cli.session import Formatted, Server, connect
from snowsift.client import Client, InvalidArgument
from snowsift.presentation.rows import Row
from snowsift.system import privacy
from snowsift.text.plurals import count
from snowsift.v1 import gwas_pb2 as pb

_KEYS = (
    "pmid",
    "traits",
    "samples",
    "evidence",
    "terms",
    "several_studies",
    "title",
    "file",
    "model",
    "pmid_from_file_name",
)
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
    form: Formatted = Format.JSONL,
    server: Server = "",
) -> None:
    """Extract each article's trait and samples, with the passages behind them. Stores nothing."""
    account, bars = ArticleReporter(), Bars()
    files = account.files(paths)
    if tables:
        _make_room(tables)
    with connect(server, bars) as client:
        extract_from(client, name, version, files, tables, form, account, bars)
    account.exit()


def extract_from(
    client: Client,
    name: str,
    version: int | None,
    files: Sequence[Path],
    folder: Path | None,
    form: Format,
    account: ArticleReporter,
    bars: Bars,
) -> None:
    tables: dict[str, list[Sequence[str]]] = {}

    def extracted() -> Iterator[pb.ExtractArticlesResponse]:
        account.show(bars, "Extracting", len(files))
        for response in client.extract_gwas(name, files, version=version):
            account.note(response.article)
            account.show(bars, "Extracting", len(files))
            for each in response.tables:
                tables.setdefault(each.table, [list(each.columns)]).extend(list(r.cells) for r in each.rows)
            if response.HasField("extraction"):
                yield response
        bars.hide("Extracting")

    if form == Format.JSONL:
        total = print_rows(
            (line(each.extraction, each.article, each.model) for each in extracted()), form, _KEYS
        )
    else:
        total = print_rows(map(_flat, extracted()), form, _FLAT, _BRIEF)
    account.sum_up(
        f"Extracted from {count(total, 'article')}.",
        "printed but left out of the tables" if folder else "printed all the same",
    )
    if account.guessed_ids:
        say(
            f"The PubMed id of {count(account.guessed_ids, 'article')} is from the file's name. Check it.",
            "yellow",
        )
    for table, file in _TABLE_FILES.items():
        if folder and table in tables:
            write_table(folder / file, tables[table], "\t")


def line(found: pb.GwasExtraction, article: pb.GwasArticle | None = None, model: str = "") -> Row:
    """The JSON of an extraction, which is public for good."""
    several = found.several_studies if found.HasField("several_studies") else None
    return {
        "pmid": found.pmid,
        "traits": [each.name for each in found.traits],
        "samples": [
            {
                "stage": each.stage,
                "ancestry": each.ancestry,
                "individuals": each.individuals.count if each.HasField("individuals") else None,
                "countries": [country.name for country in each.countries],
            }
            for each in found.samples
        ],
        "evidence": {
            "traits": [_backed(each.evidence, value=each.name) for each in found.traits],
            "samples": [_sample_evidence(each) for each in found.samples],
            "several_studies": _backed(several.evidence, value=several.flagged) if several else None,
        },
        "terms": [{"term": each.term, "uri": each.uri} if each.uri else None for each in found.traits],
        "several_studies": several.flagged if several else None,
        "title": found.title,
        "file": article.file if article else "",
        "model": model,
        "pmid_from_file_name": bool(article and article.pmid_from_file_name),
    }


def passage_keys(passage: pb.GwasPassage) -> dict[str, object]:
    return {key: getattr(passage, key) for key in ("section", "heading", "text", "start", "end")}


def _backed(evidence: pb.GwasEvidence, **values: object) -> dict[str, object]:
    passages = [passage_keys(each) for each in evidence.passages]
    return {**values, "confidence": round(evidence.confidence, 4), "passages": passages}


def _sample_evidence(sample: pb.GwasExtraction.Sample) -> dict[str, object]:
    size = sample.individuals
    return _backed(sample.evidence, stage=sample.stage, ancestry=sample.ancestry) | {
        "individuals": _backed(size.evidence, value=size.count) if sample.HasField("individuals") else None,
        "countries": [_backed(each.evidence, value=each.name) for each in sample.countries],
    }


def _flat(response: pb.ExtractArticlesResponse) -> Row:
    found = response.extraction
    best, *others = found.traits or [pb.GwasExtraction.Trait()]
    return {
        "pmid": found.pmid,
        "trait": best.name,
        "confidence": round(best.evidence.confidence, 4) if found.traits else None,
        "initial": _described(found.samples, "initial"),
        "replication": _described(found.samples, "replication"),
        "several_studies": "yes" if found.several_studies.flagged else "",
        "term": best.term,
        "uri": best.uri,
        "other_traits": [each.name for each in others],
        "passage": next((each.text for each in best.evidence.passages), ""),
        "title": found.title,
        "file": response.article.file,
        "model": response.model,
        "pmid_from_file_name": response.article.pmid_from_file_name,
    }


def _described(samples: Iterable[pb.GwasExtraction.Sample], stage: str) -> list[str]:
    def one(sample: pb.GwasExtraction.Sample) -> str:
        size = f"{sample.individuals.count:,} " if sample.HasField("individuals") else ""
        countries = ", ".join(each.name for each in sample.countries)
        return f"{size}{sample.ancestry}{f' ({countries})' if countries else ''}"

    return [one(sample) for sample in samples if sample.stage == stage]


def _make_room(folder: Path) -> None:
    """The curator's own tables have the same names."""
    try:
        folder.mkdir(privacy.FOLDER_MODE, parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidArgument(f"{folder}: {error.strerror}.") from None
    for path in (folder / file for file in _TABLE_FILES.values()):
        if path.exists():
            raise InvalidArgument(f"{path} exists already. Remove it, or name another folder.")
