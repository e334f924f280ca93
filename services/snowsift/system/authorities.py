"""This module finds the certificate authorities that the system trusts."""

import ssl
from pathlib import Path

# A Python that was built elsewhere may look for the file where this system has none.
_USUAL = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem")


def file() -> str:
    """Returns the file in SSL_CERT_FILE, or else the system's own, or nothing."""
    return ssl.get_default_verify_paths().cafile or next(
        (path for path in _USUAL if Path(path).is_file()), ""
    )
