"""This module finds, adds, deletes and describes the versions of gwas models, and keeps their files."""

from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus_access.context import Runtime
from snowsift.errors import AlreadyExists, Cancelled, FailedPrecondition, InvalidArgument, NotFound
from snowsift.gwas.orm import PendingFile, Version, VersionCounter
from snowsift.runtime.jobs.orm import Job, JobState
from snowsift.runtime.rpc import etags, requests
from snowsift.runtime.storage import naming
from snowsift.runtime.storage.blob_folder import is_partial
from snowsift.runtime.storage.database import insert_missing
from snowsift.runtime.storage.versions import VersionStore
from snowsift.text.plurals import count
from snowsift.v1 import gwas_pb2 as pb

if TYPE_CHECKING:
    from snowsift.gwas.learning.model import ArticleModel

CACHED_MODELS = 4


class GwasVersions(VersionStore):
    """GwasVersions marks a file as pending before it is stored or deleted, so a kill leaves no stray file."""

    table, folder_name, lock_name = Version, "gwasModels", "gwas models"

    def put(self, corpus: str, key: str, data: bytes) -> None:
        with self._database.write() as session:
            _mark_pending(session, corpus, key)
        super().put(corpus, key, data)

    def delete_unused(self, corpus: str, keys: Iterable[str] = ()) -> None:
        """Deletes the unused pending files and the half-written ones too."""
        pending = self._database.scalars(sa.select(PendingFile.file).filter_by(corpus=corpus))
        half_written = [key for key, _ in self._blobs.files(self.folder(corpus)) if is_partial(key)]
        super().delete_unused(corpus, [*keys, *pending, *half_written])
        self._database.execute(sa.delete(PendingFile).filter_by(corpus=corpus))

    def sweep(self) -> None:
        """Finishes what a process that was killed had begun."""
        for corpus in self._database.scalars(sa.select(PendingFile.corpus).distinct()):
            with self.lock(corpus):
                self.delete_unused(corpus)

    def _next_number(self, session: Session, version: Version) -> int:
        counter = session.get(VersionCounter, version.model)
        counter = counter or VersionCounter(model=version.model, corpus=version.corpus, last_version=0)
        counter.last_version += 1
        session.add(counter)
        return counter.last_version

    def _damage_message(self, name: str, key: str, is_missing: bool) -> str:
        model, number = names.split_gwas_model(name)
        fault = "is missing" if is_missing else "is cut short or altered"
        return (
            f"The file of version {number} of the gwas model {names.last(model)} {fault}. In the blob store "
            f"it is {key}. Import the same file to mend it, as from a backup, or delete this version."
        )


class ModelCache:
    """A ModelCache keeps the models that were used last in memory."""

    def __init__(self, store: GwasVersions) -> None:
        self._load = lru_cache(CACHED_MODELS)(lambda name, key: _parse(store.read(name, key)))

    def get(self, version: Version) -> "ArticleModel":
        return self._load(version.name, version.file)

    def clear(self) -> None:
        self._load.cache_clear()


def _parse(data: bytes) -> "ArticleModel":
    from snowsift.gwas.learning.model import ArticleModel

    return ArticleModel.from_bytes(data)


def _mark_pending(session: Session, corpus: str, key: str) -> None:
    insert_missing(session, PendingFile, [{"file": key, "corpus": corpus}])


def get(runtime: Runtime, name: str) -> Version:
    model, number = names.split_gwas_model(name)
    with runtime.database.read() as session:
        return _existing(session, model, number)


def listed(runtime: Runtime, request: pb.ListGwasModelsRequest) -> pb.ListGwasModelsResponse:
    if "/gwasModels/" in (parent := request.parent):
        within = Version.model == get(runtime, unversioned(parent, "parent")).model
    else:
        within = Version.corpus == names.corpus(parent, "parent")
    with runtime.database.read() as session:
        rows, token = requests.page_of_rows(session, sa.select(Version).where(within), Version.id, request)
        models = [message(session, row) for row in rows]
    return pb.ListGwasModelsResponse(gwas_models=models, next_page_token=token)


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
    corpus = names.corpus_of(model)
    check_name(session, model)
    naming.register(session, corpus)
    version = Version(corpus=corpus, model=model, file=key, recipe=recipe)
    GwasVersions(runtime).add(session, version)
    return version


def import_file(runtime: Runtime, model: str, data: bytes) -> Version:
    """Adds the file as the next version, unless it is the latest one's, or mends an earlier one's.

    A file that was cut short is no zip, so a broken upload adds nothing.
    """
    recipe, corpus, store = _parse(data).recipe, names.corpus_of(model), GwasVersions(runtime)
    mends = not store.is_intact(store.key(corpus, data))
    with store.storing(corpus, data) as key, runtime.database.write() as session:
        existing = _all(session, model)
        same = [version for version in (existing if mends else existing[-1:]) if version.file == key]
        return same[-1] if same else add(runtime, session, model, key, recipe)


def delete(runtime: Runtime, request: pb.DeleteGwasModelRequest) -> None:
    """Deletes one version, or all of a model, and then the files that no other version shares."""
    model, number = names.split_gwas_model(request.name)
    corpus, store = names.corpus_of(model), GwasVersions(runtime)
    with store.lock(corpus):
        with runtime.database.write() as session:
            if not requests.is_repeat(session, model, request.request_id):
                _delete_rows(runtime, session, _existing(session, model, number), not number, request)
        store.delete_unused(corpus)


def message(session: Session, version: Version) -> pb.GwasModel:
    etag = _etag(session, version.model)
    return requests.message_of(pb.GwasModel, version, imported=not version.operation, etag=etag)


def _delete_rows(
    runtime: Runtime, session: Session, named: Version, whole: bool, request: pb.DeleteGwasModelRequest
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
        _mark_pending(session, version.corpus, version.file)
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
