"""This module decides where a server may listen."""

import ipaddress
import socket

from snowsift.errors import FailedPrecondition, InvalidArgument
from snowsift.runtime.settings import SHORTEST_SECRET, Settings


def split(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise InvalidArgument(f"Cannot listen on {address!r}. Give a host and a port, as in 127.0.0.1:50051.")
    return host, int(port)


def bind(address: str, purpose: str) -> socket.socket:
    """Returns a socket that listens. `purpose` names it in an error, as in "The web page"."""
    host, port = split(address)
    host = host.strip("[]")
    try:
        made = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError:
        raise FailedPrecondition(f"{purpose} cannot listen on {address}. Is the port in use?") from None
    # asyncio sets this only on sockets of its own. Without it, a reply waits 40 ms for an acknowledgement.
    made.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return made


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def check(address: str, settings: Settings, *, has_tls: bool) -> None:
    """Refuses an address beyond loopback, unless its callers must sign in and use TLS."""
    if is_loopback(split(address)[0]):
        return
    refusal = f"Cannot listen on {address}, which is beyond loopback, without"
    if len(settings.token) < SHORTEST_SECRET:
        raise InvalidArgument(
            f"{refusal} authentication. Set SNOWSIFT_TOKEN to {SHORTEST_SECRET} random characters or more."
        )
    if not (has_tls or settings.tls_by_proxy):
        raise InvalidArgument(
            f"{refusal} TLS. Set SNOWSIFT_TLS_FOLDER, or between services SNOWSIFT_MTLS_FOLDER."
        )
