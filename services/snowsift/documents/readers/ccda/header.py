"""This module reads a CDA document's header: its id, patient, encounter, type, date and status."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from lxml.etree import _Element as Element

from snowsift.documents.containers.messages import SentDocument, Status, qualified
from snowsift.documents.readers.ccda.body import attribute, find, words
from snowsift.v1.corpus_pb2 import DocumentDetails

_SOCIAL_SECURITY = "2.16.840.1.113883.4.1|"
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_TIME = re.compile(
    r"(\d{4})(?:-?(\d\d)(?:-?(\d\d)(?:[T ]?(\d\d)(?::?(\d\d)(?::?(\d\d))?)?)?)?)?"
    r"(?:\.\d+)?(Z|[+-]\d\d:?\d\d)?(?:[+-]\d{1,3})?",
    re.ASCII,
)
_START = ("", "01", "01", "00", "00", "00")
_STATUSES = dict.fromkeys(("new", "active", "held"), Status.PRELIMINARY) | dict.fromkeys(
    ("nullified", "obsolete", "cancelled", "aborted"), Status.WITHDRAWN
)


def sent(root: Element, content: bytes) -> SentDocument:
    own = next(iter(_ids(root, "id")), "")
    code = attribute(root, "statusCode", "code").lower()
    parents: dict[str, list[str]] = {"RPLC": [], "APND": []}
    for related in () if code == "nullified" else find(root, "relatedDocument"):
        found = parents.get(related.get("typeCode", ""), [])
        found += (each for each in _ids(related, "parentDocument/id")[:1] if each != own)
    is_correction = any(each.get("typeCode") == "RPLC" for each in find(root, "relatedDocument"))
    version = attribute(root, "versionNumber", "value")
    date, changed = _time(attribute(root, "effectiveTime", "value"))
    encounter = _specific(_ids(root, "componentOf/encompassingEncounter/id"))
    metadata = {"encounter": encounter, "set_id": next(iter(_ids(root, "setId")), "")}
    details = DocumentDetails(
        case_id=_specific(_ids(root, "recordTarget/patientRole/id")),
        type=_type(root)[:200],
        date=date,
        metadata={key: value for key, value in metadata.items() if value},
    )
    return SentDocument(
        own,
        content,
        details,
        _STATUSES.get(code, Status.CORRECTED if is_correction else Status.FINAL),
        int(version) if version.isdecimal() and len(version) < 10 else 0,
        changed,
        tuple(parents["RPLC"]),
        next(iter(parents["APND"]), ""),
    )


def _ids(parent: Element, path: str) -> list[str]:
    found = []
    for element in find(parent, path):
        root, extension = element.get("root", "").strip(), element.get("extension", "").strip()
        root = root.lower() if _UUID.fullmatch(root) else root
        if not element.get("nullFlavor") and (root or extension):
            found.append(qualified(extension, root or element.get("assigningAuthorityName", "")) or root)
    return found


def _specific(ids: list[str]) -> str:
    """Returns the id of a patient or an encounter. A bare OID may be the hospital's, and would join many."""
    usable = [each for each in ids if "|" in each or not re.fullmatch(r"[0-2](?:\.\d+)+", each)]
    return min(usable, key=lambda each: each.startswith(_SOCIAL_SECURITY), default="")


def _type(root: Element) -> str:
    return (
        attribute(root, "code", "displayName")
        or words(root, "code/originalText")
        or attribute(root, "code/translation", "displayName")
        or words(root, "title")
        or attribute(root, "code", "code")
    )


def _time(value: str) -> tuple[str, datetime | None]:
    """Returns the date as the sender's clock showed it, and the moment. A year or a month stays one."""
    if found := _TIME.fullmatch(value):
        *fields, zone = found.groups()
        padded = "".join(each or default for each, default in zip(fields, _START, strict=True))
        with suppress(ValueError, OverflowError):
            moment = datetime.strptime(padded + (zone or "Z"), "%Y%m%d%H%M%S%z").astimezone(UTC)
            return "-".join(filter(None, fields[:3])), moment
    return "", None
