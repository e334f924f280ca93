"""This module turns a line or a cell of any format into plain text."""

import json
import re
from typing import Any

_BLANK = r"\s\x00-\x1f\x7f-\x9f"
_INVISIBLE = r"\xad\u200b\u2060\ufeff\ufffe\uffff\ud800-\udfff"
_SLICE = re.compile(rf".{{1,65536}}+[{_BLANK}{_INVISIBLE}]*+.?", re.DOTALL)
_BLANKS = re.compile(rf"[{_BLANK}]{{2,}}|(?! )[{_BLANK}]")
_INVISIBLES = re.compile(f"[{_INVISIBLE}]")
_SHOWN_SOFT_HYPHEN = re.compile("\xad(?=\\s*$|\\d)")
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬅ": "st", "ﬆ": "st"})


def clean(line: str) -> str:
    """Returns the line without what a database refuses or a search trips on.

    Words are parted by one space. A run of spaces leaves two, since it may stand for a line break.
    """
    if line.isascii() and line.isprintable() and "   " not in line:
        return line.strip()
    # A list of all the pieces of a long line would take thirty times its size.
    return "".join(_cleaned(piece[0]) for piece in _SLICE.finditer(line)).strip()


def _cleaned(text: str) -> str:
    if not text.isascii():
        text = _INVISIBLES.sub("", _SHOWN_SOFT_HYPHEN.sub("-", text)).translate(_LIGATURES)
    return _BLANKS.sub(lambda run: " " if run[0].strip(" \xa0") or len(run[0]) == 1 else "  ", text)


def flat(value: Any) -> str:
    """Returns a list, a mapping or any other value as the text of one cell."""
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False) if value else ""
    if isinstance(value, list):
        return "; ".join(map(str, value))
    return "" if value is None else str(value)
