"""This module words a table's row as one line. A cell whose column gives it its meaning gets the heading.

A full row stays plain, as in "Sodium | 139 | mmol/L". A tick does not, as in "Dizziness | No: X".
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

_MAX_LABEL = 80
"""A longer text is no heading, and is not repeated in the rows that its cell spans."""
_MAX_SPANNING = 64
_MARK = re.compile(r"[\[(]? ?[xX\u00d7✓✔✗✘√●•■◉*+]{1,3} ?[\])]?|[☐☒☑□○]|\[ ?\]|\( ?\)")
_BOXES = ("☐", "☒", "☑", "□")
_UNTICKED = ("☐", "□", "○", "[ ]", "[]", "( )", "()")
_DASHES = ("-", "\u2013", "\u2014")
_ANSWER = re.compile(r"(?:yes|no|y|n)\.?", re.IGNORECASE)
_ACTION = (
    r"stop(?:ped)?|(?:dis)?continued?|start(?:ed)?|new|(?:with)?hold|held|resume|(?:un)?changed?|left|right"
    r"|current|past|denies|denied|reports|reported"
)
_OPPOSITE = re.compile(rf"(?:{_ACTION})\b.{{0,24}}", re.IGNORECASE)
"""Columns under such headings hold the same things, so that even a full row needs the headings."""
_CHOICE = re.compile(
    rf"(?:{_ACTION})\b.{{0,24}}|(?:yes|no(?!\.)|y|n|n/?a|unknown|unsure|present|absent|(?:ab)?normal|positive"
    r"|negative|never|sometimes|often|always|none|mild|moderate|severe|morning|noon|midday|evening|night|bedtime"
    r"|(?:not )?(?:done|given|met)|true|false)\W*",
    re.IGNORECASE,
)
_COLUMN = re.compile(
    r"\b(?:result|value|unit|range|reference|flag|dose|dosage|strength|route|frequency|status|comment|note"
    r"|reaction|severity|onset|indication|reason|instruction|detail|finding|action|mother|father|sibling"
    r"|morning|noon|evening|night|bedtime|before|after|admission|discharge|baseline|day|week|date)s?\b"
    r"|\d[-/]\d+[-/]\d",
    re.IGNORECASE,
)


@dataclass(slots=True)
class Cell:
    text: str
    width: int = 1
    """The width is in columns, or in any other unit that the table's rows share."""
    rows: int = 1
    continues: bool = False
    """This is true for the lower part of a merged cell, where the format writes that as a cell."""
    is_heading: bool = False


class Row(NamedTuple):
    line: str
    labels: dict[int, str]
    """These are the headings that the line gives to cells, by their index."""
    has_marks: bool


@dataclass(slots=True, eq=False)
class _Slot:
    """A slot is a cell in its place. It has the index of its `cell`, unless one above fills it."""

    start: int
    end: int
    text: str
    cell: int | None
    rows: int = 1


