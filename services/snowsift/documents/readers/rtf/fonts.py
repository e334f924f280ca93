"""This module decodes the text of an RTF file by the code pages of the document and its fonts."""

import codecs
import re
from contextlib import suppress

import webencodings

from snowsift.documents import refusals
from snowsift.documents.readers.runs import symbol_font

_UNWRITTEN = b"\r\n\0\x1a"
_ESCAPE = re.compile(rb"\\'(..)|\\(.)|[%b]" % _UNWRITTEN)
_RAW = re.compile(rb"([\x80-\xff]+)")
_MAX_FONTS = 100_000
_CODE_PAGES = dict(
    zip(
        (0, 77, 128, 129, 134, 136, 161, 162, 163, 177, 178, 186, 204, 222, 238, 254, 255),
        (1252, 10000, 932, 949, 936, 950, 1253, 1254, 1258, 1255, 1256, 1257, 1251, 874, 1250, 437, 850),
        strict=True,
    )
)
"""These are the code pages of the character sets that a font can have."""
_CHARACTER_SETS = {"mac": 10000, "pc": 437, "pca": 850}
WORDS = frozenset((*_CHARACTER_SETS, "ansicpg", "fcharset", "deff"))


class Fonts:
    """This class holds one document's fonts. The `encoding` counts where that names no code page."""

    def __init__(self, encoding: str, raw_utf8: bool) -> None:
        named = webencodings.lookup(encoding)
        self._named = (
            named.codec_info.name if named and not named.name.startswith(("utf", "repl", "x-user")) else ""
        )
        self._raw_utf8 = raw_utf8
        self._page = 0
        self._default: int | None = None
        self._pages: dict[int | None, int] = {}
        self._names: dict[int | None, str] = {}

    def control(self, word: str, value: int, font: int | None) -> None:
        if word == "deff":
            self._default = value
        elif word != "fcharset":
            self._page = _CHARACTER_SETS.get(word, value)
        elif value in _CODE_PAGES:
            self._check_count()
            self._pages[font] = _CODE_PAGES[value]

    def add_to_name(self, font: int | None, text: str) -> None:
        self._check_count()
        self._names[font] = (self._names.get(font, "") + text)[:64]

    def name(self, font: int | None) -> str:
        return self._names.get(self._default if font is None else font, "").partition(";")[0]

    def decoded(self, escaped: bytes, font: int | None, skipped: int) -> tuple[str, int]:
        """Returns the text without its first `skipped` characters, and how many are still to be skipped."""
        if b"\\" not in escaped and escaped.isascii():
            plain = escaped.translate(None, _UNWRITTEN)
            return plain[skipped:].decode(), max(0, skipped - len(plain))
        # Outside its escapes, RTF that went through a database or an editor has characters of its own.
        parts = _RAW.split(escaped) if self._raw_utf8 and not escaped.isascii() else [escaped]
        texts = []
        for index, part in enumerate(parts):
            if index % 2:
                with suppress(UnicodeDecodeError):
                    text = part.decode()
                    texts.append(text[skipped:])
                    skipped = max(0, skipped - len(text))
                    continue
            data = _ESCAPE.sub(_unescaped, part)
            texts.append(self._in_code_page(data[skipped:], font))
            skipped = max(0, skipped - len(data))
        return "".join(texts), skipped

    def _in_code_page(self, data: bytes, font: int | None) -> str:
        if data.isascii() or symbol_font(self.name(font)):
            return data.decode("latin-1")
        page = self._pages.get(self._default if font is None else font, self._page)
        # Writers give every font the Western character set, whatever the document's code page.
        page = self._page if page == 1252 and self._page in (0, 65001) else page
        with suppress(LookupError):
            codec = {10000: "mac-roman", 0: self._named or "cp1252"}.get(page, f"cp{page}")
            return codecs.decode(data, codec, "replace")
        raise refusals.damaged("RTF document")

    def _check_count(self) -> None:
        if max(len(self._names), len(self._pages)) > _MAX_FONTS:
            raise refusals.damaged("RTF document")


def may_be_utf8(data: bytes) -> bool:
    """Returns whether the bytes outside ASCII are UTF-8. Binary pictures leave that open."""
    decoder, end = codecs.getincrementaldecoder("utf-8")(), data.rfind(b"}")
    try:
        for start in range(0, end, 1 << 20):
            decoder.decode(data[start : min(start + (1 << 20), end)])
    except UnicodeDecodeError:
        return b"\\bin" in data
    return True


def _unescaped(escape: re.Match[bytes]) -> bytes:
    return bytes([int(escape[1], 16)]) if escape[1] else escape[2] or b""
