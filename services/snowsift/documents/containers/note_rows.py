"""This module defines the file that stores a note which an EHR exported as numbered rows.

The file keeps the rows apart, so that one which arrives later can take its place among them.
"""

import json
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, NamedTuple

from snowsift.documents import refusals
from snowsift.errors import UnreadableFile

FILE_NAME = "note.rows"
_FIRST_LINE = b"Snowsift note rows 1\n"
WITHDRAWAL = _FIRST_LINE + b"{}"
"""This file stands for a note that its export marks as deleted."""
_USUAL_WIDTHS = (254, 255, 256, 512, 1024, 2048, 4096, 8192, 16_384, 32_767, 32_768)


class Row(NamedTuple):
    text: str
    """The text keeps the blanks at its ends."""
    is_whole: bool = True
    """This is false if the table was broken here, so that some of the text may be lost."""


@dataclass
class NoteRows:
    """NoteRows holds the rows of one version of one patient's note, by their numbers."""

    rows: dict[int, Row] = field(default_factory=dict)
    case: str = ""
    version: dict[str, str] = field(default_factory=dict)
    """These cells tell the note's versions apart. They go by heading, and the first counts most."""
    first: int = 1
    """This is the number of a note's first row."""
    width: int | None = None
    """This is the width at which the table's notes were cut, zero for none, or None if that is not known."""
    is_printed: bool = False
    """This is true if a row is known to be a printed line."""

    def add(self, number: int, row: Row) -> bool:
        """Adds a row. Returns False, and adds nothing, if another text has its number."""
        known = self.rows.setdefault(number, row)
        shorter, longer = sorted((known, row), key=lambda each: (each.is_whole, len(each.text)))
        start, whole = ("".join(each.text.split()) for each in (shorter, longer))
        if known.is_whole and row.is_whole:
            return start == whole
        if whole.startswith(start):
            self.rows[number] = longer
        return whole.startswith(start)

    def packed(self) -> bytes:
        fields = vars(self) | {"rows": dict(sorted(self.rows.items()))}
        return _FIRST_LINE + json.dumps(fields, ensure_ascii=False).encode()


def unpacked(data: bytes) -> NoteRows:
    try:
        note: NoteRows = _adapter().validate_json(data.removeprefix(_FIRST_LINE))
    except ValueError:
        raise refusals.damaged("note") from None
    if not data.startswith(_FIRST_LINE):
        raise refusals.damaged("note")
    return note


def merged(stored: bytes, new: bytes) -> bytes | None:
    """Returns the note that two files make together, or None if they contradict each other.

    A later version takes the place of an earlier one. If `new` adds nothing, `stored` itself is returned.
    """
    try:
        known, sent = unpacked(stored), unpacked(new)
    except UnreadableFile:
        return None
    order = compare_versions(known.version, sent.version)
    if order is None or len({known.case, sent.case} - {""}) > 1:
        return None
    case = known.case or sent.case
    if order:
        return stored if order > 0 else replace(sent, case=case).packed()
    both = replace(known, rows=dict(known.rows), case=case, first=min(known.first, sent.first))
    if not all(both.add(number, row) for number, row in sent.rows.items()):
        return None
    if both == known:
        return stored
    width = known.width if known.width == sent.width else None
    return replace(both, width=width, version=known.version or sent.version).packed()


def compare_versions(one: dict[str, str], other: dict[str, str]) -> int | None:
    """Returns 1 if `one` is later, -1 if it is earlier, 0 if they are alike, or None if there is no order."""
    for heading, cell in one.items():
        if cell != other.get(heading, cell):
            try:
                difference = float(cell) - float(other[heading])
            except ValueError:
                return None
            if difference:
                return 1 if difference > 0 else -1
    return 0


class RowLengths:
    """RowLengths finds out from a table's rows whether its notes were cut at a fixed width."""

    def __init__(self) -> None:
        self._longest = self._longest_count = self._joints = 0
        self._trimmed = Counter[int]()
        self._endings: set[str] = set()
        """Rows of equal length prove nothing if they come from one template, and so end alike."""

    def add(self, number: int, text: str) -> None:
        self._joints += number > 1
        self._trimmed[len(text.rstrip())] += 1
        if len(text) > self._longest:
            self._longest, self._longest_count, self._endings = len(text), 0, set()
        if len(text) == self._longest:
            self._longest_count += 1
            if len(self._endings) < 2:
                self._endings.add(text[-3:])

    @property
    def width(self) -> int | None:
        """Returns the width, or zero if there is none, or None if the rows are too few to rule one out."""
        width = self._longest
        # A row that lost its blanks to trimming is a little shorter.
        nearly_full = sum(self._trimmed[width - blanks] for blanks in range(3))
        is_usual = width in _USUAL_WIDTHS or (width >= 200 and width % 50 == 0)
        is_fixed = self._longest_count >= self._joints / 2 > 0 and nearly_full >= 0.8 * self._joints
        if is_fixed and (is_usual or len(self._endings) > 1):
            return width
        return 0 if self._joints > 4 and nearly_full < 0.8 * self._joints else None


@cache
def _adapter() -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(NoteRows)
