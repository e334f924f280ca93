"""This module invites users, lists them, sets their roles and removes their access."""

import time
from collections import defaultdict
from collections.abc import Collection, Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.errors import AlreadyExists, NotFound
from snowsift.runtime.access import users
from snowsift.runtime.access.directory import (
    CHANGED,
    USER,
    Directory,
    add_token,
    known_as,
    members_of,
    tokens_of,
)
from snowsift.runtime.access.orm import Grant, OidcAccount, Token
from snowsift.runtime.rpc import etags, requests
from snowsift.runtime.rpc.callers import INVITATION, OWNER, Role
from snowsift.v1 import access_pb2 as pb


class People:
    def __init__(self, directory: Directory) -> None:
        self._directory, self._database = directory, directory.database

    def all(self) -> dict[str, pb.Person]:
        """Returns everyone who has a role or a way to sign in, in the order of their names' keys."""
        with self._database.read() as session:
            return _people(session)

    def invite(self, user: str, corpus: str, role: Role | None, seconds: float) -> tuple[Token, str]:
        """Returns a link and its secret. It replaces the user's unused one."""
        with self._directory.changing() as session:
            person = _people(session).get(users.key(user))
            if person is None and role is None:
                raise _absent(user)
            if role is not None:
                _check_no_other_role(person or pb.Person(), corpus, role)
                self._directory.grant(session, corpus, USER + user, role)
            user = known_as(session, user)
            unused = sa.and_(tokens_of(session, user), Token.is_link, Token.origin == INVITATION)
            self._directory.revoke(session, unused)
            return add_token(session, user, time.time() + seconds, INVITATION, is_link=True)

    def set_roles(self, user: str, corpus: str, roles: Collection[Role], etag: str) -> pb.Person:
        with self._directory.changing() as session:
            user = _checked(session, user, etag).user
            theirs = Grant.member.in_(members_of(session, user))
            session.execute(sa.delete(Grant).filter_by(corpus=corpus).where(theirs, Grant.role.not_in(roles)))
            for role in roles:
                self._directory.grant(session, corpus, USER + user, role)
            self._database.announce(session, CHANGED)
            return _people(session).get(users.key(user)) or _person(user, [], [], has_account=False)

    def remove(self, user: str, etag: str) -> None:
        with self._directory.changing() as session:
            _checked(session, user, etag)
            session.execute(sa.delete(Grant).where(Grant.member.in_(members_of(session, user))))
            session.execute(sa.delete(OidcAccount).filter_by(user=users.key(user)))
            self._directory.revoke(session, tokens_of(session, user))


def _people(session: Session) -> dict[str, pb.Person]:
    grants: dict[str, list[Grant]] = defaultdict(list)
    tokens: dict[str, list[Token]] = defaultdict(list)
    spelling: dict[str, str] = {}
    for grant in session.scalars(sa.select(Grant).order_by(Grant.member)):
        if grant.member.startswith(USER):
            key = users.key(name := grant.member.removeprefix(USER))
            grants[key].append(grant)
            spelling.setdefault(key, name)
    unexpired = sa.or_(Token.expire_time.is_(None), Token.expire_time > time.time())
    live = sa.select(Token).filter_by(revoke_time=None).where(unexpired).order_by(Token.id)
    for token in session.scalars(live):
        tokens[key := users.key(token.user)].append(token)
        spelling.setdefault(key, token.user)
    accounts = set(session.scalars(sa.select(OidcAccount.user)))
    return {
        key: _person(spelling.get(key, key), grants[key], tokens[key], has_account=key in accounts)
        for key in sorted({*spelling, *accounts})
    }


def _person(user: str, grants: Sequence[Grant], tokens: Sequence[Token], *, has_account: bool) -> pb.Person:
    held = {(grant.corpus, grant.role): grant for grant in grants}
    invitations = [token.expire_time or 0 for token in tokens if token.is_link and token.origin == INVITATION]
    return pb.Person(
        user=user,
        grants=[requests.message_of(pb.Grant, held[key]) for key in sorted(held)],
        is_owner=any(token.origin == OWNER for token in tokens),
        has_oidc_account=has_account,
        session_count=sum(bool(token.origin) and not token.is_link for token in tokens),
        token_count=sum(not token.origin for token in tokens),
        invitation_expire_time=requests.timestamp(max(invitations, default=None)),
        etag=etags.of(users.key(user), sorted(held)),
    )


def _checked(session: Session, user: str, etag: str) -> pb.Person:
    """Returns the person, unless they are gone or their roles have changed since `etag` was read."""
    person = _people(session).get(users.key(user))
    etags.check(etag, person.etag if person else "", f"Someone has changed the access of {user} meanwhile.")
    if person is None:
        raise _absent(user)
    return person


def _check_no_other_role(person: pb.Person, corpus: str, role: Role) -> None:
    """Refuses a user who has another role, since the link would give more than its maker chose."""
    for grant in person.grants:
        overlaps = corpus == grant.corpus or names.EVERY_CORPUS in (corpus, grant.corpus)
        if overlaps and grant.role != role:
            raise AlreadyExists(
                f"{person.user} has another role already. Change their roles or make them a new link. "
                "If this is someone else, give a fuller name.",
                field="user",
            )


def _absent(user: str) -> NotFound:
    return NotFound(f"Nobody called {user} has access. Invite them with a role.", field="user")
