"""The jobs that delete a document and that rebuild a corpus's shards."""

import sqlalchemy as sa

from snowsift.common import names
from snowsift.common.runtime.context import Runtime
from snowsift.common.runtime.database import batched
from snowsift.common.runtime.jobs.ledger import Step
from snowsift.common.runtime.jobs.running import Run
from snowsift.common.runtime.jobs.tables import Job
from snowsift.common.runtime.shards import document_folder
from snowsift.corpus import catalog, changes, encoding, importing, sentences
from snowsift.corpus.tables import Document, Revision
from snowsift.internal.v1.corpus_pb2 import Change

DOCUMENTS_PER_TASK = 10


def start_deletion(runtime: Runtime, name: str, request_id: str) -> Job:
    corpus, document_id = names.split_document(name)
    name = names.document(corpus, document_id)
    with runtime.database.read() as session:
        if job := runtime.jobs.find(session, corpus, "delete", request_id):
            return job
        catalog.get_document(session, catalog.get_corpus(session, corpus), document_id)
    # An import that arrived earlier must not bring the document back.
    runtime.jobs.cancel(Job.target == name, Job.kind == importing.KIND)
    with runtime.database.write() as session:
        step = Step("corpus.delete", "ingest")
        return runtime.jobs.start(session, corpus, "delete", name, step, request_id=request_id)


def delete_rows(runtime: Runtime, run: Run) -> None:
    corpus_name, document_id = names.split_document(run.job.target)
    files = runtime.blobs.keys(document_folder(corpus_name, document_id))
    with run.ending() as end:
        corpus = catalog.get_corpus(end.session, corpus_name, lock=True)
        document, _ = catalog.find_document(end.session, corpus, document_id)
        if document:
            ids = sorted(sentences.ids_in(end.session, Revision.document_id == document.id))
            end.session.execute(sa.delete(Document).filter_by(id=document.id))
            sentences.remove_unused(end.session, corpus, ids)
            changes.record(runtime.database, end.session, corpus, Change.KIND_DELETED, document_id, ids)
        # Files are named by arrival or job, so those of an import that came after the deletion are spared.
        older = [key for key in files if key.rpartition("/")[2] < run.job.id]
        end.then(Step("corpus.erase", "ingest", {"files": older, "position": corpus.position}))
        end.beyond_cancelling()


def erase_files(runtime: Runtime, run: Run) -> None:
    runtime.blobs.delete(run.arguments["files"])
    with run.ending() as end:
        corpus = catalog.get_corpus(end.session, run.job.corpus, lock=True)
        end.finish_job(after=changes.awaited(end.session, corpus, run.arguments["position"]))


def start_rebuild(runtime: Runtime, corpus: str) -> Job:
    with runtime.database.write() as session:
        step = Step("corpus.plan_rebuild", "ingest")
        return runtime.jobs.start(session, corpus, "rebuild", corpus, step, key=f"shards of {corpus}")


def plan_rebuild(runtime: Runtime, run: Run) -> None:
    with run.ending() as end:
        corpus = catalog.get_corpus(end.session, run.job.corpus)
        ids = end.session.scalars(sa.select(Document.sender_id).filter_by(corpus_id=corpus.id)).all()
        parts = enumerate(batched(ids, DOCUMENTS_PER_TASK))
        steps = [Step("corpus.rebuild", "ingest", {"documents": some}, str(number)) for number, some in parts]
        end.progress(0, len(ids), "documents")
        end.then(Step("corpus.end_rebuild", "ingest"), after=steps)


def rebuild(runtime: Runtime, run: Run) -> None:
    encoder = runtime.shards.encoder()
    for document_id in run.arguments["documents"]:
        run.check()
        encoding.rebuild_shard(runtime, run.job.corpus, document_id, encoder)
    with run.ending() as end:
        end.progress(len(run.arguments["documents"]))
        end.report()


def end_rebuild(run: Run) -> None:
    with run.ending() as end:
        end.finish_job()
