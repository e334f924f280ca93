"""This module puts together what people have said of a document or a case, in rows and in corrections."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift.curation.columns import values_of
from snowsift.curation.kinds import keys_of
from snowsift.curation.records import Column
from snowsift.runtime.storage.database import batched
from snowsift.training.tables.orm import Correction, CuratedRow, CuratedTable


@dataclass
class Subject:
    rows: list[CuratedRow] = field(default_factory=list)
    corrections: dict[str, Correction] = field(default_factory=dict)
    """These are the corrections that stand, by heading."""
    is_unreached: bool = False
    """Nobody has abstracted its row yet, so its blanks say nothing."""

    def own_cell(self, column: Column) -> str | None:
        """Returns the table's own cell as it is written, or None if the rows lack it or are in conflict.

        Among several rows, a blank gives way to a value, and a column with a separator takes all values.
        """
        if self.is_in_conflict(column) or not any(column.name in row.cells for row in self.rows):
            return None
        return column.separator.join(self._filled(column))

    def cell(self, column: Column) -> str | None:
        """Returns the correction, or else the table's own cell. It is None if neither says anything."""
        if correction := self.corrections.get(column.name):
            return (column.separator or "; ").join(correction.values)
        own = self.own_cell(column)
        return None if own == "" and (self.is_unreached or column.blank != "none") else own

    def is_in_conflict(self, column: Column) -> bool:
        return not column.separator and len(self._filled(column)) > 1

    def _filled(self, column: Column) -> list[str]:
        """Returns the rows' cells that differ in more than spelling. "N/A" gives way to any other."""
        cells = [cell for row in self.rows if (cell := row.cells.get(column.name))]
        if len(cells) < 2:
            return cells
        known = {
            keys_of(column, values): cell for cell in cells if (values := values_of(column, cell)) is not None
        }
        return [cell for keys, cell in known.items() if keys or not column.separator] or [
            min(known.values(), default=cells[0])
        ]


def read(session: Session, table: CuratedTable, ids: Sequence[str] | None = None) -> dict[str, Subject]:
    """Returns these subjects, or all. One that has neither a row nor a correction is left out."""
    found: dict[str, Subject] = defaultdict(Subject)
    for some in [None] if ids is None else batched(sorted(set(ids))):
        rows = sa.select(CuratedRow).filter_by(table_id=table.id).where(CuratedRow.subject > "")
        corrections = sa.select(Correction).filter_by(table_id=table.id, undone=False)
        if some is not None:
            rows = rows.where(CuratedRow.subject.in_(some))
            corrections = corrections.where(Correction.subject.in_(some))
        for row in sorted(session.scalars(rows), key=lambda row: row.number):
            found[row.subject].rows.append(row)
        for each in sorted(session.scalars(corrections), key=lambda each: each.id):
            found[each.subject].corrections[each.column] = each
    mark_unreached(table, found.values())
    return dict(found)


def mark_unreached(table: CuratedTable, found: Iterable[Subject]) -> None:
    learned = [name for name, column in table.columns.items() if column.kind != "none"]
    first = table.unreached_from
    for subject in found:
        cells = (row.cells.get(name) for row in subject.rows for name in learned)
        is_late = bool(first and subject.rows and subject.rows[0].number >= first)
        subject.is_unreached = is_late and not any(cells)
