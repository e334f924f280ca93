"""This module reads a table that gives each file, or each note of a table, its details."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from snowsift.documents.tabular import cells, columns, headings
from snowsift.documents.tabular.dates import DateReader
from snowsift.errors import InvalidArgument
from snowsift.v1.corpus_pb2 import DocumentDetails

COLUMNS = {
    "file": ("file", "filename", "filepath", "path", "document"),
    "case": ("case", "caseid", "casenumber"),
    "type": ("type", "documenttype"),
    "date": ("date", "documentdate"),
}
_NEEDS = "a column `file` or `note id`, beside any of case, type, date and others"


@dataclass(frozen=True)
class ManifestRow:
    where: str
    file: str
    """This is a path, a file's name or a document's id."""
    details: DocumentDetails


def read(path: Path, date_format: str = "") -> Iterator[ManifestRow]:
    """Yields the rows under the first line that has a column `file`, or else a column of notes' ids."""
    try:
        rows = columns.read(path, COLUMNS, lambda has: "file" in has and len(has) > 1, _NEEDS)
    except columns.NoHeader:
        rows = _rows_of_notes(path)
    dates = DateReader.for_column((row.values.get("date", "") for row in rows), date_format)
    for row in rows:
        if "file" not in row.values:
            raise InvalidArgument(f"{row.where} names no file.")
        file = columns.file_id(row.values.pop("file"))
        yield ManifestRow(row.where, file, details(row.values, row.where, dates))


def _rows_of_notes(path: Path) -> list[columns.Row]:
    """Reads a table such as Epic's HNO_INFO, whose columns have the headings of a table of notes."""
    roles: dict[str, str] = {}

    def is_header(has: set[str]) -> bool:
        names = sorted(has)
        found = {
            role: headings.places(role, headings.spelt(names), {}) for role in ("id", "case", "type", "date")
        }
        if len(names) < 2 or len(found["id"]) != 1:
            return False
        roles.update(
            (names[at], "file" if role == "id" else role) for role in found for at in found[role][:1]
        )
        return True

    return [
        columns.Row(row.where, {roles.get(heading, heading): cell for heading, cell in row.values.items()})
        for row in columns.read(path, {}, is_header, _NEEDS)
    ]


def details(values: Mapping[str, str], where: str, dates: DateReader) -> DocumentDetails:
    """Returns a row's details. The message about a cell that cannot be read begins with `where`."""
    rest = dict(values)
    try:
        case, date = cells.identifier(rest.pop("case", ""), "case"), dates.read(rest.pop("date", ""))
    except InvalidArgument as error:
        raise InvalidArgument(f"{where}: {error.message}", reason=error.reason) from None
    return DocumentDetails(case_id=case, type=rest.pop("type", ""), date=date, metadata=rest)
