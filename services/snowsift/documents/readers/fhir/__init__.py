"""This package reads FHIR R4 in JSON: one resource, a Bundle, or bulk NDJSON."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from snowsift.documents import refusals
from snowsift.documents.containers.messages import SentDocument, Status
from snowsift.documents.containers.sources import Source
from snowsift.documents.model import ParsedDocument
from snowsift.documents.readers.fhir import text
from snowsift.documents.readers.fhir.elements import (
    DOCUMENT_TYPES,
    Json,
    concept,
    day,
    first,
    kind,
    objects,
    spelt,
    string,
    strings,
)
from snowsift.documents.readers.fhir.entries import Entry, address, entries
from snowsift.documents.readers.fhir.exports import ExportFolder
from snowsift.documents.readers.fhir.standalone import Standalone
from snowsift.errors import UnreadableFile
from snowsift.limits import most_unpacked
from snowsift.v1.corpus_pb2 import DocumentDetails

_STATUSES = (
    dict.fromkeys(("registered", "partial", "preliminary"), Status.PRELIMINARY)
    | dict.fromkeys(("amended", "corrected", "appended"), Status.CORRECTED)
    | dict.fromkeys(("cancelled", "entered-in-error", "superseded"), Status.WITHDRAWN)
)
_DATES = ("content.attachment.creation", "effectiveDateTime", "effectivePeriod.start", "date", "issued")
_NO_DOCUMENTS = ("text/css", "application/json-patch+json", "application/jose")
"""A Bundle may hold its style sheet, a patch or a signature as a Binary."""


def read(path: Path, encoding: str) -> ParsedDocument:
    (_, copy), *more = islice(_documents(path, encoding), 2)
    if more:
        raise refusals.holds_many("a FHIR file")
    if isinstance(copy, str):
        raise UnreadableFile(copy, reason="FILE_DAMAGED")
    try:
        return text.parse(copy.resource)
    except RecursionError:
        raise refusals.damaged("FHIR resource") from None


def split(path: Path, encoding: str, export: Entry | None = None) -> Iterator[SentDocument]:
    room = most_unpacked(path.stat().st_size)
    for entry, copy in _documents(path, encoding, export):
        if isinstance(copy, str):
            yield SentDocument("", b"", place=entry.place, fault=copy)
            continue
        sent = _sent(copy, entry.place)
        # Any number of documents can refer to one large Binary.
        if (room := room - len(sent.content)) < 0:
            raise refusals.expands_too_far()
        yield sent


def exports_in(files: Sequence[Source], encoding: str) -> Callable[[str], Entry | None]:
    """Returns the function that gives, for the name of one of a folder's files, the `export` of `split`."""
    return ExportFolder(files, encoding).surroundings


def _documents(
    path: Path, encoding: str, export: Entry | None = None
) -> Iterator[tuple[Entry, Standalone | str]]:
    """Yields each document's copy or its fault. A Binary is a document only if no other document holds it."""
    used: set[tuple[str, ...]] = set()
    has_any = has_binaries = False
    try:
        for entry in entries(path, encoding, export):
            has_binaries |= kind(entry.resource) == "Binary"
            if entry.fault or kind(entry.resource) in DOCUMENT_TYPES:
                has_any, copy = True, _copy(entry)
                used |= set() if isinstance(copy, str) else copy.used
                yield entry, copy
        for entry in entries(path, encoding, export) if has_binaries else ():
            is_content = not string(entry.resource, "contentType").startswith(_NO_DOCUMENTS)
            if kind(entry.resource) == "Binary" and is_content and entry.key not in used:
                has_any = True
                yield entry, _copy(entry)
    except RecursionError:
        raise refusals.damaged("FHIR file") from None
    if not has_any:
        raise UnreadableFile(
            "The FHIR file holds no document. The resources that are read are DocumentReference, "
            "DiagnosticReport, Composition and Binary.",
            reason=refusals.NO_DOCUMENT,
        )


def _copy(entry: Entry) -> Standalone | str:
    if entry.fault:
        return entry.fault
    try:
        copy = Standalone(entry)
        copy.link()
    except UnreadableFile as error:
        return error.message
    except RecursionError:
        return refusals.damaged("FHIR resource").message
    return copy


def _sent(copy: Standalone, place: str) -> SentDocument:
    resource = copy.resource
    statuses = strings(resource, "status", "docStatus")
    related: dict[str, list[str]] = {"replaces": [], "appends": []}
    for relation in () if "entered-in-error" in statuses else objects(resource, "relatesTo"):
        target = string(relation, "target.identifier.value", "targetIdentifier.value")
        if target not in ("", copy.id, copy.local_name):
            related.get(string(relation, "code"), []).append(target)
    version, details = string(resource, "meta.versionId"), _details(resource, copy.patient)
    return SentDocument(
        copy.id,
        copy.content(),
        details,
        max((_STATUSES[each] for each in statuses if each in _STATUSES), default=Status.FINAL),
        int(version) if version.isdecimal() and len(version) < 10 else 0,
        _changed(resource),
        tuple(related["replaces"]),
        next(iter(related["appends"]), ""),
        place,
        aliases=copy.aliases,
        address=copy.address,
        patient_address=string(resource, "subject.reference"),
        clues=_clues(resource, copy.patient) | ({"date": details.date} if details.date else {}),
    )


def _clues(resource: Json, patient: Json) -> dict[str, str]:
    custodian = first(resource, "custodian")
    found = {
        "name": _words(string(patient, "display")),
        "custodian_id": spelt(first(custodian, "identifier")) or address(string(custodian, "reference"))[0],
        "custodian": _words(string(custodian, "display")),
    }
    return {key: value[:200] for key, value in found.items() if value}


def _words(name: str) -> str:
    """Returns a name without its case, its initials and its titles."""
    words = re.findall(r"[\w-]{2,}", name[:200].casefold())
    return " ".join(each for each in words if each not in ("mr", "mrs", "ms", "dr", "patient"))


def _details(resource: Json, patient: Json) -> DocumentDetails:
    encounter = _name(first(resource, "encounter", "context.encounter"))
    names = (concept(resource, "type"), concept(resource, "code"), string(resource, "title"))
    category = concept(resource, "category") or string(resource, "type.coding.code", "code.coding.code")
    return DocumentDetails(
        case_id=_name(patient) if string(patient, "type") in ("", "Patient") else "",
        type=" ".join(next(filter(None, names), category).split())[:200],
        date=day(resource, *_DATES, "context.period.start"),
        metadata={"encounter": encounter} if encounter else {},
    )


def _name(reference: Json) -> str:
    return spelt(first(reference, "identifier")) or string(reference, "reference")


def _changed(resource: Json) -> datetime | None:
    """Returns the time of the last change. A DocumentReference's own date is only when it was indexed."""
    own = "date" if kind(resource) == "Composition" else "issued"
    for value in strings(resource, "meta.lastUpdated", own):
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(value)
            return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    return None
