"""These routes sign people in and out: by link, by token, or at the site's OIDC provider."""

import hmac
import re
import secrets
from typing import Annotated
from urllib.parse import quote, unquote

from fastapi import APIRouter, Query, Response
from starlette.responses import RedirectResponse

from snowsift.errors import NotFound, Unauthenticated
from snowsift.runtime.access.oidc import Provider
from snowsift.runtime.rpc.callers import INVITATION, OWNER
from snowsift.web.context import Context, RequestContext
from snowsift.web.fields import Text
from snowsift.web.identity import LINK_PAGE, SIGN_IN, SIGN_IN_PAGE

router = APIRouter()
Back = Annotated[str, Query(alias="next")]
_RETURN = f"{SIGN_IN}/return"
_ATTEMPT_COOKIE, _ATTEMPT_SECONDS = "snowsift_sign_in", 600


@router.get(SIGN_IN_PAGE)
def ask(context: Context, back: Back = "", lapsed: bool = False) -> Response:
    has_provider = bool(context.request.app.state.provider)
    return context.show("sign_in.html", has_provider=has_provider, back=back, lapsed=lapsed)


@router.post(SIGN_IN_PAGE)
def sign_in(context: Context, token: Text = "", back: Back = "") -> Response:
    """Signs in with a token, or with a whole link that someone has pasted."""
    return _signed_in(context, token.rpartition(f"{LINK_PAGE}?token=")[2], back)


@router.get(LINK_PAGE)
def open_link(context: Context, token: str = "") -> Response:
    """Opens a link. An invitation needs a click too, since mail and chat programs open links themselves."""
    holder = context.identity.holder(token)
    if holder and holder.credential == OWNER and not holder.grants:
        return _signed_in(context, token, "/")
    if holder and holder.credential == INVITATION and not holder.grants:
        return context.show("invitation.html", invited=holder.user, token=token)
    return context.go("/") if context.reviewer else context.go(SIGN_IN_PAGE, lapsed=1)


@router.post("/sign-out")
def sign_out(context: Context) -> Response:
    response = context.go(SIGN_IN_PAGE)
    context.identity.sign_out(response, context.visitor)
    return response


@router.get(SIGN_IN)
def to_provider(context: Context, back: Back = "") -> Response:
    state, verifier = secrets.token_urlsafe(24), secrets.token_urlsafe(48)
    response = RedirectResponse(
        _provider(context).sign_in_address(_return_address(context), state, verifier), 303
    )
    attempt = f"{state}.{verifier}.{quote(back, safe='')}"
    context.identity.set_cookie(response, _ATTEMPT_COOKIE, attempt, _ATTEMPT_SECONDS)
    return response


@router.get(_RETURN)
def from_provider(context: Context, code: str = "", state: str = "") -> Response:
    ours, verifier, back, *_ = [*context.request.cookies.get(_ATTEMPT_COOKIE, "").split(".", 2), "", ""]
    if not (code and ours and hmac.compare_digest(state.encode(), ours.encode())):
        raise Unauthenticated("The sign-in was refused, took too long, or began in another browser.")
    token = _provider(context).redeem(code, _return_address(context), state, verifier)
    response = _signed_in(context, token, unquote(back))
    response.delete_cookie(_ATTEMPT_COOKIE)
    return response


def _signed_in(context: RequestContext, token: str, back: str) -> Response:
    response = context.go(_within(back))
    context.identity.sign_in(context.request, response, token)
    return response


def _provider(context: RequestContext) -> Provider:
    provider: Provider | None = context.request.app.state.provider
    if provider is None:
        raise NotFound("This Snowsift has no OIDC provider. Sign in with a token.")
    return provider


def _return_address(context: RequestContext) -> str:
    return str(context.request.app.state.url or context.request.base_url).rstrip("/") + _RETURN


def _within(back: str) -> str:
    # Browsers read a backslash as a slash, so anything else could lead to another site.
    return back if re.fullmatch(r"/[a-z][!-\[\]-~]*", back) else "/"
