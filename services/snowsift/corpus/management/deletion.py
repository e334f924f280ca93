"""This module deletes a document. Its rows go at once, and a job then removes its files."""

from collections.abc import Sequence

import sqlalchemy as sa
from google.protobuf.any_pb2 import Any
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus import catalog, changes, sentences
from snowsift.corpus.imports import admission
from snowsift.corpus.orm import Corpus, Document, Revision, Tombstone
from snowsift.corpus_access.context import Runtime
from snowsift.corpus_access.shards import document_folder
from snowsift.internal.v1.corpus_pb2 import Change
from snowsift.runtime.jobs.ledger import Step, new_id
from snowsift.runtime.jobs.orm import Job
from snowsift.runtime.jobs.running import Run
from snowsift.v1.corpus_pb2 import ImportDocumentResponse


def delete(runtime: Runtime, name: str, request_id: str, etag: str = "") -> Job:
    corpus_name, document_id = names.split_document(name)
    name = names.document(corpus_name, document_id)
    with runtime.database.write() as session:
        corpus = catalog.get_corpus(session, corpus_name, lock=True)
        if job := runtime.jobs.find(session, corpus_name, "delete", request_id):
            return job
        document, _ = catalog.get_unchanged_document(session, corpus, document_id, etag)
        now = new_id()
        remove(runtime, session, corpus, document, now)
        erase = Step("corpus.erase", "ingest", {"before": now, "position": corpus.position})
        job = runtime.jobs.start(session, "delete", name, erase, request_id=request_id, cancellable=False)
    cancel_imports(runtime, corpus_name, [document_id], now)
    return job


def remove(
    runtime: Runtime,
    session: Session,
    corpus: Corpus,
    document: Document,
    now: str,
    *,
    with_case: bool = False,
) -> None:
    """Removes a document's rows, and leaves a tombstone. `now` is a new id, which sorts by time."""
    document_id, name = document.sender_id, names.document(corpus.name, document.sender_id)
    running = (upload.sender_revision for upload in admission.running_uploads(session, name))
    revision = max([document.upload["sender_revision"], *running])
    # A FHIR resource may have been sent under several ids. A kept copy leaves its namesake's id alone.
    others = (each.id for each in catalog.versions_of(document) if not document_id.startswith(each.id))
    for key in map(names.storage_key, {document_id, *others}):
        own = {"corpus_id": corpus.id, "key": key, "with_case": with_case}
        session.merge(Tombstone(**own, sender_revision=revision, arrival=now))
    ids = sorted(sentences.ids_in(session, Revision.document_id == document.id))
    session.execute(
        sa.delete(Document).filter_by(id=document.id).execution_options(synchronize_session=False)
    )
    sentences.remove_unused(session, corpus, ids)
    _forget_details(session, name)
    changes.record(
        runtime.database, session, corpus, Change.KIND_DELETED, document_id, ids, other_case=document.case_id
    )


def cancel_imports(runtime: Runtime, corpus_name: str, document_ids: Sequence[str], now: str) -> None:
    """Saves the work of the imports that the documents' tombstones would make fail in the end."""
    targets = [names.document(corpus_name, document_id) for document_id in document_ids]
    runtime.jobs.cancel(Job.target.in_(targets), Job.kind == changes.IMPORT, Job.id < now)


def erase_files(runtime: Runtime, run: Run) -> None:
    """Removes the files of the job's document, or of those that the deletion of a case lists."""
    # Files are named by the time of their arrival or job, so those of a later import are spared.
    for document_id in run.arguments.get("documents", [names.last(run.job.target)]):
        run.check()
        runtime.blobs.delete_folder(
            document_folder(run.job.corpus, document_id), before=run.arguments["before"]
        )
    with run.commit() as commit:
        corpus = catalog.get_corpus(commit.session, run.job.corpus, lock=True)
        commit.finish_job(after=changes.awaited_position(commit.session, corpus, run.arguments["position"]))


def _forget_details(session: Session, name: str) -> None:
    """Takes the document's case and metadata out of the results of its imports."""
    imports = sa.select(Job).filter_by(target=name, kind=changes.IMPORT).where(Job.response.is_not(None))
    for job in session.scalars(imports).all():
        packed = Any.FromString(job.response or b"")
        packed.Pack(ImportDocumentResponse(outcome=ImportDocumentResponse.FromString(packed.value).outcome))
        job.response = packed.SerializeToString()
