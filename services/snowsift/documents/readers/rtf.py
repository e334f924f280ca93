"""This module reads the text of an RTF file, with its tracked changes accepted.

Libraries that strip RTF leave out footnotes, headers and text boxes, and keep deleted text.
"""

import codecs
import re
from collections import defaultdict
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from pathlib import Path

from snowsift.documents import decoding, refusals
from snowsift.documents.model import BlockKind, ParsedDocument
from snowsift.documents.readers.flow import (
    CHECKBOXES,
    LARGE_PICTURE_INCHES,
    MAX_DEPTH,
    Budget,
    Flow,
    Paragraph,
    is_symbol_font,
    symbol,
)
from snowsift.limits import MAX_MARKUP_BYTES, check_file_size

_TOKEN = re.compile(
    rb"\\([a-zA-Z]+)(-?\d{1,10})? ?|((?:[^\\{}]{1,4096}+|\\'[0-9a-fA-F]{2}|\\[\\{}]){1,256}+)|([{}])|\\(.?)",
    re.DOTALL,
)
_ESCAPE = re.compile(rb"\\'(..)|\\(.)|[\r\n\0\x1a]")
_SYMBOL_FIELD = re.compile(r'SYMBOL (\d{1,3}) .*?\\f "([^"]+)"')
_TWIPS_PER_INCH = 1440
_MAX_FONTS = 100_000

_CHARACTERS = (
    dict.fromkeys(("tab", "emspace", "enspace", "qmspace", "~"), " ")
    | {"line": "\n", "column": "\n", "_": "-", "emdash": "\u2014", "endash": "\u2013", "bullet": "\u2022"}
    | {"lquote": "\u2018", "rquote": "\u2019", "ldblquote": "\u201c", "rdblquote": "\u201d"}
)
_PARAGRAPH_ENDS = ("par", "sect", "nestcell", "\n", "\r")
_HEADERS = ("header", "headerl", "headerr", "headerf")
_FOOTERS = ("footer", "footerl", "footerr", "footerf")
_APART = frozenset((*_HEADERS, *_FOOTERS, "footnote", "annotation", "shptxt", "dptxbxtext", "fldinst"))
# A group marked with \* may be skipped by a reader that does not know it. These hold text.
_STARRED_WITH_TEXT = _APART | {"shpinst", "do", "formfield", "ffl", "moMath", "moMathPara"}
_SKIPPED = frozenset(
    "colortbl stylesheet info pict objdata sp shprslt nonesttables listtable listoverridetable revtbl "  # noqa: SIM905
    "filetbl xe tc pn pntxta pntxtb ftnsep ftnsepc aftnsep aftnsepc".split()
)
_CODE_PAGES = dict(
    zip(
        (0, 77, 128, 129, 134, 136, 161, 162, 163, 177, 178, 186, 204, 222, 238, 254, 255),
        (1252, 10000, 932, 949, 936, 950, 1253, 1254, 1258, 1255, 1256, 1257, 1251, 874, 1250, 437, 850),
        strict=True,
    )
)
"""These are the code pages of the character sets that a font can have."""
_CHARACTER_SETS = {"mac": 10000, "pc": 437, "pca": 850}


def read(path: Path, encoding: str) -> ParsedDocument:
    check_file_size(path.stat().st_size, MAX_MARKUP_BYTES)
    return parse(path.read_bytes())


def parse(data: bytes) -> ParsedDocument:
    return flow(data, Budget()).document()


def flow(data: bytes, budget: Budget) -> Flow:
    if marked := data.startswith(decoding.MARKS):
        data = b"".join(map(str.encode, decoding.pieces(decoding.chunks(data))))
    return _Reader(budget, raw_utf8=marked).read(data)


@dataclass(slots=True)
class _Group:
    flow: Flow
    destination: str = ""
    """A group inherits the destination of the nearest group that has one."""
    skipped: bool = False
    starred: bool = False
    deleted: bool = False
    raised: bool = False
    font: int | None = None
    stand_ins: int = 1
    """So many characters follow a Unicode one, for readers that know no Unicode."""


