"""Cases have their own details, and can be merged and deleted. Documents can be corrected and found."""

import json
import sqlite3
from contextlib import closing

import pytest

from snowsift.cli.main import app
from snowsift.client import Aborted, AlreadyExists, Client, FailedPrecondition, InvalidArgument, NotFound
from snowsift.embedded import Embedded
from snowsift.runtime.settings import Inbox, Settings
from snowsift.v1.corpus_pb2 import Document, DocumentCriteria, ImportDocumentResponse
from snowsift.v1.inference_pb2 import STATUS_CONFIRMED, STATUS_NOTHING_FOUND, FindingChange
from tests.hl7v2 import note
from tests.services.test_sender_status import fhir
from tests.support import (
    HARMLESS,
    UNRECORDED,
    idle,
    new_concept,
    only_on_sqlite,
    put,
    review_all,
    write_files,
)

UNCHANGED, REPLACED = ImportDocumentResponse.OUTCOME_UNCHANGED, ImportDocumentResponse.OUTCOME_REPLACED
UPDATED = ImportDocumentResponse.OUTCOME_UPDATED


def cases_of(client, corpus):
    return {each.document_id: each.details.case_id for each in client.documents(corpus)}


def test_documents_are_searched_filtered_and_paged_both_ways(client, corpus):
    for name, case, kind, date in (
        ("a.txt", "Müller", "Nursing  Note", "2021-05-02"),
        ("b.txt", "Müller", "letter", "2020"),
        ("c.txt", "ab", "nursing note", "2021-05-02"),
        ("d.txt", "AB", "", ""),
        ("e_1.txt", "", "letter", "2022-01"),
    ):
        put(
            client,
            corpus,
            name,
            HARMLESS,
            case_id=case,
            type=kind,
            date=date,
            metadata={"ward": f"Ö{name[0]}"},
        )

    def found(query="", order_by="id", **criteria):
        listed = client.documents(
            corpus, query=query, order_by=order_by, criteria=DocumentCriteria(**criteria)
        )
        return "".join(each.document_id[0] for each in listed)

    assert [found(query) for query in (" MÜLL  note", "öc", "_", "%")] == ["a", "c", "e", ""]
    assert [found(case_id=case) for case in (" müller ", "ab", "Ab", "a")] == ["ab", "c", "cd", ""]
    assert (found(type=" NURSING note"), found(first_date="2020-06", last_date="2021")) == ("ac", "abc")
    assert [found(order_by=order) for order in ("date", "date desc", "case")] == ["dbace", "ecabd", "edabc"]
    for order in ("date desc", "update_time"):
        pages = [client.documents_page(corpus, order_by=order, size=2)]
        while token := pages[-1].next_page_token:
            pages.append(client.documents_page(corpus, order_by=order, size=2, token=token))
        assert "".join(each.document_id[0] for page in pages for each in page.documents) == found("", order)
        back = [
            client.documents_page(corpus, order_by=order, size=2, token=p.previous_page_token) for p in pages
        ]
        assert back[1:] == pages[:-1] and not pages[0].previous_page_token
    with pytest.raises(InvalidArgument, match="in this order"):
        client.documents_page(corpus, order_by="date", token=pages[0].next_page_token)
    listed = [(each.case_id, each.date, each.document_count) for each in client.cases(corpus)]
    assert listed == [("AB", "", 1), ("Müller", "2020", 2), ("ab", "2021-05-02", 1)]


