"""This module finds what each column of a sheet of notes holds, and reads the cells of its rows."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice, pairwise

from snowsift.documents.tabular import headings
from snowsift.documents.tabular.cells import NULLS, identifier, whole
from snowsift.documents.tabular.columns import OVERFULL
from snowsift.documents.tabular.dates import DateReader
from snowsift.documents.tabular.lines import Cells, RowFault, Sheet
from snowsift.errors import InvalidArgument, UnreadableFile
from snowsift.v1.corpus_pb2 import DocumentDetails

_SAMPLE = 1000
_CUT = "lacks its last cells and its line end. The file may be truncated."
_NUMBER = re.compile(r"\d{1,9}", re.ASCII)
_SQL_REMARK = re.compile(
    r"\(\d+ rows?(?:\(s\))?(?: affected)?\)|\d+ rows? selected\.?|Completion time: .{,40}"
)
_WITHDRAWN = re.compile(r"deleted|cancell?ed|retracted|(?:entered.)?in.?error", re.IGNORECASE)
_STILL_VALID = re.compile(r"\A\Z|2100|31-DEC-00|12/31/00|9999", re.IGNORECASE)
"""Cerner ends the validity of a current row in the year 2100."""


@dataclass(frozen=True)
class Header:
    sheet: Sheet
    line: int
    headings: Cells
    fit: int
    """This counts the roles that the headings name."""


class NoteTable:
    """A note table is a sheet of notes. `given` has the headings that the user named, by role."""

    def __init__(self, header: Header, given: Mapping[str, str], date_format: str) -> None:
        self.sheet, self._header, self._spelt = header.sheet, header, headings.spelt(header.headings)
        self._places = headings.roles(header.headings, given)
        self._settle_lines(given)
        names, guessed = header.headings, self._places.keys() - given.keys()
        exported = {role for role in guessed if headings.is_exported(role, self._heading(role))}
        self._is_date_optional = "date" in exported
        self.is_split = "line" in self._places
        """This is true if a note can have several rows."""
        is_order = self.is_split and self._heading("id").startswith(("order", "accession"))
        self.is_printed = is_order and self._heading("text") != "blobcontents"
        self.text_columns = {"": self._places["text"]}
        """These go by what they add to the row's id. An order's impression is a note of its own."""
        for at in (at for at, each in enumerate(self._spelt) if is_order and each in headings.IMPRESSIONS):
            self.text_columns = {key: other for key, other in self.text_columns.items() if other != at}
            self.text_columns["/impression"] = at
        taken = {
            at for role, at in self._places.items() if role in {"text", "id", "line"} or role not in exported
        }
        self._keys = {
            at: name if name not in names[:at] else f"{name} {at + 1}"
            for at, name in enumerate(names)
            if name and at not in taken | set(self.text_columns.values())
        }
        self._versions = {each: self._spelt.index(each) for each in headings.VERSIONS if each in self._spelt}
        self._statuses = [at for at, each in enumerate(self._spelt) if each in headings.STATUSES]
        self._read_date = lru_cache(4096)(DateReader.for_column(self._column("date"), date_format).read)
        self._has_date = False
        self._date_fault: InvalidArgument | None = None

    @property
    def summary(self) -> str:
        used = ", ".join(f"{role} from {self._header.headings[at]!r}" for role, at in self._places.items())
        start = "The rows of a note are joined" if self.is_split else "A note a row"
        return f"{self.sheet.name.rstrip(',')}: {start}, with its {used}."

    def rows(self) -> Iterator[tuple[int, Cells | RowFault, Cells]]:
        """Yields each row's line, and its cells both trimmed and as they are."""
        sheet, names = self.sheet, self._header.headings
        width = narrowest = len(names)
        astray = False
        for (line, untrimmed), following in pairwise(chain(sheet.untrimmed(), [(0, ())])):
            if line <= self._header.line:
                continue
            # After a broken row, lines that do not fit the header are the rest of its text.
            if isinstance(untrimmed, RowFault):
                yield line, untrimmed, ()
                astray = sheet.separated
                continue
            cells = sheet.trimmed(untrimmed)
            if not any(cells) or cells[:width] == names or (width > 1 and _is_sql_remark(cells)):
                continue
            if sheet.separated and any(cells[width:]):
                yield line, RowFault(OVERFULL, cells), ()
            elif astray and len(cells) < width:
                continue
            elif sheet.unended and not following[0] and len(cells) < narrowest:
                yield line, RowFault(_CUT, cells), ()
            else:
                yield line, cells, untrimmed
                astray, narrowest = False, min(narrowest, len(cells))

    def cell(self, cells: Cells, role: str) -> str:
        return _value(cells, self._places[role]) if role in self._places else ""

    def note_id(self, cells: Cells) -> str:
        note_id = identifier(self.cell(cells, "id"), "id")
        if self.is_split and not note_id:
            raise InvalidArgument("The row has no id, which says what note it belongs to.")
        return note_id

    def row_number(self, cells: Cells) -> int:
        if not _NUMBER.fullmatch(number := whole(self.cell(cells, "line"))):
            heading = self._header.headings[self._places["line"]]
            raise InvalidArgument(f"The row has no whole number as its {heading!r}.")
        return int(number)

    def place_of_broken(self, cells: Cells | RowFault) -> tuple[str, int | None] | None:
        """Returns the note and the number of a row that cannot be read, if they can be made out."""
        with suppress(InvalidArgument):
            if not isinstance(cells, RowFault):
                is_row = len(cells) >= len(self._header.headings) and self.cell(cells, "text")
                return (self.note_id(cells), None) if is_row else None
            # The cells after the text may have been shifted.
            start = [cell.strip(' "') for cell in cells.cells[: self._places["text"]]]
            return self.note_id(start), self.row_number(start)
        return None

    def is_textless(self, cells: Cells | RowFault) -> bool:
        """Returns whether a row is whole and has no text, as an outer join gives for a note without any."""
        if isinstance(cells, RowFault):
            return False
        return len(cells) >= len(self._header.headings) and not self.cell(cells, "text")

    def texts(self, cells: Cells, untrimmed: Cells) -> dict[str, str]:
        """Returns the row's texts with their blanks, by what they add to its id."""
        return {
            suffix: untrimmed[at] if at < len(cells) and cells[at] not in NULLS else ""
            for suffix, at in self.text_columns.items()
        }

    def version(self, cells: Cells) -> dict[str, str]:
        version = {heading: whole(_value(cells, at)) for heading, at in self._versions.items()}
        if "validuntildttm" in version:
            version["validuntildttm"] = "1" if _STILL_VALID.search(version["validuntildttm"]) else "0"
        return {heading: cell for heading, cell in version.items() if cell}

    def is_withdrawn(self, cells: Cells) -> bool:
        return bool(self._statuses) and any(_WITHDRAWN.fullmatch(_value(cells, at)) for at in self._statuses)

    def details(self, line: int, cells: Cells) -> tuple[DocumentDetails, str]:
        """Returns the row's details, and the fault of one that cannot be read."""
        metadata = {key: cell for at, key in self._keys.items() if (cell := _value(cells, at))}
        details = DocumentDetails(type=self.cell(cells, "type"), metadata=metadata)
        if "encounter" in self._places:
            with suppress(InvalidArgument):
                if encounter := identifier(self.cell(cells, "encounter"), "encounter"):
                    details.metadata.setdefault("encounter", encounter)
        try:
            details.case_id = identifier(self.cell(cells, "case"), "case")
        except InvalidArgument as error:
            return details, error.message
        try:
            details.date = self._read_date(self.cell(cells, "date"))
        except InvalidArgument as error:
            of_table = InvalidArgument(f"Line {line}: {error.message}", reason=error.reason)
            if error.reason == "DATE_AMBIGUOUS" and not self._is_date_optional:
                raise of_table from None
            self._date_fault = self._date_fault or (of_table if self.cell(cells, "text") else None)
            return details, "" if self._is_date_optional else error.message
        self._has_date = self._has_date or bool(details.date)
        return details, ""

    def finish(self, tell: Callable[[str], None]) -> None:
        """Reports dates that cannot be read. Where none reads, the format is at fault and not the rows."""
        if self._date_fault and self._is_date_optional:
            tell(f"{self.sheet.name.rstrip(',')}: Some notes get no date. {self._date_fault.message}")
        elif self._date_fault and not self._has_date:
            raise self._date_fault

    def _heading(self, role: str) -> str:
        return self._spelt[self._places[role]] if role in self._places else ""

    def _column(self, role: str) -> Iterator[str]:
        rows = self.rows() if role in self._places else ()
        return (self.cell(cells, role) for _, cells, _ in rows if not isinstance(cells, RowFault))

    def _settle_lines(self, given: Mapping[str, str]) -> None:
        """Keeps the column of lines only if it numbers the rows of notes, and not lines of therapy."""
        places = self._places
        if (
            "line" in places
            and "id" not in given
            and self._heading("id") not in headings.ROLES["id"].plain.split()
        ):
            # Beside an order's or an event's id, a plain "id" numbers the table's rows.
            exported = ["" if each in headings.ROLES["id"].vague.split() else each for each in self._spelt]
            places.update(("id", at) for at in headings.places("id", exported, {})[:1])
        if "line" in places and "line" not in given and not self._numbers_rows(given):
            del places["line"]
        if "line" in places and "id" not in places:
            raise UnreadableFile(
                f"The column {self._header.headings[places['line']]!r} numbers the rows of notes. Name "
                "the column of the notes' ids (--id-column), or give --line-column - if each row is a note.",
                reason="COLUMN_MISSING",
            )
        # One order or event can have several notes.
        is_shared = "id" not in given and headings.is_exported("id", self._heading("id"))
        if is_shared and "line" not in places and self._heading("text") != "blobcontents":
            del places["id"]

    def _numbers_rows(self, given: Mapping[str, str]) -> bool:
        sample = [whole(cell) for cell in islice(filter(None, self._column("line")), _SAMPLE)]
        if sum(bool(_NUMBER.fullmatch(cell)) for cell in sample) < len(sample) / 2 or not sample:
            return False
        is_vague = self._heading("line") in headings.VAGUE_LINES.split()
        if "id" not in self._places:
            return "id" not in given and not is_vague and sample.count("1") > 1 and "2" in sample
        if not is_vague and self._heading("id") not in headings.ROLES["id"].vague.split():
            return True
        seen: set[str] = set()
        for note_id in filter(None, self._column("id")):
            if note_id in seen:
                return True
            seen.add(note_id)
        return False


def _value(cells: Cells, at: int) -> str:
    return cells[at] if at < len(cells) and cells[at] not in NULLS else ""


def _is_sql_remark(cells: Cells) -> bool:
    """Returns whether a line is one that a database's shell prints around the rows."""
    if len(cells) == 1:
        return bool(_SQL_REMARK.fullmatch(cells[0]))
    return cells[0].startswith("--") and all(cell.startswith("--") and not cell.strip("-") for cell in cells)
