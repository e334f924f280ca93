"""PostgreSQL with a real standby, with TLS, behind PgBouncer, and for a user who lacks rights."""

import shutil
import subprocess
import uuid
from contextlib import contextmanager

import pytest
import sqlalchemy as sa

import snowsift.app  # noqa: F401  Declares every service's tables.
from deploy.servers import PgBouncer, Postgres, unprivileged
from snowsift.corpus.orm import Corpus
from snowsift.errors import FailedPrecondition, InvalidArgument, Unavailable
from snowsift.runtime.storage import schema
from snowsift.runtime.storage.database import Database
from snowsift.upkeep import rights, secrets
from tests.support import eventually

pytestmark = pytest.mark.slow
NOTES = sa.table("notes", sa.column("n"))


@contextmanager
def opened(url):
    database = Database(url)
    try:
        yield database
    finally:
        database.engine.dispose()


def run(url, *statements):
    engine = sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
    with engine.connect() as connection:
        results = [connection.execute(sa.text(statement)) for statement in statements]
        return results[-1].scalar() if results[-1].returns_rows else None


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """A primary with TLS, and its standby."""
    folder = tmp_path_factory.mktemp("pair")
    secrets.write(folder / "secrets", ["localhost"], 1)
    primary, standby = Postgres(folder / "primary"), Postgres(folder / "standby")
    primary.prepare()
    for name in ("crt", "key"):
        copy = shutil.copy(folder / f"secrets/tls/tls.{name}", primary.folder / f"data/server.{name}")
        copy.chmod(0o600)
        unprivileged.hand_over(copy)
    with (primary.folder / "data/postgresql.conf").open("a") as settings:
        settings.write("ssl = on\nfsync = off\n")
    with primary:
        run(primary.url, "CREATE TABLE notes (n int)")
        shutil.copy(primary.folder / "secrets.json", standby.folder)
        source, data = primary.url.replace("+psycopg", ""), standby.folder / "data"
        program = Postgres.install() / "bin/pg_basebackup"
        subprocess.run([program, "-d", source, "-D", data, "-R", "--no-sync", "-c", "fast"], check=True)
        unprivileged.hand_over(data, *data.rglob("*"))
        with standby:
            yield primary, standby, folder / "secrets/tls/ca.crt"


def test_verify_full_trusts_the_systems_authorities_and_no_others(pair, monkeypatch, tmp_path):
    primary, _, authority = pair
    url = primary.url.replace("127.0.0.1", "localhost") + "?hostaddr=127.0.0.1&sslmode=verify-full"
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("PGSSLROOTCERT", raising=False)
    with opened(url) as database, pytest.raises(Unavailable, match="certificate is not trusted"):
        schema.revision(database)
    monkeypatch.setenv("SSL_CERT_FILE", str(authority))
    with opened(url) as database:
        assert database.scalar(sa.text("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"))
    with (
        opened(url.replace("localhost", "other")) as database,
        pytest.raises(Unavailable, match="another host"),
    ):
        schema.revision(database)


def test_writes_follow_a_failover_without_a_restart(pair):
    primary, standby, _ = pair
    port = sa.select(sa.func.inet_server_port())
    with opened(standby.url) as database, pytest.raises(Unavailable, match="read-only"):
        schema.revision(database)
    both = primary.url.replace("@", f"@127.0.0.1:{standby.port()},")
    with opened(both) as idle, opened(both) as busy:
        assert idle.scalar(port) == busy.scalar(port) == primary.port()
        with pytest.raises(Unavailable, match="read-only"), busy.write() as session:
            # As Aurora and Patroni can, this demotes the primary and leaves its connections open.
            run(primary.url, "ALTER SYSTEM SET default_transaction_read_only = on", "SELECT pg_reload_conf()")
            eventually(lambda: run(primary.url, "SHOW transaction_read_only") == "on")
            assert run(standby.url, "SELECT pg_promote()")
            session.execute(sa.text("SET TRANSACTION READ ONLY"))
            session.execute(NOTES.insert().values(n=0))
        for database in (idle, busy):
            database.execute(NOTES.insert().values(n=1))
            assert database.scalar(port) == standby.port()
    assert run(standby.url, "SELECT count(*) FROM notes") == 2


def test_statements_repeat_behind_pgbouncers_transaction_mode(postgres, tmp_path):
    pooler = PgBouncer(tmp_path, postgres.create_database(f"t{uuid.uuid4().hex[:12]}"))
    with pooler, opened(pooler.url) as first, opened(pooler.url) as second:
        schema.migrate(first)
        row = {"position": 0, "creator": "", "create_time": 0}
        for turn, database in enumerate([first, second, first, second]):
            # psycopg would prepare a statement at its sixth run, under a name that every connection uses.
            database.engine.dispose()
            with database.write() as session:
                for number in range(7):
                    session.execute(sa.insert(Corpus).values(name=f"{turn} {number}", **row))
        assert second.scalar(sa.select(sa.func.count(Corpus.id))) == 28
        assert rights.try_postgres(first, is_current=True) == ""


def test_each_right_that_the_user_lacks_is_named(postgres):
    name = f"t{uuid.uuid4().hex[:12]}"
    owner = postgres.create_database(name)
    run(owner, f"CREATE ROLE {name} LOGIN PASSWORD 'p'")
    with opened(sa.make_url(owner).set(username=name, password="p")) as database:
        with pytest.raises(FailedPrecondition, match="CREATE on their schema"):
            rights.try_postgres(database, is_current=False)
        run(owner, "CREATE TABLE corpora (id serial)", f"GRANT SELECT, INSERT ON corpora TO {name}")
        lacking = "DELETE on corpora.* UPDATE on corpora.* USAGE on corpora_id_seq"
        with pytest.raises(FailedPrecondition, match=lacking):
            rights.try_postgres(database, is_current=True)
        with pytest.raises(Unavailable, match="permission denied for table corpora"):
            database.execute(sa.delete(Corpus))
        run(owner, f"GRANT ALL ON corpora, corpora_id_seq TO {name}")
        assert "To upgrade it" in rights.try_postgres(database, is_current=True)


@pytest.mark.parametrize(
    ("change", "cause"), [({"password": "hunter2"}, "the password"), ({"database": "x"}, "does not exist")]
)
def test_a_refused_connection_says_why(postgres, change, cause):
    with opened(sa.make_url(postgres.url).set(**change)) as database, pytest.raises(Unavailable, match=cause):
        schema.revision(database)


def test_a_bad_list_of_hosts_is_refused():
    with pytest.raises(InvalidArgument, match="SNOWSIFT_DATABASE_URL"):
        Database("postgresql://a:hunter2@127.0.0.1:1,127.0.0.1:x/b")
