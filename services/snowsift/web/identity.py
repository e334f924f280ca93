"""Who is at the browser: someone with a session, or a name that is taken on trust.

A name counts where the server asks for no token, or together with the services' own.
"""

import hmac
import time
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import quote, unquote

from starlette.requests import Request
from starlette.responses import Response

from snowsift.client import Client
from snowsift.common import names
from snowsift.common.errors import InvalidArgument, Unauthenticated
from snowsift.common.rows import word
from snowsift.common.runtime.settings import Settings
from snowsift.v1.access_pb2 import Role
from snowsift.web import permits

NAME_PAGE = "/reviewer"
SIGN_IN = "/sign-in"
MAX_NAME = 100
_NAME_COOKIE, _SESSION_COOKIE = "snowsift_reviewer", "snowsift_session"
_OPEN_SECONDS, _TOKEN_SECONDS = 90 * 24 * 3600, 12 * 3600


@dataclass(frozen=True)
class Visitor:
    name: str = ""
    """Empty for someone who has not signed in."""
    session: str = field(default="", repr=False)
    roles: frozenset[tuple[str, str]] = frozenset({("-", "admin")})
    """Each with its corpus's id."""

    def may(self, method: str, path: str) -> bool:
        """Only for leaving out what would be refused."""
        corpus, any_of = permits.needed(method, path)
        held = {role for where, role in self.roles if where in (corpus, "-")}
        return not corpus or not held.isdisjoint({*any_of, "admin"})


class Identity:
    def __init__(self, services: str, settings: Settings, *, tls: bool | None) -> None:
        self._services, self._token, self._tls = services, settings.token, tls
        self.needs_token = bool(settings.token)
        self.is_secure = bool(settings.tls_folder or settings.tls_by_proxy)
        self._client = lru_cache(maxsize=256)(self._connect)

    def client(self, visitor: Visitor) -> Client:
        """With a session, the page has no more rights than its visitor."""
        return (
            self._client(visitor.session, "") if visitor.session else self._client(self._token, visitor.name)
        )

    def visitor(self, request: Request) -> Visitor:
        """Raises PermissionDenied if they lack the role that the address needs."""
        if session := self.session(request):
            try:
                attempt = request.method, request.scope["path"]
                caller = self._client(session, "").caller(
                    *permits.needed(*attempt), attempt=" ".join(attempt)
                )
                roles = ((names.last(each.corpus), word(Role, each.role)) for each in caller.grants)
                return Visitor(caller.user, session, frozenset(roles))
            except Unauthenticated:
                return Visitor()
        signed, _, seal = request.cookies.get(_NAME_COOKIE, "").rpartition(".")
        name, _, end = signed.rpartition(".")
        sound = hmac.compare_digest(seal.encode(), self._seal(signed).encode()) and end.isdecimal()
        return Visitor(_tidied(unquote(name)) if sound and float(end) > time.time() else "")

    def session(self, request: Request) -> str:
        return request.cookies.get(_SESSION_COOKIE, "") if self.needs_token else ""

    def sign_in(self, response: Response, name: str, token: str) -> None:
        if self.needs_token and not hmac.compare_digest(token.encode(), self._token.encode()):
            self.open_session(response, token)
            return
        if not (name := _tidied(name)):
            raise InvalidArgument("Give a name, so that your answers can be told from those of others.")
        seconds = _TOKEN_SECONDS if self.needs_token else _OPEN_SECONDS
        signed = f"{quote(name, safe='')}.{int(time.time() + seconds)}"
        self.set_cookie(response, _NAME_COOKIE, f"{signed}.{self._seal(signed)}", seconds)
        response.delete_cookie(_SESSION_COOKIE)

    def open_session(self, response: Response, token: str) -> None:
        # Without one, the client would take the token of this process.
        if not token:
            raise InvalidArgument("Give your token. Ask whoever runs Snowsift for one.")
        with self._connect(token, "") as client:
            self.set_cookie(response, _SESSION_COOKIE, client.create_session().secret, None)
        response.delete_cookie(_NAME_COOKIE)

    def sign_out(self, response: Response, visitor: Visitor) -> None:
        if visitor.session:
            self.client(visitor).end_session()
        for name in (_NAME_COOKIE, _SESSION_COOKIE):
            response.delete_cookie(name)

    def set_cookie(self, response: Response, name: str, value: str, seconds: int | None) -> None:
        response.set_cookie(name, value, seconds, secure=self.is_secure, httponly=True, samesite="lax")

    def _connect(self, token: str, user: str) -> Client:
        return Client(self._services, token=token, user=user, patience=1, tls=self._tls)

    def _seal(self, signed: str) -> str:
        return hmac.new(self._token.encode(), f"reviewer {signed}".encode(), "sha256").hexdigest()


def _tidied(name: str) -> str:
    """As the services will record it."""
    return "".join(filter(str.isprintable, " ".join(name.split())))[:MAX_NAME].strip()
