"""This module reads the MIME parts of an e-mail: its subject, one form of its body, and its attachments."""

import email
import email.errors
import email.header
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from email.message import Message
from typing import cast

from snowsift.documents import decoding, refusals
from snowsift.documents.model import ParsedDocument
from snowsift.documents.readers import html, rtf
from snowsift.documents.readers.contents import LINK, Contents, attachment, charset, from_base64
from snowsift.documents.readers.mail import quoting
from snowsift.errors import UnreadableFile

_NO_CONTENT = re.compile(
    r"application/(?:(?:x-)?pkcs7-signature|pgp-signature|pgp-keys|applefile)|"
    r"text/(?:(?:x-)?vcard|directory|rfc822-headers)|message/(?:delivery-status|disposition-notification)"
)
"""Such parts hold only signatures, addresses and routes."""
_ENCRYPTED = ("multipart/encrypted", "application/x-microsoft-rpmsg-message")
_BODIES = ("text/html", "text/rtf", "text/plain")
"""The best comes first. HTML keeps the tables, the raised digits and what is struck out."""
_OTHER_FORMS = ("text/calendar", "text/enriched", "text/x-amp-html", "text/watch-html")
_ENCODED_WORD = r"=\?[\w*-]+\?[bBqQ]\?[ ->@-~]*\?="
_ENCODED_WORDS = re.compile(rf"{_ENCODED_WORD}(?: ?{_ENCODED_WORD})*", re.ASCII)
_CUT_SHORT = (email.errors.CloseBoundaryNotFoundDefect, email.errors.StartBoundaryNotFoundDefect)


def parse(message: Message, encoding: str) -> ParsedDocument:
    reader = _Reader(encoding)
    reader.message(message)
    return reader.contents.document()


def header(message: Message, name: str) -> str:
    """Returns a header's text on one line."""
    return _decoded_words(message.get(name, ""))


def _decoded_words(value: str | email.header.Header) -> str:
    if isinstance(value, email.header.Header):
        value = decoded(b"".join(cast(bytes, data) for data, _ in email.header.decode_header(value)), "")
    text = _ENCODED_WORDS.sub(_decoded_run, " ".join(value[:10_000].split()))
    return " ".join(text.replace("\0", "").split())


def _decoded_run(found: re.Match[str]) -> str:
    with suppress(email.errors.HeaderParseError, UnreadableFile):
        words = email.header.decode_header(found[0])
        return "".join(decoded(cast(bytes, data), label or "") for data, label in words)
    return found[0]


def decoded(data: bytes, label: str, fallback: str = "") -> str:
    """Decodes text by its label. Gateways often leave a label that is no longer true."""
    with suppress(UnreadableFile):
        return decoding.decode(data, charset(label) or fallback)
    return decoding.decode(data, fallback)


