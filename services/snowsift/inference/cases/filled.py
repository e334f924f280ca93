"""Keeps the rows of each curated table's model in use, fills those that wait, and tells the feed.

A row keeps the model's own cells, so a correction or a promotion of the same version runs no model.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus_access import corpus_client, records
from snowsift.corpus_access.context import Runtime
from snowsift.errors import NotFound
from snowsift.inference import feed, fillers
from snowsift.inference.cases import waiting
from snowsift.inference.cases.orm import (
    CURRENT,
    CaseDocument,
    CaseRow,
    CaseTableState,
    StoredCell,
    StoredRow,
    StoredTable,
)
from snowsift.inference.cases.rows import Key
from snowsift.inference.fillers import Filler, Fillers, Reading
from snowsift.internal.v1.corpus_pb2 import StoredDocument
from snowsift.internal.v1.table_pb2 import ListCuratedRowsRequest, ListCuratedRowsResponse
from snowsift.runtime.rpc import etags
from snowsift.runtime.storage.database import BATCH, batched, batched_by_size, insert_missing
from snowsift.v1.filling_pb2 import FilledCell, FilledRow
from snowsift.v1.inference_pb2 import FindingChange
from snowsift.v1.table_pb2 import ListTablesRequest
from snowsift.v1.training_pb2 import GetModelRequest

ROWS_AT_ONCE = 50
SENTENCES_AT_ONCE = 20_000


@dataclass
class Draft:
    """A Draft is a row that is being filled."""

    cause: feed.Cause = FindingChange.CAUSE_IMPORT
    case_row_id: int = 0
    """This stays zero if the row's document or case is gone."""
    own: FilledRow = field(default_factory=FilledRow)
    shown: FilledRow = field(default_factory=FilledRow)
    documents: list[StoredDocument] = field(default_factory=list)
    contents: str = ""

    @property
    def revisions(self) -> dict[str, str]:
        return {stored.document.document_id: stored.revision_key for stored in self.documents}


