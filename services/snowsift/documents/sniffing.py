"""This module tells messages and structured data from prose, for the table in `formats`.

Its patterns match a text's opening, which is in lower case and has no leading white space.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import IO, NamedTuple

import webencodings

from snowsift.documents import decoding
from snowsift.limits import MAX_MARKUP_BYTES

HL7 = r"(?:msh|fhs|bhs)([^\w\s])(?:(?!\1)[^\w\s]){2,5}(?:\1|[\r\n])"
_PROLOG = r"(?:<\?.*?\?>\s*|<!--.*?-->\s*|<!doctype[^\[>]*+(?:\[.*?\]\s*)?>\s*)*+"
CDA = _PROLOG + r"<(?:[\w.-]+:)?clinicaldocument[\s>]"
FHIR_XML = _PROLOG + r"<[^>]*[\"']http://hl7\.org/fhir[\"']"
HEADER_FIELD = r"from |[!-9;-~]+:"
MAIL = (
    r"(?:[!-9;-~]++:[^\n]*+\n(?:[ \t][^\n]*+\n)*+)*?"
    r"(?:mime-version:\s*1\.0|message-id:\s*<\S+@|return-path:\s*<|content-type:\s*(?:text|multipart)/"
    r"|dkim-signature:|received:[^;]{1,1000};\s*(?:\w{3},\s*)?\d+ \w{3} \d{4} \d\d:\d\d:\d\d [+-]\d{4})"
)
"""A letter can begin with "From:" too, so this asks for a header that only a program writes."""
NDJSON = re.compile(r"\.(?:ndjson|jsonl)(?:\.gz)?\Z", re.IGNORECASE)
EXPORT_MANIFEST = (
    r'\{[^{]*(?:"(?:transactiontime|requiresaccesstoken)"\s*:|"output"\s*:\s*\[\s*\{[^{}]*"url"\s*:)'
)
"""This matches the answer with which a FHIR server lists the files of a bulk export."""
MAY_BE_MESSAGE = (
    r'^\W*(MSH|FHS|BHS)\W|^\W*\{\s*"|^\W*<(\?xml|!--|(\w+:)?ClinicalDocument)|^\W\W\x11'
    r"|^\W*(From |(From|To|Date|Subject|Received|Sender|\w+-[\w-]+):)"
)
"""The web page's script finds with this, in their first bytes, the files that a preview must look into."""

_CONTROLS = bytes([*range(1, 9), *range(14, 26)])
_FEW_CONTROLS = 8
_HEADER_BYTES = 16
_STRING = r'"(?:[^"\\]++|\\.)*+'
_JSON_TOKEN = re.compile(rf'{_STRING}(")?|[{{}}:,\[]', re.DOTALL)
_JSON_CHUNK = 1 << 16
_HTML_TAG = r"(?:p|div|span|table|br|h[1-6]|ul|ol|b|i|u|a|em|strong|font|pre|meta|style|center|section)[\s/>]"
_FIRST_TAG = (
    _PROLOG + rf"<(?!{_HTML_TAG})[a-z_][\w:.-]*+(?:\s++[\w:.-]++\s*=\s*(?:\"[^\"]*+\"|'[^']*+'))*+\s*/?>"
)
_TEXT_HEADING = r"(?:(?:(?:note|report|doc|document)_?)?te?xt|narrative|impression|blob_?contents)"
_HEADING = r'"?\w{1,64}"?'


class StructuredData(NamedTuple):
    noun: str
    opening: str
    advice: str = "Export its documents in one of those."