class _Reader:
    def __init__(self, encoding: str) -> None:
        self.contents = Contents()
        self._encoding = encoding

    def message(self, message: Message) -> None:
        self.contents.add_text(quoting.bare_subject(header(message, "Subject")))
        self._part(message)

    def _part(self, part: Message) -> None:
        media_type, name = part.get_content_type(), _file_name(part)
        if media_type in _ENCRYPTED or name.endswith(".rpmsg"):
            raise _encrypted()
        if any(isinstance(each, _CUT_SHORT) for each in part.defects):
            self.contents.mark_unread("The e-mail is truncated: its end is missing.")
        if _NO_CONTENT.fullmatch(media_type) or name.endswith(".p7s") or _is_card(part, name):
            return
        if media_type.endswith("pkcs7-mime") or name.endswith(".p7m"):
            self._part(email.message_from_bytes(_signed_content(_data(part))))
        elif media_type == "message/external-body":
            self.contents.mark_unread(LINK)
        elif media_type == "message/partial":
            self.contents.mark_unread("The e-mail is one of several pieces of a message.")
        elif media_type == "multipart/alternative":
            self._alternatives(_children(part))
        elif part.is_multipart():
            self._each(_children(part), is_forwarded=media_type.startswith("message/"))
        elif _is_body(part):
            self._body(part)
        elif media_type == "text/calendar" or name.endswith(".ics"):
            self.contents.mark_unread("The e-mail has an invitation attached, which is not read.")
        elif not media_type.startswith("multipart/"):
            file = attachment(header(part, "Content-Type"), lambda: _data(part), name)
            is_shown = "Content-ID" in part and part.get_content_disposition() != "attachment"
            is_picture = is_shown and part.get_content_maintype() == "image"
            (self.contents.add_picture if is_picture else self.contents.add_file)(file)

    def _each(self, parts: Iterable[Message], is_forwarded: bool = False) -> None:
        for part in parts:
            try:
                (self.message if is_forwarded else self._part)(part)
            except UnreadableFile as error:
                if error.reason.startswith(("TOO_MANY", "FILE_TOO_LARGE")):
                    raise
                self.contents.mark_unread(f"A part of the e-mail is not read. {error.message}")

    def _alternatives(self, parts: list[Message]) -> None:
        """Reads the best form that has content, and the files that some programs put beside the forms."""
        forms = list(filter(_is_form, parts))
        cause = ""
        for form in sorted(forms, key=_rank):
            trial = _Reader(self._encoding)
            with suppress(UnreadableFile):
                trial._part(form)
                if not trial.contents.is_empty:
                    self.contents.add_document(trial.contents.document())
                    break
                cause = cause or trial.contents.document().pages[0].unread_cause
        else:
            # No form has content, and this notes why, if one of them is damaged or encrypted.
            self._each(each for each in forms if _is_body(each))
            self.contents.mark_unread(cause)
        self._each(each for each in parts if not _is_form(each))

    def _body(self, part: Message) -> None:
        data = _data(part)
        if part.get_content_type() == "text/rtf":
            document = rtf.parse(data)
        elif part.get_content_type() == "text/html":
            label = part.get_content_charset() or decoding.declared(data)
            document = html.parse(decoded(data, label, self._encoding))
        else:
            text = decoded(data, part.get_content_charset() or "", self._encoding)
            if re.search(r"(?m)^-----BEGIN PGP MESSAGE-----", text):
                raise _encrypted()
            is_flowed, deletes_space = (str(part.get_param(each, "")).lower() for each in ("format", "delsp"))
            plain = Contents()
            plain.add_text(quoting.unquoted(text, is_flowed == "flowed", deletes_space == "yes"))
            document = plain.document()
        pages = [replace(page, blocks=quoting.without_headers(page.blocks)) for page in document.pages]
        self.contents.add_document(ParsedDocument(pages))


def _children(part: Message) -> list[Message]:
    children = cast(list[Message], part.get_payload()) if part.is_multipart() else []
    # Some programs encode a forwarded message, which then parses as one without headers.
    if (
        part.get_content_maintype() == "message"
        and header(part, "Content-Transfer-Encoding").lower() == "base64"
    ):
        return [
            each if each.keys() else email.message_from_bytes(from_base64(str(each.get_payload())))
            for each in children
        ]
    return children


def _rank(form: Message) -> int:
    media_type = form.get_content_type()
    return -1 if form.is_multipart() else _BODIES.index(media_type) if media_type in _BODIES else len(_BODIES)


def _is_body(part: Message) -> bool:
    is_attached = part.get_content_disposition() == "attachment" or _file_name(part)
    return part.get_content_type() in _BODIES and not is_attached


def _is_card(part: Message, name: str) -> bool:
    """Returns whether a part is a contact's card. A file of gene variants has the same ending."""
    return name.endswith(".vcf") and b"BEGIN:VCARD" in _data(part)[:20].upper()


def _is_form(part: Message) -> bool:
    return (
        part.get_content_maintype() == "multipart"
        or _is_body(part)
        or part.get_content_type() in _OTHER_FORMS
    )


def _file_name(part: Message) -> str:
    with suppress(ValueError, TypeError, LookupError):
        return _decoded_words(part.get_filename("")).lower()
    return ""


def _data(part: Message) -> bytes:
    data = cast(bytes, part.get_payload(decode=True) or b"")
    if any(isinstance(each, email.errors.InvalidBase64LengthDefect) for each in part.defects):
        raise refusals.truncated("attachment")
    return data


def _signed_content(data: bytes) -> bytes:
    """Returns the MIME part within an S/MIME signature. The signature is not checked."""
    from asn1crypto import cms

    try:
        envelope = cms.ContentInfo.load(data)
        if envelope["content_type"].native == "signed_data":
            return bytes(envelope["content"]["encap_content_info"]["content"].native or b"")
    except (ValueError, TypeError, KeyError):
        raise refusals.damaged("signed or encrypted e-mail") from None
    raise _encrypted()


def _encrypted() -> UnreadableFile:
    return refusals.encrypted("e-mail", "Open it in a mail program that has the key, and save it as PDF.")
