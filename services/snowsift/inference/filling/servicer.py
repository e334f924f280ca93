"""This module implements FillingService. Its lists filter, sort, page and count in SQL."""

from collections.abc import Iterator, Sequence

import grpc
import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus_access.context import Runtime
from snowsift.errors import FailedPrecondition, InvalidArgument, NotFound
from snowsift.inference.cases import filled_cells, rows
from snowsift.inference.cases.orm import CaseDocument, CaseRow, StoredCell, StoredRow, StoredTable
from snowsift.inference.cases.table import CaseTable
from snowsift.inference.filling import export, files
from snowsift.runtime.rpc import requests
from snowsift.runtime.rpc.uploading import chunks_of
from snowsift.runtime.storage.matching import same_text
from snowsift.v1 import filling_pb2 as pb
from snowsift.v1.filling_pb2_grpc import FillingServiceServicer

Context = grpc.ServicerContext
Listing = pb.ListFilledRowsRequest | pb.ListFilledCellsRequest
_TALLIES: dict[int, str] = {
    pb.FilledCell.STATE_ABSTAINED: "abstained_count",
    pb.FilledCell.STATE_TO_CHECK: "to_check_count",
    pb.FilledCell.STATE_SURE: "sure_count",
    pb.FilledCell.STATE_CURATED: "curated_count",
    pb.FilledCell.STATE_CORRECTED: "corrected_count",
}


