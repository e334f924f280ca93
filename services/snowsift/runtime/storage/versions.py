"""This module stores the numbered versions of models, for concepts and for GWAS alike."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, ClassVar, Protocol

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.errors import FailedPrecondition, Unavailable
from snowsift.runtime.storage.blobs import Blobs
from snowsift.runtime.storage.database import Database


class Stores(Protocol):
    @property
    def database(self) -> Database: ...

    @property
    def blobs(self) -> Blobs: ...


class VersionStore(ABC):
    """A VersionStore keeps one kind of model: a row for each version, and a file that is named by its hash.

    Versions with the same bytes share a file. A subclass names its table, which has the columns `corpus`,
    `version` and `file`, and says how its versions are numbered.
    """

    table: ClassVar[Any]
    folder_name: ClassVar[str]
    lock_name: ClassVar[str]

    def __init__(self, stores: Stores) -> None:
        self._database, self._blobs = stores.database, stores.blobs

    @classmethod
    def folder(cls, corpus: str) -> str:
        return f"corpora/{names.storage_key(corpus)}/{cls.folder_name}"

    @classmethod
    def key(cls, corpus: str, data: bytes) -> str:
        return f"{cls.folder(corpus)}/{_file_name(data)}"

    def lock(self, corpus: str) -> AbstractContextManager[None]:
        """Returns the lock to hold around every change to a corpus's files."""
        return self._database.exclusive(f"{self.lock_name} of {corpus}")

    def is_intact(self, key: str) -> bool:
        data = self._blobs.find(key)
        return data is not None and key.endswith(_file_name(data))

    def read(self, name: str, key: str) -> bytes:
        """Returns the file of the version with that name, or raises MODEL_DAMAGED if it is not as stored."""
        data = self._blobs.find(key)
        if data is None or not key.endswith(_file_name(data)):
            raise FailedPrecondition(self._damage_message(name, key, data is None), reason="MODEL_DAMAGED")
        return data

    @contextmanager
    def storing(self, corpus: str, data: bytes) -> Iterator[str]:
        """Stores a file under the lock, over any damaged copy, and yields its key.

        The file is removed again unless a version refers to it when the block ends.
        """
        key = self.key(corpus, data)
        with self.lock(corpus):
            try:
                self.put(corpus, key, data)
                yield key
            finally:
                # A later sweep finishes what an outage leaves.
                with suppress(Unavailable):
                    self.delete_unused(corpus, [key])

    def put(self, corpus: str, key: str, data: bytes) -> None:
        self._blobs.put(key, data)

    def add(self, session: Session, version: Any) -> None:
        """Adds a row under its model's next number. No number is used twice, even after a deletion."""
        version.version = self._next_number(session, version)
        session.add(version)
        session.flush()

    def delete_unused(self, corpus: str, keys: Iterable[str] = ()) -> None:
        """Deletes those of these files that no version refers to. Hold the `lock`."""
        used = self._database.scalars(sa.select(self.table.file).filter_by(corpus=corpus))
        self._blobs.delete(set(keys) - set(used))

    @abstractmethod
    def _next_number(self, session: Session, version: Any) -> int: ...

    @abstractmethod
    def _damage_message(self, name: str, key: str, is_missing: bool) -> str:
        """Tells the user which file is damaged, and how to mend it."""


def _file_name(data: bytes) -> str:
    return f"{hashlib.sha256(data).hexdigest()}.zip"
