"""This module posts one signed request to a host that the operator allows.

It uses `http.client`, which knows no proxy and follows no redirect. So a request goes to the host that was
checked, and to no other.
"""

import base64
import http.client
import secrets
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime
from http import HTTPStatus
from urllib.parse import urlsplit

from standardwebhooks.webhooks import Webhook

from snowsift.errors import FailedPrecondition, InvalidArgument, Unavailable
from snowsift.runtime import origins

SECONDS = 30
"""An attempt fails if the receiver has not answered in this time."""
_CONNECT_SECONDS = 10


class Refused(Unavailable):
    """The receiver answered with another status than 2xx."""

    def __init__(self, status: int, retry_after: str) -> None:
        # The receiver's own words are left out, since they may quote what it was sent.
        phrase = next((f" {each.phrase}" for each in HTTPStatus if each == status), "")
        hint = " No redirect is followed, so give the subscription the new URL." * (300 <= status < 400)
        super().__init__(f"The receiver answered {status}{phrase}.{hint}")
        self.status = status
        self.seconds = int(retry_after) if retry_after.isdecimal() and len(retry_after) < 10 else 0
        """The receiver asks not to be tried again for this long."""


def new_secret() -> str:
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"


def signature_headers(keys: Iterable[str], message_id: str, body: bytes) -> dict[str, str]:
    now = int(time.time())
    signatures = (Webhook(key).sign(message_id, datetime.fromtimestamp(now, UTC), body) for key in keys)
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(now),
        "webhook-signature": " ".join(signatures),
    }


def allowed_origin(url: str, allowed: Sequence[str]) -> origins.Origin:
    try:
        origin = origins.of(url)
    except ValueError as error:
        raise InvalidArgument(f"The URL {error}.", field="subscription.url") from None
    if origin not in map(origins.of, allowed):
        raise FailedPrecondition(
            f"Snowsift may not post to {origin}. Its operator can add that to SNOWSIFT_SUBSCRIPTION_HOSTS.",
            reason="HOST_NOT_ALLOWED",
            field="subscription.url",
        )
    return origin


def post(
    url: str, allowed: Sequence[str], headers: Mapping[str, str], body: bytes, on_connect: Callable[[], None]
) -> None:
    """Returns once the receiver has answered 2xx. Nothing is sent if `on_connect` raises an error."""
    origin, parts = allowed_origin(url, allowed), urlsplit(url)
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    connection = (
        http.client.HTTPSConnection(
            origin.host, origin.port, timeout=_CONNECT_SECONDS, context=ssl.create_default_context()
        )
        if origin.scheme == "https"
        else http.client.HTTPConnection(origin.host, origin.port, timeout=_CONNECT_SECONDS)
    )
    with closing(connection):
        try:
            connection.connect()
        except ssl.SSLCertVerificationError as error:
            raise Unavailable(
                f"The certificate of {origin} is not trusted: {error.verify_message.rstrip('.')}. "
                "Name a site's own authority in SSL_CERT_FILE."
            ) from None
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", "") or error
            raise Unavailable(f"Cannot connect to {origin}: {cause}.") from None
        on_connect()
        status, retry_after = _exchange(connection, target, headers, body)
    if not 200 <= status < 300:
        raise Refused(status, retry_after)


def _exchange(
    connection: http.client.HTTPConnection, target: str, headers: Mapping[str, str], body: bytes
) -> tuple[int, str]:
    """Returns the answer's status and its Retry-After. Its body is not read."""
    opened, is_late = connection.sock, threading.Event()

    def cut_off() -> None:
        is_late.set()
        with suppress(OSError):
            # SSLSocket's own method drops the encryption first, while the other thread may still be sending.
            socket.socket.shutdown(opened, socket.SHUT_RDWR)

    # A socket's own timeout would start anew with each byte of a slow answer.
    opened.settimeout(2 * SECONDS)
    timer = threading.Timer(SECONDS, cut_off)
    timer.daemon = True
    timer.start()
    try:
        # A receiver may answer, as with 413, and hang up before it has read the body.
        with suppress(ConnectionError, ssl.SSLEOFError):
            connection.request("POST", target, body, dict(headers))
        with connection.getresponse() as response:
            return response.status, response.getheader("Retry-After", "")
    except (OSError, http.client.HTTPException) as error:
        if is_late.is_set() or isinstance(error, TimeoutError):
            raise Unavailable(f"The receiver did not answer within {SECONDS} seconds.") from None
        raise Unavailable("The receiver hung up, or its answer was not HTTP.") from None
    finally:
        timer.cancel()
