"""This module removes the files that a killed process wrote and that no row came to name."""

import json
import logging
import math
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

from snowsift import names
from snowsift.corpus.orm import Corpus, Document, Revision
from snowsift.errors import SnowsiftError
from snowsift.gwas.orm import Version as GwasModel
from snowsift.runtime.jobs.orm import Job, JobState, Task
from snowsift.runtime.storage.blob_folder import is_partial
from snowsift.runtime.storage.blobs import Blobs
from snowsift.runtime.storage.database import Database
from snowsift.runtime.storage.naming import ResourceName
from snowsift.system import privacy
from snowsift.training.orm import ModelVersion

# A file is written before its row, so beside other writers only one of this age counts as an orphan.
GRACE_SECONDS = 600
SWEEP_SECONDS = 1800
# A store with more files is swept after a crash and once a day, and not by every command.
FEW_FILES = 2000
_DAY_SECONDS = 24 * 3600
_LASTING = re.compile(r"corpora/\w+/(documents/\w+/originals|models|gwasModels)/[^/]+")
_SHARD = re.compile(r"corpora/\w+/documents/\w+/shards/(\w+)-\w+")
_log = logging.getLogger("snowsift")


def sweep(database: Database, blobs: Blobs, before: float) -> int:
    """Removes the orphans that were written before a time. Returns how many files it looked at."""
    # Listed first, so that the rows are at least as new as the files.
    keys = [key for key, written in blobs.files("corpora") if written < before]
    if not keys:
        return 0
    with database.snapshot() as connection:
        orphans = _orphans(connection, keys)
    for key in orphans:
        # A model is named by its content, so the same one may just have been written again.
        if before == math.inf or _is_older(blobs, key, before):
            blobs.delete([key])
    if orphans:
        _log.info("Removed %d files that no record names.", len(orphans))
    return len(keys)


def sweep_at_start(database: Database, blobs: Blobs, stamp: Path) -> None:
    """Sweeps for a process that is the store's only writer, and has not begun to write."""
    with suppress(OSError, SnowsiftError):
        if stamp.exists() and time.time() - stamp.stat().st_mtime < _DAY_SECONDS:
            return
        if sweep(database, blobs, math.inf) > FEW_FILES:
            privacy.make_file(stamp)
            stamp.touch()


def sweep_old(database: Database, blobs: Blobs) -> None:
    """Sweeps beside other writers."""
    sweep(database, blobs, time.time() - GRACE_SECONDS)


def unknown_shards(connection: sa.Connection, keys: Iterable[str]) -> list[str]:
    """Returns the shards of imports that the database never heard of. It is then older than the blobs."""
    known = {*connection.scalars(sa.select(Job.id)), *connection.scalars(sa.select(Revision.key))}
    deleted = _deleted_corpora(connection)
    return [
        key
        for key in keys
        if (revision := shard_revision(key))
        and _job_of(revision) not in known
        and revision not in known
        and _corpus(key) not in deleted
    ]


def shard_revision(key: str) -> str:
    """Returns the key of the revision that a shard belongs to, and nothing for any other file."""
    return match[1] if (match := _SHARD.fullmatch(key)) else ""


def _job_of(revision_key: str) -> str:
    """Returns the id of the job that made a revision. In a batch, a number follows that in the key."""
    return revision_key.partition("_")[0]


def _orphans(connection: sa.Connection, keys: list[str]) -> list[str]:
    corpora = sa.union(sa.select(Corpus.name), sa.select(ResourceName.key).filter_by(parent="corpora"))
    # Where the database is not the one that belongs to the files, they may be all that is left of a record.
    trusted = set(map(names.storage_key, connection.scalars(corpora)))
    trusted -= set(map(_corpus, unknown_shards(connection, keys)))
    deleted, named = _deleted_corpora(connection), _named_files(connection)
    unfinished = sa.select(Job.id).where(Job.state != JobState.DONE)
    revisions = set(connection.scalars(sa.union_all(sa.select(Revision.key), unfinished)))

    def is_orphan(key: str) -> bool:
        if is_partial(key) or _corpus(key) in deleted:
            return True
        if _corpus(key) not in trusted:
            return False
        if revision := shard_revision(key):
            return revision not in revisions
        return bool(_LASTING.fullmatch(key)) and key not in named

    return list(filter(is_orphan, keys))


def _named_files(connection: sa.Connection) -> set[str]:
    columns = (Revision.original, Document.upload["original"].as_string(), ModelVersion.file, GwasModel.file)
    named = {key for column in columns for key in connection.scalars(sa.select(column))}
    for plans in (sa.select(Task.arguments), sa.select(Job.clean_up).where(Job.state != JobState.DONE)):
        for plan in connection.scalars(plans):
            named.update(re.findall('"(corpora/[^"]+)"', json.dumps(plan)))
    return named


def _deleted_corpora(connection: sa.Connection) -> set[str]:
    # `doctor` can come before the upgrade that makes this table.
    if not sa.inspect(connection).has_table(ResourceName.__tablename__):
        return set()
    deleted = sa.select(ResourceName.key).filter_by(parent="corpora", name=None)
    return set(map(names.storage_key, connection.scalars(deleted)))


def _corpus(key: str) -> str:
    return key.split("/")[1]


def _is_older(blobs: Blobs, key: str, before: float) -> bool:
    return any(listed == key and written < before for listed, written in blobs.files(key.rpartition("/")[0]))
