"""Finds, adds and describes the versions of models."""

import hashlib
import time
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift.common import names
from snowsift.common.errors import InvalidArgument, NotFound
from snowsift.common.runtime import calls, requests
from snowsift.common.runtime.context import Runtime
from snowsift.gwas.tables import Version
from snowsift.v1.gwas_pb2 import GwasModel

if TYPE_CHECKING:
    from snowsift.gwas.model import Model


def get(runtime: Runtime, name: str) -> Version:
    model, number = names.split_gwas_model(name)
    with runtime.database.read() as session:
        found = _find(session, model, number)
        if found is None and number and _find(session, model):
            raise NotFound(f"The gwas model {names.last(model)} has no version {number}.")
    if found is None:
        corpus = names.last(names.corpus_of(model))
        raise NotFound(f"The corpus {corpus} has no gwas model {names.last(model)}.", reason="NO_MODEL")
    return found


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


def stored(runtime: Runtime, model: str, data: bytes, recipe: str) -> Version:
    """Stores the file, and gives a row for `add`."""
    corpus = names.corpus_of(model)
    key = f"corpora/{names.storage_key(corpus)}/gwasModels/{hashlib.sha256(data).hexdigest()}.zip"
    runtime.blobs.put(key, data)
    creator = calls.current().user
    return Version(
        corpus=corpus, model=model, file=key, recipe=recipe, creator=creator, create_time=time.time()
    )


def numbering(runtime: Runtime, model: str) -> AbstractContextManager[None]:
    """To be held around the transaction of `add`."""
    return runtime.database.exclusive(f"versions of {model}")


def add(session: Session, version: Version) -> Version:
    latest = _find(session, version.model)
    version.version = latest.version + 1 if latest else 1
    session.add(version)
    session.flush()
    return version


def loaded(data: bytes) -> "Model":
    from snowsift.gwas.model import Model

    return Model.from_bytes(data)


def import_file(runtime: Runtime, model: str, data: bytes) -> Version:
    """A file that was cut short is no zip, so a broken upload adds nothing."""
    version = stored(runtime, model, data, loaded(data).recipe)
    with numbering(runtime, model), runtime.database.write() as session:
        latest = _find(session, model)
        return latest if latest and latest.file == version.file else add(session, version)


def message(version: Version) -> GwasModel:
    return GwasModel(
        name=version.name,
        version=version.version,
        recipe=version.recipe,
        article_count=version.article_count,
        operation=version.operation,
        imported=not version.operation,
        creator=version.creator,
        create_time=requests.timestamp(version.create_time),
    )


def _find(session: Session, model: str, number: int = 0) -> Version | None:
    query = sa.select(Version).filter_by(model=model).order_by(Version.version.desc()).limit(1)
    return session.scalar(query.filter_by(version=number) if number else query)
