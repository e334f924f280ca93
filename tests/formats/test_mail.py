"""An e-mail gives its subject, one form of its body and its attachments, and no addresses."""

import base64
from datetime import UTC, datetime
from email.message import EmailMessage

import compressed_rtf
import pytest
from asn1crypto import cms

from snowsift.documents.readers import mail
from snowsift.documents.readers.contents import LINK
from snowsift.errors import UnreadableFile
from tests import outlook as tags
from tests.outlook import Ansi, msg
from tests.sent import MessageFile

HEAD = "From: Ann Zyxwv <ann@north.example>\r\nTo: desk@south.example\r\nMIME-Version: 1.0\r\n"
PLAIN = "Content-Type: text/plain\r\n\r\nThe rash has gone."
PDF = ("pdf", b"%PDF-1")


def multipart(kind, *parts):
    inner = "".join(f"--{kind}\r\n{each}\r\n" for each in parts)
    return f'Content-Type: multipart/{kind}; boundary="{kind}"\r\n\r\n{inner}--{kind}--\r\n'


def encoded(content_type, data):
    head = f"Content-Type: {content_type}\r\nContent-Transfer-Encoding: base64\r\n\r\n"
    return head + base64.encodebytes(data).decode()


def signed(content):
    inner = {"content_type": "data", "content": content.encode()}
    data = {"version": "v1", "digest_algorithms": [], "encap_content_info": inner, "signer_infos": []}
    return cms.ContentInfo({"content_type": "signed_data", "content": data}).dump()


ENVELOPED = bytes.fromhex("300b06092a864886f70d010703")


@pytest.fixture
def file(tmp_path):
    return MessageFile(mail, tmp_path)


def test_an_email_is_read_with_its_attachments(file):
    message = EmailMessage()
    message["From"], message["Subject"] = "Ann Zyxwv <ann@north.example>", "Résumé of the visit " * 5
    message["Date"], message["Message-ID"] = "Thu, 04 Mar 2021 23:30:00 -0800", "<1@north.example>"
    message.set_content("Take 5025 mg.")
    message.add_alternative("<p>Take <del>50</del>25 mg.</p>", subtype="html")
    message.get_payload()[1].add_related(b"PNG", "image", "png", cid="<logo>", disposition="inline")
    message.add_attachment(b"%PDF-1", "application", "octet-stream", filename="Lettre à lire.PDF")
    message.add_attachment("BEGIN:VCARD", subtype="vcard", filename="Ann.vcf")
    message.add_attachment("##fileformat=VCFv4.2", filename="genes.vcf")
    assert file.texts(bytes(message)) == [
        *(message["Subject"].strip(), "Take 25 mg."),
        *(("png", b"PNG"), PDF, ("txt", b"##fileformat=VCFv4.2\n")),
    ]
    sent = file.one(bytes(message))
    assert (sent.id, sent.details.date, sent.details.metadata["message_id"]) == (
        "",
        "2021-03-04",
        "1@north.example",
    )


@pytest.mark.parametrize(
    "body",
    [
        multipart("alternative", PLAIN, "Content-Type: text/html\r\n\r\n<p> </p>"),
        multipart("alternative", PLAIN, "Content-Type: text/calendar\r\n\r\nBEGIN:VCALENDAR"),
        multipart("signed", PLAIN, encoded("application/pkcs7-signature", b"0")),
        encoded("application/pkcs7-mime; smime-type=signed-data", signed(PLAIN)),
        multipart("mixed", f"Content-Type: message/rfc822\r\n\r\n{HEAD}{PLAIN}"),
        multipart("mixed", encoded("message/rfc822", (HEAD + PLAIN).encode())),
        "\r\n-----BEGIN PGP SIGNED MESSAGE-----\r\nHash: SHA256\r\n\r\nThe rash has gone.\r\n"
        "-----BEGIN PGP SIGNATURE-----\r\n\r\niQEzBAEB\r\n-----END PGP SIGNATURE-----",
    ],
)
def test_the_body_is_found_once(file, body):
    assert file.texts(HEAD + body) == ["The rash has gone."]


def test_a_file_among_the_alternatives_is_read(file):
    body = multipart("alternative", PLAIN, encoded("application/pdf", b"%PDF-1"))
    assert file.texts(HEAD + body) == ["The rash has gone.", PDF]


@pytest.mark.parametrize(
    ("parameters", "text", "expected"),
    [
        (
            "format=flowed",
            "There is no \nfever.\n >5 cm\n-- \nDesk",
            ["There is no fever.\n>5 cm\n-- \nDesk"],
        ),
        ("format=flowed; delsp=yes", "> An un \n> well child.\nYes.", ["An unwell child.", "Yes."]),
        ("", "> She has had no\n> 2nd fit.\n>> Any fits?", ["She has had no\n2nd fit.", "Any fits?"]),
        ("", "Stenosis:\n> 70% left\n>90% right", ["Stenosis:\n> 70% left\n>90% right"]),
        ("", "> Stenosis:\n> >90% right", ["Stenosis:\n>90% right"]),
        ("", "Yes.\n\nOn 1 May, Ann Zyxwv <ann@north.example>\nwrote:\n> Any pain?", ["Yes.", "Any pain?"]),
        (
            "",
            "-----Original Message-----\nFrom: Zyxwv\nSent: Monday\nTo: Desk\nSubject: Fall\n\nShe fell.",
            ["Fall", "She fell."],
        ),
        ("", "Subject: RE: Fall\nDate: 1 May\nFrom: ann@north.example\n\nShe fell.", ["Fall", "She fell."]),
        ("", "From: ICU\nTo: Ward 4\nDate: today", ["From: ICU\nTo: Ward 4\nDate: today"]),
    ],
)
def test_wrapping_and_quoting_are_undone(file, parameters, text, expected):
    assert file.texts(f"{HEAD}Content-Type: text/plain; {parameters}\r\n\r\n{text}") == expected


