"""This module reads a PDF page's annotations: filled fields, comments, and marks that strike text out.

A field is read from its value. Its appearance may be missing, or may show only a part.
"""

import html
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import pikepdf

from snowsift.documents.readers.flow import CHECKBOXES
from snowsift.documents.readers.runs import is_prompt
from snowsift.ocr.layout.notes import Kind, Note
from snowsift.ocr.pdf.pieces import Frame
from snowsift.ocr.words import Word

_UNSEEN = 2 | 32
"""These flags hide an annotation, everywhere or on a screen."""
_PASSWORD, _RADIO, _PUSH_BUTTON = 1 << 13, 1 << 15, 1 << 16
_MAX_PARENTS = 32
_KINDS = {"/FreeText": Kind.FREE_TEXT, "/Caret": Kind.INSERTION, "/StrikeOut": Kind.STRIKE}
_WITHOUT_COMMENT = ("/Link", "/Popup", "/PrinterMark", "/TrapNet", "/Watermark", "/Screen", "/Movie", "/3D")


@dataclass
class Annotations:
    notes: list[Note] = field(default_factory=list)
    done: list[int] = field(default_factory=list)
    """These are the indices of the annotations whose appearance is not to be read."""
    has_files: bool = False


def read(page: pikepdf.Page, frame: Frame, hidden_layers: Collection[tuple[int, int]]) -> Annotations:
    found = Annotations()
    whole = frame.box(frame.page)
    for index, each in enumerate(_array(page.get("/Annots"))):
        if (
            not isinstance(each, pikepdf.Dictionary)
            or (subtype := str(each.get("/Subtype"))) in _WITHOUT_COMMENT
        ):
            continue
        layer = each.get("/OC")
        is_hidden = _flags(each.get("/F")) & _UNSEEN or getattr(layer, "objgen", None) in hidden_layers
        boxes = list(_boxes(each, frame))
        if is_hidden or "/StateModel" in each:
            found.done.append(index)
        elif subtype == "/Widget":
            if (value := _value(each)) is not None:
                found.done.append(index)
                if any(
                    box.height and box.left < box.right and whole.holds(box.centre, box.middle)
                    for box in boxes
                ):
                    found.notes.append(Note(Kind.FIELD, value, boxes))
        else:
            found.has_files |= subtype == "/FileAttachment"
            kind, text = _KINDS.get(subtype, Kind.COMMENT), _comment(each)
            if text or kind == Kind.STRIKE:
                found.notes.append(Note(kind, text, boxes or [whole]))
            # A stamp has words of its own, and a line or a filled square may take some away.
            if subtype not in ("/Stamp", "/Line", "/Ink", "/Square") and (text or kind != Kind.FREE_TEXT):
                found.done.append(index)
    found.notes = list({(note.kind, note.text, *note.boxes): note for note in found.notes}.values())
    return found


def _value(widget: pikepdf.Dictionary) -> str | None:
    """Returns what a field holds, or None if only its appearance can tell, as with a signature."""
    kind, flags, value = (
        _inherited(widget, "/FT"),
        _flags(_inherited(widget, "/Ff")),
        _inherited(widget, "/V"),
    )
    if kind == "/Btn":
        return None if flags & _PUSH_BUTTON else CHECKBOXES[_is_ticked(widget, value, bool(flags & _RADIO))]
    if kind == "/Ch" and value is not None:
        options = [
            [_text(part) for part in _array(each) or [each]] for each in _array(_inherited(widget, "/Opt"))
        ]
        labels = {option[0]: option[-1] for option in options}
        chosen = [labels.get(text, text) for text in map(_text, _array(value) or [value])]
        is_unfilled = options and chosen == options[0][-1:] and is_prompt(chosen[0])
        return "" if is_unfilled else "; ".join(filter(None, chosen))
    if kind == "/Tx":
        text = _text(value) or _without_markup(_inherited(widget, "/RV"))
        is_unfilled = text == _text(_inherited(widget, "/DV")) and is_prompt(text)
        return "" if flags & _PASSWORD or is_unfilled else text or None
    return None


def _is_ticked(widget: pikepdf.Dictionary, value: Any, is_radio: bool) -> bool:
    """Returns whether a box shows a tick, or is the one that its field's value names."""
    state, chosen = _text(widget.get("/AS")), _text(value)
    if state not in ("", "Off") or chosen in ("", "Off"):
        return state not in ("", "Off")
    appearances = widget.get("/AP")
    states = appearances.get("/N") if isinstance(appearances, pikepdf.Dictionary) else None
    if isinstance(states, pikepdf.Dictionary):
        return f"/{chosen}" in list(states.keys())
    return not is_radio and (not state or "/V" in widget)


def _comment(annotation: pikepdf.Dictionary) -> str:
    # An attachment's comment is its file's name.
    if annotation.get("/Subtype") == "/FileAttachment":
        return ""
    return _text(annotation.get("/Contents")).strip() or _without_markup(annotation.get("/RC"))


def _without_markup(rich_text: Any) -> str:
    lines = re.sub(r"</p>|<br ?/?>", "\n", _text(rich_text))
    return html.unescape(re.sub(r"<[^<>]*>", "", lines)).strip()


def _boxes(annotation: pikepdf.Dictionary, frame: Frame) -> Iterator[Word]:
    """Yields a box on each line of the marked text, or else the annotation's own."""
    quads, rectangle = _numbers(annotation.get("/QuadPoints")), _numbers(annotation.get("/Rect"))
    shapes = [quads[at : at + 8] for at in range(0, len(quads) - 7, 8)] or [rectangle[:4]]
    for shape in shapes:
        if len(shape) >= 4:
            xs, ys = shape[::2], shape[1::2]
            yield frame.box((min(xs), min(ys), max(xs), max(ys)))


def _inherited(widget: pikepdf.Dictionary, key: str) -> Any:
    node: Any = widget
    for _ in range(_MAX_PARENTS):
        if not isinstance(node, pikepdf.Dictionary):
            break
        if key in node:
            return node[key]
        node = node.get("/Parent")
    return None


def _text(value: Any) -> str:
    if isinstance(value, pikepdf.Stream):
        value = pikepdf.String(value.read_bytes())
    if isinstance(value, pikepdf.Name):
        return bytes(value)[1:].decode(errors="replace")
    return str(value) if isinstance(value, pikepdf.String | int | Decimal) else ""


def _array(value: Any) -> list[Any]:
    return list(iter(value)) if isinstance(value, pikepdf.Array) else []


def _numbers(value: Any) -> list[float]:
    return [float(each) for each in _array(value) if isinstance(each, int | Decimal)]


def _flags(value: Any) -> int:
    return value if isinstance(value, int) else 0
