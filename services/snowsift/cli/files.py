"""Finds the files behind the paths that a user gives, and the id and details of each."""

import os
import re
import stat
import unicodedata
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from snowsift.cli.output import Bars, complain, say
from snowsift.common import manifest
from snowsift.common.errors import FailedPrecondition, Internal, InvalidArgument, SnowsiftError
from snowsift.common.notes import TableOptions
from snowsift.common.rows import count
from snowsift.common.runtime import reading
from snowsift.common.sources import LITTER, Source, Unpacker, refuse_namesakes
from snowsift.v1.corpus_pb2 import PageProblem

Paths = Annotated[
    list[Path],
    typer.Argument(
        metavar="PATH...", help="Files, ZIP archives, tables of notes, or folders to read in depth."
    ),
]
Manifest = Annotated[
    Path | None,
    typer.Option(help="A CSV or XLSX table with a column `file`, and any of case, type, date and others."),
]
Pattern = Annotated[str, typer.Option(help="Takes details from each path, as in '{case}/{type}_{date}.*'.")]
DateFormat = Annotated[str, typer.Option(help="How the dates are written, such as '%d/%m/%Y'.")]
Encoding = Annotated[
    str, typer.Option(help="Read every text file and table of notes in this, such as windows-1252.")
]
_column = partial(typer.Option, metavar="NAME", rich_help_panel="Tables of notes")
TextColumn = Annotated[str, _column(help="The column that holds the notes, if it is not `text`.")]
IdColumn = Annotated[str, _column(help="The column of unique ids, or '-' to number the rows.")]
CaseColumn = Annotated[str, _column(help="The column that groups notes into cases, such as a patient's id.")]
TypeColumn = Annotated[str, _column(help="The column of the notes' types, or '-' for none.")]
DateColumn = Annotated[str, _column(help="The column of the notes' dates, or '-' for none.")]

T = TypeVar("T")
AT_ONCE = 4
_AHEAD = 256


class Failures:
    """Reports each file that fails by name, and makes the exit status say so."""

    def __init__(self) -> None:
        self.count = 0

    def add(self, name: object, cause: str) -> None:
        self.count += 1
        complain(f"{name}: {cause}")

    def add_pages(self, name: object, problems: Sequence[PageProblem]) -> None:
        """A page that failed is a failure. One that read badly is a warning."""
        if any(problem.failed for problem in problems):
            self.add(name, reading.unread("", problems))
        elif problems:
            say(f"{name}: {reading.unread('', problems)}", "yellow")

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
    """A file's id is its path within the folder given, or its name. Bad details stop everything, up front.

    An archive or a table of notes stands for the documents in it.
    """
    options = options or TableOptions()
    unpacker = Unpacker(options, say)
    sources: list[Source] = []
    found: dict[str, Path] = {}
    skipped = table.resolve() if table else None
    for root in paths:
        for path in walk(root, failures):
            name = path.name if path == root else path.relative_to(root).as_posix()
            # macOS spells accents apart from their letters, and an old name may not be UTF-8.
            name = unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))
            if path.resolve() == skipped or (name in found and found[name].samefile(path)):
                continue
            if found.setdefault(name, path) == path:
                sources += unpacker.sources(path, name)
            else:
                failures.add(path, f"Its id would be that of {found[name]}. Give their common parent folder.")
    refuse_namesakes(sources)
    if not sources and not failures.count:
        raise InvalidArgument(
            f"There is no {'document' if found else 'file'} in {', '.join(map(str, paths))}."
        )
    # A row brings its own details.
    whole = [source for source in sources if not source.is_row]
    if pattern:
        _apply_pattern(whole, pattern, options.date_format)
    if table:
        _apply_manifest(whole, table, options.date_format, failures)
    return sources


def each_read(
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
    """Follows links, and enters each folder once."""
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


def _apply_pattern(sources: Sequence[Source], pattern: str, date_format: str) -> None:
    parts = re.split(r"(\{\w+\}|\*)", pattern)
    try:
        expression = re.compile("".join(map(_pattern_part, parts)))
    except re.error:
        raise InvalidArgument(
            "Each {name} may stand once in the pattern, and must start with a letter."
        ) from None
    missed = []
    for source in sources:
        if match := expression.fullmatch(source.place[1:] or source.document_id) or expression.fullmatch(
            source.document_id
        ):
            source.describe(manifest.details(match.groupdict(), source.document_id, date_format))
        else:
            missed.append(source.document_id)
    if len(missed) == len(sources) and missed:
        raise InvalidArgument(
            f"The pattern fits no file. It must fit the whole of a path such as {missed[0]}."
        )
    if missed:
        say(f"The pattern does not fit {count(len(missed), 'file')}, such as {missed[0]}.", "yellow")


def _pattern_part(part: str) -> str:
    if re.fullmatch(r"\{\w+\}", part):
        return f"(?P<{part[1:-1]}>[^/]+?)"
    return ".*" if part == "*" else re.escape(part)


def _apply_manifest(sources: Sequence[Source], table: Path, date_format: str, failures: Failures) -> None:
    """A row names a file by its id, by its path from the table or from here, or by a name that is unique.

    A path within an archive counts as a name.
    """
    by_id = {source.document_id: source for source in sources}
    by_path = {Path(source.where).resolve(): source for source in sources}
    by_name: dict[str, list[Source]] = {}
    for source in sources:
        for name in {source.document_id.rpartition("/")[2], source.place[1:]} - {""}:
            by_name.setdefault(name.casefold(), []).append(source)
    described: dict[str, manifest.Entry] = {}
    for entry in manifest.read(table, date_format):
        namesakes = by_name.get(entry.file.casefold(), [])
        places = (by_path.get((base / entry.file).resolve()) for base in (table.parent, Path()))
        named = by_id.get(entry.file) or next(
            filter(None, places), namesakes[0] if len(namesakes) == 1 else None
        )
        if named is None:
            cause = (
                "Several files have this name. Give its path." if namesakes else "It is not among the files."
            )
            failures.add(entry.file, f"{entry.where} names it. {cause}")
        elif (earlier := described.setdefault(named.document_id, entry)).details != entry.details:
            raise InvalidArgument(f"{earlier.where} and {entry.where} say different things of {entry.file}.")
        else:
            named.describe(entry.details)
    if unlisted := [name for name in by_id if name not in described]:
        say(f"{table.name} has no row for {count(len(unlisted), 'file')}, such as {unlisted[0]}.", "yellow")
