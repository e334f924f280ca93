"""This module applies a corrected result that leaves out the observations which did not change.

HL7 names an observation by its code (OBX-3), its sub-id (OBX-4) and its specimen (SPM).
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from snowsift.documents.readers.hl7v2 import observations
from snowsift.documents.readers.hl7v2.segments import Segment

_FILES = ("ED", "RP")
_RUNNING_TEXT = "-"
_FIRST_SUB_IDS = ("", "1", "1.0", "1.1", "A")


class _Observation(NamedTuple):
    code: str
    specimen: str
    sub_id: str
    segments: list[Segment]
    """These are the OBX and its notes."""

    @property
    def status(self) -> str:
        return self.segments[0].value(11).upper()

    @property
    def is_file(self) -> bool:
        return self.segments[0].value(2) in _FILES


def is_partial(segments: Sequence[Segment]) -> bool:
    """Returns whether a message only corrects and deletes, or corrects what may be some specimens."""
    found = _observations(segments)
    statuses, own = {each.status for each in found} - {"U"}, [each for each in found if not each.is_file]
    if not any(each.status != "U" for each in own):
        return False
    is_corrected = "C" in statuses or any(each.name == "OBR" and each.value(25) == "C" for each in segments)
    is_divided = all(each.specimen for each in own) or _has_groups(own)
    return statuses <= {"C", "D"} or (is_corrected and is_divided and "W" not in statuses)


def parts(segments: Sequence[Segment]) -> tuple[str, ...]:
    """Returns the name of each observation. The numbered lines of a whole text have one name."""
    own = [each for each in _observations(segments) if not each.is_file and each.status != "U"]
    text = [each for each in own if each.code == _RUNNING_TEXT]
    is_whole = len(text) > 1 and _are_lines(text) and text[0].sub_id in _FIRST_SUB_IDS
    names = (
        (each.code, each.specimen, "" if is_whole and each.code == _RUNNING_TEXT else each.sub_id)
        for each in own
    )
    return tuple(dict.fromkeys("|".join(filter(None, name)) for name in names))


def amended(messages: Sequence[Sequence[Segment]]) -> list[Segment]:
    """Returns a report with its corrections applied, under the headers of the last.

    Earlier attachments are left out, since they show the report as it was before.
    """
    head, body = _head(messages[0]), _observations(messages[0])
    for message in messages[1:]:
        notes, head = [each for each in head if each.name == "NTE"], _head(message)
        head += [] if any(each.name == "NTE" for each in head) else notes
        body = _applied([each for each in body if not each.is_file], _observations(message))
    return [*head, *(segment for each in body for segment in each.segments)]


def _applied(old: list[_Observation], given: list[_Observation]) -> list[_Observation]:
    new = [each for each in given if each.status != "U"]
    # A correction with unchanged observations restates the whole of its specimens.
    restates = any(each.status not in ("C", "D") for each in new)
    # Where none is the same, the sender has only named the report's one specimen in another way.
    known, named = ({each.specimen for each in some} - {""} for some in (old, new))
    has_specimens = bool(named & known) or (bool(named) and len(known) > 1)
    has_groups = _has_groups(old)
    by_code = defaultdict(list)
    for each in new:
        by_code[each.code].append(each)
    whole = set() if restates else set(_restated(old, by_code))

    def place(each: _Observation) -> tuple[str, ...]:
        specimen = each.specimen if has_specimens else ""
        if restates:
            return specimen, _group(each) if has_groups and not has_specimens else ""
        names = ((each.code, ""), (each.code, each.sub_id.rpartition(".")[0]))
        return specimen, *next((name for name in names if name in whole), (each.code, "=", each.sub_id))

    waiting = defaultdict(list)
    for each in new:
        waiting[place(each)].append(each)
    changed = set(waiting)
    body = [
        one for each in old for one in (waiting.pop(place(each), []) if place(each) in changed else [each])
    ]
    return body + [each for some in waiting.values() for each in some]


def _restated(old: list[_Observation], new: dict[str, list[_Observation]]) -> Iterator[tuple[str, str]]:
    """Yields each code, with the start of its sub-ids, under which a correction replaces all there is."""
    texts = defaultdict(list)
    for each in old:
        texts[each.code, each.sub_id.rpartition(".")[0]].append(each)
    sub_ids = {code: {each.sub_id for each in some} for code, some in new.items()}
    for (code, start), some in texts.items():
        given, first = sub_ids.get(code, set()), some[0].sub_id
        if given == {""} or (not first and not given.isdisjoint(_FIRST_SUB_IDS)):
            yield code, ""
        elif first in given and len(some) > 1 and _are_lines(some):
            yield code, start


def _are_lines(some: Sequence[_Observation]) -> bool:
    """Returns whether sub-ids count the lines of one text, which a correction may wrap in another way."""
    if len({each.sub_id for each in some}) < len(some) or not some[0].sub_id[-1:].isdigit():
        return False
    is_text = all(each.segments[0].value(2) in observations.NARRATIVE for each in some)
    lines = pairwise(each.segments[0].raw(5).strip() for each in some)
    wraps = any(
        not above or (" " in above and above[-1] != "." and below[:1].islower()) for above, below in lines
    )
    return some[0].code == _RUNNING_TEXT or (is_text and wraps)


def _has_groups(some: Sequence[_Observation]) -> bool:
    """Returns whether each sub-id gathers the observations of one thing, such as a specimen or an isolate."""
    runs = [(key, {each.code for each in run}) for key, run in groupby(some, _group) if key]
    return len(dict(runs)) == len(runs) and any(len(codes) > 1 for _, codes in runs)


def _group(observation: _Observation) -> str:
    return observation.sub_id.partition(".")[0]


def _head(segments: Sequence[Segment]) -> list[Segment]:
    return list(segments[: next((at for at, each in enumerate(segments) if each.name == "OBX"), None)])


def _observations(segments: Sequence[Segment]) -> list[_Observation]:
    found: list[_Observation] = []
    specimens = iter(_specimens(segments))
    for each in segments:
        if each.name == "OBX":
            found.append(
                _Observation(_code(each), next(specimens), each.value(4).upper().lstrip("0"), [each])
            )
        elif each.name == "NTE" and found:
            found[-1].segments.append(each)
    return found


def _specimens(segments: Sequence[Segment]) -> Iterator[str]:
    """Yields the specimen of each OBX. An SPM stands before its observations, or in an ORU after them."""
    orders = [list[Segment]()]
    is_result = segments[0].value(9) != "OUL" or segments[0].value(9, 2) == "R24"
    for each in segments:
        orders += [[]] if each.name == "OBR" and is_result else []
        orders[-1] += [each] if each.name in ("OBR", "OBX", "SPM") else []
    for order in orders:
        names = "".join(each.name for each in order).removeprefix("OBR")
        is_after = names.startswith("OBX") and names.endswith("SPM") and "SPMSPM" not in names
        specimen, found = order[0].value(15) if order and order[0].name == "OBR" else "", []
        for each in reversed(order) if is_after else order:
            if each.name == "SPM":
                specimen = each.value(2, 2) or each.value(2) or f"{each.value(4)} {each.value(8)}".strip()
            elif each.name == "OBX":
                found.append(specimen)
        yield from reversed(found) if is_after else found


def _code(segment: Segment) -> str:
    """Returns an observation's code. All lines of running text have one, since some senders number them."""
    code = f"{segment.value(3) or segment.value(3, 2)}&{segment.value(3, 1, 2)}".rstrip("&").replace("|", "/")
    is_running = segment.value(2) in observations.TEXT and not observations.section_of(segment)
    return _RUNNING_TEXT if is_running or not code else code
