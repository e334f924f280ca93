"""This module makes an installation's random secrets, and certificates from authorities of its own."""

import ipaddress
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from snowsift.errors import InvalidArgument, os_errors_as
from snowsift.runtime.rpc import tls
from snowsift.system import privacy

ENVIRONMENT, PUBLIC, MUTUAL = "secrets.env", "tls", "mtls"
_SECRETS = ("SNOWSIFT_TOKEN", "SNOWSIFT_ADMIN_TOKEN", "STORE_PASSWORD", "INTAKE_PASSWORD")
_PEM = serialization.Encoding.PEM


def write(folder: Path, hosts: Sequence[str], days: int) -> list[str]:
    """Makes what the folder lacks, and returns the names of that.

    Only its owner can enter the folder. The certificates are readable, for a container that mounts them.
    """
    wanted = {PUBLIC: list(map(_subject, hosts)), MUTUAL: [_subject(tls.SERVICES_NAME)]}
    made = [name for name in (ENVIRONMENT, *wanted) if not (folder / name).exists()]
    with os_errors_as(InvalidArgument, str(folder)):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if folder.stat().st_mode & 0o077:
            raise InvalidArgument(f"Others can enter {folder}. Give a new folder, or run: chmod 700 {folder}")
        for name in made:
            if name == ENVIRONMENT:
                lines = "".join(f"{variable}={secrets.token_hex(24)}\n" for variable in _SECRETS)
                privacy.write_file(folder / name, lines.encode())
            else:
                _write_certificates(folder / name, wanted[name], days)
    return made


def _write_certificates(folder: Path, subjects: Sequence[x509.GeneralName], days: int) -> None:
    """Writes a certificate and its authority, whose key is thrown away so that it signs nothing else."""
    signer, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    issuer, now = _name(f"Snowsift {folder.name} authority {secrets.token_hex(4)}"), datetime.now(UTC)

    def draft(subject: x509.Name, own: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
        return (
            x509.CertificateBuilder(issuer, subject, own.public_key(), x509.random_serial_number())
            .not_valid_before(now - timedelta(hours=1))
            .not_valid_after(now + timedelta(days))
            .add_extension(x509.BasicConstraints(ca=own is signer, path_length=None), critical=True)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(own.public_key()), critical=False)
            .add_extension(
                x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False
            )
        )

    signs_certificates = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
    uses = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH])
    drafts = {
        tls.AUTHORITY: draft(issuer, signer).add_extension(signs_certificates, critical=True),
        tls.CERTIFICATE: draft(_name("Snowsift"), key)
        .add_extension(x509.SubjectAlternativeName(subjects), critical=False)
        .add_extension(uses, critical=False),
    }
    files = {
        name: builder.sign(signer, hashes.SHA256()).public_bytes(_PEM) for name, builder in drafts.items()
    }
    files[tls.KEY] = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    folder.mkdir()
    folder.chmod(0o755)
    for name, content in files.items():
        (folder / name).write_bytes(content)
        (folder / name).chmod(0o644)


def _name(common: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common)])


def _subject(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        if not host or not host.isascii() or set(host) & set(":/ "):
            raise InvalidArgument(f"{host!r} is not a host's name, such as snowsift.example.org.") from None
        return x509.DNSName(host)
