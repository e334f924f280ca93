"""This module matches a table's rows to a corpus's documents or cases, and lists what is left over."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from itertools import islice
from typing import TypeAlias

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift.corpus_access import corpus_client, keys, records
from snowsift.corpus_access.context import Runtime
from snowsift.corpus_access.keys import KeyIndex
from snowsift.errors import InvalidArgument
from snowsift.internal.v1.corpus_pb2 import ListStoredDocumentsRequest, StoredDocument
from snowsift.runtime.rpc import requests
from snowsift.training.tables import catalog, subjects
from snowsift.training.tables.orm import Correction, CuratedRow, CuratedTable
from snowsift.v1 import table_pb2 as pb
from snowsift.v1.corpus_pb2 import Case, Document

Unmatched: TypeAlias = pb.ListUnmatchedDocumentsResponse.Document
_SAMPLED_KEYS = 2000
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
            grouped[records.subject_of(is_by_case, stored.document.details.case_id, id_)].append(stored)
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
    if is_by_case:
        table.key_kind = pb.Table.KEY_KIND_CASE
        return
    matched = islice((row for row in rows if row.subject), _SAMPLED_KEYS)
    kinds = Counter(keys.kind_of(row.key, row.subject) for row in matched)
    if kinds or table.is_by_case:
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
    found: list[Unmatched] = []
    while len(found) <= size and (stored := runtime.peers.store.ListStoredDocuments(listing).documents):
        listing.after_id = stored[-1].document.document_id
        in_force = Targets(stored, ()).by_subject(table.is_by_case)
        query = sa.select(CuratedRow.subject).filter_by(table_id=table.id)
        described = runtime.database.scalars(query.where(CuratedRow.subject.in_(in_force)))
        found += (
            Unmatched(document_id=each.document.document_id, case_id=each.document.details.case_id)
            for subject in in_force.keys() - described
            for each in in_force[subject]
        )
    found.sort(key=lambda each: each.document_id)
    page, token = requests.page(found, size, lambda each: each.document_id)
    return pb.ListUnmatchedDocumentsResponse(documents=page, next_page_token=token)
