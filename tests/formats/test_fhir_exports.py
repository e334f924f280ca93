"""Two hospitals' `Patient/7` are two people, in whatever way their exports show that."""

import gzip
import json

import pytest

from snowsift.documents.containers.current import current
from snowsift.documents.containers.unpacking import unpack as unpack_file
from tests.fhir import attached, lines, note, resource
from tests.office import zipped

HOSPITALS = ("north", "south")


def patient(hospital):
    return lines(resource("Patient", id="7", identifier=[{"system": hospital, "value": "12345"}]))


def notes(hospital, **fields):
    meta = {"lastUpdated": f"202{HOSPITALS.index(hospital)}-01-01T00:00:00Z"} | fields.pop("meta", {})
    return lines(note(attached(f"Seen in the {hospital}."), meta=meta, **fields))


def manifest(hospital):
    request = f"https://{hospital}.example/r4/Group/all/$export?_type=DocumentReference"
    return json.dumps({"transactionTime": "2026-01-01T00:00:00Z", "request": request, "output": []})


@pytest.fixture(params=["folder", "archive"])
def read(request, tmp_path):
    def read(files):
        files = files if request.param == "folder" else {"all.zip": zipped(files)}
        for name, data in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return current([source for name in files for source in unpack_file(tmp_path / name)])

    return read


@pytest.mark.parametrize(
    ("export", "case"),
    [
        (
            lambda h: {f"{h}/DocumentReference.ndjson": notes(h), f"{h}/Patient.ndjson": patient(h)},
            "{}|12345",
        ),
        (
            lambda h: {
                f"{h}_DocumentReference.1.ndjson": notes(h),
                f"{h}_Patient.2.ndjson.gz": gzip.compress(patient(h).encode()),
            },
            "{}|12345",
        ),
        (
            lambda h: {f"{h}/1.ndjson": notes(h), f"{h}/done.json": manifest(h)},
            "https://{}.example/r4/Patient/7",
        ),
        (lambda h: {f"{h}.ndjson": notes(h, meta={"source": f"urn:{h}#a1"})}, "urn:{}/Patient/7"),
    ],
)
def test_an_export_tells_whose_patient_it_is(read, tmp_path, export, case):
    found = read(export("north") | export("south"))
    assert [each.details.case_id for each in found] == [case.format(each) for each in HOSPITALS]
    assert found[0].document_id != found[1].document_id
    for source in found:
        # The corpus gets only this file.
        with source.file() as path:
            assert [each.version for each in unpack_file(path)] == [source.version]


def test_a_resend_without_the_rest_of_its_export_is_harmless(read):
    export = {"a/notes.ndjson": notes("north"), "a/Patient.ndjson": patient("north")}
    assert [each.details.case_id for each in read(export | {"b.ndjson": notes("north")})] == ["north|12345"]


def test_another_exports_patients_are_not_used(read):
    (found,) = read({"north_Patient.ndjson": patient("north"), "south_notes.ndjson": notes("south")})
    assert found.details.case_id == "Patient/7"


def test_two_patients_under_one_id_are_refused(read):
    joined = "".join(patient(each) + notes(each) for each in HOSPITALS)
    assert ["Two different Patients" in each.fault.message for each in read({"a.ndjson": joined})] == [
        True
    ] * 2


def named(name, **fields):
    return {"subject": {"reference": "Patient/7", "display": name}} | fields


@pytest.mark.parametrize(
    ("north", "south", "is_refused"),
    [
        (named("Ann Lee"), named("Bo Lee", id="n2"), True),
        (named("Ann Lee"), named("LEE, Mrs Ann B. Marie", id="n2"), False),
        ({"custodian": {"display": "North"}}, {"custodian": {"display": "South"}, "id": "n2"}, True),
        (named("Ann Lee", custodian={"display": "A1"}), named("Ann Lee", custodian={"display": "B1"}), False),
        (
            {"identifier": [{"system": "x", "value": "1"}]},
            {"identifier": [{"system": "y", "value": "1"}]},
            True,
        ),
        ({"date": "2019-01-01"}, {"date": "2018-05-05"}, True),
        ({"date": "2019-01-01"}, {"date": "2018-05-05", "docStatus": "amended"}, False),
        ({"meta": {"versionId": "1"}}, {"meta": {"versionId": "1"}}, True),
        ({"meta": {"versionId": "1"}}, {"meta": {"versionId": "2"}}, False),
    ],
)
def test_a_conflict_under_a_bare_patient_is_refused(unpack, north, south, is_refused):
    found = current(unpack("a.ndjson", notes("north", **north) + notes("south", **south)).sources)
    assert any(each.fault and "two servers" in each.fault.message for each in found) == is_refused
