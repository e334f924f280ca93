"""This module signs a browser in at a site's OpenID Connect provider, and checks the provider's tokens.

Authlib builds the requests, and PyJWT checks the tokens. urllib sends every request, so that all of them
follow the same proxy and trust the same authorities. Authlib's own HTTP clients would not trust the system's.
"""

import json
import logging
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

from snowsift.errors import FailedPrecondition, Unauthenticated, Unavailable
from snowsift.runtime.access import users
from snowsift.runtime.rpc.callers import NO_USERINFO, UNLISTED_GROUPS, printable_name
from snowsift.runtime.settings import Settings

if TYPE_CHECKING:
    import jwt

_SECONDS = 5
_CLOCK_SKEW = 30
_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]
# Only ASCII, since other letters can fold to those of someone else's address.
_ADDRESS = re.compile(r"[!-9;-?A-~]+@[A-Za-z0-9.-]+")
_JOINT = "~"
_CLIENT_REFUSED = "OIDC_CLIENT_REFUSED"
_GRAPH = ("00000003-0000-0000-c000-000000000000", "https://graph.microsoft.com")
_log = logging.getLogger("snowsift")


def is_credential(secret: str) -> bool:
    """Returns whether a secret has the form that `Provider.person` takes."""
    return secret.partition(_JOINT)[0].count(".") == 2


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

    def person(self, credential: str) -> Person:
        """Returns the person behind a token that this provider signed for Snowsift.

        The token may be followed by `~` and an access token, with which UserInfo is asked for what it lacks.
        """
        token, _, access_token = credential.partition(_JOINT)
        claims, settings, remarks = self._claims(token), self._settings, list[str]()
        if access_token and (lacking := self._lacking(claims)):
            try:
                claims = self._completed(claims, lacking, access_token)
            except FailedPrecondition as error:
                # AD FS refuses most access tokens there, and its people still have their own roles.
                _log.warning("UserInfo was asked in vain for %s. %s", ", ".join(lacking), error.message)
                remarks.append(NO_USERINFO)
        subject = _claim(claims, _subject_claim(claims))
        groups = (*_groups(claims, settings.oidc_groups_claim), *remarks)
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
        """Exchanges the code that the browser came back with for a credential, as `person` takes it."""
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
        reply = _fetch(request)
        token, access_token = str(reply.get("id_token", "")), reply.get("access_token")
        claims = self._claims(token)
        if claims.get("nonce") != state:
            raise _refused("it belongs to another sign-in")
        return f"{token}{_JOINT}{access_token}" if access_token and self._lacking(claims) else token

    def check_client(self, back: str) -> None:
        """Redeems a code that does not exist. The kind of refusal shows whether the client's secret holds."""
        self._keys.get_signing_keys()
        # Microsoft's UserInfo is never asked. Any other must be reached, if only to refuse this call.
        if (userinfo := self.description.get("userinfo_endpoint")) and not userinfo.startswith(_GRAPH[1]):
            try:
                with suppress(FailedPrecondition):
                    _fetch(Request(userinfo))
            except Unavailable as error:
                raise Unavailable(f"UserInfo, at {userinfo}, fails. {error.message}") from None
        try:
            self.redeem("snowsift-doctor", back, "", "v" * 43)
        except FailedPrecondition as error:
            if error.reason == _CLIENT_REFUSED:
                raise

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

    def _claims(self, token: str) -> dict[str, Any]:
        import jwt

        settings = self._settings
        try:
            return jwt.decode(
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
            raise _refused(type(error).__name__, self._advice(token)) from None

    def _advice(self, token: str) -> str:
        """Returns what to set at the provider, if a refused token names another issuer or audience."""
        import jwt

        try:
            claims = jwt.decode(token, options={"verify_signature": False})
        except jwt.PyJWTError:
            return ""
        settings, issuer, audiences = self._settings, str(claims.get("iss")), _texts(claims.get("aud"))
        if not set(audiences).isdisjoint(_GRAPH):
            return "It is for Microsoft Graph. Ask Entra ID for a scope that Snowsift's registration exposes."
        if issuer != self.description["issuer"]:
            mend = "Get it from the issuer in SNOWSIFT_OIDC_ISSUER."
            if issuer.startswith("https://sts.windows.net/"):
                mend = "In Entra ID, set requestedAccessTokenVersion to 2 in the manifest of Snowsift's app."
            return f"Its issuer is {printable_name(issuer)}, and not {self.description['issuer']}. {mend}"
        if {settings.oidc_client_id, settings.oidc_audience}.isdisjoint(audiences):
            return (
                f"Its audience is {printable_name(', '.join(audiences)) or 'empty'}, and not "
                f"{settings.oidc_client_id}. In Keycloak, give the caller's client an Audience mapper that "
                "includes Snowsift's client. An audience that is Snowsift's alone can go in "
                "SNOWSIFT_OIDC_AUDIENCE."
            )
        return ""

    def _lacking(self, claims: dict[str, Any]) -> list[str]:
        """Returns the claims to ask UserInfo for. Okta, for one, leaves them out of the code flow's token."""
        # Microsoft's UserInfo, which is on another host, has nothing that its ID token lacks.
        if _is_microsoft(claims) or "userinfo_endpoint" not in self.description:
            return []
        name, groups = self._settings.oidc_user_claim, self._settings.oidc_groups_claim
        # An address and its verification must come from one place.
        naming = [name, "email_verified"] if name == "email" else [name]
        return [claim for some in (naming, [groups]) if not claims.keys() >= set(some) for claim in some]

    def _completed(self, claims: dict[str, Any], lacking: list[str], access_token: str) -> dict[str, Any]:
        request = Request(self.description["userinfo_endpoint"], headers={"Accept": "application/json"})
        request.add_unredirected_header("Authorization", f"Bearer {access_token}")
        answer = _fetch(request)
        if answer.get("sub") != claims.get("sub"):
            raise _refused("UserInfo describes another person")
        kept = {name: value for name, value in claims.items() if name not in lacking}
        if self._settings.oidc_user_claim not in answer:
            kept, lacking = claims, [name for name in lacking if name == self._settings.oidc_groups_claim]
        return kept | {name: answer[name] for name in lacking if name in answer}


def _subject_claim(claims: dict[str, Any]) -> str:
    """Returns the claim that is the same in all of a person's tokens."""
    # Okta's access tokens have the login in `sub`, and the `sub` of its ID tokens in `uid`.
    is_okta = {"uid", "cid", "scp"} <= claims.keys()
    return "oid" if _is_microsoft(claims) else "uid" if is_okta else "sub"


def _is_microsoft(claims: dict[str, Any]) -> bool:
    """Microsoft gives each application another `sub` for one person, and all of them the same `oid`."""
    return {"oid", "tid"} <= claims.keys()


def _groups(claims: dict[str, Any], claim: str) -> tuple[str, ...]:
    # Above 200 groups, Entra ID only says where they could be fetched.
    is_elsewhere = isinstance(names := claims.get("_claim_names"), dict) and claim in names
    if claim not in claims and (is_elsewhere or (claim == "groups" and claims.get("hasgroups"))):
        return (UNLISTED_GROUPS,)
    return tuple(map(printable_name, _texts(claims.get(claim))))


def _texts(value: object) -> list[str]:
    return [str(each) for each in (value if isinstance(value, list) else [value]) if each]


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
            if reply.headers.get_content_type() == "application/jwt":
                raise FailedPrecondition("The OIDC provider signs this answer. Have it send plain JSON.")
            return dict(json.load(reply))
    except HTTPError as error:
        if error.code >= 500 or error.code == 429:
            raise Unavailable(f"The OIDC provider answered {error.code}. Try again later.") from None
        if request.data and (error.code == 401 or re.search(b"(invalid|unauthorized)_client", error.read())):
            raise FailedPrecondition(
                "The OIDC provider refuses SNOWSIFT_OIDC_CLIENT_ID or SNOWSIFT_OIDC_CLIENT_SECRET. "
                "The secret may have expired.",
                reason=_CLIENT_REFUSED,
            ) from None
        raise FailedPrecondition(
            f"The OIDC provider answered {error.code}. Sign in again, or check the SNOWSIFT_OIDC_ settings."
        ) from None
    except (OSError, ValueError, TypeError):
        raise _unreachable() from None


def _unreachable() -> Unavailable:
    return Unavailable("The OIDC provider cannot be reached, or its certificate is not trusted.")


def _refused(cause: str, advice: str = "") -> Unauthenticated:
    return Unauthenticated(f"The OIDC token is refused ({cause}). {advice}".strip(), reason="TOKEN_REFUSED")
