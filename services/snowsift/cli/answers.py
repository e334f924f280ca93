"""`snowsift answer`."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from snowsift.cli import files
from snowsift.cli.output import Format, print_rows, say
from snowsift.cli.session import ConceptName, Formatted, Server, connect
from snowsift.client import InvalidArgument, Verdict
from snowsift.common import names, tables
from snowsift.common.rows import Row, count, moment, place, word
from snowsift.common.runtime import calls
from snowsift.common.text.identity import normalize
from snowsift.v1 import snowball_pb2 as pb

app = typer.Typer(no_args_is_help=True, help="Add, undo, list, export and import answers.")
_BRIEF = ("answer", "verdict", "undoes", "reviewer", "document", "page", "text", "term")
_REST = (
    "start",
    "end",
    "sentence_id",
    "note",
    "origin",
    "definition_version",
    "time",
    "negated",
    "importer",
    "settles",
)
_EXPORTED = (
    "text",
    "verdict",
    "reviewer",
    "note",
    "document",
    "page",
    "sentence_id",
    "term",
    "negated",
    "origin",
    "time",
    "settles",
)
_COLUMNS = {
    "text": ("text", "sentence"),
    "verdict": ("verdict", "label"),
    "sentence_id": ("sentenceid",),
    "reviewer": ("reviewer", "annotator", "rater"),
    **{name: (name,) for name in ("note", "term", "negated", "answer", "undoes", "settles")},
}
VERDICTS = {
    **dict.fromkeys(("yes", "y", "true", "1", "1.0", "positive"), pb.VERDICT_YES),
    **dict.fromkeys(("no", "n", "false", "0", "0.0", "negative"), pb.VERDICT_NO),
    **dict.fromkeys(("unsure", "u", "?"), pb.VERDICT_UNSURE),
}


@app.command()
def add(
    name: ConceptName,
    sentence_id: Annotated[str, typer.Argument(help="From search or predict, with --format csv or jsonl.")],
    verdict: Verdict,
    note: str = "",
    settles: Annotated[bool, typer.Option("--settles", help="Decide it where reviewers disagree.")] = False,
    server: Server = "",
) -> None:
    """Answer on any sentence: add an example from a search, correct a finding, or change an answer."""
    with connect(server) as client:
        answer = client.answer(name, sentence_id, verdict, note=note, settles=settles)
    say(f"Saved {verdict} for: {answer.occurrence.text}")


@app.command()
def term(
    name: ConceptName,
    phrase: Annotated[str, typer.Argument(metavar="TERM")],
    verdict: Verdict,
    negated: Annotated[bool, typer.Option("--negated", help="It counts only when it is negated.")] = False,
    server: Server = "",
) -> None:
    """Accept or reject any term for the lexicon of the rules recipe."""
    with connect(server) as client:
        say(f"Saved {verdict} for: {client.answer_term(name, phrase, verdict, negated=negated).term}")


@app.command()
def undo(name: ConceptName, server: Server = "") -> None:
    """Take back your last answer."""
    with connect(server) as client:
        undone = client.undo(name)
    say(f"Took back the answer on: {undone.term or undone.occurrence.text}")


@app.command("list")
def list_answers(name: ConceptName, form: Formatted = Format.TABLE, server: Server = "") -> None:
    """Print the log of answers, with those that were undone or changed."""
    with connect(server) as client:
        print_rows(map(_row, client.answers(name)), form, (*_BRIEF, *_REST), _BRIEF)


@app.command()
def disagreements(name: ConceptName, form: Formatted = Format.TABLE, server: Server = "") -> None:
    """Print the answers on each sentence in dispute. Settle one with `answer add --settles`."""
    with connect(server) as client:
        rows = (_row(answer) for each in client.disagreements(name) for answer in each.answers)
        if not print_rows(rows, form, (*_BRIEF, *_REST), ("sentence_id", "verdict", "reviewer", "text")):
            say("No sentence is in dispute.")


@app.command()
def export(name: ConceptName, form: Formatted = Format.CSV, server: Server = "") -> None:
    """Print the answers and settlements that stand, in a form that `answer import` reads."""
    with calls.exporting(), connect(server) as client:
        rows = _standing(map(_row, client.answers(name)))
    say(f"{count(print_rows(rows, form, _EXPORTED), 'answer')}.")


@app.command("import")
def import_answers(
    name: ConceptName,
    file: Annotated[
        Path, typer.Argument(help="CSV, XLSX or JSON Lines with `verdict`, and `text` or `sentence_id`.")
    ],
    server: Server = "",
) -> None:
    """Take in answers that were given elsewhere. Importing again changes nothing."""
    needs = "a column `verdict`, and one of `text`, `sentence_id` and `term`"
    listed = tables.read(
        file, _COLUMNS, lambda has: "verdict" in has and bool(has & {"text", "sentence_id", "term"}), needs
    )
    rows = _standing({**row.values, "where": row.where} for row in listed)
    answers, failures = list(map(_imported, rows)), files.Failures()
    with connect(server) as client:
        result = client.import_answers(name, answers)
    for at in result.unknown:
        failures.add(rows[at]["where"], "The corpus holds no such sentence.")
    same = len(answers) - result.added_count - failures.count
    blank = sum("verdict" not in row.values and "undoes" not in row.values for row in listed)
    say(
        f"{result.added_count:,} added, {same:,} there already, {failures.count:,} not found, "
        f"{blank:,} without a verdict."
    )
    failures.exit()


def verdict_in(cell: str, where: str) -> pb.Verdict.ValueType:
    if cell.casefold() not in VERDICTS:
        raise InvalidArgument(f"{where}: {cell[:30]!r} is not yes, no or unsure, nor 1, 0, true or false.")
    return VERDICTS[cell.casefold()]


def _standing(log: Iterable[Row]) -> list[Row]:
    """Each reviewer's last row on each subject, and its last settlement, without those that are undone."""
    rows = list(log)
    undone = {row["undoes"] for row in rows if row.get("undoes")}
    kept = (row for row in rows if row.get("verdict") and row.get("answer") not in undone)
    last: dict[tuple[str, object], Row] = {}
    for row in kept:
        # Taken out, since the order says which answers a settlement outweighs.
        earlier = last.pop(key := (_subject(row), _settles(row) or row.get("reviewer")), None)
        # Only in a log of ours does a later row mean a change of mind.
        if (
            earlier
            and not row.get("definition_version")
            and _imported(earlier).verdict != _imported(row).verdict
        ):
            raise InvalidArgument(
                f"{earlier['where']} and {row['where']} disagree. Remove one, or add a column `reviewer`."
            )
        last[key] = row
    return list(last.values())


