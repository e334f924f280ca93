"""A FHIR file gives each of its documents, with an id, a patient and a status that no envelope changes."""

import json
from datetime import UTC, datetime

import pytest

from snowsift.documents.containers.current import current
from snowsift.documents.containers.messages import Status
from snowsift.documents.readers import fhir
from snowsift.errors import UnreadableFile
from tests.fhir import HOSPITAL, attached, bundle, lines, note, report, resource
from tests.sent import MessageFile

UUID = "urn:uuid:6f1d0c52-9f0e-4c57-8d53-0b6a1c7e2a11"
MRN = {"system": "urn:oid:1.2.3", "value": "12345", "type": {"coding": [{"code": "MR"}]}}
SSN = {"system": "http://hl7.org/fhir/sid/us-ssn", "value": "999-11-2222"}
PATIENT = resource("Patient", id="7", identifier=[SSN, MRN], name=[{"family": "Zyxwv"}])
BINARY = resource("Binary", id="b1", **attached("The drain is out."))


@pytest.fixture
def file(tmp_path):
    return MessageFile(fhir, tmp_path)


def test_the_details_come_from_the_resource(file):
    fields = {
        "identifier": [{"system": "urn:oid:1.2.9", "value": "N-1"}],
        "type": {"coding": [{"code": "11506-3", "display": "Progress note"}]},
        "date": "2021-03-04T23:30:00-08:00",
        "context": {"encounter": [{"reference": "Encounter/9"}]},
        "meta": {"versionId": "3", "lastUpdated": "2021-03-05T10:00:00.123+01:00"},
    }
    sent = file.one(lines(note(**fields)))
    assert (sent.id, sent.version, sent.status) == ("1.2.9|DocumentReference/n1", 3, Status.FINAL)
    assert (sent.details.case_id, sent.details.type) == ("Patient/7", "Progress note")
    assert (sent.details.date, dict(sent.details.metadata)) == ("2021-03-04", {"encounter": "Encounter/9"})
    assert sent.changed == datetime(2021, 3, 5, 9, 0, 0, 123000, UTC)


@pytest.mark.parametrize(
    ("written", "date"), [("2019", "2019"), ("2019-07", "2019-07"), ("2019-02-30", ""), ("2019/01/02", "")]
)
def test_a_date_gains_no_day(file, written, date):
    assert file.one(lines(report(effectiveDateTime=written))).details.date == date


@pytest.mark.parametrize(
    ("subject", "others", "base", "case"),
    [
        ({"reference": "Patient/7"}, [], HOSPITAL, f"{HOSPITAL}/Patient/7"),
        ({"reference": "Patient/7"}, [PATIENT], HOSPITAL, f"{HOSPITAL}/Patient/7"),
        (
            {"reference": "https://u:pw@south.example/Patient/7/_history/2"},
            [],
            "",
            "https://south.example/Patient/7",
        ),
        ({"reference": "Patient/7", "identifier": MRN}, [], HOSPITAL, "1.2.3|12345"),
        ({"reference": "Patient?identifier=urn:oid:1.2.3%7C12345"}, [], "", "1.2.3|12345"),
        ({"reference": "Patient/7"}, [PATIENT], "", "1.2.3|12345"),
        ({"reference": UUID}, [(UUID, PATIENT)], "", "1.2.3|12345"),
        ({"reference": UUID}, [(UUID, resource("Patient", id="7"))], "", "Patient/7"),
        ({"reference": UUID}, [], "", UUID),
        ({"reference": "#7"}, [], "", "1.2.3|12345"),
        ({"reference": "#nobody"}, [], "", ""),
        ({"reference": "Group/7"}, [], "", ""),
        ({"display": "Zyxwv, Ann"}, [], "", ""),
    ],
)
def test_the_patient_is_the_case(file, subject, others, base, case):
    document = note(subject=subject, contained=[PATIENT, resource("Patient", id="nobody")])
    assert file.one(lines(bundle(document, *others, base=base))).details.case_id == case


def test_two_hospitals_in_one_file_stay_apart(file):
    def sent_by(base, text):
        return bundle(note({"url": "Binary/b1"}), BINARY | attached(text), base=base)

    north, south = sent_by(HOSPITAL, "North."), sent_by("https://south.example", "South.")
    one, other = file.split(lines(north | {"entry": north["entry"] + south["entry"]}))
    assert one.id != other.id and one.details.case_id != other.details.case_id
    assert [file.texts(each.content) for each in (one, other)] == [[("txt", b"North.")], [("txt", b"South.")]]


