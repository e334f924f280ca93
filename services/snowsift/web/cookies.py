"""This module makes the cookie that holds a browser's session.

A browser sends a cookie to every port of its host, and so to other homes' pages and to other users' servers.
Each home's cookie therefore has its own name, and the session in it is encrypted. On loopback the key also
depends on the user of the machine who connects, so that a copy is of no use to another.
"""

import base64
import hmac
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from cryptography.fernet import Fernet, InvalidToken
from starlette.requests import Request

from snowsift.errors import FailedPrecondition, os_errors_as
from snowsift.runtime import tokens
from snowsift.runtime.home import Home
from snowsift.runtime.settings import Settings
from snowsift.web import sockets

KEY_FILE = "cookie.key"


class SessionCookie:
    def __init__(self, settings: Settings, *, on_loopback: bool) -> None:
        self._token = settings.token or _home_key(Home(settings.home).folder).decode(errors="replace")
        self._own_key, self._home = settings.cookie_key, settings.home
        self._by_user = on_loopback and not settings.tls_by_proxy

    @property
    def name(self) -> str:
        return self._name(self._keys()[0])

    def value(self, request: Request, session: str) -> str:
        """Returns what the browser behind the request is to keep for this session."""
        # Its padding would have to be quoted in a header.
        return self._cipher(request, self._keys()[0]).encrypt(session.encode()).decode().rstrip("=")

    def session(self, request: Request) -> str:
        """Returns the secret of the session, or nothing if the request has no sound cookie."""
        for key in self._keys():
            if value := request.cookies.get(self._name(key)):
                with suppress(InvalidToken):
                    return (
                        self._cipher(request, key).decrypt(value.encode() + b"=" * (-len(value) % 4)).decode()
                    )
        return ""

    def _keys(self) -> list[str]:
        """Returns the keys that open a cookie. The first makes new ones."""
        return list(filter(None, [self._own_key, *tokens.accepted(self._token)]))

    def _name(self, key: str) -> str:
        return f"snowsift_session_{_derived(key, f'name {self._home}').hex()[:12]}"

    def _cipher(self, request: Request, key: str) -> Fernet:
        uid = sockets.peer_uid(request.scope["client"], request.scope["server"]) if self._by_user else None
        return Fernet(base64.urlsafe_b64encode(_derived(key, f"session of {uid}")))


def _derived(key: str, purpose: str) -> bytes:
    return hmac.digest(key.encode(), purpose.encode(errors="replace"), "sha256")


def _home_key(home: Path) -> bytes:
    """Returns the key that the home's first page made, so that sessions outlast a restart."""
    path = home / KEY_FILE
    with os_errors_as(FailedPrecondition, f"{path} cannot be made or read"):
        if not path.exists():
            with tempfile.NamedTemporaryFile(dir=home, buffering=0) as draft, suppress(FileExistsError):
                draft.write(secrets.token_hex(32).encode())
                path.hardlink_to(draft.name)
        key = path.read_bytes()
    if len(key) < 64:
        raise FailedPrecondition(f"{path} is damaged. Delete it, and everyone can sign in again.")
    return key
