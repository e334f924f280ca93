"""The tokens and the grants: finding out who holds a secret, and changing them."""

import hashlib
import secrets
import time
from collections.abc import Sequence
from functools import lru_cache

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift.common import names
from snowsift.common.errors import InvalidArgument, Unauthenticated
from snowsift.common.runtime import calls
from snowsift.common.runtime.access.callers import Caller, Role
from snowsift.common.runtime.access.oidc import Provider
from snowsift.common.runtime.access.tables import Grant, Token
from snowsift.common.runtime.database import Database, insert_missing
from snowsift.common.runtime.jobs.ledger import new_id
from snowsift.common.runtime.settings import SHORTEST_SECRET
from snowsift.v1.access_pb2 import ROLE_ADMIN

OIDC = "oidc"
FIRST_ADMIN = "admin"
SESSION_SECONDS = 12 * 3600
_CHANGED = "access changed"
# Built once, since most calls run them, and building takes longer.
_TOKEN = sa.select(Token).filter_by(digest=sa.bindparam("digest"), revoke_time=None)
_ROLES = sa.select(Grant.corpus, Grant.role).where(Grant.member.in_(sa.bindparam("members", expanding=True)))


class Directory:
    def __init__(self, database: Database, provider: Provider | None = None) -> None:
        self.database, self._provider = database, provider
        self._recently = lru_cache(256)(self._look_up)

    def identify(self, secret: str) -> Caller:
        """A change made in another process holds here within a quarter of a second."""
        return self._recently(secret, self.database.moment(_CHANGED))

    def has_tokens(self) -> bool:
        with self.database.read() as session:
            return session.scalar(sa.select(Token.id).filter_by(revoke_time=None).limit(1)) is not None

    def issue(
        self, user: str, seconds: float | None, origin: str = "", groups: Sequence[str] = ()
    ) -> tuple[Token, str]:
        """The token and its secret. A session ends no later than the token that opened it."""
        secret, now = f"sst_{secrets.token_urlsafe(32)}", time.time()
        with self.database.write() as session:
            session.execute(sa.delete(Token).where(Token.origin != "", Token.expire_time < now))
            opener = session.get(Token, origin, with_for_update=True)
            if opener and opener.revoke_time:
                raise _unknown()
            ends = [end for end in (seconds and now + seconds, opener and opener.expire_time) if end]
            token = _token(secret, user, min(ends, default=None), origin, groups)
            session.add(token)
        return token, secret

    def revoke(self, which: sa.ColumnElement[bool]) -> int:
        with self.database.write() as session:
            live = sa.update(Token).filter_by(revoke_time=None).values(revoke_time=time.time())
            ids = session.scalars(live.where(which).returning(Token.id)).all()
            sessions = session.scalars(live.where(Token.origin.in_(ids)).returning(Token.id)).all()
            self.database.announce(session, _CHANGED)
        return len(ids) + len(sessions)

    def grant(self, corpus: str, member: str, role: Role) -> Grant:
        with self.database.write() as session:
            return self._grant(session, corpus, member, role)

    def take_away(self, corpus: str, member: str, role: Role) -> None:
        with self.database.write() as session:
            session.execute(sa.delete(Grant).filter_by(corpus=corpus, member=member, role=role))
            self.database.announce(session, _CHANGED)

    def make_first_admin(self, secret: str) -> bool:
        """Whether the secret is new. One that was revoked stays revoked."""
        if len(secret) < SHORTEST_SECRET:
            raise InvalidArgument(f"SNOWSIFT_ADMIN_TOKEN must have at least {SHORTEST_SECRET} characters.")
        with self.database.exclusive("first admin"), self.database.write() as session:
            if session.scalar(sa.select(Token.id).filter_by(digest=_digest(secret))):
                return False
            session.add(_token(secret, FIRST_ADMIN, None, "", ()))
            self._grant(session, names.EVERY_CORPUS, f"user:{FIRST_ADMIN}", ROLE_ADMIN)
        return True

    def _grant(self, session: Session, corpus: str, member: str, role: Role) -> Grant:
        key = {"member": member, "corpus": corpus, "role": role}
        insert_missing(session, Grant, [key | {"creator": calls.current().user, "create_time": time.time()}])
        self.database.announce(session, _CHANGED)
        return session.get_one(Grant, key)

    def _look_up(self, secret: str, _moment: object) -> Caller:
        if self._provider and secret.count(".") == 2:
            (user, groups), credential, session_id = self._provider.person(secret), OIDC, ""
        else:
            with self.database.read() as session:
                token = session.scalar(_TOKEN, {"digest": _digest(secret)})
            if token is None or (token.expire_time and token.expire_time < time.time()):
                raise _unknown()
            user, groups = token.user, tuple(token.groups)
            credential, session_id = token.origin or token.id, token.id if token.origin else ""
        members = [f"user:{user}", *(f"group:{group}" for group in groups)]
        with self.database.read() as session:
            rows = session.execute(_ROLES, {"members": members})
            roles = frozenset((corpus, Role(role)) for corpus, role in rows)
        return Caller(user, credential, roles, groups, session_id)


def _token(secret: str, user: str, expire_time: float | None, origin: str, groups: Sequence[str]) -> Token:
    return Token(
        id=new_id(),
        digest=_digest(secret),
        user=user,
        groups=list(groups),
        origin=origin,
        creator=calls.current().user,
        create_time=time.time(),
        expire_time=expire_time,
    )


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def _unknown() -> Unauthenticated:
    return Unauthenticated("That token is unknown, revoked or expired.", reason="TOKEN_REFUSED")