def test_no_envelope_changes_a_document(file):
    def transaction(number):
        author, binary = f"urn:uuid:a{number}", f"urn:uuid:b{number}"
        document = note({"url": binary}, author=[{"reference": author}], subject={"identifier": MRN})
        entries = (f"urn:uuid:c{number}", document), (binary, BINARY), (author, resource("Practitioner"))
        return bundle(*entries, kind="transaction", id=str(number), timestamp=f"202{number}-01-01T00:00:00Z")

    forms = [
        lines(transaction(1)),
        lines(bundle(bundle(transaction(2)))),
        json.dumps(transaction(3), indent=2, sort_keys=True).replace("\n", "\r\n").encode("utf-8-sig"),
        json.dumps([transaction(4)], indent=1).encode("utf-16"),
        lines(resource("Patient", id="8"), "", transaction(5)).encode("utf-16"),
    ]
    assert len({(each.id, each.content) for each in map(file.one, forms)}) == 1


def test_a_resource_with_an_identifier_is_one_document_alone_and_in_a_search(file):
    document = note(identifier=[{"system": "urn:oid:1.2.9", "value": "N-1"}], subject={"identifier": MRN})
    alone, found = file.one(lines(document)), file.one(lines(bundle(document, base=HOSPITAL)))
    assert (alone.id, alone.details) == (found.id, found.details)


def test_documents_without_ids_stay_apart_and_can_be_withdrawn(file):
    documents = [note(id=None), note(attached("Other."), id=None), note(id=None, status="entered-in-error")]
    one, other, withdrawal = file.split(lines(*documents))
    assert one.id == withdrawal.id != other.id


def test_compositions_with_a_stock_id_take_their_bundles_identifier(file):
    def document(value):
        identifier = {"system": "urn:ietf:rfc:3986", "value": f"urn:uuid:{value}"}
        return bundle(resource("Composition", id="1"), kind="document", identifier=identifier)

    assert [each.id for each in file.split(lines(document("aa"), document("bb")))] == ["aa", "bb"]


@pytest.mark.parametrize(
    ("document", "status"),
    [
        (note(docStatus="preliminary"), Status.PRELIMINARY),
        (note(docStatus="amended"), Status.CORRECTED),
        (note(docStatus="entered-in-error"), Status.WITHDRAWN),
        (note(status="superseded", docStatus="final"), Status.WITHDRAWN),
        (report(status="partial"), Status.PRELIMINARY),
        (report(status="appended"), Status.CORRECTED),
        (report(status="cancelled"), Status.WITHDRAWN),
        (report(status="unknown"), Status.FINAL),
    ],
)
def test_the_status_is_the_senders(file, document, status):
    assert file.one(lines(document)).status == status


@pytest.mark.parametrize("base", ["", HOSPITAL])
@pytest.mark.parametrize("identifier", [None, [{"system": "urn:oid:1.2.9", "value": "N"}]])
def test_a_relation_names_its_target_by_an_id_or_an_alias(file, base, identifier):
    def sent(**fields):
        return file.one(lines(bundle(note(identifier=identifier, **fields), base=base)))

    def related(code):
        return [{"code": code, "target": {"reference": "DocumentReference/n1/_history/1"}}]

    (replaced,) = sent(id="n2", relatesTo=related("replaces")).replaces
    assert replaced == sent(id="n2", relatesTo=related("appends")).addendum_to
    assert replaced in (sent().id, *sent().aliases)
    assert sent(id="n2", relatesTo=related("signs")).replaces == ()
    assert sent(relatesTo=related("replaces")).replaces == ()
    assert sent(id="n2", status="entered-in-error", relatesTo=related("replaces")).replaces == ()


