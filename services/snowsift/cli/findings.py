"""This module defines `snowsift predict` and `snowsift changes`."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer

from snowsift import names
from snowsift.cli import extracting, files, search
from snowsift.cli.file_options import FileOptions, with_file_options
from snowsift.cli.modeling import models
from snowsift.cli.output import Bars, Format, print_rows, say, warn
from snowsift.cli.session import CorpusName, OutputFormat, Server, connect
from snowsift.client import Client, FindingFilters, InvalidArgument, SnowsiftError, Source
from snowsift.presentation import counts, filled
from snowsift.presentation.rows import (
    CALL,
    DETAILS,
    FINDING,
    FOUND,
    SUMMARY,
    By,
    Row,
    case_key,
    details_row,
    finding_row,
    found_among,
    moment,
    summary_row,
    word,
)
from snowsift.runtime.rpc import calls
from snowsift.text.plurals import count
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1.corpus_pb2 import Document
from snowsift.v1.training_pb2 import Model


@with_file_options()
def predict(
    name: Annotated[
        str,
        typer.Argument(
            metavar="NAME", help="The concept's name, or CORPUS/CONCEPT. With --all or --concept, the corpus."
        ),
    ],
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[PATH...]", help="Files or folders to score without storing them."),
    ] = None,
    by: Annotated[
        By, typer.Option(help="Print a row for each finding, or for every document or case.")
    ] = By.SENTENCE,
    version: models.Version = None,
    ignore_answers: Annotated[
        bool, typer.Option("--ignore-answers", help="Give the model's own view.")
    ] = False,
    section: search.Sections = None,
    every: Annotated[
        bool,
        typer.Option("--all", help="Run every promoted concept and table on the files, which are read once."),
    ] = False,
    concepts: Annotated[
        list[str] | None,
        typer.Option(
            "--concept", metavar="NAME", help="Run these concepts and tables so. It can be repeated."
        ),
    ] = None,
    *,
    file_options: FileOptions,
    form: OutputFormat = Format.TABLE,
    server: Server = "",
) -> None:
    """Print the findings in new files, or else in the concept's corpus."""
    if not paths and file_options != FileOptions():
        raise InvalidArgument(
            "--manifest, --pattern, --keep-all and the options on columns and encodings describe files. "
            "For the corpus, give them to ingest."
        )
    if paths and section:
        raise InvalidArgument("--section narrows the corpus's findings. For files, use the column `section`.")
    if (every or concepts) and not paths:
        raise InvalidArgument("--all and --concept are for files. For the corpus, run `snowsift cases`.")
    if (every or concepts) and (version or (every and concepts) or name.removeprefix("corpora/").count("/")):
        raise InvalidArgument("Name the corpus, with either --all or --concept, and without --model.")
    failures, bars = files.Failures(), Bars()
    manifest, pattern = file_options.manifest, file_options.pattern
    sources = files.collect(paths, failures, manifest, pattern, file_options.tables) if paths else []
    with calls.exporting(), connect(server, bars) as client:
        if every or concepts:
            chosen = extracting.pinned_models(client, name, concepts or ())
            options = {"keep_all": file_options.keep_all, "ignore_answers": ignore_answers}
            extracting.print_files(client, chosen, sources, failures, bars, by, form, **options)
            failures.exit()
            return
        model = client.model(name, version)
        concept, _ = names.split_model(names.of_concept(model.name))
        say(f"Model {model.version} ({model.recipe}) flags scores of {model.threshold:.2f} and more.")
        filters = FindingFilters(
            version=model.version,
            ignore_answers=ignore_answers,
            criteria=pb.FindingCriteria(sections=section),
        )
        if paths:
            predictions = predict_files(
                client, model, sources, failures, bars, file_options.keep_all, ignore_answers
            )
            print_predictions(_by_case(client, predictions) if by == By.CASE else predictions, by, form)
        else:
            client.score_corpus(concept, version=model.version)
            if by == By.SENTENCE:
                verdicts = () if ignore_answers else client.case_verdicts(concept, standing_only=True)
                print_findings(client.findings(concept, **filters), form, counts.rejected_cases(verdicts))
                _warn_of_unread(client, model)
            else:
                print_summaries(client.summaries(concept, by_case=by == By.CASE, **filters), by, form)
            search.warn_of_unknown(client, names.corpus_of(concept), section)
    failures.exit()


