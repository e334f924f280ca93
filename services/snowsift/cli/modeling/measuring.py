"""This module defines `snowsift audit` and `snowsift evaluate`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from snowsift import names
from snowsift.cli.modeling import models
from snowsift.cli.output import Format, print_rows, say, warn
from snowsift.cli.reviewing import answer_tables
from snowsift.cli.reviewing.asking import ReviewPrompt
from snowsift.cli.session import ConceptName, OutputFormat, Server, connect
from snowsift.client import Client, InvalidArgument
from snowsift.documents.tabular import columns
from snowsift.presentation import figures
from snowsift.presentation.rows import moment
from snowsift.text.plurals import count
from snowsift.v1 import assessment_pb2 as pb
from snowsift.v1.snowball_pb2 import VERDICT_UNSURE, VERDICT_YES

_EVALUATED = ("precision", "recall", "f1", "pr_auc", "roc_auc", "best_f1", "best_precision", "best_recall")
_COLUMNS = {
    "text": ("text", "sentence", "passage", "highlight"),
    "label": ("label", "verdict"),
    "document": ("document", "documentid", "doc", "file", "filename"),
    "page": ("page",),
}
_LISTED_LOSSES = 20


def audit(
    client: Client,
    name: ConceptName,
    version: models.Version = None,
    size: Annotated[
        int,
        typer.Option(
            min=0, max=10**6, help="How many sentences to draw. By default 300.", show_default=False
        ),
    ] = 0,
    held_out: Annotated[
        bool, typer.Option("--held-out", help="Draw only from the held-out documents.")
    ] = False,
    new: Annotated[bool, typer.Option("--new", help="Draw a new sample, even if there is one.")] = False,
    form: OutputFormat = Format.TABLE,
) -> None:
    """Estimate a model's precision and recall from a sample that you answer. Run it again to resume."""
    model = client.model(name, version)
    concept = client.concept(names.split_model(model.name)[0])
    earlier = [
        drawn for drawn in client.audits(concept.name, model.version) if drawn.held_out_only == held_out
    ]
    if earlier and not new and earlier[-1].out_of_date:
        drawn = figures.date(earlier[-1].create_time)
        warn(f"The audit of {drawn} is out of date. {earlier[-1].out_of_date_cause}")
        at_terminal = sys.stdin.isatty() and sys.stderr.isatty()
        new = bool(size) or (at_terminal and typer.confirm("Draw a new sample?", default=True, err=True))
    if earlier and not new and size:
        raise InvalidArgument(f"Model {model.version} has an audit already. Leave out --size, or add --new.")
    if new or not earlier:
        earlier.append(client.create_audit(concept.name, model.version, size=size, held_out_only=held_out))
    prompt = None
    while (batch := client.next_audit_batch(earlier[-1].name)).questions:
        prompt = prompt or ReviewPrompt(client, concept, auditing=True)
        done = sum(band.answered_count for band in batch.audit.bands)
        if not prompt.ask(batch.questions, done, done + batch.audit.open_count):
            flags = f"--model {model.version}{' --held-out' * held_out}"
            say(f"\nYour answers are saved. To go on: snowsift audit {name} {flags}")
            return
    _print_audit(batch.audit, name, model.version, form)


def _print_audit(result: pb.Audit, name: str, version: int, form: Format) -> None:
    say(f"\nModel {version}. {figures.audit_extent(result)}")
    _print_estimates(result, ("precision", "recall", "prevalence"), form)
    if result.out_of_date:
        again = f"snowsift audit {name} --model {version}{' --held-out' * result.held_out_only} --new"
        warn(f"These figures are out of date, and may no longer hold. For a new audit: {again}")
        return
    if not result.HasField("prevalence"):
        warn("A band of scores has no yes or no, so nothing can be estimated. Decide one with `answer add`.")
        return
    say("Recall and prevalence rest on a few answers for very many sentences, so read their intervals.")
    if result.learned_count:
        flagged = count(result.bands[0].sentence_count, "sentence")
        warn(
            f"The model learned from {result.learned_count:,} of the {flagged} that it flags here. "
            "Expect less on new documents."
        )
    say(f"To move the threshold: snowsift model threshold {name} --model {version} --precision P")


