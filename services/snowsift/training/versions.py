"""Finds, adds and describes the models of a concept or a curated table."""

from contextlib import AbstractContextManager

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.errors import NotFound
from snowsift.runtime.rpc import etags, requests
from snowsift.runtime.storage import naming
from snowsift.runtime.storage.versions import VersionStore
from snowsift.training.orm import DeletedModel, Example, ModelVersion, Promotion
from snowsift.v1 import training_pb2 as pb

# Built once, since every Predict call runs them, and building takes longer.
_OF_CONCEPT = Promotion.concept == sa.bindparam("concept")
_PROMOTIONS = sa.select(Promotion.version).where(_OF_CONCEPT)
_LAST_PROMOTION = (
    sa.select(Promotion.id, ModelVersion.version)
    .outerjoin(
        ModelVersion,
        (ModelVersion.concept == Promotion.concept) & (ModelVersion.version == Promotion.version),
    )
    .where(_OF_CONCEPT)
    .order_by(Promotion.id.desc())
    .limit(1)
)
_MODELS = sa.select(ModelVersion).filter_by(concept=sa.bindparam("concept"))
_PROMOTED = _MODELS.filter_by(version=_PROMOTIONS.order_by(Promotion.id.desc()).limit(1).scalar_subquery())
_NUMBERED = _MODELS.filter_by(version=sa.bindparam("version"))
_NEWEST = _MODELS.order_by(ModelVersion.version.desc()).limit(1)


class ConceptVersions(VersionStore):
    table, folder_name, lock_name = ModelVersion, "models", "model files"

    def sweep(self, corpus: str) -> None:
        """Deletes all the corpus's files that no version uses, after a deletion or a crash."""
        with self.lock(corpus):
            self.delete_unused(corpus, self._blobs.keys(self.folder(corpus)))

    def _next_number(self, session: Session, version: ModelVersion) -> int:
        return 1 + max(
            session.scalar(sa.select(sa.func.max(table.version)).filter_by(concept=version.concept)) or 0
            for table in (ModelVersion, DeletedModel)
        )

    def _damage_message(self, name: str, key: str, is_missing: bool) -> str:
        with self._database.read() as session:
            # This raises NotFound where the file is gone because the model has just been deleted.
            model = get(session, name)
            title = naming.name_of(session, model.concept)
        return (
            f"The file of model {model.version} of {title} is {'missing' if is_missing else 'damaged'}. To "
            f"mend it, import a copy of it (snowsift model import {title} FILE) or restore a backup. Or else "
            "train a new version, promote that, and delete this one."
        )


def get(session: Session, name: str, field: str = "name") -> ModelVersion:
    concept, which = names.split_model(name, field)
    values = {"concept": concept}
    if which.isdecimal():
        model = session.scalar(_NUMBERED, {**values, "version": int(which)})
    elif which == "previous":
        model = session.scalar(_NUMBERED, {**values, "version": _previous_version(session, concept)})
    else:
        model = session.scalar(_PROMOTED, values) if which in ("", "promoted") else None
        if model is None and which != "promoted":
            model = session.scalar(_NEWEST, values)
    if model:
        return model
    title, noun = naming.name_of(session, concept), names.noun(concept)
    if which.isdecimal() and session.get(DeletedModel, (concept, int(which))) is not None:
        raise NotFound(f"Model {which} of {title} has been deleted.", reason="MODEL_DELETED")
    if which.isdecimal():
        raise NotFound(f"The {noun} {title} has no model {which}.")
    remedy = "Run `snowsift table train`" if noun == "table" else "Review some sentences, then train one"
    lacking = {
        "promoted": "promoted model",
        "previous": "model that was promoted before the present one",
    }.get(which, f"model yet. {remedy}")
    raise NotFound(f"The {noun} {title} has no {lacking}.", reason="NO_MODEL")


def read(runtime: Runtime, name: str) -> ModelVersion:
    with runtime.database.read() as session:
        return get(session, name)


def lock(runtime: Runtime, concept: str) -> AbstractContextManager[None]:
    """Returns the lock to hold around a transaction that adds, promotes, measures or deletes a version."""
    return runtime.database.exclusive(f"versions of {concept}")


def learned_positives(session: Session, model: ModelVersion) -> set[str]:
    own = sa.select(Example.sentence_id).filter_by(model_id=model.id)
    return set(session.scalars(own.where(Example.role.in_(("positive", "weak positive")))))


def message(session: Session, model: ModelVersion) -> pb.Model:
    promotion, promoted = _last_promotion(session, model.concept)
    return requests.message_of(
        pb.Model,
        model,
        promoted=model.version == promoted,
        positive_count=model.example_counts.get("positive", 0),
        negative_count=model.example_counts.get("negative", 0),
        unlabeled_count=model.example_counts.get("unlabeled", 0),
        weak_positive_count=model.example_counts.get("weak positive", 0),
        weak_negative_count=model.example_counts.get("weak negative", 0),
        row_count=model.example_counts.get("row", 0),
        trial_count=len(model.trials),
        etag=etags.of(model.name, promotion, promoted),
    )


def promoted_version(session: Session, concept: str) -> int | None:
    return _last_promotion(session, concept)[1]


def promoted_page(runtime: Runtime, request: pb.ListModelsRequest) -> pb.ListModelsResponse:
    corpus = names.corpus(request.parent, "parent")
    last = sa.select(Promotion.version).where(Promotion.concept == ModelVersion.concept)
    query = sa.select(ModelVersion).where(
        # LIKE would ignore the letter case in SQLite.
        sa.func.substr(ModelVersion.concept, 1, len(corpus) + 1) == f"{corpus}/",
        ModelVersion.version == last.order_by(Promotion.id.desc()).limit(1).scalar_subquery(),
    )
    with runtime.database.read() as session:
        rows, token = requests.page_of_rows(session, query, ModelVersion.concept, request)
        models = [message(session, row) for row in rows]
    if not models:
        # This fails with NOT_FOUND where there is no such corpus.
        corpus_client.log_position(runtime.peers, corpus)
    return pb.ListModelsResponse(models=models, next_page_token=token)


def check_etag(session: Session, model: ModelVersion, etag: str) -> None:
    promoted = promoted_version(session, model.concept)
    now = f"model {promoted} is promoted now" if promoted else "none is promoted now"
    change = f"The {names.noun(model.concept)}'s models have changed meanwhile, and {now}."
    etags.check(etag, message(session, model).etag, change)


def _last_promotion(session: Session, concept: str) -> tuple[int | None, int | None]:
    """Returns the id of the last promotion, and its version unless that has been deleted."""
    row = session.execute(_LAST_PROMOTION, {"concept": concept}).first()
    return (row[0], row[1]) if row else (None, None)


def _previous_version(session: Session, concept: str) -> int | None:
    """Returns the version that a rollback would promote.

    Promotions stack up and a rollback takes one off, so that a second rollback goes further back. A rollback
    passes over the deleted versions in the stack.
    """
    deleted = set(session.scalars(sa.select(DeletedModel.version).filter_by(concept=concept)))
    stack: list[int] = []
    for version in session.scalars(_PROMOTIONS.order_by(Promotion.id), {"concept": concept}):
        below = [number for number in stack[:-1] if number == version or number not in deleted]
        if stack[-1:] != [version]:
            stack = below if below[-1:] == [version] else [*stack, version]
    return next((number for number in reversed(stack) if number != stack[-1] and number not in deleted), None)
