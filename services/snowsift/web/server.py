"""This module serves the page and the HTTP API from a thread."""

import socket
import threading
from contextlib import suppress

import uvicorn

from snowsift.errors import FailedPrecondition, InvalidArgument
from snowsift.runtime import listening
from snowsift.runtime.rpc import tls
from snowsift.runtime.settings import Settings
from snowsift.web import site
from snowsift.web.api.route import ApiRoute
from snowsift.web.identity import Identity

USUAL_ADDRESS = "127.0.0.1:8051"


class PageServer:
    """A PageServer listens from the start, so that a bad address is refused before any service starts."""

    def __init__(self, listen: str, settings: Settings) -> None:
        """Listens at `listen`. Without it, takes the usual address, or any free port if that is in use."""
        listening.check(listen or USUAL_ADDRESS, settings, has_tls=bool(settings.tls_folder))
        self._settings, (self._host, _) = settings, listening.split(listen or USUAL_ADDRESS)
        if not listening.is_loopback(self._host) and not settings.web_url:
            raise InvalidArgument("Beyond loopback, the page needs its address in SNOWSIFT_WEB_URL.")
        self._tls = settings.tls_folder and tls.server_context(settings.tls_folder)
        self._socket = _listening(listen) if listen else _listening_by_default()
        scheme = "https" if settings.tls_folder else "http"
        self.url = settings.web_url or f"{scheme}://{self._host}:{self._socket.getsockname()[1]}/"

    def start(self, services: str, *, is_own: bool = False) -> None:
        """Serves the page. `services` is the gRPC server's address, which may be this process's own."""
        on_loopback = listening.is_loopback(self._host)
        identity = Identity(services, self._settings, tls=False if is_own else None, on_loopback=on_loopback)
        page, context = site.create(identity, self._settings, self._host), self._tls
        # No log of requests, since a URL can name a patient's document.
        config = uvicorn.Config(
            ApiRoute(page, services, self._settings, tls=False if is_own else None),
            ssl_context_factory=(lambda *_: context) if context else None,
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            lifespan="off",
            ws="none",
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([self._socket],), daemon=True)
        self._thread.start()

    def stop(self, grace: float) -> None:
        self._server.should_exit = True
        self._thread.join(grace)


def _listening_by_default() -> socket.socket:
    with suppress(FailedPrecondition):
        return _listening(USUAL_ADDRESS)
    return _listening("127.0.0.1:0")


def _listening(listen: str) -> socket.socket:
    return listening.bind(listen, "The web page")
