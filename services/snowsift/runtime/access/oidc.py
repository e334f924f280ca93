"""This module signs a browser in at a site's OpenID Connect provider, and checks the provider's tokens.

Authlib builds the requests, and PyJWT checks the tokens. urllib sends every request, so that all of them
follow the same proxy and trust the same authorities. Authlib's own HTTP clients would not trust the system's.
"""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

from snowsift.errors import FailedPrecondition, Unauthenticated, Unavailable
from snowsift.runtime.access import users
from snowsift.runtime.rpc.callers import printable_name
from snowsift.runtime.settings import Settings

if TYPE_CHECKING:
    import jwt

_SECONDS = 5
_CLOCK_SKEW = 30
_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]
# Only ASCII, since other letters can fold to those of someone else's address.
_ADDRESS = re.compile(r"[!-9;-?A-~]+@[A-Za-z0-9.-]+")


@dataclass(frozen=True)
class Person:
    """A Person holds a token. Only the issuer and the subject together never change hands."""

    user: str
    groups: tuple[str, ...]
    issuer: str
    subject: str


class Provider:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @classmethod
    def of(cls, settings: Settings) -> Self | None:
        return cls(settings) if settings.oidc_issuer else None

    def person(self, token: str, nonce: str | None = None) -> Person:
        """Returns the person behind a token that this provider signed for Snowsift."""
        import jwt

        settings = self._settings
        try:
            claims = jwt.decode(
                token,
                self._keys.get_signing_key_from_jwt(token).key,
                _ALGORITHMS,
                {"require": ["exp"]},
                audience=list(filter(None, (settings.oidc_client_id, settings.oidc_audience))),
                issuer=self.description["issuer"],
                leeway=_CLOCK_SKEW,
            )
        except jwt.PyJWKClientConnectionError:
            raise _unreachable() from None
        except jwt.PyJWTError as error:
            raise _refused(type(error).__name__) from None
        if nonce is not None and claims.get("nonce") != nonce:
            raise _refused("it belongs to another sign-in")
        # Microsoft gives each application another `sub` for one person, and all of them the same `oid`.
        subject = _claim(claims, "oid" if {"oid", "tid"} <= claims.keys() else "sub")
        given = claims.get(settings.oidc_groups_claim) or []
        groups = tuple(
            printable_name(str(group)) for group in (given if isinstance(given, list) else [given])
        )
        return Person(_user(claims, settings.oidc_user_claim, subject), groups, claims["iss"], subject)

    def sign_in_address(self, back: str, state: str, verifier: str) -> str:
        """Returns the provider's sign-in address. `state` is also the nonce, and `verifier` is PKCE's."""
        from authlib.oauth2 import OAuth2Client

        settings = self._settings
        client = OAuth2Client(
            None,
            settings.oidc_client_id,
            scope=settings.oidc_scopes,
            redirect_uri=back,
            code_challenge_method="S256",
        )
        endpoint = self.description["authorization_endpoint"]
        return str(client.create_authorization_url(endpoint, state, verifier, nonce=state)[0])

    def redeem(self, code: str, back: str, state: str, verifier: str) -> str:
        """Exchanges the code that the browser came back with for an ID token, and checks that token."""
        from authlib.oauth2 import ClientAuth
        from authlib.oauth2.rfc6749.parameters import prepare_token_request

        client_id, secret = self._settings.oidc_client_id, self._settings.oidc_client_secret
        # RFC 6749 asks for percent-encoding in the Basic header, and Authlib leaves that to its caller.
        basic = ClientAuth(quote(client_id, safe=""), quote(secret, safe=""))
        authentication = basic if secret else ClientAuth(client_id, None, "none")
        form = prepare_token_request(
            "authorization_code", redirect_uri=back, code=code, code_verifier=verifier
        )
        url, headers, form = authentication.prepare("POST", self.description["token_endpoint"], {}, form)
        request = Request(url, form.encode())
        for name, value in headers.items():
            request.add_unredirected_header(name, value)
        token = str(_fetch(request).get("id_token", ""))
        self.person(token, nonce=state)
        return token

    @cached_property
    def description(self) -> dict[str, Any]:
        """Returns the provider's discovery document, which must name the configured issuer."""
        from authlib.oidc.discovery import get_well_known_url

        issuer = self._settings.oidc_issuer.rstrip("/")
        document = _fetch(Request(get_well_known_url(issuer, external=True)))
        if str(document.get("issuer")).rstrip("/") != issuer:
            raise FailedPrecondition(
                "The OIDC provider calls itself by another name than SNOWSIFT_OIDC_ISSUER."
            )
        return document

    @cached_property
    def _keys(self) -> "jwt.PyJWKClient":
        import jwt

        return jwt.PyJWKClient(self.description["jwks_uri"], timeout=_SECONDS)


def _user(claims: dict[str, Any], claim: str, subject: str) -> str:
    """Returns an e-mail address in lower case, or a name whose prefix keeps it from being a local one."""
    if claim == "email":
        # Microsoft sends no `email_verified`. Its optional `xms_edov` says that the domain's owner vouches.
        vouched = claims.get("email_verified", claims.get("xms_edov"))
        address = claims.get("email")
        if str(vouched).lower() in ("true", "1") and isinstance(address, str) and _is_address(address):
            return address.lower()
        return users.OIDC_PREFIX + subject
    value = _claim(claims, claim)
    if _is_address(value):
        return value.lower()
    return users.OIDC_PREFIX + (value if claim == "sub" else value.lower())


def _is_address(value: str) -> bool:
    return bool(_ADDRESS.fullmatch(value)) and printable_name(value) == value


def _claim(claims: dict[str, Any], name: str) -> str:
    value = claims.get(name)
    if (
        not isinstance(value, str)
        or not value
        or printable_name(users.OIDC_PREFIX + value) != users.OIDC_PREFIX + value
    ):
        raise _refused(f"it has no usable claim `{name}`: see SNOWSIFT_OIDC_USER_CLAIM")
    return value


def _fetch(request: Request) -> dict[str, Any]:
    try:
        with urlopen(request, timeout=_SECONDS) as reply:
            return dict(json.load(reply))
    except HTTPError as error:
        if error.code >= 500:
            raise _unreachable() from None
        raise FailedPrecondition(
            f"The OIDC provider answered {error.code}. Sign in again, or check the SNOWSIFT_OIDC_ settings."
        ) from None
    except (OSError, ValueError, TypeError):
        raise _unreachable() from None


def _unreachable() -> Unavailable:
    return Unavailable("The OIDC provider cannot be reached, or its certificate is not trusted.")


def _refused(cause: str) -> Unauthenticated:
    return Unauthenticated(f"The OIDC token is refused ({cause}).", reason="TOKEN_REFUSED")
