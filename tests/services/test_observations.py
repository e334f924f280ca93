"""A case's results are FHIR R4 Observations, in a list and in a subscription's Bundles."""

import json

import pytest
from google.protobuf.empty_pb2 import Empty
from jsonschema import ValidationError

from snowsift import names
from snowsift.cli.main import app as commands
from snowsift.client import AlreadyExists, InvalidArgument
from snowsift.inference.outbound.observations import reference
from snowsift.runtime.rpc import requests
from tests import hl7v2
from tests.receiving import by_case, components, delivered, result, valid_fhir
from tests.support import HARMLESS, UNRECORDED, eventually, new_concept, only_on_sqlite, promoted_concept, put

BROKEN = b"%PDF-1.7 and nothing more"
REPORT = "https://ehr.example/r4/DiagnosticReport/r1"
OTHER = UNRECORDED.replace("blood pressure", "heart rate")


def put_broken(client, corpus, document_id, case):
    with pytest.raises(InvalidArgument):
        put(client, corpus, document_id, BROKEN, case_id=case)


@only_on_sqlite
def test_an_observation_says_no_more_than_is_known(client, corpus, endpoint, monkeypatch, capsys):
    concept = promoted_concept(client, corpus)
    put(client, corpus, "note.hl7", hl7v2.note("T02", OTHER, patient="12345^^^&1.2.3&ISO^MR"))
    put(client, corpus, "copy.txt", UNRECORDED, case_id="copy")
    put(client, corpus, "clean\xa0one.txt", HARMLESS, case_id="clean\x0b\x01", date="2026")
    put(client, corpus, "half.txt", HARMLESS, case_id="half")
    put_broken(client, corpus, "half.pdf", "half")
    listed = by_case(client.observations(corpus))
    assert {case: (each["status"], result(each)) for case, each in listed.items()} == {
        "": ("final", "confirmed"),
        "1.2.3|12345": ("preliminary", "flagged"),
        "copy": ("preliminary", "flagged"),
        "clean \ufffd": ("preliminary", "nothing-found"),
        "half": ("preliminary", "not-fully-read"),
    }
    assert (
        "valueCodeableConcept" not in listed["half"] and "half.pdf" in components(listed["half"], "unread")[0]
    )
    found = listed["1.2.3|12345"]
    assert found["subject"]["identifier"] == {"system": "urn:oid:1.2.3", "value": "12345"}
    assert (found["effectiveDateTime"], found["encounter"]["identifier"]["value"]) == ("2026-02-27", "V77")
    assert [(each["type"], each["identifier"]["value"]) for each in found["derivedFrom"]] == [
        ("DocumentReference", "D1")
    ]
    (device,) = found["contained"]
    assert found["device"] == {"reference": f"#{device['id']}"} and device["version"] == [{"value": "1"}]
    assert device["identifier"][0]["value"] == f"{concept}/models/1" and "heart" not in json.dumps(found)
    with pytest.raises(ValidationError):
        valid_fhir(found | {"status": "confirmed"})
    assert "half.pdf" in next(client.access_log(corpus, action="export")).document_ids

    renamed = client.rename_corpus(corpus, f"{names.last(corpus)}-2").name
    monkeypatch.setenv("SNOWSIFT_TOKEN", endpoint.token)
    line = ["cases", renamed, "--format", "fhir", "--passages", "--case", "1.2.3|12345"]
    commands([*line, "--server", endpoint.address], standalone_mode=False)
    (printed,) = map(json.loads, capsys.readouterr().out.splitlines())
    assert components(valid_fhir(printed), "passage") == [OTHER]
    assert (printed["id"], printed["code"]) == (found["id"], found["code"])
    monkeypatch.setattr(requests, "MESSAGE_BYTES", 3000)
    assert by_case(client.observations(renamed)).keys() == listed.keys()


