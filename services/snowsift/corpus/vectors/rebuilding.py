"""These jobs rebuild a corpus's shards, and move a corpus to another encoder."""

from dataclasses import asdict

import sqlalchemy as sa

from snowsift import names
from snowsift.corpus import catalog
from snowsift.corpus.orm import Document
from snowsift.corpus.vectors import encoders, encoding
from snowsift.corpus_access.context import Runtime
from snowsift.corpus_access.embedder import encoder_spec
from snowsift.errors import InvalidArgument
from snowsift.runtime.jobs.ledger import Step
from snowsift.runtime.jobs.orm import Job
from snowsift.runtime.jobs.running import Run
from snowsift.runtime.storage.database import batched
from snowsift.v1.corpus_pb2 import EncodeCorpusRequest
from snowsift.v1.embedding_pb2 import Encoder

DOCUMENTS_PER_TASK = 10
TASKS_PER_ROUND = 16
"""A queue is served in order, so an import or a deletion waits for one round and not for the whole corpus."""


def start_rebuild(runtime: Runtime, corpus: str, needed: Encoder | None = None) -> Job:
    if needed:
        encoders.add(runtime, corpus, needed)
    step = Step("corpus.plan_rebuild", "ingest")
    return runtime.jobs.submit("rebuild", corpus, step, key=f"shards of {corpus}")


def start_move(runtime: Runtime, request: EncodeCorpusRequest) -> Job:
    """Starts a rebuild with one more encoder, which becomes the corpus's own at the end."""
    corpus = names.corpus(request.name)
    if not request.encoder:
        raise InvalidArgument("Say which encoder: static or transformer.", field="encoder")
    encoders.add(runtime, corpus, encoder := runtime.embedder.find(request.encoder))
    move = {"encoder": asdict(encoder_spec(encoder)), "drop_others": request.drop_others}
    step = Step("corpus.plan_rebuild", "ingest", {"move": move})
    return runtime.jobs.submit("encode", corpus, step, request_id=request.request_id)


def plan_rebuild(runtime: Runtime, run: Run) -> None:
    """Starts the next round of tasks."""
    after, corpus = run.arguments.get("after", 0), encoders.settled(runtime, run.job.corpus)
    with run.commit() as commit:
        later = (Document.corpus_id == corpus.id, Document.id > after)
        query = sa.select(Document.id, Document.sender_id).where(*later).order_by(Document.id)
        rows = commit.session.execute(query.limit(most := DOCUMENTS_PER_TASK * TASKS_PER_ROUND)).all()
        if not after:
            left = commit.session.scalar(sa.select(sa.func.count()).where(*later)) or 0
            commit.progress(0, commit.job.done_count + left, "documents")
        turn = "moving" if "move" in run.arguments else "tidying"
        steps = [
            Step(
                "corpus.rebuild",
                "ingest",
                {"documents": [row.sender_id for row in some]},
                f"{turn} {some[0].id}",
            )
            for some in batched(rows, DOCUMENTS_PER_TASK)
        ]
        following = Step("corpus.end_rebuild", "ingest", run.arguments, turn)
        if len(rows) == most:
            arguments = run.arguments | {"after": rows[-1].id}
            following = Step("corpus.plan_rebuild", "ingest", arguments, f"{turn} {rows[-1].id}")
        commit.then(following, after=steps)


def rebuild(runtime: Runtime, run: Run) -> None:
    for document_id in run.arguments["documents"]:
        run.check()
        encoding.rebuild_shards(runtime, run.job.corpus, document_id)
    with run.commit() as commit:
        commit.progress(len(run.arguments["documents"]))
        commit.job.total_count = max(commit.job.total_count, commit.job.done_count)
        commit.report()


def end_rebuild(run: Run) -> None:
    """Ends the job. After a move that drops encoders, a second rebuild first deletes their shards."""
    with run.commit() as commit:
        corpus, move = (
            catalog.get_corpus(commit.session, run.job.corpus, lock=True),
            run.arguments.get("move"),
        )
        if move:
            encoders.make_own(corpus, Encoder(**move["encoder"]), drop_others=move["drop_others"])
        if move and move["drop_others"]:
            commit.then(Step("corpus.plan_rebuild", "ingest", key="tidying"))
        else:
            commit.finish_job(
                catalog.corpus_message(commit.session, corpus) if run.job.kind == "encode" else None
            )
