"""This module keeps a store that has lost its database from being opened as a new one."""

from contextlib import suppress

from snowsift.errors import FailedPrecondition, SnowsiftError
from snowsift.runtime.settings import Settings
from snowsift.runtime.storage import schema
from snowsift.runtime.storage.blobs import Blobs
from snowsift.runtime.storage.database import Database

LOST = "DATABASE_LOST"


def refuse_lost_database(database: Database, settings: Settings) -> None:
    """Raises an error if the database has no tables, though the blob store has a corpus's files."""
    # The second look is for a new store, which another process may have set up and filled meanwhile.
    if _is_blank(database) and _has_files(settings) and _is_blank(database):
        which = f"The database {database.file}" if database.file else "The database at SNOWSIFT_DATABASE_URL"
        state = "missing" if database.file and not database.file.exists() else "empty"
        raise FailedPrecondition(
            f"{which} is {state}, but the blob store holds files, so this is not a new store. Put the "
            "database back, or run `snowsift restore` with the latest backup. To start anew, use another "
            "SNOWSIFT_HOME or blob store.",
            reason=LOST,
        )


def _is_blank(database: Database) -> bool:
    # Opening such a file would write to it, and would throw away a write-ahead log beside it.
    if database.file and not (database.file.exists() and database.file.stat().st_size):
        return True
    return schema.revision(database) is None


def _has_files(settings: Settings) -> bool:
    folder = settings.home / "blobs"
    # A new cluster's bucket can come up after its database.
    with suppress(SnowsiftError):
        if settings.blob_url or folder.is_dir():
            return any(Blobs(settings.blob_url or folder.as_uri()).files("corpora"))
    return False
