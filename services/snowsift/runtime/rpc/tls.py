"""This module loads certificates from folders laid out like a Kubernetes TLS Secret.

Each is read again when its files change, and holds for the connections that are made from then on.
"""

import ssl
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import grpc

from snowsift.errors import FailedPrecondition, os_errors_as
from snowsift.system import authorities
from snowsift.system.watched import Watched

CERTIFICATE, KEY, AUTHORITY = "tls.crt", "tls.key", "ca.crt"
SERVICES_NAME = "snowsift-services"
"""The services' certificate bears this name, so that it holds wherever each one runs."""


@dataclass(frozen=True)
class Trust:
    """A Trust says how a channel is encrypted, and whom it trusts."""

    current: Callable[[], grpc.ChannelCredentials]
    options: tuple[tuple[str, str], ...] = ()

    @property
    def credentials(self) -> grpc.ChannelCredentials:
        """This is another object once the files have changed. A channel must then be opened again."""
        return self.current()


class _CurrentContext(ssl.SSLContext):
    """A _CurrentContext gives each of asyncio's connections the context of the present files.

    Each of those has its own sessions, so none that was begun under an old authority can be resumed.
    """

    watched: Watched[ssl.SSLContext]

    def wrap_bio(self, *arguments: Any, **options: Any) -> ssl.SSLObject:
        return self.watched.get().wrap_bio(*arguments, **options)


def public_server(folder: Path) -> grpc.ServerCredentials:
    return _server(folder, None)


def mutual_server(folder: Path) -> grpc.ServerCredentials:
    return _server(folder, folder / AUTHORITY)


def server_context(folder: Path, client_authority: Path | None = None) -> ssl.SSLContext:
    """Returns the context for an asyncio server. With an authority, clients may show certificates."""
    return _watched_context(folder, client_authority, ssl.CERT_OPTIONAL)


def mutual_context(folder: Path) -> ssl.SSLContext:
    """Returns the context for an asyncio server that takes gRPC from the services alone."""
    return _watched_context(folder, folder / AUTHORITY, ssl.CERT_REQUIRED, ["h2"])


def mutual_trust(folder: Path | None) -> Trust | None:
    if folder is None:
        return None
    watched = Watched(
        _files(folder, folder / AUTHORITY),
        lambda: grpc.ssl_channel_credentials(_authority(folder / AUTHORITY), *pair(folder)),
    )
    return Trust(watched.get, (("grpc.ssl_target_name_override", SERVICES_NAME),))


def public_trust(authority: Path | None) -> Trust:
    """Returns a Trust in this authority, or by default in those that the system trusts."""
    path = authority or (Path(system) if (system := authorities.file()) else None)
    return Trust(
        Watched(
            [path] if path else [], lambda: grpc.ssl_channel_credentials(_authority(path) if path else None)
        ).get
    )


def pair(folder: Path) -> tuple[bytes, bytes]:
    """Returns the key and the chain. It tries them first, as gRPC would only say that it cannot listen."""
    _context(folder)
    with os_errors_as(FailedPrecondition, f"{folder} cannot be read"):
        return (folder / KEY).read_bytes(), (folder / CERTIFICATE).read_bytes()


def _server(folder: Path, authority: Path | None) -> grpc.ServerCredentials:
    watched = Watched(
        _files(folder, authority),
        lambda: grpc.ssl_server_certificate_configuration(
            [pair(folder)], _authority(authority) if authority else None
        ),
    )
    in_use = watched.get()

    def renewed() -> Any:
        """gRPC calls this at each handshake, and takes None for no change."""
        nonlocal in_use
        before, in_use = in_use, watched.get()
        return None if in_use is before else in_use

    return grpc.dynamic_ssl_server_credentials(in_use, renewed, require_client_authentication=bool(authority))


def _watched_context(
    folder: Path, authority: Path | None, mode: ssl.VerifyMode, protocols: Sequence[str] = ()
) -> ssl.SSLContext:
    def load() -> ssl.SSLContext:
        context = _context(folder)
        context.set_alpn_protocols(protocols)
        if authority:
            _load_authority(context, authority)
            context.verify_mode = mode
        return context

    current = _CurrentContext(ssl.PROTOCOL_TLS_SERVER)
    current.watched = Watched(_files(folder, authority), load)
    return current


def _files(folder: Path, authority: Path | None) -> list[Path]:
    return [folder / CERTIFICATE, folder / KEY, *([authority] if authority else [])]


def _context(folder: Path) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    wanted = f"{folder} must hold {CERTIFICATE} and its {KEY}, in PEM and with no password"
    with os_errors_as(FailedPrecondition, wanted):
        context.load_cert_chain(folder / CERTIFICATE, folder / KEY, "")
    return context


def _authority(path: Path) -> bytes:
    _load_authority(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), path)
    with os_errors_as(FailedPrecondition, f"{path} cannot be read"):
        return path.read_bytes()


def _load_authority(context: ssl.SSLContext, path: Path) -> None:
    with os_errors_as(FailedPrecondition, f"{path} must hold a certificate in PEM"):
        context.load_verify_locations(path)
