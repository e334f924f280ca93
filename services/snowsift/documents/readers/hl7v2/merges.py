"""This module finds the patients that an ADT message merges, or between which it moves a visit."""

from collections.abc import Iterator
from typing import NamedTuple

from snowsift.documents.containers.messages import qualified
from snowsift.documents.readers.hl7v2.documents import NO_PATIENTS, RECORD_NUMBERS, Document, cut
from snowsift.documents.readers.hl7v2.segments import Message, Segment

_MERGES = ("A18", "A30", "A34", "A36", "A39", "A40", "A47")
_MOVES = ("A44", "A45")
# Licences, passports and insurers' numbers name no record, and a family may share one.
_NO_RECORDS = (*NO_PATIENTS, "DL", "PPN", "HC", "MA", "MB", "MC", "SN")
_PATIENT_NUMBERS = (*RECORD_NUMBERS, "", "PI", "PT", "PN", "PE", "EPI", "MPI", "CMRN", "NH")
_SOCIAL_SECURITY = {"SS", "SSA", "SSN", "USSSA", "2.16.840.1.113883.4.1"}


class _Number(NamedTuple):
    value: str
    kind: str
    authority: str
    """The authority is spelt as in a case's id, and so by its OID if it has one."""
    namespace: str
    oid: str

    @property
    def case_id(self) -> str:
        return qualified(self.value, self.authority)

    def shares_authority(self, other: "_Number") -> bool:
        """Returns whether one authority gave both, though only one of them may have its OID."""
        return self.authority == other.authority or self._is_named_by(other) or other._is_named_by(self)

    def _is_named_by(self, other: "_Number") -> bool:
        # A name such as MRN is spelt with its facility, since it may be any hospital's.
        return bool(self.oid and self.namespace) and self.namespace == other.namespace == other.authority


def is_merge(message: Message) -> bool:
    """Returns whether a message merges patients, or changes a patient's number."""
    return _event(message) in _MERGES


def is_move(message: Message) -> bool:
    """Returns whether a message moves a visit or an account to another patient."""
    return _event(message) in _MOVES


def pairs(message: Message) -> list[tuple[str, str]]:
    """Returns each prior case with the one that stays. Both are empty where the message lacks either."""
    header, *rest = message.segments
    found = (pair for patient in cut(rest, ["PID"], "PID") for pair in _pairs(header, patient))
    return list(dict.fromkeys(found))


def _event(message: Message) -> str:
    header = message.segments[0]
    events = (each.value(1) for each in message.segments if each.name == "EVN")
    return (header.value(9, 2) or next(events, "")) if header.value(9) == "ADT" else ""


def _pairs(header: Segment, patient: list[Segment]) -> Iterator[tuple[str, str]]:
    """Yields each number of MRG-1 that may name a case, with its like in PID-3."""
    document = Document([header, *patient])

    def numbers(name: str, field: int, authority: str) -> list[_Number]:
        segments = (each for each in patient if each.name == name)
        return [number for each in segments for number in _numbers(document, each, field, authority)]

    listed = numbers("PID", 3, document.usual_authority) or numbers("PID", 2, document.usual_authority)
    present = _records(listed) or listed
    given = numbers("MRG", 1, present[0].authority) if present else []
    if not given:
        yield "", ""
    retired = _records(given) or _first_of_each_authority(given)
    # Some senders go on listing a retired number in PID-3.
    staying = sorted(present, key=lambda each: any(_is_same(each, prior) for prior in retired))
    other_series = [each for each in listed if each not in present]
    for prior in retired:
        # One authority can count in two series, and a case's id does not say which.
        if prior.kind and any(_is_like(each, prior) for each in other_series):
            continue
        alike = [each for each in staying if each.shares_authority(prior)]
        choices = [each for each in staying if _is_like(each, prior)]
        if prior.kind in RECORD_NUMBERS or prior is retired[0]:
            choices += [*alike, *present]
        if not choices or _is_same(kept := choices[0], prior):
            continue
        yield prior.case_id, kept.case_id
        if kept in alike:
            # The notes will have spelt the authority as PID-3 does.
            yield qualified(prior.value, kept.authority), kept.case_id


def _numbers(document: Document, segment: Segment, field: int, authority: str) -> Iterator[_Number]:
    """Yields a field's numbers that may be a patient's own. A type that is a site's own counts only first."""
    is_first = True
    for at in segment.repeats(field):
        places = ((1, 1), (5, 1), (4, 1), (4, 2))
        value, kind, namespace, oid = (segment.value(field, *place, at) for place in places)
        is_own = kind in _PATIENT_NUMBERS or (is_first and kind not in _NO_RECORDS)
        if value and is_own and _SOCIAL_SECURITY.isdisjoint((namespace.upper(), oid)):
            spelt = document.number(segment, field, at, authority).removesuffix(value).removesuffix("|")
            is_first = False
            yield _Number(value, kind, spelt, namespace, oid)


def _records(numbers: list[_Number]) -> list[_Number]:
    return [each for each in numbers if each.kind in RECORD_NUMBERS]


def _first_of_each_authority(numbers: list[_Number]) -> list[_Number]:
    return [each for at, each in enumerate(numbers) if not any(map(each.shares_authority, numbers[:at]))]


def _is_like(one: _Number, other: _Number) -> bool:
    return one.kind == other.kind and one.shares_authority(other)


def _is_same(one: _Number, other: _Number) -> bool:
    return one.value == other.value and one.shares_authority(other)
