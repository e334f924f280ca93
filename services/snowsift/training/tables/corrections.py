"""This module records and lists corrections, and lists the contradictions that still lack one."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.curation.columns import checked, values_of
from snowsift.errors import Aborted, InvalidArgument, NotFound
from snowsift.internal.v1.corpus_pb2 import Place
from snowsift.runtime.jobs.ledger import new_id
from snowsift.runtime.rpc import etags, requests
from snowsift.training import versions
from snowsift.training.tables import catalog, matching, subjects
from snowsift.training.tables.orm import Contradiction, Correction, CuratedRow, CuratedTable
from snowsift.v1 import table_pb2 as pb
from snowsift.v1.corpus_pb2 import GetCaseRequest, GetDocumentRequest

MOST_VALUES = 100


def name_of(table: CuratedTable, correction: Correction) -> str:
    return f"{table.name}/corrections/{correction.id}"


def create(runtime: Runtime, request: pb.CreateCorrectionRequest) -> pb.Correction:
    name, given = names.table(request.parent, "parent"), request.correction
    request_id = requests.checked_request_id(request.request_id)
    with matching.lock(runtime, names.corpus_of(name)):
        with runtime.database.read() as session:
            table = catalog.get(session, name)
            earlier = sa.select(Correction).filter_by(table_id=table.id, request_id=request_id)
            if request_id and (made := session.scalar(earlier)):
                return _messages(session, table, [made])[0]
        values = checked(catalog.column(table, given.column, "correction.column"), given.values)
        if len(values) > MOST_VALUES:
            raise InvalidArgument(f"A cell can have up to {MOST_VALUES} values.", field="correction.values")
        subject = _subject(runtime, table, given)
        with runtime.database.write() as session:
            table = catalog.get(session, name, lock=True)
            # Only the id is compared, since the table may have been renamed.
            if _standing_id(session, table, subject, given.column) != names.last(request.replaces):
                raise _stale("replaces")
            correction = Correction(
                id=new_id(),
                table_id=table.id,
                given_id=subject,
                subject=subject,
                column=given.column,
                values=list(values),
                request_id=request_id,
            )
            session.add(correction)
            catalog.note_changes(session, table, [subject])
            return _messages(session, table, [correction])[0]


def undo(runtime: Runtime, request: pb.UndoCorrectionRequest) -> pb.Correction:
    name, id_ = names.split_correction(request.name)
    with runtime.database.write() as session:
        table = catalog.get(session, name, lock=True)
        correction = session.get(Correction, id_)
        if not correction or correction.table_id != table.id:
            raise NotFound(f"The table {names.last(name)} has no correction {id_}.")
        if not correction.undone:
            if _standing_id(session, table, correction.subject, correction.column) != id_:
                raise _stale("name")
            correction.undone = True
            catalog.note_changes(session, table, [correction.subject])
        return _messages(session, table, [correction])[0]


def page(session: Session, request: pb.ListCorrectionsRequest) -> pb.ListCorrectionsResponse:
    table = catalog.get(session, request.parent)
    query = sa.select(Correction).filter_by(table_id=table.id)
    rows, token = requests.page_of_rows(session, query, Correction.id, request, newest_first=True)
    listed, token = requests.shortened(_messages(session, table, rows), [row.id for row in rows], token)
    return pb.ListCorrectionsResponse(corrections=listed, next_page_token=token)


def contradictions(runtime: Runtime, request: pb.ListContradictionsRequest) -> pb.ListContradictionsResponse:
    with runtime.database.read() as session:
        table = catalog.get(session, names.split_model(request.parent, "parent")[0])
        columns, model = table.columns, versions.get(session, request.parent)
        is_corrected = sa.exists().where(
            Correction.table_id == table.id,
            Correction.subject == CuratedRow.subject,
            Correction.column == Contradiction.column,
            ~Correction.undone,
        )
        query = sa.select(Contradiction).filter_by(model_id=model.id).join(CuratedRow)
        query = query.where(CuratedRow.subject != "", Contradiction.column.in_(columns), ~is_corrected)
        total = session.scalar(sa.select(sa.func.count()).select_from(query.subquery())) or 0
        found, token = requests.page_of_rows(session, query, Contradiction.rank, request)
        own = sa.select(CuratedRow).where(CuratedRow.id.in_([each.row_id for each in found]))
        rows = {row.id: row for row in session.scalars(own)}
    found = [each for each in found if each.row_id in rows]
    places = [Place(revision_key=each.revision_key, index=each.index) for each in found]
    listed = [
        pb.Contradiction(
            **table.ids(rows[each.row_id].subject),
            key=rows[each.row_id].key,
            column=each.column,
            curated_values=values_of(columns[each.column], rows[each.row_id].cells.get(each.column, "")),
            model_values=each.values,
            confidence=each.confidence,
            passage=passage if passage.text else None,
        )
        for each, passage in zip(
            found, corpus_client.occurrences_at(runtime.peers, table.corpus, places), strict=True
        )
    ]
    shown, token = requests.shortened(listed, [each.rank for each in found], token)
    return pb.ListContradictionsResponse(contradictions=shown, next_page_token=token, total_size=total)


def _subject(runtime: Runtime, table: CuratedTable, given: pb.Correction) -> str:
    field, id_ = ("case", given.case_id) if table.is_by_case else ("document", given.document_id)
    if not id_:
        message = f"The rows of the table {names.last(table.name)} describe {field}s, so name the {field}."
        raise InvalidArgument(message, field=f"correction.{field}_id")
    if table.is_by_case:
        return str(runtime.peers.corpus.GetCase(GetCaseRequest(name=names.case(table.corpus, id_))).case_id)
    request = GetDocumentRequest(name=names.document(table.corpus, id_))
    return str(runtime.peers.corpus.GetDocument(request).document_id)


def _standing_id(session: Session, table: CuratedTable, subject: str, column: str) -> str:
    cell = {"table_id": table.id, "subject": subject, "column": column}
    return session.scalar(sa.select(sa.func.max(Correction.id)).filter_by(**cell, undone=False)) or ""


def _stale(field: str) -> Aborted:
    message = (
        "The cell's correction has changed since you read it. Nothing was changed. Reload it, and try again."
    )
    return Aborted(message, reason=etags.STALE, field=field)


def _messages(session: Session, table: CuratedTable, rows: Sequence[Correction]) -> list[pb.Correction]:
    own = subjects.read(session, table, [row.subject for row in rows]).values()
    standing = {correction.id for subject in own for correction in subject.corrections.values()}
    return [
        requests.message_of(
            pb.Correction, row, name=name_of(table, row), stands=row.id in standing, **table.ids(row.subject)
        )
        for row in rows
    ]
