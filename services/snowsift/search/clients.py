"""This module wraps Elasticsearch's and OpenSearch's clients, with errors that hold no document text."""

import logging
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from snowsift.errors import FailedPrecondition, Internal, InvalidArgument, SnowsiftError, Unavailable
from snowsift.search.index import not_current

_READ_SECONDS = 5.0
# A write waits for disks and merges. Each is preceded by a read, which finds a dead server sooner.
_WRITE_FACTOR = 12
_CONNECTIONS = 16
_MOST_SHARDS = 1024
# These log whole requests and replies, which hold sentences and phrases.
_LOGGERS = ("opensearch", "opensearchpy.trace", "elastic_transport.node", "elastic_transport.transport")
_ERROR_TYPE = re.compile("[a-z_]{1,80}_exception")
_ACTION = re.compile(r"(?:action|permissions for) \[((?:indices|cluster):[a-z_/*]{1,60})")
_SHARD_LIMIT = re.compile(r"\[\d+\] maximum (normal )?shards open")
# A full disk is a 429 too, but trying again cannot help.
_BLOCKS = {
    "flood-stage|allow.delete": (
        "Its disk is nearly full, so it takes no writes. Free some space, and it lifts the block by itself."
    ),
    "create-index blocked": "It makes no new index, most likely because its disks are nearly full.",
    "shards open": "It has as many shards as cluster.max_shards_per_node allows. Raise that, or add a node.",
    "no master|no cluster-manager|state not recovered": "Its cluster has not formed. Check its nodes.",
}
_OTHER_BLOCK = "It or its index has a block, as for read-only. Look under `blocks` in their settings."

TOO_MANY_REQUESTS = "SEARCH_BUSY"


@dataclass(frozen=True)
class Address:
    product: str
    nodes: tuple[str, ...]
    """Each node's URL has no credentials or options."""
    shards: int
    seconds: float
    ca_certs: str | None
    credentials: tuple[str, str] | None = field(repr=False)

    @property
    def origin(self) -> str:
        return ", ".join(self.nodes)


@dataclass(frozen=True)
class Clients:
    """Clients are a `reader` and a `writer` for one server, which differ only in how long they wait."""

    address: Address
    reader: Any
    writer: Any
    errors: tuple[type[Exception], ...]

    def call(self, method: Callable[..., Any], **arguments: Any) -> Any:
        """Returns the reply's body. A client's exception can quote a sentence, so none is passed on."""
        try:
            reply = method(**arguments)
        except self.errors as error:
            failure = self._translate(error)
        else:
            return getattr(reply, "body", reply)
        raise failure

    def failure(self, status: int, cause: object) -> SnowsiftError:
        """Returns the error for an HTTP status. It keeps only the name of the server's exception."""
        kind = cause.get("type") if isinstance(cause, dict) else cause
        named = f" {kind}" if isinstance(kind, str) and _ERROR_TYPE.fullmatch(kind) else ""
        message = f"The search server at {self.address.origin} answered {status}{named}."
        if status == 404:
            return not_current()
        said = str(cause.get("reason")) if isinstance(cause, dict) else ""
        if kind == "cluster_block_exception" or _SHARD_LIMIT.search(said):
            advice = next((text for sign, text in _BLOCKS.items() if re.search(sign, said)), _OTHER_BLOCK)
            return Unavailable(f"{message} {advice}", reason="SEARCH_BLOCKED")
        if status == 429:
            return Unavailable(message, reason=TOO_MANY_REQUESTS)
        if status in (408, 409) or status >= 500:
            return Unavailable(message, reason="SEARCH_UNAVAILABLE")
        if status in (401, 403):
            advice = "Check the user and password in the search URL, and their rights on snowsift-*."
            if action := _ACTION.search(said):
                advice = f"The search URL's user needs the right {action[1]} on snowsift-*."
            return FailedPrecondition(f"{message} {advice}", reason="SEARCH_DENIED")
        return Internal(message, reason="SEARCH_REFUSED")

    def close(self) -> None:
        self.reader.close()
        self.writer.close()

    def _translate(self, error: Exception) -> SnowsiftError:
        name, status = type(error).__name__, getattr(error, "status_code", None)
        if name == "UnsupportedProductError" or (status == 406 and self.address.product == "elasticsearch"):
            return FailedPrecondition(
                f"The server at {self.address.origin} is not Elasticsearch 8 or 9. "
                "For OpenSearch, start the search URL with opensearch+.",
                reason="SEARCH_WRONG_PRODUCT",
            )
        if not isinstance(status, int):
            return Unavailable(
                f"The search server at {self.address.origin} does not answer ({name}).",
                reason="SEARCH_UNAVAILABLE",
            )
        body = getattr(error, "info", None)
        return self.failure(status, body.get("error") if isinstance(body, dict) else None)


