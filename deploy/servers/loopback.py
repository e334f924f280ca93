"""This module picks ports and speaks plain HTTP on 127.0.0.1."""

import http.client
import random
import socket
from contextlib import closing
from pathlib import Path

HOST = "127.0.0.1"

_EPHEMERAL_RANGE = Path("/proc/sys/net/ipv4/ip_local_port_range")
# A port that is promised to a server stays unbound until that server starts.
_promised: set[int] = set()


def pick_port() -> int:
    """Returns a free port below the ephemeral range, so that no outgoing connection takes it meanwhile."""
    end = int(_EPHEMERAL_RANGE.read_text().split()[0]) if _EPHEMERAL_RANGE.exists() else 32768
    # Where the ephemeral range was widened to cover nearly everything, there is no room below it.
    ports = range(10_000, end if end > 11_000 else 32768)
    # Not the shared generator: tests seed that one, and would all pick alike.
    for port in random.SystemRandom().sample(ports, 1000):
        if port not in _promised and is_free(port):
            _promised.add(port)
            return port
    raise OSError(f"No free port from {ports.start} to {ports.stop}")


def is_free(port: int) -> bool:
    with socket.socket() as probe:
        # As servers do, so that the closing connections of an earlier run do not count.
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((HOST, port))
        except OSError:
            return False
    return True


def http_status(method: str, port: int, path: str) -> int:
    """Returns the status of a request without a body. Unlike urllib, it never goes through a proxy."""
    with closing(http.client.HTTPConnection(HOST, port, timeout=10)) as connection:
        connection.request(method, path)
        return connection.getresponse().status
