"""The job that rebuilds a corpus's shards."""

import sqlalchemy as sa

from snowsift.common.runtime.context import Runtime
from snowsift.common.runtime.database import batched
from snowsift.common.runtime.jobs.ledger import Step
from snowsift.common.runtime.jobs.running import Run
from snowsift.common.runtime.jobs.tables import Job
from snowsift.corpus import catalog, encoding
from snowsift.corpus.tables import Document

DOCUMENTS_PER_TASK = 10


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