@pytest.mark.parametrize(
    ("id_", "expected"),
    [
        ("https://ehr.example/r4/DocumentReference/n1", "https://ehr.example/r4/DocumentReference/n1"),
        ("1.2.9|DocumentReference/n1", "DocumentReference/n1"),
        ("DiagnosticReport/n1", {"value": "DiagnosticReport/n1"}),
        (REPORT, {"value": REPORT, "system": "urn:ietf:rfc:3986"}),
        ("https://ehr.example/ids|7", {"value": "7", "system": "https://ehr.example/ids"}),
        ("NORTH/EHR|D1", {"value": "D1", "assigner": {"display": "NORTH/EHR"}}),
        ("a|", {"value": "a|"}),
    ],
)
def test_a_document_is_named_as_its_sender_knows_it(id_, expected):
    named = reference("DocumentReference", id_)
    assert named.get("reference", named.get("identifier")) == expected
    assert ("type" in named) != ("DiagnosticReport" in id_)


@only_on_sqlite
def test_the_patient_of_a_claim_follows_merges(client, corpus, receiver):
    def patient():
        delivered(client, corpus)
        assert receiver.observations == {
            f"Observation/{each['id']}": each for each in client.observations(corpus)
        }
        return by_case(receiver.observations.values())["claim"]["subject"]["display"]

    promoted_concept(client, corpus)
    receiver.secret = client.create_subscription(corpus, "ehr", receiver.url, payload="fhir").secret
    put(client, corpus, "note.hl7", hl7v2.note("T02", OTHER, patient="1^^^NORTH"), case_id="claim")
    assert patient() == "NORTH|1"
    for prior, kept in (("NORTH|1", "NORTH|2"), ("NORTH|2", "NORTH|3")):
        client.wait(client.start_merge(corpus, prior, kept, allow_missing=True), Empty)
        assert patient() == kept
    client.undo_case_merge(corpus, "NORTH|2")
    assert patient() == "NORTH|2"


def test_a_receiver_holds_what_the_list_gives_after_every_change(client, corpus, receiver):
    def held():
        delivered(client, corpus)
        listed = [each for each in client.observations(corpus) if each["code"]["text"] != "draft"]
        assert receiver.observations == {f"Observation/{each['id']}": each for each in listed}
        return {case: result(each) for case, each in by_case(listed).items() if case}

    concept = promoted_concept(client, corpus)
    draft = new_concept(client, corpus, name="draft")
    client.import_model(draft, client.export_model(concept))
    receiver.secret = client.create_subscription(corpus, "ehr", receiver.url, payload="fhir").secret
    put(client, corpus, "a.txt", OTHER, case_id="A")
    put(client, corpus, "b.txt", HARMLESS, case_id="A")
    assert held() == {"A": "flagged"}
    client.delete_document(corpus, "a.txt")
    assert held() == {"A": "nothing-found"}
    put(client, corpus, "b.txt", HARMLESS, case_id="B", replace=True)
    put_broken(client, corpus, "c.pdf", "C")
    assert held() == {"B": "nothing-found", "C": "not-fully-read"}
    # A refused file adds nothing to the feed.
    with pytest.raises(AlreadyExists):
        put(client, corpus, "b.txt", OTHER, case_id="B")
    eventually(lambda: result(by_case(receiver.observations.values())["B"]) == "not-fully-read")
    (problem,) = client.import_problems(corpus)
    client.dismiss_import_problem(corpus, names.last(problem.name))
    eventually(lambda: result(by_case(receiver.observations.values())["B"]) == "nothing-found")
    client.verify_case(client.next_case(concept, case="B").question, "yes")
    assert held() == {"B": "confirmed", "C": "not-fully-read"}
    client.merge_cases(corpus, "C", "B")
    assert len(held()) == 1

    # The receiver stores a case, its answer is lost, and the case is deleted before the next attempt.
    receiver.answer = lambda body: None
    put(client, corpus, "d.txt", OTHER, case_id="D")
    eventually(lambda: "D" in by_case(receiver.observations.values()))
    client.delete_case(corpus, "D", force=True)
    receiver.answer = lambda body: (200, {})
    client.update_subscription(corpus, "ehr", paused=False)
    assert "D" not in held()
    client.delete_concept(concept, force=True)
    assert held() == {} and receiver.observations == {}
    assert all(valid_fhir(body)["type"] == "transaction" for body in receiver.bodies)
    assert {each.headers["Content-Type"] for each in receiver.requests} == {"application/fhir+json"}
    assert not any(b"heart" in each.body for each in receiver.requests)
