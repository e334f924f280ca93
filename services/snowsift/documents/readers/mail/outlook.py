"""This module turns Outlook's MSG into the MIME parts of an e-mail."""

import email
import email.utils
import io
import re
from contextlib import nullcontext, suppress
from email.message import Message
from typing import Any, cast

import compressed_rtf
import olefile
from oxmsg.domain import constants as tags
from oxmsg.domain.encodings import encoding_from_codepage
from oxmsg.properties import Properties
from oxmsg.storage import Storage

from snowsift.documents import refusals
from snowsift.documents.readers.contents import charset
from snowsift.documents.readers.mail import encapsulation
from snowsift.documents.readers.mail.parts import decoded

_TOP, _EMBEDDED, _ATTACHMENT = 32, 24, 8
"""These are the sizes of the header before the properties, in each kind of storage."""
_MESSAGE_ID, _RTF, _SHORT_NAME, _FLAGS = 0x1035, 0x1009, 0x3704, 0x3714
_DELIVERY_TIME = 0x0E06
_DATA_MISSING = re.compile("incomplete|out of range|less than declared")
"""These are the defects that lose text. Many programs write files with harmless ones."""
_SHOWN_IN_BODY = 4
_BY_REFERENCE = (2, 3, 4, 7)
_MAX_RTF_BYTES = 8 << 20


def message(data: bytes) -> Message:
    # The libraries raise errors of any class for a damaged file.
    with suppress(Exception), olefile.OleFileIO(io.BytesIO(data)) as file:
        storage = Storage.from_ole(file)
        if not any(_DATA_MISSING.search(str(issue)) for _, issue in cast(Any, file).parsing_issues):
            return _message(storage, _TOP)
    raise refusals.damaged("Outlook message")


class _Item:
    """An item is a message or an attachment. It decodes text itself, as oxmsg takes "ANSI" for Latin-9."""

    def __init__(self, storage: Storage, header_size: int, encoding: str = "") -> None:
        self._properties = Properties(storage, header_size)
        self._streams = {stream.name.upper(): stream.bytes_ for stream in storage.streams}
        self.encoding = self.code_page(tags.PID_MESSAGE_CODEPAGE) or encoding

    def binary(self, tag: int, kind: int = tags.PTYP_BINARY) -> bytes:
        return self._streams.get(f"__SUBSTG1.0_{tag:04X}{kind:04X}", b"")

    def text(self, tag: int) -> str:
        if data := self.binary(tag, tags.PTYP_STRING):
            return data.decode("utf-16-le", "replace").rstrip("\0")
        data = self.binary(tag, tags.PTYP_STRING8).rstrip(b"\0")
        return decoded(data, self.encoding or self.code_page(tags.PID_INTERNET_CODEPAGE))

    def number(self, tag: int) -> int:
        with suppress(Exception):  # oxmsg gives up at a code page that it does not know.
            return self._properties.int_prop_value(tag) or 0
        return 0

    def time(self, tag: int) -> str:
        with suppress(Exception):
            if moment := self._properties.date_prop_value(tag):
                return email.utils.format_datetime(moment)
        return ""

    def code_page(self, tag: int) -> str:
        with suppress(Exception):
            label = encoding_from_codepage(self.number(tag))
            return charset(label)
        return ""


def _message(storage: Storage, header_size: int) -> Message:
    item = _Item(storage, header_size)
    files = [_attachment(each, item.encoding) for each in storage.iter_attachment_storages()]
    is_smime = "smime" in item.text(tags.PID_MESSAGE_CLASS).lower()
    # The one attachment of a signed or encrypted message is all of that message.
    whole = files[0] if is_smime and len(files) == 1 else _part("multipart/mixed", [_body(item), *files])
    transport = email.message_from_string(
        item.text(tags.PID_TRANSPORT_MESSAGE_HEADERS).partition("\r\n\r\n")[0]
    )
    sent = item.time(tags.PID_CLIENT_SUBMIT_TIME) or item.time(_DELIVERY_TIME)
    headers = {
        "Subject": item.text(tags.PID_SUBJECT),
        "Date": str(transport.get("Date", sent)),
        "Message-ID": item.text(_MESSAGE_ID),
    }
    for name, value in headers.items():
        del whole[name]
        whole[name] = value
    return whole


def _body(item: _Item) -> Message:
    plain = item.text(tags.PID_BODY)
    forms = [_part("text/plain; charset=utf-8", plain.encode())]
    if markup := item.binary(tags.PID_HTML).rstrip(b"\0"):
        label = item.code_page(tags.PID_INTERNET_CODEPAGE)
        forms.append(_part(f"text/html; charset={label}", markup))
    elif text := item.text(tags.PID_HTML):
        forms.append(_part("text/html; charset=utf-8", text.encode()))
    elif packed := item.binary(_RTF):
        data = b""
        # Where the RTF is damaged or very large, the plain text serves.
        with suppress(Exception) if plain.strip() else nullcontext():
            if len(packed) < _MAX_RTF_BYTES or not plain.strip():
                data = compressed_rtf.decompress(packed).rstrip(b"\0")
        if b"\\fromhtml1" in data[:200]:
            forms.append(_part("text/html; charset=utf-8", encapsulation.markup(data).encode()))
        elif data and not (b"\\fromtext" in data[:200] and plain.strip()):
            forms.append(_part("text/rtf", data))
    return _part("multipart/alternative", forms)


def _attachment(storage: Storage, encoding: str) -> Message:
    item = _Item(storage, _ATTACHMENT, encoding)
    method = item.number(tags.PID_ATTACH_METHOD)
    if method in _BY_REFERENCE:
        return _part("message/external-body", [])
    data, media_type = item.binary(tags.PID_ATTACH_DATA_BINARY), item.text(tags.PID_ATTACH_MIME_TAG).lower()
    for inner in storage.storages:
        streams = {stream.name.upper(): stream.bytes_ for stream in inner.streams}
        if "__PROPERTIES_VERSION1.0" in streams:
            return _part("message/rfc822", [_message(inner, _EMBEDDED)])
        data = data or streams.get("CONTENTS", b"")
    if media_type.startswith("multipart/signed"):
        return email.message_from_bytes(data)
    if media_type.startswith("message/rfc822"):
        return _part(media_type, [email.message_from_bytes(data)])
    is_usable = "/" in media_type and not media_type.startswith(("multipart/", "message/"))
    part = _part(media_type if is_usable else "application/octet-stream", data)
    suffix = re.search(r"\.[A-Za-z0-9]+$", item.text(tags.PID_ATTACH_LONG_FILENAME) or item.text(_SHORT_NAME))
    name = f"attachment{suffix[0] if suffix else ''}"
    is_shown = item.number(_FLAGS) & _SHOWN_IN_BODY
    part.add_header("Content-Disposition", "inline" if is_shown else "attachment", filename=name)
    if is_shown:
        part["Content-ID"] = ""
    return part


def _part(content_type: str, payload: bytes | list[Message]) -> Message:
    part = Message()
    part["Content-Type"] = content_type
    part.set_payload(cast(Any, payload))
    return part
