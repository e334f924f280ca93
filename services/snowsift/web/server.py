"""Serves the page from a thread."""

import socket
import threading
from contextlib import suppress

import uvicorn

from snowsift.common.errors import FailedPrecondition
from snowsift.common.runtime.serving import loopback_host
from snowsift.web import site

USUAL_ADDRESS = "127.0.0.1:8051"


class PageServer:
    """Listens from the start, so that a bad address is refused before any service starts."""

    def __init__(self, listen: str) -> None:
        """Without `listen`, at the usual address, or on any free port if that is taken."""
        self._socket = _listening(listen) if listen else _listening_by_default()
        self._host = loopback_host(listen or USUAL_ADDRESS)
        self.url = f"http://{self._host}:{self._socket.getsockname()[1]}/"

    def start(self, services: str, token: str) -> None:
        """`services` is the address of the gRPC server."""
        # No access log, since a URL can name a patient's document.
        config = uvicorn.Config(
            site.create(services, token, self._host),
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
    host, port = loopback_host(listen).strip("[]"), int(listen.rpartition(":")[2])
    try:
        made = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError:
        raise FailedPrecondition(f"The web page cannot listen on {listen}. Is the port in use?") from None
    # asyncio sets this only on sockets of its own. Without it, a reply waits 40 ms for an acknowledgement.
    made.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return made
