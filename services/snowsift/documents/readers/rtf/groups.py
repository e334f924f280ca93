"""This module holds the state that an RTF group inherits, and what its control words set."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from snowsift.documents import refusals
from snowsift.documents.model import EmbeddedFile
from snowsift.documents.readers import objects
from snowsift.documents.readers.flow import Flow
from snowsift.documents.readers.word_styles import Properties

_TWIPS_PER_INCH = 1440
_MAX_CELLS = 1000
_NOT_HEX = re.compile(rb"[^0-9a-fA-F]+")
_TOGGLES = {"strike": "strike", "striked": "dstrike", "v": "vanish"}
_SCRIPTS = {"super": 1, "sub": -1, "nosupersub": 0}
FORMATTING = frozenset((*_TOGGLES, *_SCRIPTS, "up", "dn"))


@dataclass(slots=True)
class Binary:
    """A binary is a picture or an object, whose data is decoded only when it is asked for."""

    values: dict[str, int] = field(default_factory=dict)
    hexadecimal: list[memoryview] = field(default_factory=list)
    raw: bytes = b""
    program: str = ""

    def content(self) -> bytes:
        digits = _NOT_HEX.sub(b"", b"".join(self.hexadecimal))
        if len(digits) % 2:
            raise refusals.damaged("picture")
        return self.raw or bytes.fromhex(digits.decode())

    def picture(self) -> EmbeddedFile | str | None:
        value: Callable[[str, int], int] = self.values.get
        across, down = value("picwgoal", 0), value("pichgoal", 0)
        width = across * value("picscalex", 100) / 100 / _TWIPS_PER_INCH
        height = down * value("picscaley", 100) / 100 / _TWIPS_PER_INCH
        if self.values.keys() & {"macpict", "wbitmap", "pmmetafile"} or not (self.hexadecimal or self.raw):
            return "A picture is of a format that is not read." if objects.is_large(width, height) else None
        left, top, right, bottom = (
            max(0, value(f"piccrop{side}", 0)) / whole if whole > 0 else 0
            for side, whole in zip("ltrb", (across, down) * 2, strict=True)
        )
        return objects.picture(self.content, width, height, (left, top, right, bottom))

    @property
    def is_file(self) -> bool:
        """Returns whether this is an object that is read in place of its preview."""
        has_data = self.hexadecimal or self.raw
        return "objemb" in self.values and bool(has_data) and not objects.is_picture_program(self.program)


@dataclass
class Group:
    """A group starts as a copy of the one around it, so its properties are replaced and never changed."""

    flow: Flow
    destination: str = ""
    """A group inherits the destination of the nearest group that has one."""
    skipped: bool = False
    starred: bool = False
    deleted: bool = False
    font: int | None = None
    stand_ins: int = 1
    """So many characters follow a Unicode one, for readers that know no Unicode."""
    direct: Properties = field(default_factory=dict)
    paragraph: Properties = field(default_factory=dict)
    binary: Binary | None = None
    style: dict[str, Any] | None = None
    """This is the style that the group defines."""

    def inner(self) -> "Group":
        return Group(**vars(self))


class RowLayout:
    """A row's layout is the width and the merging of its cells, which RTF defines before their text."""

    def __init__(self) -> None:
        self._cells: list[dict[str, Any] | None] = []
        self._next: dict[str, Any] = {}
        self._edge = self._filled = 0
        self._is_heading = False

    def control(self, word: str, value: int) -> None:
        if word == "trowd":
            self._cells, self._next, self._edge, self._is_heading = [], {}, 0, False
        elif word == "trhdr":
            self._is_heading = True
        elif word in ("clvmrg", "clmrg"):
            self._next[word] = True
        elif word == "cellx" and len(self._cells) < _MAX_CELLS:
            width, self._edge = value - self._edge, value
            last = next(filter(None, reversed(self._cells)), None)
            if last and "clmrg" in self._next:
                last["width"] += width
                self._cells.append(None)
            else:
                self._cells.append({"width": width, "continues": "clvmrg" in self._next})
            self._next = {}

    def end_cell(self, flow: Flow) -> None:
        cell = self._cells[self._filled] if self._filled < len(self._cells) else {}
        self._filled += 1
        if cell is None:
            flow.end_paragraph()
        else:
            flow.end_cell(**cell, is_heading=self._is_heading)

    def end_row(self, flow: Flow) -> None:
        self._filled = 0
        flow.end_row()


def formatting(word: str, value: int, has_value: bool) -> dict[str, Any]:
    """Returns the property that one of the words in FORMATTING sets."""
    if word in _TOGGLES:
        return {_TOGGLES[word]: bool(value)}
    if word in _SCRIPTS:
        return {"script": _SCRIPTS[word] * bool(value)}
    return {"offset": (value if has_value else 6) / (2 if word == "up" else -2)}
