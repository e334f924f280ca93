"""A backup is a folder: the records as SQLite, the blobs, and a manifest, whatever stores they came from."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path

import sqlalchemy as sa
from pydantic import BaseModel, ValidationError
from sqlalchemy.orm import Session

from snowsift.corpus import catalog
from snowsift.corpus.orm import Corpus, Document
from snowsift.corpus_access import shards
from snowsift.dependencies import Dependencies
from snowsift.errors import FailedPrecondition, InvalidArgument, os_errors_as
from snowsift.inference import cursors
from snowsift.inference.outbound import subscriptions
from snowsift.inventory import files, opening
from snowsift.runtime.access import orm as access
from snowsift.runtime.storage import schema
from snowsift.runtime.storage.database import BATCH, Database, Purge, Table, insert_missing
from snowsift.system import privacy
from snowsift.system.scratch import scratch_folder
from snowsift.upkeep import backup_files, encryption
from snowsift.upkeep.backup_files import BLOBS, MANIFEST, RECORDS, PlainFiles, Progress

FORMAT = 1
# A new installation has its first admin already, so these join what is there.
_JOINED = [row.__tablename__ for row in (access.Token, access.Grant, access.AccessRecord, access.OidcAccount)]
_NAMED_AT_MOST = 20
_NOT_COPIED = ("alembic_version", Purge.__tablename__)
# A revision's text can have 64 MiB.
_FEW_ROWS = {"revision_texts": 10, "gwas_entries": 10, "tasks": 10}


class _Versions(BaseModel):
    format: int
    revision: str = ""


class Manifest(_Versions):
    time: str
    document_count: int
    missing_originals: int
    """These originals belong to documents that were deleted while the backup ran."""
    lost_files: int
    """These originals and models are named in the database, but the blob store did not have them."""
    faults: list[str] = []
    """Each fault is a sentence on an original, a model or a filter that was damaged or missing."""
    sha256: dict[str, str]
    """This holds the hash of every file, by its path in the folder."""


def back_up(
    stores: Dependencies, folder: Path, progress: Progress, encrypt_to: Sequence[str] = ()
) -> Manifest:
    """Writes a backup while the services go on. It does not upgrade the store, so it can precede that."""
    recipients = encryption.recipients(encrypt_to)
    opening.refuse_lost_database(stores.unmigrated, stores.settings)
    revision = schema.revision(stores.unmigrated)
    schema.check(revision)
    if revision is None:
        raise FailedPrecondition(
            "There is no store here to back up. Check SNOWSIFT_HOME or SNOWSIFT_DATABASE_URL."
        )
    with os_errors_as(FailedPrecondition, str(folder)), ExitStack() as stack:
        folder.mkdir(privacy.FOLDER_MODE, parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InvalidArgument(f"{folder} is not empty. Give a new folder for each backup.")
        privacy.restrict(folder)
        backup = stack.enter_context(backup_files.writing(folder, recipients, progress))
        time = datetime.now(UTC).isoformat(timespec="seconds")
        with stores.unmigrated.snapshot() as source:
            documents = source.execute(sa.select(Corpus.name, Document.sender_id).join(Document))
            held = {shards.document_folder(*row) for row in documents}
            # A blob is written before its row, so all that the snapshot names is listed.
            keys = [key for key in stores.blobs.keys("corpora") if _is_kept(key, held)]
            paths = backup.add_blobs(stores.blobs, keys)
            lasting = files.lasting_files(source)
            with _opened(backup.folder / RECORDS, revision) as records, records.write() as session:
                _copy_rows(source, session, progress)
        digests = backup.digests([RECORDS, *paths])
        if len(digests) <= len(paths):
            raise FailedPrecondition(f"A file that was just written to {folder} cannot be read.")
        faults = _faults(lasting, digests, backup)
        with stores.unmigrated.snapshot() as now:
            kept = {file.key for file in files.lasting_files(now)} if faults else set()
        deleted = [file.key for file in faults if file.key not in kept]
        faults = {file: fault for file, fault in faults.items() if file.key in kept}
        manifest = Manifest(
            format=FORMAT,
            revision=revision,
            time=time,
            document_count=len(held),
            missing_originals=len(set(deleted)),
            lost_files=len({file.key for file, fault in faults.items() if fault == files.MISSING}),
            faults=[file.describe(fault) for file, fault in faults.items()],
            sha256=digests,
        )
        backup.finish(manifest.model_dump_json(indent=1).encode())
    return manifest


def restore(
    stores: Dependencies, folder: Path, progress: Progress, *, skip_damaged: bool = False, identity: str = ""
) -> Manifest:
    """Restores a backup into empty stores.

    The rows go in last and in one transaction, so a failed restore can be repeated. The manifest that it
    returns has as its faults the files that `skip_damaged` left out.
    """
    with os_errors_as(FailedPrecondition, str(folder)), ExitStack() as stack:
        backup = stack.enter_context(backup_files.reading(folder, identity, progress))
        manifest = _manifest(backup.folder / MANIFEST, folder)
        digests = backup.digests(manifest.sha256)
        if RECORDS not in digests or digests[RECORDS] != manifest.sha256[RECORDS]:
            raise InvalidArgument(
                f"The backup is damaged: {RECORDS} is missing or has changed. Nothing was restored."
            )
        records = stack.enter_context(_current(backup.folder / RECORDS, manifest.revision))
        keys, faults = _restorable(backup, manifest, digests, records)
        if faults and not skip_damaged:
            raise InvalidArgument(
                f"The backup is damaged, and nothing was restored. {listed(faults)} "
                "Use another backup, or add --skip-damaged to restore all that is sound."
            )
        # The blob store may hold the files of a database that was lost.
        schema.migrate(stores.unmigrated)
        with stores.database.read() as session:
            _check_empty(session.connection())
        backup.restore_blobs(keys, stores.blobs)
        corpora = dict(records.execute(sa.select(Corpus.name, Corpus.index_salt)).all())
        # A search server may still hold the index of an earlier store.
        for corpus, salt in corpora.items():
            stores.index.drop(catalog.index_key(corpus, salt))
        with stores.database.exclusive("restore"), stores.database.write() as session:
            target = session.connection()
            _check_empty(target)
            _copy_rows(records, session, progress)
            # The store that was backed up may go on, beside this one and on the same search server.
            target.execute(sa.update(Corpus).values(index_salt=catalog.new_salt()))
            _keep_revoked(records, target)
            _advance_counters(target)
            cursors.skip_used(target)
            subscriptions.pause_restored(target)
    for corpus in corpora:
        stores.indexer.start_rebuild(corpus)
    return manifest.model_copy(update={"faults": faults})


def listed(faults: Sequence[str]) -> str:
    """Returns the first faults, and the number of the others."""
    others = len(faults) - _NAMED_AT_MOST
    return " ".join(faults[:_NAMED_AT_MOST]) + (f" There are {others:,} more." if others > 0 else "")


def _faults(
    lasting: Sequence[files.LastingFile], digests: Mapping[str, str], backup: PlainFiles
) -> dict[files.LastingFile, str]:
    """Compares a backup's files with the hashes that were recorded when they were first stored."""
    blobs = backup.blobs

    def fault(file: files.LastingFile) -> str:
        if file.kind == files.FILTER:
            return file.fault(blobs)
        found = digests.get(f"{BLOBS}/{file.key}")
        return "" if found == file.sha256 else files.DAMAGED if found else files.MISSING

    return {file: found for file in lasting if (found := fault(file))}