@only_on_sqlite
def test_a_correction_stands_through_what_the_sender_sends(client, corpus):
    sent = {"case_id": "7", "type": "note", "date": "2020", "metadata": {"ward": "B", "bed": "2"}}
    etag = put(client, corpus, "a.txt", HARMLESS, revision=1, **sent).document.etag
    assert client.update_document(corpus, "a.txt", case="8", date="", metadata={"ward": ""}, etag=etag)
    assert not client.update_document(corpus, "a.txt", case=" 8", document_type="note")
    with pytest.raises(Aborted):
        client.update_document(corpus, "a.txt", case="9", etag=etag)
    with pytest.raises(InvalidArgument, match="not a date"):
        client.update_document(corpus, "a.txt", date="2020-13")
    assert put(client, corpus, "a.txt", HARMLESS, case_id="8").outcome == UNCHANGED
    assert put(client, corpus, "a.txt", HARMLESS, **sent).outcome == UNCHANGED
    client.retry_document(corpus, "a.txt")
    stored = put(client, corpus, "a.txt", UNRECORDED, revision=2, **sent | {"type": "letter"}).document
    details = stored.details
    assert (details.case_id, details.type, details.date, details.metadata) == (
        "8",
        "letter",
        "",
        {"bed": "2"},
    )
    assert (stored.corrected, stored.sent_details.case_id) == (["case_id", "date", "metadata.ward"], "7")
    with pytest.raises(AlreadyExists, match="corrected by hand"):
        put(client, corpus, "a.txt", HARMLESS, case_id="another patient", replace=True)
    client.update_document(corpus, "a.txt", revert=True)
    assert [(case.case_id, case.date) for case in client.cases(corpus)] == [("7", "2020")]

    wrong = put(client, corpus, "feed", note("T02", HARMLESS)).document.document_id
    client.update_document(corpus, wrong, case="NORTH|2", document_type="letter")
    assert put(client, corpus, "feed", note("T08", UNRECORDED, edited="2026")).outcome == REPLACED
    moved = put(client, corpus, "feed", note("T08", HARMLESS, edited="2027", patient="2^^^NORTH^MR")).document
    assert (moved.document_id, moved.details.case_id, moved.details.type) == (wrong, "NORTH|2", "letter")
    put(client, corpus, "feed", note("T02", HARMLESS))
    assert cases_of(client, corpus) == {"a.txt": "7", wrong: "NORTH|2"}


def test_a_chain_of_merges_is_undone_in_any_order(client, corpus):
    for case in "abc":
        put(client, corpus, case, HARMLESS, case_id=case)
    client.update_case(corpus, "a", date="2019", fields={"site": "North", "sex": "F"})
    client.update_case(corpus, "b", fields={"site": "South"})
    with pytest.raises(FailedPrecondition, match="differ in: site"):
        client.merge_cases(corpus, "a", "b")
    client.merge_cases(corpus, "a", "b", force=True)
    whole = client.merge_cases(corpus, "b", "c")
    assert (whole.date, whole.fields, whole.document_count) == ("2019", {"site": "South", "sex": "F"}, 3)
    aliases = [(each.case_id, each.merged_into, each.conflicts) for each in whole.aliases]
    assert aliases == [("a", "b", {"site": "North"}), ("b", "c", {})]
    for case, into in (("c", "a"), ("a", "c")):
        with pytest.raises(FailedPrecondition, match="already"):
            client.merge_cases(corpus, case, into)
    assert list(client.cases(corpus)) == [client.case(corpus, "a")] == [whole]

    assert put(client, corpus, "late", HARMLESS, case_id="a").document.details.case_id == "c"
    assert {put(client, corpus, "a", HARMLESS, case_id=case).outcome for case in "ac"} == {UNCHANGED}
    assert client.documents_page(corpus, criteria=DocumentCriteria(case_id="A")).total_size == 4
    assert not client.update_case(corpus, "a", fields={"site": "North"})
    client.update_case(corpus, "a", fields={"arm": "1"})
    client.update_case(corpus, "c", fields={"sex": ""})
    assert client.case(corpus, "c").fields == {"site": "South", "arm": "1"}
    with pytest.raises(Aborted):
        client.undo_case_merge(corpus, "b", etag=whole.etag)

    client.undo_case_merge(corpus, "b")
    assert cases_of(client, corpus) == {"a": "b", "late": "b", "b": "b", "c": "c"}
    client.undo_case_merge(corpus, "a")
    assert cases_of(client, corpus) == {"a": "a", "late": "a", "b": "b", "c": "c"}
    fields = [each.fields for each in client.cases(corpus)]
    assert fields == [{"site": "North", "sex": "F", "arm": "1"}, {"site": "South"}, {}]
    client.merge_cases(corpus, "a", "c")
    receipt = client.delete_case(corpus, "a", force=True)
    assert (receipt.case_id, receipt.document_ids, receipt.alias_count) == ("c", ["a", "c", "late"], 1)
    assert [each.case_id for each in client.cases(corpus)] == ["b"]
    client.delete_corpus(corpus, force=True)


