"""The corpus obeys a hospital's messages, by whichever way and in whichever order they come."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from unittest.mock import patch

import pytest

from snowsift.client import AlreadyExists, Client, InvalidArgument
from snowsift.corpus.imports import bundles
from snowsift.documents import formats
from snowsift.documents.containers import note_rows
from snowsift.documents.containers.note_rows import NoteRows, Row
from snowsift.embedded import Embedded
from snowsift.presentation import outcomes
from snowsift.runtime.settings import Inbox, Settings
from snowsift.v1.corpus_pb2 import Document, ImportDocumentRequest
from snowsift.v1.corpus_pb2 import ImportDocumentResponse as Response
from snowsift.v1.inference_pb2 import STATUS_NOT_FULLY_READ, FindingChange
from tests.hl7v2 import message, note, obr, obx
from tests.office import zipped
from tests.support import (
    HARMLESS,
    UNRECORDED,
    idle,
    only_on_sqlite,
    put,
    start_put,
    trained_concept,
    write_files,
)

D1, D2, D3 = (f"NORTH/EHR|D{number}" for number in (1, 2, 3))
PATIENT = "NORTH|12345"


def in_force(client, corpus):
    return {
        each.document_id: client.read_document(corpus, each.document_id).text
        for each in client.documents(corpus)
        if each.state != Document.STATE_WITHDRAWN
    }


def fhir(text, status="current", patient="7", **more):
    attachment = {"contentType": "text/plain", "data": base64.b64encode(text.encode()).decode()}
    resource = {"resourceType": "DocumentReference", "id": "n1", "status": status}
    resource |= {"subject": {"reference": f"Patient/{patient}"}, "content": [{"attachment": attachment}]}
    return json.dumps(resource | more)


def test_a_note_from_its_draft_to_its_replacement(client, corpus):
    def send(data, **options):
        return put(client, corpus, "feed.txt", data, **options)

    draft = send(note("T02", HARMLESS, stage="PA"), case_id="claim 9").document
    assert (draft.document_id, draft.sender_status) == (D1, Document.STATUS_PRELIMINARY)
    assert (draft.details.case_id, draft.details.metadata["patient"]) == ("claim 9", PATIENT)
    signed = send(note("T03"))
    assert (signed.outcome, signed.document.sender_status) == (
        Response.OUTCOME_UPDATED,
        Document.STATUS_FINAL,
    )
    assert send(note("T08", UNRECORDED)).outcome == Response.OUTCOME_REPLACED
    assert send(note("T08", UNRECORDED, sent="202604")).outcome == Response.OUTCOME_UNCHANGED
    assert (
        send(note("T02", HARMLESS, stage="PA", sent="2027"), replace=True).outcome
        == Response.OUTCOME_SUPERSEDED
    )
    assert client.document(corpus, D1).details.case_id == "claim 9"
    batch = note("T10", "Redone.", number="D2", parent="D1") + note("T06", "More.", number="D3", parent="D2")
    assert send(batch + message("ADT^A03")).counts == {"added": 2, "skipped": 1}
    assert in_force(client, corpus) == {D2: "Redone.", D3: "More."}
    assert not list(client.search(corpus, "blood pressure"))
    links = [
        [(words, link.document_id) for words, link in outcomes.links(each)]
        for each in client.documents(corpus)
    ]
    assert links == [[("replaced by", D2)], [("replaces", D1), ("addendum", D3)], [("addendum to", D2)]]
    (old,) = client.documents_page(corpus, states=[Document.STATE_WITHDRAWN]).documents
    assert not client.documents_page(corpus, states=[Document.STATE_PENDING]).documents
    assert client.read_document(corpus, D1, revision=old.withdrawn_revision).text == UNRECORDED
    client.delete_document(corpus, D2)
    assert send(note("T08", HARMLESS, edited="2027")).outcome == Response.OUTCOME_SUPERSEDED
    with pytest.raises(AlreadyExists, match="stays deleted"):
        send(note("T08", "Again.", number="D2"), revision=9)
    assert in_force(client, corpus) == {D3: "More."}


@only_on_sqlite
def test_the_order_of_arrival_does_not_matter(client, corpus):
    def histories(n):
        yield [
            note("T01", number=f"a{n}"),
            note("T02", "Old.", number=f"a{n}"),
            note("T08", "New.", number=f"a{n}"),
        ]
        old, new = f"b{n}", f"c{n}"
        yield [
            note("T02", "Old.", number=old),
            note("T10", "Old.", number=new, parent=old),
            note("T11", number=new),
        ]

    for n, order in enumerate([(0, 2, 1), (2, 1, 0)]):
        for history in histories(n):
            for at in order:
                start_put(client, corpus, "feed.hl7", history[at])
    idle(client, corpus)
    assert in_force(client, corpus) == {f"NORTH/EHR|a{n}": "New." for n in range(2)}
    assert {each.error for each in client.documents(corpus)} == {""}


def test_corrections_of_single_observations_add_up_even_at_the_same_moment(client, corpus):
    def sent(order, day, status, **values):
        segments = (obx(value, name=f"{name}^{name}", status=status) for name, value in values.items())
        return message("ORU^R01", obr(order, status="FC"[day > 1], reported=f"2026030{day}"), *segments)

    def history(order):
        yield sent(order, 1, "F", Size="2 cm", Grade="Low", Margin="Clear", Nodes="None")
        yield sent(order, 2, "C", Grade="High")
        yield sent(order, 3, "C", Size="3 cm")

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda data: start_put(client, corpus, "feed", data), history("R1")))
    for data in [*history("R2")][::-1]:
        start_put(client, corpus, "feed", data)
    idle(client, corpus)
    deletion = sent("R1", 4, "D", Nodes="")
    results = [put(client, corpus, "feed", deletion).outcome for _ in range(2)]
    assert results == [Response.OUTCOME_REPLACED, Response.OUTCOME_UNCHANGED]
    text = "Size: 3 cm\n\nGrade: High\n\nMargin: Clear"
    assert list(in_force(client, corpus).values()) == [text, f"{text}\n\nNodes: None"]


@only_on_sqlite
def test_an_original_that_only_shares_an_id_is_kept_beside_the_other(client, corpus):
    first, second = note("T02", "Mine."), note("T02", "Yours.", patient="6")
    put(client, corpus, "feed", first)
    with pytest.raises(AlreadyExists, match="another patient's"):
        put(client, corpus, "feed", note("T02", "Mine.", patient="6"))
    copy = put(client, corpus, "feed", second).document.document_id
    assert put(client, corpus, "feed", second).outcome == Response.OUTCOME_UNCHANGED
    assert in_force(client, corpus) == {D1: "Mine.", copy: "Yours."}
    client.delete_document(corpus, copy)
    with pytest.raises(AlreadyExists, match="stays deleted"):
        put(client, corpus, "feed", second)


@only_on_sqlite
def test_a_deletion_without_an_identifier_finds_its_one_document(client, corpus):
    def deletion(name):
        entry = {"request": {"method": "DELETE", "url": f"DocumentReference/{name}"}}
        return json.dumps({"resourceType": "Bundle", "type": "transaction", "entry": [entry]})

    def original(name, system):
        return fhir("Dry.", id=name, patient=system, identifier=[{"system": system, "value": name}])

    for data in (deletion("a"), original("a", "x"), original("b", "x"), deletion("b")):
        start_put(client, corpus, "feed", data)
    for system in "xy":
        put(client, corpus, "feed", original("c", system))
    with pytest.raises(AlreadyExists, match="fits several documents"):
        put(client, corpus, "feed", deletion("c"))
    idle(client, corpus)
    assert set(in_force(client, corpus)) == {"x|DocumentReference/c", "y|DocumentReference/c"}


def test_two_hospitals_patients_under_one_reference_are_never_joined(client, corpus, tmp_path):
    def send(name, text, who, **options):
        data = fhir(text, id=name, subject={"reference": "Patient/7", "display": who})
        return put(client, corpus, "feed", data, **options)

    send("a", "Dry.", "Ann Lee")
    for name in "ab":
        with pytest.raises(AlreadyExists, match="two servers"):
            send(name, "Wet.", "Bo Kim")
    assert send("a", "Wet.", "Bo Kim", case_id="south 7").document.details.case_id == "south 7"
    send("c", "Red.", "Ann Kim", keep_both=True)
    assert send("c", "Red.", "Ann Kim").outcome == Response.OUTCOME_UNCHANGED
    patient = {"resourceType": "Patient", "id": "7", "identifier": [{"system": "east", "value": "1"}]}
    export = {"Patient.ndjson": json.dumps(patient), "notes.ndjson": fhir("Pale.", id="e")}
    ((_, result),) = client.import_all(corpus, write_files(tmp_path, export) / "notes.ndjson")
    assert result.document.details.case_id == "east|1"
    assert sorted(in_force(client, corpus).values()) == ["Dry.", "Pale.", "Red.", "Wet."]


@only_on_sqlite
def test_specimens_are_corrected_one_by_one_until_the_order_is_cancelled(client, corpus):
    def sent(status, text, *sub_ids):
        lines = (obx(text, name="1^Diagnosis", status=status, f4=each) for each in sub_ids)
        return message("ORU^R01", obr(status=status), *lines)

    for data in (sent("F", "Benign.", 1, 2, 3), sent("C", "Cancer.", 1), sent("C", "Cancer.", 3)):
        put(client, corpus, "feed", data)
    assert list(in_force(client, corpus).values()) == ["Diagnosis\n\nCancer.\nBenign.\nCancer."]
    cancellation = message("ORM^O01", "ORC|CA||R1").replace("|EHR|", "|CPOE|")
    assert put(client, corpus, "feed", cancellation).outcome == Response.OUTCOME_WITHDRAWN
    assert in_force(client, corpus) == {}


@only_on_sqlite
@pytest.mark.parametrize("step", [1, -1])
def test_a_cancelled_order_takes_all_its_tests_and_their_addenda(client, corpus, step):
    results = [message("ORU^R01", obr(test=test), obx("Clear.")) for test in ("CXR", "CT")]
    addendum = message("ORU^R01", obr(status="A"), obx("ADDENDUM: more."))
    for data in [*results, addendum, message("ORM^O01", "ORC|CA||R1").replace("|EHR|", "|CPOE|")][::step]:
        start_put(client, corpus, "feed", data)
    idle(client, corpus)
    assert in_force(client, corpus) == {}


@only_on_sqlite
def test_an_export_withdraws_the_notes_that_it_marks_as_deleted(client, corpus, tmp_path):
    def outcomes_of(*rows):
        table = "\n".join(["NOTE_ID,PAT_ID,NOTE_STATUS_C_NAME,NOTE_TEXT", *rows, ""])
        results = client.import_all(corpus, write_files(tmp_path, {"a.csv": table}) / "a.csv")
        return [getattr(result, "outcome", "refused") for _, result in results]

    outcomes_of("1,A,Signed,A mass.", "2,A,Signed,Well.")
    assert outcomes_of("1,A,Deleted,A mass.", "2,B,Deleted,", "3,A,Deleted,") == [
        Response.OUTCOME_WITHDRAWN,
        "refused",
        Response.OUTCOME_WITHDRAWN,
    ]
    assert outcomes_of("1,A,Signed,A mass.", "3,A,Signed,A cyst.") == [Response.OUTCOME_SUPERSEDED] * 2
    assert in_force(client, corpus) == {"2": "Well."}


@only_on_sqlite
def test_no_message_touches_another_patients_or_senders_document(client, corpus):
    own = {"number": "D1^IMAGO"}
    put(client, corpus, "a.hl7", note("T02", HARMLESS, **own))
    theirs = note("T08", UNRECORDED, patient="6^^^NORTH", **own)
    for data in (theirs, note("T11", patient="6^^^NORTH", **own), note("T11", facility="SOUTH", **own)):
        with pytest.raises(AlreadyExists, match="another patient's or another sender's") as refusal:
            put(client, corpus, "b.hl7", data, replace=True)
        assert "12345" not in refusal.value.message
    with pytest.raises(AlreadyExists, match=r"replaces IMAGO\|D1"):
        put(client, corpus, "b.hl7", note("T10", "New.", number="D2^IMAGO", parent="D1", patient="6^^^NORTH"))
    copy = put(client, corpus, "b.hl7", theirs, keep_both=True).document.document_id
    assert in_force(client, corpus) == {"IMAGO|D1": HARMLESS, copy: UNRECORDED}
    put(client, corpus, "c.hl7", note("T11", patient="6^^^NORTH", **own))
    assert in_force(client, corpus) == {"IMAGO|D1": HARMLESS}


@only_on_sqlite
def test_findings_follow_the_status_and_a_refused_file_leaves_its_case_open(client, corpus, tmp_path):
    concept = trained_concept(client, corpus, budget=20)
    client.promote(concept, 1)
    sent = {"a.json": fhir(UNRECORDED), "b.hl7": note("T02", HARMLESS) + note("T08", UNRECORDED)}
    folder = write_files(
        tmp_path, sent | {"all.zip": zipped(sent | {"c.json": fhir("", "entered-in-error")})}
    )
    summary = client.predict_file(concept, folder / "b.hl7").summary
    assert (summary.document_id, summary.case_id, summary.finding_count) == (D1, PATIENT, 1)
    assert [source.document_id for source, _ in client.predict_all(concept, folder / "all.zip")] == [D1]

    stored = client.import_file(corpus, folder / "a.json").document
    case = stored.details.case_id
    put(client, corpus, "letter.txt", HARMLESS, case_id=case)

    def row():
        (found,) = (each for each in client.summaries(concept, by_case=True) if each.case_id == case)
        return found.finding_count, found.document_count, found.status == STATUS_NOT_FULLY_READ

    assert row() == (1, 2, False)
    assert put(client, corpus, "x.json", fhir("", "entered-in-error")).outcome == Response.OUTCOME_WITHDRAWN
    assert row() == (0, 1, False)
    changes = [each for each in client.finding_changes(corpus) if each.document_id == stored.document_id]
    assert [each.kind for each in changes[-2:]] == [FindingChange.KIND_WITHDRAWN, FindingChange.KIND_SCORED]
    assert not changes[-1].summary.status
    put(client, corpus, "x.json", fhir(UNRECORDED, meta={"versionId": "1"}))
    assert row() == (0, 1, False)
    with pytest.raises(AlreadyExists):
        put(client, corpus, "letter.txt", "Another letter.", case_id=case)
    assert row() == (0, 1, True)
    put(client, corpus, "letter.txt", "Another letter.", case_id=case, keep_both=True)
    assert row() == (0, 2, False)


@only_on_sqlite
def test_a_later_version_brings_a_withdrawn_document_back(client, corpus):
    for number, status in enumerate(("current", "entered-in-error", "current"), 1):
        document = put(
            client, corpus, "a.json", fhir(HARMLESS, status, meta={"versionId": str(number)})
        ).document
    assert (document.state, document.revision) == (Document.STATE_READ, 1)
    assert len(list(client.search(corpus, "bees"))) == 1
    with pytest.raises(AlreadyExists, match="which is later"):
        put(client, corpus, "a.json", fhir(UNRECORDED))


@only_on_sqlite
def test_each_format_needs_no_flag_alone_or_in_an_archive(client, corpus, tmp_path):
    def cda(number, text, parent=0):
        relation = f'<parentDocument><id root="1.2" extension="{parent}"/></parentDocument>'
        return (
            f'<ClinicalDocument xmlns="urn:hl7-org:v3"><id root="1.2" extension="{number}"/>'
            '<recordTarget><patientRole><id root="1.3" extension="7"/></patientRole></recordTarget>'
            + f'<relatedDocument typeCode="RPLC">{relation}</relatedDocument>' * bool(parent)
            + f"<component><nonXMLBody><text>{text}</text></nonXMLBody></component></ClinicalDocument>"
        )

    mail = "From: a@example.org\nDate: Mon, 2 Mar 2026 10:00:00 +0000\n\nShe fell."
    details = put(client, corpus, "a.eml", mail, case_id="9").document.details
    assert (details.case_id, details.type, details.date) == ("9", "e-mail", "2026-03-02")
    data = zipped({"a.xml": cda(2, "New.", parent=1), "b.json": fhir("Dry."), "c": message("ADT^A01")})
    request = ImportDocumentRequest(
        parent=corpus, document_id="a.zip", chunk=data, size_bytes=len(data), unpack={}
    )
    assert client.wait(client._corpus.ImportDocument(iter([request])), Response).counts == {
        "added": 2,
        "skipped": 1,
    }
    path = write_files(tmp_path, {"old.xml": cda(1, "Old.")}) / "old.xml"
    assert client.read_file(path)[0].text == "Old."
    assert client.import_file(corpus, path).outcome == Response.OUTCOME_SUPERSEDED
    assert in_force(client, corpus) == {"a.eml": "She fell.", "1.2|2": "New.", "DocumentReference/n1": "Dry."}


@only_on_sqlite
def test_a_retry_reads_again_what_an_earlier_release_misread(client, corpus):
    batch = note("T02", HARMLESS) + note("T02", UNRECORDED, number="D2", patient="6")
    with (
        patch.object(bundles, "_is_message", return_value=False),
        patch.object(formats, "detect", return_value=formats.TEXT),
    ):
        put(client, corpus, "feed.txt", batch, case_id="feed", date="2026-03")
        put(client, corpus, "a.html", "<p>Well.</p>", date="2026")
    assert "Larch Way" in in_force(client, corpus)["feed.txt"]
    assert client.retry_document(corpus, "feed.txt").counts == {"added": 2}
    results = [client.retry_document(corpus, "a.html").outcome for _ in range(2)]
    assert results == [Response.OUTCOME_REPLACED, Response.OUTCOME_UNCHANGED]
    assert in_force(client, corpus) == {D1: HARMLESS, D2: UNRECORDED, "a.html": "Well."}
    assert [client.document(corpus, each).details.case_id for each in (D1, D2)] == [PATIENT, "NORTH|6"]
    with pytest.raises(InvalidArgument, match="not a date"):
        put(client, corpus, "b.txt", HARMLESS, date="2026-13")


@only_on_sqlite
def test_the_rows_of_a_note_are_joined_across_imports(client, corpus, tmp_path):
    def start(number, text, **options):
        rows = replace(NoteRows({number: Row(text)}), **options).packed()
        path = write_files(tmp_path, {note_rows.FILE_NAME: rows}) / note_rows.FILE_NAME
        return client.start_import(corpus, path, document_id="n1")

    for number, text in ((3, "of sepsis."), (1, "There is "), (2, "no sign "), (1, "There is ")):
        start(number, text, case="7")
    idle(client, corpus)
    assert in_force(client, corpus) == {"n1": "There is no sign of sepsis."}
    assert client.document(corpus, "n1").state == Document.STATE_READ
    for number, options in ((2, {}), (4, {"case": "8"})):
        with pytest.raises(AlreadyExists):
            start(number, "Other words.", **options)


def test_the_queue_takes_messages_under_their_own_ids(tmp_path, request):
    files = {
        "1": note("T02", HARMLESS),
        "2": note("T11"),
        "3": message("ADT^A01"),
        "4": note("T11", patient="6"),
    }
    inbox = Inbox(
        url=write_files(tmp_path / "in", files).as_uri(), outbox=(tmp_path / "out").as_uri(), corpora=["c"]
    )
    embedded = Embedded(Settings(home=tmp_path / "home", inboxes={"ward": inbox}))
    request.addfinalizer(embedded.close)
    endpoint = embedded.locate()

    def send(path, name):
        body = {"version": 1, "corpus": "c", "inbox": "ward", "id": name, "path": path, "revision": 1}
        embedded.node._parts.intake.take("", body)
        idle(client, "c")
        return [each.cause for each in client.parked_messages("c") if each.document_id == name]

    with Client(endpoint.address, token=endpoint.token) as client:
        assert send("1", "m1") == send("1", "m1") == send("3", "m3") == []
        assert "accepted with another file" in send("2", "m1")[0]
        assert "another patient's" in send("4", "m4")[0]
        assert in_force(client, "c") == {D1: HARMLESS}
        send("2", "m2")
        receipts = [client.receipt("c", name) for name in ("m1", "m2", "m3")]
        assert [(each.stored_id, each.outcome) for each in receipts] == [
            (D1, Response.OUTCOME_ADDED),
            (D1, Response.OUTCOME_WITHDRAWN),
            ("", Response.OUTCOME_SKIPPED),
        ]


@only_on_sqlite
@pytest.mark.parametrize("order", [1, -1])
def test_a_replacement_may_name_its_parent_by_an_alias(client, corpus, order):
    def cda(number, text):
        return (
            f'<ClinicalDocument xmlns="urn:hl7-org:v3"><id root="1.2" extension="{number}"/>'
            f'<setId root="1.3"/><versionNumber value="{number}"/>'
            f"<component><nonXMLBody><text>{text}</text></nonXMLBody></component></ClinicalDocument>"
        )

    identifier = {"system": "urn:oid:1.4", "value": "A"}
    relation = {"code": "replaces", "target": {"identifier": identifier}}
    files = [fhir("Old.", masterIdentifier=identifier), fhir("New.", id="n2", relatesTo=[relation])]
    for data in [*files, cda(1, "Old."), cda(2, "New.")][::order]:
        put(client, corpus, "feed", data)
    assert in_force(client, corpus) == {"DocumentReference/n2": "New.", "1.2|2": "New."}
    links = [link for each in client.documents(corpus) for link in each.links]
    assert len(links) == 4 and not any(link.missing for link in links)


@only_on_sqlite
def test_a_resource_is_the_same_with_and_without_its_server(client, corpus):
    fields = {"identifier": [{"system": "urn:oid:1.4", "value": "A"}]}
    entry = {
        "fullUrl": "https://north.example/DocumentReference/n1",
        "resource": json.loads(fhir("Dry.", **fields)),
    }
    put(client, corpus, "feed", json.dumps({"resourceType": "Bundle", "entry": [entry]}))
    assert put(client, corpus, "feed", fhir("Dry.", **fields)).document.revision == 1
    assert (
        client.document(corpus, "1.4|DocumentReference/n1").details.case_id
        == "https://north.example/Patient/7"
    )
    put(client, corpus, "feed", fhir("Dry.", "entered-in-error", **fields))
    assert in_force(client, corpus) == {}