def _restorable(
    backup: PlainFiles, manifest: Manifest, digests: Mapping[str, str], records: sa.Connection
) -> tuple[list[str], list[str]]:
    """Returns the keys of the sound blobs, and a sentence for each of the others."""
    faults = _faults(files.lasting_files(records), digests, backup)
    unchanged = {path for path, digest in digests.items() if digest == manifest.sha256[path]}
    if not manifest.lost_files:
        # The only files that this backup never had are those that a deletion took while it ran.
        faults = {file: fault for file, fault in faults.items() if f"{BLOBS}/{file.key}" in manifest.sha256}
    named = {f"{BLOBS}/{file.key}" for file in faults}
    changed = sorted(manifest.sha256.keys() - unchanged - named)
    return (
        [path.removeprefix(f"{BLOBS}/") for path in sorted(unchanged - named - {RECORDS})],
        [
            *(file.describe(fault) for file, fault in faults.items()),
            *(f"{path} is missing or has changed." for path in changed),
        ],
    )


def _keep_revoked(source: sa.Connection, target: sa.Connection) -> None:
    """Revokes again what was revoked, since the new first admin may have been made from such a secret."""
    token = access.Token
    revoked = sa.select(token.digest, token.revoke_time).where(
        token.revoke_time.is_not(None), token.origin == ""
    )
    for digest, time in source.execute(revoked).all():
        target.execute(sa.update(token).filter_by(digest=digest).values(revoke_time=time))


