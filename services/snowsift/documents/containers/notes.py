"""This module reads notes that were exported as a table, with one row or several for each note."""

import codecs
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count, islice
from pathlib import Path

from snowsift.documents import refusals
from snowsift.documents.containers import note_rows
from snowsift.documents.containers.note_groups import NoteGroups, Part
from snowsift.documents.containers.note_table import Header, NoteTable
from snowsift.documents.tabular import cell_text, headings, manifest, sheets
from snowsift.documents.tabular.lines import Cells, RowFault, Sheet
from snowsift.errors import InvalidArgument, UnreadableFile
from snowsift.limits import MAX_BUNDLED_DOCUMENTS, MAX_FILE_BYTES
from snowsift.text import plurals
from snowsift.v1.corpus_pb2 import DocumentDetails

NO_COLUMN = "-"

_TITLE_LINES = 50
_FULL_CELL = 32_767


@dataclass(frozen=True)
class TableOptions:
    """These options say how to read tables of notes.

    A column that is not named is found by its usual headings, and "-" says that there is none.
    """

    text_column: str = ""
    id_column: str = ""
    case_column: str = ""
    type_column: str = ""
    date_column: str = ""
    date_format: str = ""
    """This is a format for `strptime`. Without it, the column's other dates must settle 01/02/2026."""
    encoding: str = ""
    """This names the encoding of tables and text files that are neither UTF-8 nor Windows-1252."""
    line_column: str = ""
    """This column numbers the rows of a note that has several."""

    @property
    def columns(self) -> dict[str, str]:
        """Returns the headings that are named, by role."""
        return {role: name for role in headings.ROLES if (name := getattr(self, f"{role}_column", ""))}


@dataclass(slots=True)
class Note:
    where: str
    number: int
    """The table's notes are numbered from 1."""
    id: str = ""
    file_name: str = "note.txt"
    """The name's ending gives the format of the content."""
    content: bytes = b""
    """This is the note as a file, or empty if the row has no text."""
    details: DocumentDetails = field(default_factory=DocumentDetails)
    fault: str = ""
    is_withdrawn: bool = False
    """This is true if the table says that the note was deleted, cancelled or entered in error."""


class IsManifest(Exception):
    """The table describes files, and holds no notes."""


def read(path: Path, name: str, options: TableOptions, tell: Callable[[str], None]) -> Iterator[Note]:
    """Yields the notes. A bad row is a note with a fault, and a fault of the whole table is raised.

    A note that is marked as deleted comes last and without its text, if it has an id that no other row has.
    """
    withdrawn, live = list[Note](), set[str]()
    for note in _read(path, name, options, tell):
        if note.is_withdrawn:
            details = DocumentDetails(case_id=note.details.case_id)
            content = note_rows.WITHDRAWAL
            withdrawn.append(
                Note(note.where, note.number, note.id, note_rows.FILE_NAME, content, details, "", True)
            )
        else:
            live.add(note.id)
            yield note
    yield from (note for note in withdrawn if note.id and note.id not in live)
    if withdrawn:
        marked = plurals.count(len(withdrawn), "note")
        tell(f"{name} marks {marked} as deleted or in error. Those are not read.")


def _read(path: Path, name: str, options: TableOptions, tell: Callable[[str], None]) -> Iterator[Note]:
    given = options.columns
    with sheets.candidate_parses(path, name, MAX_FILE_BYTES, options.encoding) as parses:
        candidates = ([_header(sheet, given) for sheet in parse] for parse in parses)
        headers = max(candidates, key=lambda found: max(map(_rank, found), default=(0, 0, 0)))
        if not any(each.headings for each in headers):
            raise _no_header(each.sheet for each in headers)
        with_notes = [each for each in headers if _holds_notes(each.headings, given)]
        if not with_notes:
            raise _no_notes(max(headers, key=_rank).headings, options)
        # A long export goes on in the next sheet, and so can a note.
        numbers, groups = count(1), NoteGroups()
        for header in headers:
            if header in with_notes:
                table = NoteTable(header, given, options.date_format)
                tell(table.summary)
                yield from _gather(table, groups, numbers) if table.is_split else _notes(table, numbers, tell)
                table.finish(tell)
            elif header.headings:
                tell(f"{header.sheet.name} has no column of text, and is left out.")
    for where, note_id, details, content, fault, is_withdrawn in groups:
        yield Note(where, next(numbers), note_id, note_rows.FILE_NAME, content, details, fault, is_withdrawn)
    if groups.revised_count:
        revised = plurals.count(groups.revised_count, "note")
        tell(f"{name} has several versions of {revised}. Only the latest of each is read.")


