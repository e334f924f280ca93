"""Keeps a row for each case of a corpus in step with its documents."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus_access import corpus_client, reading
from snowsift.corpus_access.context import Runtime
from snowsift.errors import NotFound
from snowsift.inference import feed, summaries
from snowsift.inference.cases import waiting
from snowsift.inference.cases.orm import (
    WAITING,
    CaseColumn,
    CaseDocument,
    CaseResult,
    CaseRow,
    CaseTableState,
)
from snowsift.internal.v1.corpus_pb2 import ListStoredDocumentsRequest, ListStoredDocumentsResponse
from snowsift.presentation.rows import case_key
from snowsift.runtime.jobs.ledger import new_id
from snowsift.runtime.rpc.peers import Peers
from snowsift.runtime.storage.database import BATCH, batched, insert_missing, insert_or_replace
from snowsift.runtime.storage.matching import folded
from snowsift.v1.corpus_pb2 import (
    Document,
    DocumentCriteria,
    GetCaseRequest,
    ListDocumentsRequest,
    ListImportProblemsRequest,
)

Key = tuple[str, str]
"""A Key is a row's `case_id` and `document_id`."""
_NEW_ROW = {"date": "", "document_count": 0, "unread": "", "contents": "", "position": 0, "search_text": ""}


@dataclass(frozen=True)
class Update:
    """An Update is what the corpus service says now of some documents, and of their old and new cases."""

    listed: ListStoredDocumentsResponse
    document_ids: Collection[str]
    """Those of these that are not listed have been deleted."""
    details: Mapping[Key, tuple[str, Mapping[str, str]]]
    """These are the cases' dates and fields."""


def read_changed(
    runtime: Runtime, corpus: str, document_ids: Sequence[str], case_ids: Sequence[str]
) -> Update:
    if document_ids:
        listed = _listed(runtime.peers, ListStoredDocumentsRequest(parent=corpus, document_ids=document_ids))
    else:
        listed = ListStoredDocumentsResponse(position=corpus_client.log_position(runtime.peers, corpus))
    own = CaseDocument.corpus == corpus, CaseDocument.document_id.in_(document_ids)
    before = runtime.database.scalars(sa.select(CaseRow.case_id).join(CaseDocument).where(*own))
    return Update(listed, document_ids, _details(runtime.peers, corpus, listed, [*case_ids, *before]))


def read_after(peers: Peers, corpus: str, document_id: str) -> Update:
    """Returns the next documents for a table's first filling."""
    listed = _listed(peers, ListStoredDocumentsRequest(parent=corpus, after_id=document_id))
    ids = [stored.document.document_id for stored in listed.documents]
    return Update(listed, ids, _details(peers, corpus, listed, ()))


def apply(writer: feed.Writer, state: CaseTableState, update: Update, cause: feed.Cause) -> None:
    """Writes an update, except where a later one has been written."""
    session, corpus, position = writer.session, state.corpus, update.listed.position
    own = CaseDocument.corpus == corpus, CaseDocument.document_id.in_(update.document_ids)
    known = session.execute(sa.select(CaseDocument.document_id, CaseDocument.row_id).where(*own)).all()
    seen = writer.seen(list(update.document_ids))
    current = {id_ for id_ in update.document_ids if seen.get(id_, 0) <= position}
    outdated = CaseDocument.document_id.in_(current), CaseDocument.position <= position
    session.execute(sa.delete(CaseDocument).where(CaseDocument.corpus == corpus, *outdated))
    documents = [
        stored
        for stored in update.listed.documents
        if stored.document.document_id in current
        and stored.document.state not in (Document.STATE_WITHDRAWN, Document.STATE_PENDING)
    ]
    keys = [case_key(stored.document.details.case_id, stored.document.document_id) for stored in documents]
    ids = _row_ids(session, corpus, {*keys, *update.details})
    missing = sorted(set(keys) - ids.keys())
    _add_rows(session, corpus, missing)
    ids |= _row_ids(session, corpus, missing)
    insert_missing(
        session,
        CaseDocument,
        [
            {
                "corpus": corpus,
                "document_id": stored.document.document_id,
                "row_id": ids[key],
                "revision_key": stored.revision_key,
                "unread": reading.unread_in(stored.document),
                "position": position,
            }
            for stored, key in zip(documents, keys, strict=True)
        ],
    )
    touched = _refresh(session, state, {*ids.values(), *(row_id for _, row_id in known)}, update)
    waiting.outdate(session, corpus, touched | {("", id_) for id_ in current}, cause)


