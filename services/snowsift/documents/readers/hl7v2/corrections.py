"""This module applies a corrected result that has only the observations which changed.

HL7 names an observation by its code (OBX-3) and its sub-id (OBX-4).
"""

from collections.abc import Sequence

from snowsift.documents.readers.hl7v2 import observations
from snowsift.documents.readers.hl7v2.segments import Segment

_FILES = ("ED", "RP")
_RUNNING_TEXT = "-"
_FIRST_SUB_IDS = ("", "1", "1.0", "1.1", "A")


def is_partial(segments: Sequence[Segment]) -> bool:
    """Returns whether every observation is corrected or deleted. A whole report also has unchanged ones."""
    statuses = {each.value(11).upper() for each in segments if each.name == "OBX"}
    return bool(parts(segments)) and statuses - {"U"} in ({"C"}, {"D"}, {"C", "D"})


def parts(segments: Sequence[Segment]) -> tuple[str, ...]:
    """Returns the code of each observation, with its sub-id if the message begins after that code's first."""
    sub_ids: dict[str, list[str]] = {}
    for each in segments:
        if each.name == "OBX" and each.value(2) not in _FILES and each.value(11).upper() != "U":
            sub_ids.setdefault(_code(each), []).append(each.value(4))
    is_correction = all(each.value(11).upper() in ("C", "D", "U") for each in segments if each.name == "OBX")
    found = (
        f"{code}|{sub_id}" if is_correction and own[0].upper().lstrip("0") not in _FIRST_SUB_IDS else code
        for code, own in sub_ids.items()
        for sub_id in own
    )
    return tuple(dict.fromkeys(found))


def applied(report: Sequence[Segment], correction: Sequence[Segment]) -> list[Segment]:
    """Returns a report with the correction's headers, and with its observations in place of those they name.

    The report's own attachments are left out, since they show it as it was before.
    """
    changed = set(parts(correction))
    (old_head, old), (head, new) = _groups(report), _groups(correction)
    if not any(each.name == "NTE" for each in head):
        head += (each for each in old_head if each.name == "NTE")
    waiting: dict[str, list[Segment]] = {}
    for group in new:
        if group[0].value(11).upper() != "U":
            waiting.setdefault(_part(group[0], changed), []).extend(group)
    body: list[Segment] = []
    for group in old:
        if part := _part(group[0], changed):
            body += waiting.pop(part, [])
        elif group[0].value(2) not in _FILES:
            body += group
    return [*head, *body, *(each for group in waiting.values() for each in group)]


def _code(segment: Segment) -> str:
    """Returns an observation's code. All lines of running text have one, since some senders number them."""
    code = f"{segment.value(3) or segment.value(3, 2)}&{segment.value(3, 1, 2)}".rstrip("&").replace("|", "/")
    is_running = segment.value(2) in observations.TEXT and not observations.section_of(segment)
    return _RUNNING_TEXT if is_running or not code else code


def _part(segment: Segment, changed: set[str]) -> str:
    """Returns the changed part that an observation belongs to, if any."""
    code = _code(segment)
    return next((each for each in (code, f"{code}|{segment.value(4)}") if each in changed), "")


def _groups(segments: Sequence[Segment]) -> tuple[list[Segment], list[list[Segment]]]:
    """Returns the headers, and each observation with its notes."""
    groups = [list[Segment]()]
    for segment in segments:
        groups += [[]] if segment.name == "OBX" else []
        groups[-1].append(segment)
    return groups[0], groups[1:]
