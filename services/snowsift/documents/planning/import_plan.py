"""This module gives an import's files their ids and details, for the command line and the web page."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from snowsift.documents.containers.notes import TableOptions
from snowsift.documents.containers.sources import Source, flag_duplicate_ids
from snowsift.documents.containers.unpacking import Unpacker
from snowsift.documents.planning import case_folders
from snowsift.documents.tabular import manifest
from snowsift.documents.tabular.dates import DateReader
from snowsift.errors import InvalidArgument
from snowsift.text.plurals import count
from snowsift.v1.corpus_pb2 import DocumentDetails

Notify = Callable[[str], None]


@dataclass(frozen=True)
class ChosenFile:
    """A ChosenFile is a file that a user chose, alone or with its folder."""

    path: Path
    name: str
    """This is its path within the chosen folder, or else its name."""
    folder: Path | None = None
    """This is the folder that was chosen, if one was."""
    is_on_disk: bool = True
    """This is false for a file that is still in the browser, which is then taken as one document."""


@dataclass(frozen=True)
class PlanOptions:
    """PlanOptions holds what a user can say about the ids and details of an import's files."""

    tables: TableOptions = field(default_factory=TableOptions)
    prefix: str = ""
    pattern: str = ""
    manifest: Path | None = None
    folder_is_case: bool = False
    case_depth: int | None = None
    """This is how far below the chosen folder the cases' folders lie.

    Zero is that folder itself, and None has the depth guessed.
    """
    is_preview: bool = False
    """A preview shows a guess at the depth with a warning. Without one, such a guess is refused."""


def plan(
    files: Sequence[ChosenFile],
    options: PlanOptions,
    tell: Notify,
    warn: Notify,
    fail: Callable[[str, str], None],
) -> list[list[Source]]:
    """Returns each file's documents. Details that contradict each other raise InvalidArgument.

    `fail` is given the name and the cause for each row of the manifest that fits no single file.
    """

    def doubt(folder: str) -> None:
        question = f"It is not clear whether {folder} is one case, or holds the folders of cases."
        if not options.is_preview:
            raise InvalidArgument(f"{question} Give --case-depth 0 if it is one, or 1 if it holds them.")
        warn(f"{question} Check the cases, and say which folders they are (--case-depth).")

    unpacker, depths = Unpacker(options.tables, tell), _case_depths(files, options, doubt)
    by_file = []
    for file in files:
        depth = depths.get(file.folder)
        # Cases often use the same names, so a case's folder is always part of the id.
        file_id = _composed(f"{file.folder.name}/{file.name}" if file.folder and depth == 0 else file.name)
        unread = Source(file.path, file_id, file_id=file_id)
        by_file.append(unpacker.sources(file.path, file_id) if file.is_on_disk else [unread])
        if depth is not None:
            _apply_case_folders(file, _holders(by_file[-1]), depth, options.case_depth is None, doubt)
    sources = flag_duplicate_ids([source for group in by_file for source in group])
    if options.pattern:
        # A row has no path.
        whole = [source for source in _holders(sources) if not source.is_row]
        _apply_pattern(whole, options.pattern, options.tables.date_format, warn)
    if options.manifest:
        pairs = zip(files, map(_holders, by_file), strict=True)
        paths = {id(s): _path(file) + s.place for file, own in pairs for s in own if not s.is_row}
        _apply_manifest(_holders(sources), paths, options.manifest, options.tables.date_format, warn, fail)
    for source in sources:
        if source.holder:
            source.describe(source.holder.details)
        # A case must not pass for fully read while one of its files cannot be opened.
        if source.fault and source.fault.reason == "FILE_NOT_OPENED" and source.details.case_id:
            source.record_if_unreadable = not source.is_bundled
    if depths and (loose := [s for s in sources if not s.fault and not s.details.case_id]):
        warn(f"No folder gives a case to {count(len(loose), 'document')}, such as {loose[0].document_id}.")
    for source in sources:
        source.add_prefix(options.prefix)
    return by_file


def _holders(sources: Sequence[Source]) -> list[Source]:
    """Returns the sources with each message file in place of its documents, whose ids are no paths."""
    return list({id(each): each for each in (source.holder or source for source in sources)}.values())


def _composed(path: str) -> str:
    """Joins accents to their letters, since macOS spells them apart."""
    return unicodedata.normalize("NFC", path)


def _path(file: ChosenFile) -> str:
    return _composed(f"{file.folder.name}/{file.name}" if file.folder else file.name)


