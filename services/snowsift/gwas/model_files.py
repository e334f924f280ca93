"""The files of gwas models in the blob store. Each is named by its hash, so versions may share one."""

import hashlib
from contextlib import AbstractContextManager
from functools import lru_cache, partial
from typing import TYPE_CHECKING

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus_access.context import Runtime
from snowsift.errors import FailedPrecondition, NotFound
from snowsift.gwas.orm import PendingFile, Version
from snowsift.runtime.storage.blob_folder import is_partial
from snowsift.runtime.storage.database import insert_missing

if TYPE_CHECKING:
    from snowsift.gwas.model import ArticleModel

CACHED_MODELS = 4


class ModelCache:
    """Keeps the models that were used last in memory."""

    def __init__(self, runtime: Runtime) -> None:
        self._load = lru_cache(CACHED_MODELS)(partial(_load, runtime))

    def get(self, version: Version) -> "ArticleModel":
        return self._load(version.file, version.name)

    def clear(self) -> None:
        self._load.cache_clear()


def lock(runtime: Runtime, corpus: str) -> AbstractContextManager[None]:
    """Returns the lock that is held around every change to a corpus's versions and their files."""
    return runtime.database.exclusive(f"gwas models of {corpus}")


def key_of(corpus: str, data: bytes) -> str:
    return f"{_folder(corpus)}/{_file_name(data)}"


def parse(data: bytes) -> "ArticleModel":
    from snowsift.gwas.model import ArticleModel

    return ArticleModel.from_bytes(data)


def read(runtime: Runtime, version: Version) -> bytes:
    """Returns the version's file, or raises MODEL_DAMAGED if it is not as it was stored."""
    return _read(runtime, version.file, version.name)


def is_intact(runtime: Runtime, key: str) -> bool:
    try:
        return key.endswith(_file_name(runtime.blobs.get(key)))
    except NotFound:
        return False


def put(runtime: Runtime, corpus: str, data: bytes) -> str:
    """Stores a file, over any damaged copy. It is marked first, so that a kill leaves no stray file."""
    key = key_of(corpus, data)
    with runtime.database.write() as session:
        mark_pending(session, corpus, key)
    runtime.blobs.put(key, data)
    return key


def mark_pending(session: Session, corpus: str, key: str) -> None:
    insert_missing(session, PendingFile, [{"file": key, "corpus": corpus}])


def remove_unused(runtime: Runtime, corpus: str) -> None:
    """Removes the pending files that no version refers to, and half-written ones. Hold the `lock`."""
    used = sa.select(Version.file).filter_by(corpus=corpus)
    unused = sa.select(PendingFile.file).filter_by(corpus=corpus).where(PendingFile.file.not_in(used))
    with runtime.database.read() as session:
        keys = session.scalars(unused).all()
    partial_files = [key for key, _ in runtime.blobs.files(_folder(corpus)) if is_partial(key)]
    runtime.blobs.delete([*keys, *partial_files])
    with runtime.database.write() as session:
        session.execute(sa.delete(PendingFile).filter_by(corpus=corpus))


def sweep(runtime: Runtime) -> None:
    """Finishes what a process that was killed had begun."""
    with runtime.database.read() as session:
        corpora = session.scalars(sa.select(PendingFile.corpus).distinct()).all()
    for corpus in corpora:
        with lock(runtime, corpus):
            remove_unused(runtime, corpus)


def _folder(corpus: str) -> str:
    return f"corpora/{names.storage_key(corpus)}/gwasModels"


def _file_name(data: bytes) -> str:
    return f"{hashlib.sha256(data).hexdigest()}.zip"


def _load(runtime: Runtime, key: str, version: str) -> "ArticleModel":
    return parse(_read(runtime, key, version))


def _read(runtime: Runtime, key: str, version: str) -> bytes:
    try:
        data = runtime.blobs.get(key)
        if key.endswith(_file_name(data)):
            return data
        fault = "is cut short or altered"
    except NotFound:
        fault = "is missing"
    model, number = names.split_gwas_model(version)
    raise FailedPrecondition(
        f"The file of version {number} of the gwas model {names.last(model)} {fault}. In the blob store it "
        f"is {key}. Import the same file to mend it, as from a backup, or delete this version.",
        reason="MODEL_DAMAGED",
    )
