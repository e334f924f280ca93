"""This module runs transactions on SQLite or PostgreSQL."""

import hashlib
import sqlite3
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import cache, partial
from operator import itemgetter
from pathlib import Path
from typing import Any, ClassVar, TypeVar, cast

import filelock
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from snowsift.errors import FailedPrecondition, InvalidArgument, Unavailable
from snowsift.runtime.storage import postgres
from snowsift.runtime.storage import sqlite as sqlite_files
from snowsift.system import priority, privacy

T = TypeVar("T")

# A writer in another process cannot wake a waiter here, so a waiter looks again this often.
POLL_SECONDS = 0.25
BATCH = 1000
_FEW_ROWS = 20
DAMAGED = "DATABASE_DAMAGED"
# A direct deletion waits this long for readers to let go of the deleted rows.
PURGE_SECONDS = 10
# Compared by code point on both databases, so that lists come in one order.
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
# SQLite numbers rows by itself only for a key of type INTEGER, which has 64 bits there.
INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_OUTAGES = (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError, sqlite3.OperationalError)


class Table(DeclarativeBase):
    """Table is the base of every table. Times are seconds since 1970, UTC."""

    type_annotation_map: ClassVar = {
        str: TEXT,
        int: INTEGER,
        float: sa.Double(),
        dict[str, Any]: sa.JSON(),
        list[Any]: sa.JSON(),
    }
    metadata = sa.MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )


class Purge(Table):
    """A Purge is a deletion whose rows may still be somewhere in SQLite's files."""

    __tablename__ = "purges"

    id: Mapped[int] = mapped_column(primary_key=True)
    rewritten: Mapped[bool] = mapped_column(default=False)
    """Once the file is rewritten, all that is left is to empty the write-ahead log."""


