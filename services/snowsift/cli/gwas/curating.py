"""This module defines `snowsift gwas label`, `evaluate` and `check`, which compare rows with the text."""

import json
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated

import typer
from google.longrunning.operations_pb2 import Operation

from snowsift.cli.gwas import extracting, sending
from snowsift.cli.gwas.sending import ArticleReporter
from snowsift.cli.output import Format, print_rows, write_file, write_table
from snowsift.cli.session import OutputFormat, Server, connect
from snowsift.client import GWAS_CORPUS, Client, CuratedFiles, InvalidArgument
from snowsift.presentation.rows import Row
from snowsift.text.plurals import count
from snowsift.v1 import gwas_pb2 as pb

_VOTERS = ("committee", "voter", "coverage", "error", "false_yes", "false_no")
_BRIEF = ("committee", "pmid", "value", "votes", "majority", "probability", "cost", "text")
_PASSAGES = (*_BRIEF, "start", "end", "section", "heading")
_DOUBTS = ("pmid", "where", "accession", "column", "value", "cause")


def label(
    articles: sending.Articles,
    studies: sending.Studies,
    ancestry: sending.Ancestry = None,
    trait_mappings: sending.Mappings = None,
    synonyms: sending.Synonyms = None,
    estimator: Annotated[
        str, typer.Option(help="How to weigh the votes: paper, dawid-skene or majority.")
    ] = "paper",
    voters: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the voters' figures here, as CSV.")
    ] = None,
    corpus: sending.Corpus = GWAS_CORPUS,
    form: OutputFormat = Format.JSONL,
    server: Server = "",
) -> None:
    """Print each passage with its committee's votes, its probability and its cost."""
    reporter = ArticleReporter()
    files = reporter.curated(articles, studies, ancestry, trait_mappings, synonyms)
    _check_writable(voters)
    with connect(server, reporter.bars) as client:
        operation = client.start_gwas_labeling(
            files, estimator=estimator, corpus=corpus, sent=reporter.show_sent
        )
        summary = reporter.wait(client, operation, pb.LabelArticlesResponse)
        names = {
            committee.name: [voter.name for voter in committee.voters] for committee in summary.committees
        }
        with _results(client, operation) as results:
            passages = (passage for response in results for passage in response.passages)
            labelled = (_passage(passage, names[passage.committee]) for passage in passages)
            print_rows(labelled, form, _PASSAGES, _BRIEF)
    rows = _voter_rows(summary)
    with redirect_stdout(sys.stderr):
        print_rows(rows, Format.TABLE, _VOTERS)
    if voters:
        write_table(voters, [_VOTERS, *(list(row.values()) for row in rows)])
    reporter.exit()


def evaluate(
    articles: sending.Articles,
    studies: sending.Studies,
    ancestry: sending.Ancestry = None,
    trait_mappings: sending.Mappings = None,
    synonyms: sending.Synonyms = None,
    recipe: sending.Recipe = "default",
    folds: Annotated[int, typer.Option(min=2, max=20, help="How many folds to split the articles into.")] = 5,
    extractions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the held-out extractions, as JSON Lines.")
    ] = None,
    corpus: sending.Corpus = GWAS_CORPUS,
    form: OutputFormat = Format.TABLE,
    server: Server = "",
) -> None:
    """Measure a recipe by cross-validation: train without each fold's rows, and extract from its articles."""
    reporter = ArticleReporter()
    files = reporter.curated(articles, studies, ancestry, trait_mappings, synonyms)
    _check_writable(extractions)
    with connect(server, reporter.bars) as client:
        operation = client.start_gwas_evaluation(
            files,
            recipe=recipe,
            folds=folds,
            keep_extractions=bool(extractions),
            corpus=corpus,
            sent=reporter.show_sent,
        )
        result = reporter.wait(client, operation, pb.GwasEvaluation)
        scores = {name: _figure(value) for name, value in sorted(result.scores.items())}
        row = {"recipe": result.recipe, "folds": result.folds, "articles": result.article_count, **scores}
        if form == Format.TABLE:
            shown = [{"figure": name, "value": str(value)} for name, value in row.items()]
            print_rows(shown, form, ("figure", "value"))
        else:
            print_rows([row], form, list(row))
        if extractions:
            with _results(client, operation) as results:
                held_out = [
                    extracting.line(extraction) for some in results for extraction in some.extractions
                ]
            write_file(extractions, "".join(f"{json.dumps(line)}\n" for line in held_out).encode())
    reporter.exit()


