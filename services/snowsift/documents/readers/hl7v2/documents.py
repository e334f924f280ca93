"""This module finds the documents in an HL7 v2 message, each with its id, patient and status."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime
from functools import cached_property, partial

from snowsift.documents.containers.messages import ADDENDUM, SentDocument, Status, qualified
from snowsift.documents.model import ParsedPage
from snowsift.documents.readers.hl7v2 import corrections, observations
from snowsift.documents.readers.hl7v2.segments import Message, Segment, as_file
from snowsift.v1.corpus_pb2 import DocumentDetails

_RESULTS = ("ORU", "OUL", "ORF")
_ORDERS = ("ORM", "OMG", "OMI", "OML", "ORR", "ORG", "ORI", "ORL", "OSU")
RECORD_NUMBERS, NO_PATIENTS = ("MR", "MRN"), ("SS", "SSN", "AN", "VN")
_TEXT = ("OBX", "NTE")
_ADDENDA, _EDITS, _REPLACEMENTS = ("T05", "T06"), ("T07", "T08"), ("T09", "T10")
_UNSIGNED = ("DI", "DO", "IP", "IN", "PA")
_CANCELLED = ("CA", "OC", "CR")
_UNVERIFIED, _AWAITED = ("P", "R", "A"), ("O", "I", "S", "N")
_LONGEST_DETAIL = 200
_GENERIC_WORDS = (
    "mrn cmrn emrn mr mpi empi epi pi pid pt id no nbr number patient medical record csn vn an fin acc "
    "accession l local internal hosp hospital facility enterprise main default unknown "
    "ehr emr his adt lab lis ris pacs rad path epic epc cerner meditech"
).replace(" ", "|")
_GENERIC_AUTHORITY = re.compile(rf"(?:(?:{_GENERIC_WORDS}|\d{{1,3}}(?!\d))[ _-]?){{1,4}}", re.IGNORECASE)
"""This matches an authority that any hospital might name, such as "MRN", "EPIC_MRN" or "1"."""
_UNNAMED = "The message withdraws a document, and does not say which. Delete that document yourself."
_ANNOUNCED = "The message announces the document, and does not hold its text."
_CONTINUED = "The text goes on in another message (DSC), which is not in the same file."
_CONTINUES = "The message continues another (MSH-14), which does not come before it in the same file."


def documents(message: Message) -> Iterator["Document"]:
    """Yields the documents: one for each TXA of an MDM, and for each order of a result."""
    header = message.segments[0]
    leaders = {"MDM": ["TXA"], **dict.fromkeys(_RESULTS, ("ORC", "OBR"))}.get(header.value(9), ())
    if header.value(9) in _ORDERS and any(map(_cancels, message.segments)):
        leaders = ["ORC"]
    for patient in cut(message.segments[1:], ["PID"], "PID"):
        start = next((at for at, each in enumerate(patient) if each.name in leaders), len(patient))
        shared = [header, *(each for each in patient[:start] if each.name not in _TEXT)]
        by_id: dict[str, list[Segment]] = {}
        for part in _with_specimens(shared, cut(patient[start:], leaders, leaders[-1] if leaders else "")):
            own = Document([*shared, *part])
            by_id.setdefault(own.given_id or str(len(by_id)), []).extend(part)
        for number, part in enumerate(by_id.values()):
            document = Document([header, *patient[:start], *part] if number == 0 else [*shared, *part])
            if message.fault or document.exists:
                yield document


def _rank(segment: Segment, field: int, repeat: int) -> int:
    """Returns 0 for a record number, 2 for a number that is no patient's own, and otherwise 1."""
    kind = segment.value(field, 5, repeat=repeat)
    return 0 if kind in RECORD_NUMBERS else 2 if kind in NO_PATIENTS else 1


