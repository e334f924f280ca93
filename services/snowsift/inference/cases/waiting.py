"""Makes the filled rows wait that a change has outdated."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift.inference.cases.orm import CURRENT, CaseDocument, CaseRow, StoredRow, StoredTable
from snowsift.inference.feed import Cause
from snowsift.runtime.jobs.ledger import new_id
from snowsift.runtime.storage.database import Reader, batched
from snowsift.v1.inference_pb2 import FindingChange

Keys = Collection[tuple[str, str]]
"""Each of the Keys is a row's `case_id` and `document_id`."""
BY_FOLLOWER = FindingChange.CAUSE_IMPORT
"""The change log's follower fills the rows that wait for this cause, before it passes a change."""


def outdate(session: Session, corpus: str, keys: Keys, cause: Cause) -> None:
    """Makes the rows of these cases and documents wait, in each of the corpus's tables."""
    for table in session.scalars(sa.select(StoredTable).filter_by(corpus=corpus)).all() if keys else ():
        outdate_in(session, table, keys, cause)


def outdate_in(session: Session, table: StoredTable, keys: Keys | None, cause: Cause) -> None:
    """Makes these rows of a table wait, or all, and adds those that are missing."""
    key: Sequence[Any] = (sa.literal(""), CaseDocument.document_id)
    subjects = sa.select(*key).where(CaseDocument.corpus == table.corpus)
    if table.by_case:
        key = (CaseRow.case_id, CaseRow.document_id)
        subjects = sa.select(*key).where(CaseRow.corpus == table.corpus)
    stored, stamp = (StoredRow.case_id, StoredRow.document_id), new_id()
    kept = sa.case((StoredRow.cause == CURRENT, cause), else_=StoredRow.cause)
    update = sa.update(StoredRow).filter_by(table_id=table.id)
    update = update.values(stamp=stamp, cause=cause if cause == BY_FOLLOWER else kept)
    has_row = sa.exists().where(StoredRow.table_id == table.id, stored[0] == key[0], stored[1] == key[1])
    new = subjects.add_columns(*map(sa.literal, (table.id, cause, stamp))).where(~has_row)
    for own, others in zip(among(stored, keys), among(key, keys), strict=True):
        session.connection().execute(update.where(own))
        columns = ["case_id", "document_id", "table_id", "cause", "stamp"]
        session.execute(sa.insert(StoredRow).from_select(columns, new.where(others)))


def among(columns: Sequence[Any], keys: Keys | None) -> Iterator[sa.ColumnElement[bool]]:
    """Yields conditions on a case's id and a document's, which together select these keys, or all."""
    if keys is None:
        yield sa.true()
        return
    case_id, document_id = columns
    yield from (case_id.in_(some) for some in batched(sorted(case for case, _ in keys if case)))
    for some in batched(sorted(id_ for _, id_ in keys if id_)):
        yield (case_id == "") & document_id.in_(some)


def is_waiting(cause: Cause | None = None) -> sa.ColumnElement[bool]:
    return StoredRow.cause > CURRENT if cause is None else StoredRow.cause == cause


def count(reader: Reader, tables: Sequence[str], most: int | None = None) -> int:
    ids = sa.select(StoredTable.id).where(StoredTable.name.in_(tables))
    rows = sa.select(StoredRow.id).where(StoredRow.table_id.in_(ids), is_waiting()).limit(most)
    return (tables and reader.scalar(sa.select(sa.func.count()).select_from(rows.subquery()))) or 0
