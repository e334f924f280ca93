"""Stores scores: for a whole corpus as a job, and for each change to it under its promoted models."""

from collections.abc import Sequence
from itertools import groupby

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.errors import NotFound
from snowsift.inference import corpus_scoring, feed
from snowsift.inference.cases.filled import forget_case
from snowsift.inference.cases.orm import CaseColumn, CaseRow
from snowsift.inference.cases.table import CaseTable
from snowsift.inference.corpus_scoring import ScoredDocument
from snowsift.inference.extractors import Extractors
from snowsift.inference.labels import Deleted
from snowsift.inference.orm import FeedLabels, PromotedModel, Scores, StaleDocument
from snowsift.inference.publishing import Publisher
from snowsift.inference.verification import deletions
from snowsift.inference.verification.orm import CaseVerdict
from snowsift.inference.verification.validity import stands
from snowsift.internal.v1.corpus_pb2 import Change
from snowsift.runtime.jobs.ledger import Step
from snowsift.runtime.jobs.orm import Job
from snowsift.runtime.jobs.running import Run
from snowsift.runtime.rpc import statuses
from snowsift.runtime.storage.database import batched
from snowsift.v1.inference_pb2 import FindingChange, ScoreCorpusResponse
from snowsift.v1.snowball_pb2 import VERDICT_NO, VERDICT_YES
from snowsift.v1.training_pb2 import GetModelRequest

SENTENCES_PER_TASK = 100_000
SENTENCES_PER_CHECK = 50_000
"""A task looks this often whether it was cancelled. Each such run costs a query and a call."""
RESULTS_AT_ONCE = 1000
"""A follower's transaction publishes about this many pairs of a document and a concept."""


