"""Model files in the blob store. A key holds the file's SHA-256, and equal weights share a file."""

import hashlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

import sqlalchemy as sa

from snowsift import names
from snowsift.corpus_access.context import Runtime
from snowsift.errors import FailedPrecondition, NotFound
from snowsift.runtime.storage import naming
from snowsift.training import versions
from snowsift.training.orm import ModelVersion


def key(corpus: str, data: bytes) -> str:
    return f"{_folder(corpus)}/{hashlib.sha256(data).hexdigest()}.zip"


def read(runtime: Runtime, model: ModelVersion) -> bytes:
    """Returns a model's file, and refuses one that is not exactly as it was stored."""
    damage = "missing"
    with suppress(NotFound):
        data, damage = runtime.blobs.get(model.file), "damaged"
        if key(model.corpus, data) == model.file:
            return data
    with runtime.database.read() as session:
        # Fails with NOT_FOUND where the file is gone because the model has just been deleted.
        versions.get(session, model.name)
        title = naming.name_of(session, model.concept)
    raise FailedPrecondition(
        f"The file of model {model.version} of {title} is {damage}. To mend it, import a copy of it "
        f"(snowsift model import {title} FILE) or restore a backup. Or else train a new version, promote "
        "that, and delete this one.",
        reason="MODEL_DAMAGED",
    )


@contextmanager
def stored(runtime: Runtime, corpus: str, data: bytes) -> Iterator[None]:
    """Stores a file, and keeps `delete_unused` from it until the block has added the version that uses it."""
    with _lock(runtime, corpus):
        runtime.blobs.put(key(corpus, data), data)
        yield


def delete_unused(runtime: Runtime, corpus: str) -> None:
    """Deletes the corpus's files that no version uses: after a deletion, or after a crash."""
    with _lock(runtime, corpus):
        with runtime.database.read() as session:
            used = set(session.scalars(sa.select(ModelVersion.file).filter_by(corpus=corpus)))
        runtime.blobs.delete(set(runtime.blobs.keys(_folder(corpus))) - used)


def _lock(runtime: Runtime, corpus: str) -> AbstractContextManager[None]:
    return runtime.database.exclusive(f"model files of {corpus}")


def _folder(corpus: str) -> str:
    return f"corpora/{names.storage_key(corpus)}/models"
