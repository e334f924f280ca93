"""This module finds the resources of a FHIR file, and what their references point at within that file."""

import io
import json
import re
import tempfile
from collections import ChainMap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import IO, Any
from urllib.parse import parse_qs

from snowsift.documents import decoding
from snowsift.documents.readers.fhir.elements import (
    DOCUMENT_TYPES,
    Json,
    best_identifier,
    first,
    kind,
    objects,
    person,
    spelt,
    string,
)
from snowsift.errors import UnreadableFile
from snowsift.limits import MAX_MARKUP_BYTES, check_file_size

_ADDRESS = re.compile(r"(?:(.*)/)?([A-Z][A-Za-z]+/[^/]+?)(?:/_history/[^/]*)?/?")
_CREDENTIALS = re.compile(r"(?<=://)[^/@]*@")
_SPACE = re.compile(r"[\s\0\x1a\ufeff]*")
_PADDING = b" \t\r\n\0\x1a"
_DOCUMENT_LINE = re.compile(rf'"resourceType"\s*:\s*"(?:{"|".join(DOCUMENT_TYPES)})"'.encode())
_TARGET_LINE = re.compile(rb'"resourceType"\s*:\s*"(?:Binary|Observation|Patient|Encounter)"')
_TWO_PATIENTS = (
    "Two different Patients have the id of its subject. If they come from two servers, put each server's "
    "export into a folder of its own."
)
# Senders put raw line breaks into strings.
_DECODER = json.JSONDecoder(strict=False)

Index = ChainMap[str, Callable[[], "Entry"]]


@dataclass(frozen=True)
class Entry:
    """An entry is a resource with its surroundings."""

    resource: Json
    place: str = ""
    full_url: str = ""
    index: Index = field(default_factory=ChainMap)
    """The index has the other resources of the file, by full URL and as `Type/id`."""
    container: Json | None = None
    """This is the resource that contains this one."""
    bundle: Json = field(default_factory=dict)
    method: str = ""
    fault: str = ""
    server: str = ""
    """This is the server that the export's manifest names."""

    @property
    def base(self) -> str:
        """The base is the address of the server that the resource came from, if that is known."""
        return address(self.full_url)[0] or self.server

    @property
    def source(self) -> str:
        """The source is the system that wrote the resource. One server can hold those of many."""
        url = string(self.resource, "meta.source").partition("#")[0].partition("?")[0][:200].rstrip("/")
        return (address(url)[0] or _CREDENTIALS.sub("", url)) if ":" in url else ""

    @property
    def local_name(self) -> str:
        own = re.sub("[/?]", "-", string(self.resource, "id"))
        return f"{kind(self.resource)}/{own}" if own else address(self.full_url)[1]

    @property
    def key(self) -> tuple[str, ...]:
        return self.place, self.full_url, self.local_name

    def resolve(self, reference: str) -> "Entry | None":
        if reference.startswith("#"):
            container = self.container or self.resource
            name = f"{self.place}{reference}"
            # A lone "#" refers to the container.
            if f"{self.place}#" not in self.index:
                remember(self.index, f"{self.place}#", replace(self, resource=container, container=None))
                for each in objects(container, "contained"):
                    inner = replace(self, resource=each, container=container)
                    remember(self.index, f"{self.place}#{string(each, 'id')}", inner)
            return self.index[name]() if name in self.index else None
        base, local_name = address(reference)
        base = base or self.base
        for name in (f"{base}/{local_name}" if base and local_name else reference, reference, local_name):
            found = self.index[name]() if name in self.index else None
            if found and (not base or not local_name or found.base in ("", base)):
                return found
        return None


def address(url: str) -> tuple[str, str]:
    """Returns a URL's base and its `Type/id`, without a version, a query or a password."""
    found = _ADDRESS.fullmatch(url[:2000].partition("?")[0])
    return (_CREDENTIALS.sub("", found[1] or ""), found[2]) if found else ("", "")


def searched(url: str) -> Json:
    """Returns the Identifier in a conditional reference, such as `Patient?identifier=system|12345`."""
    system, _, value = parse_qs(url.partition("?")[2]).get("identifier", [""])[0].rpartition("|")
    return {"system": system, "value": value} if value else {}


def entries(path: Path, encoding: str, export: Entry | None = None) -> Iterator[Entry]:
    """Yields every resource but the Bundles. A line of NDJSON that cannot be read gives a fault.

    `export` has what the other files of a bulk export tell.
    """
    outer = replace(export, index=export.index.new_child()) if export else Entry({})
    check_file_size(path.stat().st_size)
    with path.open("rb") as file:
        is_utf16 = file.read(2) in (b"\xff\xfe", b"\xfe\xff") or encoding.startswith("utf-16")
        source: IO[bytes] = file
        if is_utf16:
            source, encoding = io.BytesIO(_whole(file, encoding).encode()), "utf-8"
        head = [line for _, line in islice(_lines(source), 4)]
        if len(head) < 2 or not _is_resource(head[0], encoding):
            try:
                resources = _parse(_whole(source, encoding))
            except UnreadableFile:
                if not any(line.startswith(b"{") and _is_resource(line, encoding) for line in head[1:]):
                    raise
            else:
                many = {"resourceType": "Bundle", "entry": [{"resource": each} for each in resources]}
                yield from _unbundled(replace(outer, resource=resources[0] if len(resources) == 1 else many))
                return
        yield from _bulk(source, encoding, outer)