@pytest.mark.parametrize(
    ("later", "is_withdrawn"),
    [
        (bundle({"request": {"method": "DELETE", "url": "DocumentReference/n1"}}), True),
        (bundle({"request": {"method": "DELETE", "url": f"{HOSPITAL}/DocumentReference/n1"}}), True),
        (bundle({"request": {"method": "DELETE", "url": "DocumentReference?identifier=x|N"}}), True),
        (note(status="entered-in-error"), True),
        (note(status="entered-in-error", subject={"reference": "Patient/8"}), False),
        (note(status="entered-in-error", id="n2", identifier=[{"system": "x", "value": "N"}]), False),
        (bundle(note(status="entered-in-error", subject=None), base="https://south.example"), False),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_a_withdrawal_needs_only_one_of_the_documents_names(unpack, later, is_withdrawn, order):
    original = bundle(note(identifier=[{"system": "x", "value": "N"}]), base=HOSPITAL)
    files = [unpack(f"{at}.json", lines(each)).sources for at, each in enumerate((original, later))][::order]
    assert len(current(files[0] + files[1])) == (not is_withdrawn)


def test_a_later_version_may_lack_the_patients_record_number(unpack):
    (first,) = unpack("a.json", lines(bundle(note(), PATIENT))).sources
    (later,) = unpack("b.json", lines(note(attached("Wet."), docStatus="amended"))).sources
    assert first.details.case_id == "1.2.3|12345" and current([first, later]) == [later]


def test_a_relation_within_a_bundle_is_followed(file):
    relation = [{"code": "replaces", "target": {"reference": UUID}}]
    old, new = file.split(lines(bundle((UUID, note(id=None)), note(id="n2", relatesTo=relation))))
    assert new.replaces == (old.id,)


def test_a_history_gives_the_newest_version_and_a_deletion_withdraws(file):
    deletion = {"request": {"method": "DELETE", "url": "DocumentReference/n2"}}
    versions = [note(attached("New.")), deletion, note(attached("Old.")), note(id="n2")]
    newest, deleted = file.split(lines(bundle(*versions, kind="history")))
    assert file.texts(newest.content) == [("txt", b"New.")]
    assert (deleted.id, deleted.status) == ("DocumentReference/n2", Status.WITHDRAWN)
    assert file.one(lines(bundle(deletion, kind="transaction"))).id == deleted.id


@pytest.mark.parametrize("bad", ['{"resourceType": "DocumentReference", "Zyxwv', '{"Zyxwv": 1}', "[" * 5000])
@pytest.mark.parametrize("at", [0, 1, 2])
def test_a_bad_line_loses_no_other(file, bad, at):
    rows = [note(), note(id="n2")]
    rows.insert(at, bad)
    found = file.split(lines(*rows))
    assert [each.id for each in found if not each.fault] == ["DocumentReference/n1", "DocumentReference/n2"]
    assert found[at].place == f" line {at + 1}" and "JSON" in found[at].fault
    assert "Zyxwv" not in found[at].fault


@pytest.mark.parametrize("pack", [lines, lambda *each: lines(bundle(*each))])
def test_a_binary_is_a_document_only_where_none_refers_to_it(file, pack):
    style = resource("Binary", id="s", **attached("p {}", "text/css"))
    alone = BINARY | {"id": "b2", "securityContext": {"reference": "Patient/8"}}
    held, own = file.split(pack(BINARY, style, note({"url": f"{HOSPITAL}/Binary/b1"}), alone))
    assert file.texts(held.content) == file.texts(own.content) == [("txt", b"The drain is out.")]
    assert (own.id, own.details.case_id) == ("Binary/b2", "Patient/8")


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (lines(PATIENT), "NO_DOCUMENT"),
        (lines(PATIENT, PATIENT), "NO_DOCUMENT"),
        (lines(bundle(kind="searchset")), "NO_DOCUMENT"),
        (json.dumps(bundle(PATIENT, note()), indent=1)[:-20], "FILE_DAMAGED"),
        (lines(note(), note(id="n2")), "FILE_HOLDS_MANY"),
    ],
)
def test_a_file_that_is_not_one_document_is_refused(file, data, reason):
    with pytest.raises(UnreadableFile) as refusal:
        file.read(data)
    assert refusal.value.reason == reason and "Zyxwv" not in refusal.value.message


@pytest.mark.parametrize("wrong", [None, 7, "x", [], [[]], {}, [{"reference": 1}], "\ud800"])
def test_an_element_of_the_wrong_type_counts_as_missing(file, wrong):
    keys = "id meta text contained identifier subject content relatesTo result presentedForm section date"
    for kind in ("DocumentReference", "DiagnosticReport", "Composition", "Binary"):
        data = lines({"resourceType": kind} | dict.fromkeys(keys.split(), wrong))
        assert all(each.startswith("UNREAD") for each in file.texts(data))