class _Reader:
    def __init__(self, budget: Budget, raw_utf8: bool) -> None:
        self._raw_utf8 = raw_utf8
        self._body = Flow(budget)
        self._groups = [_Group(self._body)]
        self._values: dict[str, int] = {}
        """This has the last value of each control word that is looked back on."""
        self._code_page = 1252
        self._font_pages: dict[int | None, int] = {}
        self._font_names: dict[int | None, str] = defaultdict(str)
        self._margins: dict[tuple[Paragraph, ...], bool] = {}
        """This maps the text of each header to true, and that of each footer to false."""
        self._to_skip = 0
        self._high_surrogate = ""

    def read(self, data: bytes) -> Flow:
        at = 0
        while token := _TOKEN.match(data, at):
            at = token.end()
            word, number, text, brace, sign = token.groups()
            if text:
                self._text(text)
            elif brace:
                self._brace(brace)
            elif word == b"bin":
                at += max(0, int(number or 0))
            else:
                self._control((word or sign).decode("latin-1"), int(number) if number else 1)
        if len(self._groups) > 1:
            raise refusals.truncated("RTF document")
        return self._body.between(
            [text for text, above in self._margins.items() if above],
            [text for text, above in self._margins.items() if not above],
        )

    def _brace(self, brace: bytes) -> None:
        self._to_skip = 0
        if brace == b"{":
            if len(self._groups) > MAX_DEPTH:
                raise refusals.damaged("RTF document")
            self._groups.append(copy(self._groups[-1]))
        elif len(self._groups) > 1:
            closed = self._groups.pop()
            if closed.flow is not self._groups[-1].flow:
                self._place(closed.destination, closed.flow.paragraphs())

    def _place(self, destination: str, text: tuple[Paragraph, ...]) -> None:
        if destination in _HEADERS or destination in _FOOTERS:
            self._margins.setdefault(text, destination in _HEADERS)
        elif destination == "fldinst":
            self._write(self._field("\n\n".join(paragraph.text for paragraph in text)))
        else:
            self._groups[-1].flow.aside(text)

    def _field(self, instruction: str) -> str:
        """Returns what a field shows, for the kinds whose result is not stored beside them."""
        chosen, default = self._values.pop("ffres", 25), self._values.pop("ffdefres", 0)
        chosen = default if chosen == 25 else chosen  # The format's way to say "unchanged".
        if instruction.startswith("FORMCHECKBOX"):
            return CHECKBOXES[bool(chosen)]
        if instruction.startswith("FORMDROPDOWN"):
            return "".join(instruction.split("\n")[1:][chosen : chosen + 1])
        found = _SYMBOL_FIELD.match(instruction)
        return symbol(found[2], int(found[1])) if found else ""

    def _control(self, word: str, value: int) -> None:
        group = self._groups[-1]
        if group.starred:
            group.starred = False
            group.skipped |= word not in _STARRED_WITH_TEXT
        if word in ("picwgoal", "pichgoal", "objemb"):
            self._picture(word, value)
        if group.skipped:
            return
        if word == "*":
            group.starred = True
        elif word in _SKIPPED:
            group.skipped = True
        elif word in _APART and len(self._groups) > 1:
            group.flow, group.destination, group.raised = Flow(self._body.budget), word, False
        elif word == "fonttbl":
            group.destination = word
        elif word == "u":
            self._unicode(value)
        elif word in _CHARACTERS:
            self._write("" if self._to_skip else _CHARACTERS[word])
            self._to_skip = max(0, self._to_skip - 1)
        elif word == "ffl":
            group.flow.write("\n")
        else:
            self._set(group, word, value)
            if not group.deleted:
                _lay_out(group.flow, word, value)

    def _set(self, group: _Group, word: str, value: int) -> None:
        if word == "f":
            group.font = value
            if max(len(self._font_names), len(self._font_pages)) > _MAX_FONTS:
                raise refusals.damaged("RTF document")
        elif word == "plain":
            group.font, group.deleted, group.raised = None, False, False
        elif word in ("deleted", "mvf"):
            group.deleted = bool(value)
        elif word in ("super", "sub", "nosupersub"):
            group.raised = word == "super" and bool(value)
        elif word == "uc":
            group.stand_ins = max(0, value)
        elif word == "ansicpg" or word in _CHARACTER_SETS:
            self._code_page = _CHARACTER_SETS.get(word, value)
        elif word == "fcharset" and value in _CODE_PAGES:
            self._font_pages[group.font] = _CODE_PAGES[value]
        elif word in ("deff", "ffres", "ffdefres"):
            self._values[word] = value

    def _picture(self, word: str, value: int) -> None:
        self._values[word] = value
        if word == "objemb":
            self._body.picture()
        elif "picwgoal" in self._values and "pichgoal" in self._values:
            side = min(self._values.pop("picwgoal"), self._values.pop("pichgoal"))
            if side >= LARGE_PICTURE_INCHES * _TWIPS_PER_INCH:
                self._body.picture()

    def _unicode(self, value: int) -> None:
        group, code = self._groups[-1], value & 0xFFFF
        self._to_skip = group.stand_ins
        if 0xD800 <= code < 0xDC00:
            self._high_surrogate = chr(code)
        elif 0xF020 <= code <= 0xF0FF:
            self._write(symbol(self._font_names[group.font], code))
        else:
            pair, self._high_surrogate = self._high_surrogate + chr(code), ""
            self._write(pair.encode("utf-16", "surrogatepass").decode("utf-16", "ignore"))

    def _text(self, escaped: bytes) -> None:
        group = self._groups[-1]
        if group.skipped:
            return
        # Outside its escapes, RTF that was stored as Unicode text has characters of its own.
        parts = re.split(rb"([\x80-\xff]+)", escaped) if self._raw_utf8 else [escaped]
        for index, part in enumerate(parts):
            data = _ESCAPE.sub(_unescaped, part)
            data, self._to_skip = data[self._to_skip :], max(0, self._to_skip - len(data))
            if group.destination == "fonttbl":
                name = self._font_names[group.font] + data.decode("latin-1")
                self._font_names[group.font] = name[:64].strip(";")
            else:
                self._write(data.decode(errors="replace") if index % 2 else self._decoded(data, group.font))

    def _decoded(self, data: bytes, font: int | None) -> str:
        font = self._values.get("deff") if font is None else font
        if is_symbol_font(name := self._font_names.get(font, "").strip()):
            return "".join(symbol(name, code) for code in data)
        page = self._font_pages.get(font, self._code_page)
        # Writers give every font the Western character set, whatever the document's code page.
        page = self._code_page if page == 1252 and self._code_page == 65001 else page
        with suppress(LookupError):
            return codecs.decode(data, {10000: "mac-roman", 0: "cp1252"}.get(page, f"cp{page}"), "replace")
        raise refusals.damaged("RTF document")

    def _write(self, text: str) -> None:
        group = self._groups[-1]
        if not group.deleted:
            group.flow.write(text, group.raised)


def _unescaped(escape: re.Match[bytes]) -> bytes:
    return bytes([int(escape[1], 16)]) if escape[1] else escape[2] or b""


def _lay_out(flow: Flow, word: str, value: int) -> None:
    if word in _PARAGRAPH_ENDS:
        flow.end_paragraph()
    elif word == "pard":
        flow.kind = BlockKind.PARAGRAPH
    elif word == "outlinelevel" and 0 <= value <= 8:
        flow.kind = BlockKind.HEADING
    elif word == "ls" and flow.kind != BlockKind.HEADING:
        flow.kind = BlockKind.LIST_ITEM
    elif word == "page":
        flow.break_page()
    elif word == "pagebb" and value:
        flow.start_page()
    elif word in ("intbl", "cell"):
        if not flow.in_row:
            flow.start_row()
        if word == "cell":
            flow.end_cell()
    elif word == "row":
        flow.end_row()
