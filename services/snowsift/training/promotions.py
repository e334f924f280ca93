"""Promotes a version, and tells the other services which models a concept has in use."""

import time

from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus_access.context import Runtime
from snowsift.internal.v1.corpus_pb2 import AnnouncePromotionRequest
from snowsift.runtime.jobs.ledger import Step
from snowsift.runtime.jobs.orm import Job
from snowsift.runtime.jobs.running import Run
from snowsift.runtime.rpc import calls
from snowsift.training import versions
from snowsift.training.orm import ModelVersion, Promotion
from snowsift.training.versions import ConceptVersions
from snowsift.v1.training_pb2 import PromoteModelRequest

KIND = "promote"


def promote(runtime: Runtime, request: PromoteModelRequest) -> Job:
    concept, _ = names.split_model(request.name)
    with versions.lock(runtime, concept):
        with runtime.database.read() as session:
            if job := runtime.jobs.find(session, names.corpus_of(concept), KIND, request.request_id):
                return job
            model = versions.get(session, request.name)
            versions.check_etag(session, model, request.etag)
        ConceptVersions(runtime).read(model.name, model.file)
        with runtime.database.write() as session:
            user = calls.current().user
            session.add(Promotion(concept=concept, version=model.version, user=user, time=time.time()))
            return start_announcement(runtime, session, model, KIND, request.request_id)


def start_announcement(
    runtime: Runtime, session: Session, model: ModelVersion, kind: str, request_id: str = ""
) -> Job:
    """Starts a job in the change's transaction, so that the news is logged whatever is down now."""
    step = Step("training.announce", "score")
    return runtime.jobs.start(session, kind, model.name, step, request_id=request_id, cancellable=False)


def announce(runtime: Runtime, then: str, run: Run) -> None:
    """Adds the news to the change log, and goes on with the task `then` once every follower has passed it."""
    concept, _ = names.split_model(run.job.target)
    news = runtime.peers.changes.AnnouncePromotion(AnnouncePromotionRequest(name=concept))
    with run.commit() as commit:
        commit.then_await(names.last(news.name), Step(then, "score", run.arguments))


def end(run: Run) -> None:
    with run.commit() as commit:
        commit.finish_job(versions.message(commit.session, versions.get(commit.session, run.job.target)))