def check(
    articles: sending.Articles,
    studies: sending.Studies,
    ancestry: sending.Ancestry = None,
    trait_mappings: sending.Mappings = None,
    synonyms: sending.Synonyms = None,
    form: OutputFormat = Format.TABLE,
    server: Server = "",
) -> None:
    """List the curated values that the articles' text does not support, to be rechecked. Stores nothing."""
    reporter = ArticleReporter()
    files = reporter.curated(articles, studies, ancestry, trait_mappings, synonyms)
    with connect(server, reporter.bars) as client:
        check_rows(client, files, form, reporter)
    reporter.exit()


def check_rows(client: Client, files: CuratedFiles, form: Format, reporter: ArticleReporter) -> None:
    total = 1 if isinstance(files.articles, str | Path) else len(files.articles)
    doubts = (
        {"pmid": response.article.pmid} | {name: getattr(doubt, name) for name in _DOUBTS[1:]}
        for response in reporter.follow(lambda: client.check_gwas(files), "Checking", total)
        for doubt in response.doubts
    )
    doubt_count = print_rows(merged(doubts) if form == Format.TABLE else doubts, form, _DOUBTS)
    reporter.sum_up(f"Found {count(doubt_count, 'value')} to recheck in {reporter.ready}.")


def merged(doubts: Iterable[Row]) -> Iterator[Row]:
    """Yields one row for each value of an article, as the Catalog repeats a sample for each study."""
    alike: dict[tuple[str, ...], list[Row]] = defaultdict(list)
    for doubt in doubts:
        file = doubt["where"].rpartition(" line ")[0]
        alike[file, doubt["pmid"], doubt["column"], doubt["value"]].append(doubt)
    for (file, *_), own in alike.items():
        lines = ", ".join(doubt["where"].rpartition(" line ")[2] for doubt in own)
        accessions = ", ".join(dict.fromkeys(filter(None, (doubt["accession"] for doubt in own))))
        yield {**own[0], "where": f"{file} lines {lines}", "accession": accessions} if own[1:] else own[0]


def _voter_rows(summary: pb.LabelArticlesResponse) -> list[Row]:
    return [
        {"committee": committee.name, "voter": voter.name}
        | {name: round(getattr(voter, name), 4) for name in _VOTERS[2:]}
        for committee in summary.committees
        for voter in committee.voters
    ]


@contextmanager
def _results(client: Client, operation: Operation) -> Iterator[Iterator[pb.ReadGwasResultsResponse]]:
    try:
        yield client.gwas_results(operation)
    finally:
        client.delete_gwas_results(operation)


def _passage(labelled: pb.LabelledGwasPassage, voters: list[str]) -> Row:
    return extracting.passage_keys(labelled.passage) | {
        "committee": labelled.committee,
        "pmid": labelled.pmid,
        "value": labelled.value,
        "votes": dict(zip(voters, labelled.votes, strict=True)),
        "majority": labelled.majority,
        "probability": round(labelled.probability, 4),
        "cost": round(labelled.cost, 4),
    }


def _figure(value: float) -> float:
    """Rounds a score, and makes a count print as a whole number."""
    return int(value) if value.is_integer() and value > 1 else round(value, 4)


def _check_writable(path: Path | None) -> None:
    """Refuses a path that cannot be written, before minutes of work are spent."""
    if path and (path.is_dir() or not path.parent.is_dir()):
        raise InvalidArgument(f"{path} must be a file in a folder that exists.")