def _case_depths(files: Sequence[ChosenFile], options: PlanOptions, doubt: Notify) -> dict[Path | None, int]:
    """Returns the depth of the cases' folders within each chosen folder. None stands for the loose files."""
    if not options.folder_is_case and options.case_depth is None:
        return {}
    names = defaultdict(list)
    for file in files:
        names[file.folder].append(file.name)
    if options.case_depth is not None:
        return dict.fromkeys(names, options.case_depth)
    depths: dict[Path | None, int] = dict.fromkeys(names, 1)
    folders = [folder for folder in names if folder]
    for folder in folders:
        depths[folder], is_certain = case_folders.level_of(folder.name, names[folder], len(folders) > 1)
        if not is_certain:
            doubt(folder.name)
    return depths


def _apply_case_folders(
    file: ChosenFile, sources: Sequence[Source], depth: int, guess: bool, doubt: Notify
) -> None:
    """Gives each document without a case that of its folder. `guess` means that no depth was given."""
    above = case_folders.folders_of(_path(file))
    paths = [_path(file) + (source.place if source.place.startswith("/") else "") for source in sources]
    if guess and (not file.folder or len(above) <= depth) and any(path != _path(file) for path in paths):
        members = [path.removeprefix(f"{_path(file)}/") for path in paths]
        cases, is_certain = case_folders.archive_cases(_path(file).rpartition("/")[2], members)
        if not is_certain:
            doubt(file.name)
    else:
        cases = ["".join(case_folders.folders_of(path)[depth : depth + 1]) for path in paths]
    for source, case in zip(sources, cases, strict=True):
        if case and not source.details.case_id and not (guess and case_folders.is_kind(case)):
            source.describe(DocumentDetails(case_id=case))


def _apply_pattern(sources: Sequence[Source], pattern: str, date_format: str, warn: Notify) -> None:
    parts = re.split(r"(\{\w+\}|\*)", pattern)
    try:
        expression = re.compile("".join(map(_pattern_part, parts)))
    except re.error:
        raise InvalidArgument(
            "Each {name} may stand once in the pattern, and must start with a letter."
        ) from None
    missed = []
    for source in sources:
        member = source.place[1:] or source.document_id
        if match := expression.fullmatch(member) or expression.fullmatch(source.document_id):
            source.describe(manifest.details(match.groupdict(), source.document_id, DateReader(date_format)))
        else:
            missed.append(source.document_id)
    if len(missed) == len(sources) and missed:
        raise InvalidArgument(
            f"The pattern fits no file. It must fit the whole of a path such as {missed[0]}."
        )
    if missed:
        warn(f"The pattern does not fit {count(len(missed), 'file')}, such as {missed[0]}.")


def _pattern_part(part: str) -> str:
    if re.fullmatch(r"\{\w+\}", part):
        return f"(?P<{part[1:-1]}>[^/]+?)"
    return ".*" if part == "*" else re.escape(part)


def _apply_manifest(
    sources: Sequence[Source],
    paths: dict[int, str],
    table: Path,
    date_format: str,
    warn: Notify,
    fail: Callable[[str, str], None],
) -> None:
    """Applies each row to the file that it names by id, by path from the table or here, or by ending.

    A note from a table is named by its id.
    """
    by_id, by_ending = defaultdict(list), defaultdict(list)
    files = [source for source in sources if not source.is_row]
    by_path = {Path(source.where).resolve(): [source] for source in files}
    for source in sources:
        if not source.is_row or not source.fault or source.record_if_unreadable:
            by_id[source.document_id].append(source)
    for source in files:
        parts = paths[id(source)].casefold().split("/")
        for start in range(len(parts)):
            by_ending["/".join(parts[start:])].append(source)
    described: dict[int, manifest.ManifestRow] = {}
    for entry in manifest.read(table, date_format):
        places = (by_path.get((base / entry.file).resolve()) for base in (table.parent, Path()))
        named = by_id.get(entry.file) or next(filter(None, places), by_ending.get(entry.file.casefold(), []))
        if len(named) != 1:
            cause = "Several files have this name. Give its path." if named else "It is not among the files."
            fail(entry.file, f"{entry.where} names it. {cause}")
        elif (earlier := described.setdefault(id(named[0]), entry)).details != entry.details:
            raise InvalidArgument(f"{earlier.where} and {entry.where} say different things of {entry.file}.")
        else:
            named[0].describe(entry.details)
    expected = sources if any(source.is_row and id(source) in described for source in sources) else files
    if unlisted := [source.document_id for source in expected if id(source) not in described]:
        warn(f"{table.name} has no row for {count(len(unlisted), 'file')}, such as {unlisted[0]}.")
