"""This module reads a table that corrects stored documents, or gives cases their dates and fields."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from snowsift.documents.tabular import cells, columns, headings, manifest
from snowsift.documents.tabular.dates import DateReader
from snowsift.errors import InvalidArgument
from snowsift.v1.corpus_pb2 import CaseUpdate, DocumentUpdate

CLEAR = "(clear)"
"""A cell that says this removes its value. An empty cell leaves it as it is."""
_NO_COLUMN = "-"


def _usual(role: str) -> list[str]:
    return " ".join(headings.ROLES[role]).split()


# Of the headings of one role, the first that a table has is taken.
_OF_CASES = {"case": [*_usual("case"), "patient", "id"], "date": ["casedate", "date"]}
_OF_DOCUMENTS = {
    "id": [*manifest.COLUMNS["file"], *_usual("id")],
    **{role: _usual(role) for role in ("case", "type", "date")},
}
_CASE_LIST = {"own_date", "documents", "aliases", "fields"}
_DOCUMENT_LIST = {
    *("state", "page_count", "sentence_count", "held_out", "problem", "revision", "metadata", "updated"),
    *("sender_status", "links"),
}
"""A table that has all of these was written by Snowsift, and they are no details."""


@dataclass
class LoadReport:
    """A LoadReport says what the rows of a table did."""

    updated: int = 0
    unchanged: int = 0
    failures: list[str] = field(default_factory=list)
    """Each names a row that was not used, and says why."""

    def __str__(self) -> str:
        return f"{self.updated:,} updated, {self.unchanged:,} unchanged, {len(self.failures):,} not used"


@dataclass(frozen=True)
class _Row:
    where: str
    id: str
    roles: dict[str, str]
    others: dict[str, str]


def of_cases(path: Path, named: Mapping[str, str], date_format: str = "") -> list[tuple[str, CaseUpdate]]:
    """Returns each row's place and update. `named` has the headings that the user gave, by role."""
    return [
        (row.where, CaseUpdate(case_id=row.id, date=row.roles.get("date"), fields=row.others))
        for row in _read(path, _OF_CASES, named, date_format, _CASE_LIST)
    ]


def of_documents(
    path: Path, named: Mapping[str, str], date_format: str = ""
) -> list[tuple[str, DocumentUpdate]]:
    """Returns each row's place and update. `named` has the headings that the user gave, by role."""
    return [
        (
            row.where,
            DocumentUpdate(
                document_id=row.id,
                case_id=row.roles.get("case"),
                type=row.roles.get("type"),
                date=row.roles.get("date"),
                metadata=row.others,
            ),
        )
        for row in _read(path, _OF_DOCUMENTS, named, date_format, _DOCUMENT_LIST)
    ]


def _read(
    path: Path, usual: Mapping[str, list[str]], named: Mapping[str, str], date_format: str, listed: set[str]
) -> Iterator[_Row]:
    """Yields the rows. The first role is the id, and two rows with one id must not differ."""
    key, given = next(iter(usual)), {role: heading for role, heading in named.items() if heading}
    wanted = {role: [columns.spelling(given[role])] if role in given else usual[role] for role in usual}
    role_of: dict[str, str] = {}
    ignored: set[str] = set()

    def is_header(has: set[str]) -> bool:
        spelt, found = {columns.spelling(heading): heading for heading in sorted(has)}, {}
        for role in sorted(wanted, key=lambda role: role not in given):
            if heading := next((spelt.pop(each) for each in wanted[role] if each and each in spelt), ""):
                found[role] = heading
        if len(has) < 2 or {key, *(role for role in given if given[role] != _NO_COLUMN)} - found.keys():
            return False
        role_of.update((heading, role) for role, heading in found.items())
        ignored.update(listed if listed <= has else ())
        return True

    needed = {key: "case" if key == "case" else "document"} | given
    needs = " and ".join(f"a column `{each}`" for each in needed.values() if each != _NO_COLUMN)
    rows = columns.read(path, {}, is_header, f"{needs} (--{key}-column), beside those to set")
    dated = [heading for heading, role in role_of.items() if role == "date"]
    dates = DateReader.for_column((row.values.get(each, "") for row in rows for each in dated), date_format)
    earlier: dict[tuple[str, str], tuple[str, str]] = {}
    for row in rows:
        roles, others = dict[str, str](), dict[str, str]()
        for heading, cell in row.values.items():
            role = role_of.get(heading, "")
            if heading not in ignored and (value := _value(row.where, role, cell, dates)) is not None:
                (roles if role else others)[role or heading] = value
        id_ = roles.pop(key, "")
        for name, value in (others | roles).items() if id_ else ():
            first, where = earlier.setdefault((id_, name), (value, row.where))
            if first != value:
                raise InvalidArgument(f"{where} and {row.where} give {id_} different values for {name!r}.")
        yield _Row(row.where, id_, roles, others)


def _value(where: str, role: str, cell: str, dates: DateReader) -> str | None:
    """Returns the value to set, which is empty to clear it, or None if the cell says nothing."""
    if cell.casefold() == CLEAR:
        return ""
    try:
        if role == "date":
            return dates.read(cell) or None
        if role == "case":
            return cells.identifier(cell, "case") or None
    except InvalidArgument as error:
        raise InvalidArgument(f"{where}: {error.message}", reason=error.reason) from None
    return columns.file_id(cell) if role == "id" else cell
