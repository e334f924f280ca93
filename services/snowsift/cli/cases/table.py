"""This command prints the table of cases."""

import re
import sys
from collections.abc import Iterable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from snowsift import names
from snowsift.cli.output import Format, complain, print_rows, say, warn, write_file
from snowsift.cli.session import Commands, CorpusName, Server, connect
from snowsift.client import Client, InvalidArgument
from snowsift.presentation import case_table
from snowsift.runtime.rpc import calls
from snowsift.text.plurals import count
from snowsift.v1 import inference_pb2 as pb

app = Commands()


class TableFormat(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSONL = "jsonl"
    XLSX = "xlsx"


class Rows(StrEnum):
    CASES = "cases"
    PASSAGES = "passages"
    YEARS = "years"
    OVERLAPS = "overlaps"


@app.command()
def cases(
    corpus: CorpusName,
    found: Annotated[
        list[str] | None,
        typer.Option("--with", metavar="CONCEPT", help="Only the cases where it is confirmed or flagged."),
    ] = None,
    absent: Annotated[
        list[str] | None,
        typer.Option("--without", metavar="CONCEPT", help="Only the cases where nothing was found of it."),
    ] = None,
    status: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CONCEPT=STATUS", help="Only the cases with this status, such as not-fully-read."
        ),
    ] = None,
    first_date: Annotated[
        str, typer.Option("--from", metavar="DATE", help="The earliest date: YYYY-MM-DD, YYYY-MM or YYYY.")
    ] = "",
    last_date: Annotated[str, typer.Option("--until", metavar="DATE", help="The latest date.")] = "",
    field: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Only the cases whose field has this value."),
    ] = None,
    text: Annotated[str, typer.Option(help="Only the cases whose id or some field holds this.")] = "",
    sort: Annotated[str, typer.Option(help="Sort by case, date, a concept's name or field:NAME.")] = "case",
    descending: Annotated[bool, typer.Option("--descending", help="Reverse the order.")] = False,
    show: Annotated[
        Rows, typer.Option(help="Print the cases, their passages, the counts by year, or the overlaps.")
    ] = Rows.CASES,
    form: Annotated[
        TableFormat, typer.Option("--format", help="How to print the rows. An xlsx file has all four.")
    ] = TableFormat.TABLE,
    output: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The xlsx file to write. By default it goes to standard output."),
    ] = None,
    url: Annotated[str, typer.Option(help="The web page's address, for the links in the xlsx file.")] = "",
    server: Server = "",
) -> None:
    """Print a row for each case, and a column for each concept. It scores what is not scored yet."""
    is_workbook = form == TableFormat.XLSX or (form == TableFormat.TABLE and _is_xlsx(output))
    if output and not is_workbook:
        raise InvalidArgument("--output is for --format xlsx. Send the other formats to a file with >.")
    if is_workbook and not output and sys.stdout.isatty():
        raise InvalidArgument("Name the file to write, as in --output cases.xlsx.")
    wanted = [
        *((id_, case_table.EITHER) for id_ in found or ()),
        *((id_, "nothing found") for id_ in absent or ()),
        *_pairs(status, "--status", "CONCEPT=STATUS"),
    ]
    # A field may be named as its column is headed, and a concept as CORPUS/CONCEPT.
    fields = [(name.removeprefix("fields."), value) for name, value in _pairs(field, "--field", "NAME=VALUE")]
    own = f"{names.last(corpus)}/"
    if len(dict(fields)) < len(set(fields)):
        raise InvalidArgument("A case has one value in each field, so give --field once for each name.")
    criteria = pb.CaseRowCriteria(
        cells=[case_table.cell_condition(corpus, id_.removeprefix(own), state) for id_, state in wanted],
        first_date=first_date,
        last_date=last_date,
        fields=dict(fields),
        text=text,
    )
    order = case_table.order(corpus, re.sub(r"^fields\.", "field:", sort.removeprefix(own)), descending)
    with calls.exporting(), connect(server) as client:
        if is_workbook:
            data = client.case_workbook(corpus, criteria, order=order, page_url=url)
            if output:
                write_file(output, data)
            else:
                sys.stdout.buffer.write(data)
            summary = client.summarize_cases(corpus, criteria)
        else:
            summary = print_cases(client, corpus, criteria, order, show, Format(form))
        if fields and not summary.total.case_count:
            _warn_of_unknown_fields(client, corpus, dict(fields))
    report(summary)


def print_cases(
    client: Client,
    corpus: str,
    criteria: pb.CaseRowCriteria | None = None,
    order: pb.CaseRowOrder | None = None,
    show: Rows = Rows.CASES,
    form: Format = Format.TABLE,
) -> pb.SummarizeCasesResponse:
    """Prints the table, and returns its counts."""
    if show in (Rows.YEARS, Rows.OVERLAPS):
        summary = client.summarize_cases(corpus, criteria)
        if show == Rows.YEARS:
            print_rows(case_table.tally_rows(summary), form, case_table.TALLY)
        else:
            print_rows(case_table.overlap_rows(summary), form, case_table.OVERLAP)
        return summary
    passages = 3 if show == Rows.PASSAGES or form == Format.JSONL else 0
    summary, rows = client.case_table(corpus, criteria, order=order, passages=passages)
    if show == Rows.PASSAGES:
        listed = (row for row, _ in case_table.passage_rows(rows))
        print_rows(listed, form, case_table.PASSAGE, case_table.PASSAGE[:7])
    elif form == Format.JSONL:
        columns = ("case", "document", "date", "documents", "unread", "fields", "concepts")
        print_rows((case_table.nested_row(row, summary.table) for row in rows), form, columns)
    else:
        header, *values = case_table.flat_table(rows, summary.table)
        brief = header[: header.index("unread") + 1]
        print_rows((dict(zip(header, own, strict=True)) for own in values), form, header, brief)
    return summary


def report(summary: pb.SummarizeCasesResponse) -> None:
    """Says what the table adds up to, and fails if a model could not score."""
    total, tallies = summary.total, {tally.concept: tally for tally in summary.total.tallies}
    unread = f", with {total.unread_count:,} not read whole" if total.unread_count else ""
    say(f"{count(total.case_count, 'case')}{unread}.")
    for column in summary.table.columns:
        id_ = names.last(column.concept)
        if column.problem:
            complain(f"{id_}: {column.problem}")
        elif tally := tallies.get(column.concept):
            counts = f"{tally.confirmed_count:,} confirmed and {tally.flagged_count:,} flagged"
            say(f"{id_}: {counts}, with model {names.last(column.model)}.")
        else:
            say(f"{id_} has no model yet.")
    if summary.table.pending_count:
        warn(f"Still to be read: {count(summary.table.pending_count, 'document')}.")
    if any(column.problem for column in summary.table.columns):
        raise typer.Exit(1)


def _warn_of_unknown_fields(client: Client, corpus: str, fields: Iterable[str]) -> None:
    total = client.summarize_cases(corpus).total.case_count
    for name in fields:
        if client.summarize_cases(corpus, pb.CaseRowCriteria(fields={name: ""})).total.case_count == total:
            warn(f"No case has a field {name!r}.")


def _is_xlsx(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() == ".xlsx"


def _pairs(given: Iterable[str] | None, option: str, form: str) -> Sequence[tuple[str, str]]:
    parts = [text.partition("=") for text in given or ()]
    if not all(name and sign for name, sign, _ in parts):
        raise InvalidArgument(f"Write {option} as {form}.")
    return [(name, value) for name, _, value in parts]
