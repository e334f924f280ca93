"""This module turns a broker's URL into Kombu's settings, and Redis's errors into their causes."""

import re
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

from snowsift.errors import InvalidArgument

_CAUSES = {
    "CERTIFICATE_VERIFY_FAILED": "has a certificate that is not trusted. Name its authority in SSL_CERT_FILE",
    "No master found": "has no master. Check its Sentinels, master_name and sentinel_password",
    "WRONGPASS|NOAUTH|invalid username-password|[Aa]uthentication|AUTH": "refuses the user or the password",
    "read only replica|master is now a slave": "is a replica, and takes no writes",
    "maxmemory": "is out of memory",
    "MISCONF": "cannot write to its disk",
    "MOVED|CROSSSLOT|same slot|cluster mode": "is a Redis Cluster, which Celery cannot use",
}


class Broker(NamedTuple):
    url: str
    transport_options: dict[str, Any]


def broker(url: str, **options: Any) -> Broker:
    """Takes `redis(s)://…`, or `redis(s)+sentinel://USER:PASSWORD@HOST:PORT,HOST:PORT/0?master_name=NAME`."""
    scheme = url.partition("://")[0]
    if scheme.startswith("rediss") and "ssl_cert_reqs=" not in url:
        # Kombu would accept any certificate.
        url += f"{'&' if '?' in url else '?'}ssl_cert_reqs=required"
    if "sentinel" not in scheme:
        return Broker(url, options)
    parts = urlsplit(url)
    query = dict(parse_qsl(parts.query))
    master = query.pop("master_name", "")
    if scheme not in ("redis+sentinel", "rediss+sentinel") or not master or ";" in parts.netloc:
        raise InvalidArgument(
            "A Sentinel's URL is redis+sentinel://:PASSWORD@HOST:PORT,HOST:PORT/0?master_name=NAME, or "
            "rediss+sentinel:// for TLS."
        )
    own: dict[str, Any] = {name: value for name, value in options.items() if name.startswith("socket_")}
    own |= {name: query.pop(f"sentinel_{name}", None) for name in ("username", "password")}
    if scheme.startswith("rediss"):
        own |= {"ssl": True, **{name: value for name, value in query.items() if name.startswith("ssl_")}}
    user, at, hosts = parts.netloc.rpartition("@")
    urls = (
        f"sentinel://{user}{at}{host}{parts.path or '/0'}?{urlencode(query)}" for host in hosts.split(",")
    )
    return Broker(";".join(urls), options | {"master_name": master, "sentinel_kwargs": own})


def cause(error: BaseException) -> str:
    """Returns the end of a sentence about the broker. The error's own words can hold a password."""
    said = str(error)
    if denied := re.search(
        r"no permissions to (run the '[\w|]+' command|access (a|one of the) \w+)", said, re.I
    ):
        return f"does not let this user {denied[1]}"
    return next((text for sign, text in _CAUSES.items() if re.search(sign, said)), "cannot be reached")
