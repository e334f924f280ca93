"""Transactions on SQLite or PostgreSQL."""

import hashlib
import sqlite3
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any, ClassVar, TypeVar, cast

import filelock
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import DeclarativeBase, Session

from snowsift.common.errors import InvalidArgument, Unavailable

T = TypeVar("T")

# A writer in another process cannot wake a waiter here, so a waiter looks again this often.
POLL_SECONDS = 0.25
BATCH = 1000
# Compared by code point on both databases, so that lists come in one order.
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
# SQLite numbers rows by itself only for a key of type INTEGER, which has 64 bits there.
INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


class Table(DeclarativeBase):
    """The base of every table. Times are seconds since 1970, UTC."""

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


class Database:
    def __init__(self, url: str | sa.URL) -> None:
        self.engine = _engine(url)
        self._is_sqlite = self.engine.dialect.name == "sqlite"
        # SQLite makes a second writer sleep and retry. A lock hands over at once.
        self._writer: AbstractContextManager[Any] = threading.Lock() if self._is_sqlite else nullcontext()
        self._news = threading.Condition()
        self._counts: dict[str, int] = defaultdict(int)

    @contextmanager
    def read(self) -> Iterator[Session]:
        with _translated(), Session(self.engine, expire_on_commit=False) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction that is on disk when the block ends. Make no network call inside it."""
        with self._writer, self.read() as session, session.begin():
            session.connection(execution_options={"snowsift_write": True})
            yield session
        for action in session.info.get("after_commit", ()):
            action()

    @contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """Every query sees the tables as the first one did."""
        with _translated(), self.engine.connect() as connection:
            yield (
                connection
                if self._is_sqlite
                else connection.execution_options(isolation_level="REPEATABLE READ")
            )

    @contextmanager
    def exclusive(self, name: str) -> Iterator[None]:
        """A lock across processes, which is freed when its holder dies."""
        digest = hashlib.sha256(name.encode()).digest()[:8]
        if self._is_sqlite:
            with filelock.FileLock(f"{self.engine.url.database}-{digest.hex()}.lock"):
                yield
        else:
            with self.read() as session:
                session.execute(sa.select(sa.func.pg_advisory_xact_lock(int.from_bytes(digest, signed=True))))
                yield

    def announce(self, session: Session, topic: str) -> None:
        """Wakes this process's watchers of a topic once the transaction commits."""

        def wake() -> None:
            with self._news:
                self._counts[topic] += 1
                self._news.notify_all()

        after_commit(session, wake)

    def moment(self, topic: str) -> tuple[int, int]:
        """Changes with each announcement and each poll, so that watchers can share one look."""
        return self._counts[topic], int(time.monotonic() / POLL_SECONDS)

    def watch(self, topic: str, look: Callable[[], T | None], while_: Callable[[], bool]) -> T | None:
        """What `look` returns, as soon as that is not None, or None once `while_` is false."""
        while True:
            seen = self._counts[topic]
            if (found := look()) is not None or not while_():
                return found
            with self._news:
                self._news.wait_for(lambda: self._counts[topic] != seen, POLL_SECONDS)  # noqa: B023


def after_commit(session: Session, action: Callable[[], None]) -> None:
    session.info.setdefault("after_commit", []).append(action)


def insert_missing(session: Session, table: type[Table], rows: Sequence[dict[str, Any]]) -> None:
    """Inserts the rows that would break no unique constraint."""
    if rows:
        session.connection().execute(_inserting(session.get_bind().dialect.name, table, False), rows)


def insert_or_replace(session: Session, table: type[Table], rows: Sequence[dict[str, Any]]) -> None:
    """Writes whole rows, over any that have the same primary key."""
    if rows:
        session.connection().execute(_inserting(session.get_bind().dialect.name, table, True), rows)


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
    """Slices short enough for one statement or one message."""
    return (items[start : start + size] for start in range(0, len(items), size))


def _engine(url: str | sa.URL) -> sa.Engine:
    try:
        url = sa.make_url(url)
    except sa.exc.ArgumentError:
        url = sa.URL.create("unknown")
    # Parameters hold document text, and would otherwise be quoted in errors.
    common: dict[str, Any] = {"hide_parameters": True, "pool_timeout": 10}
    if url.get_backend_name() == "sqlite" and url.database:
        engine = sa.create_engine(url, connect_args={"timeout": 60}, max_overflow=-1, **common)
        sa.event.listen(engine, "connect", _configure_sqlite)
        sa.event.listen(engine, "begin", _begin_sqlite)
        return engine
    if url.get_backend_name() in ("postgresql", "postgres"):
        return sa.create_engine(
            url.set(drivername="postgresql+psycopg"),
            connect_args={"connect_timeout": 3, "tcp_user_timeout": 10_000},
            pool_pre_ping=True,
            max_overflow=20,
            **common,
        )
    raise InvalidArgument("SNOWSIFT_DATABASE_URL must be sqlite:///FILE or postgresql://HOST/DATABASE.")


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin_sqlite(connection: sa.Connection) -> None:
    # A transaction that starts as a reader fails, without waiting, if it then writes behind another writer.
    writes = connection.get_execution_options().get("snowsift_write")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError) as error:
        raise Unavailable("The database cannot be reached, or is busy or full.") from error
