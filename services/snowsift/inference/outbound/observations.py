"""This module turns a row of the table of cases into FHIR R4 Observations."""

import json
import re
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from snowsift import names
from snowsift.presentation.rows import plain, word
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.corpus_pb2 import Document
from snowsift.v1.filling_pb2 import FilledCell
from snowsift.v1.table_pb2 import Table

Json = dict[str, Any]

MOST_SOURCES = 100
_SYSTEM = "urn:snowsift"
_ABSENT = {"system": "http://terminology.hl7.org/CodeSystem/data-absent-reason", "code": "unknown"}
_NAMESPACE = uuid.UUID("6f1d2c58-3b0e-4d7a-9a41-5c8e7b2f90d3")
_OID = re.compile(r"[0-2](\.(0|[1-9][0-9]*))+")
_UUID = re.compile("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_URI = re.compile("[A-Za-z][A-Za-z0-9+.-]*:[!-~]+")
_URL = re.compile("https?://")
_BY_PEOPLE = (FilledCell.STATE_CURATED, FilledCell.STATE_CORRECTED)


@dataclass(frozen=True)
class Observation:
    resource: Json
    document_ids: Sequence[str]
    """The resource names these documents."""

    @property
    def url(self) -> str:
        return f"Observation/{self.resource['id']}"

    @property
    def line(self) -> str:
        return json.dumps(self.resource, separators=(",", ":"))


@dataclass(frozen=True)
class CaseObservations:
    """CaseObservations are the Observations of one row, whose names are keys."""

    row: pb.CaseRow
    documents: Sequence[Document]
    patients: Sequence[str]
    """These are the documents' metadata `patient`, after any merge. It is set where a case is no patient."""
    table: pb.CaseTableInfo
    name_of: Callable[[str], str]
    """This function gives a key's present name."""
    include_passages: bool

    def __iter__(self) -> Iterator[Observation]:
        """Yields one for each cell that has a result."""
        for column, cell in zip(self.table.columns, self.row.cells, strict=True):
            if cell.status:
                yield self._of_concept(column.model, cell)
        columns = ((table.model, column) for table in self.table.tables for column in table.columns)
        for (model, _), filled in zip(columns, self.row.filled_cells, strict=True):
            if filled.state:
                yield self._of_column(model, filled)

    def _of_concept(self, model: str, cell: pb.CaseRow.Cell) -> Observation:
        is_final = cell.status == pb.STATUS_CONFIRMED or (cell.verified and not self.row.unread)
        components = [
            _component("probability", valueQuantity=_quantity(cell, "probability")),
            _component("finding-count", valueInteger=cell.finding_count),
            _component("verified", valueBoolean=cell.verified),
        ]
        passages = [finding.occurrence for finding in cell.passages]
        return self._observation(model, "", _result(cell.status), is_final, components, passages)

    def _of_column(self, model: str, cell: FilledCell) -> Observation:
        by_people = cell.state in _BY_PEOPLE
        if cell.values:
            value: Json = {"valueString": "; ".join(each.text for each in cell.values)}
        elif self.row.unread and not (by_people and self._is_by_case(model)):
            value = _result(pb.STATUS_NOT_FULLY_READ)
        elif cell.state == FilledCell.STATE_ABSTAINED:
            value = {"dataAbsentReason": {"coding": [_ABSENT], "text": cell.cause}}
        else:
            value = _result(pb.STATUS_NOTHING_FOUND)
        components = [
            _component("state", valueCodeableConcept=_coded("state", word(FilledCell.State, cell.state))),
            _component("confidence", valueQuantity=_quantity(cell, "confidence")),
        ]
        passages = [each.passage for each in cell.values if each.HasField("passage")]
        # People speak only for the documents that they had, unless their row is the whole case's.
        is_final = by_people and (not self.row.unread or self._is_by_case(model))
        return self._observation(model, cell.column, value, is_final, components, passages)

    def _is_by_case(self, model: str) -> bool:
        kind = next(table.key_kind for table in self.table.tables if table.model == model)
        return kind == Table.KEY_KIND_CASE

    def _observation(
        self,
        model: str,
        column: str,
        value: Json,
        is_final: bool,
        components: list[Json | None],
        passages: Sequence[Occurrence],
    ) -> Observation:
        row, (owner, version) = self.row, names.split_model(model)
        sources = self._sources(passages)
        # Keys outlast a rename, so neither the id nor the code ever changes.
        id_ = str(uuid.uuid5(_NAMESPACE, json.dumps([owner, column, row.case_id, row.document_id])))
        code = "/".join(filter(None, (names.last(names.corpus_of(owner)), names.last(owner), column)))
        components += [
            _component("case", valueString=row.case_id),
            _component("document-count", valueInteger=row.document_count),
            _component("unread", valueString=row.unread),
            *(
                _component("passage", f"{each.document_id}, page {each.page}", valueString=each.text)
                for each in (passages if self.include_passages else ())
            ),
        ]
        device = {
            "resourceType": "Device",
            "id": "model",
            "identifier": [{"system": f"{_SYSTEM}:model", "value": self.name_of(model)}],
            "deviceName": [{"name": "Snowsift", "type": "model-name"}],
            "version": [{"value": version}],
        }
        resource = {
            "resourceType": "Observation",
            "id": id_,
            "contained": [device],
            "identifier": [{"system": f"{_SYSTEM}:observation", "value": id_}],
            "status": "final" if is_final else "preliminary",
            "code": {
                "coding": [{"system": f"{_SYSTEM}:{'column' if column else 'concept'}", "code": code}],
                "text": column or names.last(self.name_of(owner)),
            },
            "subject": reference("Patient", _shared(self.patients) or row.case_id),
            "encounter": reference(
                "Encounter", _shared([each.details.metadata.get("encounter", "") for each in sources])
            ),
            "effectiveDateTime": next((each.details.date for each in sources), "") or row.date,
            **value,
            "device": {"reference": "#model"},
            "derivedFrom": [reference("DocumentReference", each.document_id) for each in sources],
            "component": components,
        }
        return Observation(_tidied(resource), [each.document_id for each in sources])

    def _sources(self, passages: Sequence[Occurrence]) -> list[Document]:
        """Returns the passages' documents, best first. Without any, it returns the case's, newest first."""
        by_id = {each.document_id: each for each in self.documents}
        cited = [by_id[id_] for id_ in dict.fromkeys(each.document_id for each in passages) if id_ in by_id]
        newest = sorted(self.documents, key=lambda each: (each.details.date, each.document_id), reverse=True)
        return (cited or newest)[:MOST_SOURCES]


def reference(kind: str, id_: str) -> Json | None:
    """Returns a Reference to a sender's resource: by its address if FHIR gave one, or else by identifier."""
    if not id_:
        return None
    authority, _, value = id_.partition("|") if "|" in id_.strip("|") else ("", "", id_)
    if re.fullmatch(rf"(https?://[!-~]+/)?{kind}/[A-Za-z0-9.-]{{1,64}}", value):
        return {"reference": value, "type": kind, "display": id_}
    identifier: Json = {"value": value}
    if _OID.fullmatch(authority):
        identifier["system"] = f"urn:oid:{authority}"
    elif _UUID.fullmatch(authority):
        identifier["system"] = f"urn:uuid:{authority.lower()}"
    elif _URI.fullmatch(authority):
        identifier["system"] = authority
    elif authority:
        identifier["assigner"] = {"display": authority}
    elif _URL.match(value):
        identifier["system"] = "urn:ietf:rfc:3986"
    # An Observation may not refer to a report or a Composition, so those are named without a type.
    is_other = re.search("(^|/)(DiagnosticReport|Composition|Binary)/", value)
    return {**({} if is_other else {"type": kind}), "identifier": identifier, "display": id_}


def _result(status: int) -> Json:
    """Returns an Observation's value. One that was not read whole has none, so that none reads as a no."""
    coded = _coded("result", word(pb.Status, status))
    if status == pb.STATUS_NOT_FULLY_READ:
        return {"dataAbsentReason": coded | {"coding": [_ABSENT, *coded["coding"]]}}
    return {"valueCodeableConcept": coded}


def _coded(system: str, words: str) -> Json:
    return {"coding": [{"system": f"{_SYSTEM}:{system}", "code": words.replace(" ", "-")}], "text": words}


def _component(code: str, text: str = "", **value: object) -> Json | None:
    coded = _coded("component", code) | ({"text": text} if text else {})
    return {"code": coded, **value} if _tidied(value) else None


def _quantity(cell: Any, field: str) -> Json | None:
    return {"value": round(getattr(cell, field), 4)} if cell.HasField(field) else None


def _shared(values: Sequence[str]) -> str:
    return values[0] if len(set(values)) == 1 else ""


def _tidied(element: Any) -> Any:
    """Returns an element without what FHIR forbids: empty parts, control characters and unusual spaces."""
    if isinstance(element, str):
        return plain(" ".join(element.replace("\ufeff", " ").split())) or None
    if isinstance(element, list):
        return [item for item in map(_tidied, element) if item is not None] or None
    if isinstance(element, dict):
        return {key: item for key, own in element.items() if (item := _tidied(own)) is not None} or None
    return element
