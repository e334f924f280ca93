"""This module deletes a case with all that is known of it, and writes the receipt."""

import sqlalchemy as sa

from snowsift import names
from snowsift.corpus import catalog, changes, problems
from snowsift.corpus.cases import reading
from snowsift.corpus.management import deletion
from snowsift.corpus.orm import CaseAlias, CaseDetails, CaseTombstone, Document, Revision
from snowsift.corpus_access.context import Runtime
from snowsift.errors import FailedPrecondition
from snowsift.internal.v1.corpus_pb2 import Change
from snowsift.presentation import case_changes
from snowsift.runtime.jobs.ledger import Step, new_id, packed
from snowsift.runtime.jobs.orm import Job
from snowsift.runtime.storage.database import batched, insert_missing
from snowsift.v1 import corpus_pb2 as pb

KIND = "delete case"
MAX_LISTED = 1000
_REVISIONS = sa.select(sa.func.count(Revision.id)).join(Document)


def delete(runtime: Runtime, request: pb.DeleteCaseRequest) -> Job:
    corpus_name, case_id = names.split_case(request.name)
    with runtime.database.write() as session:
        corpus = catalog.get_corpus(session, corpus_name, lock=True)
        if job := runtime.jobs.find(session, corpus_name, KIND, request.request_id):
            return job
        case = reading.get(session, corpus, case_id, request.etag)
        if not request.force:
            raise FailedPrecondition(" ".join(case_changes.deletion_effects(case)), reason="NEEDS_FORCE")
        own = Document.corpus_id == corpus.id, Document.case_id == case.case_id
        documents = session.scalars(sa.select(Document).where(*own).order_by(Document.sender_id)).all()
        document_ids = [document.sender_id for document in documents]
        ids, now = [*(alias.case_id for alias in case.aliases), case.case_id], new_id()
        receipt = pb.CaseDeletionReceipt(
            case_id=case.case_id,
            document_ids=document_ids[:MAX_LISTED],
            document_count=len(documents),
            revision_count=session.scalar(_REVISIONS.where(*own)) or 0,
            field_count=len(case.fields),
            alias_count=len(case.aliases),
            import_problem_count=problems.forget_cases(session, corpus, set(ids)),
        )
        for document in documents:
            deletion.remove(runtime, session, corpus, document, now, with_case=True)
        session.execute(sa.delete(CaseAlias).filter_by(corpus_id=corpus.id, case_id=case.case_id))
        for id_ in ids:
            session.execute(sa.delete(CaseDetails).filter_by(corpus_id=corpus.id, case_id=id_))
            insert_missing(session, CaseTombstone, [{"corpus_id": corpus.id, "key": names.storage_key(id_)}])
            whole = "" if id_ == case.case_id else case.case_id
            changes.record(runtime.database, session, corpus, Change.KIND_CASE_DELETED, id_, other_case=whole)
        arguments = {"before": now, "position": corpus.position, "documents": document_ids}
        erase = Step("corpus.erase", "ingest", arguments)
        job = runtime.jobs.start(
            session, KIND, case.name, erase, request_id=request.request_id, cancellable=False
        )
        receipt.operation, receipt.creator = job.name, job.creator
        receipt.create_time.GetCurrentTime()
        job.response = packed(receipt)
    for some in batched(document_ids):
        deletion.cancel_imports(runtime, corpus_name, some, now)
    return job
