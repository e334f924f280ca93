"""This module says what the formatting of a run of text means: whether it is live, raised, or a symbol."""

# ruff: noqa: RUF001

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

_SYMBOL_FONT = re.compile(r"(symbol)(?: ?(?:mt|ps|regular))?|(wingdings ?[23]?|webdings)", re.IGNORECASE)
_PRIVATE_USE = re.compile("[\uf020-\uf0ff]")
_PROSE = re.compile("[a-z]{3} [a-z]{3}")
_PROMPT = re.compile(
    r"\W*(?:please )?(?:enter|type (?:here|in|the|an?|your)|click|tap|insert|describe|specify|select"
    r"|choose|pick)\b.*|\[[^\]]{4,}\]|<[^>]+>|[-_. ]{2,}",
    re.IGNORECASE,
)
_STOCK_PROMPT = re.compile(r"(?:Click (?:or tap )?(?:here )?to enter (?:text|a date)|Choose an item)\. ?")
"""These are Word's own prompts, which become ordinary text when a form is converted."""
_RAISED = str.maketrans("0123456789+-\u2212\u2013", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻")
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_LEVELLED = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")
_LONE_SUBSCRIPT = re.compile(r"(?<![0-9₀-₉])[₀-₉]++(?![0-9])")
"""People search for B12 and SpO2, so a subscript stays lowered only beside a digit that it would join."""
_FIGURE = re.compile(r"[-+\u2212\u2013]?[\d,]{0,8}[-+]?\s*")
_SPACES = re.compile(r"[ \t\r\n]{2,}|[\t\r\n]")
_MIN_OFFSET = 1.5
_CLOSING = " .,;:!?)]"
_PIECES_AT_ONCE = 4096


def _glyphs(codes: bytes, glyphs: str) -> dict[int, str]:
    return dict(zip(codes, glyphs, strict=True))


_FONTS = {
    "symbol": _glyphs(b"abcdefghijklmnopqrstuvwxyzDFGJLPQSWXY", "αβχδεφγηιφκλμνοπθρστυϖωξψζΔΦΓϑΛΠΘΣΩΞΨ")
    | _glyphs(b"@\\\xa2\xa3\xa5\xa7\xa8\xab\xac\xad\xae\xaf\xb2\xb3\xb4\xb7\xb8\xb9", "≅∴′≤∞•♦↔←↑→↓″≥×•÷≠")
    | _glyphs(
        b"\xba\xbb\xbc\xbe\xc6\xd2\xd3\xd4\xd6\xd7\xdb\xdc\xdd\xde\xdf\xe2\xe3\xe4\x7f\xa0\xf0",
        "≡≈…—∅®©™√·⇔⇐↑⇒↓®©™☐ ☐",
    ),
    "wingdings": _glyphs(b"opqr\xa8x\xfd\xfe\xfb\xfcJL\xa1\xa4", "☐☐☐☐☐☒☒☑✗✓☺☹○◉")
    | _glyphs(b"\xdf\xe0\xe1\xe2\xe7\xe8\xe9\xea\xef\xf0\xf1\xf2\xf3", "←→↑↓←→↑↓←→↑↓↔"),
    "wingdings2": _glyphs(b"OPQRST\xa3*", "✗✓☒☑☒☒☐☐"),
    "wingdings3": _glyphs(b'!"#$fghipqrs\xc5\xc6\xc7\xc8', "←→↑↓←→↑↓▲▼△▽←→↑↓"),
    "webdings": _glyphs(b"acr56", "✓☐✗▲▼"),
}
_LIKELY_WINGDINGS = b"nopqruvx\xa7\xa8\xd8\xe0\xe1\xe2\xe8\xf0\xfb\xfc\xfd\xfe"
"""Without its font, such a code is far more often a bullet, a box or an arrow than a sign of Symbol."""


class Run(NamedTuple):
    """A run is the formatting of some text, as far as that bears on its meaning."""

    is_live: bool = True
    """This is false for text that is struck out or hidden, and for a form's prompt."""
    font: str = ""
    script: int = 0
    """This is 1 for a superscript, and -1 for a subscript."""
    offset: float = 0
    """The text is moved up by so many points. That can make a superscript, or only align a line."""
    folds_spaces: bool = False
    """This is true where several spaces show as one. Left in the text, they could pass for a line break."""


@lru_cache(256)
def symbol_font(font: str) -> str:
    """Returns the usual name of a font that draws signs for letters, and no name for another."""
    found = _SYMBOL_FONT.fullmatch(font.strip())
    return (found[1] or found[2]).lower().replace(" ", "") if found else ""


def symbol(font: str, code: int) -> str:
    """Returns what a symbol font draws for a code, such as ≥, μ or a ticked box."""
    name = symbol_font(font)
    if code >> 8 != 0xF0 and (code > 0xFF or not name):
        return chr(code)
    code &= 0xFF
    name = name or ("wingdings" if code in _LIKELY_WINGDINGS else "symbol")
    return _FONTS[name].get(code, chr(code) if name == "symbol" or code <= 32 else "•")


def as_shown(text: str, font: str) -> str:
    """Returns the text as the font draws it. Prose in a symbol font is a slip, and stays as it was typed."""
    if font and symbol_font(font) and not _PROSE.search(text):
        return text.translate({code: symbol(font, code) for code in map(ord, set(text)) if code != 0xA0})
    return text if text.isascii() else _PRIVATE_USE.sub(lambda found: symbol(font, ord(found[0])), text)


def is_prompt(text: str) -> bool:
    """Returns whether a field's default, such as "Select one", asks for an answer and is none itself."""
    return bool(_PROMPT.fullmatch(text.strip()))


class RunningText:
    """Running text is the live text of one paragraph, as it grows run by run."""

    def __init__(self, spend: Callable[[str], None]) -> None:
        self._spend = spend
        self._is_prompt: Callable[[str], bool] | None = None
        self._clear()

    def _clear(self) -> None:
        self.has_text = False
        self._pieces: list[str] = []
        self._joined = 0
        """So many of the first pieces were each joined from many small ones."""
        self._field_start = 0
        self._omitted = ""
        """This has the first and the last character of what was left out since the last live text."""
        self._baseline = 0.0
        self._has_subscript = False

    def add(self, text: str, run: Run) -> None:
        if not text:
            return
        if not run.is_live:
            self._omitted = (self._omitted or text)[0] + text[-1]
            return
        if run.folds_spaces and not self._pieces and not text.strip(" \t\r\n"):
            return
        self._spend(text)
        if (run.font and symbol_font(run.font)) or not text.isascii():
            text = as_shown(text, run.font)
        text = text.replace("\f", "\n")
        before = self._pieces[-1][-1] if self._pieces else " "
        if run.folds_spaces and ("  " in text or "\n" in text or "\t" in text or "\r" in text):
            text = _SPACES.sub(" ", text)
        if (run.folds_spaces or self._omitted) and before.isspace() and not (text := text.lstrip(" ")):
            return
        script = run.script
        if (
            not script
            and abs(run.offset - self._baseline) >= _MIN_OFFSET
            and before.strip()
            and _FIGURE.fullmatch(text)
        ):
            script = 1 if run.offset > self._baseline else -1
        if script:
            text = text.translate(_RAISED if script > 0 else _LOWERED)
            self._has_subscript |= script < 0
        else:
            self._baseline = run.offset
        if self._omitted:
            # A space that was struck out with a word still parts the words on either side of it.
            is_apart = (
                self._omitted != self._omitted.strip() and before.strip(" \t\n([") and text[0] not in _CLOSING
            )
            text, self._omitted = " " * bool(is_apart) + text, ""
        self.has_text = self.has_text or not text.isspace()
        self._pieces.append(text)
        if len(self._pieces) - self._joined >= _PIECES_AT_ONCE:
            self._pieces[self._joined :] = ["".join(self._pieces[self._joined :])]
            self._joined += 1
            self._is_prompt = None

    def field(self, is_prompt: Callable[[str], bool] | None) -> None:
        if self._is_prompt and self._is_prompt(" ".join("".join(self._pieces[self._field_start :]).split())):
            self._pieces[self._field_start :] = []
            self._omitted = " "
        self._is_prompt, self._field_start = is_prompt, len(self._pieces)

    def take(self) -> str:
        """Returns the text, and starts the next paragraph."""
        if not self._pieces:
            return ""
        if self._is_prompt:
            self.field(self._is_prompt)
        text = "".join(self._pieces)
        if self._has_subscript:
            text = _LONE_SUBSCRIPT.sub(lambda found: found[0].translate(_LEVELLED), text)
        self._clear()
        return (_STOCK_PROMPT.sub("", text) if "Click " in text or "Choose " in text else text).strip()
