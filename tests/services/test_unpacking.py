"""The server unpacks archives and tables itself, for callers of gRPC and for the intake queue."""

import json
from unittest.mock import Mock

import pytest

from snowsift.client import AlreadyExists, Client, InvalidArgument, TableOptions
from snowsift.corpus import problems
from snowsift.corpus.imports import bundles
from snowsift.embedded import Embedded
from snowsift.errors import Internal
from snowsift.runtime.settings import Inbox, Settings
from snowsift.v1.corpus_pb2 import DocumentDetails, ImportDocumentRequest, ImportProblem, TableColumns
from snowsift.v1.corpus_pb2 import ImportDocumentResponse as Response
from tests.office import separated, zipped
from tests.support import HARMLESS, UNRECORDED, idle, only_on_sqlite, put, write_files

FRENCH = "Le café était froid."


def stored(client, corpus):
    return {
        each.document_id: (
            each.details.case_id,
            each.error or client.read_document(corpus, each.document_id).text,
        )
        for each in client.documents(corpus)
    }


@pytest.fixture
def send(client, corpus):
    def send(name, data, unpack=None, **fields):
        request = ImportDocumentRequest(
            parent=corpus, document_id=name, chunk=data, size_bytes=len(data), **fields
        )
        request.unpack.CopyFrom(unpack or TableColumns())
        return client.wait(client._corpus.ImportDocument(iter([request])), Response)

    return send


def test_an_archive_gives_what_the_client_would_send(client, corpus, send, tmp_path):
    table = separated([["id", "Befund", "case"], ["n1", FRENCH, "8"]]).encode("cp1252")
    data = zipped({"a.txt": FRENCH.encode("cp1252"), "in/b.txt": HARMLESS, "notes.csv": table})
    options = {"encoding": "windows-1252", "details": DocumentDetails(case_id="7")}
    first = send("all.zip", data, TableColumns(text_column="befund"), **options)
    assert (first.outcome, first.counts) == (Response.OUTCOME_ADDED, {"added": 3})
    assert stored(client, corpus) == {
        "all.zip/a.txt": ("7", FRENCH),
        "all.zip/in/b.txt": ("7", HARMLESS),
        "n1": ("8", FRENCH),
    }
    path = write_files(tmp_path, {"all.zip": data}) / "all.zip"
    again = client.import_all(corpus, path, TableOptions(text_column="befund", encoding="cp1252"))
    assert [result.outcome for _, result in again] == [Response.OUTCOME_UNCHANGED] * 3


@only_on_sqlite
def test_a_bad_member_fails_the_operation_and_stops_no_other(client, corpus, send):
    with pytest.raises(InvalidArgument, match=r"1 added, .* 1 refused, 1 unreadable") as failure:
        send("all.zip", zipped({"a.txt": HARMLESS, "b.pdf": b"", "c.zip": b"PK\3\4"}))
    assert failure.value.reason == "PARTLY_IMPORTED"
    assert stored(client, corpus) == {
        "all.zip/a.txt": ("", HARMLESS),
        "all.zip/b.pdf": ("", "The file is empty."),
    }
    assert "all.zip/c.zip: The archive is truncated" in next(client.import_problems(corpus)).cause
    assert send("all.zip", zipped({"a.txt": HARMLESS})).counts == {"unchanged": 1}
    assert list(client.import_problems(corpus)) == []


@only_on_sqlite
def test_a_tables_revision_does_not_replace_the_rows_of_another_table(client, corpus, send):
    send("jan.csv", separated([["id", "text"], ["1", HARMLESS]]).encode(), sender_revision=1)
    february = separated([["id", "text"], ["1", UNRECORDED]]).encode()
    with pytest.raises(InvalidArgument, match="1 refused"):
        send("feb.csv", february, sender_revision=2)
    assert stored(client, corpus) == {"1": ("", HARMLESS)}
    assert send("feb.csv", february, replace=True).counts == {"replaced": 1}


