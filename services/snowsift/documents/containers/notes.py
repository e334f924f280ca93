"""This module reads notes that were exported as a table, with a row for each note."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, count, islice, pairwise
from pathlib import Path

from snowsift.documents import decoding, refusals
from snowsift.documents.tabular import manifest, sheets
from snowsift.documents.tabular.columns import OVERFULL, spelling
from snowsift.documents.tabular.sheets import Cells, RowFault, Sheet
from snowsift.errors import InvalidArgument, UnreadableFile
from snowsift.limits import MAX_BUNDLED_DOCUMENTS, MAX_FILE_BYTES
from snowsift.v1.corpus_pb2 import DocumentDetails

NO_COLUMN = "-"

# The usual headings of each role: those that say it plainly, and those that count only without one of them.
_USUAL = {
    "text": (
        "text notetext reporttext documenttext doctext fulltext notebody transcription",
        "note notes body content contents report narrative transcript",
    ),
    "id": ("documentid docid noteid reportid", "id doc document rowid"),
    "case": ("case caseid casenumber", ""),
    "type": ("type documenttype doctype notetype reporttype", "category"),
    "date": ("date documentdate notedate reportdate", "chartdate servicedate dateofservice"),
}
_MARKUP = re.compile(r"<(?:p|div|span|table|br|h[1-6]|ul|ol|b|font|meta|style)[\s/>]", re.IGNORECASE)
_STRAY_BRACKET = re.compile(
    r"""<(?=[a-z])(?![\w:-]++(?:\s++(?:[\w:-]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s<>]++)"""
    r"|checked|selected|disabled|nowrap|noshade))*+\s*+/?>)",
    re.IGNORECASE,
)
"""This finds a `<` that opens no tag, as in "K <lower limit". Read as HTML, the words after it are lost."""
_TITLE_LINES = 50
_LONGEST_HEADING = 64
_FULL_CELL = 32_767
_CUT = RowFault("lacks its last cells and its line end. The file may be truncated.")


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
    """This is a format for `strptime`. Without it, a date such as 01/02/2026 is refused."""
    encoding: str = ""
    """This names the encoding of tables and text files that declare none. Without it they must be UTF-8."""

    def column(self, role: str) -> str:
        return str(getattr(self, f"{role}_column"))


@dataclass(frozen=True)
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


class IsManifest(Exception):
    """The table describes files, and holds no notes."""


@dataclass(frozen=True)
class _Header:
    sheet: Sheet
    line: int
    headings: Cells
    fit: int


def read(path: Path, name: str, options: TableOptions, tell: Callable[[str], None]) -> Iterator[Note]:
    """Yields the notes. A bad row is a note with a fault, and a fault of the whole table is raised."""
    with sheets.candidate_parses(path, name, MAX_FILE_BYTES, options.encoding, decoding.OR_NAME_IT) as parses:
        candidates = ([_header(sheet, options) for sheet in parse] for parse in parses)
        headers = max(candidates, key=lambda found: max(map(_rank, found), default=(0, 0, 0)))
        if not any(each.headings for each in headers):
            raise _no_header(each.sheet for each in headers)
        with_notes = [each for each in headers if _holds_notes(each.headings, options)]
        if not with_notes:
            raise _no_notes(max(headers, key=_rank).headings, options)
        numbers = count(1)
        for header in headers:
            if header in with_notes:
                yield from _notes(header, options, numbers, tell)
            elif header.headings:
                tell(f"{header.sheet.name} has no column of text, and is left out.")


def _rank(header: _Header) -> tuple[int, int, int]:
    return header.fit, len(header.headings), -header.line


def _header(sheet: Sheet, options: TableOptions) -> _Header:
    """Returns the line near the top that names the most roles. A title above it names fewer."""
    best = _Header(sheet, 0, (), -1)
    for number, cells in islice(sheet.lines(), _TITLE_LINES):
        if isinstance(cells, RowFault) or not any(cells):
            continue
        headings = cells[: max(at for at, cell in enumerate(cells) if cell) + 1]
        fit = sum(bool(_places(role, headings, options)) for role in _USUAL) + _lists_files(headings)
        is_title = sum(map(bool, best.headings)) < 2 <= sum(map(bool, headings))
        if fit > best.fit or (fit == best.fit and is_title):
            best = _Header(sheet, number, headings, fit)
        if number == 0:
            break
    return best


def _places(role: str, headings: Cells, options: TableOptions, plain_only: bool = False) -> list[int]:
    spelt = [spelling(heading) if len(heading) <= _LONGEST_HEADING else "" for heading in headings]
    given = options.column(role)
    tiers = [[spelling(given)]] if given else [each.split() for each in _USUAL[role][: 2 - plain_only]]
    found = ([at for at, each in enumerate(spelt) if each and each in tier] for tier in tiers)
    return next(filter(None, found), [])


def _lists_files(headings: Cells) -> bool:
    return any(spelling(each[:_LONGEST_HEADING]) in manifest.COLUMNS["file"] for each in headings)


def _holds_notes(headings: Cells, options: TableOptions) -> bool:
    """Returns whether a table holds notes. In a manifest, a column "notes" holds remarks on the files."""
    return bool(_places("text", headings, options, plain_only=_lists_files(headings)))


def _no_header(tried: Iterable[Sheet]) -> UnreadableFile:
    for sheet in tried:
        for line, cells in islice(sheet.lines(), _TITLE_LINES):
            if isinstance(cells, RowFault):
                return UnreadableFile(f"Line {line} {cells.cause}", reason="FILE_DAMAGED")
    return refusals.empty()


def _no_notes(headings: Cells, options: TableOptions) -> Exception:
    if _lists_files(headings):
        return IsManifest()
    wanted = repr(options.text_column) if options.text_column else "`text`"
    return UnreadableFile(
        f"The table has no column {wanted}. Name the column that holds the notes (--text-column)."
        + _listing(headings),
        reason="COLUMN_MISSING",
    )


def _listing(headings: Cells) -> str:
    """Lists the headings for a message, unless they look like a note, which a message must not quote."""
    if any(len(each) > _LONGEST_HEADING or each.endswith(".") for each in headings):
        return ""
    return f" It has: {', '.join(filter(None, headings[:40]))}."


def _roles(headings: Cells, options: TableOptions) -> dict[str, int]:
    roles: dict[str, int] = {}
    for role in sorted(_USUAL, key=lambda role: not options.column(role)):
        given = options.column(role)
        places = [at for at in _places(role, headings, options) if given or at not in roles.values()]
        if len(places) > 1:
            choices = " and ".join(repr(headings[at]) for at in places)
            raise UnreadableFile(
                f"Each of the columns {choices} could be the {role}. Name one (--{role}-column).",
                reason="COLUMN_AMBIGUOUS",
            )
        if not places and (role == "text" or given not in ("", NO_COLUMN)):
            raise UnreadableFile(
                f"The table has no column {given!r} for the {role} (--{role}-column).{_listing(headings)}",
                reason="COLUMN_MISSING",
            )
        roles.update((role, at) for at in places)
    return roles


def _notes(
    header: _Header, options: TableOptions, numbers: Iterator[int], tell: Callable[[str], None]
) -> Iterator[Note]:
    sheet, headings = header.sheet, header.headings
    places = _roles(headings, options)
    # Counting is far quicker than reading, and takes no memory.
    if sheet.line_ends > MAX_BUNDLED_DOCUMENTS and any(islice(_rows(header), MAX_BUNDLED_DOCUMENTS, None)):
        raise refusals.too_many_documents()
    used = ", ".join(f"{role} from {headings[at]!r}" for role, at in places.items())
    tell(f"{sheet.name.rstrip(',')}: A note a row, with its {used}.")
    keys = {
        at: heading if heading not in headings[:at] else f"{heading} {at + 1}"
        for at, heading in enumerate(headings)
        if heading and at not in places.values()
    }
    dated, undated = False, None
    for line, cells in _rows(header):
        where, number = f"{sheet.name} line {line}", next(numbers)
        if isinstance(cells, RowFault):
            yield Note(where, number, fault=f"The row {cells.cause}")
            continue
        values = {role: cells[at] for role, at in places.items() if at < len(cells) and cells[at]}
        note_id, text = values.pop("id", ""), values.pop("text", "")
        fault = "" if text else "The row has no text."
        try:
            details = manifest.details(values, "", options.date_format)
            dated = dated or bool(details.date)
        except InvalidArgument as error:
            of_table = InvalidArgument(f"Line {line}: {error.message}", reason=error.reason)
            if error.reason == "DATE_AMBIGUOUS":
                raise of_table from None
            undated = undated or (of_table if text else None)
            details, fault = DocumentDetails(case_id=values.get("case", "")), fault or error.message
        if len(text) == _FULL_CELL:
            tell(f"{where}: Its text has the most characters that Excel allows, and may have been cut there.")
        details.metadata.update({key: cells[at] for at, key in keys.items() if at < len(cells) and cells[at]})
        is_html = _MARKUP.match(text) and not _STRAY_BRACKET.search(text)
        # The mark outranks any charset that a note in HTML declares.
        content = text.encode("utf-8-sig") if text else b""
        yield Note(where, number, note_id, "note.html" if is_html else "note.txt", content, details, fault)
    # Where no date reads, the format is at fault and not the rows.
    if undated and not dated:
        raise undated


def _rows(header: _Header) -> Iterator[sheets.Line]:
    width = narrowest = len(header.headings)
    astray = False
    for (line, cells), following in pairwise(chain(header.sheet.lines(), [(0, ())])):
        if line <= header.line:
            continue
        # After a broken row, lines that do not fit the header are the rest of its text.
        if isinstance(cells, RowFault):
            yield line, cells
            astray = header.sheet.separated
        elif not any(cells) or cells[:width] == header.headings:
            continue
        elif header.sheet.separated and any(cells[width:]):
            yield line, OVERFULL
        elif astray and len(cells) < width:
            continue
        elif header.sheet.unended and not following[0] and len(cells) < narrowest:
            yield line, _CUT
        else:
            yield line, cells
            astray, narrowest = False, min(narrowest, len(cells))