class FilledRows:
    def __init__(self, runtime: Runtime) -> None:
        self._database, self._peers = runtime.database, runtime.peers
        self.fillers = Fillers(runtime)

    def curated_tables(self, corpus: str) -> Iterator[str]:
        request = ListTablesRequest(parent=corpus)
        while True:
            listed = self._peers.tables.ListTables(request)
            yield from (table.name for table in listed.tables)
            if not listed.next_page_token:
                return
            request.page_token = listed.next_page_token

    def tables(self, corpus: str) -> Sequence[str]:
        """Returns the names of the tables whose rows are kept."""
        return self._database.scalars(sa.select(StoredTable.name).filter_by(corpus=corpus))

    def follow(self, name: str) -> tuple[StoredTable, Filler] | None:
        """Returns a table, where the rows wait that a new model or a correction has outdated.

        A table that is gone, or has no model, loses its rows.
        """
        corpus, own = names.corpus_of(name), sa.select(StoredTable).filter_by(name=name)
        while True:
            before = self._database.scalar(own)
            try:
                filler = self.fillers.get(name)
                request = ListCuratedRowsRequest(
                    name=name, after_version=before.curated_version if before else 0
                )
                changed, version = list[str](), 0
                for piece in self._peers.curated_rows.ListCuratedRows(request):
                    changed += (row.subject for row in piece.rows)
                    version = min(version or piece.version, piece.version)
            except NotFound:
                self._drop(before)
                return None
            basis = etags.of(
                filler.table.model, filler.table.key_kind, filler.etag, filler.is_promoted, not filler.model
            )
            if before and _version(before) == (basis, version):
                return before, filler
            with self._database.write() as session:
                feed.Writer(session, corpus)
                if session.get(CaseTableState, corpus) is None:
                    raise NotFound(f"There is no corpus {names.last(corpus)}.")
                table = session.scalar(own)
                # What another thread has stored meanwhile may be older or newer than this.
                if _version(table) != _version(before):
                    continue
                table = table or StoredTable(corpus=corpus, name=name)
                table.by_case, table.basis, table.curated_version = filler.by_case, basis, version
                session.add(table)
                session.flush()
                if before:
                    ids = [records.ids_of(filler.by_case, subject) for subject in changed]
                    waiting.outdate_in(session, table, ids, FindingChange.CAUSE_ANSWER)
                if not before or before.basis != basis:
                    waiting.outdate_in(session, table, None, FindingChange.CAUSE_PROMOTION)
                return table, filler

    def drop_deleted(self, name: str) -> bool:
        """Removes the cells of a table's deleted versions, and returns whether it has a promoted one."""
        if table := self._database.scalar(sa.select(StoredTable).filter_by(name=name)):
            self.follow(name)
            used = sa.select(StoredRow.model).filter_by(table_id=table.id).where(StoredRow.model != "")
            if not all(map(self._exists, self._database.scalars(used.distinct()))):
                self._drop(self._database.get(StoredTable, table.id))
        return self._exists(f"{name}/models/promoted")

    def _exists(self, model: str) -> bool:
        try:
            return bool(self._peers.training.GetModel(GetModelRequest(name=model)).name)
        except NotFound:
            return False

    def _drop(self, table: StoredTable | None) -> None:
        """Removes a table's rows, a few at a time, unless it has got another model meanwhile."""
        while table:
            with self._database.write() as session:
                writer = feed.Writer(session, table.corpus)
                if not (stored := session.get(StoredTable, table.id)) or stored.basis != table.basis:
                    return
                key = (StoredRow.case_id, StoredRow.document_id)
                query = sa.select(StoredRow.id, StoredRow.is_published, *key).filter_by(table_id=table.id)
                rows = session.execute(query.order_by(*key).limit(BATCH)).all()
                gone = [
                    (case, id_, FindingChange.CAUSE_PROMOTION) for _, is_told, case, id_ in rows if is_told
                ]
                writer.tell_of_rows(table.name, gone)
                session.execute(sa.delete(StoredRow).where(StoredRow.id.in_([row.id for row in rows])))
                if len(rows) < BATCH:
                    session.delete(stored)
                    return

    def work(self, name: str, cause: feed.Cause | None = None) -> int:
        """Fills some of a table's waiting rows, or of those that wait for one cause. Returns how many."""
        query = (
            sa.select(StoredRow).join(StoredTable).where(StoredTable.name == name, waiting.is_waiting(cause))
        )
        if not (self._database.scalar(query.limit(1)) and (followed := self.follow(name))):
            return 0
        table, filler = followed
        # The documents and the corrections are read after the stamps, which any later change draws anew.
        rows = self._database.scalars(query.limit(ROWS_AT_ONCE))
        drafts = self.fill(filler, rows)
        with self._database.write() as session:
            writer = feed.Writer(session, table.corpus)
            if session.scalar(sa.select(StoredTable.basis).filter_by(id=table.id)) == table.basis:
                stamps = {row.id: row.stamp for row in rows}
                again = session.scalars(sa.select(StoredRow).where(StoredRow.id.in_(stamps))).all()
                ready = [row for row in again if row.stamp == stamps[row.id] and row.cause != CURRENT]
                writer.tell_of_rows(name, _store(session, ready, drafts, filler))
        return len(rows)

    def fill(self, filler: Filler, rows: Sequence[StoredRow]) -> dict[int, Draft]:
        """Returns the rows as they should be, by their ids."""
        corpus, drafts = names.corpus_of(filler.table.name), self._drafts(filler, rows)
        outdated = []
        for row in rows:
            if (draft := drafts[row.id]).case_row_id:
                draft.contents = etags.of(filler.table.model, draft.own.unread, *draft.revisions.values())
                if draft.contents == row.contents:
                    draft.own.cells.extend(FilledRow.FromString(row.own).cells)
                else:
                    outdated.append(draft)
        for some in batched_by_size(outdated, _sentence_count, SENTENCES_AT_ONCE):
            documents = [stored for draft in some for stored in draft.documents]
            texts = iter(corpus_client.sentences_of(self._peers, corpus, documents))
            readings = [
                Reading([(id_, next(texts)) for id_ in each.revisions], each.own.unread) for each in some
            ]
            for draft, cells in zip(some, filler.fill(readings), strict=True):
                draft.own.cells.extend(cells)
                if any(cell.cause.startswith(fillers.CANNOT_FILL) for cell in cells):
                    draft.contents = ""
        self._add_curated(filler, [draft for draft in drafts.values() if draft.case_row_id])
        return drafts

    def _drafts(self, filler: Filler, rows: Sequence[StoredRow]) -> dict[int, Draft]:
        """Returns the rows with their documents, and without cells."""
        corpus, held = names.corpus_of(filler.table.name), dict[str, Draft]()
        drafts = {(row.case_id, row.document_id): Draft() for row in rows}
        with self._database.read() as session:
            for key, case, document in _subjects(session, corpus, filler.by_case, list(drafts)):
                draft = drafts[key]
                draft.case_row_id = case.id
                draft.own = FilledRow(case_id=case.case_id, document_id=key[1], model=filler.table.model)
                draft.own.unread = case.unread if filler.by_case else document.unread
                if document:
                    held[document.document_id] = draft
        named = sorted({*held, *(id_ for row in rows for id_ in row.revisions)})
        listed = [
            s for some in batched(named) for s in corpus_client.stored_documents(self._peers, corpus, some)
        ]
        for stored in sorted(
            listed, key=lambda s: records.order(s.document.details.date, s.document.document_id)
        ):
            if stored.document.document_id in held:
                held[stored.document.document_id].documents.append(stored)
        present = {stored.document.document_id: stored.revision_key for stored in listed}
        for row in rows:
            drafts[row.case_id, row.document_id].cause = _cause(row, present)
        return {row.id: drafts[row.case_id, row.document_id] for row in rows}

    def _add_curated(self, filler: Filler, drafts: Sequence[Draft]) -> None:
        subjects = [
            records.subject_of(filler.by_case, each.own.case_id, each.own.document_id) for each in drafts
        ]
        request = ListCuratedRowsRequest(name=filler.table.name, subjects=subjects)
        pieces = self._peers.curated_rows.ListCuratedRows(request) if request.subjects else ()
        curated = {row.subject: row for piece in pieces for row in piece.rows}
        for draft, subject in zip(drafts, subjects, strict=True):
            given, own = curated.get(subject, ListCuratedRowsResponse.Row()), draft.own
            own.key = given.key or filler.key(own.case_id, own.document_id)
            draft.shown.CopyFrom(own)
            for cell in draft.shown.cells:
                cell.CopyFrom(filler.overridden(cell, given))


