"""What every request passes, whatever its route: the checks on the way in, and the headers on the way out."""

from urllib.parse import urlencode

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from snowsift.common.limits import MAX_GWAS_UPLOAD_BYTES
from snowsift.web import failures
from snowsift.web.identity import NAME_PAGE, Identity

MAX_FORM_BYTES = 1 << 20
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    def __init__(self, app: ASGIApp, host: str, identity: Identity) -> None:
        self._app, self._identity = app, identity
        self._hosts = {"localhost", "127.0.0.1", "[::1]", host}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, static, started = Request(scope), scope["path"].startswith("/static/"), False

        async def send_with_headers(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started, headers = True, MutableHeaders(scope=message)
                # Documents must not stay in a browser's cache on disk.
                for name, value in {
                    **_HEADERS,
                    "Cache-Control": "no-cache" if static else "no-store",
                }.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            self._check_host(request)
            if request.method not in ("GET", "HEAD"):
                _check_origin(request)
                _check_size(request)
            request.state.reviewer = self._identity.reviewer(request)
            admitted = request.state.reviewer or static or scope["path"] == NAME_PAGE
            await (self._app if admitted else _asking_for_name(request))(scope, receive, send_with_headers)
        except ClientDisconnect:
            pass
        except Exception as error:
            # Caught here, because the server would log its message, which may quote a document.
            response = failures.response(request, error)
            if not started:
                await response(scope, receive, send_with_headers)

    def _check_host(self, request: Request) -> None:
        """Another site can point its own name at this machine, and would then count as the same origin."""
        host = request.headers.get("host", "").lower()
        name, _, port = host.rpartition(":")
        if (name if port.isdecimal() else host) not in self._hosts:
            raise HTTPException(
                421, "Snowsift does not answer to this name. Open the address that it printed."
            )


def _check_origin(request: Request) -> None:
    """No page can forge these headers, so they stop forged requests without a token that could expire."""
    headers = request.headers
    own = headers.get("origin") == f"{request.scope['scheme']}://{headers['host']}"
    if not own or headers.get("sec-fetch-site", "same-origin") != "same-origin":
        raise HTTPException(403, "That request came from another site, so nothing was done.")


def _check_size(request: Request) -> None:
    has_files = request.headers.get("content-type", "").startswith("multipart/form-data")
    limit = MAX_GWAS_UPLOAD_BYTES if has_files and request.scope["path"] != NAME_PAGE else MAX_FORM_BYTES
    if "transfer-encoding" in request.headers:
        raise HTTPException(411, "A request must state its length.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise HTTPException(413, f"That is more than {limit >> 20:,} MiB. Send less at a time.")


def _asking_for_name(request: Request) -> RedirectResponse:
    if request.method != "GET" or failures.is_scripted(request):
        raise HTTPException(401, "Snowsift needs your name again. Reload the page to give it.")
    back = f"{request.url.path}?{request.url.query}".removesuffix("?")
    return RedirectResponse(f"{NAME_PAGE}?{urlencode({'next': back})}", 303)
