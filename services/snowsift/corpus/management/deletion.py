"""This module deletes a document. Its rows go at once, and a job then removes its files."""

import sqlalchemy as sa
from google.protobuf.any_pb2 import Any
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus import catalog, changes, sentences
from snowsift.corpus.imports import admission
from snowsift.corpus.orm import Document, Revision, Tombstone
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
        running = (upload.sender_revision for upload in admission.running_uploads(session, name))
        now, revision = new_id(), max([document.upload["sender_revision"], *running])
        # A FHIR resource may have been sent under several ids. A kept copy leaves its namesake's id alone.
        others = (each.id for each in catalog.versions_of(document) if not document_id.startswith(each.id))
        for key in map(names.storage_key, {document_id, *others}):
            session.merge(Tombstone(corpus_id=corpus.id, key=key, sender_revision=revision, arrival=now))
        ids = sorted(sentences.ids_in(session, Revision.document_id == document.id))
        session.execute(sa.delete(Document).filter_by(id=document.id))
        sentences.remove_unused(session, corpus, ids)
        _forget_details(session, name)
        position = changes.record(runtime.database, session, corpus, Change.KIND_DELETED, document_id, ids)
        erase = Step("corpus.erase", "ingest", {"before": now, "position": position})
        job = runtime.jobs.start(session, "delete", name, erase, request_id=request_id, cancellable=False)
    # The tombstone would make these imports fail in the end. Cancelling them saves their work.
    runtime.jobs.cancel(Job.target == name, Job.kind == changes.IMPORT, Job.id < now)
    return job


def erase_files(runtime: Runtime, run: Run) -> None:
    # Files are named by the time of their arrival or job, so those of a later import are spared.
    folder = document_folder(*names.split_document(run.job.target))
    runtime.blobs.delete_folder(folder, before=run.arguments["before"])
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