_XML = StructuredData(
    "XML of an unknown kind", rf"(?={_FIRST_TAG})(?:[^>]*\sxmlns|{_FIRST_TAG}\s*<[a-z].*</[a-z])"
)
_STRUCTURED = (
    _XML,
    StructuredData(
        "JSON of an unknown kind",
        rf'[\[\s]*+\{{\s*{_STRING}"\s*:|\[(?=.*,)(?:[\s\[\],]|{_STRING}"?|-?\d[\d.e+-]*+|true|false|null)*+\Z',
        "If it is a table of notes, end its name in .json or .jsonl.",
    ),
    StructuredData(
        "an X12 or EDIFACT interchange",
        r"isa([^\w\s])\d\d\1|gs\*\w\w\*\w|st\*\d{3}\*\d|una:\+|unb\+uno",
    ),
    StructuredData(
        "HL7 v2 or ASTM data that does not begin with an MSH segment",
        r"h\|\\\^&|(?:evn|pid|pv1|orc|obr|txa|obx)\|\w{0,4}\|[^\r\n]*\||.*?msh\|\^~\\",
        "Export whole messages, with nothing before the first.",
    ),
    StructuredData(
        "a table",
        rf"(?=[^\r\n]*\b{_TEXT_HEADING}\b){_HEADING}([,;|\t]){_HEADING}"
        rf"(?:\1{_HEADING})*+[\r\n]+[^\r\n]*?\1",
        "End its name in .csv, and each row becomes a document.",
    ),
    StructuredData(
        "a mailbox", r"from \S+ +\w{3} \w{3} +\d+ \d\d:\d\d[^\n]*\n[!-9;-~]+:", "Save each message as EML."
    ),
    StructuredData(
        "data in Base64 or a like encoding",
        r"data:[\w/+.-]+;base64,|-----begin [a-z ]*(?:pgp message|pkcs7|cms|key|certificate)"
        r"|begin [0-7]{3} \S+\s+m|(?=\D*\d)(?=[^a-z]*[a-z])\"?[a-z\d+/]{60}[a-z\d+/=\r\n]*+\"?\s*\Z",
        "Decode it first.",
    ),
    StructuredData(
        "data for a printer or another program", r"%!ps|\x1b%-12345x|begin:v(?:card|calendar)|##fileformat="
    ),
)


def structured_data(opening: str, tail: bytes) -> StructuredData | None:
    """Returns the kind of data that a text is, or None if it may be prose. `tail` is the file's end."""
    found = next((kind for kind in _STRUCTURED if re.match(kind.opening, opening, re.DOTALL)), None)
    end = tail.replace(b"\0", b"").rstrip()
    is_closed = end.endswith(b">") and re.search(rb"(?:</[\w:.-]+|/)>\Z", end)
    return found or (_XML if is_closed and re.match(_FIRST_TAG, opening, re.DOTALL) else None)


def is_binary(head: bytes, is_named_text: bool) -> bool:
    """Returns whether a file has bytes that text does not hold.

    NUL is not among them, so that UTF-16 gets the message about encodings.
    """
    controls = len(head) - len(head.translate(None, _CONTROLS))
    # A binary format's header has small numbers, though long strings may follow it.
    has_header = b"\0" in head[:_HEADER_BYTES] and any(byte in _CONTROLS for byte in head[:_HEADER_BYTES])
    if head.startswith(decoding.MARKS) or (controls <= len(head) / 50 and not has_header):
        return False
    if not is_named_text:
        return True
    wide = (head[:-2].decode(codec, "replace")[:-1] for codec in ("utf-16-le", "utf-16-be"))
    is_wide = not head.isascii() or len(set(head[::2])) < 8 or len(set(head[1::2])) < 8
    return (has_header or controls > _FEW_CONTROLS) and not (
        is_wide and any("".join(text.split()).isprintable() for text in wide)
    )


def ole_streams(file: IO[bytes]) -> set[str]:
    """Returns the names at the top of an OLE file, in lower case, or none if it is damaged."""
    import olefile

    # olefile raises errors of many types.
    with suppress(Exception):
        file.seek(0)
        return {path[0].lower() for path in olefile.OleFileIO(file).listdir()}
    return set()


def is_fhir(file: IO[bytes]) -> bool:
    """Returns whether the first object of a JSON file is a FHIR resource. Its keys may have any order."""
    depth, recent, is_resource = 0, ("", ""), False
    for number, token in enumerate(_json_tokens(file)):
        depth += (token == "{") - (token == "}")
        if depth == 1 and recent == ('"text"', ":") and token.startswith('"'):
            # A resource's `text` is an object, so this is a table's row.
            return False
        if recent == ('"resourceType"', ":") and re.fullmatch('"[A-Z][A-Za-z]+"', token):
            is_resource = is_resource or depth == 1
        if (depth <= 0 and token != "[") or (is_resource and number > _JSON_CHUNK):
            break
        recent = (recent[1], token)
    return is_resource


def _json_tokens(file: IO[bytes]) -> Iterator[str]:
    """Yields the strings and the marks between them. A long string is cut short."""
    file.seek(0)
    decoder, rest = webencodings.IncrementalDecoder("ascii"), ""
    for piece in map(decoder.decode, iter(partial(file.read, _JSON_CHUNK), b"")):
        text, rest = rest + piece, ""
        for match in _JSON_TOKEN.finditer(text):
            if match[0].startswith('"') and not match[1]:
                rest = (match[0] if len(match[0]) < 64 else '"...') + text[match.end() :]
                break
            yield match[0]
        if file.tell() > MAX_MARKUP_BYTES:
            return
