"""This module connects to PostgreSQL through failovers and poolers, and says why it cannot."""

import os
import re
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from snowsift.errors import Unavailable
from snowsift.runtime.storage import releases
from snowsift.system import authorities

_READ_ONLY, _NO_RIGHT = "25006", "42501"
_SEVERAL_HOSTS = re.compile(r"(postgres[\w+]*://(?:.*@)?)([^@/?,]+(?:,[^@/?,]+)+)(/[^?]*)?(?:\?(.*))?")
_IS_READ_ONLY = (
    "The database is read-only, as a standby is. It is used again as soon as SNOWSIFT_DATABASE_URL leads to "
    "the primary."
)
# The server's own words can quote a row, so they are only searched. libpq's errors have no SQLSTATE.
_CAUSES = {
    f"^{_READ_ONLY}|session is read-only|hot standby mode": _IS_READ_ONLY,
    "^53100": "The database's disk is full.",
    "^53300|too many (clients|connections)|connection slots|no more connections": (
        "The database has no connection left. Raise its max_connections, or put PgBouncer before it."
    ),
    "authentication failed|no password supplied": (
        "The database refuses the user or the password in SNOWSIFT_DATABASE_URL."
    ),
    r"pg_hba\.conf": "The database's pg_hba.conf does not let this host and user in, with this sslmode.",
    'database ".*" does not exist|no such database': (
        "The database that SNOWSIFT_DATABASE_URL names does not exist on its server."
    ),
    "does not match host name": "The database's certificate is for another host than its URL names.",
    "certificate verify failed|root certificate file": (
        "The database's certificate is not trusted, or has expired. Name its authority in SSL_CERT_FILE."
    ),
    "does not support SSL": "The database has no TLS, though the sslmode in its URL asks for it.",
}


def parsed_url(url: str | sa.URL) -> sa.URL:
    """Parses a URL. It may list several hosts with commas, as libpq allows and SQLAlchemy does not."""
    if not (isinstance(url, str) and (parts := _SEVERAL_HOSTS.fullmatch(url))):
        return sa.make_url(url)
    hosts = [sa.make_url(f"postgresql://{each}") for each in parts[2].split(",")]
    return sa.make_url(f"{parts[1]}{parts[3] or '/'}?{parts[4] or ''}").update_query_dict(
        {
            "host": ",".join(each.host or "" for each in hosts),
            "port": ",".join(str(each.port or 5432) for each in hosts),
        }
    )


def engine(url: sa.URL, **options: Any) -> sa.Engine:
    defaults = {"connect_timeout": "3", "tcp_user_timeout": "10000", "target_session_attrs": "read-write"}
    if _lacks_authorities(url):
        defaults["sslrootcert"] = authorities.file() or "system"
    made = sa.create_engine(
        url.set(drivername="postgresql+psycopg", query=defaults | dict(url.query)),
        # In transaction mode, a pooler gives each transaction a session that lacks the prepared statements.
        connect_args={"prepare_threshold": None, "application_name": releases.application_name(url)},
        pool_pre_ping=True,
        max_overflow=20,
        **options,
    )
    if url.query.get("target_session_attrs", "read-write") in ("read-write", "primary"):
        sa.event.listen(made, "checkout", _refuse_demoted)
    sa.event.listen(made, "handle_error", _leave_demoted)
    return made


def outage(error: Exception) -> Unavailable | None:
    """Returns the error for a cause that an operator can mend."""
    cause = getattr(error, "orig", None)
    state = getattr(cause, "sqlstate", None)
    if state == _NO_RIGHT:
        refused = re.match(r"(permission denied for|must be owner of) \w+ \w+", str(cause))
        return Unavailable(
            f"The database's user lacks a right: {refused[0] if refused else 'permission denied'}. "
            "It must own Snowsift's tables, and have CREATE on their schema."
        )
    said = state or (str(cause) if isinstance(error, sa.exc.OperationalError) else "")
    return next((Unavailable(text) for sign, text in _CAUSES.items() if re.search(sign, said)), None)


def _lacks_authorities(url: sa.URL) -> bool:
    """Returns whether libpq would check the certificate against no authority, since it ignores the system's.

    Not with `verify-ca`, which would then accept anyone's publicly signed certificate.
    """
    return (
        url.query.get("sslmode", os.environ.get("PGSSLMODE")) == "verify-full"
        and not os.environ.get("PGSSLROOTCERT")
        and not Path(os.environ.get("HOME", "/"), ".postgresql/root.crt").is_file()
    )


def _refuse_demoted(connection: Any, *_: object) -> None:
    """Drops the pool's connections to a primary that was demoted. The ping has just brought that news."""
    if "on" in map(connection.info.parameter_status, ("in_hot_standby", "default_transaction_read_only")):
        raise sa.exc.InvalidatePoolError


def _leave_demoted(context: sa.engine.ExceptionContext) -> None:
    """Does the same after a failed write, for the poolers and older servers that bring no such news."""
    if getattr(context.original_exception, "sqlstate", None) == _READ_ONLY:
        context.is_disconnect = True
