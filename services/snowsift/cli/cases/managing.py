"""These commands show, correct, merge and delete cases."""

from typing import Annotated

import typer

from snowsift import names
from snowsift.cli.cases.corrections import Column, DateFormat, Fields, Table, pairs, tell
from snowsift.cli.confirmation import Force, confirm
from snowsift.cli.output import Format, print_rows, say, warn
from snowsift.cli.session import Commands, CorpusName, OutputFormat
from snowsift.client import Client, FailedPrecondition, InvalidArgument
from snowsift.presentation import case_changes
from snowsift.presentation.rows import Row, finding_row, moment, word
from snowsift.text.cleaning import flat
from snowsift.text.plurals import count
from snowsift.v1.corpus_pb2 import Case
from snowsift.v1.inference_pb2 import Finding, Status

app = Commands(no_args_is_help=True, help="Show, correct, merge and delete cases.")
CaseId = Annotated[str, typer.Argument(metavar="CASE", help="The case's id, or an alias of it.")]


@app.command("list")
def list_cases(client: Client, corpus: CorpusName, form: OutputFormat = Format.TABLE) -> None:
    """List a corpus's cases, with their dates, fields and aliases. `snowsift cases` adds the concepts."""
    brief = ("case", "date", "documents", "fields", "aliases")
    if not print_rows(map(_row, client.cases(corpus)), form, (*brief, "own_date"), brief):
        say(f"No document has a case yet. Give them one with: snowsift document load {corpus} TABLE")


@app.command()
def show(client: Client, corpus: CorpusName, case_id: CaseId, form: OutputFormat = Format.TABLE) -> None:
    """Describe a case, and print each concept's status and best passages.

    `snowsift document list --case CASE --sort date` prints its documents.
    """
    case = client.case(corpus, case_id)
    dated = f" {'Its own' if case.has_own_date else 'Its first'} date is {case.date}." if case.date else ""
    say(f"The case {case.case_id} has {count(case.document_count, 'document')}.{dated}")
    for name, value in sorted(case.fields.items()):
        say(f"{name}: {value}")
    for alias in case.aliases:
        other = "".join(f" It had {name} {value}." for name, value in sorted(alias.conflicts.items()))
        when = moment(alias.create_time)
        say(f"{alias.creator} merged {alias.case_id} into {alias.merged_into} at {when}.{other}")
    rows: list[Row] = []
    for result in client.case_results(corpus, case.case_id):
        status = word(Status, result.summary.status) if result.summary else "no model"
        own = {"concept": names.last(result.concept), "status": status}
        rows += (
            {**finding_row(finding), **own, "passage": word(Status, finding.status)}
            for finding in result.passages or [Finding()]
        )
    print_rows(rows, form, ("concept", "status", "document", "page", "text", "passage"))


@app.command("set")
def set_details(
    client: Client,
    corpus: CorpusName,
    case_id: CaseId,
    date: Annotated[
        str | None, typer.Option(help="Its own date, as YYYY-MM-DD, YYYY-MM or YYYY. '' removes it.")
    ] = None,
    fields: Fields = None,
) -> None:
    """Set a case's own date or its fields. Without a date of its own, it has its first document's."""
    if date is None and not fields:
        raise InvalidArgument("Give --date or --field.")
    values, case = pairs(fields or ()), client.case(corpus, case_id)
    is_changed = client.update_case(corpus, case.case_id, date=date, fields=values)
    say(f"{case.case_id}: {'updated' if is_changed else 'unchanged'}.")


@app.command()
def load(
    client: Client,
    corpus: CorpusName,
    table: Table,
    case_column: Column = "",
    date_column: Column = "",
    date_format: DateFormat = "",
) -> None:
    """Give cases their dates and fields from a table with a column `case`. Other columns are fields.

    An empty cell leaves a value as it is, and a cell that says (clear) clears it.
    """
    columns = {"case": case_column, "date": date_column}
    tell(client.load_case_details(corpus, table, columns=columns, date_format=date_format))


@app.command()
def merge(
    client: Client,
    corpus: CorpusName,
    case_id: Annotated[str, typer.Argument(metavar="CASE", help="The case that becomes an alias.")],
    into: Annotated[str, typer.Argument(help="The case that stays.")],
    force: Annotated[
        bool, typer.Option("--force", help="Merge even if their dates or fields differ.")
    ] = False,
) -> None:
    """Make one case part of another. Later imports for it go there too."""
    case, other = client.case(corpus, case_id), client.case(corpus, into)
    case_changes.check_mergeable(case_id.strip(), case, other)
    for name, (own, kept) in (conflicts := case_changes.conflicts(case, other)).items():
        warn(f"{name} is {own} for {case.case_id}, and {kept} for {other.case_id}.")
    if conflicts and not force:
        raise FailedPrecondition(f"Nothing was merged. To keep the values of {other.case_id}, add --force.")
    merged = client.merge_cases(corpus, case_id, into, force=True, etag=case.etag, into_etag=other.etag)
    say(f"Merged {case.case_id} into {merged.case_id}, which has {count(merged.document_count, 'document')}.")
    say("`snowsift case unmerge` undoes it.")


@app.command()
def unmerge(
    client: Client,
    corpus: CorpusName,
    alias: Annotated[str, typer.Argument(metavar="CASE", help="The case that was merged.")],
) -> None:
    """Undo a merge. The case gets back its fields, and every document that was given its id."""
    client.undo_case_merge(corpus, alias)
    say(f"{alias} is a case of its own again.")


@app.command()
def delete(
    client: Client,
    corpus: CorpusName,
    case_id: CaseId,
    force: Force = False,
    form: OutputFormat = Format.TABLE,
) -> None:
    """Delete a case with all that is known of it. It says what will go, asks, and prints a receipt."""
    case = client.case(corpus, case_id)
    confirm(" ".join(case_changes.deletion_effects(case)), force)
    before = {table.etag: table.row_count for table in client.tables(corpus)}
    receipt = client.delete_case(corpus, case.case_id, force=True, etag=case.etag)
    # An import changes a table's etag, and a deletion does not.
    table_rows = sum(before.get(each.etag, each.row_count) - each.row_count for each in client.tables(corpus))
    row = {
        "case": receipt.case_id,
        "deleted_by": receipt.creator,
        "deleted": moment(receipt.create_time),
        "documents": receipt.document_count,
        "revisions": receipt.revision_count,
        "fields": receipt.field_count,
        "aliases": receipt.alias_count,
        "import_problems": receipt.import_problem_count,
        "table_rows": table_rows,
        "document_ids": list(receipt.document_ids),
        "models": [model.name for model in client.case_affected_models(receipt)],
        "operation": receipt.operation,
    }
    if form == Format.TABLE:
        print_rows(({"receipt": name, "value": flat(row[name])} for name in row), form, ("receipt", "value"))
    else:
        print_rows([row], form, list(row))
    if row["models"]:
        say("Those models keep words of the documents. To delete one: snowsift model delete CONCEPT VERSION")


def _row(case: Case) -> Row:
    return {
        "case": case.case_id,
        "date": case.date,
        "own_date": case.has_own_date,
        "documents": case.document_count,
        "fields": dict(sorted(case.fields.items())),
        "aliases": [alias.case_id for alias in case.aliases],
    }
