"""This module records and lists corrections, and lists the contradictions that still lack one."""

from collections.abc import Sequence
from contextlib import closing

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus_access import corpus_client, records
from snowsift.corpus_access.context import Runtime
from snowsift.curation.columns import checked, values_of
from snowsift.curation.kinds import key_of, keys_of
from snowsift.curation.records import Column
from snowsift.errors import Aborted, InvalidArgument, NotFound
from snowsift.internal.v1.corpus_pb2 import Place
from snowsift.runtime.jobs.ledger import new_id
from snowsift.runtime.rpc import etags, requests
from snowsift.runtime.storage.database import BATCH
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
            column = catalog.column(table, given.column, "correction.column")
            if len(values := checked(column, given.values)) > MOST_VALUES:
                raise InvalidArgument(
                    f"A cell can have up to {MOST_VALUES} values.", field="correction.values"
                )
            spelt = _as_in_rows(session, table, column, values)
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
                values=[spelt.get(value) or value for value in values],
                request_id=request_id,
            )
            session.add(correction)
            catalog.note_changes(session, table, [subject])
            (message,) = _messages(session, table, [correction])
    message.new_values.extend(value for value, own in spelt.items() if not own)
    return message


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


def _as_in_rows(
    session: Session, table: CuratedTable, column: Column, values: Sequence[str]
) -> dict[str, str]:
    """Maps each typed category to its spelling in the table's rows, or to "" if none of them has it."""
    wanted = {
        key_of(column, each): each for each in values if column.kind == "category" and keys_of(column, [each])
    }
    spelt = dict.fromkeys(wanted.values(), "")
    if wanted:
        rows = sa.select(CuratedRow.cells).filter_by(table_id=table.id).execution_options(yield_per=BATCH)
        with closing(session.scalars(rows)) as found:
            for cells in found:
                for own in values_of(column, cells.get(column.name, "")) or ():
                    if typed := wanted.pop(key_of(column, own), None):
                        spelt[typed] = own
                if not wanted:
                    break
    return spelt


def _subject(runtime: Runtime, table: CuratedTable, given: pb.Correction) -> str:
    corpus = runtime.peers.corpus
    if table.is_by_case and given.case_id:
        return str(corpus.GetCase(GetCaseRequest(name=names.case(table.corpus, given.case_id))).case_id)
    if given.document_id:
        document = corpus.GetDocument(
            GetDocumentRequest(name=names.document(table.corpus, given.document_id))
        )
        if not (table.is_by_case and document.details.case_id):
            return records.subject_of(table.is_by_case, "", document.document_id)
    field = "case" if table.is_by_case else "document"
    message = f"The rows of the table {names.last(table.name)} describe {field}s, so name the {field}."
    raise InvalidArgument(message, field=f"correction.{field}_id")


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