def evaluate(
    name: ConceptName,
    file: Annotated[
        Path,
        typer.Argument(help="A table of sentences (`text`, `label`) or of highlights (`document`, `text`)."),
    ],
    version: models.Version = None,
    all_held_out: Annotated[
        bool,
        typer.Option("--all-held-out", help="Take the held-out documents without a highlight as read too."),
    ] = False,
    form: OutputFormat = Format.TABLE,
    server: Server = "",
) -> None:
    """Measure a model on a labelled set in CSV, XLSX or JSON Lines, with 95% intervals."""
    needs = "a column `text`, with `label` for sentences or `document` for highlighted passages"
    rows = columns.read(
        file, _COLUMNS, lambda has: "text" in has and bool(has & {"label", "document"}), needs
    )
    sentences, highlights = [], []
    if labelled := any("label" in row.values for row in rows):
        rows = [row for row in rows if _label(row) != VERDICT_UNSURE]
        sentences = [_sentence(row) for row in rows]
    else:
        _refuse_hidden_labels(file, rows)
        highlights = [_highlight(row) for row in rows]
    if not rows:
        raise InvalidArgument(f"{file.name} has no row to measure on.")
    with connect(server) as client:
        result = client.evaluate(
            name, sentences=sentences, highlights=highlights, all_held_out=all_held_out, version=version
        )
    kind = "labelled sentences" if labelled else "highlighted passages"
    say(f"Model {names.last(result.model)}, on {kind}. {figures.evaluation_extent(result)}")
    _print_estimates(result, _EVALUATED, form)
    _warn_of_flaws(result, rows)


def _warn_of_flaws(result: pb.Evaluation, rows: Sequence[columns.Row]) -> None:
    if result.out_of_date:
        warn(f"These figures are out of date already. {result.out_of_date_cause}")
    for at in result.lost_rows[:_LISTED_LOSSES]:
        warn(f"{rows[at].where}: Not all of it is in the cleaned text. It counts as a miss.")
    if result.lost_count > _LISTED_LOSSES:
        warn(f"{result.lost_count:,} were lost in all.")
    if result.learned_count:
        warn(f"The model learned from {count(result.learned_count, 'positive')} here, which flatters it.")
    if result.unheld_document_count:
        warn(f"The set has {count(result.unheld_document_count, 'document')} not held out of training.")
    if result.unstored_count:
        say(f"The model scored {count(result.unstored_count, 'sentence')} outside any stored document.")


def _refuse_hidden_labels(file: Path, rows: Sequence[columns.Row]) -> None:
    """Refuses labels under another heading, since every row would pass for a highlight, and so a positive."""
    for column in {column for row in rows for column in row.values} - _COLUMNS.keys():
        verdicts = {
            answer_tables.VERDICTS.get(row.values[column].casefold()) for row in rows if column in row.values
        }
        if None not in verdicts and len(verdicts) > 1:
            raise InvalidArgument(
                f"{file.name}: the column {column!r} looks like labels. Rename it to `label`, or remove it."
            )


def _label(row: columns.Row) -> int:
    return answer_tables.verdict_in(_needed(row, "label"), row.where)


def _sentence(row: columns.Row) -> pb.LabelledSentence:
    document = columns.file_id(row.values.get("document", ""))
    return pb.LabelledSentence(
        text=_needed(row, "text"), positive=_label(row) == VERDICT_YES, document_id=document
    )


def _highlight(row: columns.Row) -> pb.Highlight:
    page = row.values.get("page", "0").removesuffix(".0")
    if not page.isdecimal() or len(page) > 6:
        raise InvalidArgument(f"{row.where}: the page {page[:20]!r} is not a whole number.")
    return pb.Highlight(
        document_id=columns.file_id(_needed(row, "document")), text=row.values.get("text", ""), page=int(page)
    )


def _needed(row: columns.Row, column: str) -> str:
    if column not in row.values:
        raise InvalidArgument(f"{row.where} has no {column}.")
    return row.values[column]


def _print_estimates(result: pb.Audit | pb.Evaluation, measures: Sequence[str], form: Format) -> None:
    known = {field.name: value for field, value in result.ListFields()}

    def shown(measure: str, part: str) -> float | str | None:
        value: float | None = getattr(known.get(measure), part, None)
        return (
            f"{value:.2%}" if value is not None and (measure, form) == ("prevalence", Format.TABLE) else value
        )

    about = {
        "time": moment(result.create_time),
        "documents": result.document_count or None,
        "sentences": sum(band.sentence_count for band in result.bands)
        if isinstance(result, pb.Audit)
        else result.sentence_count,
        "out_of_date": result.out_of_date,
    }
    parts = ("value", "low", "high")
    remark = {"remark": "out of date" if result.out_of_date else ""}
    rows = [
        {"measure": name, **{part: shown(name, part) for part in parts}, **about, **remark}
        for name in measures
    ]
    print_rows(rows, form, ("measure", *parts, *about), ("measure", *parts, *remark))
