"""This module keeps the tokens and the grants, and finds out who holds a secret."""

import hashlib
import secrets
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.errors import InvalidArgument, Unauthenticated
from snowsift.runtime.access import users
from snowsift.runtime.access.oidc import Person, Provider, is_credential
from snowsift.runtime.access.orm import Grant, OidcAccount, Token
from snowsift.runtime.jobs.ledger import new_id
from snowsift.runtime.rpc.callers import OIDC, OWNER, Caller, Role, why_no_groups
from snowsift.runtime.settings import SHORTEST_SECRET
from snowsift.runtime.storage.database import Database, insert_missing
from snowsift.v1.access_pb2 import ROLE_ADMIN

FIRST_ADMIN = "admin"
USER = "user:"
SESSION_SECONDS = 12 * 3600
# Someone who came by a link has no token to sign in with again.
LINK_SESSION_SECONDS = 30 * 24 * 3600
CHANGED = "access changed"
# Built once, since most calls run them, and building takes longer.
_TOKEN = sa.select(Token).filter_by(digest=sa.bindparam("digest"), revoke_time=None)
_MEMBERS = sa.select(Grant.member).distinct()
_ROLES = sa.select(Grant.corpus, Grant.role).where(Grant.member.in_(sa.bindparam("members", expanding=True)))


class Directory:
    def __init__(self, database: Database, provider: Provider | None = None) -> None:
        self.database, self._provider = database, provider
        self._recently = lru_cache(256)(self._look_up)

    def identify(self, secret: str) -> Caller:
        """Returns who holds the secret. Another process's change counts within a quarter of a second."""
        return self._recently(secret, self.database.moment(CHANGED))

    @contextmanager
    def changing(self) -> Iterator[Session]:
        """Gives a transaction under the lock that every change to the grants holds."""
        with self.database.exclusive(CHANGED), self.database.write() as session:
            yield session

    def open_session(self, caller: Caller) -> tuple[Token, str]:
        """Returns a new session and its secret. It uses up a link, and ends no later than an API token."""
        now, origin = time.time(), OWNER if caller.is_service else caller.credential
        end = now + (LINK_SESSION_SECONDS if caller.link else SESSION_SECONDS)
        with self.database.write() as session:
            if caller.link and not self.revoke(session, Token.id == caller.link):
                raise _unknown()
            if opener := session.get(Token, origin, with_for_update=True):
                if opener.revoke_time:
                    raise _unknown()
                end = min(end, opener.expire_time or end)
            return add_token(session, caller.user, end, origin, caller.groups)

    def revoke(self, session: Session, which: sa.ColumnElement[bool]) -> int:
        """Revokes the tokens and the sessions that they opened, and returns their number."""
        live = sa.update(Token).filter_by(revoke_time=None).values(revoke_time=time.time())
        ids = session.scalars(live.where(which).returning(Token.id)).all()
        sessions = session.scalars(live.where(Token.origin.in_(ids)).returning(Token.id)).all()
        self.database.announce(session, CHANGED)
        return len(ids) + len(sessions)

    def grant(self, session: Session, corpus: str, member: str, role: Role) -> Grant:
        """Gives a member a role, within `changing`."""
        if member.startswith(USER):
            member = USER + known_as(session, member.removeprefix(USER))
        key = {"member": member, "corpus": corpus, "role": role}
        insert_missing(session, Grant, [key])
        self.database.announce(session, CHANGED)
        return session.get_one(Grant, key)

    def take_away(self, corpus: str, member: str, role: Role) -> None:
        with self.changing() as session:
            spellings = (
                members_of(session, member.removeprefix(USER)) if member.startswith(USER) else [member]
            )
            held = sa.delete(Grant).filter_by(corpus=corpus, role=role)
            session.execute(held.where(Grant.member.in_(spellings)))
            self.database.announce(session, CHANGED)

    def make_first_admin(self, secret: str) -> bool:
        """Makes the first admin, and returns whether the secret is new. A revoked one stays revoked."""
        if len(secret) < SHORTEST_SECRET:
            raise InvalidArgument(f"SNOWSIFT_ADMIN_TOKEN must have at least {SHORTEST_SECRET} characters.")
        with self.changing() as session:
            if session.scalar(sa.select(Token.id).filter_by(digest=_digest(secret))):
                return False
            add_token(session, FIRST_ADMIN, None, secret=secret)
            self.grant(session, names.EVERY_CORPUS, USER + FIRST_ADMIN, ROLE_ADMIN)
        return True

    def _look_up(self, secret: str, _moment: object) -> Caller:
        if self._provider and is_credential(secret):
            person = self._provider.person(secret)
            self._check_account(person)
            roles = self._roles(person.user, person.groups)
            # Let in, they would find an empty list of corpora, and nothing to say why.
            if not roles and (cause := why_no_groups(person.groups)):
                raise Unauthenticated(
                    f"{person.user} has no role of their own. {cause}", reason="GROUPS_UNLISTED"
                )
            return Caller(person.user, OIDC, roles, person.groups)
        token = self.database.scalar(_TOKEN, {"digest": _digest(secret)})
        if token is None or (token.expire_time and token.expire_time < time.time()):
            raise _unknown()
        if token.is_link:
            return Caller(token.user, token.origin, frozenset(), link=token.id)
        if token.origin == OWNER:
            return Caller(token.user, OWNER, frozenset({(names.EVERY_CORPUS, ROLE_ADMIN)}), session=token.id)
        groups, session_id = tuple(token.groups), token.id if token.origin else ""
        return Caller(
            token.user, token.origin or token.id, self._roles(token.user, groups), groups, session_id
        )

    def _roles(self, user: str, groups: Sequence[str]) -> frozenset[tuple[str, Role]]:
        with self.database.read() as session:
            members = [*members_of(session, user), *(f"group:{group}" for group in groups)]
            rows = session.execute(_ROLES, {"members": members})
            return frozenset((corpus, Role(role)) for corpus, role in rows)

    def _check_account(self, person: Person) -> None:
        """Ties a name to the first account that bears it, since a provider may give it out again."""
        key = users.key(person.user)
        account = self.database.get(OidcAccount, key)
        # When a site moves to another provider, its people keep their addresses, but not their ids.
        has_moved = account and account.issuer != person.issuer and not key.startswith(users.OIDC_PREFIX)
        if account is None or has_moved:
            with self.database.write() as session:
                session.execute(
                    sa.delete(OidcAccount).filter_by(user=key).where(OidcAccount.issuer != person.issuer)
                )
                row = {"user": key, "issuer": person.issuer, "subject": person.subject}
                insert_missing(session, OidcAccount, [row])
                account = session.get_one(OidcAccount, key)
        if (account.issuer, account.subject) != (person.issuer, person.subject):
            raise Unauthenticated(
                f"The name {person.user} belongs to another account. An admin can free it by removing that "
                "person's access.",
                reason="TOKEN_REFUSED",
            )


