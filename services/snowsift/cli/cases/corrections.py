"""These commands correct documents' details. The commands for cases share their options."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from snowsift.cli import files
from snowsift.cli.output import complain, say
from snowsift.cli.session import Commands, CorpusName
from snowsift.client import Client, InvalidArgument, NotFound
from snowsift.documents.tabular.updates import LoadReport

app = Commands()
Table = Annotated[Path, typer.Argument(help="The table, as CSV, TSV, Excel or JSON Lines.")]
Fields = Annotated[
    list[str] | None,
    typer.Option(
        "--field", metavar="NAME=VALUE", help="Any other detail. NAME= removes it. Can be repeated."
    ),
]
DateFormat = Annotated[str, typer.Option(help="How the dates are written, such as '%d/%m/%Y'.")]
Column = Annotated[str, typer.Option(metavar="NAME", help="That column, if its heading is not a usual one.")]


@app.command("set")
def set_details(
    client: Client,
    corpus: CorpusName,
    documents: Annotated[list[str], typer.Argument(metavar="ID...", help="The documents' ids.")],
    case: Annotated[str | None, typer.Option(help="The case.")] = None,
    kind: Annotated[str | None, typer.Option("--type", help="The type.")] = None,
    date: Annotated[str | None, typer.Option(help="The date, as YYYY-MM-DD, YYYY-MM or YYYY.")] = None,
    fields: Fields = None,
    revert: Annotated[
        bool, typer.Option("--revert", help="Drop earlier corrections, so that the sender's details hold.")
    ] = False,
) -> None:
    """Correct documents' case, type, date or metadata. An empty value, as in --date '', clears one.

    A correction stands through whatever the document's sender sends later.
    """
    if (case, kind, date) == (None, None, None) and not (fields or revert):
        raise InvalidArgument("Give --case, --type, --date, --field or --revert.")
    failures, metadata = files.Failures(), pairs(fields or ())
    for document_id in dict.fromkeys(documents):
        try:
            is_changed = client.update_document(
                corpus,
                document_id,
                case=case,
                document_type=kind,
                date=date,
                metadata=metadata,
                revert=revert,
            )
            say(f"{document_id}: {'updated' if is_changed else 'unchanged'}.")
        except NotFound as error:
            failures.add(document_id, error.message)
    failures.exit()


@app.command()
def load(
    client: Client,
    corpus: CorpusName,
    table: Table,
    id_column: Column = "",
    case_column: Column = "",
    type_column: Column = "",
    date_column: Column = "",
    date_format: DateFormat = "",
) -> None:
    """Correct documents from a table with a column `document`, and any of case, type, date and others.

    An empty cell leaves a detail as it is, and a cell that says (clear) clears it.
    """
    columns = {"id": id_column, "case": case_column, "type": type_column, "date": date_column}
    tell(client.load_document_details(corpus, table, columns=columns, date_format=date_format))


def pairs(fields: Sequence[str]) -> dict[str, str]:
    if lone := [each for each in fields if "=" not in each]:
        raise InvalidArgument(f"--field takes NAME=VALUE, and not {lone[0]!r}.")
    given = {(name.strip(), value) for name, _, value in (each.partition("=") for each in fields)}
    if len(dict(given)) < len(given):
        raise InvalidArgument("A field has one value, so give --field once for each name.")
    return dict(sorted(given))


def tell(report: LoadReport) -> None:
    """Says what a table did, and fails the command if some row was not used."""
    for failure in report.failures:
        complain(failure)
    say(f"Rows: {report}.")
    if report.failures:
        raise typer.Exit(1)
