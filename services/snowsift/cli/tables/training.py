"""This module defines the commands that import, train, inspect, rename and delete curated tables."""

from itertools import chain, islice
from pathlib import Path
from typing import Annotated

import typer

from snowsift import names
from snowsift.cli.confirmation import Force, confirm
from snowsift.cli.modeling import models, table_versions
from snowsift.cli.output import Format, print_rows, say, warn
from snowsift.cli.session import Commands, NewName, OutputFormat
from snowsift.client import Blank, Client, ColumnKind, InvalidArgument, Match
from snowsift.presentation.rows import Row, moment, place, word
from snowsift.text.plurals import count
from snowsift.v1 import table_pb2 as pb

app = Commands()
TableName = Annotated[str, typer.Argument(metavar="CORPUS/NAME", help="The table.")]
_FILE = typer.Argument(metavar="TABLE", help="A CSV, TSV or XLSX file, with a row for each document or case.")
Key = Annotated[
    str,
    typer.Option(
        metavar="COLUMN", help="The column that names the documents or cases. By default the first."
    ),
]
MatchOption = Annotated[Match, typer.Option(help="What the keys name. By default whichever they fit.")]
Replace = Annotated[
    bool, typer.Option("--replace", help="Drop the stored rows and columns that the file lacks.")
]
_COLUMNS = ("column", "kind", "separator", "blank", "reason", "chosen")
_COUNTS = ("rows", "unmatched", "ambiguous", "duplicates", "corrections")
_PROBLEMS = ("problem", "row", "key", "documents", "cases", "conflicts")
_CONTRADICTION = ("key", "column", "curated", "found", "confidence", "document", "page", "text")
_CORRECTION = ("id", "document", "case", "column", "values", "state", "creator", "created")
_SHOWN_KEYS = 3


@app.command()
def train(
    client: Client,
    name: TableName,
    file: Annotated[Path | None, _FILE] = None,
    key: Key = "",
    match: MatchOption = "auto",
    replace: Replace = False,
    recipe: Annotated[str, typer.Option(help="The learner: default, paper or no-committee.")] = "default",
    form: OutputFormat = Format.TABLE,
) -> None:
    """Import a table, and train a new version of its model.

    Without TABLE, it trains on the stored rows and corrections.
    """
    if file:
        table = _import(client, name, file, key, match, replace)
        if form == Format.TABLE:
            _print_columns(table, form)
            say(f"To change a column: snowsift table columns {name} COLUMN --kind KIND\n")
    elif key or replace or match != "auto":
        raise InvalidArgument("--key, --match and --replace say how to read a file. Name the file too.")
    else:
        client.table(name)
    models.train(client, name, recipe, form=form)


@app.command("import")
def import_table(
    client: Client,
    name: TableName,
    file: Annotated[Path, _FILE],
    key: Key = "",
    match: MatchOption = "auto",
    replace: Replace = False,
    form: OutputFormat = Format.TABLE,
) -> None:
    """Import a table and show its columns, without training."""
    _print_columns(_import(client, name, file, key, match, replace), form)
    say(f"Next: snowsift table train {name}")


@app.command()
def columns(
    client: Client,
    name: TableName,
    column: Annotated[str, typer.Argument(metavar="COLUMN", help="The heading of a column to change.")] = "",
    kind: Annotated[
        ColumnKind | None, typer.Option(help="What it holds. none is not learned, and auto is as recognised.")
    ] = None,
    separator: Annotated[
        str | None, typer.Option(help="What stands between a cell's values. '' means one value in a cell.")
    ] = None,
    blank: Annotated[Blank | None, typer.Option(help="What a blank cell means.")] = None,
    etag: Annotated[
        str, typer.Option(help="Refuse if the table has changed since `table list` gave this etag.")
    ] = "",
    form: OutputFormat = Format.TABLE,
) -> None:
    """Show how a table's columns are read, or change one."""
    if bool(column) != any(each is not None for each in (kind, separator, blank)):
        raise InvalidArgument("To change a column, give its heading and --kind, --separator or --blank.")
    if not column:
        _print_columns(client.table(name), form)
        return
    _print_columns(
        client.update_column(name, column, kind=kind, separator=separator, blank=blank, etag=etag), form
    )
    say(f"The next version learns it so: snowsift table train {name}")


