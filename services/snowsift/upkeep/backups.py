"""A backup is a folder: the records as SQLite, the blobs, and a manifest, whatever stores they came from."""

import hashlib
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
from pydantic import BaseModel, ValidationError

from snowsift.app import Parts
from snowsift.common import names
from snowsift.common.errors import FailedPrecondition, InvalidArgument, NotFound
from snowsift.common.runtime import schema, shards
from snowsift.common.runtime.access import tables as access
from snowsift.common.runtime.blobs import Blobs
from snowsift.common.runtime.database import BATCH, Database, Table, insert_missing
from snowsift.corpus.tables import Corpus, Document, Revision
from snowsift.gwas.tables import Version as GwasModel
from snowsift.training.tables import Model

T = TypeVar("T")
Progress = Callable[[str, int, int], None]
FORMAT = 1
MANIFEST, RECORDS, BLOBS = "manifest.json", "records.db", "blobs"
# A new installation has its first admin already, so these join what is there.
_JOINED: dict[str, type[Table]] = {
    each.__tablename__: each for each in (access.Token, access.Grant, access.Entry)
}
_AT_ONCE = 8
# A revision's text can have 64 MiB.
_FEW_ROWS = {"revision_texts": 10, "gwas_entries": 10, "tasks": 10}


class _Versions(BaseModel):
    format: int
    revision: str = ""


class Manifest(_Versions):
    time: str
    document_count: int
    missing_originals: int
    """Of documents that were deleted while the backup ran."""
    lost_files: int
    """Originals and models that the database names, and that the blob store did not have."""
    sha256: dict[str, str]
    """Of every file, by its path in the folder."""


def back_up(parts: Parts, folder: Path, progress: Progress) -> Manifest:
    """The services can go on running. The store is not upgraded, so this can come before an upgrade."""
    revision = schema.revision(parts.unmigrated)
    schema.check(revision)
    if revision is None:
        raise FailedPrecondition(
            "There is no store here to back up. Check SNOWSIFT_HOME or SNOWSIFT_DATABASE_URL."
        )
    with _file_errors(folder):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InvalidArgument(f"{folder} is not empty. Give a new folder for each backup.")
        time = datetime.now(UTC).isoformat(timespec="seconds")
        with parts.unmigrated.snapshot() as source:
            documents = source.execute(sa.select(Corpus.name, Document.sender_id).join(Document))
            held = {shards.document_folder(*row) for row in documents}
            # A blob is written before its row, so all that the snapshot names is listed.
            keys = [key for key in parts.blobs.keys("corpora") if _is_kept(key, held)]
            copy = Blobs((folder / BLOBS).absolute().as_uri())
            copied = _each(lambda key: _copied(parts.blobs, copy, key), keys, "Copying files", progress)
            missing = _lasting_files(source) - set(copied)
            with _opened(folder / RECORDS, revision) as records, records.write() as session:
                _copy_rows(source, session.connection(), progress)
        with parts.unmigrated.snapshot() as now:
            lost = missing & _lasting_files(now)
        paths = [RECORDS, *(f"{BLOBS}/{key}" for key in copied if key)]
        digests = _each(lambda path: _digest(folder / path), paths, "Summing", progress)
        manifest = Manifest(
            format=FORMAT,
            revision=revision,
            time=time,
            document_count=len(held),
            missing_originals=len(missing - lost),
            lost_files=len(lost),
            sha256=dict(zip(paths, digests, strict=True)),
        )
        # Last, so that a folder without it is known to be unfinished.
        Blobs(folder.absolute().as_uri()).put(MANIFEST, manifest.model_dump_json(indent=1).encode())
    return manifest


def restore(parts: Parts, folder: Path, progress: Progress) -> Manifest:
    """Into empty stores. The rows go in last and in one transaction, so a failed restore can be repeated."""
    manifest = _verified(folder, progress)
    with parts.database.read() as session:
        _check_empty(session.connection())
    source = Blobs((folder / BLOBS).absolute().as_uri())
    keys = [path.removeprefix(f"{BLOBS}/") for path in manifest.sha256 if path != RECORDS]
    _each(lambda key: source.copy_to(parts.blobs, key), keys, "Copying files", progress)
    with _file_errors(folder), _current(folder / RECORDS, manifest.revision) as records:
        # A search server may still hold the index of an earlier store. The next search builds it anew.
        for corpus in records.scalars(sa.select(Corpus.name)).all():
            parts.index.drop(names.storage_key(corpus))
        with parts.database.exclusive("restore"), parts.database.write() as session:
            target = session.connection()
            _check_empty(target)
            _copy_rows(
                records, target, progress, lambda name, rows: insert_missing(session, _JOINED[name], rows)
            )
            _keep_revoked(records, target)
            _advance_counters(target)
    return manifest


def _lasting_files(connection: sa.Connection) -> set[str]:
    columns = (Revision.original, Model.file, GwasModel.file)
    return {key for column in columns for key in connection.scalars(sa.select(column)) if key}


