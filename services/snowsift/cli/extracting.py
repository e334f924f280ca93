"""This module prints what several concepts and tables make of files, for `snowsift predict`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from snowsift import names
from snowsift.cli import files
from snowsift.cli.output import Bars, Format, print_rows, say, warn
from snowsift.client import Client, Extraction, FailedPrecondition, SnowsiftError, Source
from snowsift.presentation import filled
from snowsift.presentation.rows import (
    CALL,
    DETAILS,
    FINDING,
    SUMMARY,
    By,
    Row,
    case_key,
    details_row,
    finding_row,
    place,
    summary_row,
)
from snowsift.text.plurals import count
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.filling_pb2 import FilledRow

_SHOWN = ("document", "case", "concept", "column", "value", "status", "probability", "page", "text", "unread")


def pinned_models(client: Client, corpus: str, concepts: Sequence[str]) -> list[str]:
    """Returns the models' full names, so that a promotion meanwhile changes nothing."""
    corpus = corpus.removeprefix("corpora/")
    named = [client.model(f"{corpus}/{each}") for each in dict.fromkeys(concepts)]
    if not (models := [each.name for each in named or client.promoted_models(corpus)]):
        raise FailedPrecondition(
            f"The corpus {corpus} has no promoted model. Promote one, or give --concept."
        )
    say(f"Models: {', '.join(f'{_id(each)} {names.last(each)}' for each in models)}.")
    return models


def print_files(
    client: Client,
    models: Sequence[str],
    sources: Sequence[Source],
    failures: files.Failures,
    bars: Bars,
    by: By,
    form: Format,
    *,
    keep_all: bool,
    ignore_answers: bool,
) -> None:
    """Prints the rows of each concept, and a row for each cell of each table."""

    def extract(source: Source, path: Path) -> Extraction:
        return client.extract_file(
            names.corpus_of(models[0]),
            path,
            models=models,
            document_id=source.document_id,
            case=source.details.case_id,
            keep_all=keep_all,
            encoding=source.encoding,
            ignore_answers=ignore_answers,
        )

    def rows() -> Iterator[Row]:
        cases = defaultdict[tuple[tuple[str, str], str], list[pb.Prediction]](list)
        for source, result in files.read_each(sources, extract, failures, bars):
            if isinstance(result, SnowsiftError):
                result = _unread(source, models, result.message)
            else:
                _warn_of_unread(source, result)
            for concept, prediction in result.concepts.items():
                add_details(prediction, source)
                if by == By.SENTENCE:
                    yield from ({**finding_row(each), "concept": concept} for each in prediction.findings)
                elif by == By.DOCUMENT:
                    yield {**summary_row(prediction.summary), "concept": concept}
                else:
                    prediction.ClearField("findings")
                    cases[case_key(source.details.case_id, source.document_id), concept].append(prediction)
            for table, row in result.tables.items():
                yield from ({**each, **details_row(source.details), "concept": table} for each in _cells(row))
        for ((case_id, _), concept), own in sorted(cases.items()):
            yield {**summary_row(client.predict_case(own) if case_id else own[0].summary), "concept": concept}

    own = (*FINDING, "probability") if by == By.SENTENCE else (*SUMMARY, *CALL)
    columns = ("concept", "column", "value", *own, *DETAILS, "section")
    empty = dict.fromkeys((*columns, *_SHOWN))
    say(f"{count(print_rows(({**empty, **row} for row in rows()), form, columns, _SHOWN), 'row')}.")
    if by == By.CASE and any(map(names.is_table, models)):
        warn("A table's cells are those of each file by itself. `snowsift table fill` reads a case together.")


def unread_prediction(source: Source, model: str, cause: str) -> pb.Prediction:
    summary = pb.Summary(status=pb.STATUS_NOT_FULLY_READ, unread=cause, document_count=1, model=model)
    summary.document_id, summary.case_id = source.document_id, source.details.case_id
    return pb.Prediction(summary=summary)


def add_details(prediction: pb.Prediction, source: Source) -> None:
    prediction.summary.details.CopyFrom(source.details)
    for finding in prediction.findings:
        finding.details.CopyFrom(source.details)


def _unread(source: Source, models: Sequence[str], cause: str) -> Extraction:
    result = Extraction()
    for model in models:
        if names.is_table(model):
            row = FilledRow(document_id=source.document_id, case_id=source.details.case_id, model=model)
            row.unread, result.tables[_id(model)] = cause, row
            row.cells.add(state="STATE_ABSTAINED")
        else:
            result.concepts[_id(model)] = unread_prediction(source, model, cause)
    return result


def _warn_of_unread(source: Source, result: Extraction) -> None:
    causes = [each.summary.unread for each in result.concepts.values()]
    for cause in filter(None, dict.fromkeys([*causes, *(row.unread for row in result.tables.values())])):
        warn(f"{source.where}: {cause}")


def _cells(row: FilledRow) -> Iterator[Row]:
    for cell in row.cells:
        yield {
            **place(next((each.passage for each in cell.values if each.passage.text), Occurrence())),
            "column": cell.column,
            "value": filled.texts(cell.values) if filled.has_answer(cell) else None,
            "status": filled.state_of(cell),
            "probability": cell.confidence if cell.HasField("confidence") else None,
            "document": row.document_id,
            "case": row.case_id,
            "model": row.model,
            "model_version": int(names.last(row.model)),
            "unread": row.unread,
        }


def _id(model: str) -> str:
    return names.last(names.split_model(model)[0])