def _with_specimens(shared: Sequence[Segment], orders: list[list[Segment]]) -> Iterator[list[Segment]]:
    """Yields each order. Where an SPM stands above its orders, as in an OUL, each begins with its own."""
    above = [each for each in shared if each.name == "SPM"][-1:]
    for order in orders:
        yield [*above, *order]
        above = above and [each for each in (*above, *order) if each.name == "SPM"][-1:]


def _cancels(segment: Segment) -> bool:
    """Returns whether a segment cancels its order. A discontinued order keeps the results that it has."""
    if segment.name != "ORC":
        return False
    return segment.value(1).upper() in _CANCELLED or segment.value(5).upper() == "CA"


def cut(segments: Sequence[Segment], starts: Sequence[str], leader: str) -> list[list[Segment]]:
    """Returns runs that each have one leader. The next begins at a segment that is named in `starts`."""
    runs, has_leader = [list[Segment]()], False
    for segment in segments:
        if has_leader and segment.name in starts:
            has_leader = False
            runs.append([])
        runs[-1].append(segment)
        has_leader = has_leader or segment.name == leader
    return runs


class Document:
    """A document holds its own segments, after those of its message and its patient."""

    def __init__(self, segments: list[Segment]) -> None:
        self._segments, self._msh = segments, segments[0]
        first = {segment.name: segment for segment in reversed(segments)}
        self._evn, self._pid, self._pv1, self._orc, self._obr, self._txa = (
            first.get(name) or Segment(name, self._msh.syntax)
            for name in ("EVN", "PID", "PV1", "ORC", "OBR", "TXA")
        )
        self._is_continued = "DSC" in first and first["DSC"].value(1) != ""
        self._is_rest = "PID" not in first and self._msh.value(14) != ""
        self._is_note = self._msh.value(9) == "MDM"
        self._is_cancellation = self._msh.value(9) in _ORDERS and _cancels(self._orc)
        self._is_result = self._msh.value(9) in _RESULTS or self._is_cancellation
        self._event = (self._msh.value(9, 2) or self._evn.value(1)) if self._is_note else ""

    @cached_property
    def _content(self) -> list[Segment]:
        return list(filter(observations.is_content, self._segments))

    @property
    def exists(self) -> bool:
        """Returns False for a message about something else, and for an order that awaits its result."""
        if self._is_note or self._is_result:
            has_notes = any(each.name == "NTE" and each.raw(3).strip() for each in self._segments)
            is_awaited = self._is_result and self._obr.value(25) in _AWAITED
            is_news = self._status == Status.WITHDRAWN or not is_awaited
            return bool(self._content or ((self.given_id or has_notes or self._event == "T11") and is_news))
        is_visit = self._msh.value(9) == "ADT" and not self._txa.raw(12)
        types = ("ED",) if is_visit else ("ED", "RP", *observations.NARRATIVE)
        return any(each.value(2) in types for each in self._content)

    @property
    def fault(self) -> str:
        if self._event == "T11" and not (self.given_id or self._txa.raw(13) or self._content):
            return _UNNAMED
        return _CONTINUES if self._is_rest else ""

    @property
    def given_id(self) -> str:
        """Returns the sender's id. One order can have several tests, so the test is part of it."""
        if self._is_note:
            return self._identifier(self._txa, 12) or self._identifier(self._txa, 16)
        # The system that cancels an order is seldom the one that reports on it.
        orders = self._orders(self._facility if self._is_cancellation else "")
        return "/".join(filter(None, (orders[0], self._test))) if orders else ""

    def _orders(self, authority: str) -> list[str]:
        """Returns the filler's number, then the placer's."""
        fields = ((self._obr, 3), (self._orc, 3), (self._obr, 2), (self._orc, 2)) if self._is_result else ()
        return list(filter(None, (self._identifier(*field, authority) for field in fields)))

    @property
    def _test(self) -> str:
        return self._obr.value(4) or self._obr.value(4, 2)

    def pages(self) -> list[ParsedPage]:
        pages = observations.pages(self._segments, self._type)
        is_blank = not (pages[0].blocks or pages[0].embedded)
        if self._is_continued:
            pages[-1].unread_cause = _CONTINUED
        elif not self._content and (is_blank or not self._is_result):
            pages[0].unread_cause = _ANNOUNCED
        return pages

    def as_sent(self, place: str, fault: str) -> SentDocument:
        parent = self._identifier(self._txa, 13, self._authority(self._txa, 12)) if self._is_note else ""
        own = self.given_id or (parent if self._event == "T11" else "")
        own = own or qualified(self._digest(self._patient, self._obr.raw(7), self._txa.raw(4)), self._system)
        # A cancellation may have only the placer's number, or lack the test.
        orders = self._orders("") + self._orders(self._facility)
        aliases = {name for order in orders for name in (order, f"{order}/{self._test}".rstrip("/"))}
        addendum_to = parent if self._event in _ADDENDA and parent != own else ""
        if not addendum_to and self._content and self._is_addendum:
            own, addendum_to, aliases = f"{own}{ADDENDUM}{self._digest()}", own, set()
        visit = self.number(self._pv1, 19, 0, "") or self.number(self._pid, 18, 0, "")
        details = DocumentDetails(case_id=self._patient, type=self._type[:_LONGEST_DETAIL], date=self._date)
        details.metadata.update({"encounter": visit} if visit else {})
        return SentDocument(
            own,
            as_file(self._segments),
            details,
            self._status,
            changed=self._changed,
            replaces=(parent,) if self._event in _REPLACEMENTS and parent not in ("", own) else (),
            addendum_to=addendum_to,
            place=place,
            fault=fault or self.fault,
            sender=self._facility,
            sent=self._msh.time(7),
            is_edit=self._event in ("T03", "T04", *_EDITS, *_REPLACEMENTS),
            has_text=bool(self._content),
            aliases=tuple(sorted(aliases - {own})),
            parts=corrections.parts(self._segments) if self._is_result else (),
            is_partial=self._is_partial,
        )

    @property
    def usual_authority(self) -> str:
        """Returns the authority of a patient's number that names none."""
        return self._facility or self._system

    @property
    def _is_partial(self) -> bool:
        is_cancelled = self._obr.value(25).upper() in ("X", "D", "W") or _cancels(self._orc)
        return self._is_result and not is_cancelled and corrections.is_partial(self._segments)

    @property
    def _facility(self) -> str:
        return self._msh.value(4, 2) or self._msh.value(4)

    @property
    def _system(self) -> str:
        """Returns the sender as an authority. Two systems of one hospital can use the same numbers."""
        return "/".join(filter(None, (self._facility, self._msh.value(3) or self._msh.value(3, 2))))

    def _distinct(self, authority: str) -> str:
        """Returns an authority, after the sending facility if it could be any hospital's."""
        sender = self._facility or self._system
        is_generic = sender not in ("", authority) and _GENERIC_AUTHORITY.fullmatch(authority)
        return f"{sender}/{authority}" if is_generic else authority

    def _authority(self, segment: Segment, field: int) -> str:
        return segment.value(field) and self._distinct(segment.value(field, 3) or segment.value(field, 2))

    def _identifier(self, segment: Segment, field: int, authority: str = "") -> str:
        """Returns a document's or an order's id. Some senders put it in the third component."""
        value = segment.value(field) or segment.value(field, 3) or segment.value(field, 2)
        return qualified(value, self._authority(segment, field) or authority or self._system)

    def number(self, segment: Segment, field: int, repeat: int, default: str) -> str:
        """Returns a patient's or a visit's number, with the authority or else the facility that gave it."""
        places = ((4, 2), (4, 1), (6, 2), (6, 1))
        authority = next(filter(None, (segment.value(field, *place, repeat) for place in places)), default)
        return qualified(segment.value(field, repeat=repeat), self._distinct(authority))

    @cached_property
    def _patient(self) -> str:
        """Returns the medical record number, or else the first number that is no social security number."""
        rank = partial(_rank, self._pid, 3)
        places = [*((3, repeat) for repeat in sorted(self._pid.repeats(3), key=rank)), (2, 0), (4, 0)]
        numbers = (self.number(self._pid, *place, self.usual_authority) for place in places)
        return next(filter(None, numbers), "")

    @property
    def _type(self) -> str:
        segment, field = (self._txa, 2) if self._txa.raw(2) and not self._is_result else (self._obr, 4)
        return segment.value(field, 2) or segment.value(field, 5) or segment.value(field)

    @property
    def _date(self) -> str:
        """Returns the day of the care or else of the writing, as exactly as the sender gives it."""
        fields = [(self._txa, 4), (self._txa, 6), (self._obr, 7), (self._txa, 7)]
        fields = [(self._obr, 7)] if self._is_result else fields
        fields += [*((each, 14) for each in self._content[:1]), (self._obr, 22), (self._msh, 7)]
        for segment, field in fields:
            if found := re.match(r"(\d{4})(?:-?(\d\d)(?:-?(\d\d))?)?", segment.value(field)):
                with suppress(ValueError):
                    date(*(int(part or 1) for part in found.groups()))
                    return "-".join(filter(None, found.groups()))
        return ""

    @cached_property
    def _status(self) -> Status:
        own = {each.value(11).upper() for each in self._segments if each.name == "OBX"}
        is_removed = bool(own) and own <= {*observations.REMOVED}
        if self._is_note:
            stage, availability = self._txa.value(17).upper(), self._txa.value(19).upper()
            is_obsolete = availability == "OB" and self._event not in _REPLACEMENTS
            is_removed = is_removed or is_obsolete or self._event == "T11" or "CA" in (stage, availability)
            is_early, is_corrected = stage in _UNSIGNED, self._event in (*_EDITS, *_REPLACEMENTS)
        else:
            stage = self._obr.value(25).upper()
            is_cancelled = _cancels(self._orc) or (own == {"X"} and not stage)
            is_removed = is_removed or stage in ("X", "D", "W") or (is_cancelled and stage not in ("F", "C"))
            is_early, is_corrected = stage in (*_UNVERIFIED, *_AWAITED), stage in ("C", "M")
            is_early = (is_early or (stage == "F" and bool(own & {"P", "I"}))) and not self._is_addendum
        if is_removed or self._is_cancellation:
            return Status.WITHDRAWN
        if is_early or (not stage and own & {"P", "R", "S", "I"}):
            return Status.PRELIMINARY
        return Status.CORRECTED if is_corrected or own & {"C", "A"} else Status.FINAL

    @property
    def _changed(self) -> datetime | None:
        if not self._is_note:
            return self._orc.time(9) if self._is_cancellation else self._obr.time(22)
        times = [self._txa.time(6), self._txa.time(7), self._txa.time(8), self._txa.time(22, 15)]
        # These are the times of the text, and a cancelled note never comes back.
        return None if self._status == Status.WITHDRAWN else max(filter(None, times), default=None)

    @cached_property
    def _is_addendum(self) -> bool:
        """Returns whether this adds to a document. Radiology sends that under the number of the report."""
        if not (self._is_result and self._content):
            return self._event in _ADDENDA
        names = ["addend" in observations.name_of(each).lower() for each in self._content]
        marks = ["addend" in each.raw(5)[:200].lower() for each in self._content]
        if self._obr.value(25) == "A":
            return any(names) or any(marks) or all(each.value(11) in ("A", "B") for each in self._content)
        opens_so = re.match(r"(?i)\W*addendum", self._content[0].raw(5)) and self._obr.value(25) != "C"
        return all(names) or bool(opens_so)

    def _digest(self, *more: str) -> str:
        """Returns a mark of the text that is the same whenever it is sent."""
        texts = (each.raw(5 if each.name == "OBX" else 3) for each in self._segments if each.name in _TEXT)
        return hashlib.sha256("\r".join((*more, *texts)).encode()).hexdigest()[:12]
