"""This module makes an installation's random secrets, and certificates from authorities of its own."""

import ipaddress
import re
import secrets
import shutil
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from snowsift.errors import InvalidArgument, os_errors_as
from snowsift.runtime import tokens
from snowsift.runtime.rpc import tls
from snowsift.system import privacy

ENVIRONMENT, TOKEN, PUBLIC, MUTUAL = "secrets.env", "token/token", "tls", "mtls"
ROTATION = "rotation"
_TOKEN_LINE = re.compile(r"^SNOWSIFT_TOKEN=(.*)$", re.MULTILINE)
_SECRETS = (
    "SNOWSIFT_TOKEN",
    "SNOWSIFT_ADMIN_TOKEN",
    "SNOWSIFT_COOKIE_KEY",
    "STORE_PASSWORD",
    "INTAKE_PASSWORD",
)
_PEM = serialization.Encoding.PEM


def write(folder: Path, hosts: Sequence[str], days: int) -> list[str]:
    """Makes what the folder lacks, and returns the names of that. A new `secrets.env` has a new token.

    Only its owner can enter the folder. The token and the certificates are readable, for a container
    that mounts them.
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
        stated = _TOKEN_LINE.search((folder / ENVIRONMENT).read_text())
        if ENVIRONMENT in made or not (folder / TOKEN).exists():
            _write_tokens(folder, [stated[1] if stated else secrets.token_hex(24)])
            made.append(TOKEN)
        elif stated and stated[1] != (folder / TOKEN).read_text().strip():
            raise InvalidArgument(
                f"SNOWSIFT_TOKEN in {folder / ENVIRONMENT} differs from {folder / TOKEN}, which Compose "
                "reads. Put the one that is to hold in both."
            )
    return made


def rotate(folder: Path, days: int) -> int:
    """Takes the next of three steps, and returns its number. A step that was cut off is taken again.

    Step 1 has the new token and authorities accepted beside the old, step 2 puts them to use, and step 3
    drops the old. So processes that are one step apart still take each other's calls.
    """
    if not (folder / TOKEN).is_file():
        raise InvalidArgument(f"{folder} has no {TOKEN}. Run `snowsift make-secrets` on it first.")
    old, new, done = (folder / ROTATION / name for name in ("old", "new", "step"))
    with os_errors_as(InvalidArgument, str(folder)):
        if not done.exists():
            _prepare_rotation(folder, old, new, days)
            _replace(done, b"0")
        step = int(done.read_text()) + 1
        sources = {1: [old, new], 2: [new, old], 3: [new]}[step]
        for name in (name for name in (PUBLIC, MUTUAL) if (new / name).exists()):
            trusted = b"".join((source / name / tls.AUTHORITY).read_bytes() for source in sources)
            _replace(folder / name / tls.AUTHORITY, trusted)
            for file in (tls.KEY, tls.CERTIFICATE):
                _replace(folder / name / file, (sources[0] / name / file).read_bytes())
        _write_tokens(folder, [token for source in sources for token in tokens.read(source / "token")])
        if step < 3:
            _replace(done, str(step).encode())
        else:
            done.unlink()
            shutil.rmtree(folder / ROTATION)
    return step


def _prepare_rotation(folder: Path, old: Path, new: Path, days: int) -> None:
    """Copies the present secrets, and makes their successors. A site's own certificate gets none."""
    shutil.rmtree(folder / ROTATION, ignore_errors=True)
    for each in (old, new):
        each.mkdir(0o700, parents=True)
    shutil.copy(folder / TOKEN, old / "token")
    (new / "token").write_text(secrets.token_hex(24))
    for name in (name for name in (PUBLIC, MUTUAL) if (folder / name).exists()):
        certificate = x509.load_pem_x509_certificate(tls.pair(folder / name)[1])
        if re.fullmatch(r"CN=Snowsift \w+ authority \w+", certificate.issuer.rfc4514_string()):
            shutil.copytree(folder / name, old / name)
            subjects = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
            _write_certificates(new / name, list(subjects), days)


def _write_tokens(folder: Path, listed: Sequence[str]) -> None:
    """Writes them as a file to mount, and into the variables that a Kubernetes Secret is made from."""
    text = ",".join(listed)
    (folder / TOKEN).parent.mkdir(exist_ok=True)
    (folder / TOKEN).parent.chmod(0o755)
    _replace(folder / TOKEN, f"{text}\n".encode())
    variables = _TOKEN_LINE.sub(lambda _: f"SNOWSIFT_TOKEN={text}", (folder / ENVIRONMENT).read_text())
    _replace(folder / ENVIRONMENT, variables.encode(), privacy.FILE_MODE)


def _replace(path: Path, content: bytes, mode: int = 0o644) -> None:
    """Replaces a file in one step, since a running process may read it at any moment."""
    draft = path.with_name(f".{path.name}.new")
    privacy.write_file(draft, content)
    draft.chmod(mode)
    draft.replace(path)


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