def forget_case(session: Session, corpus: str, case_id: str) -> None:
    """Removes a deleted case's rows. The feed's entry on the deletion is the last to name it."""
    tables = sa.select(StoredTable.id).filter_by(corpus=corpus)
    session.execute(sa.delete(StoredRow).where(StoredRow.table_id.in_(tables), StoredRow.case_id == case_id))


def _subjects(
    session: Session, corpus: str, by_case: bool, wanted: Sequence[Key]
) -> Iterator[tuple[Key, CaseRow, CaseDocument]]:
    """Yields each document of these rows, with its row's key. A case that has none comes once, with None."""
    query = sa.select(CaseRow, CaseDocument)
    if by_case:
        query = query.outerjoin(CaseDocument).where(CaseRow.corpus == corpus)
        for condition in waiting.among((CaseRow.case_id, CaseRow.document_id), wanted):
            for case, document in session.execute(query.where(condition)):
                yield (case.case_id, case.document_id), case, document
    else:
        own = CaseDocument.corpus == corpus, CaseDocument.document_id.in_([id_ for _, id_ in wanted])
        for case, document in session.execute(query.join(CaseDocument).where(*own)):
            yield ("", document.document_id), case, document


def _store(
    session: Session, rows: Sequence[StoredRow], drafts: Mapping[int, Draft], filler: Filler
) -> list[tuple[str, str, feed.Cause]]:
    """Writes the rows, and returns the keys and the causes of those that the feed must tell of."""
    news, cells, is_promoted = [], [], filler.is_promoted
    session.execute(sa.delete(StoredCell).where(StoredCell.row_id.in_([row.id for row in rows])))
    for row in sorted(rows, key=lambda row: (row.case_id, row.document_id)):
        draft = drafts[row.id]
        said = (row.shown, row.revisions) if row.is_published else None
        says = (
            (draft.shown.SerializeToString(), draft.revisions) if draft.case_row_id and is_promoted else None
        )
        if said != says:
            news.append((row.case_id, row.document_id, draft.cause))
        if not draft.case_row_id:
            session.delete(row)
            continue
        row.cause, row.is_published, row.case_row_id = CURRENT, is_promoted, draft.case_row_id
        row.model, row.contents, row.revisions = draft.own.model, draft.contents, draft.revisions
        row.own, row.shown = draft.own.SerializeToString(), draft.shown.SerializeToString()
        cells += [_indexed(filler, row, cell) for cell in draft.shown.cells]
    insert_missing(session, StoredCell, cells)
    return news


def _indexed(filler: Filler, row: StoredRow, cell: FilledCell) -> dict[str, object]:
    is_given = cell.state in (FilledCell.STATE_CURATED, FilledCell.STATE_CORRECTED)
    return {
        "row_id": row.id,
        "heading": cell.column,
        "table_id": row.table_id,
        "state": cell.state,
        "certainty": round(1e6 * (cell.state if is_given else cell.confidence)),
        "search_text": "\n".join(["", *filler.distinct(cell.column, cell.values), ""]),
    }


def _cause(row: StoredRow, present: Mapping[str, str]) -> feed.Cause:
    """Tells a deletion and a replacement from an import, given the documents' present revisions."""
    if row.revisions.keys() - present.keys():
        return FindingChange.CAUSE_DELETION
    if any(key and present[id_] != key for id_, key in row.revisions.items()):
        return FindingChange.CAUSE_REPLACEMENT
    return FindingChange.Cause.ValueType(row.cause)


def _sentence_count(draft: Draft) -> int:
    return sum(stored.document.occurrence_count for stored in draft.documents)


def _version(table: StoredTable | None) -> tuple[str, int] | None:
    return (table.basis, table.curated_version) if table else None