def _rank(header: Header) -> tuple[int, int, int]:
    return header.fit, len(header.headings), -header.line


def _header(sheet: Sheet, given: dict[str, str]) -> Header:
    """Returns the line near the top that names the most roles. A title above it names fewer."""
    best = Header(sheet, 0, (), -1)
    for number, cells in islice(sheet.lines(), _TITLE_LINES):
        if isinstance(cells, RowFault) or not any(cells):
            continue
        names = cells[: max(at for at, cell in enumerate(cells) if cell) + 1]
        spelt = headings.spelt(names)
        fit = sum(bool(headings.places(role, spelt, given)) for role in headings.ROLES) + _lists_files(names)
        is_title = sum(map(bool, best.headings)) < 2 <= sum(map(bool, names))
        if fit > best.fit or (fit == best.fit and is_title):
            best = Header(sheet, number, names, fit)
        if number == 0:
            break
    return best


def _lists_files(names: Cells) -> bool:
    return any(each in manifest.COLUMNS["file"] for each in headings.spelt(names))


def _holds_notes(names: Cells, given: dict[str, str]) -> bool:
    """Returns whether a table holds notes. In a manifest, a column "notes" holds remarks on the files."""
    return bool(headings.places("text", headings.spelt(names), given, is_plain=_lists_files(names)))


def _no_header(tried: Iterable[Sheet]) -> UnreadableFile:
    for sheet in tried:
        for line, cells in islice(sheet.lines(), _TITLE_LINES):
            if isinstance(cells, RowFault):
                return UnreadableFile(f"Line {line} {cells.cause}", reason="FILE_DAMAGED")
    return refusals.empty()


def _no_notes(names: Cells, options: TableOptions) -> Exception:
    if _lists_files(names):
        return IsManifest()
    wanted = repr(options.text_column) if options.text_column else "`text`"
    return UnreadableFile(
        f"The table has no column {wanted}. Name the column that holds the notes (--text-column)."
        + headings.listing(names),
        reason="COLUMN_MISSING",
    )


def _notes(table: NoteTable, numbers: Iterator[int], tell: Callable[[str], None]) -> Iterator[Note]:
    """Yields a note for each row."""
    # Counting is far quicker than reading, and takes no memory.
    if table.sheet.line_ends > MAX_BUNDLED_DOCUMENTS and any(
        islice(table.rows(), MAX_BUNDLED_DOCUMENTS, None)
    ):
        raise refusals.too_many_documents()
    for line, cells, _ in table.rows():
        where, number = f"{table.sheet.name} line {line}", next(numbers)
        if isinstance(cells, RowFault):
            yield Note(where, number, fault=f"The row {cells.cause}")
            continue
        text = table.cell(cells, "text")
        details, fault = table.details(line, cells)
        note_id, name, content = "", cell_text.TEXT, b""
        try:
            note_id = table.note_id(cells)
            content = text.encode()
            name, plain = cell_text.as_file(text)
            # The mark outranks any charset that a note in HTML declares.
            content = codecs.BOM_UTF8 + plain.encode() if plain else b""
        except InvalidArgument as error:
            fault = error.message
        if len(text) == _FULL_CELL:
            tell(f"{where}: Its text has the most characters that Excel allows, and may have been cut there.")
        fault = fault if text else "The row has no text."
        yield Note(where, number, note_id, name, content, details, fault, table.is_withdrawn(cells))


def _gather(table: NoteTable, groups: NoteGroups, numbers: Iterator[int]) -> Iterator[Note]:
    """Adds the rows to their notes, and yields a fault for each that has no place."""
    for line, cells, untrimmed in table.rows():
        where = f"{table.sheet.name} line {line}"
        try:
            if isinstance(cells, RowFault):
                raise InvalidArgument(f"The row {cells.cause}")
            note_id, number = table.note_id(cells), table.row_number(cells)
        except InvalidArgument as error:
            if place := table.place_of_broken(cells):
                for suffix in table.text_columns:
                    groups.add_lost(place[0] + suffix, place[1])
            elif not table.is_textless(cells):
                groups.cut_latest()
            yield Note(where, next(numbers), fault=error.message)
            continue
        details, fault = table.details(line, cells)
        rest = table.version(cells), details.case_id, details.SerializeToString(), table.is_printed, fault
        for index, (suffix, text) in enumerate(table.texts(cells, untrimmed).items()):
            part = Part(where + suffix * index, number, text, *rest, table.is_withdrawn(cells), index > 0)
            groups.add(note_id + suffix, part)
