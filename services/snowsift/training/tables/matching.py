"""This module matches a table's rows to a corpus's documents or cases, and lists what is left over."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from functools import cached_property

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.errors import InvalidArgument
from snowsift.internal.v1.corpus_pb2 import ListStoredDocumentsRequest, StoredDocument
from snowsift.runtime.rpc import requests
from snowsift.training.tables import catalog, keys, subjects
from snowsift.training.tables.keys import KeyIndex
from snowsift.training.tables.orm import Correction, CuratedRow, CuratedTable
from snowsift.v1 import table_pb2 as pb
from snowsift.v1.corpus_pb2 import Case, Document

_CLOSE = 0.8
"""The keys fit documents and cases alike where the one count is at least this share of the other."""


def lock(runtime: Runtime, corpus: str) -> AbstractContextManager[None]:
    """Returns the lock to hold from a look at the corpus to the write that relies on it.

    The change log's follower takes it too, so that no arrival or deletion falls in between.
    """
    return runtime.database.exclusive(f"tables of {corpus}")


class Targets:
    """Targets are the documents and the cases that keys can name."""

    def __init__(self, documents: Iterable[StoredDocument], cases: Iterable[Case]) -> None:
        in_force = (each for each in documents if each.document.state != Document.STATE_WITHDRAWN)
        self.documents = {each.document.document_id: each for each in in_force}
        self._cases = {
            id_: case.case_id
            for case in cases
            for id_ in (case.case_id, *(each.case_id for each in case.aliases))
        }

    @classmethod
    def of_corpus(cls, runtime: Runtime, corpus: str, *, brief: bool = True) -> "Targets":
        peers = runtime.peers
        documents = corpus_client.stored_documents(peers, corpus, brief=brief)
        return cls(documents, corpus_client.stored_cases(peers, corpus))

    def ids(self, is_by_case: bool) -> dict[str, str]:
        """Maps each id that a key can name to its subject."""
        return self._cases if is_by_case else {id_: id_ for id_ in self.documents}

    def index(self, is_by_case: bool) -> KeyIndex:
        return self._indexes[is_by_case]

    def by_subject(self, is_by_case: bool) -> dict[str, list[StoredDocument]]:
        grouped = defaultdict(list)
        for id_, stored in self.documents.items():
            grouped[stored.document.details.case_id if is_by_case else id_].append(stored)
        return grouped

    def match_count(self, written: Sequence[str]) -> int:
        """Returns how many distinct keys fit documents, or cases if more do."""
        return max(sum(map(bool, index.match(written).values())) for index in self._indexes)

    def are_cases(self, written: Sequence[str]) -> bool | None:
        """Returns whether these keys name cases rather than documents, or None if they name neither."""
        documents, cases = (
            {key: matches for key, matches in index.match(written).items() if matches}
            for index in self._indexes
        )
        fewer, more = sorted([len(documents), len(cases)])
        if not more or fewer < _CLOSE * more:
            return len(cases) > len(documents) if more else None
        own = self.by_subject(is_by_case=True)
        held = {
            key: {each.document.document_id for case in matches.values() for each in own[case]}
            for key, matches in cases.items()
        }
        if sum(not held[key].isdisjoint(documents.get(key, ())) for key in cases) < _CLOSE * fewer:
            raise InvalidArgument(
                f"The keys fit {len(documents):,} of the documents, and {len(cases):,} of the cases, "
                "which hold other documents. Import the table with --match documents or --match cases.",
                reason="KEY_AMBIGUOUS",
                field="key_kind",
            )
        return sum(map(len, held.values())) > len(documents)

    @cached_property
    def _indexes(self) -> list[KeyIndex]:
        return [KeyIndex(self.ids(is_by_case), is_by_case) for is_by_case in (False, True)]


def has_corrections(session: Session, table: CuratedTable) -> bool:
    return bool(session.scalar(sa.select(Correction.id).filter_by(table_id=table.id).limit(1)))


def is_settled(session: Session, table: CuratedTable) -> bool:
    """Returns whether a match or a correction has shown that the keys name documents, or cases."""
    matched = sa.select(CuratedRow.id).where(CuratedRow.table_id == table.id, CuratedRow.subject > "")
    return bool(session.scalar(matched.limit(1))) or has_corrections(session, table)


def match_all(
    session: Session,
    table: CuratedTable,
    rows: Sequence[CuratedRow],
    targets: Targets,
    is_by_case: bool | None,
) -> None:
    """Matches all of a table's rows, and notes how most of their keys are written."""
    is_by_case = table.is_by_case if is_by_case is None else is_by_case
    match(session, table, rows, targets.index(is_by_case))
    kinds = Counter(_written_as(row) for row in rows if row.subject)
    if is_by_case:
        table.key_kind = pb.Table.KEY_KIND_CASE
    elif kinds or table.is_by_case:
        table.key_kind = max(kinds, key=kinds.__getitem__, default=pb.Table.KEY_KIND_DOCUMENT_ID)


