"""This module takes out the HTML that Outlook keeps within RTF, as MS-OXRTFEX describes."""

import re
from dataclasses import dataclass, replace

from snowsift.documents.readers.rtf.fonts import WORDS, Fonts

_TOKEN = re.compile(
    rb"\\([a-zA-Z]+)(-?\d{1,10})? ?|((?:[^\\{}]|\\'[0-9a-fA-F]{2}|\\[\\{}])++)|([{}])|\\(.?)", re.DOTALL
)
_CHARACTERS = {b"par": "\n", b"line": "\n", b"tab": "\t", b"~": "\xa0", b"_": "-", b"bullet": "\u2022"} | {
    b"lquote": "\u2018",
    b"rquote": "\u2019",
    b"ldblquote": "\u201c",
    b"rdblquote": "\u201d",
    b"endash": "\u2013",
    b"emdash": "\u2014",
}
_SKIPPED = (b"*", b"fonttbl", b"colortbl", b"stylesheet", b"pict", b"pntext")


@dataclass(slots=True)
class _Group:
    is_skipped: bool = False
    is_only_rtf: bool = False
    font: int | None = None
    stand_ins: int = 1


def markup(data: bytes) -> str:
    groups, pieces = [_Group()], []
    fonts, to_skip = Fonts("", raw_utf8=False), 0
    for token in _TOKEN.finditer(data):
        word, digits, text, brace, sign = token.groups()
        group, word, number, piece = groups[-1], word or sign or b"", int(digits or 1), ""
        if brace:
            groups[-1:] = [group, replace(group)] if brace == b"{" else [group] * (len(groups) == 1)
        elif text:
            piece, to_skip = fonts.decoded(text, group.font, to_skip)
        elif word in _SKIPPED:
            group.is_skipped = True
        elif word == b"htmltag":
            group.is_skipped = group.is_only_rtf = False
        elif word == b"htmlrtf":
            group.is_only_rtf = bool(number)
        elif word == b"f":
            group.font = number
        elif (name := word.decode("latin-1")) in WORDS:
            fonts.control(name, number, group.font)
        elif word == b"uc":
            group.stand_ins = max(0, number)
        elif word == b"u":
            piece, to_skip = chr(number & 0xFFFF), group.stand_ins
        else:
            piece = _CHARACTERS.get(word, "")
        if not group.is_skipped and not group.is_only_rtf:
            pieces.append(piece)
    return "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
