"""Small texts that are imported together."""

import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest

from snowsift.client import Client, unpack
from snowsift.corpus.imports import batches
from snowsift.corpus_access.shards import document_folder
from snowsift.embedded import Embedded
from snowsift.errors import InvalidArgument, Unavailable
from snowsift.inventory import orphans
from snowsift.runtime.rpc import statuses
from snowsift.runtime.settings import Inbox, Settings
from snowsift.runtime.storage.blobs import Blobs
from snowsift.runtime.storage.database import Database
from snowsift.v1.corpus_pb2 import BatchImportDocumentsRequest, ImportDocumentRequest, ImportDocumentResponse
from snowsift.v1.inference_pb2 import FindingChange
from tests.support import HARMLESS, UNRECORDED, idle, only_on_sqlite, put, trained_concept, write_files

FILES = {
    "note.txt": f"HISTORY:\n\n{UNRECORDED}  Again:\u00a0none.\n\n{UNRECORDED}",
    "page.html": f"<html><body><h1>Plan</h1><p>{HARMLESS}</p></body></html>",
    "scraps.txt": "\u00e9.",
}


def request(document_id, text, **fields):
    content = text if isinstance(text, bytes) else text.encode()
    fields = {
        "request_id": uuid.uuid4().hex,
        "size_bytes": len(content),
        "details": {"case_id": "7"},
    } | fields
    return ImportDocumentRequest(document_id=document_id, chunk=content, **fields)


def send(client, corpus, *requests):
    """Each file's outcome, or the reason of its error."""
    batch = BatchImportDocumentsRequest(parent=corpus, requests=requests, wait={"seconds": 20})

    def outcome(result):
        if result.HasField("refusal"):
            return statuses.from_status(result.refusal).reason
        try:
            return ImportDocumentResponse.Outcome.Name(
                client.wait(result.operation, ImportDocumentResponse).outcome
            )
        except InvalidArgument:
            return "UNREADABLE"

    return [
        outcome(each).removeprefix("OUTCOME_") for each in client._corpus.BatchImportDocuments(batch).results
    ]


def stores(settings):
    database = Database(settings.database_url or f"sqlite:///{settings.home}/snowsift.db")
    return database, Blobs(settings.blob_url or (settings.home / "blobs").as_uri())


def test_a_batch_stores_what_single_imports_store(client, corpus, settings):
    alone, (_, blobs) = client.create_corpus(f"c{uuid.uuid4().hex[:12]}"), stores(settings)
    for name, text in FILES.items():
        put(client, alone, name, text, case_id="7")
    assert send(client, corpus, *(request(*each) for each in FILES.items())) == ["ADDED"] * 3

    def stored(own, name):
        document, read = client.document(own, name), client.read_document(own, name)
        for field in ("name", "etag", "update_time"):
            document.ClearField(field)
        for sentence in read.sentences:
            sentence.ClearField("document")
        return document, read, blobs.get_each(sorted(blobs.keys(document_folder(own, name))))

    assert all(stored(corpus, name) == stored(alone, name) for name in FILES)
    assert all("_" in key for name in FILES for key in blobs.keys(f"{document_folder(corpus, name)}/shards"))
    assert [hit.occurrence.document_id for hit in client.search(corpus, "keeps bees")] == ["page.html"]
    client.delete_document(corpus, "note.txt")
    assert not blobs.keys(document_folder(corpus, "note.txt"))


def test_each_file_has_its_own_result_and_a_repeat_changes_nothing(client, corpus):
    for name in ("same", "other", "gone"):
        put(client, corpus, name, HARMLESS, case_id="7")
    put(client, corpus, "of a deleted case", HARMLESS, case_id="8")
    put(client, corpus, "of an alias", HARMLESS, case_id="9")
    client.delete_document(corpus, "gone")
    client.delete_case(corpus, "8", force=True)
    client.merge_cases(corpus, "9", "7")
    cases = [
        (request("new", HARMLESS, details={"case_id": "9"}), "ADDED"),
        (request("new", UNRECORDED), "DOCUMENT_EXISTS"),
        (request("same", HARMLESS), "UNCHANGED"),
        (request("other", UNRECORDED, replace=True), "REPLACED"),
        (request("gone", HARMLESS), "DOCUMENT_DELETED"),
        (request("late", HARMLESS, details={"case_id": "8"}), "DOCUMENT_DELETED"),
        (request("cut.pdf", b"%PDF-1.4 cut"), "UNREADABLE"),
        (request("data.txt", b"\0\1\2\3" * 20), "UNREADABLE"),
        (request("short", HARMLESS, size_bytes=3), "INVALID_ARGUMENT"),
        (request("", HARMLESS), "INVALID_ARGUMENT"),
        (request("last", UNRECORDED), "ADDED"),
    ]
    requests, expected = zip(*cases, strict=True)
    assert send(client, corpus, *requests) == send(client, corpus, *requests) == list(expected)
    new = client.document(corpus, "new")
    assert (new.details.case_id, new.sent_details.case_id, new.revision) == ("7", "9", 1)
    with pytest.raises(InvalidArgument, match="its own corpus"):
        send(client, corpus, request("a", HARMLESS, parent="corpora/other"))