def set_lacking(
    session: Session, state: CaseTableState, lacking: dict[str, str], update: Update | None = None
) -> None:
    """Records why cases lack documents, for which the change log has no entries.

    A case that has no document at all gets a row, with its date and fields from `update`.
    """
    missing = without_row(session, state.corpus, lacking)
    _add_rows(session, state.corpus, [(case, "") for case in missing])
    changed = {case for case, _ in lacking.items() ^ state.refused.items()}.union(missing)
    state.refused = lacking
    ids = _row_ids(session, state.corpus, [(case, "") for case in changed])
    waiting.outdate(
        session, state.corpus, _refresh(session, state, ids.values(), update), waiting.BY_FOLLOWER
    )


def without_row(session: Session, corpus: str, case_ids: Iterable[str]) -> list[str]:
    keys = {(case, "") for case in case_ids if 0 < len(case) <= names.MAX_CASE_ID}
    return sorted(case for case, _ in keys - _row_ids(session, corpus, keys).keys())


def refused_files(peers: Peers, corpus: str) -> dict[str, str]:
    """Returns the cause for each case that lacks documents which an archive or a table held."""
    request, causes = ListImportProblemsRequest(parent=corpus), dict[str, str]()
    while True:
        listed = peers.corpus.ListImportProblems(request)
        for problem in listed.problems:
            causes |= dict.fromkeys(
                problem.case_ids, f"{problem.source}: It was refused, in whole or in part."
            )
        if not listed.next_page_token:
            return causes
        request.page_token = listed.next_page_token


def pending_documents(peers: Peers, corpus: str) -> list[Document]:
    request = ListDocumentsRequest(parent=corpus, states=[Document.STATE_PENDING], page_size=500)
    documents: list[Document] = []
    while True:
        listed = peers.corpus.ListDocuments(request)
        documents += listed.documents
        if not listed.next_page_token:
            return documents
        request.page_token = listed.next_page_token


def pending_cause(document_id: str) -> str:
    return f"{document_id}: It is waiting to be read."


def exact_case(peers: Peers, corpus: str, case_id: str) -> str | None:
    """Returns the case that has exactly this id, as its own or as an alias, if there is one."""
    try:
        return str(peers.corpus.GetCase(GetCaseRequest(name=names.case(corpus, case_id))).case_id)
    except NotFound:
        return None


def resolve_alias(peers: Peers, corpus: str, case_id: str) -> str:
    """Returns the case that the id was merged into, or the only one that differs from it by letter case.

    For lack of both, it returns the id itself.
    """
    if not case_id:
        return ""
    if found := exact_case(peers, corpus, case_id):
        return found
    alike = ListStoredDocumentsRequest(
        parent=corpus, criteria=DocumentCriteria(case_id=case_id), brief=True, page_size=500
    )
    cases = {each.document.details.case_id for each in peers.store.ListStoredDocuments(alike).documents}
    cases = cases or {each for each in refused_files(peers, corpus) if folded(each) == folded(case_id)}
    return cases.pop() if len(cases) == 1 else case_id


def contents_of(documents: Iterable[tuple[str, str]]) -> str:
    """Returns a case's `contents`, from its documents' ids and revision keys. Verdicts store it."""
    return hashlib.sha256(json.dumps(sorted(documents)).encode()).hexdigest()[:32]


def waiting_values() -> dict[str, Any]:
    """Returns the values of a result that has yet to be worked out."""
    empty = {"verdict": None, "probability": 0.0, "call": False, "finding_count": 0, "passages": b""}
    return {"status": WAITING, "shown": WAITING, "stamp": new_id(), **empty}


