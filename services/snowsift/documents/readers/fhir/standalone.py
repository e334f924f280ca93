"""This module copies a document resource out of its file, with all that is needed to read it.

The copy has its attachments' data in place and its results contained, and it names its patient in a way
that needs no other resource. Nothing of the envelope is left, and a copy of the copy is the same.
"""

import hashlib
import json
import re
from html import escape
from typing import Any

from snowsift.documents.containers.messages import UNIQUE_LENGTH
from snowsift.documents.readers.fhir.elements import (
    DOCUMENT_TYPES,
    Json,
    authority,
    best_identifier,
    first,
    kind,
    objects,
    person,
    spelt,
    string,
    strings,
)
from snowsift.documents.readers.fhir.entries import Entry, address, searched
from snowsift.errors import UnreadableFile
from snowsift.limits import MAX_MARKUP_BYTES, check_file_size
from snowsift.names import MAX_DOCUMENT_ID

_ATTACHMENTS = ("attachment", "presentedForm", "valueAttachment")
_RESULTS = ("result", "hasMember")
_NAMED = dict.fromkeys(("subject", "sourcePatientInfo", "securityContext"), "Patient") | {
    "encounter": "Encounter"
}
_PICTURE = re.compile(r"""(?<=\ssrc=["'])[^"'<>]{1,2000}(?=["'])""")


class Standalone:
    def __init__(self, entry: Entry) -> None:
        self.used: set[tuple[str, ...]] = set()
        """These are the keys of the Binaries whose data the copy holds."""
        self._entry = entry
        self._contained: dict[tuple[str, ...], Json] = {}
        self._size = 0
        self.resource: Json = self._copy(_without(entry.resource, "relatesTo"), entry)
        if self._contained:
            self.resource["contained"] = list(self._contained.values())
        if entry.method == "DELETE":
            self.resource["status"] = "entered-in-error"
        self._settle_id()

    @property
    def id(self) -> str:
        """The id is the one that references use, under the authority of its identifier or its patient."""
        identifier = spelt(_own_identifier(self.resource))
        if identifier and (kind(self.resource) == "Composition" or "id" not in self.resource):
            return identifier
        scope = authority(_own_identifier(self.resource))
        if self._may_be_shared and self.address == self.local_name:
            scope = scope or authority(first(self.patient, "identifier"))
        return spelt({"system": scope, "value": self.local_name}) if scope else self.address

    @property
    def local_name(self) -> str:
        return f"{kind(self.resource)}/{self.resource['id']}" if "id" in self.resource else ""

    @property
    def address(self) -> str:
        base = self._entry.base
        if self._may_be_shared and not base:
            base = address(string(self.patient, "reference"))[0] if self.patient else self._entry.source
        return self.local_name and "/".join(filter(None, (base, self.local_name)))

    @property
    def patient(self) -> Json:
        """This is the Reference to the patient."""
        return first(self.resource, "subject", "context.sourcePatientInfo", "securityContext")

    @property
    def _may_be_shared(self) -> bool:
        return len(string(self.resource, "id")) < UNIQUE_LENGTH

    @property
    def aliases(self) -> tuple[str, ...]:
        """The aliases are the other ways in which a relation can name the resource."""
        found = {
            spelt(each) for key in ("masterIdentifier", "identifier") for each in objects(self.resource, key)
        }
        found.add(self.local_name)
        return tuple(sorted(each for each in found - {"", self.id} if len(each) <= MAX_DOCUMENT_ID))

    def link(self) -> None:
        """Names each related document by its id."""
        if relations := objects(self._entry.resource, "relatesTo"):
            key = "targetIdentifier" if kind(self.resource) == "Composition" else "target"
            targets = ((string(each, "code"), {"value": self._target(each)}) for each in relations)
            self.resource["relatesTo"] = [
                {"code": code, key: {"identifier": target} if key == "target" else target}
                for code, target in targets
            ]

    def content(self) -> bytes:
        """Returns the copy as JSON. It is within a Bundle only to keep the address of its server."""
        text = _dumped(self.resource)
        if self._entry.base and self.local_name:
            entry = f'{{"fullUrl":{json.dumps(self.address)},"resource":{text}}}'
            text = f'{{"resourceType":"Bundle","type":"collection","entry":[{entry}]}}'
        return text.encode()

    def _settle_id(self) -> None:
        entry, resource = self._entry, self.resource
        resource.pop("id", None)
        own = entry.local_name.partition("/")[2]
        # A server ignores the id of what is posted to it, so senders do not keep that unique.
        if own and not (entry.method == "POST" and string(resource, "masterIdentifier.value")):
            resource["id"] = own
        if _own_identifier(resource):
            return
        is_head = kind(resource) == "Composition" and string(entry.bundle, "type") == "document"
        is_unique = entry.base or len(own) >= UNIQUE_LENGTH
        if is_head and not is_unique and string(entry.bundle, "identifier.value"):
            resource["identifier"] = first(entry.bundle, "identifier")
        elif not own:
            lasting = _dumped(_without(resource, "meta", "status", "docStatus"))
            resource["id"] = hashlib.sha256(lasting.encode()).hexdigest()[:24]

    def _target(self, relation: Json) -> str:
        target = first(relation, "target", "targetReference")
        reference = string(target, "reference")
        found = self._entry.resolve(reference)
        if found and kind(found.resource) in DOCUMENT_TYPES:
            return Standalone(found).id
        if local_name := address(reference)[1]:
            return local_name
        identifier = first(target, "identifier") or first(relation, "targetIdentifier")
        return spelt(identifier or searched(reference) or {"value": reference.partition("?")[0]})

    def _copy(self, value: Any, entry: Entry, key: str = "") -> Any:
        if isinstance(value, list):
            return [self._copy(each, entry, key) for each in value]
        if key == "div" and isinstance(value, str):
            return _PICTURE.sub(lambda found: self._picture(found[0], entry), value)
        if not isinstance(value, dict):
            return value
        if key in _ATTACHMENTS:
            return self._attachment(value, entry)
        reference = string(value, "reference")
        if key in _RESULTS and (found := entry.resolve(reference)):
            return self._contain(found)
        if key in _NAMED or reference.startswith(("#", "urn:")):
            # The UUIDs within a Bundle are drawn anew for each sending.
            named = _named(value, _NAMED[key], entry) if key in _NAMED else {}
            return named | {name: value[name] for name in ("display", "type") if name in value}
        # A section that has no narrative is read from its entries.
        roles = {"entry": "result"} if key == "section" and not string(value, "text.div") else {}
        names = sorted(value.keys() - {"contained"})
        return {name: self._copy(value[name], entry, roles.get(name, name)) for name in names}

    def _attachment(self, attachment: Json, entry: Entry) -> Json:
        found = None if attachment.get("data") else entry.resolve(string(attachment, "url"))
        if not found or kind(found.resource) != "Binary" or not (data := string(found.resource, "data")):
            return attachment
        self.used.add(found.key)
        self._size += len(data)
        check_file_size(self._size, MAX_MARKUP_BYTES)
        types = strings(found.resource, "contentType") + strings(attachment, "contentType")
        content_type = next((each for each in types if "octet-stream" not in each), "")
        return _without(attachment, "url") | {"contentType": content_type, "data": data}

    def _picture(self, url: str, entry: Entry) -> str:
        held = self._attachment({"url": url}, entry)
        return escape(f"data:{held['contentType']};base64,{held['data']}") if "data" in held else url

    def _contain(self, entry: Entry) -> Json:
        if entry.container is None and kind(entry.resource) in ("Binary", *DOCUMENT_TYPES):
            return {"reference": "#"}  # It is read as a document of its own.
        if entry.key not in self._contained:
            copy = self._contained[entry.key] = {"id": f"r{len(self._contained) + 1}"}
            copy |= self._copy(_without(entry.resource, "id", "meta", *_NAMED), entry)
        return {"reference": f"#{self._contained[entry.key]['id']}"}