def match(session: Session, table: CuratedTable, rows: Sequence[CuratedRow], index: KeyIndex) -> None:
    found, changed = index.match(row.key for row in rows), set()
    for row in rows:
        if (matches := found[row.key]) != row.matches:
            fitting = set(matches.values())
            subject = min(fitting) if len(fitting) == 1 else ""
            changed |= {row.subject, subject}
            row.matches, row.match_count, row.subject = matches, len(fitting), subject
    catalog.note_changes(session, table, changed)


def problems(session: Session, request: pb.ListRowProblemsRequest) -> pb.ListRowProblemsResponse:
    table = catalog.get(session, request.parent)
    own, columns = CuratedRow.table_id == table.id, table.columns.values()
    shared = sa.select(CuratedRow.subject).where(own).group_by(CuratedRow.subject).having(sa.func.count() > 1)
    query = sa.select(CuratedRow).where(own, (CuratedRow.subject == "") | CuratedRow.subject.in_(shared))
    rows, token = requests.page_of_rows(session, query, CuratedRow.number, request)
    duplicates, listed = subjects.read(session, table, [row.subject for row in rows if row.subject]), []
    for row in rows:
        cause = ("NO_MATCH" if row.key else "NO_KEY", "DUPLICATE", "AMBIGUOUS")[min(row.match_count, 2)]
        problem = pb.RowProblem(
            row=row.number, key=row.key, cause=pb.RowProblem.Cause.Value(f"CAUSE_{cause}")
        )
        ids = problem.case_ids if table.is_by_case else problem.document_ids
        ids.extend(sorted(set(row.matches.values()))[:10])
        if subject := duplicates.get(row.subject):
            problem.conflicts.extend(each.name for each in columns if subject.is_in_conflict(each))
        listed.append(problem)
    page, token = requests.shortened(listed, [row.number for row in rows], token)
    return pb.ListRowProblemsResponse(problems=page, next_page_token=token)


def unmatched_documents(
    runtime: Runtime, request: pb.ListUnmatchedDocumentsRequest
) -> pb.ListUnmatchedDocumentsResponse:
    with runtime.database.read() as session:
        table = catalog.get(session, request.parent)
    size, (after,) = requests.page_size(request.page_size), requests.page_start(request.page_token, "")
    listing = ListStoredDocumentsRequest(parent=table.corpus, after_id=after, page_size=1000, brief=True)
    found: list[pb.ListUnmatchedDocumentsResponse.Document] = []
    while len(found) <= size and (stored := runtime.peers.store.ListStoredDocuments(listing).documents):
        pairs = [(each.document.document_id, each.document.details.case_id) for each in stored]
        ids, listing.after_id = [pair[table.is_by_case] for pair in pairs], pairs[-1][0]
        query = sa.select(CuratedRow.subject).filter_by(table_id=table.id).where(CuratedRow.subject.in_(ids))
        described = set(runtime.database.scalars(query)) - {""}
        found += [
            pb.ListUnmatchedDocumentsResponse.Document(document_id=pair[0], case_id=pair[1])
            for pair, id_ in zip(pairs, ids, strict=True)
            if id_ not in described
        ]
    page, token = requests.page(found, size, lambda each: each.document_id)
    return pb.ListUnmatchedDocumentsResponse(documents=page, next_page_token=token)


def _written_as(row: CuratedRow) -> int:
    name = keys.fold(row.subject.rpartition("/")[2])
    if row.folded == keys.fold(row.subject) or "/" in row.folded:
        return pb.Table.KEY_KIND_DOCUMENT_ID
    return pb.Table.KEY_KIND_FILE_NAME if row.folded == name else pb.Table.KEY_KIND_FILE_STEM
