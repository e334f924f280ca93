"""This module decides what stands between two rows of a note: nothing, a blank or a line end.

Exports cut a note at a fixed width, between words or after each printed line, and many trim the rows. The
rows' lengths and their blanks tell which. Where they do not, an English word list shows a word that was cut.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

_LONGEST_LINE = 200
_COMMON = 1_000_000
"""The word list counts words such as "the" and "with" more often than this."""
_EDGE, _TAIL = 64, 1024
_LAST_WORD, _FIRST_WORD = re.compile(r"[^\W\d_]*\Z"), re.compile(r"[^\W\d_]*")
_OPEN_MARKUP = re.compile(
    r"</?(?:[a-zA-Z][\w:]*+(?:\s++[\w:-]*+(?:=(?:\"[^\"<>]*+\"?|'[^'<>]*+'?|[^\s<>]*+))?)*+/?)?\Z"
)
_OPEN_ESCAPE = re.compile(r"(?:&#?\w{0,8}|\\\.?\w{0,5}|_x?[0-9A-F]{0,4})\Z")
_ESCAPE = re.compile(r"&#?\w{2,8};|\\\.?\w{1,5}\\|_x[0-9A-F]{4}_|\\[nr]")
_OPEN_CONTROL = re.compile(r"(?:\{|\\(?:\*|'\w{0,2}|(?P<word>[a-z]*+)(?P<number>-?\d*+)))\Z")
_BEFORE_TEXT = frozenset("par pard line tab cell row plain bullet ulnone b i ul".split())  # noqa: SIM905


@dataclass(frozen=True)
class Cutting:
    """A Cutting describes how one note was cut into rows."""

    width: int
    """This is the fixed width of the rows, or zero."""
    cuts_words: bool
    """This is true if several words are plainly cut. Without that, rows may have one length by chance."""
    keeps_starts: bool
    """This is true if some row begins with a blank, so that none was trimmed there."""
    keeps_ends: bool
    is_printed: bool
    is_rtf: bool
    is_html: bool

    def join(self, rows: Sequence[str]) -> str:
        """Joins rows whose numbers follow each other."""
        parts, tail = [rows[0]], rows[0][-_TAIL:]
        for left, right in pairwise(rows):
            parts += self._joint(len(left), tail, right), right
            tail = (tail + parts[-2] + right[-_TAIL:])[-_TAIL:]
        return "".join(parts)

    def _joint(self, length: int, left: str, right: str) -> str:
        """Returns what follows a row of this length. `left` is the end of all the text so far."""
        has_blank = left[-1:].isspace() or right[:1].isspace()
        control = _OPEN_CONTROL.search(left[-_EDGE:]) if self.is_rtf else None
        missing = self.width - length if self.width else None
        if not length or not right:
            return "\n" if not self.is_rtf or (control and control["word"]) else ""
        if missing is not None and (self.keeps_ends or (missing <= 0 and self.keeps_starts)):
            return ""
        is_end_trimmed = self.keeps_starts or (control and left[-1].isdigit())
        if missing in (1, 2) and is_end_trimmed and not _is_in_word(left, right):
            return " " * missing
        if has_blank and not self.is_printed:
            return ""
        if control:
            return " " if _opens_text(control, right) else ""
        if self._is_in_markup(left, right):
            return ""
        if missing is not None and missing <= 0:
            may_be_trimmed = len(right) < self.width or not self.cuts_words
            return " " if may_be_trimmed and _is_between_words(left, right) else ""
        if not self.is_printed and _is_in_word(left, right):
            return ""
        goes_on = self.width or right[0].islower() or (length > _LONGEST_LINE and left[-1] not in ".!?")
        return " " if self.is_rtf or (goes_on and not self.is_printed) else "\n"

    def _is_in_markup(self, left: str, right: str) -> bool:
        if self.is_rtf:
            return bool(re.match(r"\\(?:'|u-?\d)", right))
        if self.is_html and _OPEN_MARKUP.search(left) and re.match(r"[^<]*>", right):
            return not re.match(r"[\w-]+=", right) or not re.search(r"""(?:<\w+|["'])\Z""", left)
        start = _OPEN_ESCAPE.search(left[-_EDGE:])
        escape = start and _ESCAPE.match(start[0] + right[:_EDGE])
        return bool(start and escape and escape.end() > len(start[0]))


def cutting(rows: Sequence[str], width: int, is_printed: bool, is_rtf: bool, is_html: bool) -> Cutting:
    """Describes how these rows were cut. `is_printed` says that their table has a row for each line."""
    joints = [left[-1:].isspace() or right[:1].isspace() for left, right in pairwise(rows)]
    keeps = any(row[:1].isspace() for row in rows[1:]), any(row[-1:].isspace() for row in rows[:-1])
    cuts_words = len(rows) > 3 and not (width and keeps[1]) and _cuts_words(rows)
    if not width and not is_printed:
        is_lines = len(rows) > 3 and max(map(len, rows)) <= _LONGEST_LINE and not all(joints)
        is_padded = len(rows) > 1 and all(row.endswith("  ") for row in rows[:-1])
        is_printed = is_padded or not all(map(str.strip, rows)) or (is_lines and not cuts_words)
    return Cutting(width, cuts_words, *keeps, is_printed and not width and not is_rtf, is_rtf, is_html)


def _cuts_words(rows: Sequence[str]) -> bool:
    return sum(_is_in_word(left, right) for left, right in pairwise(rows)) > max(1, len(rows) / 5)


def _opens_text(control: re.Match[str], right: str) -> bool:
    r"""Returns whether a blank was trimmed after a control word, as in "\par" and "No fever"."""
    if not control["word"]:
        return False
    if right[0].isupper():
        return True
    start = re.match(r"\w*", right[:_EDGE])
    rest = start[0] if start else ""
    if control["number"] or control["word"] not in _BEFORE_TEXT or control["word"] + rest in _BEFORE_TEXT:
        return False
    if rest[:1].isdigit():
        return len(control["word"]) > 2
    return rest == "a" or (len(rest) > 1 and _count(rest) > 0)


def _halves(left: str, right: str) -> tuple[str, str]:
    before, after = _LAST_WORD.search(left[-_EDGE:]), _FIRST_WORD.match(right[:_EDGE])
    return before[0] if before else "", after[0] if after else ""


def _is_in_word(left: str, right: str) -> bool:
    """Returns whether the halves make a word that is more usual than one half, as "pneu" and "monia" do."""
    before, after = _halves(left, right)
    if not before or not after or (after[0].isupper() and not (before + after).isupper()):
        return False
    return _count(before + after) > min(_count(before), _count(after))


def _is_between_words(left: str, right: str) -> bool:
    """Returns whether a cut at the full width fell on a blank, which trimming has then removed."""
    before, after = _halves(left, right)
    if re.search(r"[^\W\d_]{2}[.,;:!?]\Z|[,;:]\Z", left[-3:]) and after:
        return True
    if not before or not after:
        is_beside_number = right[0].isdigit() or left[-1].isdigit() or left[-1] == "%"
        return is_beside_number and len(before + after) > 1 and _count(before + after) > 0
    if before[-1].islower() and after[0].isupper():
        return True
    halves, whole = (before, after), _count(before + after)
    if not whole and any(
        (len(half) > 2 or half in ("no", "No")) and _count(half) > _COMMON for half in halves
    ):
        return True
    are_words = all(len(half) > 1 or half in "aAI" for half in halves)
    return are_words and bool(_count(before) * _count(after) > whole * _words().total_words)


def _count(word: str) -> int:
    return int(_words()[word])


@cache
def _words() -> Any:
    from spellchecker import SpellChecker

    return SpellChecker().word_frequency
