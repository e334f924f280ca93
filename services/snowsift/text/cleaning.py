"""This module turns a line or a cell of any format into plain text."""

import json
import re
from typing import Any

_SLICE = 1 << 16
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f]")
_SHOWN_SOFT_HYPHEN = re.compile("\xad(?=\\s*$|\\d)")
_INVISIBLE = re.compile("[\xad\u200b\u2060\ufeff\ufffe\uffff\ud800-\udfff]")
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬅ": "st", "ﬆ": "st"})


def clean(line: str) -> str:
    """Returns the line with single spaces, and without what a database refuses or a search trips on."""
    return _cleaned(line) if len(line) <= _SLICE else _cleaned_in_slices(line.rstrip())


def _cleaned_in_slices(line: str) -> str:
    """Cleans a long line piece by piece, since a list of all its words would take thirty times its size."""
    parts = [" "]
    for start in range(0, len(line), _SLICE):
        following = line[start + _SLICE : start + _SLICE + 1]
        # A character at each end keeps the spaces there. A digit also keeps a soft hyphen before it shown.
        guard = "0" if following.isdecimal() or not following else "x"
        part = _cleaned(f"x{line[start : start + _SLICE]}{guard}")[1:-1]
        if part := part.lstrip(" ") if parts[-1].endswith(" ") else part:
            parts.append(part)
    parts[-1] = parts[-1].rstrip(" ")
    return "".join(parts[1:])


def _cleaned(line: str) -> str:
    if not line.isascii():
        line = _INVISIBLE.sub("", _SHOWN_SOFT_HYPHEN.sub("-", line)).translate(_LIGATURES)
    return " ".join(_CONTROLS.sub(" ", line).split())


def flat(value: Any) -> str:
    """Returns a list, a mapping or any other value as the text of one cell."""
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False) if value else ""
    if isinstance(value, list):
        return "; ".join(map(str, value))
    return "" if value is None else str(value)
