"""This module reads what the other files of a bulk export tell about its documents.

A line of NDJSON names its patient only as `Patient/7`. The manifest names the server, and the files of
Patients have the record numbers.
"""

import json
import re
from collections import ChainMap
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache, partial
from urllib.parse import unquote

from snowsift.documents import decoding, formats, sniffing
from snowsift.documents.containers.sources import Source, opening
from snowsift.documents.readers.fhir.elements import Json, best_identifier, kind, person, string, strings
from snowsift.documents.readers.fhir.entries import Entry, Index, address, entries, remember
from snowsift.errors import InvalidArgument, UnreadableFile
from snowsift.limits import MAX_MARKUP_BYTES

_USUAL_WORDS = re.compile(
    r"(?:patient|document.?reference|diagnostic.?report|composition|binary|note|document|report|manifest)s?"
    r"|\.(?:ndjson|jsonl?|gz)\b"
)
_REQUEST = re.compile(r"(.+?)(?:/Patient(?:/[^/]+)?|/Group/[^/]+)?/\$export")


class ExportFolder:
    """An ExportFolder holds the files of one folder, on disk or in an archive."""

    def __init__(self, files: Sequence[Source], encoding: str) -> None:
        self._encoding = encoding
        candidates = (each for each in files if each.name.lower().endswith(".json"))
        self._manifests = {each.name: found for each in candidates if (found := _manifest(each))}
        self._patient_files = [each for each in files if _holds_patients(each.name)]
        self._patients = lru_cache(maxsize=1)(self._read_patients)

    def surroundings(self, file_name: str) -> Entry | None:
        """Returns an entry with the server or the Patients of a file's export, if the folder has either."""
        if _holds_patients(file_name):
            return None
        if server := self._server(file_name):
            return Entry({}, server=server)
        return Entry({}, index=patients) if (patients := self._patients(_label(file_name))) else None

    def _server(self, file_name: str) -> str:
        listing, beside = set[str](), set[str]()
        for name, manifest in self._manifests.items():
            if found := _REQUEST.match(unquote(string(manifest, "request")[:2000])):
                base = address(f"{found[1]}/Patient/0")[0]
                urls = (url.partition("?")[0] for url in strings(manifest, "output.url"))
                if any(url.endswith(f"/{file_name}") for url in urls):
                    listing.add(base)
                if _label(file_name) in ("", _label(name)):
                    beside.add(base)
        return next((bases.pop() for bases in (listing, beside) if len(bases) == 1), "")

    def _read_patients(self, label: str) -> Index:
        index: Index = ChainMap()
        for source in (each for each in self._patient_files if _label(each.name) == label):
            try:
                with opening(), source.file() as path:
                    for entry in entries(path, self._encoding):
                        if kind(own := entry.resource) == "Patient" and entry.local_name:
                            # A million whole resources would not fit into memory.
                            brief = json.dumps([own.get("id"), best_identifier(own), person(own)])
                            remember(index, entry.local_name, entry, partial(_patient, brief))
            except InvalidArgument as error:
                raise UnreadableFile(
                    f"Its patients are in {source.name}, which cannot be read. {error.message}",
                    reason="FILE_DAMAGED",
                ) from None
        return index


def _holds_patients(file_name: str) -> bool:
    name = file_name.lower()
    is_of_documents = re.search("document|report|note", name)
    return bool(
        sniffing.NDJSON.search(name) and re.search(r"(?<![a-z])patient", name) and not is_of_documents
    )


def _label(file_name: str) -> str:
    """Returns what tells the exports in one folder apart, such as "north" in `north_Patient.2.ndjson`."""
    return " ".join(re.findall(r"[^\W\d_]+\d*", _USUAL_WORDS.sub(" ", file_name.lower())))


def _manifest(source: Source) -> Json:
    with suppress(InvalidArgument, OSError, ValueError, RecursionError), source.stream() as file:
        head = file.read(formats.HEAD_BYTES)
        if re.match(sniffing.EXPORT_MANIFEST, formats.opening(head)):
            return dict(json.loads(decoding.decode(head + file.read(MAX_MARKUP_BYTES))))
    return {}


def _patient(brief: str) -> Entry:
    own, identifier, name = json.loads(brief)
    return Entry({"resourceType": "Patient", "id": own, "identifier": [identifier], "name": {"text": name}})