@app.command()
def unmatched(client: Client, name: TableName, form: OutputFormat = Format.TABLE) -> None:
    """List the rows that match nothing, match several or repeat, and the documents that have no row."""
    documents = (
        dict.fromkeys(_PROBLEMS)
        | {"problem": "no row", "documents": [each.document_id], "cases": _listed(each.case_id)}
        for each in client.unmatched_documents(name)
    )
    if not print_rows(chain(map(_problem_row, client.row_problems(name)), documents), form, _PROBLEMS):
        say("Every row has its own document or case, and every document has a row.")


@app.command()
def contradictions(
    client: Client, name: TableName, version: models.Version = None, form: OutputFormat = Format.TABLE
) -> None:
    """List the table's own cells that the documents contradict, the surest first."""
    nothing = ["(none)"] if form == Format.TABLE else []
    rows = (_contradiction_row(each, nothing) for each in client.contradictions(name, version))
    if total := print_rows(rows, form, (*_CONTRADICTION, "case", "start", "end"), _CONTRADICTION):
        say(f"{count(total, 'cell')} to look at. One leaves this list when it is corrected or confirmed.")
    else:
        say("This version lists no contradiction. That does not prove every row right.")


@app.command()
def corrections(client: Client, name: TableName, form: OutputFormat = Format.TABLE) -> None:
    """List a table's corrections, newest first."""
    if not print_rows(map(_correction_row, client.corrections(name)), form, _CORRECTION):
        say("There is no correction yet.")


@app.command()
def undo(
    client: Client,
    name: TableName,
    correction: Annotated[str, typer.Argument(metavar="ID", help="Its id, as `table corrections` lists it.")],
) -> None:
    """Take a correction back, so that the one before it, or the table's own value, stands again."""
    undone = client.undo_correction(f"{client.table_name(name)}/corrections/{correction}")
    say(f"Took back the correction of {undone.column} of {undone.case_id or undone.document_id}.")


@app.command("list")
def list_tables(
    client: Client,
    corpus: Annotated[str, typer.Option(help="List only this corpus's tables.")] = "",
    form: OutputFormat = Format.TABLE,
) -> None:
    """List the curated tables."""
    brief = ("table", "corpus", "key", "key_kind", "columns", *_COUNTS)
    if not print_rows(map(_table_row, client.tables(corpus)), form, (*brief, "etag"), brief):
        say("There is no table yet. Make one with: snowsift table train CORPUS/NAME TABLE")


@app.command()
def show(
    client: Client, name: TableName, version: models.Version = None, form: OutputFormat = Format.TABLE
) -> None:
    """Show how a table's rows match, and the figures of its model for each column."""
    _say_matches(client, name, client.table(name))
    table_versions.print_figures(client.model(name, version), form)


@app.command()
def rename(client: Client, name: TableName, new_name: NewName) -> None:
    """Rename a table. Its rows, corrections and models stay as they are."""
    client.rename_table(name, new_name)
    say(f"Renamed {name} to {new_name}.")


@app.command()
def delete(client: Client, name: TableName, force: Force = False) -> None:
    """Delete a table with its rows, corrections and models. It says what will be lost, and asks."""
    table = client.table(name)
    confirm(effects := " ".join(client.table_deletion_effects(table.name)), force)
    client.delete_table(table.name, force=True, etag=table.etag, effects="" if force else effects)
    say(f"Deleted {names.last(table.name)}.")


