"""These tables hold tokens, grants and the access log.

No key is a counter, so a backup's rows can join a new store's.
"""

from typing import Any

from sqlalchemy import Index, false
from sqlalchemy.orm import Mapped, mapped_column

from snowsift.runtime.rpc.requests import Authorship
from snowsift.runtime.storage.database import Table


class Token(Authorship, Table):
    """A Token is an API token, a session, or a link that opens one session."""

    __tablename__ = "tokens"

    id: Mapped[str] = mapped_column(primary_key=True)
    digest: Mapped[str] = mapped_column(unique=True)
    """The digest is the SHA-256 of the secret, which is too long to guess and so needs no slow hash."""
    user: Mapped[str]
    groups: Mapped[list[Any]]
    origin: Mapped[str]
    """An API token has no origin. Otherwise it is an API token's id, `oidc`, `invitation` or `owner`."""
    is_link: Mapped[bool] = mapped_column(server_default=false())
    expire_time: Mapped[float | None]
    revoke_time: Mapped[float | None]


class Grant(Authorship, Table):
    __tablename__ = "grants"

    member: Mapped[str] = mapped_column(primary_key=True)
    corpus: Mapped[str] = mapped_column(primary_key=True)
    role: Mapped[int] = mapped_column(primary_key=True)


class OidcAccount(Table):
    """An OidcAccount says which account at a provider a name belongs to."""

    __tablename__ = "oidc_accounts"

    user: Mapped[str] = mapped_column(primary_key=True)
    """The user is stored as `users.key` of the name."""
    issuer: Mapped[str]
    subject: Mapped[str]


class AccessRecord(Table):
    __tablename__ = "access_log"
    __table_args__ = (Index(None, "corpus", "id"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    time: Mapped[float]
    user: Mapped[str]
    credential: Mapped[str]
    action: Mapped[str]
    method: Mapped[str]
    corpus: Mapped[str]
    resource: Mapped[str]
    documents: Mapped[str]
    """Each document's id stands between two line feeds."""
    detail: Mapped[str]
    outcome: Mapped[str]
    request_id: Mapped[str]
