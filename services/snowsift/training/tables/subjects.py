"""This module puts together what people have said of a document or a case, in rows and in corrections."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift.curation.records import Column
from snowsift.runtime.storage.database import batched
from snowsift.training.tables.orm import Correction, CuratedRow, CuratedTable


@dataclass
class Subject:
    rows: list[CuratedRow] = field(default_factory=list)
    corrections: dict[str, Correction] = field(default_factory=dict)
    """These are the corrections that stand, by heading."""

    def own_cell(self, column: Column) -> str | None:
        """Returns the table's own cell as it is written, or None if the rows lack it or are in conflict.

        Among several rows, a blank gives way to a value, and a column with a separator takes all values.
        """
        if self.is_in_conflict(column) or not any(column.name in row.cells for row in self.rows):
            return None
        return column.separator.join(self._filled(column))

    def cell(self, column: Column) -> str | None:
        """Returns the cell to learn from, which is the correction if there is one."""
        if correction := self.corrections.get(column.name):
            return (column.separator or "; ").join(correction.values)
        return self.own_cell(column)

    def is_in_conflict(self, column: Column) -> bool:
        return len(self.rows) > 1 and not column.separator and len(self._filled(column)) > 1

    def _filled(self, column: Column) -> list[str]:
        cells = filter(None, (row.cells.get(column.name) for row in self.rows))
        return list({cell.casefold(): cell for cell in cells}.values())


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
    return dict(found)