@only_on_sqlite
def test_the_original_keeps_its_bytes_and_its_encoding(client, corpus, tmp_path):
    folder = write_files(tmp_path, {"a.txt": FRENCH, "b.txt": FRENCH.encode("cp1252"), "c.txt": HARMLESS})

    def send(name, **options):
        return client.wait(client.start_import(corpus, folder / name, **options), Response).outcome

    assert {send("a.txt"), send("b.txt"), send("c.txt")} == {Response.OUTCOME_ADDED}
    again = {send(name, encoding="latin1") for name in ("a.txt", "b.txt", "c.txt")}
    assert again == {Response.OUTCOME_UNCHANGED}
    with pytest.raises(AlreadyExists, match="another encoding"):
        send("b.txt", encoding="windows-1251")
    assert [text for _, text in stored(client, corpus).values()] == [FRENCH, FRENCH, HARMLESS]
    assert send("b.txt", encoding="windows-1251", replace=True) == Response.OUTCOME_REPLACED
    assert stored(client, corpus)["b.txt"][1] == FRENCH.encode("cp1252").decode("cp1251")


def test_the_queue_takes_an_archive_and_refuses_another_under_its_revision(tmp_path, request):
    archives = {"1.zip": zipped({"a.txt": HARMLESS}), "2.zip": zipped({"a.txt": UNRECORDED})}
    inbox = Inbox(
        url=write_files(tmp_path / "in", archives).as_uri(), outbox=(tmp_path / "out").as_uri(), corpora=["c"]
    )
    embedded = Embedded(Settings(home=tmp_path / "home", inboxes={"ward": inbox}))
    request.addfinalizer(embedded.close)
    endpoint = embedded.locate()

    def send(path, revision):
        body = {"version": 1, "corpus": "c", "inbox": "ward", "id": "x", "case": "7", "unpack": {}}
        embedded.node._parts.intake.take("", body | {"path": path, "revision": revision})
        idle(client, "c")
        receipt = json.loads((tmp_path / f"out/c/x.{revision}.json").read_text())
        return receipt["state"], receipt.get("outcome"), stored(client, "c")

    with Client(endpoint.address, token=endpoint.token) as client:
        first = ("STATE_IMPORTED", "OUTCOME_ADDED", {"x/a.txt": ("7", HARMLESS)})
        assert send("1.zip", 1) == send("1.zip", 1) == first and not list(client.parked_messages("c"))
        assert send("2.zip", 1) == first
        assert "accepted with another file" in next(client.parked_messages("c")).cause
        assert send("2.zip", 2) == ("STATE_FAILED", None, first[2])
        assert "The id x/a.txt is taken" in next(client.import_problems("c")).cause


@only_on_sqlite
def test_a_new_revision_of_an_archive_undoes_no_deletion_and_no_better_copy(client, corpus, send):
    members = {"a.txt": HARMLESS, "b.txt": HARMLESS}
    send("x.zip", zipped(members), sender_revision=1)
    client.delete_document(corpus, "x.zip/a.txt")
    put(client, corpus, "x.zip/b.txt", UNRECORDED, replace=True)
    with pytest.raises(InvalidArgument, match=r"1 added, .*not taken: x\.zip/a\.txt"):
        send("x.zip", zipped(members | {"c.txt": HARMLESS}), sender_revision=2)
    assert stored(client, corpus) == {"x.zip/b.txt": ("", UNRECORDED), "x.zip/c.txt": ("", HARMLESS)}


@only_on_sqlite
def test_a_file_that_is_refused_whole_or_cut_off_is_listed(client, corpus, send, monkeypatch):
    with pytest.raises(InvalidArgument):
        send("list.csv", b"file,case\na.pdf,7\n")
    monkeypatch.setattr(bundles.batches, "import_new", Mock(side_effect=Internal("The process died.")))
    with pytest.raises(Internal):
        send("x.zip", zipped({"a.txt": HARMLESS}))
    monkeypatch.setattr(problems, "SILENT_SECONDS", -1)
    assert {(each.source, each.state) for each in client.import_problems(corpus)} == {
        ("list.csv", ImportProblem.STATE_REFUSED),
        ("x.zip", ImportProblem.STATE_CUT_OFF),
    }


@only_on_sqlite
@pytest.mark.parametrize(
    ("name", "start"), [("a.html", '<?xml version="1.0"?><html><p>'), ("a.txt", "It said <?xml here. ")]
)
def test_a_named_encoding_holds_wherever_a_file_declares_none(client, corpus, tmp_path, name, start):
    path = write_files(tmp_path, {name: (start + FRENCH).encode("cp1252")}) / name
    started = client.start_import(corpus, path, encoding="windows-1252")
    with pytest.raises(AlreadyExists, match="another encoding"):
        client.start_import(corpus, path, encoding="windows-1251")
    client.wait(started, Response)
    assert stored(client, corpus)[name][1].endswith(FRENCH)
