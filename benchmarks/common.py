"""What the benchmarks share."""

import gzip
import json
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from snowsift.cli import files, ingest
from snowsift.cli.output import Bars
from snowsift.client import Client

T = TypeVar("T")


def records(path: Path) -> list[Any]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def timed(action: Callable[..., T], *arguments: Any, **options: Any) -> tuple[T, float]:
    start = time.perf_counter()
    return action(*arguments, **options), time.perf_counter() - start


def import_paths(client: Client, corpus: str, paths: Sequence[Path]) -> int:
    """Imports as `snowsift ingest` does. Returns the number of files that failed."""
    failures = files.Failures()
    ingest.import_files(client, corpus, files.collect(paths, failures), failures, Bars())
    return failures.count


def precision_recall_f1(right: int, given: int, wanted: int) -> tuple[float, float, float]:
    return right / max(given, 1), right / max(wanted, 1), 2 * right / max(given + wanted, 1)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """In Markdown, each row as soon as it is there."""
    for row in chain([header, ["---"] * len(header)], rows):
        print(
            "|",
            " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row),
            "|",
            flush=True,
        )
    print(flush=True)