def test_two_people_who_send_the_same_ids_at_once_store_each_once(connect, corpus, settings):
    def import_as(user):
        return send(connect(user), corpus, *(request(f"{n}", f"{user} saw patient {n}.") for n in range(30)))

    with ThreadPoolExecutor(2) as people:
        outcomes = list(people.map(import_as, ["first", "second"]))
    assert {frozenset(pair) for pair in zip(*outcomes, strict=True)} == {
        frozenset(["ADDED", "DOCUMENT_EXISTS"])
    }
    _, blobs = stores(settings)
    assert all(len(blobs.keys(document_folder(corpus, f"{n}"))) == 2 for n in range(30))


@only_on_sqlite
def test_files_are_kept_through_an_outage_and_a_crash_leaves_only_known_orphans(
    client, corpus, settings, monkeypatch
):
    with monkeypatch.context() as outage:
        outage.setattr(batches, "_read", Mock(side_effect=Unavailable("The ocr service is down.")))
        assert send(client, corpus, request("a", HARMLESS)) == ["ADDED"]
    monkeypatch.setattr(batches, "_insert", Mock(side_effect=Unavailable("The database is down.")))
    with pytest.raises(Unavailable):
        send(client, corpus, request("b", HARMLESS))
    database, blobs = stores(settings)
    left = blobs.keys(document_folder(corpus, "b"))
    with database.snapshot() as connection:
        assert not orphans.unknown_shards(connection, left)
        assert len(left) == 2 and orphans._orphans(connection, left) == left


def test_every_promoted_concept_scores_a_batch_as_it_scores_a_text(client, corpus, tmp_path):
    first = trained_concept(client, corpus, budget=20)
    second = client.create_concept(corpus, "second", "A copy.", ["bees"]).name
    client.import_model(second, client.export_model(first))
    put(client, corpus, "rule.txt", rule := "7. There is no documentation of the dose that the law requires.")
    client.answer(second, client.read_document(corpus, "rule.txt").sentences[0], False)
    for concept in (first, second):
        client.promote(concept)
    idle(client, corpus)
    put(client, corpus, "warm.txt", HARMLESS)
    texts = {"a": f"{UNRECORDED} {HARMLESS}", "b": rule.replace("7.", "22."), "c": "It rained."}
    table = "id,text\n" + "".join(f"{id_},{text}\n" for id_, text in texts.items())
    sources = unpack(write_files(tmp_path, {"t.csv": table}) / "t.csv")
    ids = [
        client.wait(each, ImportDocumentResponse).document.document_id
        for each in client.start_sources(corpus, sources)
    ]
    said = {
        (each.concept, each.document_id): each.summary
        for each in client.finding_changes(corpus)
        if each.kind == FindingChange.KIND_SCORED and each.cause == FindingChange.CAUSE_IMPORT
    }
    for concept in (first, second):
        for id_, text in zip(ids, texts.values(), strict=True):
            alone = client.predict(concept, [text])[0].summary
            assert (said[concept, id_].status, said[concept, id_].probability) == (
                alone.status,
                alone.probability,
            )
    assert said[first, ids[1]].finding_count > said[second, ids[1]].finding_count == 0


def test_intake_messages_share_a_job_and_each_gets_its_receipt_or_refusal(tmp_path, request):
    texts = {f"{n}.txt": f"Visit {n} was short." for n in range(6)} | {"long.txt": f"{HARMLESS}\n" * 2000}
    inbox = Inbox(
        url=write_files(tmp_path / "in", texts).as_uri(), outbox=(tmp_path / "out").as_uri(), corpora=["c"]
    )
    embedded = Embedded(Settings(home=tmp_path / "home", inboxes={"ward": inbox}))
    request.addfinalizer(embedded.close)
    endpoint = embedded.locate()
    common = {"version": 1, "corpus": "c", "inbox": "ward", "revision": 1}
    bodies = [common | {"path": name, "id": name[:-4]} for name in [*texts, "0.txt", "absent.txt"]]
    with Client(endpoint.address, token=endpoint.token) as client:
        for _ in ("sent", "sent again"):
            embedded.node._parts.intake.take_all([("", body, "") for body in bodies])
            idle(client, "c")
            receipts = [json.loads(path.read_text()) for path in (tmp_path / "out/c").iterdir()]
            assert [(each["state"], each["outcome"]) for each in receipts] == [
                ("STATE_IMPORTED", "OUTCOME_ADDED")
            ] * 7
            assert [each.document_id for each in client.parked_messages("c")] == ["absent"]
        assert {each.updater for each in client.documents("c")} == {"inbox ward"}
    assert len(list((tmp_path / "home").glob("blobs/corpora/*/documents/*/shards/*_*"))) == 6
