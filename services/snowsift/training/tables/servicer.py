"""This module implements TableService and CuratedRowService."""

from collections.abc import Iterator

import grpc
import sqlalchemy as sa
from google.longrunning.operations_pb2 import Operation

from snowsift import names
from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.curation.columns import values_of
from snowsift.internal.v1 import table_pb2 as internal
from snowsift.internal.v1.table_pb2_grpc import CuratedRowServiceServicer
from snowsift.runtime.jobs.operations import operation
from snowsift.runtime.rpc import requests
from snowsift.runtime.storage.database import BATCH, batched
from snowsift.training.tables import catalog, corrections, importing, matching, subjects
from snowsift.training.tables.orm import CuratedRow, CuratedTable, SubjectVersion
from snowsift.v1 import table_pb2 as pb
from snowsift.v1.table_pb2_grpc import TableServiceServicer

Context = grpc.ServicerContext


class TableServicer(TableServiceServicer):
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._database = runtime, runtime.database

    def ImportTable(self, request_iterator: Iterator[pb.ImportTableRequest], context: Context) -> Operation:
        return operation(importing.start(self._runtime, request_iterator))

    def GetTable(self, request: pb.GetTableRequest, context: Context) -> pb.Table:
        with self._database.read() as session:
            return catalog.message(session, catalog.get(session, request.name))

    def ListTables(self, request: pb.ListTablesRequest, context: Context) -> pb.ListTablesResponse:
        # Fails with NOT_FOUND where there is no such corpus.
        corpus_client.log_position(self._runtime.peers, names.corpus(request.parent, "parent"))
        query = sa.select(CuratedTable).filter_by(corpus=request.parent)
        with self._database.read() as session:
            rows, token = requests.page_of_rows(session, query, CuratedTable.name, request)
            tables = [catalog.message(session, row) for row in rows]
        page, token = requests.shortened(tables, [row.name for row in rows], token)
        return pb.ListTablesResponse(tables=page, next_page_token=token)

    def UpdateTableColumn(self, request: pb.UpdateTableColumnRequest, context: Context) -> pb.Table:
        return catalog.update_column(self._runtime, request)

    def RenameTable(self, request: pb.RenameTableRequest, context: Context) -> pb.Table:
        return catalog.rename(self._runtime, request)

    def DeleteTable(self, request: pb.DeleteTableRequest, context: Context) -> Operation:
        return operation(catalog.delete(self._runtime, request))

    def ListRowProblems(
        self, request: pb.ListRowProblemsRequest, context: Context
    ) -> pb.ListRowProblemsResponse:
        with self._database.read() as session:
            return matching.problems(session, request)

    def ListUnmatchedDocuments(
        self, request: pb.ListUnmatchedDocumentsRequest, context: Context
    ) -> pb.ListUnmatchedDocumentsResponse:
        return matching.unmatched_documents(self._runtime, request)

    def ListContradictions(
        self, request: pb.ListContradictionsRequest, context: Context
    ) -> pb.ListContradictionsResponse:
        return corrections.contradictions(self._runtime, request)

    def ListCorrections(
        self, request: pb.ListCorrectionsRequest, context: Context
    ) -> pb.ListCorrectionsResponse:
        with self._database.read() as session:
            return corrections.page(session, request)

    def CreateCorrection(self, request: pb.CreateCorrectionRequest, context: Context) -> pb.Correction:
        return corrections.create(self._runtime, request)

    def UndoCorrection(self, request: pb.UndoCorrectionRequest, context: Context) -> pb.Correction:
        return corrections.undo(self._runtime, request)


class CuratedRowServicer(CuratedRowServiceServicer):
    def __init__(self, runtime: Runtime) -> None:
        self._database = runtime.database

    def ListCuratedRows(
        self, request: internal.ListCuratedRowsRequest, context: Context
    ) -> Iterator[internal.ListCuratedRowsResponse]:
        with self._database.read() as session:
            table = catalog.get(session, request.name)
            query = sa.select(SubjectVersion.subject).filter_by(table_id=table.id)
            if request.after_version:
                query = query.where(SubjectVersion.version > request.after_version)
            if request.subjects:
                query = query.where(SubjectVersion.subject.in_(list(request.subjects)))
            ids = sorted(session.scalars(query))
        yield internal.ListCuratedRowsResponse(version=table.version)
        for some in batched(ids):
            with self._database.read() as session:
                rows = _curated_rows(table, subjects.read(session, table, some))
            wanted = some if request.after_version else sorted(rows)
            listed = [rows.get(id_) or internal.ListCuratedRowsResponse.Row(subject=id_) for id_ in wanted]
            for piece in requests.in_messages(listed):
                yield internal.ListCuratedRowsResponse(rows=piece, version=table.version)

    def ListWrittenRows(
        self, request: internal.ListWrittenRowsRequest, context: Context
    ) -> Iterator[internal.ListWrittenRowsResponse]:
        with self._database.read() as session:
            table = catalog.get(session, request.name)
            query = sa.select(CuratedRow).filter_by(table_id=table.id).order_by(CuratedRow.number)
            listed = [
                internal.ListWrittenRowsResponse.Row(
                    subject=row.subject, cells=row.cells | {table.key_column: row.key}
                )
                for row in session.scalars(query.execution_options(yield_per=BATCH))
            ]
        yield from (internal.ListWrittenRowsResponse(rows=piece) for piece in requests.in_messages(listed))


def _curated_rows(
    table: CuratedTable, found: dict[str, subjects.Subject]
) -> dict[str, internal.ListCuratedRowsResponse.Row]:
    columns, rows = table.columns, {}
    for id_, subject in found.items():
        row = internal.ListCuratedRowsResponse.Row(
            subject=id_, key=subject.rows[0].key if subject.rows else ""
        )
        for name, column in columns.items():
            if correction := subject.corrections.get(name):
                row.cells[name].correction = corrections.name_of(table, correction)
                row.cells[name].values.extend(correction.values)
            elif (cell := subject.cell(column)) is not None and (
                values := values_of(column, cell)
            ) is not None:
                row.cells[name].values.extend(values)
        rows[id_] = row
    return rows
