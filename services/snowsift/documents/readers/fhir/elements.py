"""This module takes values out of FHIR's JSON. An element of the wrong type counts as missing."""

import re
from contextlib import suppress
from datetime import date
from typing import Any

from snowsift.documents.containers.messages import qualified

Json = dict[str, Any]

DOCUMENT_TYPES = ("DocumentReference", "DiagnosticReport", "Composition")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_DATE = re.compile(r"(\d{4})(?:-(\d\d)(?:-(\d\d))?)?(?![^T ])", re.ASCII)
_ANY_URI = "urn:ietf:rfc:3986"
_SOCIAL_SECURITY = ("http://hl7.org/fhir/sid/us-ssn", "urn:oid:2.16.840.1.113883.4.1")


def values(element: Any, path: str) -> list[Any]:
    """Returns all that a path such as `content.attachment` leads to, through any lists on the way."""
    found = [element]
    for key in path.split("."):
        children = (each[key] for each in found if isinstance(each, dict) and key in each)
        found = [item for child in children for item in (child if isinstance(child, list) else [child])]
    return found


def objects(element: Any, path: str) -> list[Json]:
    return [each for each in values(element, path) if isinstance(each, dict)]


def first(element: Any, *paths: str) -> Json:
    return next((each for path in paths for each in objects(element, path)), {})


def strings(element: Any, *paths: str) -> list[str]:
    found = (each for path in paths for each in values(element, path) if type(each) in (str, int, float))
    return [text for each in found if (text := _UNSTORABLE.sub("", str(each)).strip())]


def string(element: Any, *paths: str) -> str:
    """Returns the first value that any of the paths has."""
    return next((text for path in paths for text in strings(element, path)), "")


def kind(resource: Any) -> str:
    return string(resource, "resourceType")


def concept(element: Any, path: str) -> str:
    """Returns the words of a CodeableConcept."""
    return string(element, f"{path}.text", f"{path}.coding.display")


def authority(identifier: Json) -> str:
    """Returns who assigned an Identifier. One that is a URI by itself names nobody."""
    system = string(identifier, "system", "assigner.identifier.value", "assigner.display")
    return "" if system == _ANY_URI else system


def spelt(identifier: Json) -> str:
    """Returns an Identifier as one string, with its authority."""
    value = string(identifier, "value")
    return qualified(value.removeprefix("urn:oid:").removeprefix("urn:uuid:"), authority(identifier))


def best_identifier(resource: Json) -> Json:
    """Returns the Identifier that names a patient or an encounter best, which is the record number."""
    known = (each for each in objects(resource, "identifier") if string(each, "value"))
    return min(known, key=_preference, default={})


def _preference(identifier: Json) -> tuple[bool, ...]:
    return (
        not authority(identifier),
        string(identifier, "system") in _SOCIAL_SECURITY,
        string(identifier, "use") in ("old", "temp"),
        "MR" not in strings(identifier, "type.coding.code"),
        string(identifier, "use") not in ("usual", "official"),
    )


def person(patient: Json) -> str:
    """Returns the name and the date of birth of a Patient."""
    name = first(patient, "name")
    return " ".join(
        (strings(name, "given", "family") or strings(name, "text")) + strings(patient, "birthDate")
    )


def day(element: Any, *paths: str) -> str:
    """Returns the first valid date, as the sender's clock showed it. A year or a month stays one."""
    for found in filter(None, map(_DATE.match, strings(element, *paths))):
        with suppress(ValueError):
            date(*(int(part or 1) for part in found.groups()))
            return found[0]
    return ""