@only_on_sqlite
def test_messages_and_rows_obey_a_merge(client, corpus, tmp_path):
    def send(event, *lines, patient, **more):
        return put(client, corpus, "feed", note(event, *lines, patient=f"{patient}^^^NORTH^MR", **more))

    def rows(patient):
        table = write_files(tmp_path, {"t.csv": f"NOTE_ID,PAT_ID,NOTE_TEXT\nrow,{patient},{HARMLESS}\n"})
        (_, result), *_ = client.import_all(corpus, table / "t.csv")
        return result.outcome

    send("T02", HARMLESS, patient=1)
    send("T02", HARMLESS, patient=1, number="D2")
    send("T02", HARMLESS, patient=2, number="D3")
    rows("NORTH|1")
    put(client, corpus, "n.json", fhir(HARMLESS))
    with pytest.raises(AlreadyExists, match="another patient's"):
        send("T08", UNRECORDED, patient=2)
    client.merge_cases(corpus, "NORTH|1", "NORTH|2")
    client.merge_cases(corpus, "Patient/7", "NORTH|2")
    assert send("T08", UNRECORDED, patient=2).outcome == REPLACED
    assert send("T10", "Redone.", patient=2, number="D4", parent="D2").document.details.case_id == "NORTH|2"
    send("T02", HARMLESS, patient=1, number="D5")
    assert [rows(f"NORTH|{number}") for number in (1, 2, 1)] == [UNCHANGED, UPDATED, UPDATED]
    assert put(client, corpus, "n.json", fhir(UNRECORDED, docStatus="amended")).outcome == REPLACED
    case = client.case(corpus, "NORTH|1")
    assert (case.document_count, case.withdrawn_count, len(list(client.cases(corpus)))) == (6, 1, 1)
    client.undo_case_merge(corpus, "NORTH|1")
    back = [name[-3:] for name, case in cases_of(client, corpus).items() if case == "NORTH|1"]
    assert back == ["|D2", "|D5", "row"]
    assert send("T08", HARMLESS, patient=2, edited="2027").outcome == REPLACED