def _add_rows(session: Session, corpus: str, keys: Iterable[Key]) -> None:
    new_row: dict[str, Any] = _NEW_ROW | {"corpus": corpus, "fields": {}}
    insert_missing(session, CaseRow, [new_row | {"case_id": case, "document_id": id_} for case, id_ in keys])


def _refresh(
    session: Session, state: CaseTableState, row_ids: Iterable[int], update: Update | None = None
) -> set[Key]:
    """Works out rows from their documents, and returns their keys.

    The results of one whose documents have changed start to wait.
    """
    keys = set()
    columns = session.scalars(sa.select(CaseColumn.id).filter_by(corpus=state.corpus)).all()
    for some in batched(sorted(row_ids)):
        held = sa.select(
            CaseDocument.row_id, CaseDocument.document_id, CaseDocument.revision_key, CaseDocument.unread
        )
        documents = defaultdict(list)
        for document in session.execute(held.where(CaseDocument.row_id.in_(some))):
            documents[document.row_id].append(document)
        changed = []
        for row in session.scalars(sa.select(CaseRow).where(CaseRow.id.in_(some))).all():
            keys.add((row.case_id, row.document_id))
            own = sorted(documents[row.id])
            lacking = state.refused.get(row.case_id, "") if row.case_id else ""
            if not (own or lacking):
                session.delete(row)
                continue
            causes = [(each.document_id, each.unread) for each in own]
            unread = summaries.unread_in_case(causes, lacking) if row.case_id else own[0].unread
            contents = contents_of((each.document_id, each.revision_key) for each in own)
            if (row.contents, row.unread) != (contents, unread):
                changed.append(row.id)
                row.contents, row.unread, row.document_count = contents, unread, len(own)
            if update:
                _set_details(row, update)
        session.flush()
        values = waiting_values()
        results = [values | {"column_id": column, "row_id": id_} for column in columns for id_ in changed]
        insert_or_replace(session, CaseResult, results)
    return keys


def _set_details(row: CaseRow, update: Update) -> None:
    if (
        details := update.details.get((row.case_id, row.document_id))
    ) and row.position <= update.listed.position:
        row.date, row.fields, row.position = details[0], dict(details[1]), update.listed.position
    row.search_text = "\n".join([row.case_id or row.document_id, *row.fields.values()]).casefold()


def _row_ids(session: Session, corpus: str, keys: Collection[Key]) -> dict[Key, int]:
    query = sa.select(CaseRow.case_id, CaseRow.document_id, CaseRow.id).filter_by(corpus=corpus)
    conditions = [
        *(CaseRow.case_id.in_(some) for some in batched([case for case, _ in keys if case])),
        *(
            (CaseRow.case_id == "") & CaseRow.document_id.in_(some)
            for some in batched([id_ for _, id_ in keys if id_])
        ),
    ]
    rows = (row for condition in conditions for row in session.execute(query.where(condition)).all())
    return {(case, document): id_ for case, document, id_ in rows}


def _listed(peers: Peers, request: ListStoredDocumentsRequest) -> ListStoredDocumentsResponse:
    request.with_metadata, request.page_size = True, max(len(request.document_ids), BATCH // 4)
    listed: ListStoredDocumentsResponse = peers.store.ListStoredDocuments(request)
    return listed


def _details(
    peers: Peers, corpus: str, listed: ListStoredDocumentsResponse, case_ids: Iterable[str]
) -> dict[Key, tuple[str, Mapping[str, str]]]:
    documents = [stored.document for stored in listed.documents]
    wanted = {*case_ids, *(document.details.case_id for document in documents)} - {""}
    details: dict[Key, tuple[str, Mapping[str, str]]] = {
        ("", document.document_id): (document.details.date, document.details.metadata)
        for document in documents
        if not document.details.case_id
    }
    cases = corpus_client.stored_cases(peers, corpus, sorted(wanted))
    return details | {(case.case_id, ""): (case.date, case.fields) for case in cases}