def test_a_quoted_header_in_html_is_left_out(file):
    header = "<b>From:</b> Zyxwv, Ann<br>\n<b>Sent:</b> Monday<br>\n<b>To:</b> Desk<br>\n<b>Subject:</b> Fall"
    found = file.texts(f"{HEAD}Content-Type: text/html\r\n\r\n<p>{header}</p><p>She fell.</p>")
    assert found == ["Fall", "She fell."]


@pytest.mark.parametrize(
    ("label", "codec"),
    [("iso-8859-1", "cp1252"), ("us-ascii", "utf-8"), ("x", "utf-8"), ("latin1", "utf-16")],
)
def test_the_charset_is_followed_where_it_can_be_true(file, label, codec):
    text = f"{HEAD}Content-Type: text/plain; charset={label}\r\n\r\nGive 5 µg \u2013 once."
    assert file.texts(text.encode(codec)) == ["Give 5 µg \u2013 once."]


@pytest.mark.parametrize(
    "body",
    [
        encoded("application/pkcs7-mime; smime-type=enveloped-data", ENVELOPED),
        multipart("encrypted", "Content-Type: application/pgp-encrypted\r\n\r\nVersion: 1"),
        "\r\n-----BEGIN PGP MESSAGE-----\r\nhQEMA\r\n-----END PGP MESSAGE-----",
    ],
)
def test_encrypted_mail_is_refused_or_marked(file, body):
    with pytest.raises(UnreadableFile, match="encrypted"):
        file.read(HEAD + body)
    text, cause = file.texts(
        HEAD + multipart("mixed", PLAIN, f"Content-Type: message/rfc822\r\n\r\n{HEAD}{body}")
    )
    assert text == "The rash has gone." and "encrypted" in cause


def test_an_email_that_is_cut_short_is_not_read_whole(file):
    assert "truncated" in file.texts(HEAD + multipart("mixed", PLAIN, PLAIN)[:-20])[-1]
    assert "truncated" in file.texts(HEAD + multipart("alternative", PLAIN, PLAIN)[:-20])[-1]


def test_an_outlook_message_is_read_with_its_attachments(file):
    forwarded = (
        {tags.SUBJECT: "Earlier", tags.BODY: "It itched."},
        [{tags.DATA: b"x" * 5000, tags.FILE_NAME: "a.txt"}],
    )
    data = msg(
        {tags.SUBJECT: "FW: Re: Rash", tags.SENDER: "Ann Zyxwv", tags.BODY: "It has gone.\r\n"}
        | {tags.SENT: datetime(2021, 3, 4, 12, tzinfo=UTC)},
        [
            {tags.DATA: b"%PDF-1", tags.FILE_NAME: "Brief.pdf"},
            {tags.METHOD: 5, tags.DATA: forwarded},
            {tags.METHOD: 7},
        ],
    )
    assert file.texts(data) == [
        *("Rash", "It has gone.", PDF, f"UNREAD {LINK}"),
        *("Earlier", "It itched.", ("txt", b"x" * 5000)),
    ]
    assert file.one(data).details.date == "2021-03-04"
    with pytest.raises(UnreadableFile, match="damaged"):
        file.read(data[:-1000])


def test_an_outlook_message_has_the_date_of_its_header(file):
    headers = {tags.HEADERS: "Date: Thu, 04 Mar 2021 23:30:00 -0800\r\n\r\n"}
    data = msg(headers | {tags.SENT: datetime(2021, 3, 5, 7, 30, tzinfo=UTC)})
    assert file.one(data).details.date == "2021-03-04"


@pytest.mark.parametrize(
    "properties",
    [
        {tags.BODY: Ansi("Give ½ of 10³ \u2013 once.\0".encode("cp1252")), tags.CODE_PAGE: 1252},
        {
            tags.BODY: "Plain.",
            tags.HTML: b"Give \xbd of 10<sup>3</sup> \x96 once.",
            tags.INTERNET_CODE_PAGE: 28591,
        },
        {tags.RTF: compressed_rtf.compress(rb"{\rtf1\ansi Give \'bd of 10{\super 3} \endash  once.}")},
        {
            tags.BODY: "Plain.",
            tags.RTF: compressed_rtf.compress(
                rb"{\rtf1\ansi\fromhtml1{\fonttbl{\f0 Arial;}}{\*\htmltag64 <p>}\htmlrtf {RTF\htmlrtf0 "
                rb"Give \'bd of 10{\*\htmltag84 <sup>}3{\*\htmltag92 </sup>} \u8211? once."
                rb"\htmlrtf }\htmlrtf0 {\*\htmltag72 </p>}}"
            ),
        },
        {tags.BODY: "Give ½ of 10³ \u2013 once.", tags.RTF: b"damaged", tags.CODE_PAGE: 1},
    ],
)
def test_outlooks_best_body_is_read(file, properties):
    assert file.texts(msg(properties)) == ["Give ½ of 10³ \u2013 once."]


def test_signed_and_encrypted_outlook_messages_are_told_apart(file):
    def smime(media_type, data):
        return msg({tags.MESSAGE_CLASS: "IPM.Note.SMIME"}, [{tags.MEDIA_TYPE: media_type, tags.DATA: data}])

    clear = multipart("signed", PLAIN, encoded("application/pkcs7-signature", b"0")).encode()
    assert file.texts(smime("multipart/signed", clear)) == ["The rash has gone."]
    assert file.texts(smime("application/pkcs7-mime", signed(PLAIN))) == ["The rash has gone."]
    with pytest.raises(UnreadableFile, match="encrypted"):
        file.read(smime("application/pkcs7-mime", ENVELOPED))