def _named(reference: Json, wanted: str, entry: Entry) -> Json:
    """Returns a Reference that names a patient or an encounter, with its authority where one is known.

    What the document itself says comes first, since that holds whatever else is in the file.
    """
    url = string(reference, "reference")
    identifier = first(reference, "identifier")
    base, local_name = address(url)
    base = base or entry.base
    if local_name and not local_name.startswith(f"{wanted}/"):
        return {}
    # A later version may have the reference alone.
    given = {"reference": f"{base}/{local_name}" if base else local_name} if local_name else {}
    display: Json = {}
    for own in (identifier, searched(url)):
        if authority(own) and string(own, "value"):
            return {"identifier": own} | given
    if not (base and local_name) and (found := entry.resolve(url)):
        if found.fault and not entry.source:
            raise UnreadableFile(found.fault, reason="FILE_DAMAGED")
        if kind(found.resource) != wanted and not found.fault:
            return {}
        best = best_identifier(found.resource)
        display = {"display": name} if (name := person(found.resource)) else {}
        if authority(best):
            return {"identifier": best} | given | display
        identifier = identifier or best
        if found.container is None and not found.fault:
            base, local_name = found.base or base, found.local_name
    if local_name:
        if len(local_name.partition("/")[2]) < UNIQUE_LENGTH:
            base = base or entry.source
        return {"reference": f"{base}/{local_name}" if base else local_name} | display
    if identifier := identifier or searched(url):
        return {"identifier": identifier}
    return {"reference": url} if url.startswith("urn:") else {}


def _own_identifier(resource: Json) -> Json:
    known = objects(resource, "masterIdentifier") + objects(resource, "identifier")
    return next((each for each in known if string(each, "value")), {})


def _without(element: Json, *keys: str) -> Json:
    return {key: value for key, value in element.items() if key not in keys}


def _dumped(resource: Json) -> str:
    """Returns JSON with sorted keys, but for the type, by which the file's first bytes are recognised."""
    rest = json.dumps(_without(resource, "resourceType"), sort_keys=True, separators=(",", ":"))
    return f'{{"resourceType":"{kind(resource)}"{"," * (rest != "{}")}{rest[1:]}'
