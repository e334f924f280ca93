"""Deleted rows leave SQLite's files, while the database stays open."""

import random
import re
import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa

from snowsift.runtime.jobs import sweeper
from snowsift.runtime.jobs.ledger import Jobs
from snowsift.runtime.jobs.operations import get_job, operation
from snowsift.runtime.storage import schema
from snowsift.runtime.storage.database import Database

ROWS = 6000


def on_disk(database):
    data = b"".join(path.read_bytes() for path in database.file.parent.iterdir() if "-shm" not in path.name)
    return {int(number) for number in re.findall(rb"S(\d{5})E", data)}


@pytest.fixture
def filled(tmp_path):
    database = Database(f"sqlite:///{tmp_path}/test.db")
    schema.migrate(database)
    draw = random.Random(5)
    rows = [
        {"id": n, "part": draw.randrange(20), "text": f"S{n:05}E" + "x" * draw.randrange(300)}
        for n in range(ROWS)
    ]
    with database.write() as session:
        session.execute(sa.text("CREATE TABLE notes (id INTEGER PRIMARY KEY, part, text)"))
        session.execute(sa.text("INSERT INTO notes VALUES (:id, :part, :text)"), rows)
    yield database
    database.engine.dispose()


def start_deletion(database, kind="delete", after=None):
    jobs = Jobs(database, lambda queue, task: None, 600)
    with database.write() as session:
        session.execute(sa.text("DELETE FROM notes"))
        job = jobs.start(session, kind, "corpora/c", None)
        jobs.finish(session, job, None, after)
    return jobs, job.name


def test_a_direct_deletion_leaves_no_copy_even_of_rows_that_were_moved_between_pages(filled):
    for part in range(16):
        with filled.write() as session:
            scattered = sa.text(f"SELECT id FROM notes WHERE part = {part} ORDER BY id * 7919 % 1009")
            ids = [{"id": id_} for id_ in session.scalars(scattered)]
            session.execute(sa.text("DELETE FROM notes WHERE id = :id"), ids)
            filled.purge_after(session, wait=part == 15)
    with filled.read() as session:
        assert on_disk(filled) == set(session.scalars(sa.text("SELECT id FROM notes")))


@pytest.mark.parametrize(("kind", "after"), [("delete", 3), ("delete corpus", None)])
def test_a_deletion_ends_only_when_purged_and_another_process_can_do_that(filled, kind, after):
    jobs, name = start_deletion(filled, kind, after)
    with filled.write() as session:
        jobs.settle(session, "corpora/c", 3)
    assert not operation(get_job(jobs, name)).done and on_disk(filled)
    successor = Database(filled.engine.url)
    sweeper.end_deletions(Jobs(successor, lambda queue, task: None, 600))
    assert operation(get_job(jobs, name)).done and not on_disk(filled)
    successor.engine.dispose()


def test_a_deletion_waits_for_a_backup_and_says_so(filled):
    with closing(sqlite3.connect(filled.file, isolation_level=None)) as backup:
        backup.execute("BEGIN")
        backup.execute("SELECT count(*) FROM notes").fetchone()
        jobs, name = start_deletion(filled)
        sweeper.end_deletions(jobs)
        waiting = get_job(jobs, name)
        assert not operation(waiting).done and "backup" in waiting.status_message
        backup.execute("COMMIT")
        sweeper.end_deletions(jobs)
        assert operation(get_job(jobs, name)).done and not on_disk(filled)


def test_deletions_that_run_together_share_one_purge(filled):
    jobs, first = start_deletion(filled)
    _, second = start_deletion(filled, after=3)
    sweeper.end_deletions(jobs)
    assert not operation(get_job(jobs, first)).done and on_disk(filled)
    with filled.write() as session:
        jobs.settle(session, "corpora/c", 3)
    sweeper.end_deletions(jobs)
    assert all(operation(get_job(jobs, name)).done for name in (first, second)) and not on_disk(filled)
