"""This module reads a CDA document's header: its id, patient, encounter, type, date and status."""

import re
from contextlib import suppress
from datetime import date

from lxml.etree import _Element as Element

from snowsift.documents.containers.messages import SentDocument, Status, qualified
from snowsift.documents.readers.ccda.body import attribute, find, words
from snowsift.v1.corpus_pb2 import DocumentDetails

_SOCIAL_SECURITY = "2.16.840.1.113883.4.1|"
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_DATE = re.compile(r"(\d{4})(?:-?(\d\d)(?:-?(\d\d))?)?", re.ASCII)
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
    encounter = _specific(_ids(root, "componentOf/encompassingEncounter/id"))
    metadata = {"encounter": encounter, "set_id": next(iter(_ids(root, "setId")), "")}
    details = DocumentDetails(
        case_id=_specific(_ids(root, "recordTarget/patientRole/id")),
        type=_type(root)[:200],
        date=_date(attribute(root, "effectiveTime", "value")),
        metadata={key: value for key, value in metadata.items() if value},
    )
    number = int(version) if version.isdecimal() and len(version) < 10 else 0
    series = metadata["set_id"] if number and not parents["APND"] else ""
    # Some senders give all their documents one set's id, so the type must agree as well.
    series = series and f"{series}/{attribute(root, 'code', 'code')}"
    # A later version of a set need not name the one before it.
    if series and number > 1 and not is_correction and code != "nullified":
        parents["RPLC"].append(f"{series}/version-{number - 1}")
    # The time is not given as that of a change: two documents that share an id are not each other's versions.
    return SentDocument(
        own,
        content,
        details,
        _STATUSES.get(code, Status.CORRECTED if is_correction else Status.FINAL),
        number,
        replaces=tuple(parents["RPLC"]),
        addendum_to=next(iter(parents["APND"]), ""),
        aliases=(f"{series}/version-{number}",) if series else (),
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


def _date(value: str) -> str:
    """Returns the date as the sender's clock showed it. A year or a month stays one."""
    if found := _DATE.match(value):
        with suppress(ValueError):
            date(*(int(part or 1) for part in found.groups()))
            return "-".join(filter(None, found.groups()))
    return ""