def _settles(row: Row) -> bool:
    return verdict_in(str(row.get("settles", "no")), row.get("where", "")) == pb.VERDICT_YES


def _subject(row: Row) -> str:
    """Another program's ids mean nothing here."""
    own_id = re.fullmatch("[0-9a-f]{32}", row.get("sentence_id", ""))
    return (
        own_id[0] if own_id else normalize(row.get("text") or row.get("term") or row.get("sentence_id", ""))
    )


def _imported(row: Row) -> pb.ImportedAnswer:
    if not _subject(row):
        raise InvalidArgument(f"{row['where']} has a verdict, and names no sentence or term.")
    if row.get("term") and row.get("text"):
        raise InvalidArgument(
            f"{row['where']} has a text and a term. If the answer is on the text, rename `term`."
        )
    return pb.ImportedAnswer(
        **{name: row.get(name, "") for name in ("sentence_id", "text", "term", "note", "reviewer")},
        verdict=verdict_in(row["verdict"], row["where"]),
        negated=verdict_in(row.get("negated", "no"), row["where"]) == pb.VERDICT_YES,
        settles=_settles(row),
    )


def _row(answer: pb.Answer) -> Row:
    return {
        **place(answer.occurrence),
        "answer": int(names.last(answer.name)),
        "verdict": word(pb.Verdict, answer.verdict),
        "undoes": int(names.last(answer.undoes)) if answer.undoes else None,
        "reviewer": answer.reviewer,
        "note": answer.note,
        "origin": word(pb.Origin, answer.origin),
        "definition_version": answer.definition_version,
        "time": moment(answer.create_time),
        "term": answer.term,
        "negated": answer.negated if answer.term else None,
        "importer": answer.importer,
        "settles": answer.settles,
    }
