"""These helpers open SQLite files in private, write many rows, erase deleted ones, and recognise damage."""

import glob
import re
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, cast
from weakref import WeakSet

import sqlalchemy as sa

from snowsift.system import privacy

_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_DAMAGE_MESSAGES = ("Could not decode to UTF-8", "no such table", "unsupported file format")
_INSERT = re.compile(r"(INSERT [^?]* VALUES )(\([?, ]+\))([^?]*)")
_ROWS_AT_ONCE = 200


class Connection(sqlite3.Connection):
    """A Connection knows its cursors, since one with unread rows outlasts its transaction.

    Until that is closed, later queries on the connection see the old rows, and no write can begin.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._cursors = WeakSet[sqlite3.Cursor]()

    def cursor(self, *arguments: Any) -> Any:
        self._cursors.add(made := super().cursor(*arguments))
        return made

    def close_cursors(self) -> None:
        for cursor in list(self._cursors):
            cursor.close()


def engine(url: sa.URL, **options: Any) -> sa.Engine:
    path = Path(url.database or "")
    # A new connection must parse every table's definition, and each statement, again.
    pool: dict[str, Any] = {"pool_size": 16, "max_overflow": -1, "pool_use_lifo": True}
    made = sa.create_engine(url, connect_args={"timeout": 60, "factory": Connection}, **pool, **options)
    restrict(path)
    sa.event.listen(made, "do_connect", partial(_create, path))
    sa.event.listen(made, "connect", configure)
    sa.event.listen(made, "begin", _begin)
    sa.event.listen(made, "reset", lambda connection, *_: connection.close_cursors())
    sa.event.listen(made, "do_executemany", insert_together)
    return made


def _create(path: Path, *_: object) -> None:
    # SQLite itself says what is wrong with a path that cannot be made.
    with suppress(OSError):
        privacy.make_file(path)


def configure(connection: sqlite3.Connection, *_: object) -> None:
    connection.isolation_level = None
    try:
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
            connection.execute(f"PRAGMA {pragma}")
    except UnicodeDecodeError:
        # SQLite's message quotes the damaged definition of a table.
        raise sqlite3.DatabaseError("unsupported file format") from None


def _begin(connection: sa.Connection) -> None:
    # A transaction that starts as a reader fails, without waiting, if it then writes behind another writer.
    writes = connection.get_execution_options().get("snowsift_write")
    raw(connection).execute("BEGIN IMMEDIATE" if writes else "BEGIN")


def raw(connection: sa.Connection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, connection.connection.driver_connection)


def insert_together(
    cursor: sqlite3.Cursor, statement: str, rows: Sequence[Sequence[object]], *_: object
) -> bool:
    """Runs an insert with many rows in each statement, and returns False for any other statement.

    `executemany` hands the GIL to another thread for each row, and all that while the writer keeps its lock.
    """
    if not (parts := _INSERT.fullmatch(statement)):
        return False
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        some = rows[start : start + _ROWS_AT_ONCE]
        cursor.execute(
            f"{parts[1]}{', '.join([parts[2]] * len(some))}{parts[3]}", list(chain.from_iterable(some))
        )
    return True


def restrict(path: Path) -> None:
    """Makes a database's files private. SQLite gives later logs and journals the mode of the main file."""
    for file in (path, *path.parent.glob(f"{glob.escape(path.name)}-*")):
        privacy.restrict(file)


def is_damage(error: BaseException | None) -> bool:
    """Returns whether an error means that the file is damaged, so that trying again cannot help."""
    return isinstance(error, sqlite3.DatabaseError) and (
        getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE_CODES
        or str(error).startswith(_DAMAGE_MESSAGES)
    )


def rewrite(connection: sqlite3.Connection) -> None:
    """Writes every page anew, into the write-ahead log.

    `secure_delete` overwrites a deleted row, but not the copies that were left in the unused parts of pages
    when the row was moved between them.
    """
    # The working copy goes to a file that has no name, and not to memory.
    connection.execute("PRAGMA temp_store = FILE")
    connection.execute("VACUUM")


def empty_log(connection: sqlite3.Connection) -> bool:
    """Moves the write-ahead log into the main file and cuts it off. Returns False if a reader prevents it."""
    busy, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    return not busy


def is_sound(connection: sqlite3.Connection) -> bool:
    """Reads every page, and checks the tables against their indexes."""
    return connection.execute("PRAGMA integrity_check(1)").fetchall() == [("ok",)]
