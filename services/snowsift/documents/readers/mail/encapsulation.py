"""This module takes out the HTML that Outlook keeps within RTF, as MS-OXRTFEX describes."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace

_TOKEN = re.compile(
    rb"\\([a-zA-Z]+)(-?\d{1,10})? ?|((?:[^\\{}]|\\'[0-9a-fA-F]{2}|\\[\\{}])++)|([{}])|\\(.?)", re.DOTALL
)
_ESCAPE = re.compile(rb"\\'(..)|\\(.)|[\r\n]")
_CHARACTERS = {b"par": "\n", b"line": "\n", b"tab": "\t", b"~": "\xa0", b"_": "-", b"bullet": "\u2022"} | {
    b"lquote": "\u2018",
    b"rquote": "\u2019",
    b"ldblquote": "\u201c",
    b"rdblquote": "\u201d",
    b"endash": "\u2013",
    b"emdash": "\u2014",
}
_CODE_PAGES = dict(
    zip(
        (128, 129, 134, 136, 161, 162, 163, 177, 178, 186, 204, 222, 238),
        (932, 949, 936, 950, 1253, 1254, 1258, 1255, 1256, 1257, 1251, 874, 1250),
        strict=True,
    )
)
_SKIPPED = (b"*", b"fonttbl", b"colortbl", b"stylesheet", b"pict", b"pntext")


@dataclass(slots=True)
class _Group:
    is_skipped: bool = False
    is_only_rtf: bool = False
    font: int = 0
    stand_ins: int = 1


def markup(data: bytes) -> str:
    groups, pieces = [_Group()], []
    code_page, to_skip = 1252, 0
    font_pages: dict[int, int] = {}
    for token in _TOKEN.finditer(data):
        word, digits, text, brace, sign = token.groups()
        group, word, number, piece = groups[-1], word or sign, int(digits or 1), ""
        if brace:
            groups[-1:] = [group, replace(group)] if brace == b"{" else [group] * (len(groups) == 1)
        elif text:
            raw = _ESCAPE.sub(
                lambda found: bytes.fromhex(found[1].decode()) if found[1] else found[2] or b"", text
            )
            raw, to_skip = raw[to_skip:], max(0, to_skip - len(raw))
            piece = raw.decode("cp1252", "replace")
            with suppress(LookupError):
                piece = raw.decode(f"cp{font_pages.get(group.font, code_page)}", "replace")
        elif word in _SKIPPED:
            group.is_skipped = True
        elif word == b"htmltag":
            group.is_skipped = group.is_only_rtf = False
        elif word == b"htmlrtf":
            group.is_only_rtf = bool(number)
        elif word == b"ansicpg":
            code_page = number
        elif word == b"f":
            group.font = number
        elif word == b"fcharset" and number in _CODE_PAGES:
            font_pages[group.font] = _CODE_PAGES[number]
        elif word == b"uc":
            group.stand_ins = max(0, number)
        elif word == b"u":
            piece, to_skip = chr(number & 0xFFFF), group.stand_ins
        else:
            piece = _CHARACTERS.get(word, "")
        if not group.is_skipped and not group.is_only_rtf:
            pieces.append(piece)
    return "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
