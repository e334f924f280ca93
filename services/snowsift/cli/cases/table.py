"""This command prints the table of cases."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from snowsift import names
from snowsift.cli.output import Format, complain, print_rows, say, warn, write_file
from snowsift.cli.session import Commands, CorpusName, Server, connect
from snowsift.client import Client, InvalidArgument
from snowsift.presentation import case_table, filled
from snowsift.presentation.rows import for_spreadsheet, plain
from snowsift.runtime.rpc import calls
from snowsift.text.plurals import count
from snowsift.v1 import inference_pb2 as pb

app = Commands()


class TableFormat(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSONL = "jsonl"
    XLSX = "xlsx"


class CaseFormat(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSONL = "jsonl"
    XLSX = "xlsx"
    FHIR = "fhir"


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
    value: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN=VALUE", help="Only the cases with this value in a table's column."),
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
        CaseFormat,
        typer.Option(
            "--format",
            help="How to print the rows. An xlsx file has all four. fhir is Observations as NDJSON.",
        ),
    ] = CaseFormat.TABLE,
    passages: Annotated[
        bool, typer.Option("--passages", help="With --format fhir, give the passages' text too.")
    ] = False,
    case: Annotated[str, typer.Option(metavar="ID", help="Only this case.")] = "",
    output: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The xlsx file to write. By default it goes to standard output."),
    ] = None,
    url: Annotated[str, typer.Option(help="The web page's address, for the links in the xlsx file.")] = "",
    server: Server = "",
) -> None:
    """Print a row for each case, with each concept and each learned column. It scores what is not scored."""
    is_workbook = wants_workbook(form, output)
    if form == CaseFormat.FHIR and (show != Rows.CASES or sort != "case" or descending):
        raise InvalidArgument(
            "--format fhir gives the cases by id. It takes no --show, --sort or --descending."
        )
    if passages and form != CaseFormat.FHIR:
        raise InvalidArgument("--passages is for --format fhir. Use --show passages.")
    values = _pairs(value, "--value", "COLUMN=VALUE")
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
        case_id=case,
    )
    order = case_table.order(corpus, re.sub(r"^fields\.", "field:", sort.removeprefix(own)), descending)
    with calls.exporting(), connect(server) as client:
        if values:
            table = client.case_rows_page(corpus, passages=0, size=1).table
            criteria.values.extend(case_table.value_condition(table, *pair) for pair in values)
        if is_workbook:
            write_workbook(output, client.case_workbook(corpus, criteria, order=order, page_url=url))
            summary = client.summarize_cases(corpus, criteria)
        elif form == CaseFormat.FHIR:
            for observation in client.observations(corpus, criteria, include_passages=passages):
                print(json.dumps(observation, separators=(",", ":")))
            summary = client.summarize_cases(corpus, criteria)
        else:
            summary = print_cases(client, corpus, criteria, order, show, Format(form))
        if fields and not summary.total.case_count:
            _warn_of_unknown_fields(client, corpus, dict(fields))
    report(summary)


def wants_workbook(form: str, output: Path | None) -> bool:
    """Tells whether --format and --output ask for an XLSX file, and refuses them if they do not agree."""
    is_xlsx = output is not None and output.suffix.lower() == ".xlsx"
    is_workbook = form == TableFormat.XLSX or (form == TableFormat.TABLE and is_xlsx)
    if output and not is_workbook:
        raise InvalidArgument("--output is for --format xlsx. Send the other formats to a file with >.")
    if is_workbook and not output and sys.stdout.isatty():
        raise InvalidArgument("Name the file to write, as in --output cases.xlsx.")
    return is_workbook


def write_workbook(output: Path | None, data: bytes) -> None:
    if output:
        write_file(output, data)
    else:
        sys.stdout.buffer.write(data)


def print_flat(
    table: Iterator[Sequence[Any]], form: Format, shown: Callable[[Sequence[str]], Sequence[str]]
) -> None:
    """Prints rows, of which the first holds users' headings. `shown` picks those for the format `table`."""
    header = filled.unique(map(for_spreadsheet if form == Format.CSV else plain, next(table)))
    print_rows((dict(zip(header, own, strict=True)) for own in table), form, header, shown(header))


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
        listed = (row for row, _ in case_table.passage_rows(rows, summary.table))
        print_rows(
            listed, form, case_table.PASSAGE, (*case_table.PASSAGE[:2], "value", *case_table.PASSAGE[2:7])
        )
    elif form == Format.JSONL:
        columns = ("case", "document", "date", "documents", "unread", "fields", "concepts", "tables")
        print_rows((case_table.nested_row(row, summary.table) for row in rows), form, columns)
    else:
        flat = case_table.flat_table(rows, summary.table, for_reading=form == Format.TABLE)
        print_flat(flat, form, lambda header: header[: header.index("unread") + 1])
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
    for table in summary.table.tables:
        used = f"{count(len(table.columns), 'column')} filled, with model {names.last(table.model)}."
        (complain if table.problem else say)(f"{names.last(table.name)}: {table.problem or used}")
    if summary.table.pending_count:
        warn(f"Still to be read: {count(summary.table.pending_count, 'document')}.")
    if any(each.problem for each in summary.table.columns) or any(
        each.problem for each in summary.table.tables
    ):
        raise typer.Exit(1)


def _warn_of_unknown_fields(client: Client, corpus: str, fields: Iterable[str]) -> None:
    total = client.summarize_cases(corpus).total.case_count
    for name in fields:
        if client.summarize_cases(corpus, pb.CaseRowCriteria(fields={name: ""})).total.case_count == total:
            warn(f"No case has a field {name!r}.")


def _pairs(given: Iterable[str] | None, option: str, form: str) -> Sequence[tuple[str, str]]:
    parts = [text.partition("=") for text in given or ()]
    if not all(name and sign for name, sign, _ in parts):
        raise InvalidArgument(f"Write {option} as {form}.")
    return [(name, value) for name, _, value in parts]
