"""Keeps the files of gwas models in the blob store, and the models that were used last in memory."""

from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.gwas.orm import PendingFile, Version, VersionCounter
from snowsift.runtime.storage.blob_folder import is_partial
from snowsift.runtime.storage.database import insert_missing
from snowsift.runtime.storage.versions import VersionStore

if TYPE_CHECKING:
    from snowsift.gwas.learning.model import ArticleModel

CACHED_MODELS = 4


class GwasVersions(VersionStore):
    """GwasVersions marks a file as pending before it is stored or deleted, so a kill leaves no stray file."""

    table, folder_name, lock_name = Version, "gwasModels", "gwas models"

    def put(self, corpus: str, key: str, data: bytes) -> None:
        with self._database.write() as session:
            mark_pending(session, corpus, key)
        super().put(corpus, key, data)

    def delete_unused(self, corpus: str, keys: Iterable[str] = ()) -> None:
        """Deletes the unused pending files and the half-written ones too."""
        with self._database.read() as session:
            pending = session.scalars(sa.select(PendingFile.file).filter_by(corpus=corpus)).all()
        half_written = [key for key, _ in self._blobs.files(self.folder(corpus)) if is_partial(key)]
        super().delete_unused(corpus, [*keys, *pending, *half_written])
        with self._database.write() as session:
            session.execute(sa.delete(PendingFile).filter_by(corpus=corpus))

    def sweep(self) -> None:
        """Finishes what a process that was killed had begun."""
        with self._database.read() as session:
            corpora = session.scalars(sa.select(PendingFile.corpus).distinct()).all()
        for corpus in corpora:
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
        self._load = lru_cache(CACHED_MODELS)(lambda name, key: parse(store.read(name, key)))

    def get(self, version: Version) -> "ArticleModel":
        return self._load(version.name, version.file)

    def clear(self) -> None:
        self._load.cache_clear()


def parse(data: bytes) -> "ArticleModel":
    from snowsift.gwas.learning.model import ArticleModel

    return ArticleModel.from_bytes(data)


def mark_pending(session: Session, corpus: str, key: str) -> None:
    insert_missing(session, PendingFile, [{"file": key, "corpus": corpus}])