class Scoring:
    def __init__(self, runtime: Runtime, extractors: Extractors) -> None:
        self._runtime, self._database = runtime, runtime.database
        self.publisher = Publisher(runtime, extractors)
        self.table = CaseTable(runtime, extractors, _standing_verdicts)

    def start(self, session: Session, model: str, request_id: str = "") -> Job:
        step = Step("inference.plan", "score")
        return self._runtime.jobs.start(session, "score", model, step, request_id=request_id)

    def plan(self, run: Run) -> None:
        documents = corpus_client.stored_documents(self._runtime.peers, run.job.corpus, brief=True)
        parts = [
            [stored.document.document_id for stored in some]
            for some in corpus_scoring.in_runs(documents, SENTENCES_PER_TASK)
        ]
        steps = [Step("inference.score", "score", {"documents": ids}, str(n)) for n, ids in enumerate(parts)]
        with run.commit() as commit:
            commit.progress(0, sum(map(len, parts)), "documents")
            commit.then(Step("inference.finish", "score"), after=steps)

    def score(self, run: Run) -> None:
        corpus, ids = run.job.corpus, run.arguments["documents"]
        extractor = self.publisher.extractor(run.job.target)
        documents = list(corpus_client.stored_documents(self._runtime.peers, corpus, ids, brief=True))
        scored: list[ScoredDocument] = []
        for some in corpus_scoring.in_runs(documents, SENTENCES_PER_CHECK):
            run.check()
            scored += self.publisher.score(extractor, some)
        # This fails if the model was deleted meanwhile, whose scores must not come back.
        self._runtime.peers.training.GetModel(GetModelRequest(name=run.job.target))
        failure = next((document.failure for document in scored if document.failure), None)
        with run.commit() as commit:
            writer = feed.Writer(commit.session, corpus)
            if failure and writer.promoted_model(extractor.concept) != run.job.target:
                raise failure
            self.publisher.keep(writer, scored, FindingChange.CAUSE_PROMOTION)
            commit.progress(len(ids))
            commit.report(statuses.to_status(failure).SerializeToString() if failure else b"")

    def finish(self, run: Run) -> None:
        """Ends the job. It fails only now if a promoted model did, so that the feed names every document."""
        if failure := next(filter(None, run.results()), None):
            with run.commit() as commit:
                commit.jobs.fail(commit.session, commit.job, statuses.from_stored(failure))
        else:
            run.finish_job(ScoreCorpusResponse(model=run.job.target, document_count=run.job.total_count))

    def follow(self, corpus: str, changes: Sequence[Change]) -> None:
        """Follows promotions first. Their jobs score what is there now, and the rest is scored here."""
        for change in changes:
            if change.kind == Change.KIND_PROMOTED and names.is_table(change.subject):
                self.table.follow_promotion(change.subject)
            elif change.kind == Change.KIND_PROMOTED:
                self._follow_promotion(corpus, change)
        others = [change for change in changes if change.kind != Change.KIND_PROMOTED]
        deleted = self._deleted(corpus, others)
        for is_about_cases, run in groupby(others, lambda change: change.kind in corpus_client.CASE_CHANGES):
            if is_about_cases:
                with self._database.write() as session:
                    writer = feed.Writer(session, corpus)
                    for change in run:
                        if writer.tell_of_case(change) and change.kind == Change.KIND_CASE_DELETED:
                            forget_case(session, corpus, change.subject)
            else:
                size = 1 + RESULTS_AT_ONCE // max(1, len(self.publisher.promoted_models(corpus)))
                for some in batched(list(run), size):
                    self._follow_documents(corpus, some, deleted)
        self.table.follow(corpus, changes, deleted)
        deletions.follow(self._database, corpus, changes)

    def _deleted(self, corpus: str, changes: Sequence[Change]) -> Deleted | None:
        """Returns what these changes deleted, if any stored labels may name it."""
        gone = {change.subject for change in changes if change.kind == Change.KIND_DELETED}
        if not (gone and (self.publisher.promoted_models(corpus) or self.table.is_kept(corpus))):
            return None
        peers = self._runtime.peers
        back = corpus_client.stored_documents(peers, corpus, sorted(gone), brief=True)
        gone -= {stored.document.document_id for stored in back}
        return Deleted(gone, set(corpus_client.erased_sentences(peers, corpus, changes)))

    def _follow_promotion(self, corpus: str, change: Change) -> None:
        concept = change.subject
        exists = self._concept_exists(concept)
        model = self._model(f"{concept}/models/promoted") if exists else None
        with self._database.write() as session:
            if feed.Writer(session, corpus).see_promotion(change.position):
                if model:
                    session.merge(PromotedModel(concept=concept, corpus=corpus, model=model))
                    self.start(session, model)
                else:
                    for table in (PromotedModel, FeedLabels, StaleDocument):
                        session.execute(sa.delete(table).filter_by(concept=concept))
        more = not model
        while more:
            with self._database.write() as session:
                more = feed.Writer(session, corpus).withdraw_some(concept)
        if not exists:
            self._blank_entries(corpus, concept)
        shown = sa.select(CaseColumn.model).filter_by(concept=concept)
        for name in {*self._scored_models(concept), *self._database.scalars(shown)}:
            if not (exists and self._model(name)):
                with self._database.write() as session:
                    feed.Writer(session, corpus)
                    for holder in (CaseColumn, Scores):
                        session.execute(sa.delete(holder).filter_by(model=name))

    def _blank_entries(self, corpus: str, concept: str) -> None:
        cursor = 0
        while True:
            with self._database.write() as session:
                cursor = feed.Writer(session, corpus).blank_some(concept, cursor)
            if not cursor:
                return

    def _scored_models(self, concept: str) -> list[str]:
        """Returns the concept's models that have stored scores, with one step in the index for each."""
        prefix, models = f"{concept}/models/", list[str]()
        while True:
            after = Scores.model > (models[-1] if models else prefix)
            name = self._database.scalar(sa.select(sa.func.min(Scores.model)).where(after))
            if not name or not name.startswith(prefix):
                return models
            models.append(name)

    def _concept_exists(self, concept: str) -> bool:
        try:
            self._runtime.labels(concept)
        except NotFound:
            return False
        return True

    def _model(self, name: str) -> str | None:
        try:
            return str(self._runtime.peers.training.GetModel(GetModelRequest(name=name)).name)
        except NotFound:
            return None

    def _follow_documents(self, corpus: str, changes: Sequence[Change], deleted: Deleted | None) -> None:
        ids = sorted({change.subject for change in changes})
        documents = list(corpus_client.stored_documents(self._runtime.peers, corpus, ids, brief=True))
        scored = self.publisher.score_promoted(corpus, documents, changes, deleted)
        with self._database.write() as session:
            writer = feed.Writer(session, corpus)
            seen = writer.seen(ids)
            news = [change for change in changes if seen.get(change.subject, 0) < change.position]
            writer.see({change.subject: change.position for change in news})
            old = sa.delete(Scores).where(
                Scores.corpus == corpus,
                Scores.document_id.in_([change.subject for change in news]),
                Scores.revision_key.not_in([item.revision_key for item in documents]),
            )
            session.execute(old.execution_options(synchronize_session=False))
            for change in news:
                if change.kind == Change.KIND_DELETED:
                    writer.delete_document(change.subject, change.position)
            self.publisher.keep(writer, scored, FindingChange.CAUSE_IMPORT)
            writer.tell_of_updates(news)


def _standing_verdicts(session: Session, concept: str) -> sa.Select[int, bool]:
    query = sa.select(CaseRow.id, CaseVerdict.verdict == VERDICT_YES)
    decides = CaseVerdict.verdict.in_([VERDICT_YES, VERDICT_NO])
    return query.join(CaseVerdict, stands(session, concept)).where(decides)
