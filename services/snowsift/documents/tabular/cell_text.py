"""This module finds out whether a note from a table is plain text, RTF or HTML, and undoes its escapes."""

import html
import re
from contextlib import suppress
from functools import partial

from snowsift.documents import decoding
from snowsift.errors import UnreadableFile

TEXT, RTF, HTML = "note.txt", "note.rtf", "note.html"

EXCEL_ESCAPE = re.compile("_x(00[01][0-9A-Fa-f])_")
_CERNER_END = re.compile(r"ocf_blob[\s\0]*\Z")

_HL7_ESCAPE = re.compile(
    r"\\(\.(?:br|sp|ce|fi|nf|in|ti|sk)[ +\d-]{0,5}|\.BR|X(?:[0-9A-Fa-f]{2})+|[FSTREHN])\\"
)
_HL7_SIGNS = {"F": "|", "S": "^", "T": "&", "R": "~", "E": "\\", "H": "", "N": ""}
_PATH = re.compile(r"\b[A-Z]:\\(?![.X])")
_DUMP_ESCAPE = re.compile(r"\\([nrt\\])")
_DUMP_BREAK = re.compile(r"(?:\.|(?<!\b[A-Z]):)\\n|\\n(?![a-z])")
"""This finds "Well.\\nplan" and "well\\nPlan", but not "C:\\notes"."""

# These elements need no end tag. Any other word in brackets, such as <name>, is text unless it has one.
_LINE_TAGS = frozenset("br p div li ul ol dd dt hr table tr td th pre html head body".split())  # noqa: SIM905
_OPEN_TAGS = _LINE_TAGS | frozenset("b i u font span tbody thead col option img input meta".split())  # noqa: SIM905
_BRACKET = re.compile(
    r"<!--.*?(?:-->|\Z)|<(?:!doctype|!\[|\?xml)[^<>]*+>"
    r"|</?(?P<name>[a-z][a-z\d]*+(?::[a-z]++)?)"
    r"""(?:\s++(?:[\w:-]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s<>]++)"""
    r"|checked|selected|disabled|hidden|readonly|nowrap|noshade|border|compact))*+\s*+/?>|<",
    re.IGNORECASE | re.DOTALL,
)
_END_TAG = re.compile(r"</([a-z][\w:]*+)\s*+>", re.IGNORECASE)
_LINE_TAG = re.compile(rf"</?(?:{'|'.join(_LINE_TAGS)}|h[1-6])\s*+(?:/?>|[\w:-]++=)", re.IGNORECASE)
_ENTITY = re.compile(r"&(?:[a-zA-Z]{2,8}\d{0,2}|#\d{2,6}|#[xX][0-9a-fA-F]{1,5});")

_CONTROLS = re.compile("[\1-\10\16-\31\ufffd]")
_ENCODED = re.compile(r"(?=\S{40})(?=\D*+\d)(?:[A-Za-z0-9+/=\\]{40,}+\s*+)++[A-Za-z0-9+/=]*+")
_PLACEHOLDER = re.compile(
    r"(?i)[(<\[](?:huge)?(?:[bc]lob|binary(?: data)?|long ?raw)[^()<>\[\]]{0,20}[)>\]]"
    r"|System\.Byte\[\]|\[B@\w+|0x[0-9a-f]{8,}"
)


def as_file(text: str) -> tuple[str, str]:
    """Returns the name and the text of a file that holds a cell's note. Binary data raises UnreadableFile.

    >>> as_file("K <lower limit<br>Fell")
    ('note.html', 'K &lt;lower limit<br>Fell')
    """
    text = without_end_mark(text).strip()
    if _is_binary(text) or _ENCODED.fullmatch(text) or _PLACEHOLDER.fullmatch(text):
        raise binary_refusal()
    text = EXCEL_ESCAPE.sub(unescaped_for_excel, text)
    if not text.startswith("{\\rtf"):
        text = _without_escapes(text)
    if text.startswith("{\\rtf"):
        return RTF, text
    if _LINE_TAG.search(text) or _END_TAG.search(text):
        return HTML, _as_html(text)
    return TEXT, _ENTITY.sub(_unescaped_entity, text)


def binary_refusal() -> UnreadableFile:
    return UnreadableFile(
        "The note is compressed or binary data, such as a Cerner blob. Export it as text or as RTF.",
        reason="FILE_UNSUPPORTED",
    )


def without_end_mark(text: str) -> str:
    return _CERNER_END.sub("", text) if "ocf_blob" in text else text


def _is_binary(text: str) -> bool:
    start = text[:4096]
    return len(_CONTROLS.findall(start)) > max(2, len(start) / 25)


def unescaped_for_excel(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16))


def _unescaped_entity(entity: re.Match[str]) -> str:
    """Resolves a whole entity. `html.unescape` would also find "&not" in "seen&noted;"."""
    text = html.unescape(entity[0])
    return text if len(text) == 1 else entity[0]


def _without_escapes(text: str) -> str:
    """Resolves the escapes of HL7 and of database dumps, unless the backslashes are the writer's own."""
    if "\\" not in text:
        return text
    if "\\.br\\" in text or ("\\" not in _HL7_ESCAPE.sub("", text) and not _PATH.search(text)):
        return _HL7_ESCAPE.sub(_unescaped_for_hl7, text)
    if "\n" not in text and _DUMP_BREAK.search(text) and "\\" not in _DUMP_ESCAPE.sub("", text):
        return _DUMP_ESCAPE.sub(lambda escape: "\n\r\t\\"["nrt\\".index(escape[1])], text)
    return text


def _unescaped_for_hl7(escape: re.Match[str]) -> str:
    code = escape[1]
    if code.startswith("X"):
        with suppress(UnreadableFile):
            return decoding.decode(bytes.fromhex(code[1:]))
    if code.startswith("."):
        return {".br": "\n", ".ce": "\n", ".sp": "\n\n", ".sk": " "}.get(code[:3].lower(), "")
    return _HL7_SIGNS.get(code, " ")


def _as_html(text: str) -> str:
    """Escapes each `<` that opens no tag, as in "K <lower limit", where a parser would lose the words."""
    is_page = text.startswith("<") and _LINE_TAG.search(text)
    text = _BRACKET.sub(partial(_tag_or_text, {name.lower() for name in _END_TAG.findall(text)}), text)
    if is_page:
        return text
    # In a text that has only a few tags, a line end still ends a line.
    return re.sub(r"(?i)(<br\s*/?>)[ \t]*\r?\n|(<[^<>]*>)|(\n\s*\n)|\n", _line_break, text)


def _line_break(found: re.Match[str]) -> str:
    return found[1] or found[2] or ("<p>" if found[3] else "<br>")


def _tag_or_text(closed: set[str], found: re.Match[str]) -> str:
    if name := (found["name"] or "").lower():
        is_tag = name in _OPEN_TAGS or name in closed or bool(re.search("=[\"']|/>", found[0]))
    else:
        is_tag = found[0].endswith("-->" if found[0].startswith("<!--") else ">")
    return found[0] if is_tag else found[0].replace("<", "&lt;")
