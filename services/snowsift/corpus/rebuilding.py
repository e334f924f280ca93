"""This job rebuilds a corpus's shards."""

import sqlalchemy as sa

from snowsift.corpus import catalog, encoding
from snowsift.corpus.orm import Document
from snowsift.corpus_access.context import Runtime
from snowsift.runtime.jobs.ledger import Step
from snowsift.runtime.jobs.orm import Job
from snowsift.runtime.jobs.running import Run
from snowsift.runtime.storage.database import batched

DOCUMENTS_PER_TASK = 10
TASKS_PER_ROUND = 16
"""A queue is served in order, so an import or a deletion waits for one round and not for the whole corpus."""


def start_rebuild(runtime: Runtime, corpus: str) -> Job:
    step = Step("corpus.plan_rebuild", "ingest")
    return runtime.jobs.submit("rebuild", corpus, step, key=f"shards of {corpus}")


def plan_rebuild(runtime: Runtime, run: Run) -> None:
    """Starts the next round of tasks."""
    after = run.arguments.get("after", 0)
    with run.commit() as commit:
        corpus = catalog.get_corpus(commit.session, run.job.corpus)
        later = (Document.corpus_id == corpus.id, Document.id > after)
        query = sa.select(Document.id, Document.sender_id).where(*later).order_by(Document.id)
        rows = commit.session.execute(query.limit(DOCUMENTS_PER_TASK * TASKS_PER_ROUND)).all()
        left = commit.session.scalar(sa.select(sa.func.count()).where(*later)) or 0
        commit.progress(0, commit.job.done_count + left, "documents")
        steps = [
            Step("corpus.rebuild", "ingest", {"documents": [row.sender_id for row in some]}, str(some[0].id))
            for some in batched(rows, DOCUMENTS_PER_TASK)
        ]
        following = Step("corpus.end_rebuild", "ingest")
        if left > len(rows):
            following = Step("corpus.plan_rebuild", "ingest", {"after": rows[-1].id}, str(rows[-1].id))
        commit.then(following, after=steps)


def rebuild(runtime: Runtime, run: Run) -> None:
    encoder = runtime.embedder.encoder()
    for document_id in run.arguments["documents"]:
        run.check()
        encoding.rebuild_shard(runtime, run.job.corpus, document_id, encoder)
    with run.commit() as commit:
        commit.progress(len(run.arguments["documents"]))
        commit.report()