@only_on_sqlite
def test_the_commands_load_tables_and_report_the_rows_that_match_nothing(
    client, corpus, endpoint, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("SNOWSIFT_TOKEN", endpoint.token)
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        capsys.readouterr()
        group, command, *words = line.split()
        assert (
            app([group, command, corpus, *words, "--server", endpoint.address], standalone_mode=False) or 0
        ) == status
        return capsys.readouterr()

    for name in "ab":
        put(client, corpus, name, HARMLESS, case_id="0", type="note", date="2020")
    tables = {
        "d.csv": "\ufeffDocument;MRN;Type;Date\r\na;7.0;;25/03/2021\r\nb;8;(clear);\r\nz;9;;\r\n",
        "c.csv": "Patient ID,Date,Site\n7,01/02/2019,North\n8,,South\n9,13/01/2019,West\n,,East\n",
        "twice.csv": "case,site\n7,East\n7,West\n",
    }
    write_files(tmp_path, tables)
    told = run("document load d.csv", 1).err
    assert "d.csv line 4, z: There is no such document." in told and "2 updated, 0 unchanged, 1 not" in told
    details = [(d.details.case_id, d.details.type, d.details.date) for d in client.documents(corpus)]
    assert details == [("7", "note", "2021-03-25"), ("8", "", "2020")]
    write_files(tmp_path, {"listed.csv": run("document list --format csv").out})
    assert "0 updated, 2 unchanged" in run("document load listed.csv").err
    assert "c.csv line 5 has no id" in run("case load c.csv", 1).err
    with pytest.raises(InvalidArgument, match=r"line 2 and twice.csv line 3"):
        run("case load twice.csv")
    with pytest.raises(FailedPrecondition, match="--force"):
        run("case merge 7 8")
    run("case merge 7 8 --force")
    assert "0 updated, 2 unchanged" in run("case load c.csv", 1).err
    row = json.loads(run("case list --format jsonl").out)
    assert (row["date"], row["fields"], row["aliases"]) == ("2019-02-01", {"Site": "South"}, ["7"])
    run("case set 7 --date= --field arm=1")
    assert "Its first date is 2020." in run("case show 7").err
    run("document set b --field ward=B")
    listed = run("document list --case 7 --state READ --sort date --reverse --format jsonl").out
    assert [json.loads(line)["metadata"] for line in listed.splitlines()] == [{}, {"ward": "B"}]
    run("case unmerge 7")
    with pytest.raises(FailedPrecondition, match="Nothing was deleted"):
        run("case delete 7")
    assert json.loads(run("case delete 7 --force --format jsonl").out)["document_ids"] == ["a"]


def test_a_deleted_case_leaves_nothing_and_stays_deleted(tmp_path, request):
    folder = write_files(tmp_path / "in", {"a.txt": HARMLESS})
    inbox = Inbox(url=folder.as_uri(), outbox=(tmp_path / "out").as_uri(), corpora=["c"])
    embedded = Embedded(Settings(home=tmp_path / "home", inboxes={"ward": inbox}))
    request.addfinalizer(embedded.close)
    endpoint, secret = embedded.locate(), "There is no documentation of the zeppelin."
    client = Client(endpoint.address, token=endpoint.token, user="ada")
    request.addfinalizer(client.close)
    client.create_corpus("c")
    put(client, "c", "kept", HARMLESS, case_id="other")
    put(client, "c", "one", "An earlier dirigible.", case_id="old", revision=1, metadata={"ward": "Quagga"})
    put(client, "c", "one", f"{secret}\n\n{HARMLESS}", case_id="old", revision=2)
    put(client, "c", "two", UNRECORDED, revision=1)
    client.update_document("c", "two", case="gone", metadata={"ward": "Okapi"})
    for event in ("T02", "T11"):
        put(client, "c", "feed", note(event, "A withdrawn blimp."), case_id="gone")
    with pytest.raises(AlreadyExists):
        put(client, "c", "kept", UNRECORDED, case_id="old")
    client.update_case("c", "old", fields={"site": "Tapir"})
    client.merge_cases("c", "old", "gone")
    assert [each.case_ids for each in client.import_problems("c")] == [["gone"]]
    concept = new_concept(client, "c")
    assert client.case_results("c", "old") == [(concept, None, [])]
    review_all(client, concept, lambda text: "documentation" in text)
    client.promote(concept, client.train(concept).version)
    (result,), (other,) = client.case_results("c", "old"), client.case_results("c", "other")
    assert result.summary.status == STATUS_CONFIRMED and secret in [
        f.occurrence.text for f in result.passages
    ]
    assert (other.summary.status, other.passages) == (STATUS_NOTHING_FOUND, [])
    client.update_case("c", "gone", fields={"arm": "Dugong"})

    with pytest.raises(FailedPrecondition, match=r"3 documents \(1 withdrawn\) and 2 fields.*into it: old"):
        client.delete_case("c", "gone")
    receipt = client.delete_case("c", "gone", force=True)
    counts = receipt.document_count, receipt.revision_count, receipt.field_count, receipt.import_problem_count
    assert (receipt.creator, counts) == ("ada", (3, 4, 2, 1))
    assert client.wait(receipt.operation, type(receipt)) == receipt
    assert len(client.case_affected_models(receipt)) == 1 and not list(client.import_problems("c"))
    told = [
        each.case_id for each in client.finding_changes("c") if each.kind == FindingChange.KIND_CASE_DELETED
    ]
    assert told == ["old", "gone"]
    stored = b"".join(path.read_bytes() for path in (tmp_path / "home").rglob("*") if path.is_file())
    words = (b"zeppelin", b"dirigible", b"blimp", b"Quagga", b"Okapi", b"Tapir", b"Dugong", b"keeps bees")
    assert [word for word in words if word in stored] == [b"keeps bees"]
    with closing(sqlite3.connect(tmp_path / "home/snowsift.db")) as database:
        tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        rows = {name: str(database.execute(f'SELECT * FROM "{name}"').fetchall()) for name in tables}
    naming = {name for name in tables if "gone" in rows[name]}
    assert naming == {"access_log", "changes", "feed_entries", "jobs"}

    for name, options in (("one", {"case_id": "old"}), ("two", {}), ("new", {"case_id": "gone"})):
        with pytest.raises(AlreadyExists, match=r"case of .* was deleted"):
            put(client, "c", name, UNRECORDED, revision=9, **options)
    body = {"version": 1, "corpus": "c", "inbox": "ward", "path": "a.txt", "id": "late", "case": "old"}
    embedded.node._parts.intake.take("", body | {"revision": 1})
    idle(client, "c")
    assert "case of late was deleted" in next(client.parked_messages("c")).cause
    with pytest.raises(NotFound):
        client.case("c", "old")
    assert (
        put(client, "c", "new", HARMLESS, case_id="gone", replace=True).document.state == Document.STATE_READ
    )
    put(client, "c", "newer", HARMLESS, case_id="gone")
    assert not client.case("c", "gone").fields
