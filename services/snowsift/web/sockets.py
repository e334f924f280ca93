"""This module finds which user of this machine holds the other end of a loopback connection."""

import socket
import struct
import sys

# From Linux's sock_diag(7).
_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST, _TCP_ESTABLISHED = 4, 20, 1, 1
_ANY = 0xFFFFFFFF
_HEADER = struct.Struct("=IHHII")
_STATE_AND_UID = struct.Struct("=xB62xI")


def peer_uid(client: tuple[str, int], server: tuple[str, int]) -> int | None:
    """Returns the uid behind the client's socket, or None if that has closed or the system does not say."""
    if sys.platform != "linux":
        return None
    family = socket.AF_INET6 if ":" in client[0] else socket.AF_INET
    try:
        addresses = (socket.inet_pton(family, host) for host, _ in (client, server))
        request = (
            struct.pack("=BBxxI", family, socket.IPPROTO_TCP, _ANY)
            + struct.pack("!HH16s16s", client[1], server[1], *addresses)
            + struct.pack("=III", 0, _ANY, _ANY)
        )
        header = _HEADER.pack(_HEADER.size + len(request), _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST, 0, 0)
        with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
            kernel.settimeout(1)
            kernel.send(header + request)
            reply = kernel.recv(8192)
    except OSError:
        return None
    if _HEADER.unpack_from(reply)[1] != _SOCK_DIAG_BY_FAMILY:
        return None
    state, uid = _STATE_AND_UID.unpack_from(reply, _HEADER.size)
    # A socket that is closing is reported as root's.
    return int(uid) if state == _TCP_ESTABLISHED else None
