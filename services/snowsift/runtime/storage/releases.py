"""This module finds the processes of another release that have a database open.

Such a process would go on writing rows in its own format after a migration. On PostgreSQL, each connection
bears the number of its release's format in `application_name`. Those of the first release bear none.
"""

import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from snowsift.runtime.storage.migrations import revisions

_FORMAT = re.compile(r"snowsift-(\d+)")
# The services may have another role than the tables' owner, and a role sees only its own clients' addresses.
_SESSIONS = sa.text("""
    SELECT
        application_name,
        usename = current_user
            OR NOT rolsuper AND has_table_privilege(usesysid, to_regclass('corpora'), 'INSERT'),
        CASE WHEN client_port IS NULL THEN 'the role ' || usename
            ELSE coalesce(host(client_addr), 'localhost') END
    FROM pg_stat_activity JOIN pg_roles ON pg_roles.oid = usesysid
    WHERE datname = current_database() AND pid <> pg_backend_pid()
""")


def application_name(url: sa.URL) -> str:
    """Returns the name of this release's connections, followed by any that the site gives them."""
    return f"snowsift-{revisions()[-1]} {_site_name(url)}".strip()


def other_hosts(connection: sa.Connection) -> list[str]:
    """Returns the addresses from which another release is connected to PostgreSQL.

    A program that names itself, such as `psql` or `pg_dump`, does not count.
    """
    ours, unmarked = revisions()[-1], _site_name(connection.engine.url)
    hosts = set()
    for name, is_our_role, host in connection.execute(_SESSIONS):
        marked = _FORMAT.match(name or "")
        if marked[1] != ours if marked else is_our_role and name == unmarked:
            hosts.add(host)
    return sorted(hosts)


def is_open_elsewhere(file: Path) -> bool:
    """Returns whether any connection has an SQLite file open. In WAL mode even an idle one holds a lock."""
    with closing(sqlite3.connect(file, timeout=0, isolation_level=None)) as connection:
        try:
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            connection.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            return error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
    return False


def _site_name(url: sa.URL) -> str:
    return str(url.query.get("application_name") or os.environ.get("PGAPPNAME", ""))
