"""This module defines `snowsift table demo`."""

import shlex
from inspect import unwrap
from pathlib import Path
from typing import Annotated

import typer

from snowsift.cli import files, ingest
from snowsift.cli.demo import own_store, step
from snowsift.cli.output import Bars, Format, print_rows
from snowsift.cli.session import Commands, connect, own_command
from snowsift.cli.tables import training
from snowsift.presentation import filled

app = Commands()
CORPUS, TABLE = "pathology", "pathology/registry"


@app.command()
def demo(
    folder: Annotated[
        Path, typer.Argument(help="The folder for the demo's reports, registry and store.")
    ] = Path("snowsift-table-demo"),
) -> None:
    """Learn a fictional cancer registry, find its slips, and fill it for new reports."""
    from snowsift.demo import registry

    print("The reports and the registry are fictional, and were made from templates for this demo.")
    print("It shows how the parts work together. Its figures say nothing about real reports.")
    data, home, bars, failures = folder / "fictional", folder.absolute() / "home", Bars(), files.Failures()
    truth = registry.write(data)
    with connect("", bars, own_store(home)) as client:
        step("1. Reading the pathology reports")
        ingest.import_files(client, CORPUS, files.collect([data / "reports"], failures), failures, bars)
        failures.exit()
        step("2. Learning the registry's columns, with no settings and no annotated text")
        unwrap(training.train)(client, TABLE, data / "registry.csv")
        step(f"3. Listing the cells that the reports contradict. {len(registry.SLIPS)} are wrong on purpose")
        unwrap(training.contradictions)(client, TABLE)
        step("4. Filling the rows of new reports. Half come from a laboratory that the registry lacks")
        rows = [each.row for _, each in client.fill_all(TABLE, files.collect([data / "new"], failures))]
        shown = [
            {"Report": row.key} | {cell.column: filled.brief(cell) for cell in row.cells} for row in rows
        ]
        print_rows(shown, Format.TABLE, list(shown[0]))
    cells = [(row.key, cell) for row in rows for cell in row.cells]
    wrong = [cell for key, cell in cells if filled.texts(cell.values) != [truth[key][cell.column]]]
    doubted = sum(cell.state != cell.STATE_SURE for cell in wrong)
    print(f"Wrong cells: {len(wrong)} of {len(cells)}. Of those, the model had left {doubted} to check.")
    command = own_command()
    print(f"""
To check the least certain cells beside their pages, in a browser:

  SNOWSIFT_HOME={shlex.quote(str(home))} {command} serve

To do the same with your own documents and table:

  {command} ingest pathology reports/
  {command} table train pathology/registry registry.xlsx
  {command} table fill pathology/registry new-reports/""")
