"""This module keeps the embedded index: an SQLite file with an FTS5 table for each corpus."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
from filelock import FileLock

from snowsift.errors import FailedPrecondition, Unavailable
from snowsift.runtime.storage import sqlite as sqlite_files
from snowsift.runtime.storage.database import batched
from snowsift.search.index import (
    Match,
    Matches,
    checked_key,
    indexed_form,
    not_current,
    page_size,
    required_runs,
    weighted_runs,
)
from snowsift.system import privacy
from snowsift.system.priority import giving_way
from snowsift.text import words

VERSION = f"2-{words.VERSION}"

MOST_POSTINGS = 600_000
"""A shortlist reads this many postings, from the heaviest terms on, and a tenth of them for one term."""
_ROWS_A_STEP = 100
_ROWS_AT_ONCE = 200
_BUSY_SECONDS = 30
# The statements here are fixed, so any other error comes from damage, which shows in many ways.
_OUTAGES = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_READONLY,
)
_TABLES = {
    "sentences": "TABLE sentences (row INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, text TEXT NOT NULL)",
    # The terms are kept only as postings, and `ascii` splits them at spaces without changing any.
    "postings": "VIRTUAL TABLE postings USING fts5(terms, content='', tokenize='ascii')",
    "version": "TABLE version (version TEXT NOT NULL)",
}
# Each gives one value, since the GIL is handed over for every row.
_POSTINGS = "SELECT group_concat(rowid) FROM (SELECT rowid FROM postings(?) LIMIT ?)"
_IDS = "SELECT json_group_object('' || row, sentences.id) FROM json_each(?) JOIN sentences ON row = value"
# Texts are read only for the rows of the page. FTS5's rank is minus the score.
_PAGE = """
    SELECT id, text, -page.rank FROM (
        SELECT row, postings.rank AS rank FROM postings JOIN sentences ON row = postings.rowid
        WHERE postings MATCH ? ORDER BY postings.rank, id LIMIT ? OFFSET ?
    ) AS page JOIN sentences USING (row) ORDER BY page.rank, id
