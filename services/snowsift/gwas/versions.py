"""Finds, adds, deletes and describes the versions of models."""

import time

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus_access.context import Runtime
from snowsift.errors import (
    AlreadyExists,
    Cancelled,
    FailedPrecondition,
    InvalidArgument,
    NotFound,
)
from snowsift.gwas import model_files
from snowsift.gwas.model_files import GwasVersions
from snowsift.gwas.orm import Version
from snowsift.runtime.jobs.orm import Job, JobState
from snowsift.runtime.rpc import calls, etags, requests
from snowsift.runtime.storage import naming
from snowsift.text.plurals import count
from snowsift.v1.gwas_pb2 import DeleteGwasModelRequest, GwasModel


def get(runtime: Runtime, name: str) -> Version:
    model, number = names.split_gwas_model(name)
    with runtime.database.read() as session:
        return _existing(session, model, number)


def listed(runtime: Runtime, parent: str, after: int, limit: int) -> list[Version]:
    if "/gwasModels/" in parent:
        within = Version.model == get(runtime, unversioned(parent, "parent")).model
    else:
        within = Version.corpus == names.corpus(parent, "parent")
    query = sa.select(Version).where(within, Version.id > after).order_by(Version.id).limit(limit)
    with runtime.database.read() as session:
        return list(session.scalars(query))


def unversioned(name: str, field: str = "name") -> str:
    if names.split_gwas_model(name, field)[1]:
        raise InvalidArgument("Name the model, without a version.", field=field)
    return name


def check_name(session: Session, model: str) -> None:
    """Refuses a new model whose name differs from another's only by case."""
    query = sa.select(Version.model).filter_by(corpus=names.corpus_of(model)).distinct()
    alike = sorted(other for other in session.scalars(query) if other.lower() == model.lower())
    if alike and model not in alike:
        raise AlreadyExists(
            f"A gwas model named {names.last(alike[0])} already exists, and two names cannot differ only by "
            "case. Use that name for its next version, or choose another.",
            field="name",
        )


def add(runtime: Runtime, session: Session, model: str, key: str, recipe: str) -> Version:
    """Adds the model's next version. Call it within `GwasVersions.storing`, which gives the key."""
    corpus, creator = names.corpus_of(model), calls.current().user
    check_name(session, model)
    naming.register(session, corpus)
    version = Version(
        corpus=corpus, model=model, file=key, recipe=recipe, creator=creator, create_time=time.time()
    )
    GwasVersions(runtime).add(session, version)
    return version


def import_file(runtime: Runtime, model: str, data: bytes) -> Version:
    """Adds the file as the next version, unless it is the latest one's, or mends an earlier one's.

    A file that was cut short is no zip, so a broken upload adds nothing.
    """
    recipe, corpus, store = model_files.parse(data).recipe, names.corpus_of(model), GwasVersions(runtime)
    mends = not store.is_intact(store.key(corpus, data))
    with store.storing(corpus, data) as key, runtime.database.write() as session:
        existing = _all(session, model)
        same = [version for version in (existing if mends else existing[-1:]) if version.file == key]
        return same[-1] if same else add(runtime, session, model, key, recipe)


def delete(runtime: Runtime, request: DeleteGwasModelRequest) -> None:
    """Deletes one version, or all of a model, and then the files that no other version shares."""
    model, number = names.split_gwas_model(request.name)
    corpus, store = names.corpus_of(model), GwasVersions(runtime)
    with store.lock(corpus):
        with runtime.database.write() as session:
            if not requests.is_repeat(session, model, request.request_id, calls.current().user, time.time()):
                _delete_rows(runtime, session, _existing(session, model, number), not number, request)
        store.delete_unused(corpus)


def message(session: Session, version: Version) -> GwasModel:
    return GwasModel(
        name=version.name,
        version=version.version,
        recipe=version.recipe,
        article_count=version.article_count,
        operation=version.operation,
        imported=not version.operation,
        creator=version.creator,
        create_time=requests.timestamp(version.create_time),
        etag=_etag(session, version.model),
    )


def _delete_rows(
    runtime: Runtime, session: Session, named: Version, whole: bool, request: DeleteGwasModelRequest
) -> None:
    name, existing = names.last(named.model), _all(session, named.model)
    etags.check(request.etag, _etag(session, named.model), f"The versions of {name} have changed.")
    running = sa.select(Job).filter_by(target=named.model, state=JobState.RUNNING).order_by(Job.id)
    trainings = session.scalars(running.with_for_update()).all() if whole else ()
    if named is existing[-1] and not request.force:
        if whole or len(existing) == 1:
            effect = (
                f"Deleting the gwas model {name} removes {count(len(existing), 'version')} for good. "
                f"Extraction with {name} stops until a model is trained or imported under that name."
            )
        else:
            effect = (
                f"Version {named.version} of the gwas model {name} is in use. Deleting it removes it for "
                f"good, and extraction with {name} goes back to version {existing[-2].version}."
            )
        effect += " Its training that is under way is cancelled." if trainings else ""
        raise FailedPrecondition(effect, reason="NEEDS_FORCE", field="force")
    for job in trainings:
        runtime.jobs.fail(session, job, Cancelled("The model was deleted."))
    for version in existing if whole else [named]:
        model_files.mark_pending(session, version.corpus, version.file)
        session.delete(version)


def _etag(session: Session, model: str) -> str:
    return etags.of(model, [version.version for version in _all(session, model)])


def _all(session: Session, model: str) -> list[Version]:
    return list(session.scalars(sa.select(Version).filter_by(model=model).order_by(Version.version)))


def _existing(session: Session, model: str, number: int) -> Version:
    existing = _all(session, model)
    if matching := [version for version in existing if number in (0, version.version)]:
        return matching[-1]
    if existing:
        raise NotFound(f"The gwas model {names.last(model)} has no version {number}.")
    corpus = naming.name_of(session, names.corpus_of(model))
    raise NotFound(f"The corpus {corpus} has no gwas model {names.last(model)}.", reason="NO_MODEL")
