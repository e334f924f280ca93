"""Signing in and out: by name, by token, or at the site's OIDC provider."""

import hmac
import re
import secrets
from typing import Annotated
from urllib.parse import quote, unquote

from fastapi import APIRouter, Query, Response
from starlette.responses import RedirectResponse

from snowsift.common.errors import NotFound, Unauthenticated
from snowsift.common.runtime.access.oidc import Provider
from snowsift.web.fields import Text
from snowsift.web.identity import MAX_NAME, NAME_PAGE, SIGN_IN
from snowsift.web.visit import Visit, Visiting

router = APIRouter()
Back = Annotated[str, Query(alias="next")]
_RETURN = f"{SIGN_IN}/return"
_ATTEMPT_COOKIE, _ATTEMPT_SECONDS = "snowsift_sign_in", 600


@router.get(NAME_PAGE)
def ask(visit: Visiting, back: Back = "") -> Response:
    return visit.show(
        "sign_in.html" if visit.identity.needs_token else "reviewer.html",
        has_provider=bool(visit.request.app.state.provider),
        back=back,
        longest=MAX_NAME,
    )


@router.post(NAME_PAGE)
def sign_in(visit: Visiting, name: Text = "", token: Text = "", back: Back = "") -> Response:
    response = visit.go(_within(back))
    visit.identity.sign_in(response, name, token.strip())
    return response


@router.post("/sign-out")
def sign_out(visit: Visiting) -> Response:
    response = visit.go(NAME_PAGE)
    visit.identity.sign_out(response, visit.visitor)
    return response


@router.get(SIGN_IN)
def to_provider(visit: Visiting, back: Back = "") -> Response:
    state, verifier = secrets.token_urlsafe(24), secrets.token_urlsafe(48)
    response = RedirectResponse(
        _provider(visit).sign_in_address(_return_address(visit), state, verifier), 303
    )
    attempt = f"{state}.{verifier}.{quote(back, safe='')}"
    visit.identity.set_cookie(response, _ATTEMPT_COOKIE, attempt, _ATTEMPT_SECONDS)
    return response


@router.get(_RETURN)
def from_provider(visit: Visiting, code: str = "", state: str = "") -> Response:
    ours, verifier, back, *_ = [*visit.request.cookies.get(_ATTEMPT_COOKIE, "").split(".", 2), "", ""]
    if not (code and ours and hmac.compare_digest(state.encode(), ours.encode())):
        raise Unauthenticated("The sign-in was refused, took too long, or began in another browser.")
    response = visit.go(_within(unquote(back)))
    token = _provider(visit).redeem(code, _return_address(visit), state, verifier)
    visit.identity.open_session(response, token)
    response.delete_cookie(_ATTEMPT_COOKIE)
    return response


def _provider(visit: Visit) -> Provider:
    provider: Provider | None = visit.request.app.state.provider
    if provider is None:
        raise NotFound("This Snowsift has no OIDC provider. Sign in with a token.")
    return provider


def _return_address(visit: Visit) -> str:
    return str(visit.request.app.state.url or visit.request.base_url).rstrip("/") + _RETURN


def _within(back: str) -> str:
    # Browsers read a backslash as a slash, so anything else could lead to another site.
    return back if re.fullmatch(r"/[a-z][!-\[\]-~]*", back) else "/"
