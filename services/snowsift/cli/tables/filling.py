"""This module defines `snowsift table fill` and `snowsift table export`."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from snowsift import names
from snowsift.cli import files
from snowsift.cli.cases.table import TableFormat, print_flat, wants_workbook, write_workbook
from snowsift.cli.file_options import FileOptions, with_file_options
from snowsift.cli.modeling import models
from snowsift.cli.output import Bars, Format, print_rows, say, warn, write_file
from snowsift.cli.session import Commands, Server, connect
from snowsift.cli.tables.training import TableName
from snowsift.client import Client, InvalidArgument, Source
from snowsift.presentation import filled
from snowsift.runtime.rpc import calls
from snowsift.text.plurals import count
from snowsift.v1.filling_pb2 import FilledRow, FilledTable, FillFilesResponse
from snowsift.v1.table_pb2 import Table

app = Commands()


@app.command()
@with_file_options()
def fill(
    name: TableName,
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[PATH...]", help="Files or folders to fill rows for, without storing them."),
    ] = None,
    version: models.Version = None,
    ignore_curated: Annotated[
        bool, typer.Option("--ignore-curated", help="Give the model's own view of the corpus.")
    ] = False,
    *,
    file_options: FileOptions,
    form: Annotated[TableFormat, typer.Option("--format", help="How to print the rows.")] = TableFormat.TABLE,
    output: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The xlsx file to write. By default it goes to standard output."),
    ] = None,
    server: Server = "",
) -> None:
    """Print a table's learned columns for new files, or else for its corpus."""
    if not paths and file_options != FileOptions():
        raise InvalidArgument(
            "--manifest, --pattern, --keep-all and the options on columns and encodings describe files. "
            "For the corpus, give them to ingest."
        )
    form = TableFormat.XLSX if wants_workbook(form, output) else form
    failures, bars = files.Failures(), Bars()
    manifest, pattern = file_options.manifest, file_options.pattern
    sources = files.collect(paths, failures, manifest, pattern, file_options.tables) if paths else []
    with calls.exporting(), connect(server, bars) as client:
        if paths:
            filling = client.fill_all(name, sources, version=version, keep_all=file_options.keep_all)
            responses = _reported(filling, len(sources), failures, bars)
            if first := next(responses, None):
                _print(first.table, (each.row for each in chain([first], responses)), form, output)
        else:
            page = client.filled_rows_page(name, version=version, size=1, wait=True)
            rows = client.filled_rows(
                name, version=int(names.last(page.table.model)), ignore_curated=ignore_curated
            )
            _print(page.table, rows, form, output)
            if page.pending_count:
                warn(f"Still to be read: {count(page.pending_count, 'document')}.")
            if page.table.problem:
                failures.add(names.last(page.table.name), page.table.problem)
    failures.exit()


@app.command()
def export(
    client: Client,
    name: TableName,
    output: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The .csv or .xlsx file to write. By default, CSV is printed."),
    ] = None,
    only_sure: Annotated[
        bool, typer.Option("--only-sure", help="Leave blank the cells that are to check.")
    ] = False,
    version: models.Version = None,
) -> None:
    """Write a table in its own layout, corrected and filled in, with rows for what it lacked."""
    if output and output.suffix.lower() not in (".csv", ".xlsx"):
        raise InvalidArgument("The file's name must end in .csv or .xlsx.")
    is_workbook = output is not None and output.suffix.lower() == ".xlsx"
    with calls.exporting():
        data = client.export_table(
            name, "xlsx" if is_workbook else "csv", version=version, only_sure=only_sure
        )
    if output:
        write_file(output, data)
    else:
        sys.stdout.buffer.write(data)


def _reported(
    filling: Iterable[tuple[Sequence[Source], FillFilesResponse]],
    total: int,
    failures: files.Failures,
    bars: Bars,
) -> Iterator[FillFilesResponse]:
    """Passes the responses on, and says what could not be read."""
    done = without_case = 0
    bars.show("Reading", done, total, "documents")
    for sources, response in filling:
        done += len(sources)
        bars.show("Reading", done, total, "documents")
        for source, refusal in zip(sources, response.refusals, strict=True):
            if refusal:
                failures.add(source.where, refusal)
        if response.row.unread and not any(response.refusals):
            warn(f"{response.row.key}: {response.row.unread}")
        without_case += response.table.key_kind == Table.KEY_KIND_CASE and not response.row.case_id
        yield response
    bars.hide("Reading")
    if without_case:
        warn(
            f"The table has a row for each case, and {count(without_case, 'document')} had none. Each got a "
            "row of its own. Name the cases with --pattern, --manifest or --case-column."
        )


def _print(table: FilledTable, rows: Iterable[FilledRow], form: TableFormat, output: Path | None) -> None:
    states, total = Counter[str](), 0

    def counted() -> Iterator[FilledRow]:
        nonlocal total
        for row in rows:
            total += 1
            states.update(map(filled.state_of, row.cells))
            yield row

    if form == TableFormat.XLSX:
        write_workbook(output, filled.filled_workbook(table, counted()))
    elif form == TableFormat.JSONL:
        print_rows(map(filled.nested_row, counted()), Format.JSONL, filled.NESTED)
    else:
        flat = filled.flat_table(table, counted(), for_reading=form == TableFormat.TABLE)
        print_flat(flat, Format(form), lambda header: [*header[: len(table.columns) + 1], header[-1]])
    cells = ", ".join(f"{states[state]:,} {state}" for state in reversed(filled.STATES) if states[state])
    say(f"{count(total, 'row')}, with model {names.last(table.model)}.{cells and f' Cells: {cells}.'}")