def _keep_revoked(source: sa.Connection, target: sa.Connection) -> None:
    """The new installation may have made its first admin from a secret that the old one had revoked."""
    token = access.Token
    revoked = sa.select(token.digest, token.revoke_time).where(
        token.revoke_time.is_not(None), token.origin == ""
    )
    for digest, time in source.execute(revoked).all():
        target.execute(sa.update(token).filter_by(digest=digest).values(revoke_time=time))


def _verified(folder: Path, progress: Progress) -> Manifest:
    try:
        text = (folder / MANIFEST).read_bytes()
        versions = _Versions.model_validate_json(text)
        schema.check(versions.revision if versions.format <= FORMAT else f"{versions.format}.0", "backup")
        manifest = Manifest.model_validate_json(text)
    except (OSError, ValidationError):
        raise InvalidArgument(
            f"{folder} is not a finished backup: {MANIFEST} is missing or damaged."
        ) from None

    def verify(path: str) -> None:
        with suppress(OSError):
            if _digest(folder / path) == manifest.sha256.get(path):
                return
        raise InvalidArgument(
            f"The backup is damaged: {path} is missing or has changed. Nothing was restored."
        )

    _each(verify, list({RECORDS, *manifest.sha256}), "Checking", progress)
    return manifest


def _check_empty(connection: sa.Connection) -> None:
    for table in Table.metadata.sorted_tables:
        if table.name not in _JOINED and connection.scalar(sa.select(sa.exists().select_from(table))):
            raise FailedPrecondition(
                "This store is in use. Restore into a new SNOWSIFT_HOME, or an empty database and bucket."
            )


def _copy_rows(
    source: sa.Connection,
    target: sa.Connection,
    progress: Progress,
    join: Callable[[str, list[dict[str, Any]]], None] | None = None,
) -> None:
    """The tables are read from the databases and not from the code, since they may be an older release's."""
    theirs, ours = sa.MetaData(), sa.MetaData()
    theirs.reflect(source)
    ours.reflect(target)
    tables = [
        each for each in ours.sorted_tables if each.name in theirs.tables and each.name != "alembic_version"
    ]
    for done, table in enumerate(tables):
        progress("Copying tables", done, len(tables))
        query = (
            theirs.tables[table.name].select().execution_options(yield_per=_FEW_ROWS.get(table.name, BATCH))
        )
        for some in source.execute(query).mappings().partitions():
            rows = list(map(dict, some))
            if join and table.name in _JOINED:
                join(table.name, rows)
            else:
                target.execute(table.insert(), rows)


def _advance_counters(connection: sa.Connection) -> None:
    """SQLite numbers on from a table's highest id. PostgreSQL must be told."""
    for table in Table.metadata.sorted_tables if connection.dialect.name == "postgresql" else ():
        if (column := table.autoincrement_column) is not None:
            sequence = sa.func.pg_get_serial_sequence(table.name, column.name)
            connection.execute(sa.select(sa.func.setval(sequence, sa.func.max(column))))


@contextmanager
def _opened(path: Path, revision: str = "head") -> Iterator[Database]:
    database = Database(sa.URL.create("sqlite", database=str(path)))
    try:
        schema.migrate(database, revision)
        yield database
    finally:
        database.engine.dispose()
        for lock in path.parent.glob(f"{path.name}-*.lock"):
            lock.unlink()


@contextmanager
def _current(path: Path, revision: str) -> Iterator[sa.Connection]:
    """The backup's records in this release's tables. The backup itself is only read."""
    with tempfile.TemporaryDirectory() as scratch:
        if revision != schema.revisions()[-1]:
            path = Path(shutil.copyfile(path, Path(scratch, RECORDS)))
            with _opened(path):
                pass
        url = sa.URL.create(
            "sqlite", database=path.absolute().as_uri(), query={"uri": "true", "immutable": "1"}
        )
        with sa.create_engine(url, poolclass=sa.NullPool, hide_parameters=True).connect() as connection:
            yield connection


def _is_kept(key: str, document_folders: set[str]) -> bool:
    """Not the files of a document that is deleted, or that came after the snapshot."""
    parts = key.split("/")
    return parts[2:3] != ["documents"] or "/".join(parts[:4]) in document_folders


def _copied(source: Blobs, target: Blobs, key: str) -> str:
    """The key, or nothing if its blob has gone meanwhile."""
    with suppress(NotFound):
        source.copy_to(target, key)
        return key
    return ""


def _each(action: Callable[[str], T], items: Sequence[str], doing: str, progress: Progress) -> list[T]:
    results = []
    with ThreadPoolExecutor(_AT_ONCE) as threads:
        for result in threads.map(action, items):
            results.append(result)
            progress(doing, len(results), len(items))
    return results


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def _file_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FailedPrecondition(f"{folder}: {error.strerror}.") from None
