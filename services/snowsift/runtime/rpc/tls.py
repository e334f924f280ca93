"""This module loads certificates from folders laid out like a Kubernetes TLS Secret."""

import ssl
from dataclasses import dataclass
from pathlib import Path

import grpc

from snowsift.errors import FailedPrecondition, os_errors_as

CERTIFICATE, KEY, AUTHORITY = "tls.crt", "tls.key", "ca.crt"
SERVICES_NAME = "snowsift-services"
"""The services' certificate bears this name, so that it holds wherever each one runs."""


@dataclass(frozen=True)
class Trust:
    """A Trust says how a channel is encrypted, and whom it trusts."""

    credentials: grpc.ChannelCredentials
    options: tuple[tuple[str, str], ...] = ()


def public_server(folder: Path) -> grpc.ServerCredentials:
    return grpc.ssl_server_credentials([pair(folder)])


def mutual_server(folder: Path) -> grpc.ServerCredentials:
    return grpc.ssl_server_credentials(
        [pair(folder)], _authority(folder / AUTHORITY), require_client_auth=True
    )


def mutual_trust(folder: Path | None) -> Trust | None:
    if folder is None:
        return None
    credentials = grpc.ssl_channel_credentials(_authority(folder / AUTHORITY), *pair(folder))
    return Trust(credentials, (("grpc.ssl_target_name_override", SERVICES_NAME),))


def public_trust(authority: Path | None) -> Trust:
    """Returns a Trust in this authority, or by default in those that the system trusts."""
    if authority is None and (system := ssl.get_default_verify_paths().cafile):
        authority = Path(system)
    return Trust(grpc.ssl_channel_credentials(_authority(authority) if authority else None))


def pair(folder: Path) -> tuple[bytes, bytes]:
    """Returns the key and the chain. It tries them first, as gRPC would only say that it cannot listen."""
    wanted = f"{folder} must hold {CERTIFICATE} and its {KEY}, in PEM and with no password"
    with os_errors_as(FailedPrecondition, wanted):
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(folder / CERTIFICATE, folder / KEY, "")
        return (folder / KEY).read_bytes(), (folder / CERTIFICATE).read_bytes()


def _authority(path: Path) -> bytes:
    with os_errors_as(FailedPrecondition, f"{path} must hold a certificate in PEM"):
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path)
        return path.read_bytes()
