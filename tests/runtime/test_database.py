import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import snowsift.app  # noqa: F401  Declares every service's tables.
from snowsift.corpus.orm import Corpus
from snowsift.errors import FailedPrecondition, InvalidArgument, Unavailable
from snowsift.inference.orm import FeedEntry
from snowsift.runtime.storage import schema
from snowsift.runtime.storage.database import Database, Table, insert_missing
from snowsift.v1.inference_pb2 import FindingChange


def add_corpora(database, names):
    with database.write() as session:
        insert_missing(
            session, Corpus, [{"name": n, "position": 0, "creator": "", "create_time": 0} for n in names]
        )


def test_the_migrations_give_exactly_the_declared_tables_also_when_run_at_once(database):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(schema.migrate, [database, database]))
    with database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Table.metadata) == []
        assert connection.scalar(sa.text("SELECT version_num FROM alembic_version")) == schema.revisions()[-1]


@pytest.mark.parametrize("transaction", ["read", "write"])
def test_a_query_that_is_left_unread_keeps_no_later_one_from_seeing_new_rows(database, transaction):
    schema.migrate(database)
    add_corpora(database, ["a", "b", "c"])
    with getattr(database, transaction)() as session:
        unread = session.scalars(sa.select(Corpus.name))
    add_corpora(other := Database(database.engine.url), ["d"])
    other.engine.dispose()
    assert unread and len(database.scalars(sa.select(Corpus.name))) == 4
    add_corpora(database, ["e"])


def test_an_earlier_feed_keeps_its_entries_and_gains_their_documents(database):
    schema.migrate(database, "0001")
    changes = [
        FindingChange(cursor=at, document_id=f"letter {at % 2}").SerializeToString() for at in (1, 2, 3)
    ]
    with database.write() as session:
        rows = [{"cursor": at, "change": change} for at, change in enumerate(changes, 1)]
        columns = "corpus, revision_key, cursor, change"
        session.execute(
            sa.text(f"INSERT INTO feed_entries ({columns}) VALUES ('c', '', :cursor, :change)"), rows
        )
    schema.migrate(database)
    with database.read() as session:
        kept = session.execute(sa.select(FeedEntry.document_id, FeedEntry.change).order_by(FeedEntry.cursor))
        assert kept.all() == list(zip(["letter 1", "letter 0", "letter 1"], changes, strict=True))


def test_a_store_from_a_newer_release_is_refused(database):
    schema.migrate(database)
    with database.write() as session:
        session.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(FailedPrecondition, match="newer Snowsift"):
        schema.migrate(database)


def test_text_sorts_by_code_point_and_a_repeated_insert_is_passed_over(database):
    schema.migrate(database)
    names = ["a", "B", "a b", "a-b", "é", "_", "z"]
    add_corpora(database, names)
    add_corpora(database, names)
    with database.read() as session:
        assert session.scalars(sa.select(Corpus.name).order_by(Corpus.name)).all() == sorted(names)


def test_a_locked_row_loses_no_update(database):
    schema.migrate(database)
    add_corpora(database, ["a"])

    def raise_position(_):
        with database.write() as session:
            corpus = session.scalars(sa.select(Corpus).with_for_update()).one()
            corpus.position += 1
        return corpus.position

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(raise_position, range(40))) == list(range(1, 41))


def test_an_exclusive_lock_has_one_holder(database):
    inside = threading.Lock()

    def hold(_):
        with database.exclusive("name"):
            alone = inside.acquire(blocking=False)
            threading.Event().wait(0.01)
            inside.release()
        return alone

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(hold, range(8)))


def test_a_wrong_url_and_a_missing_database_give_clear_errors(tmp_path):
    with pytest.raises(InvalidArgument, match="SNOWSIFT_DATABASE_URL") as failure:
        Database("mysql://user:secret@localhost/x")
    assert "secret" not in failure.value.message
    with pytest.raises(Unavailable):
        schema.migrate(Database(f"sqlite:///{tmp_path}/no/such/folder.db"))
