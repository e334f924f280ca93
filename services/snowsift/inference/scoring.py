"""Stores scores: for a whole corpus as a job, and for each change to it under its promoted models."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift.common import names
from snowsift.common.errors import FailedPrecondition, InvalidArgument, NotFound
from snowsift.common.runtime import shards
from snowsift.common.runtime.context import Runtime
from snowsift.common.runtime.database import insert_missing
from snowsift.common.runtime.jobs.ledger import Step
from snowsift.common.runtime.jobs.running import Run
from snowsift.common.runtime.jobs.tables import Job
from snowsift.inference import feed, stored
from snowsift.inference.extractors import NO_SENTENCES, Extractor, Extractors
from snowsift.inference.stored import Judged
from snowsift.inference.tables import Scores, StandingModel
from snowsift.internal.v1.corpus_pb2 import Change, StoredDocument
from snowsift.v1.corpus_pb2 import Document
from snowsift.v1.inference_pb2 import FindingChange, ScoreCorpusResponse
from snowsift.v1.training_pb2 import GetModelRequest

SENTENCES_PER_TASK = 100_000


class Scoring:
    def __init__(self, runtime: Runtime, extractors: Extractors) -> None:
        self._runtime, self._extractors = runtime, extractors

    def start(self, session: Session, model: str, request_id: str = "") -> Job:
        step = Step("inference.plan", "score")
        return self._runtime.jobs.start(
            session, names.corpus_of(model), "score", model, step, request_id=request_id
        )

    def plan(self, run: Run) -> None:
        documents = shards.stored_documents(self._runtime.peers, run.job.corpus, brief=True)
        parts = [
            [each.document.document_id for each in some]
            for some in stored.in_runs(documents, SENTENCES_PER_TASK)
        ]
        steps = [Step("inference.score", "score", {"documents": ids}, str(n)) for n, ids in enumerate(parts)]
        with run.ending() as end:
            end.progress(0, sum(map(len, parts)), "documents")
            end.then(Step("inference.finish", "score"), after=steps)

    def score(self, run: Run) -> None:
        extractor, ids = self._extractors.get(run.job.target), run.arguments["documents"]
        documents = list(shards.stored_documents(self._runtime.peers, run.job.corpus, ids, brief=True))
        judged = []
        for each in stored.judge(self._runtime, extractor, documents):
            run.check()
            judged.append(each)
        with run.ending() as end:
            writer = feed.Writer(end.session, run.job.corpus)
            _keep(end.session, writer, extractor, judged, FindingChange.CAUSE_PROMOTION)
            end.progress(len(ids))
            end.report()

    def finish(self, run: Run) -> None:
        with run.ending() as end:
            end.finish_job(ScoreCorpusResponse(model=run.job.target, document_count=end.job.total_count))

    def follow(self, corpus: str, changes: Sequence[Change]) -> None:
        """Promotions come first. Their jobs score what is there now, and the rest is scored here."""
        for change in changes:
            if change.kind == Change.KIND_PROMOTED:
                self._promote(corpus, change)
        if others := [change for change in changes if change.kind != Change.KIND_PROMOTED]:
            self._follow_documents(corpus, others)

    def _promote(self, corpus: str, change: Change) -> None:
        model = self._runtime.peers.training.GetModel(
            GetModelRequest(name=f"{change.subject}/models/promoted")
        )
        with self._runtime.database.write() as session:
            feed.Writer(session, corpus)
            standing = session.get(StandingModel, change.subject)
            if standing is None or standing.position < change.position:
                session.merge(
                    StandingModel(
                        concept=change.subject, corpus=corpus, model=model.name, position=change.position
                    )
                )
                self.start(session, model.name)

    def _follow_documents(self, corpus: str, changes: Sequence[Change]) -> None:
        with self._runtime.database.read() as session:
            models = session.scalars(sa.select(StandingModel).filter_by(corpus=corpus)).all()
        ids = sorted({change.subject for change in changes})
        documents = list(shards.stored_documents(self._runtime.peers, corpus, ids, brief=True))
        extractors = [self._extractors.get(standing.model) for standing in models]
        results = [(each, self._judge(each, documents)) for each in extractors]
        with self._runtime.database.write() as session:
            writer = feed.Writer(session, corpus)
            seen = writer.seen(ids)
            news = [change for change in changes if seen.get(change.subject, 0) <= change.position]
            writer.see({change.subject: change.position for change in news})
            old = sa.delete(Scores).where(
                Scores.corpus == corpus,
                Scores.document_id.in_([change.subject for change in news]),
                Scores.revision_key.not_in([each.revision_key for each in documents]),
            )
            session.execute(old.execution_options(synchronize_session=False))
            for change in news:
                for standing in models if change.kind == Change.KIND_DELETED else ():
                    writer.withdraw(standing.concept, change.subject, change.position)
            for extractor, judged in results:
                _keep(session, writer, extractor, judged, FindingChange.CAUSE_IMPORT)

    def _judge(self, extractor: Extractor, documents: Sequence[StoredDocument]) -> list[Judged]:
        """A model that cannot run must neither hold up imports nor pass for having found nothing."""
        try:
            return list(stored.judge(self._runtime, extractor, documents))
        except (FailedPrecondition, InvalidArgument, NotFound) as error:
            if error.operation:
                raise
            cause = f"It could not be scored. {error.message}"
        if len(documents) == 1:
            return [Judged(extractor, documents[0], NO_SENTENCES, cause)]
        return [judged for document in documents for judged in self._judge(extractor, [document])]


def _keep(
    session: Session, writer: feed.Writer, extractor: Extractor, judged: Sequence[Judged], cause: feed.Cause
) -> None:
    seen = writer.seen([each.document_id for each in judged])
    fresh = [each for each in judged if seen.get(each.document_id, 0) <= each.stored.position]
    insert_missing(
        session, Scores, [stored.packed(extractor, each) for each in fresh if each.scored is not NO_SENTENCES]
    )
    if writer.stands(extractor.concept, extractor.info.name):
        read = [each for each in fresh if each.stored.document.state != Document.STATE_PENDING]
        writer.publish(extractor.concept, read, cause)
