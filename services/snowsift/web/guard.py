"""The guard checks every request on its way in, and adds the security headers on the way out."""

import logging
from urllib.parse import urlencode, urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from snowsift.limits import MAX_GWAS_UPLOAD_BYTES
from snowsift.runtime.rpc import calls
from snowsift.runtime.settings import Settings
from snowsift.runtime.telemetry import metrics
from snowsift.web import failures
from snowsift.web.identity import LINK_PAGE, SIGN_IN, SIGN_IN_PAGE, Identity, Visitor

MAX_FORM_BYTES = 1 << 20
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_ONLY_HTTPS = {"Strict-Transport-Security": "max-age=31536000"}
_OPEN = (SIGN_IN_PAGE, LINK_PAGE, SIGN_IN, f"{SIGN_IN}/return")


class Guard:
    def __init__(self, app: ASGIApp, host: str, settings: Settings, identity: Identity) -> None:
        url = settings.web_url
        self._app, self._identity, self._origin = app, identity, url.lower().rstrip("/").removesuffix(":443")
        self._hosts = {"localhost", "127.0.0.1", "[::1]", host} | ({_name(urlsplit(url).netloc)} - {""})
        self._headers = _HEADERS | (_ONLY_HTTPS if identity.is_secure else {})
        self._most_calls, self._calls = settings.max_calls, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, static, started = Request(scope), scope["path"].startswith("/static/"), False
        call = calls.Call("", None, *calls.lineage(request.headers))
        # Documents must not stay in a browser's cache on disk.
        own = {"Cache-Control": "no-cache" if static else "no-store", calls.REQUEST_HEADER: call.request_id}

        async def send_with_headers(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started, headers = True, MutableHeaders(scope=message)
                span.outcome = "OK" if message["status"] < 400 else str(message["status"])
                for name, value in (self._headers | own).items():
                    headers.setdefault(name, value)
            await send(message)

        method = request.method if request.method in ("GET", "POST") else "other"
        with metrics.PAGES.observed(method, call, logging.INFO, quiet=static) as span:
            self._calls += 1
            try:
                await (await self._admitted(request, static))(scope, receive, send_with_headers)
            except ClientDisconnect:
                pass
            except Exception as error:
                # Caught here, because the server would log its message, which may quote a document.
                response = failures.response(request, error)
                if not started:
                    await response(scope, receive, send_with_headers)
            finally:
                self._calls -= 1

    async def _admitted(self, request: Request, static: bool) -> ASGIApp:
        # Another site can point its own name at this machine, and would then count as the same origin.
        if _name(request.headers.get("host", "")) not in self._hosts:
            raise HTTPException(
                421, "Snowsift does not answer to this name. Open the address that it printed."
            )
        if self._calls > self._most_calls:
            raise HTTPException(429, "Snowsift is busy. Try again in a moment.")
        if request.method not in ("GET", "HEAD"):
            self._check_origin(request)
            _check_size(request)
        if static:
            return self._app
        session = self._identity.cookie.session(request)
        # A session takes a call to check, which must not hold up other requests.
        request.state.visitor = visitor = (
            await run_in_threadpool(self._identity.visitor, request, session) if session else Visitor()
        )
        return self._app if visitor.name or request.scope["path"] in _OPEN else _asking_to_sign_in(request)

    def _check_origin(self, request: Request) -> None:
        """Refuses a forged request by headers that no page can set, since a token could expire."""
        headers = request.headers
        own = {f"{request.scope['scheme']}://{headers['host']}", self._origin} - {""}
        if headers.get("origin") not in own or headers.get("sec-fetch-site", "same-origin") != "same-origin":
            raise HTTPException(403, "That request came from another site, so nothing was done.")


def _name(host: str) -> str:
    name, _, port = host.lower().rpartition(":")
    return name if port.isdecimal() else host.lower()


def _check_size(request: Request) -> None:
    has_files = request.headers.get("content-type", "").startswith("multipart/form-data")
    limit = MAX_GWAS_UPLOAD_BYTES if has_files and request.scope["path"] not in _OPEN else MAX_FORM_BYTES
    if "transfer-encoding" in request.headers:
        raise HTTPException(411, "A request must state its length.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise HTTPException(413, f"That is more than {limit >> 20:,} MiB. Send less at a time.")


def _asking_to_sign_in(request: Request) -> RedirectResponse:
    if request.method != "GET" or failures.is_scripted(request):
        raise HTTPException(401, "You are not signed in any more. Reload the page to sign in.")
    back = f"{request.url.path}?{request.url.query}".removesuffix("?")
    return RedirectResponse(f"{SIGN_IN_PAGE}?{urlencode({'next': back})}", 303)
