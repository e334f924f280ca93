"""A database is not migrated under the processes of an earlier release."""

import sqlite3
import uuid
from contextlib import closing

import psycopg
import pytest
import sqlalchemy as sa
from alembic import command

from snowsift import app
from snowsift.errors import FailedPrecondition
from snowsift.runtime.settings import Settings
from snowsift.runtime.storage import schema
from snowsift.runtime.storage.database import Database
from tests.support import Command

EARLIER = "0003"
on_postgres = pytest.mark.parametrize(
    "database", [pytest.param("postgres", marks=pytest.mark.slow)], indirect=True
)


@pytest.fixture(autouse=True)
def earlier(database, monkeypatch):
    monkeypatch.setattr(schema, "LEAVING_SECONDS", 0.3)
    schema.migrate(database, EARLIER)


def url_of(database):
    return database.engine.url.render_as_string(hide_password=False).replace("+psycopg", "")


def connected(database, name=""):
    """An idle connection, as a pool keeps one."""
    if not database.file:
        return closing(psycopg.connect(url_of(database), application_name=name))
    connection = sqlite3.connect(database.file)
    connection.execute("SELECT * FROM jobs").fetchall()
    return closing(connection)


def test_it_is_refused_untouched_until_the_earlier_release_has_stopped(database):
    with connected(database), pytest.raises(FailedPrecondition, match="Stop all of its services"):
        schema.migrate(database)
    assert schema.revision(database) == EARLIER
    schema.migrate(database)
    assert schema.revision(database) == schema.revisions()[-1]
    with connected(database):
        schema.migrate(database)


@on_postgres
def test_only_the_connections_of_another_release_count(database):
    with closing(Database(url_of(database)).engine.connect()), connected(database, "pg_dump"):
        assert schema.check_upgrade(database)
    with (
        connected(database, "snowsift-0002"),
        pytest.raises(FailedPrecondition, match=r"from 127\.0\.0\.1\."),
    ):
        schema.check_upgrade(database)
    named = Database(database.engine.url.update_query_dict({"application_name": "ward"}))
    with connected(database, "ward"), pytest.raises(FailedPrecondition, match="earlier Snowsift"):
        schema.check_upgrade(named)


@on_postgres
def test_services_with_a_role_of_their_own_count(database):
    role = f"r{uuid.uuid4().hex}"
    database.execute(sa.text(f"CREATE ROLE {role} LOGIN PASSWORD 'p'"))
    with closing(psycopg.connect(url_of(database), user=role, password="p")):
        assert schema.check_upgrade(database)
        database.execute(sa.text(f"GRANT INSERT ON corpora TO {role}"))
        with pytest.raises(FailedPrecondition, match="earlier Snowsift"):
            schema.check_upgrade(database)


@on_postgres
def test_an_earlier_release_that_starts_meanwhile_undoes_the_migration(database, monkeypatch):
    upgrade, late = command.upgrade, []
    monkeypatch.setattr(
        command, "upgrade", lambda *given: (upgrade(*given), late.append(connected(database)))
    )
    with pytest.raises(FailedPrecondition, match="nothing was changed"):
        schema.migrate(database)
    with late[0]:
        assert schema.revision(database) == EARLIER


@on_postgres
def test_a_service_that_would_refuse_the_earlier_releases_calls_does_not_start(database, tmp_path):
    settings = Settings(home=tmp_path, database_url=url_of(database))
    with connected(database), pytest.raises(FailedPrecondition, match="earlier Snowsift"):
        app.Node(settings, ["segmentation"], "127.0.0.1:0", "the home's token")


@on_postgres
def test_the_check_changes_nothing(database, tmp_path):
    snowsift = Command(tmp_path / "home", SNOWSIFT_DATABASE_URL=url_of(database))
    with connected(database):
        assert "cannot run together" in snowsift("migrate", "--check", status=1).stderr
    done = snowsift("migrate", "--check")
    assert "can be upgraded now" in done.stdout + done.stderr and schema.revision(database) == EARLIER