def _import(client: Client, name: str, file: Path, key: str, match: Match, replace: bool) -> pb.Table:
    result = client.import_table(name, file, key=key, match=match, replace=replace)
    outcomes = ("added", "changed", "unchanged", "dropped")
    counts = {outcome: getattr(result, f"{outcome}_count") for outcome in outcomes}
    say(f"Rows: {', '.join(f'{number:,} {outcome}' for outcome, number in counts.items() if number)}.")
    if result.kept_count:
        warn(
            f"Kept {count(result.kept_count, 'stored row')} that the file lacks. To drop them, add --replace."
        )
    for note in result.notes:
        warn(note)
    _say_matches(client, name, result.table)
    if result.unmatched_document_count:
        say(f"Documents with no row: {result.unmatched_document_count:,}. `table unmatched` lists them.")
    return result.table


def _say_matches(client: Client, name: str, table: pb.Table) -> None:
    matched = table.row_count - table.unmatched_count - table.ambiguous_count
    things = "cases" if table.key_kind == pb.Table.KEY_KIND_CASE else "documents"
    say(
        f"{matched:,} of {count(table.row_count, 'row')} match {things}, by the keys in {table.key_column!r}."
    )
    problems = {
        "that match nothing yet": table.unmatched_count,
        "whose key fits several, and that are not used": table.ambiguous_count,
        "that repeat another's key, and whose differing cells are not used": table.duplicate_count,
    }
    for problem, number in problems.items():
        if number:
            warn(f"Rows {problem}: {number:,}.")
    if any(problems.values()):
        keys = (repr(each.key) for each in islice(client.row_problems(name), _SHOWN_KEYS))
        warn(f"Among them: {', '.join(keys)}. To list them all: snowsift table unmatched {name}")


def _print_columns(table: pb.Table, form: Format) -> None:
    rows = (
        {
            "column": each.name,
            "kind": word(pb.TableColumn.Kind, each.kind).replace(" ", "_"),
            "separator": each.separator.replace("\n", "\\n"),
            "blank": word(pb.TableColumn.Blank, each.blank).replace(" ", "_"),
            "reason": each.reason,
            "chosen": list(each.chosen_fields) or None,
        }
        for each in table.columns
    )
    print_rows(rows, form, _COLUMNS)


def _table_row(table: pb.Table) -> Row:
    counts = (table.row_count, table.unmatched_count, table.ambiguous_count, table.duplicate_count)
    return {
        "table": names.last(table.name),
        "corpus": names.last(names.corpus_of(table.name)),
        "key": table.key_column,
        "key_kind": word(pb.Table.KeyKind, table.key_kind).removeprefix("kind "),
        "columns": len(table.columns),
        **dict(zip(_COUNTS, (*counts, table.correction_count), strict=True)),
        "etag": table.etag,
    }


def _problem_row(problem: pb.RowProblem) -> Row:
    return {
        "problem": word(pb.RowProblem.Cause, problem.cause),
        "row": problem.row,
        "key": problem.key,
        "documents": _listed(*problem.document_ids),
        "cases": _listed(*problem.case_ids),
        "conflicts": _listed(*problem.conflicts),
    }


def _contradiction_row(found: pb.Contradiction, nothing: list[str]) -> Row:
    return {
        **place(found.passage),
        "key": found.key,
        "column": found.column,
        "curated": list(found.curated_values) or nothing,
        "found": list(found.model_values) or nothing,
        "confidence": round(found.confidence, 4),
        "document": found.document_id or found.passage.document_id,
        "case": found.case_id,
    }


def _correction_row(correction: pb.Correction) -> Row:
    return {
        "id": names.last(correction.name),
        "document": correction.document_id,
        "case": correction.case_id,
        "column": correction.column,
        "values": list(correction.values),
        "state": "undone" if correction.undone else "stands" if correction.stands else "replaced",
        "creator": correction.creator,
        "created": moment(correction.create_time),
    }


def _listed(*values: str) -> list[str] | None:
    return list(filter(None, values)) or None
