"""Reads stored cells for the table of cases and for the feed, and gives their passages their text."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.errors import InvalidArgument, NotFound
from snowsift.inference import fillers
from snowsift.inference.cases import waiting
from snowsift.inference.cases.orm import CURRENT, CaseRow, StoredCell, StoredRow, StoredTable
from snowsift.inference.cases.table import View
from snowsift.internal.v1.corpus_pb2 import Place
from snowsift.runtime.rpc import requests
from snowsift.runtime.storage.database import Database
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1.filling_pb2 import FilledCell, FilledRow

_LONGEST_VALUE = 500


def add_passages(
    runtime: Runtime,
    corpus: str,
    rows: Iterable[tuple[Mapping[str, str], Iterable[FilledCell]]],
    *,
    of_alternatives: bool = False,
) -> None:
    """Fetches the passages of cells, which come with the keys of their documents' revisions."""
    wanted = defaultdict(list)
    for revisions, cells in rows:
        for cell in cells:
            for value in () if of_alternatives else cell.alternatives:
                value.ClearField("passage")
            for value in (*cell.values, *cell.alternatives):
                if value.HasField("passage"):
                    wanted[revisions[value.passage.document_id], value.passage.index].append(value)
    places = [Place(revision_key=key, index=index) for key, index in wanted]
    found = corpus_client.occurrences_at(runtime.peers, corpus, places)
    for values, passage in zip(wanted.values(), found, strict=True):
        for value in values:
            value.passage.CopyFrom(passage)
            if not passage.text:
                value.ClearField("passage")


def published_rows(
    database: Database, corpus: str, changes: Sequence[pb.FindingChange]
) -> dict[tuple[str, str, str], StoredRow]:
    """Returns the rows that the feed's entries name and that still exist, by table, case and document."""
    keys = {(each.case_id, each.document_id) for each in changes}
    query = sa.select(StoredRow, StoredTable.name).join(StoredTable)
    query = query.where(StoredTable.corpus == corpus, StoredRow.is_published)
    with database.read() as session:
        return {
            (name, row.case_id, row.document_id): row
            for condition in waiting.among((StoredRow.case_id, StoredRow.document_id), keys)
            for row, name in session.execute(query.where(condition))
        }


def add_to_changes(runtime: Runtime, corpus: str, changes: Sequence[pb.FindingChange]) -> None:
    """Gives the feed's entries their rows as they are now."""
    stored = published_rows(runtime.database, corpus, changes)
    filled = []
    for change in changes:
        if row := stored.get((change.table, change.case_id, change.document_id)):
            change.row.ParseFromString(row.shown)
            filled.append((row.revisions, change.row.cells))
    add_passages(runtime, corpus, filled)


def condition(view: View, wanted: pb.CaseRowCriteria.Value) -> sa.ColumnElement[bool]:
    """Returns the condition that a CaseRow has a value in a learned column."""
    tables = [
        (stored, filler)
        for stored, filler in view.tables
        if wanted.column in filler.table.columns and wanted.table in ("", stored.name)
    ]
    if not tables:
        where = f"The table {names.last(wanted.table)[:80]} has no" if wanted.table else "No table has a"
        raise NotFound(f"{where} learned column {wanted.column[:80]!r}.", field="criteria.values")
    if len(tables) > 1:
        message = f"Several tables have a column {wanted.column!r}. Name one, as in TABLE.COLUMN."
        raise InvalidArgument(message, field="criteria.values")
    ((table, filler),) = tables
    text = filler.value_key(
        wanted.column, requests.checked_text(wanted.text, "criteria.values", _LONGEST_VALUE)
    )
    rows = sa.select(StoredRow.case_row_id).join(StoredCell).where(StoredRow.cause == CURRENT)
    rows = rows.where(StoredCell.table_id == table.id, StoredCell.heading == wanted.column)
    if text:
        return CaseRow.id.in_(rows.where(StoredCell.search_text.contains(f"\n{text}\n", autoescape=True)))
    others = rows.where((StoredCell.search_text != "\n") | (StoredCell.state == FilledCell.STATE_ABSTAINED))
    is_known = sa.true() if table.by_case else CaseRow.unread == ""
    return CaseRow.id.in_(rows) & CaseRow.id.not_in(others) & is_known


def of_cases(session: Session, view: View, case_row_ids: Sequence[int]) -> dict[int, list[StoredRow]]:
    rows = defaultdict(list)
    query = sa.select(StoredRow).where(StoredRow.case_row_id.in_(case_row_ids), StoredRow.cause == CURRENT)
    for row in session.scalars(query.order_by(StoredRow.document_id)) if view.tables else ():
        rows[row.case_row_id].append(row)
    return rows


def add_to_cases(
    runtime: Runtime,
    view: View,
    cases: Sequence[pb.CaseRow],
    stored: Sequence[Sequence[StoredRow]],
    with_passages: bool,
) -> None:
    for case, rows in zip(cases, stored, strict=True):
        cells = defaultdict(list)
        for row in rows:
            for cell in FilledRow.FromString(row.shown).cells:
                cells[row.table_id, cell.column].append(cell)
        for own, filler in view.tables:
            for column in filler.table.columns:
                unread = "" if own.by_case else case.unread
                case.filled_cells.append(
                    _joined(filler, column, cells[own.id, column], unread, view.operation)
                )
        for value in () if with_passages else (each for cell in case.filled_cells for each in cell.values):
            value.ClearField("passage")
    revisions = ({id_: key for row in rows for id_, key in row.revisions.items()} for rows in stored)
    add_passages(runtime, view.corpus, zip(revisions, (case.filled_cells for case in cases), strict=True))


def _joined(
    filler: fillers.Filler, column: str, cells: Sequence[FilledCell], unread: str, operation: str
) -> FilledCell:
    """Returns a case's cell from those of its documents. `unread` says what the case lacks."""
    if not cells:
        state = FilledCell.STATE_ABSTAINED if unread and not operation else FilledCell.STATE_UNSPECIFIED
        return FilledCell(column=column, state=state)
    weakest = min(cells, key=lambda cell: (cell.state, cell.confidence))
    values = filler.distinct(column, (value for cell in cells for value in cell.values)).values()
    joined = FilledCell(column=column, state=weakest.state, values=values, cause=weakest.cause)
    if weakest.state == FilledCell.STATE_ABSTAINED or (unread and weakest.state == FilledCell.STATE_SURE):
        joined.state = FilledCell.STATE_TO_CHECK if values else FilledCell.STATE_ABSTAINED
        joined.cause = joined.cause or fillers.PARTLY_READ
    elif weakest.HasField("confidence"):
        joined.confidence = weakest.confidence
    if len(cells) == 1:
        joined.correction = weakest.correction
    return joined
