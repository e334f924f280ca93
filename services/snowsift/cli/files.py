"""This module finds the files behind the paths that a user gives, and the id and details of each."""

import os
import stat
import unicodedata
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from snowsift.cli.output import Bars, complain, say, warn
from snowsift.corpus_access import reading
from snowsift.documents.containers.current import current
from snowsift.documents.containers.notes import TableOptions
from snowsift.documents.containers.sources import LITTER, Source
from snowsift.documents.planning import import_plan
from snowsift.documents.planning.import_plan import ChosenFile, PlanOptions
from snowsift.errors import FailedPrecondition, Internal, InvalidArgument, SnowsiftError
from snowsift.v1.corpus_pb2 import PageProblem

Paths = Annotated[
    list[Path],
    typer.Argument(
        metavar="PATH...", help="Files, messages, ZIP archives, tables of notes, or folders to read in depth."
    ),
]

T = TypeVar("T")
AT_ONCE = 4
_AHEAD = 256


class Failures:
    """Failures report each file that fails by name, and make the exit status say so."""

    def __init__(self) -> None:
        self.count = 0

    def add(self, name: object, cause: str) -> None:
        self.count += 1
        complain(f"{name}: {cause}")

    def add_pages(self, name: object, problems: Sequence[PageProblem]) -> None:
        """Reports a page that failed as a failure, and one that was read badly as a warning."""
        if any(problem.failed for problem in problems):
            self.add(name, reading.unread("", problems))
        elif problems:
            warn(f"{name}: {reading.unread('', problems)}")

    def exit(self) -> None:
        if self.count:
            raise typer.Exit(1)


def collect(
    paths: Sequence[Path],
    failures: Failures,
    table: Path | None = None,
    pattern: str = "",
    options: TableOptions | None = None,
) -> list[Source]:
    """Returns the documents behind the paths. An archive, a table or a message stands for those in it.

    A file's id is its path within the folder given, or its name. Bad details stop everything, up front.
    """
    chosen: list[ChosenFile] = []
    first: dict[str, Path] = {}
    for file in choose(paths, failures, table):
        if first.setdefault(file.name, file.path) == file.path:
            chosen.append(file)
        else:
            failures.add(
                file.path, f"Its id would be that of {first[file.name]}. Give their common parent folder."
            )
    sources = plan(paths, chosen, PlanOptions(options or TableOptions(), "", pattern, table), failures)
    return current(sources, say)


def choose(paths: Sequence[Path], failures: Failures, table: Path | None) -> list[ChosenFile]:
    """Returns the files behind the paths, without the manifest, and without a file twice under one name."""
    chosen: dict[tuple[str, Path], ChosenFile] = {}
    skipped = table.resolve() if table else None
    for root in paths:
        folder = Path(_decoded(os.path.abspath(root)))  # noqa: PTH100 - a link keeps its own name
        for path in walk(root, failures):
            name = _decoded(path.name if path == root else path.relative_to(root).as_posix())
            if (real := path.resolve()) != skipped:
                chosen.setdefault((name, real), ChosenFile(path, name, None if path == root else folder))
    return list(chosen.values())


def plan(
    paths: Sequence[Path], chosen: Sequence[ChosenFile], options: PlanOptions, failures: Failures
) -> list[Source]:
    """Returns the documents in the chosen files, with their ids and details."""
    planned = import_plan.plan(chosen, options, say, warn, failures.add)
    sources = [source for some in planned for source in some]
    if not sources and not failures.count:
        raise InvalidArgument(
            f"There is no {'document' if chosen else 'file'} in {', '.join(map(str, paths))}."
        )
    return sources


def _decoded(name: str) -> str:
    """Returns a name as text, though macOS spells accents apart and an old name may not be UTF-8."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))


def read_each(
    sources: Sequence[Source], read: Callable[[Source, Path], T], failures: Failures, bars: Bars
) -> Iterator[tuple[Source, T | SnowsiftError]]:
    """Reads a few files at a time, and yields in order each one's result, or the error that was reported."""

    def attempt(source: Source) -> T | SnowsiftError:
        try:
            with source.file() as path:
                return read(source, path)
        except (InvalidArgument, FailedPrecondition, Internal) as error:
            return error

    def attempts() -> Iterator[T | SnowsiftError]:
        # A table can hold a million notes, so results must not pile up behind a slow file or a slow pipe.
        started = deque(pool.submit(attempt, source) for source in sources[:_AHEAD])
        for at in range(len(sources)):
            started.extend(pool.submit(attempt, source) for source in sources[at + _AHEAD : at + _AHEAD + 1])
            yield started.popleft().result()

    pool = ThreadPoolExecutor(AT_ONCE)
    try:
        bars.show("Reading", 0, len(sources), "documents")
        for done, (source, result) in enumerate(zip(sources, attempts(), strict=True), 1):
            bars.show("Reading", done, len(sources), "documents")
            if isinstance(result, SnowsiftError):
                failures.add(source.where, result.message)
            yield source, result
        bars.hide("Reading")
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def walk(root: Path, failures: Failures) -> Iterator[Path]:
    """Yields the files under a path. It follows links, and enters each folder once."""
    entered: set[Path] = set()

    def visit(path: Path) -> Iterator[Path]:
        try:
            mode = path.stat().st_mode
            if stat.S_ISREG(mode):
                yield path
            elif not stat.S_ISDIR(mode):
                failures.add(path, "It is neither a file nor a folder.")
            elif path.resolve() not in entered:
                entered.add(path.resolve())
                for child in sorted(path.iterdir()):
                    yield from () if LITTER.fullmatch(child.name) else visit(child)
        except OSError as error:
            failures.add(path, f"{error.strerror}.")

    return visit(root)
