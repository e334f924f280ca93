"""This module keeps rows and corrections in step with the corpus's documents and cases.

It looks only at the rows that a change can touch, so an import of many documents stays linear.
"""

from collections.abc import Collection, Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift.corpus_access import corpus_client, records
from snowsift.corpus_access.context import Runtime
from snowsift.corpus_access.keys import KeyIndex
from snowsift.internal.v1.corpus_pb2 import Change
from snowsift.runtime.storage.database import batched
from snowsift.training.orm import ModelVersion
from snowsift.training.tables import catalog, matching
from snowsift.training.tables.matching import Targets
from snowsift.training.tables.orm import Contradiction, Correction, CuratedRow, CuratedTable
from snowsift.v1.table_pb2 import Table

_OF_DOCUMENTS = (Change.KIND_ADDED, Change.KIND_REPLACED, Change.KIND_UPDATED, Change.KIND_DELETED)


def follow(runtime: Runtime, corpus: str, changes: Sequence[Change]) -> None:
    """Acts on the changes. Hold `matching.lock`."""

    def changed(*kinds: int) -> set[str]:
        return {each.subject for each in changes if each.kind in kinds}

    tables = sa.select(CuratedTable).filter_by(corpus=corpus).order_by(CuratedTable.id)
    document_ids, case_ids = changed(*_OF_DOCUMENTS), changed(*corpus_client.CASE_CHANGES)
    if not (document_ids or case_ids) or not runtime.database.scalar(tables.limit(1)):
        return
    documents = list(
        corpus_client.stored_documents(runtime.peers, corpus, sorted(document_ids), brief=True)
        if document_ids
        else ()
    )
    case_of = {each.document.document_id: each.document.details.case_id for each in documents}
    case_ids |= {*case_of.values(), *(each.other_case for each in changes)} - {""}
    cases = list(corpus_client.stored_cases(runtime.peers, corpus, sorted(case_ids)))
    targets, deleted_documents = Targets(documents, cases), changed(Change.KIND_DELETED)
    # A case's row goes with its last document.
    emptied = {each.other_case for each in changes if each.kind == Change.KIND_DELETED} - {""}
    held = (each for each in cases if each.document_count + each.withdrawn_count)
    emptied -= Targets((), held).ids(is_by_case=True).keys()
    with runtime.database.write() as session:
        if deleted_documents:
            models = sa.select(ModelVersion.id).filter_by(corpus=corpus)
            quoting = Contradiction.document_id.in_(deleted_documents), Contradiction.model_id.in_(models)
            session.execute(sa.delete(Contradiction).where(*quoting))
        for table in session.scalars(tables.with_for_update(key_share=True)).all():
            if _proves_to_be_by_case(session, table, targets):
                table.key_kind = Table.KEY_KIND_CASE
            is_by_case, present = table.is_by_case, targets.ids(table.is_by_case)
            deleted = changed(Change.KIND_CASE_DELETED) | emptied if is_by_case else deleted_documents
            _forget_rows(session, table, deleted)
            alone = {records.subject_of(is_by_case, "", id_) for id_ in deleted_documents}
            _forget_corrections(session, table, deleted | alone)
            _rematch(session, table, case_ids if is_by_case else document_ids, present)
            if is_by_case:
                joined = {
                    records.subject_of(True, "", id_): records.subject_of(True, case_id, id_)
                    for id_, case_id in case_of.items()
                }
                _move_corrections(session, table, present | joined)


def _proves_to_be_by_case(session: Session, table: CuratedTable, targets: Targets) -> bool:
    """Returns whether the keys of a table that came before its documents fit cases, and no document."""
    if table.is_by_case or matching.is_settled(session, table):
        return False
    return not _rows(session, table, targets.index(False)) and bool(
        _rows(session, table, targets.index(True))
    )


def _forget_rows(session: Session, table: CuratedTable, deleted: set[str]) -> None:
    """Deletes the rows that can only be about these documents or cases."""
    index = KeyIndex({id_: id_ for id_ in deleted}, table.is_by_case)
    rows = _rows(session, table, index, deleted)
    # The row of a withdrawn document has no matches, but nor has "0412" beside "412", which is another's.
    fitting = index.match(row.key for row in rows)
    gone = [
        row for row in rows if row.subject in deleted or (fitting[row.key] and row.matches.keys() <= deleted)
    ]
    for row in gone:
        session.delete(row)
    catalog.note_changes(session, table, (row.subject for row in gone))


def _forget_corrections(session: Session, table: CuratedTable, deleted: set[str]) -> None:
    for some in batched(sorted(deleted)):
        gone = sa.delete(Correction).filter_by(table_id=table.id)
        gone = gone.where(Correction.subject.in_(some) | Correction.given_id.in_(some))
        catalog.note_changes(session, table, session.scalars(gone.returning(Correction.subject)).all())


def _rematch(session: Session, table: CuratedTable, touched: set[str], present: dict[str, str]) -> None:
    """Matches the rows again that fit these ids. `present` has those that still stand for a subject."""
    index = KeyIndex({id_: id_ for id_ in touched} | present, table.is_by_case)
    rows = _rows(session, table, index, touched)
    known = {id_: subject for row in rows for id_, subject in row.matches.items() if id_ not in touched}
    matching.match(session, table, rows, KeyIndex(known | present, table.is_by_case))


def _move_corrections(session: Session, table: CuratedTable, present: dict[str, str]) -> None:
    """Moves each correction to the case that its own case, or its document, now belongs to."""
    for some in batched(sorted(present)):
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