class FillingServicer(FillingServiceServicer):
    def __init__(self, runtime: Runtime, cases: CaseTable) -> None:
        self._runtime, self._cases, self._fillers = runtime, cases, cases.filled.fillers

    def FillFiles(
        self, request_iterator: Iterator[pb.FillFilesRequest], context: Context
    ) -> pb.FillFilesResponse:
        return files.fill(self._runtime, self._fillers, request_iterator)

    def ExportTable(
        self, request: pb.ExportTableRequest, context: Context
    ) -> Iterator[pb.ExportTableResponse]:
        table = self._fillers.get(request.name).table
        if table.problem:
            raise FailedPrecondition(table.problem)
        listing = pb.ListFilledRowsRequest(parent=table.model, page_size=requests.MAX_PAGE, only_current=True)
        filled = list[pb.FilledRow]()
        while True:
            page = self._rows(listing, with_passages=request.xlsx)
            filled += page.rows
            if not page.next_page_token:
                break
            listing.page_token = page.next_page_token
        data = export.table_file(self._runtime.peers, table.name, filled, request)
        yield from (pb.ExportTableResponse(chunk=chunk) for chunk in chunks_of(data))

    def ListFilledRows(
        self, request: pb.ListFilledRowsRequest, context: Context
    ) -> pb.ListFilledRowsResponse:
        return self._rows(request, with_passages=True)

    def _rows(self, request: pb.ListFilledRowsRequest, *, with_passages: bool) -> pb.ListFilledRowsResponse:
        size, after = requests.page_size(request.page_size), requests.page_start(request.page_token, "", "")
        filler = self._fillers.get(request.parent, "parent")
        name = filler.table.name
        is_stored = request.parent == name or self._fillers.get(name).table.model == filler.table.model
        view = self._cases.view_of_table(name, with_cells=is_stored)
        if request.only_current:
            view.require_current()
        table, key = view.tables[0][0], (StoredRow.case_id, StoredRow.document_id)
        query = sa.select(StoredRow).where(StoredRow.table_id == table.id, sa.tuple_(*key) > tuple(after))
        query = query.where(*self._subject(table, request), *[StoredRow.model != ""] * is_stored)
        listed = self._runtime.database.scalars(query.order_by(*key).limit(size + 1))
        kept, filled, revisions = list(listed[:size]), list[pb.FilledRow](), list[dict[str, str]]()
        if is_stored:
            filled += (
                pb.FilledRow.FromString(row.own if request.ignore_curated else row.shown) for row in kept
            )
            revisions += (row.revisions for row in kept)
        else:
            drafts = self._cases.filled.fill(filler, kept)
            kept = [row for row in kept if drafts[row.id].case_row_id]
            filled += (drafts[row.id].own if request.ignore_curated else drafts[row.id].shown for row in kept)
            revisions += (drafts[row.id].revisions for row in kept)
        cells = zip(revisions, (row.cells for row in filled), strict=True)
        filled_cells.add_passages(self._runtime, view.corpus, cells if with_passages else ())
        count = requests.fitting(filled, size)
        last = kept[count - 1] if count < len(kept) else listed[size - 1] if len(listed) > size else None
        return pb.ListFilledRowsResponse(
            table=view.tables[0][1].table if is_stored else filler.table,
            rows=filled[:count],
            next_page_token=requests.page_token(last.case_id, last.document_id) if last else "",
            operation=view.operation,
            pending_count=view.pending_count,
        )

    def ListFilledCells(
        self, request: pb.ListFilledCellsRequest, context: Context
    ) -> pb.ListFilledCellsResponse:
        size, after = requests.page_size(request.page_size), requests.page_start(request.page_token, 0, 0, "")
        filler = self._fillers.get(names.table(request.parent, "parent"), "parent")
        columns, states = set(request.columns or filler.table.columns), set(request.states or _TALLIES)
        if unknown := columns - set(filler.table.columns):
            raise NotFound(f"The table has no learned column {min(unknown)[:80]!r}.", field="columns")
        if not states <= _TALLIES.keys():
            raise InvalidArgument("A state must be one of those that a filled cell has.", field="states")
        view = self._cases.view_of_table(request.parent, with_cells=True)
        if request.only_current:
            view.require_current()
        table, info = view.tables[0][0], view.tables[0][1].table
        chosen = [StoredCell.table_id == table.id]
        if subject := self._subject(table, request):
            chosen = [
                StoredCell.row_id.in_(sa.select(StoredRow.id).filter_by(table_id=table.id).where(*subject))
            ]
        key = (StoredCell.certainty, StoredCell.row_id, StoredCell.heading)
        # As expressions that no index serves, so that SQLite reads the cells in order and sorts none.
        wanted = (StoredCell.heading + "").in_(columns), (StoredCell.state + 0).in_(states)
        page = sa.select(*key).where(*chosen, *wanted, sa.tuple_(*key) > tuple(after)).order_by(*key)
        groups = (StoredCell.heading, StoredCell.state)
        with self._runtime.database.snapshot() as connection, Session(connection) as session:
            counts = session.execute(
                sa.select(*groups, sa.func.count()).where(*chosen).group_by(*groups)
            ).all()
            listed = session.execute(page.limit(size + 1)).all()
            own = sa.select(StoredRow).where(StoredRow.id.in_({cell.row_id for cell in listed[:size]}))
            stored = {row.id: row for row in session.scalars(own)}
        filled = [_with_one_cell(stored[cell.row_id], cell.heading) for cell in listed[:size]]
        cells = (
            (stored[cell.row_id].revisions, row.cells) for cell, row in zip(listed, filled, strict=False)
        )
        filled_cells.add_passages(self._runtime, view.corpus, cells, of_alternatives=True)
        count = requests.fitting(filled, size)
        response = pb.ListFilledCellsResponse(table=info, rows=filled[:count], operation=view.operation)
        response.next_page_token = requests.page_token(*listed[count - 1]) if len(listed) > count else ""
        response.total_size = sum(n for column, state, n in counts if column in columns and state in states)
        for column in info.columns:
            tally = {_TALLIES[state]: n for heading, state, n in counts if heading == column}
            response.tallies.add(column=column, **tally)
        return response

    def _subject(self, table: StoredTable, request: Listing) -> Sequence[sa.ColumnElement[bool]]:
        """Returns the conditions on a StoredRow that a request's document and case stand for."""
        if not (request.case_id or request.document_id):
            return []
        case_id = request.case_id and names.checked_case_id(request.case_id)
        chosen = [CaseRow.corpus == table.corpus]
        if case_id := rows.resolve_alias(self._runtime.peers, table.corpus, case_id):
            chosen.append(CaseRow.case_id == case_id)
        if request.document_id:
            names.checked_document_id(request.document_id)
            own, is_named = (
                CaseDocument.corpus == table.corpus,
                CaseDocument.document_id == request.document_id,
            )
            with self._runtime.database.read() as session:
                is_known = session.scalar(sa.select(sa.exists().where(own, is_named)))
            chosen += (
                own,
                is_named if is_known else same_text(CaseDocument.document_id, request.document_id),
            )
        key = (
            (CaseRow.case_id, CaseRow.document_id)
            if table.by_case
            else (sa.literal(""), CaseDocument.document_id)
        )
        keys = sa.select(*key).select_from(CaseRow).outerjoin(CaseDocument).where(*chosen)
        return [sa.tuple_(StoredRow.case_id, StoredRow.document_id).in_(keys)]


def _with_one_cell(stored: StoredRow, heading: str) -> pb.FilledRow:
    row = pb.FilledRow.FromString(stored.shown)
    cells = [cell for cell in row.cells if cell.column == heading]
    row.ClearField("cells")
    row.cells.extend(cells)
    return row
