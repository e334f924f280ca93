"""This module finds out who is at the browser, and begins and ends their session."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache

from starlette.requests import Request
from starlette.responses import Response

from snowsift import names
from snowsift.client import Client
from snowsift.client._access import LINK_PATH
from snowsift.errors import InvalidArgument, Unauthenticated
from snowsift.presentation.rows import word
from snowsift.runtime.settings import Settings
from snowsift.v1.access_pb2 import Caller, Role
from snowsift.web import permits
from snowsift.web.cookies import SessionCookie

SIGN_IN_PAGE = "/reviewer"
SIGN_IN = "/sign-in"
LINK_PAGE = LINK_PATH
_DAY = 24 * 3600


@dataclass(frozen=True)
class Visitor:
    name: str = ""
    """The name is empty for someone who has not signed in."""
    session: str = field(default="", repr=False)
    roles: frozenset[tuple[str, str]] = frozenset()
    """Each role is paired with its corpus's id."""

    def may(self, method: str, path: str) -> bool:
        """Returns whether the address would let them in. The page uses this only to hide controls."""
        corpus, any_of = permits.needed(method, path)
        held = {role for where, role in self.roles if where in (corpus, "-")}
        return not corpus or not held.isdisjoint({*any_of, "admin"})


class Identity:
    def __init__(self, services: str, settings: Settings, *, tls: bool | None, on_loopback: bool) -> None:
        self._services, self._tls = services, tls
        self.cookie = SessionCookie(settings, on_loopback=on_loopback)
        self.is_secure = bool(settings.tls_folder or settings.tls_by_proxy)
        self._client = lru_cache(maxsize=256)(self._connect)

    def client(self, visitor: Visitor) -> Client:
        """Returns a client that calls with the visitor's session, and so has only their rights."""
        return self._client(visitor.session)

    def visitor(self, request: Request, session: str) -> Visitor:
        """Returns the session's visitor. Raises PermissionDenied if they lack the address's role."""
        attempt = request.method, request.scope["path"]
        try:
            caller = self._client(session).caller(*permits.needed(*attempt), attempt=" ".join(attempt))
        except Unauthenticated:
            return Visitor()
        roles = ((names.last(grant.corpus), word(Role, grant.role)) for grant in caller.grants)
        return Visitor(caller.user, session, frozenset(roles))

    def holder(self, token: str) -> Caller | None:
        """Returns whom a token or a link stands for, if it still holds."""
        with suppress(Unauthenticated, InvalidArgument), self._connect(token) as client:
            return client.caller()
        return None

    def sign_in(self, request: Request, response: Response, token: str) -> None:
        """Opens a session for the token or link, and ends the one that the browser had."""
        with self._connect(token) as client:
            session = client.create_session()
        self._end_session(request.state.visitor)
        # Only the long session of a link outlasts the browser. Whoever has a token can sign in again.
        seconds = int(session.expire_time.seconds - time.time())
        value = self.cookie.value(request, session.secret)
        self.set_cookie(response, self.cookie.name, value, seconds if seconds > _DAY else None)

    def sign_out(self, response: Response, visitor: Visitor) -> None:
        self._end_session(visitor)
        response.delete_cookie(self.cookie.name)

    def set_cookie(self, response: Response, name: str, value: str, seconds: int | None) -> None:
        response.set_cookie(name, value, seconds, secure=self.is_secure, httponly=True, samesite="lax")

    def _end_session(self, visitor: Visitor) -> None:
        if visitor.session:
            with suppress(Unauthenticated):
                self.client(visitor).end_session()

    def _connect(self, token: str) -> Client:
        # Without one, the client would take the token of this process or of its home.
        if not token.strip():
            raise InvalidArgument("Give your token or your link. Ask whoever runs Snowsift for one.")
        return Client(self._services, token=token, patience=1, tls=self._tls)