def _manifest(path: Path, folder: Path) -> Manifest:
    try:
        text = path.read_bytes()
        versions = _Versions.model_validate_json(text)
        schema.check(versions.revision if versions.format <= FORMAT else f"{versions.format}.0", "backup")
        return Manifest.model_validate_json(text)
    except (OSError, ValidationError):
        raise InvalidArgument(
            f"{folder} is not a finished backup: {MANIFEST} is missing or damaged."
        ) from None


def _check_empty(connection: sa.Connection) -> None:
    for table in Table.metadata.sorted_tables:
        if table.name not in (*_JOINED, *_NOT_COPIED) and connection.scalar(
            sa.select(sa.exists().select_from(table))
        ):
            raise FailedPrecondition(
                "This store is in use. Restore into a new SNOWSIFT_HOME, or an empty database and bucket."
            )


def _copy_rows(source: sa.Connection, target: Session, progress: Progress) -> None:
    """Copies every table, as the databases define it, since they may be an older release's."""
    theirs, ours = sa.MetaData(), sa.MetaData()
    theirs.reflect(source)
    ours.reflect(target.connection())
    tables = [
        table for table in ours.sorted_tables if table.name in theirs.tables and table.name not in _NOT_COPIED
    ]
    for done, table in enumerate(tables):
        progress("Copying tables", done, len(tables))
        query = (
            theirs.tables[table.name].select().execution_options(yield_per=_FEW_ROWS.get(table.name, BATCH))
        )
        for some in source.execute(query).mappings().partitions():
            rows = list(map(dict, some))
            if table.name in _JOINED:
                insert_missing(target, table, rows)
            else:
                target.connection().execute(table.insert(), rows)


def _advance_counters(connection: sa.Connection) -> None:
    """Tells PostgreSQL to number on from each table's highest id, as SQLite does by itself."""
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
    """Gives the backup's records in this release's tables. The backup itself is only read."""
    with scratch_folder() as scratch:
        if revision != schema.revisions()[-1]:
            path = shutil.copyfile(path, scratch / RECORDS)
            with _opened(path):
                pass
        url = sa.URL.create(
            "sqlite", database=path.absolute().as_uri(), query={"uri": "true", "immutable": "1"}
        )
        with sa.create_engine(url, poolclass=sa.NullPool, hide_parameters=True).connect() as connection:
            yield connection


def _is_kept(key: str, document_folders: set[str]) -> bool:
    """Returns False for the files of a document that is deleted, or that came after the snapshot."""
    parts = key.split("/")
    return parts[2:3] != ["documents"] or "/".join(parts[:4]) in document_folders