class Database:
    def __init__(self, url: str | sa.URL) -> None:
        self.engine = _engine(url)
        self._is_sqlite = self.engine.dialect.name == "sqlite"
        self.file = Path(self.engine.url.database or "") if self._is_sqlite else None
        self.is_damaged = False
        """This is set once some query of this process has met damage."""
        # SQLite makes a second writer sleep and retry. A lock hands over at once.
        self._writer: AbstractContextManager[Any] = priority.Lock() if self._is_sqlite else nullcontext()
        self._news: dict[str, threading.Condition] = {}
        self._counts: dict[str, int] = defaultdict(int)

    @contextmanager
    def read(self) -> Iterator[Session]:
        with self._translated(), Session(self.engine, expire_on_commit=False) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """Gives a transaction that is on disk when the block ends. Make no network call inside it."""
        with self._writer, self.read() as session, session.begin():
            session.connection(execution_options={"snowsift_write": True})
            yield session
        for action in session.info.get("after_commit", ()):
            action()

    def scalars(self, query: sa.Select[T]) -> Sequence[T]:
        """Returns the rows of a query that needs no transaction around it."""
        with self.read() as session:
            return session.scalars(query).all()

    def scalar(self, query: sa.Select[T], parameters: dict[str, Any] | None = None) -> T | None:
        """Returns the first row of a query that needs no transaction around it."""
        with self.read() as session:
            return session.scalar(query, parameters)

    def get(self, table: type[T], key: object) -> T | None:
        with self.read() as session:
            return session.get(table, key)

    def execute(self, statement: sa.Executable) -> None:
        """Carries out one change, in a transaction of its own."""
        with self.write() as session:
            session.execute(statement)

    @contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """Gives a connection on which every query sees the tables as the first one did."""
        with self._translated(), self.engine.connect() as connection:
            if not self._is_sqlite:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def exclusive(self, name: str) -> Iterator[None]:
        """Holds a lock across processes, which is freed when its holder dies."""
        digest = hashlib.sha256(name.encode()).digest()[:8]
        if self._is_sqlite:
            with filelock.FileLock(f"{self.file}-{digest.hex()}.lock", mode=privacy.FILE_MODE):
                yield
        else:
            with self.read() as session:
                session.execute(sa.select(sa.func.pg_advisory_xact_lock(int.from_bytes(digest, signed=True))))
                yield

    def purge_after(self, session: Session, *, wait: bool = True) -> None:
        """Has the rows that this transaction deletes erased from SQLite's files, also after a crash.

        With `wait`, that is done when the transaction's block ends. PostgreSQL keeps to its own vacuum.
        """
        if self._is_sqlite:
            session.add(Purge())
            if wait:
                after_commit(session, partial(self.purge, PURGE_SECONDS))

    def purge(self, seconds: float = 0) -> None:
        """Carries out what `purge_after` has asked for. Deletions that wait together share the work."""
        if not self._is_sqlite or not self.scalars(sa.select(Purge)):
            return
        deadline = time.monotonic() + seconds
        with self.exclusive("purge"):
            if not (asked := self.scalars(sa.select(Purge))):
                return
            covered = Purge.id <= max(purge.id for purge in asked)
            if not all(purge.rewritten for purge in asked):
                with self._alone(60) as connection:
                    sqlite_files.rewrite(connection)
                self.execute(sa.update(Purge).where(covered).values(rewritten=True))
            while not self._empty_log():
                if time.monotonic() > deadline:
                    raise Unavailable(
                        "The deleted text is erased from the database's files as soon as a backup or "
                        "another long reader has ended."
                    )
                time.sleep(POLL_SECONDS)
            self.execute(sa.delete(Purge).where(covered))

    def verify(self) -> None:
        """Reads the whole of an SQLite file, and raises an error if it is damaged."""
        if self._is_sqlite:
            with self.snapshot() as connection:
                if not sqlite_files.is_sound(sqlite_files.raw(connection)):
                    raise self.damage()

    def damage(self) -> FailedPrecondition:
        return FailedPrecondition(
            f"The database {self.file} is damaged. Keep a copy of it, and restore the latest backup into a "
            "new SNOWSIFT_HOME with `snowsift restore`.",
            reason=DAMAGED,
        )

    def announce(self, session: Session, topic: str) -> None:
        """Wakes this process's watchers of a topic once the transaction commits."""

        def wake() -> None:
            with (news := self._news.setdefault(topic, threading.Condition())):
                self._counts[topic] += 1
                news.notify_all()

        after_commit(session, wake)

    def moment(self, topic: str) -> tuple[int, int]:
        """Returns a value that changes with each announcement and poll, so that readers can cache by it."""
        return self._counts[topic], int(time.monotonic() / POLL_SECONDS)

    def watch(self, topic: str, look: Callable[[], T | None], while_: Callable[[], bool]) -> T | None:
        """Returns what `look` returns, as soon as that is not None, or None once `while_` is false."""
        while True:
            seen = self._counts[topic]
            if (result := look()) is not None or not while_():
                return result
            with (news := self._news.setdefault(topic, threading.Condition())):
                news.wait_for(lambda: self._counts[topic] != seen, POLL_SECONDS)  # noqa: B023

    def _empty_log(self) -> bool:
        # Writers stand still while this waits for readers, so it does not wait long.
        with self._alone(0.5) as connection:
            return sqlite_files.empty_log(connection)

    @contextmanager
    def _alone(self, busy_seconds: float) -> Iterator[sqlite3.Connection]:
        """Gives a connection outside any transaction, while this process's writers wait."""
        with self._writer, self._translated(), closing(sqlite3.connect(str(self.file), busy_seconds)) as raw:
            sqlite_files.configure(raw)
            yield raw

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, sa.exc.TimeoutError, sqlite3.Error) as error:
            if self._is_sqlite and sqlite_files.is_damage(getattr(error, "orig", error)):
                self.is_damaged = True
                raise self.damage() from None
            if not self._is_sqlite and (outage := postgres.outage(error)):
                raise outage from None
            if isinstance(error, _OUTAGES):
                raise Unavailable("The database cannot be reached, or is busy or full.") from error
            raise