def connect(url: str) -> Clients:
    """Connects to `PRODUCT+http(s)://user:password@host:port,host:port/path?OPTIONS`.

    The nodes take turns, and a request that one does not answer goes to the next.
    """
    address = _parse(url)
    for name in _LOGGERS:
        logging.getLogger(name).disabled = True
    return _elasticsearch(address) if address.product == "elasticsearch" else _opensearch(address)


def _elasticsearch(address: Address) -> Clients:
    from elasticsearch import ApiError, Elasticsearch, TransportError

    # Unlike OpenSearch's client, this one does not look at SSL_CERT_FILE.
    trusted = address.ca_certs or (address.origin.startswith("https:") and os.environ.get("SSL_CERT_FILE"))
    options: dict[str, Any] = {"ca_certs": trusted} if trusted else {}
    reader = Elasticsearch(
        list(address.nodes),
        basic_auth=address.credentials,
        request_timeout=address.seconds,
        max_retries=len(address.nodes) - 1,
        retry_on_timeout=True,
        retry_on_status=(502, 503, 504),
        connections_per_node=_CONNECTIONS,
        **options,
    )
    writer = reader.options(request_timeout=_WRITE_FACTOR * address.seconds)
    return Clients(address, reader, writer, (ApiError, TransportError))


def _opensearch(address: Address) -> Clients:
    from opensearchpy import OpenSearch, OpenSearchException

    reader, writer = (
        OpenSearch(
            list(address.nodes),
            http_auth=address.credentials,
            timeout=seconds,
            max_retries=len(address.nodes) - 1,
            retry_on_timeout=True,
            pool_maxsize=_CONNECTIONS,
            ca_certs=address.ca_certs,
        )
        for seconds in (address.seconds, _WRITE_FACTOR * address.seconds)
    )
    return Clients(address, reader, writer, (OpenSearchException,))


def _parse(url: str) -> Address:
    try:
        parts = urlsplit(url)
        product, _, scheme = parts.scheme.partition("+")
        options = dict(parse_qsl(parts.query))
        seconds, ca_certs = float(options.pop("timeout", _READ_SECONDS)), options.pop("ca_certs", None)
        shards = int(options.pop("shards", 1))
        hosts = [urlsplit(f"//{each}") for each in parts.netloc.rpartition("@")[2].split(",")]
        if (
            not all(host.hostname for host in hosts)
            or not 1 <= shards <= _MOST_SHARDS
            or options
            or parts.fragment
            or not seconds > 0
            or (ca_certs and scheme == "http")
        ):
            raise ValueError
        nodes = tuple(f"{scheme}://{_host_and_port(host, scheme)}{parts.path.rstrip('/')}" for host in hosts)
    except ValueError:
        raise InvalidArgument(
            "The search URL needs a host and a numeric port, with any special character in its password "
            "percent-encoded. Its only options are timeout=SECONDS, shards=NUMBER and, for https, "
            "ca_certs=FILE.",
            reason="BAD_SEARCH_URL",
        ) from None
    credentials = (unquote(parts.username), unquote(parts.password or "")) if parts.username else None
    return Address(product, nodes, shards, seconds, ca_certs, credentials)


def _host_and_port(node: SplitResult, scheme: str) -> str:
    host = f"[{node.hostname}]" if ":" in (node.hostname or "") else node.hostname
    return f"{host}:{node.port or (443 if scheme == 'https' else 9200)}"
