"""This module keeps rows and corrections in step with the corpus's documents and cases.

It looks only at the rows that a change can touch, so an import of many documents stays linear.
"""

from collections.abc import Collection, Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.internal.v1.corpus_pb2 import Change
from snowsift.runtime.storage.database import batched
from snowsift.training.orm import ModelVersion
from snowsift.training.tables import catalog, matching
from snowsift.training.tables.keys import KeyIndex
from snowsift.training.tables.matching import Targets
from snowsift.training.tables.orm import Contradiction, Correction, CuratedRow, CuratedTable
from snowsift.v1.table_pb2 import Table

_OF_DOCUMENTS = (Change.KIND_ADDED, Change.KIND_REPLACED, Change.KIND_UPDATED, Change.KIND_DELETED)


def follow(runtime: Runtime, corpus: str, changes: Sequence[Change]) -> None:
    """Acts on the changes. Hold `matching.lock`."""

    def changed(*kinds: int) -> set[str]:
        return {
            id_ for each in changes if each.kind in kinds for id_ in (each.subject, each.other_case) if id_
        }

    tables = sa.select(CuratedTable).filter_by(corpus=corpus).order_by(CuratedTable.id)
    document_ids, case_ids = changed(*_OF_DOCUMENTS), changed(*corpus_client.CASE_CHANGES)
    if not (document_ids or case_ids) or not runtime.database.scalar(
        tables.with_only_columns(CuratedTable.id)
    ):
        return
    documents = list(
        corpus_client.stored_documents(runtime.peers, corpus, sorted(document_ids), brief=True)
        if document_ids
        else ()
    )
    case_ids |= {each.document.details.case_id for each in documents} - {""}
    targets = Targets(documents, corpus_client.stored_cases(runtime.peers, corpus, sorted(case_ids)))
    deleted_documents = changed(Change.KIND_DELETED)
    with runtime.database.write() as session:
        if deleted_documents:
            models = sa.select(ModelVersion.id).filter_by(corpus=corpus)
            quoting = Contradiction.document_id.in_(deleted_documents), Contradiction.model_id.in_(models)
            session.execute(sa.delete(Contradiction).where(*quoting))
        for table in session.scalars(tables.with_for_update(key_share=True)).all():
            if _proves_to_be_by_case(session, table, targets):
                table.key_kind = Table.KEY_KIND_CASE
            _forget(
                session, table, changed(Change.KIND_CASE_DELETED) if table.is_by_case else deleted_documents
            )
            _rematch(
                session, table, case_ids if table.is_by_case else document_ids, targets.ids(table.is_by_case)
            )


def _proves_to_be_by_case(session: Session, table: CuratedTable, targets: Targets) -> bool:
    """Returns whether the keys of a table that came before its documents fit cases, and no document."""
    if table.is_by_case or matching.is_settled(session, table):
        return False
    return not _rows(session, table, targets.index(False)) and bool(
        _rows(session, table, targets.index(True))
    )


def _forget(session: Session, table: CuratedTable, deleted: set[str]) -> None:
    """Deletes the rows and the corrections that can only be about these documents or cases."""
    if not deleted:
        return
    for row in _rows(session, table, KeyIndex({id_: id_ for id_ in deleted}, table.is_by_case), deleted):
        if row.subject in deleted or row.matches.keys() <= deleted:
            session.delete(row)
    gone = Correction.subject.in_(deleted) | Correction.given_id.in_(deleted)
    session.execute(sa.delete(Correction).filter_by(table_id=table.id).where(gone))
    catalog.note_changes(session, table, deleted)


def _rematch(session: Session, table: CuratedTable, touched: set[str], present: dict[str, str]) -> None:
    """Matches the rows again that fit these ids. `present` has those that still stand for a subject."""
    index = KeyIndex({id_: id_ for id_ in touched} | present, table.is_by_case)
    rows = _rows(session, table, index, touched)
    known = {id_: subject for row in rows for id_, subject in row.matches.items() if id_ not in touched}
    matching.match(session, table, rows, KeyIndex(known | present, table.is_by_case))
    for some in batched(sorted(present) if table.is_by_case else ()):
        query = sa.select(Correction).filter_by(table_id=table.id).where(Correction.given_id.in_(some))
        for correction in session.scalars(query).all():
            if correction.subject != (subject := present[correction.given_id]):
                catalog.note_changes(session, table, [correction.subject, subject])
                correction.subject = subject


def _rows(
    session: Session, table: CuratedTable, index: KeyIndex, subjects: Collection[str] = ()
) -> list[CuratedRow]:
    """Returns the rows whose keys fit an id of the index, or that describe one of these subjects."""
    own = sa.select(CuratedRow).filter_by(table_id=table.id)
    queries = [
        own.where(column.in_(some))
        for column, values in ((CuratedRow.folded, index.folded), (CuratedRow.subject, subjects))
        for some in batched(sorted(values))
    ]
    return list({row.id: row for query in queries for row in session.scalars(query)}.values())
