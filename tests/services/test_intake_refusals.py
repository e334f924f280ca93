"""Intake messages that would take another document's place. They are handed in without a broker."""

import json

from snowsift.client import Client
from snowsift.embedded import Embedded
from snowsift.runtime.settings import Inbox, Settings
from tests.support import HARMLESS, UNRECORDED, idle, put, write_files


def test_a_message_replaces_only_with_a_higher_revision(tmp_path, request):
    folder = write_files(tmp_path / "in", {"a.txt": UNRECORDED, "b.txt": HARMLESS})
    inbox = Inbox(url=folder.as_uri(), outbox=(tmp_path / "out").as_uri(), corpora=["c"])
    embedded = Embedded(Settings(home=tmp_path / "home", inboxes={"ward": inbox}))
    request.addfinalizer(embedded.close)
    endpoint = embedded.locate()

    def send(document_id, path, revision, case="7"):
        body = {"version": 1, "corpus": "c", "inbox": "ward", "path": path, "id": document_id, "case": case}
        embedded.node._parts.intake.take("", body | {"revision": revision})
        idle(client, "c")
        parked = [each.cause for each in client.parked_messages("c") if each.document_id == document_id]
        return client.read_document("c", document_id).text, parked

    with Client(endpoint.address, token=endpoint.token) as client:
        assert send("x", "a.txt", 1) == send("x", "a.txt", 1) == (UNRECORDED, [])
        text, (cause,) = send("x", "b.txt", 1)
        assert text == UNRECORDED and "Revision 1 of x was accepted with another file" in cause
        assert send("x", "b.txt", 2)[0] == HARMLESS

        put(client, "c", "y", UNRECORDED, case_id="8")
        text, (cause,) = send("y", "b.txt", 1)
        assert text == UNRECORDED and "another document y" in cause


def test_a_message_goes_by_the_present_names_of_corpora(tmp_path, request):
    folder = write_files(tmp_path / "in", {"a.txt": UNRECORDED})
    inbox = Inbox(url=folder.as_uri(), outbox=(tmp_path / "out").as_uri(), corpora=["c", "d", "D", "c~1"])
    embedded = Embedded(Settings(home=tmp_path / "home", inboxes={"ward": inbox}))
    request.addfinalizer(embedded.close)
    endpoint = embedded.locate()

    def send(corpus, document_id):
        body = {"version": 1, "corpus": corpus, "inbox": "ward", "path": "a.txt", "revision": 1}
        embedded.node._parts.intake.take("", body | {"id": document_id})
        for each in client.corpora():
            idle(client, each.name)

    def held(corpus):
        return [each.document_id for each in client.documents(corpus)]

    with Client(endpoint.address, token=endpoint.token) as client:
        send("c", "first")
        client.rename_corpus("c", "d")
        for corpus, document_id in (("d", "second"), ("c~1", "third"), ("c", "apart"), ("D", "by case")):
            send(corpus, document_id)
        assert (held("d"), held("c")) == (["first", "second", "third"], ["apart"])
        receipt = json.loads((tmp_path / "out/d/second.1.json").read_text())
        assert receipt["name"] == "corpora/d/documents/second"

        client.delete_corpus("d", force=True)
        send("c~1", "late")
        assert [(each.document_id, each.cause) for each in client.parked_messages("-")] == [
            ("by case", "A corpus named d already exists. Two names cannot differ only by case."),
            ("late", "There is no corpus c~1."),
        ]
        assert [each.name for each in client.corpora()] == ["corpora/c"]
