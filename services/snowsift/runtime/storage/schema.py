"""Brings a database up to this release's tables."""

import time

import sqlalchemy as sa

from snowsift.errors import FailedPrecondition
from snowsift.runtime.storage import migrations, releases
from snowsift.runtime.storage.database import Database

LEAVING_SECONDS = 3.0
"""The connections of a process that has just ended get this long to go."""
revisions = migrations.revisions


def check(stored: str | None, what: str = "store") -> None:
    known = revisions()
    if stored is not None and stored not in known:
        raise FailedPrecondition(
            f"This {what} was written by a newer Snowsift (format {stored}; this reads up to {known[-1]}). "
            "Upgrade Snowsift.",
            reason="STORE_TOO_NEW",
        )


def migrate(database: Database, to: str = "head") -> None:
    """Upgrades the tables in one transaction.

    A store from a newer release is refused untouched, and so is one that an earlier release still uses.
    """
    stored = revision(database)
    if stored == revisions()[-1]:
        return
    check(stored)
    from alembic import command, config

    _close_idle(database)
    with database.exclusive("migration"):
        needs_upgrade = check_upgrade(database)
        with database.write() as session:
            settings = config.Config(attributes={"connection": session.connection()})
            settings.set_main_option("script_location", str(migrations.FOLDER).replace("%", "%%"))
            command.upgrade(settings, to)
            # An earlier release may have started meanwhile, and have read the old revision.
            if needs_upgrade and not database.file and (hosts := releases.other_hosts(session.connection())):
                raise _still_in_use(hosts)


def check_upgrade(database: Database) -> bool:
    """Returns whether the tables are an earlier release's, and raises an error if that one still runs."""
    deadline = time.monotonic() + LEAVING_SECONDS
    while True:
        check(stored := revision(database))
        if stored in (None, revisions()[-1]):
            return False
        if not (hosts := _other_hosts(database)):
            return True
        if time.monotonic() > deadline:
            raise _still_in_use(hosts)
        time.sleep(0.1)


def revision(database: Database) -> str | None:
    with database.read() as session:
        if not sa.inspect(session.connection()).has_table("alembic_version"):
            return None
        stored: str | None = session.scalar(sa.text("SELECT version_num FROM alembic_version"))
        return stored


def _other_hosts(database: Database) -> list[str]:
    if database.file:
        _close_idle(database)
        return ["this machine"] if releases.is_open_elsewhere(database.file) else []
    with database.read() as session:
        return releases.other_hosts(session.connection())


def _close_idle(database: Database) -> None:
    """Closes this process's connections to SQLite, which nothing tells apart from an earlier release's."""
    if database.file:
        database.engine.dispose()


def _still_in_use(hosts: list[str]) -> FailedPrecondition:
    return FailedPrecondition(
        f"An earlier Snowsift is still connected to the database, from {', '.join(hosts)}. The two releases "
        "cannot run together, so nothing was changed. Stop all of its services and workers, and then start "
        "this release. Jobs that are under way go on afterwards.",
        reason="EARLIER_RELEASE_RUNNING",
    )