"""


class SqliteIndex:
    """An SqliteIndex serves any thread or process. Each call has its own connection, and writers queue."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()
        privacy.restrict(self._folder)
        for path in self._folder.glob("*.sqlite*"):
            privacy.restrict(path)

    def is_current(self, corpus: str) -> bool:
        with suppress(FailedPrecondition), self._current(corpus):
            return True
        return False

    def is_outdated(self, corpus: str) -> bool:
        if self._path(corpus).exists():
            with suppress(FailedPrecondition), self._connect(corpus, "rw") as database:
                return database.execute("SELECT version FROM version").fetchall() not in ([], [(VERSION,)])
        return False

    def is_sound(self, corpus: str) -> bool:
        # FTS5's own check is a statement that writes, though it changes nothing.
        with suppress(FailedPrecondition), self._current(corpus, "BEGIN IMMEDIATE") as database:
            database.execute("INSERT INTO postings (postings) VALUES ('integrity-check')")
            return sqlite_files.is_sound(database)
        return False

    def rebuild(self, corpus: str, batches: Iterable[Mapping[str, str]]) -> None:
        with self._write_lock(corpus):
            if not self.is_sound(corpus):
                self._unlink(corpus)
                privacy.make_file(self._path(corpus))
            with self._connect(corpus, "rwc") as database:
                database.execute("PRAGMA journal_mode = WAL")
                database.execute("BEGIN IMMEDIATE")
                for name, definition in _TABLES.items():
                    database.execute(f"DROP TABLE IF EXISTS {name}")
                    database.execute(f"CREATE {definition}")
                replaced = sum(_add(database, batch) for batch in batches)
                database.execute("INSERT INTO version VALUES (?)", (VERSION,))
                _commit(database, merge=replaced > 0)
                _empty_log(database)

    def apply(self, corpus: str, add: Mapping[str, str], remove: Iterable[str]) -> None:
        gone = list(remove)
        with self._write_lock(corpus), self._current(corpus, "BEGIN IMMEDIATE") as database:
            deleted = sum(_remove(database, sentence) for sentence in gone) + _add(database, add)
            _commit(database, merge=deleted > 0)
            # Also when nothing was left to delete: this may repeat a call that ended before this step.
            if deleted or gone:
                _empty_log(database)

    def purge(self, corpus: str) -> None:
        with self._write_lock(corpus), self._current(corpus) as database:
            database.execute("COMMIT")
            sqlite_files.rewrite(database)
            _empty_log(database)

    def match(self, corpus: str, phrase: str, *, offset: int, limit: int) -> Matches:
        # Terms hold no quote, so inside quotes none of them is syntax.
        query = " AND ".join(f'"{run}"' for run in required_runs(phrase))
        size = page_size(offset, limit)
        with self._current(corpus) as database:
            (total,) = database.execute("SELECT count(*) FROM postings(?)", (query,)).fetchone()
            rows = database.execute(_PAGE, (query, size, offset)).fetchall() if size else []
        return Matches(total, [Match(*row) for row in rows])

    def heaviest(self, corpus: str, terms: Mapping[str, float], *, limit: int) -> list[str]:
        """Adds up the terms' postings itself. FTS5 would rank every sentence that has any of the terms."""
        postings, weights, left = [np.zeros(0, np.int64)], [0.0], MOST_POSTINGS
        with self._current(corpus) as database:
            (size,) = database.execute("SELECT coalesce(max(row), 0) FROM sentences").fetchone()
            for run, weight in weighted_runs(terms):
                if left > 0:
                    (listed,) = database.execute(_POSTINGS, (f'"{run}"', MOST_POSTINGS // 10)).fetchone()
                    postings.append(np.fromstring(listed or "", np.int64, sep=","))
                    weights.append(weight)
                    # For a pair, FTS5 must also step through the postings of its commoner word.
                    left -= len(postings[-1]) + size * (" " in run) // _ROWS_A_STEP
            rows, which = np.unique(np.concatenate(postings), return_inverse=True)
            sums = np.bincount(which, np.repeat(weights, list(map(len, postings))), len(rows))
            best = rows[np.argsort(-sums, kind="stable")[: page_size(0, limit)]].tolist()
            (listed,) = database.execute(_IDS, (json.dumps(best),)).fetchone()
        ids = json.loads(listed)
        return [ids[str(row)] for row in best]

    def containing(self, corpus: str, word: str, *, limit: int) -> list[str]:
        # A word holds neither of LIKE's wildcards.
        query = "SELECT text FROM sentences WHERE text LIKE ? LIMIT ?"
        with self._current(corpus) as database:
            return [text for (text,) in database.execute(query, (f"%{word}%", limit))]

    def drop(self, corpus: str) -> None:
        with self._write_lock(corpus):
            self._unlink(corpus)

    def close(self) -> None:
        """Does nothing, since no connection outlives its call."""

    def _path(self, corpus: str, ending: str = "") -> Path:
        return self._folder / f"{checked_key(corpus)}.sqlite{ending}"

    def _unlink(self, corpus: str) -> None:
        for ending in ("-wal", "-shm", "-journal", ""):
            self._path(corpus, ending).unlink(missing_ok=True)

    def _write_lock(self, corpus: str) -> FileLock:
        privacy.make_folder(self._folder)
        return FileLock(self._path(corpus, ".lock"), mode=privacy.FILE_MODE)

    @contextmanager
    def _current(self, corpus: str, begin: str = "BEGIN") -> Iterator[sqlite3.Connection]:
        """Gives a transaction on an index that is current."""
        if not self._path(corpus).exists():
            raise not_current()
        with self._connect(corpus, "rw") as database:
            database.execute(begin)
            built = database.execute("SELECT 1 FROM sqlite_master WHERE name = 'version'").fetchone()
            if not built or database.execute("SELECT version FROM version").fetchall() != [(VERSION,)]:
                raise not_current()
            yield database

    @contextmanager
    def _connect(self, corpus: str, mode: str) -> Iterator[sqlite3.Connection]:
        """Gives a connection. Closing it rolls back whatever was not committed."""
        uri = f"{self._path(corpus).as_uri()}?mode={mode}"
        try:
            with closing(sqlite3.connect(uri, _BUSY_SECONDS, isolation_level=None, uri=True)) as database:
                database.execute("PRAGMA secure_delete = ON")
                # Sorting would otherwise spill into the system's temporary folder.
                database.execute("PRAGMA temp_store = MEMORY")
                yield database
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            if isinstance(error, sqlite3.Error) and getattr(error, "sqlite_errorcode", 0) & 0xFF in _OUTAGES:
                raise Unavailable(
                    f"The search index in {self._folder} cannot be used ({error.sqlite_errorname}).",
                    reason="SEARCH_UNAVAILABLE",
                ) from None
            raise not_current() from None


def _add(database: sqlite3.Connection, texts: Mapping[str, str]) -> int:
    """Returns how many of the ids had another text before."""
    replaced = 0
    for ids in giving_way(batched(list(texts), _ROWS_AT_ONCE)):
        query = f"SELECT id, text FROM sentences WHERE id IN ({_marks(ids)})"
        stored = dict(database.execute(query, ids))
        new = [id_ for id_ in ids if stored.get(id_) != texts[id_]]
        replaced += sum(_remove(database, id_) for id_ in new if id_ in stored)
        (last,) = database.execute("SELECT coalesce(max(row), 0) FROM sentences").fetchone()
        rows = [(row, id_, texts[id_]) for row, id_ in enumerate(new, last + 1)]
        _insert(database, "sentences (row, id, text)", rows)
        _insert(database, "postings (rowid, terms)", [(row, indexed_form(text)) for row, _, text in rows])
    return replaced


def _insert(database: sqlite3.Connection, table: str, rows: Sequence[Sequence[object]]) -> None:
    if rows:
        sqlite_files.insert_together(
            database.cursor(), f"INSERT INTO {table} VALUES ({_marks(rows[0])})", rows
        )


def _marks(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))


def _remove(database: sqlite3.Connection, sentence: str) -> bool:
    stored = database.execute("SELECT row, text FROM sentences WHERE id = ?", (sentence,)).fetchone()
    if stored:
        row, text = stored
        if not isinstance(text, str):
            raise not_current()
        database.execute("DELETE FROM sentences WHERE row = ?", (row,))
        database.execute(
            "INSERT INTO postings (postings, rowid, terms) VALUES ('delete', ?, ?)", (row, indexed_form(text))
        )
    return bool(stored)


def _commit(database: sqlite3.Connection, *, merge: bool) -> None:
    if merge:
        # FTS5 deletes by writing the words once more, as tombstones. Only a full merge erases them.
        database.execute("INSERT INTO postings (postings) VALUES ('optimize')")
    database.execute("COMMIT")


def _empty_log(database: sqlite3.Connection) -> None:
    """Overwrites the pages that held deleted text, and cuts off their copies in the write-ahead log."""
    if not sqlite_files.empty_log(database):
        raise Unavailable("A long search keeps deleted text from being erased.", reason="SEARCH_UNAVAILABLE")
