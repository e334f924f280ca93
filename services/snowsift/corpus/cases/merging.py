"""This module merges cases, and undoes a merge. Neither changes what was said of a document or of a case."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus import aliases, catalog, changes, details
from snowsift.corpus.cases import reading
from snowsift.corpus.orm import CaseAlias, CaseDetails, Corpus, Document
from snowsift.corpus_access.context import Runtime
from snowsift.errors import FailedPrecondition, NotFound
from snowsift.internal.v1.corpus_pb2 import Change
from snowsift.presentation import case_changes
from snowsift.runtime.jobs.orm import Job
from snowsift.v1 import corpus_pb2 as pb

MERGE, UNDO = "merge cases", "undo merge"
NEEDS_JOB = Job.kind == MERGE
"""A merge's job stays, so that a replay of its request never repeats one that was undone."""


def merge(runtime: Runtime, request: pb.MergeCasesRequest) -> Job:
    corpus_name, case_id = names.split_case(request.name)
    into_id = names.checked_case_id(request.into_case_id, "into_case_id")
    with runtime.database.write() as session:
        corpus = catalog.get_corpus(session, corpus_name, lock=True)
        if job := runtime.jobs.find(session, corpus_name, MERGE, request.request_id):
            return job
        get = _get_or_empty if request.allow_missing else reading.get
        case, into = (
            get(session, corpus, case_id, request.etag),
            get(session, corpus, into_id, request.into_etag),
        )
        if request.allow_missing and case_id != case.case_id == into.case_id:
            job = runtime.jobs.start(session, MERGE, case.name, None, request_id=request.request_id)
            runtime.jobs.finish(session, job, None)
            return job
        case_changes.check_mergeable(case_id, case, into)
        if (conflicts := case_changes.conflicts(case, into)) and not request.force:
            raise FailedPrecondition(
                f"The cases {case_id} and {into.case_id} differ in: {', '.join(conflicts)}. If they are "
                f"merged, the values of {into.case_id} hold.",
                reason="NEEDS_FORCE",
            )
        for alias in aliases.of_cases(session, corpus.id, [case_id])[case_id]:
            alias.case_id = into.case_id
        own = {"corpus_id": corpus.id, "alias": case_id, "position": corpus.position + 1}
        session.add(CaseAlias(**own, merged_into=into.case_id, case_id=into.case_id))
        _move_documents(runtime, session, corpus, case_id)
        position = changes.record(
            runtime.database, session, corpus, Change.KIND_CASE_MERGED, case_id, other_case=into.case_id
        )
        job = runtime.jobs.start(session, MERGE, case.name, None, request_id=request.request_id)
        runtime.jobs.finish(session, job, None, after=position)
        return job


def undo(runtime: Runtime, request: pb.UndoCaseMergeRequest) -> Job:
    corpus_name, case_id = names.split_case(request.name)
    with runtime.database.write() as session:
        corpus = catalog.get_corpus(session, corpus_name, lock=True)
        if job := runtime.jobs.find(session, corpus_name, UNDO, request.request_id):
            return job
        whole = reading.get(session, corpus, case_id, request.etag).case_id
        if whole == case_id:
            raise FailedPrecondition(f"The case {case_id} has not been merged into another.")
        branch = {case_id}
        for alias in reversed(aliases.of_cases(session, corpus.id, [whole])[whole]):
            if alias.alias == case_id:
                session.delete(alias)
            elif alias.merged_into in branch:
                branch.add(alias.alias)
                alias.case_id = case_id
        _move_documents(runtime, session, corpus, whole)
        for id_ in (whole, case_id):
            _drop_cleared_values(session, corpus, id_)
        position = changes.record(
            runtime.database, session, corpus, Change.KIND_CASE_UNMERGED, case_id, other_case=whole
        )
        target = names.case(corpus_name, case_id)
        job = runtime.jobs.start(session, UNDO, target, None, request_id=request.request_id)
        runtime.jobs.finish(session, job, None, after=position)
        return job


def _get_or_empty(session: Session, corpus: Corpus, case_id: str, etag: str) -> pb.Case:
    try:
        return reading.get(session, corpus, case_id, etag)
    except NotFound:
        if aliases.deleted(session, corpus.id, [case_id]):
            # The message may be stored, so it does not name the case.
            raise FailedPrecondition(
                "One of the cases was deleted, so nothing was merged.", reason="CASE_DELETED"
            ) from None
        if etag:
            raise
        return pb.Case(name=names.case(corpus.name, case_id), case_id=case_id)


def _move_documents(runtime: Runtime, session: Session, corpus: Corpus, case_id: str) -> None:
    """Moves each of a case's documents to the case that the id which it was given now stands for."""
    own = sa.select(Document).filter_by(corpus_id=corpus.id, case_id=case_id).order_by(Document.sender_id)
    for document in session.scalars(own).all():
        if details.store(session, document, details.sent(document)):
            changes.record_document(runtime.database, session, corpus, Change.KIND_UPDATED, document)


def _drop_cleared_values(session: Session, corpus: Corpus, case_id: str) -> None:
    """Forgets what was cleared in a case without aliases, so that an empty case does not go on existing."""
    row = session.get(CaseDetails, (corpus.id, case_id))
    if row and not aliases.other_ids(session, corpus.id, case_id):
        row.entries = {key: entry for key, entry in row.entries.items() if entry[0]}
        if not row.entries:
            session.delete(row)