def predict_files(
    client: Client,
    model: Model,
    sources: Sequence[Source],
    failures: files.Failures,
    bars: Bars,
    keep_all: bool = False,
    ignore_answers: bool = False,
) -> Iterator[pb.Prediction]:
    """Yields a prediction for every file. A file that cannot be read gets the status "not fully read"."""

    def predict_one(source: Source, path: Path) -> pb.Prediction:
        return client.predict_file(
            names.split_model(model.name)[0],
            path,
            document_id=source.document_id,
            case=source.details.case_id,
            version=model.version,
            keep_all=keep_all,
            encoding=source.encoding,
            ignore_answers=ignore_answers,
        )

    for source, result in files.read_each(sources, predict_one, failures, bars):
        if isinstance(result, SnowsiftError):
            result = extracting.unread_prediction(source, model.name, result.message)
        elif result.summary.unread:
            warn(f"{source.where}: {result.summary.unread}")
        extracting.add_details(result, source)
        yield result


def _by_case(client: Client, predictions: Iterable[pb.Prediction]) -> Iterator[pb.Prediction]:
    cases = defaultdict(list)
    for prediction in predictions:
        key = case_key(prediction.summary.case_id, prediction.summary.document_id)
        cases[key].append(pb.Prediction(summary=prediction.summary, evidence=prediction.evidence))
    for (case_id, _), own in sorted(cases.items()):
        yield pb.Prediction(summary=client.predict_case(own)) if case_id else own[0]


def print_predictions(predictions: Iterable[pb.Prediction], by: By, form: Format) -> None:
    if by == By.SENTENCE:
        print_findings((finding for prediction in predictions for finding in prediction.findings), form)
    else:
        print_summaries([prediction.summary for prediction in predictions], by, form)


def print_findings(
    findings: Iterable[pb.Finding], form: Format, rejected: Collection[tuple[str, str]] = ()
) -> None:
    """Prints findings, and points out those in the `rejected` cases."""
    left_over = 0

    def row(finding: pb.Finding) -> Row:
        nonlocal left_over
        if not counts.is_left_over(finding, rejected):
            return finding_row(finding)
        left_over += 1
        return {**finding_row(finding), "remark": "the verdict on its case is no"}

    shown = ("document", "page", "status", "score", "section", "text", "remark")
    total = print_rows(map(row, findings), form, (*FINDING, *DETAILS, "section"), shown)
    say(f"{count(total, 'finding')}.")
    if left_over:
        say(f"In cases whose verdict is no: {left_over:,}. A verdict answers only the passages shown.")


def print_summaries(rows: Iterable[pb.Summary], by: By, form: Format) -> None:
    call = ("status", "probability", "findings")
    first = ("case", *call, "document") if by == By.CASE else ("document", *call)
    listed = list(rows)
    print_rows(
        map(summary_row, listed),
        form,
        (*SUMMARY, *DETAILS, "section", *CALL),
        (*first, "page", "section", "text", "remark", "unread"),
    )
    say(f"{found_among(sum(row.status in FOUND for row in listed), len(listed), by)}.")


def changes(
    client: Client,
    corpus: CorpusName,
    cursor: Annotated[int, typer.Option(min=0, max=2**63 - 1, help="Print the changes after this one.")] = 0,
    etag: Annotated[
        str, typer.Option(help="The etag that was printed with the cursor. It detects any kind of restore.")
    ] = "",
    form: OutputFormat = Format.JSONL,
) -> None:
    """Print how a corpus's cases, and the findings and rows of its promoted models, have changed."""
    first = ("cursor", "change", "cause", "concept")
    rows = map(_change_row, client.finding_changes(corpus, cursor, etag))
    print_rows(
        rows,
        form,
        (
            *first,
            *SUMMARY,
            "time",
            "etag",
            "section",
            "probability",
            "other_case",
            "cases",
            "table",
            "row",
            *DETAILS,
        ),
        (*first, "table", "document", "case", "other_case", "status", "section", "text"),
    )


def _warn_of_unread(client: Client, model: Model) -> None:
    corpus = names.corpus_of(model.name)
    settled = (Document.STATE_READ, Document.STATE_WITHDRAWN)
    if unread := sum(document.state not in settled for document in client.documents(corpus)):
        warn(f"The corpus has {count(unread, 'document')} not read in full. See which with --by document.")


def _change_row(change: pb.FindingChange) -> Row:
    about = summary_row(change.summary) if change.HasField("summary") else finding_row(change.finding)
    return {
        **dict.fromkeys((*SUMMARY, *CALL)),
        **about,
        **details_row(change.details),
        "cursor": change.cursor,
        "change": word(pb.FindingChange.Kind, change.kind),
        "cause": word(pb.FindingChange.Cause, change.cause),
        "concept": names.last(change.concept),
        "document": change.document_id,
        "case": change.case_id or about["case"] or change.details.case_id,
        "other_case": change.other_case_id,
        "cases": {
            case.case_id: {"date": case.date, "fields": dict(sorted(case.fields.items()))}
            for case in change.cases
        },
        "table": names.last(change.table),
        "row": filled.nested_row(change.row) if change.HasField("row") else None,
        "time": moment(change.create_time),
        "etag": change.etag,
    }