def _whole(file: IO[bytes], encoding: str) -> str:
    check_file_size(file.seek(0, io.SEEK_END), MAX_MARKUP_BYTES)
    file.seek(0)
    return decoding.decode(file.read(), encoding)


def _parse(text: str) -> list[Json]:
    """Returns the objects of a text that has one, an array of them, or several in a row."""
    found: list[Any] = []
    at = 0
    try:
        while (space := _SPACE.match(text, at)) and space.end() < len(text):
            value, at = _DECODER.raw_decode(text, space.end())
            found += value if isinstance(value, list) else [value]
    except (ValueError, RecursionError) as error:
        where = f" at character {error.pos + 1:,}" if isinstance(error, json.JSONDecodeError) else ""
        raise UnreadableFile(
            f"The JSON is damaged or cut short{where}. Export it again.", reason="FILE_DAMAGED"
        ) from None
    if not all(map(kind, found)):
        raise UnreadableFile("The JSON has a value that is no FHIR resource.", reason="FILE_DAMAGED")
    return found


def _is_resource(line: bytes, encoding: str) -> bool:
    try:
        return bool(_parse(decoding.decode(line, encoding)))
    except UnreadableFile:
        return False


def _lines(file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    file.seek(0)
    for number, line in enumerate(iter(lambda: file.readline(MAX_MARKUP_BYTES + 1), b""), 1):
        check_file_size(len(line), MAX_MARKUP_BYTES)
        if line.strip(_PADDING):
            yield number, line


def _bulk(file: IO[bytes], encoding: str, outer: Entry) -> Iterator[Entry]:
    """Yields NDJSON's resources. Those that a document may refer to wait in a temporary file."""
    index = outer.index

    def on_line(number: int, line: bytes) -> list[Entry]:
        try:
            resources = _parse(decoding.decode(line, encoding))
        except UnreadableFile as error:
            return [Entry({}, f" line {number}", fault=error.message)]
        return [
            Entry(each, f" line {number}", index=index.new_child(), server=outer.server) for each in resources
        ]

    with tempfile.TemporaryFile() as targets:

        def loader(number: int, start: int) -> Callable[[], Entry]:
            def load() -> Entry:
                targets.seek(start)
                return on_line(number, targets.readline())[0]

            return load

        if any(_DOCUMENT_LINE.search(line) for _, line in _lines(file)):
            for number, line in _lines(file):
                for entry in on_line(number, line)[:1] if _TARGET_LINE.search(line) else ():
                    if entry.local_name and kind(entry.resource) not in ("Bundle", *DOCUMENT_TYPES):
                        start = targets.seek(0, io.SEEK_END)
                        targets.write(line.rstrip(b"\n") + b"\n")
                        remember(index, entry.local_name, entry, loader(number, start))
        for number, line in _lines(file):
            for entry in on_line(number, line):
                yield from _unbundled(entry)


def _unbundled(outer: Entry) -> Iterator[Entry]:
    bundle = outer.resource
    if kind(bundle) != "Bundle":
        yield outer
        return
    index = outer.index.new_child()
    is_history = string(bundle, "type") == "history"
    found: dict[object, Entry] = {}
    for number, item in enumerate(objects(bundle, "entry"), 1):
        resource, method = first(item, "resource"), string(item, "request.method").upper()
        url = string(item, "fullUrl", "request.url")
        if method == "DELETE" and not resource:
            resource = _deleted(string(item, "request.url") or url)
        entry = Entry(resource, f"{outer.place} entry {number}", url, index, bundle=bundle, method=method)
        # A history has the newest version first. A deletion takes its details from the version before it.
        key = (entry.base, entry.local_name) if is_history and entry.local_name else number
        newest = found.setdefault(key, entry)
        if newest.method == "DELETE" and len(newest.resource) <= 2:
            found[key] = replace(newest, resource=resource)
    for entry in found.values():
        absolute = entry.base and f"{entry.base}/{entry.local_name}"
        for each in filter(None, (entry.full_url, absolute, entry.local_name)):
            remember(index, each, entry)
    for entry in found.values():
        yield from _unbundled(entry)


def _deleted(url: str) -> Json:
    """Returns what the URL of a deletion tells about its resource."""
    if identifier := searched(url):
        return {"resourceType": url.partition("?")[0].rpartition("/")[2], "identifier": [identifier]}
    resource_type, _, own = address(url)[1].partition("/")
    return {"resourceType": resource_type, "id": own}


def remember(index: Index, name: str, entry: Entry, load: Callable[[], Entry] | None = None) -> None:
    """Indexes the first entry of a name. A name that two different Patients have leads to a fault."""
    own = index.maps[0]
    if name not in own:
        own[name] = load or (lambda: entry)
    elif kind(entry.resource) == "Patient":
        both = own[name]().resource, entry.resource
        if len({spelt(best_identifier(each)) or person(each) for each in both} - {""}) > 1:
            own[name] = lambda: Entry({}, fault=_TWO_PATIENTS)