Reader = Session | Database
"""A function that makes one query takes a Reader, so that its caller need not open a session for it."""


def after_commit(session: Session, action: Callable[[], None]) -> None:
    session.info.setdefault("after_commit", []).append(action)


def insert_missing(session: Session, table: type[Table] | sa.Table, rows: Sequence[dict[str, Any]]) -> None:
    """Inserts the rows that would break no unique constraint."""
    _insert(session, table, rows, replace=False)


def insert_or_replace(session: Session, table: type[Table], rows: Sequence[dict[str, Any]]) -> None:
    """Writes whole rows, over any that have the same primary key."""
    _insert(session, table, rows, replace=True)


def _insert(session: Session, table: Any, rows: Sequence[dict[str, Any]], *, replace: bool) -> None:
    connection, dialect = session.connection(), session.get_bind().dialect.name
    if (
        len(rows) > _FEW_ROWS
        and dialect == "sqlite"
        and (plain := _plain_insert(table, replace, tuple(rows[0])))
    ):
        connection.exec_driver_sql(plain[0], list(map(plain[1], rows)))
    elif rows:
        connection.execute(_inserting(dialect, table, replace), rows)


@cache
def _plain_insert(table: Any, replace: bool, keys: tuple[str, ...]) -> tuple[str, Callable[..., Any]] | None:
    """Returns SQLite's statement and what picks a row's values, unless those need converting or filling in.

    SQLAlchemy takes longer to look at each value than SQLite takes to store it.
    """
    columns = getattr(table, "__table__", table).c
    if len(keys) < 2 or any(
        isinstance(each.type, sa.JSON) or (each.default and each.name not in keys) for each in columns
    ):
        return None
    compiled = _inserting("sqlite", table, replace).compile(dialect=sqlite.dialect(), column_keys=list(keys))
    return str(compiled), itemgetter(*compiled.positiontup or ())


@cache
def _inserting(dialect: str, table: Any, replace: bool) -> sa.Insert:
    insert = (sqlite if dialect == "sqlite" else postgresql).insert(table)
    if not replace:
        return cast(sa.Insert, insert.on_conflict_do_nothing())
    values = {
        column.name: insert.excluded[column.name] for column in table.__table__.c if not column.primary_key
    }
    return cast(
        sa.Insert, insert.on_conflict_do_update(index_elements=table.__table__.primary_key, set_=values)
    )


def batched(items: Sequence[T], size: int = BATCH) -> Iterator[Sequence[T]]:
    """Yields slices short enough for one statement or one message."""
    return (items[start : start + size] for start in range(0, len(items), size))


def batched_by_size(
    items: Iterable[T], size_of: Callable[[T], int], size: int, most_items: int = BATCH
) -> Iterator[list[T]]:
    """Yields lists of the items. A list ends once their sizes add up to `size`, or it has `most_items`."""
    batch, total = [], 0
    for item in items:
        batch.append(item)
        total += size_of(item)
        if total >= size or len(batch) == most_items:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def _engine(url: str | sa.URL) -> sa.Engine:
    try:
        url = postgres.parsed_url(url)
    except (sa.exc.ArgumentError, ValueError):
        url = sa.URL.create("unknown")
    # Parameters hold document text, and would otherwise be quoted in errors.
    common: dict[str, Any] = {"hide_parameters": True, "pool_timeout": 10}
    if url.get_backend_name() == "sqlite" and url.database:
        return sqlite_files.engine(url, **common)
    if url.get_backend_name() in ("postgresql", "postgres"):
        return postgres.engine(url, **common)
    raise InvalidArgument("SNOWSIFT_DATABASE_URL must be sqlite:///FILE or postgresql://HOST/DATABASE.")