def add_token(
    session: Session,
    user: str,
    expire_time: float | None,
    origin: str = "",
    groups: Sequence[str] = (),
    *,
    is_link: bool = False,
    secret: str = "",
) -> tuple[Token, str]:
    """Stores an API token, a session or a link, and returns it with its secret."""
    # In hex, since mail programs leave a final hyphen out of a link.
    secret = secret or f"sst_{secrets.token_hex(24)}"
    session.execute(sa.delete(Token).where(Token.origin != "", Token.expire_time < time.time()))
    token = Token(
        id=new_id(),
        digest=_digest(secret),
        user=user,
        groups=list(groups),
        origin=origin,
        is_link=is_link,
        expire_time=expire_time,
    )
    session.add(token)
    session.flush()
    return token, secret


def spellings(stored: Iterable[str], user: str) -> list[str]:
    """Returns those of the stored names that are this user's. SQLite could not fold them beyond ASCII."""
    key = users.key(user)
    return sorted(name for name in stored if users.key(name) == key)


def members_of(session: Session, user: str) -> list[str]:
    """Returns each `user:NAME` under which the user has a grant."""
    stored = (member.removeprefix(USER) for member in session.scalars(_MEMBERS) if member.startswith(USER))
    return [USER + name for name in spellings(stored, user)]


def tokens_of(session: Session, user: str) -> sa.ColumnElement[bool]:
    """Returns the condition that selects the user's API tokens, sessions and links."""
    return Token.user.in_(spellings(session.scalars(sa.select(Token.user).distinct()), user))


def known_as(session: Session, user: str) -> str:
    """Returns the name as the user's grants or tokens spell it already, or else as it is given."""
    if members := members_of(session, user):
        return members[0].removeprefix(USER)
    live = sa.select(Token.user).filter_by(revoke_time=None).where(tokens_of(session, user))
    return session.scalar(live.order_by(Token.id).limit(1)) or user


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def _unknown() -> Unauthenticated:
    return Unauthenticated("That token is unknown, revoked or expired.", reason="TOKEN_REFUSED")
