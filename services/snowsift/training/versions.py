"""Finds, adds, describes and promotes a concept's models."""

import hashlib
import time
from contextlib import AbstractContextManager

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift.common import names
from snowsift.common.errors import NotFound
from snowsift.common.runtime import calls, requests
from snowsift.common.runtime.context import Runtime
from snowsift.common.runtime.jobs.ledger import Step
from snowsift.common.runtime.jobs.running import Run
from snowsift.common.runtime.jobs.tables import Job, JobState
from snowsift.internal.v1.corpus_pb2 import AnnouncePromotionRequest
from snowsift.training.tables import Example, Model, Promotion
from snowsift.v1 import training_pb2 as pb
from snowsift.v1.embedding_pb2 import Encoder

# Built once, since every Predict call runs them, and building takes longer.
_PROMOTIONS = sa.select(Promotion.model_id).filter_by(concept=sa.bindparam("concept"))
_PROMOTED_ID = _PROMOTIONS.order_by(Promotion.id.desc()).limit(1)
_MODELS = sa.select(Model).filter_by(concept=sa.bindparam("concept"))
_PROMOTED = _MODELS.filter_by(id=_PROMOTED_ID.scalar_subquery())
_NUMBERED = _MODELS.filter_by(version=sa.bindparam("version"))
_NEWEST = _MODELS.order_by(Model.version.desc()).limit(1)


def get(session: Session, name: str, field: str = "name") -> Model:
    concept, which = names.split_model(name, field)
    values = {"concept": concept}
    if which.isdecimal():
        model = session.scalar(_NUMBERED, {**values, "version": int(which)})
    elif which == "previous":
        model = session.scalar(_MODELS.filter_by(id=_previous_id(session, concept)), values)
    else:
        model = session.scalar(_PROMOTED, values) if which in ("", "promoted") else None
        if model is None and which != "promoted":
            model = session.scalar(_NEWEST, values)
    if model:
        return model
    if which.isdecimal():
        raise NotFound(f"The concept {names.last(concept)} has no model {which}.")
    lacking = {
        "promoted": "promoted model",
        "previous": "model that was promoted before the present one",
    }.get(which, "model yet. Review some sentences, then train one")
    raise NotFound(f"The concept {names.last(concept)} has no {lacking}.", reason="NO_MODEL")


def file_key(corpus: str, data: bytes) -> str:
    return f"corpora/{names.storage_key(corpus)}/models/{hashlib.sha256(data).hexdigest()}.zip"


def numbering(runtime: Runtime, concept: str) -> AbstractContextManager[None]:
    """To be held around a transaction that numbers a version or an audit."""
    return runtime.database.exclusive(f"versions of {concept}")


def add(session: Session, model: Model) -> Model:
    last = session.scalar(sa.select(sa.func.max(Model.version)).filter_by(concept=model.concept))
    model.version = (last or 0) + 1
    session.add(model)
    session.flush()
    return model


def learned_positives(session: Session, model: Model) -> set[str]:
    return set(session.scalars(sa.select(Example.sentence_id).filter_by(model_id=model.id, role="positive")))


def message(session: Session, model: Model) -> pb.Model:
    return pb.Model(
        name=model.name,
        version=model.version,
        recipe=model.recipe,
        threshold=model.threshold,
        encoder=Encoder(**model.encoder),
        promoted=model.id == _promoted_id(session, model.concept),
        positive_count=model.example_counts.get("positive", 0),
        negative_count=model.example_counts.get("negative", 0),
        unlabeled_count=model.example_counts.get("unlabeled", 0),
        deleted_count=model.deleted_count,
        trial_count=len(model.trials),
        imported=model.imported,
        moved_from=model.moved_from or 0,
        tuned_on=model.tuned_on,
        creator=model.creator,
        create_time=requests.timestamp(model.create_time),
    )


def promote(runtime: Runtime, session: Session, model: Model, request_id: str) -> Job:
    if job := runtime.jobs.find(session, model.corpus, "promote", request_id):
        return job
    session.add(
        Promotion(concept=model.concept, model_id=model.id, user=calls.current().user, time=time.time())
    )
    # A job in the same transaction, so that the news reaches the change log whatever is down now.
    step = Step("training.announce", "score")
    job = runtime.jobs.start(session, model.corpus, "promote", model.name, step, request_id=request_id)
    job.state = JobState.CLEANING
    return job


def announce(runtime: Runtime, run: Run) -> None:
    concept, _ = names.split_model(run.job.target)
    news = runtime.peers.changes.AnnouncePromotion(AnnouncePromotionRequest(name=concept))
    with run.ending() as end:
        end.then_await(names.last(news.name), Step("training.end_promotion", "score"))


def end_promotion(run: Run) -> None:
    with run.ending() as end:
        end.finish_job(message(end.session, get(end.session, run.job.target)))


def _promoted_id(session: Session, concept: str) -> int | None:
    return session.scalar(_PROMOTED_ID, {"concept": concept})


def _previous_id(session: Session, concept: str) -> int | None:
    """Promotions stack up and a rollback takes one off, so that a second rollback goes further back."""
    stack: list[int] = []
    for model_id in session.scalars(_PROMOTIONS.order_by(Promotion.id), {"concept": concept}):
        if stack[-2:-1] == [model_id]:
            stack.pop()
        elif stack[-1:] != [model_id]:
            stack.append(model_id)
    return stack[-2] if len(stack) > 1 else None
