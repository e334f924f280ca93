"""This module prints results to standard output, and messages and progress bars to standard error.

Users' text always stays text.
"""

import csv
import json
import sys
from collections.abc import Iterable, Sequence
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import Any, Self

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from snowsift.client._connection import LastingCauses
from snowsift.errors import InvalidArgument, os_errors_as
from snowsift.presentation.rows import Row, delimited, for_spreadsheet, plain
from snowsift.system import privacy
from snowsift.text.cleaning import flat
from snowsift.v1.common_pb2 import OperationMetadata

# Laying out a row takes about 10 kB, so a longer list is printed as several tables.
TABLE_ROWS = 5000
stderr = Console(stderr=True, highlight=False, markup=False, emoji=False)
_DOING = {
    "train": "Training",
    "train from column": "Training",
    "score": "Scoring",
    "tabulate": "Scoring the cases",
    "rebuild": "Encoding again",
    "reindex": "Indexing",
    "import": "Reading",
    "audit": "Scoring",
    "evaluate": "Evaluating",
    "vocabulary": "Learning the corpus's words",
    "gwas-train": "Training",
    "gwas-label": "Labeling",
    "gwas-evaluate": "Evaluating",
}


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSONL = "jsonl"


def say(message: str, style: str = "") -> None:
    stderr.print(Text(plain(message), style), soft_wrap=True)


def warn(message: str) -> None:
    say(message, "yellow")


def complain(message: str) -> None:
    say(message, "red")


def write_file(path: Path, data: bytes) -> None:
    with os_errors_as(InvalidArgument, str(path)):
        privacy.write_file(path, data)
    say(f"Wrote {path}.")


def write_table(path: Path, rows: Iterable[Sequence[Any]], delimiter: str = ",") -> None:
    write_file(path, delimited(rows, delimiter).encode())


def print_rows(rows: Iterable[Row], form: Format, columns: Sequence[str], brief: Sequence[str] = ()) -> int:
    """Prints `columns`, or in a table only those in `brief`. Returns the number of rows."""
    total = 0
    if form == Format.TABLE:
        remaining = iter(rows)
        while listed := list(islice(remaining, TABLE_ROWS)):
            filled = [name for name in brief or columns if any(row[name] not in ("", None) for row in listed)]
            _print_table(listed, filled)
            total += len(listed)
        return total
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    writer = csv.writer(sys.stdout, lineterminator="\n")
    if form == Format.CSV:
        writer.writerow(columns)
    for row in rows:
        total += 1
        if form == Format.CSV:
            writer.writerow(for_spreadsheet(row[name]) for name in columns)
        else:
            print(json.dumps({name: row[name] for name in columns}))
    return total


class Bars:
    """Bars are progress bars, which are drawn only on a terminal and only while there is a wait."""

    def __init__(self) -> None:
        self._progress = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn("{task.fields[note]}", markup=False),
            TimeElapsedColumn(),
            console=stderr,
            transient=True,
            redirect_stdout=sys.stdout.isatty(),
            disable=not stderr.is_terminal,
        )
        self._tasks: dict[str, TaskID] = {}
        self._lasting = LastingCauses()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._progress.stop()

    def show(self, name: str, done: int, total: int, note: str = "") -> None:
        # Rich cannot take a bar's total away again.
        if not total and any(task.total for task in self._progress.tasks if task.id == self._tasks.get(name)):
            self.hide(name)
        if name not in self._tasks:
            self._tasks[name] = self._progress.add_task(plain(name), total=None, note="")
            self._progress.start()
        self._progress.update(self._tasks[name], completed=done, total=total or None, note=plain(note))

    def hide(self, name: str) -> None:
        if name in self._tasks:
            self._progress.remove_task(self._tasks.pop(name))
            if not self._tasks:
                self._progress.stop()

    def explain(self, state: OperationMetadata) -> None:
        """Says once what has held an operation up for a while, also where no bar is drawn."""
        if cause := self._lasting.cause(state):
            warn(f"Still waiting. {cause}")

    def operation(self, state: OperationMetadata) -> None:
        self.explain(state)
        name = _DOING.get(state.kind, "Working")
        if state.HasField("end_time"):
            self.hide(name)
        else:
            self.show(name, state.done_count, state.total_count, state.unit)


def _print_table(rows: Sequence[Row], columns: Sequence[str]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in columns:
        numeric = any(isinstance(row[name], int | float) for row in rows)
        table.add_column(Text(name), justify="right" if numeric else "left", overflow="fold", no_wrap=numeric)
    for row in rows:
        table.add_row(
            *(Text(plain(f"{row[n]:.2f}" if isinstance(row[n], float) else flat(row[n]))) for n in columns)
        )
    # In a pipe a row stays on one line, for grep.
    console = Console(highlight=False, width=None if sys.stdout.isatty() else 100_000)
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().split("\n")), end="", flush=True)