class Table:
    """A table takes its rows one by one, and remembers only its headings and the last row."""

    def __init__(self) -> None:
        self._above: list[_Slot] = []
        self._headings: list[_Slot] = []
        self._is_sure = False
        """This is false while the headings may as well be the first row of a form, such as a name."""
        self._has_choices = self._has_marks = self._follows_headings = False

    def add(self, cells: Sequence[Cell]) -> Row:
        slots = self._placed(cells)
        marks = [len(slot.text) <= 7 and bool(_MARK.fullmatch(slot.text)) for slot in slots]
        has_marks = any(marks)
        if not any(cell.text for cell in cells):
            return Row("", {}, False)
        self._follows_headings = not has_marks and self._takes_headings(cells, slots)
        self._has_marks |= has_marks
        is_plain = not self._has_choices and all(_is_value(slot.text) for slot in slots)
        if self._follows_headings or (not has_marks and (is_plain or not self._headings)):
            return Row(_joined([(slot.text, False) for slot in slots if slot.text]), {}, False)
        headings = self._headings_of(slots)
        labels = self._labels(slots, marks, headings)
        by_index = {slot.cell: label for slot, label in zip(slots, labels, strict=True) if label}
        line = self._line([slot.text for slot in slots], marks, headings, labels)
        return Row(line, {index: label for index, label in by_index.items() if index is not None}, has_marks)

    def _placed(self, cells: Sequence[Cell]) -> list[_Slot]:
        spanning = [slot for slot in self._above if slot.rows > 1][_MAX_SPANNING::-1]
        slots: list[_Slot] = []
        at = 0
        for index, cell in enumerate(cells):
            while spanning and spanning[-1].start <= at:
                slots.append(_continued(spanning.pop()))
                at = max(at, slots[-1].end)
            slot = _Slot(at, at + max(1, cell.width), cell.text, index, cell.rows)
            if cell.continues and not cell.text and (upper := _over(self._above, slot)):
                slot = replace(_continued(upper), start=slot.start, end=slot.end)
            slots.append(slot)
            at = slot.end
        self._above = slots + [_continued(slot) for slot in reversed(spanning)]
        return self._above

    def _takes_headings(self, cells: Sequence[Cell], slots: list[_Slot]) -> bool:
        """Returns whether the row holds the headings of those below it, and if so remembers them."""
        is_marked = all(cell.is_heading for cell in cells if cell.text)
        is_reshaped = len(slots) != len(self._headings)
        if not (is_marked or is_reshaped or self._has_marks):
            return False
        texts = [slot.text for slot in slots if slot.text]
        if len(texts) < 2 or max(map(len, texts)) > _MAX_LABEL:
            return False
        choices = [text.lower() if _CHOICE.fullmatch(text) else "" for text in texts]
        has_choices = any(left and right and left != right for left, right in pairwise(choices))
        is_second_level = self._follows_headings and len(slots) > len(self._headings)
        is_second_level &= is_marked or has_choices or not slots[0].text or slots[0].cell is None
        is_first = is_reshaped and not self._is_sure and not any(text.endswith(":") for text in texts[:-1])
        if not (is_marked or has_choices or is_second_level or is_first):
            return False
        counts = Counter(texts)
        if is_second_level:
            parents = ((slot, _over(self._headings, slot)) for slot in slots)
            slots = [
                replace(slot, text=f"{parent.text} {slot.text}".strip())
                if parent and (not slot.text or counts[slot.text] > 1)
                else slot
                for slot, parent in parents
            ]
        known = sum(bool(_COLUMN.search(text)) for text in texts[1:])
        self._headings, self._has_choices = slots, has_choices
        self._is_sure = is_marked or has_choices or is_second_level or 2 * known > len(texts) - 1
        return True

    def _headings_of(self, slots: list[_Slot]) -> list[str]:
        """Returns each cell's heading. A heading over several cells tells none of them apart."""
        found = [_over(self._headings, slot) for slot in slots]
        counts = Counter(found)
        return [each.text.rstrip(": ") if each and counts[each] == 1 else "" for each in found]

    def _labels(self, slots: list[_Slot], marks: list[bool], headings: list[str]) -> list[str]:
        texts = [slot.text for slot in slots]
        answers = [len(text) <= 4 and bool(_ANSWER.fullmatch(text)) for text in texts]
        blanks = [
            bool(heading) and (not text or text in _DASHES)
            for text, heading in zip(texts, headings, strict=True)
        ]
        labels, after_gap, has_blanks = [], False, any(blanks)
        subject = (
            next((at for at, text in enumerate(texts) if text and not marks[at]), -1) if any(marks) else -1
        )
        for at, heading in enumerate(headings):
            beside = [other for other in (at - 1, at + 1) if 0 <= other < len(slots)]
            if not heading or blanks[at] or heading == texts[at]:
                is_needed = False
            elif marks[at]:
                is_needed = self._is_sure or any(marks[other] or blanks[other] for other in beside)
            elif answers[at] and _ANSWER.fullmatch(heading):
                is_needed = False
            elif self._has_choices and _CHOICE.fullmatch(heading):
                is_needed = has_blanks or bool(_OPPOSITE.fullmatch(heading))
            else:
                is_needed = (self._is_sure and after_gap and at != subject) or (
                    answers[at] and any(answers[other] for other in beside)
                )
            labels.append(heading if is_needed else "")
            after_gap |= blanks[at]
        return labels

    def _line(self, texts: list[str], marks: list[bool], headings: list[str], labels: list[str]) -> str:
        parts: list[tuple[str, bool]] = []
        gaps, boxed, has_labels = 0, -2, any(labels)
        # A question that nobody answered must not read as a statement.
        unanswered = self._has_choices and sum(map(bool, texts)) == 1 and not any(marks) and not has_labels
        for at, (text, label) in enumerate(zip(texts, labels, strict=True)):
            if unanswered and not text and _ANSWER.fullmatch(headings[at]):
                text, label = "☐", headings[at]
            has_neighbour = unanswered or any(marks[max(0, at - 1) : at] + marks[at + 1 : at + 2])
            if not text or (text in _DASHES and has_labels):
                gaps += bool(headings[at]) or (any(marks[at + 1 : at + 9]) and bool(parts))
                continue
            if label and text in _BOXES and has_neighbour:
                before = parts.pop()[0] + " " if boxed == at - 1 else ""
                parts.append((f"{before}{text} {label}", True))
                boxed = at
            elif label and text not in _UNTICKED and not (at == 0 and text in _BOXES):
                parts.append((f"{label}: {text}", True))
            elif label and has_neighbour:
                continue
            elif texts[0] in _BOXES and parts and parts[-1][0] in _BOXES and not marks[at]:
                parts[-1] = (f"{parts[-1][0]} {text}", False)
            else:
                if parts and (marks[at] or not parts[-1][0].endswith(":")):
                    parts += [("", False)] * gaps
                parts.append((text, False))
            gaps = 0
        if parts and parts[0][1] and any(marks):
            # Where the ticks stand to the left of the question, it still comes first.
            parts = sorted((part for part in parts if part[0]), key=lambda part: part[1])
        return _joined(parts)


def _is_value(text: str) -> bool:
    return len(text) > 4 or (text[:1].isalnum() and not _ANSWER.fullmatch(text))


def _joined(parts: list[tuple[str, bool]]) -> str:
    """Joins texts, each of which comes with whether it has a heading."""
    pieces = [parts[0][0]] if parts else []
    for (before, _), (text, has_heading) in pairwise(parts):
        is_parted = text and not has_heading and before.endswith((".", ":", "!", "?"))
        pieces.append(f" {text}" if is_parted else f" | {text}".rstrip())
    return "".join(pieces)


def _continued(slot: _Slot) -> _Slot:
    return _Slot(slot.start, slot.end, slot.text if len(slot.text) <= _MAX_LABEL else "", None, slot.rows - 1)


def _over(row: list[_Slot], slot: _Slot) -> _Slot | None:
    """Returns the cell of an earlier row that covers most of this one's width."""
    at = bisect_right(row, (slot.start + slot.end - 1) // 2, key=lambda each: each.start) - 1
    if at < 0 or min(row[at].end, slot.end) - max(row[at].start, slot.start) < 0.6 * (slot.end - slot.start):
        return None
    return row[at]
