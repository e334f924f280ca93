"""This package reads e-mail, as EML or as Outlook's MSG."""

import email
import email.utils
from collections.abc import Iterator
from contextlib import suppress
from email.message import Message
from pathlib import Path

from snowsift.documents import decoding, refusals
from snowsift.documents.containers.messages import SentDocument
from snowsift.documents.model import ParsedDocument
from snowsift.documents.readers.mail import parts
from snowsift.limits import MAX_MARKUP_BYTES, check_file_size
from snowsift.v1.corpus_pb2 import DocumentDetails

_FAULTS = (RecursionError, TypeError, ValueError)
"""The standard library raises these for parts that are nested too deep, and for malformed parameters."""


def read(path: Path, encoding: str) -> ParsedDocument:
    try:
        return parts.parse(_message(_bytes(path)), encoding)
    except _FAULTS:
        raise refusals.damaged("e-mail") from None


def split(path: Path, encoding: str) -> Iterator[SentDocument]:
    """Yields the e-mail without an id, so that it keeps its file's name.

    People save mail by hand and know it by that name, and they may file one message under two patients.
    """
    data = _bytes(path)
    try:
        message = _message(data)
    except _FAULTS:
        raise refusals.damaged("e-mail") from None
    details = DocumentDetails(type="e-mail")
    with suppress(ValueError, OverflowError):
        details.date = email.utils.parsedate_to_datetime(parts.header(message, "Date")).date().isoformat()
    if message_id := parts.header(message, "Message-ID").strip("<>")[:500]:
        details.metadata["message_id"] = message_id
    yield SentDocument("", data, details)


def _bytes(path: Path) -> bytes:
    check_file_size(path.stat().st_size, MAX_MARKUP_BYTES)
    return path.read_bytes()


def _message(data: bytes) -> Message:
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        from snowsift.documents.readers.mail import outlook

        return outlook.message(data)
    if not data.startswith(decoding.MARKS):
        return email.message_from_bytes(data.lstrip().rstrip(b"\0\x1a"))
    # An editor has saved the file anew, so what was not ASCII is no longer in the charset that it declares.
    message = email.message_from_bytes(decoding.decode(data).lstrip().rstrip("\0\x1a").encode())
    for part in message.walk():
        if not part.is_multipart() and not str(part.get_payload()).isascii():
            part.set_param("charset", "utf-8")
    return message
