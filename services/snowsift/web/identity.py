"""Who is at the browser. A name is taken on trust, but where the server has a token, only with that token."""

import hmac
from urllib.parse import quote, unquote

from starlette.requests import Request
from starlette.responses import Response

from snowsift.common.errors import InvalidArgument

NAME_PAGE = "/reviewer"
MAX_NAME = 100
_COOKIE = "snowsift_reviewer"
_COOKIE_SECONDS = 90 * 24 * 3600


class Identity:
    def __init__(self, token: str) -> None:
        self._token = token.encode()
        self.needs_token = bool(token)

    def reviewer(self, request: Request) -> str:
        """The name in the request's cookie, or nothing."""
        name, _, seal = request.cookies.get(_COOKIE, "").rpartition(".")
        name = _tidied(unquote(name))
        return name if hmac.compare_digest(seal.encode(), self._seal(name).encode()) else ""

    def remember(self, response: Response, name: str, token: str) -> None:
        if not (name := _tidied(name)):
            raise InvalidArgument("Give a name, so that your answers can be told from those of others.")
        if self.needs_token and not hmac.compare_digest(token.encode(), self._token):
            raise InvalidArgument("That is not this server's token. Ask whoever runs Snowsift for it.")
        value = f"{quote(name, safe='')}.{self._seal(name)}"
        response.set_cookie(_COOKIE, value, _COOKIE_SECONDS, httponly=True, samesite="lax")

    def _seal(self, name: str) -> str:
        return hmac.new(self._token, f"reviewer {name}".encode(), "sha256").hexdigest()


def _tidied(name: str) -> str:
    """As the services will record it."""
    return "".join(filter(str.isprintable, " ".join(name.split())))[:MAX_NAME].strip()
