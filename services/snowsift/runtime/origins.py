"""This module takes the scheme, the host and the port out of a URL, so that two can be compared."""

import re
from typing import NamedTuple
from urllib.parse import urlsplit

LONGEST_URL = 2000
_PORTS = {"https": 443, "http": 80}
_AUTHORITY = re.compile(r"([A-Za-z0-9_.-]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?")


class Origin(NamedTuple):
    scheme: str
    host: str
    port: int

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}" + ("" if self.port == _PORTS[self.scheme] else f":{self.port}")


def of(url: str) -> Origin:
    """Returns a URL's origin. A ValueError ends a sentence that begins "The URL", and does not quote it."""
    if not re.fullmatch("[!-~]*", url) or len(url) > LONGEST_URL or "#" in url:
        raise ValueError(f"must have up to {LONGEST_URL:,} ASCII characters, and no space or '#'")
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        raise ValueError("has no valid host and port") from None
    if parts.scheme not in _PORTS:
        raise ValueError("must begin with https://")
    if "@" in parts.netloc:
        raise ValueError("must not hold a user name or a password")
    if not _AUTHORITY.fullmatch(parts.netloc) or port == 0:
        raise ValueError("has no valid host and port")
    return Origin(parts.scheme, parts.hostname or "", port or _PORTS[parts.scheme])
