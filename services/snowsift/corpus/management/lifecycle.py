"""This module renames and deletes a corpus.

A deletion frees the name and hides the corpus at once. Its job then has each service remove its own rows.
"""

import sqlalchemy as sa

from snowsift import names
from snowsift.corpus import catalog, orm
from snowsift.corpus.orm import Corpus, Document, Sentence
from snowsift.corpus_access.context import Runtime
from snowsift.errors import FailedPrecondition
from snowsift.runtime.access.orm import Grant
from snowsift.runtime.jobs.ledger import Step, new_id
from snowsift.runtime.jobs.orm import Job, JobState
from snowsift.runtime.jobs.running import Run
from snowsift.runtime.rpc import etags, requests
from snowsift.runtime.storage import naming
from snowsift.text.plurals import count
from snowsift.v1 import corpus_pb2 as pb
from snowsift.v1.access_pb2 import ROLE_ADMIN

KIND = "delete corpus"
DOCUMENTS_AT_ONCE = 20
SENTENCES_AT_ONCE = 20_000
_SERVICES = ("corpus", "search", "snowball", "training", "inference", "gwas")
_CHANGED = "The corpus has been renamed, or its documents have changed, since you looked at it."


def rename(runtime: Runtime, request: pb.RenameCorpusRequest) -> pb.Corpus:
    name = names.checked_id(request.new_id, "new_id")
    with runtime.database.write() as session:
        corpus = catalog.get_corpus(session, names.corpus(request.name), lock=True)
        if not requests.is_repeat(session, corpus.name, request.request_id):
            etags.check(request.etag, catalog.corpus_message(session, corpus).etag, _CHANGED)
            naming.rename(session, corpus.name, name)
        return catalog.corpus_message(session, corpus)


def delete(runtime: Runtime, request: pb.DeleteCorpusRequest) -> Job:
    key = names.corpus(request.name)
    with runtime.database.write() as session:
        if job := runtime.jobs.find(session, key, KIND, request.request_id):
            return job
        corpus = catalog.get_corpus(session, key, lock=True)
        message = catalog.corpus_message(session, corpus)
        etags.check(request.etag, message.etag, _CHANGED)
        if not request.force:
            raise FailedPrecondition(
                f"The corpus {names.last(key)} has {count(message.document_count, 'document')}. "
                "Deleting it removes them for good, with all its concepts, answers, models and GWAS data. "
                "Predictions by its models stop, and its feed of findings ends.",
                reason="NEEDS_FORCE",
            )
        naming.release(session, key)
        # Its admins keep their role, so that they can wait for this job and read the access log.
        session.execute(sa.delete(Grant).where(Grant.corpus == key, Grant.role != ROLE_ADMIN))
        # The followers have no more to do, so nothing may wait for them.
        session.execute(sa.delete(orm.Cursor).filter_by(corpus_id=corpus.id))
        runtime.jobs.settle(session, key, corpus.position)
        step = Step("corpus.stop_jobs", "ingest")
        return runtime.jobs.start(session, KIND, key, step, request_id=request.request_id, cancellable=False)


def stop_jobs(runtime: Runtime, run: Run) -> None:
    """Cancels the corpus's other jobs and waits for their clean-ups, so that none writes after the purge."""
    others = Job.corpus == run.job.corpus, Job.id != run.job.id
    runtime.jobs.cancel(*others)
    with run.commit() as commit:
        if other := commit.session.scalar(
            sa.select(Job.id).where(*others, Job.state != JobState.DONE).limit(1)
        ):
            commit.then_await(other, Step("corpus.stop_jobs", "ingest", key=new_id()))
        else:
            # The corpus's row may be gone by the time that its index is dropped.
            salt = commit.session.scalar(sa.select(Corpus.index_salt).filter_by(name=run.job.corpus))
            arguments = {"index": catalog.index_key(run.job.corpus, salt or "")}
            purges = [Step(f"{service}.purge", "ingest", arguments) for service in _SERVICES]
            commit.then(Step("corpus.end_deletion", "ingest"), after=purges)


def purge(runtime: Runtime, run: Run) -> None:
    """Removes the corpus's rows, a few in each transaction, so that other corpora's writes go on."""
    key = run.job.corpus
    corpus_id = sa.select(Corpus.id).filter_by(name=key).scalar_subquery()
    for table, limit in ((Document, DOCUMENTS_AT_ONCE), (Sentence, SENTENCES_AT_ONCE)):
        batch = sa.select(table.id).filter_by(corpus_id=corpus_id).limit(limit).correlate(None)
        removal = sa.delete(table).where(table.corpus_id == corpus_id, table.id.in_(batch))
        while True:
            run.check()
            with runtime.database.write() as session:
                if not session.connection().execute(removal).rowcount:
                    break
    with run.commit() as commit:
        for by_id in (orm.Tombstone, orm.Change):
            commit.session.execute(sa.delete(by_id).filter_by(corpus_id=corpus_id))
        for by_key in (orm.Receipt, orm.ParkedMessage):
            commit.session.execute(sa.delete(by_key).filter_by(corpus=key))
        commit.session.execute(sa.delete(Corpus).filter_by(name=key))
        commit.report()


def end_deletion(runtime: Runtime, run: Run) -> None:
    """Removes the corpus's files, and what its past jobs say of its documents."""
    key = run.job.corpus
    runtime.blobs.delete_folder(f"corpora/{names.storage_key(key)}")
    with run.commit() as commit:
        naming.forget_concepts(commit.session, key)
        requests.forget_requests(commit.session, key)
        commit.session.execute(sa.update(Job).filter_by(corpus=key).values(target=key, response=None))
        commit.finish_job()
