"""Brings a database up to this release's tables."""

from pathlib import Path

import sqlalchemy as sa

from snowsift.errors import FailedPrecondition
from snowsift.runtime.storage.database import Database

MIGRATIONS = Path(__file__).with_name("migrations")


def revisions() -> list[str]:
    """Returns every revision, oldest first. It reads file names, since importing Alembic is slow."""
    return sorted(path.name.partition("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def check(stored: str | None, what: str = "store") -> None:
    known = revisions()
    if stored is not None and stored not in known:
        raise FailedPrecondition(
            f"This {what} was written by a newer Snowsift (format {stored}; this reads up to {known[-1]}). "
            "Upgrade Snowsift.",
            reason="STORE_TOO_NEW",
        )


def migrate(database: Database, to: str = "head") -> None:
    """Upgrades the tables in one transaction. A store from a newer release is refused untouched."""
    stored = revision(database)
    if stored == revisions()[-1]:
        return
    check(stored)
    from alembic import command, config

    with database.exclusive("migration"), database.write() as session:
        settings = config.Config(attributes={"connection": session.connection()})
        settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(settings, to)


def revision(database: Database) -> str | None:
    with database.read() as session:
        if not sa.inspect(session.connection()).has_table("alembic_version"):
            return None
        stored: str | None = session.scalar(sa.text("SELECT version_num FROM alembic_version"))
        return stored
