"""Intake messages that would take another document's place. They are handed in without a broker."""

from snowsift.client import Client
from snowsift.common.runtime.settings import Inbox, Settings
from snowsift.embedded import Embedded
from tests.support import HARMLESS, UNRECORDED, idle, put, write_files


def test_a_message_replaces_only_with_a_higher_revision(tmp_path, request):
    folder = write_files(tmp_path / "in", {"a.txt": UNRECORDED, "b.txt": HARMLESS})
    inbox = Inbox(url=folder.as_uri(), outbox=(tmp_path / "out").as_uri(), corpora=["c"])
    embedded = Embedded(Settings(home=tmp_path / "home", inboxes={"ward": inbox}))
    request.addfinalizer(embedded.close)
    endpoint = embedded.locate()

    def send(document_id, path, revision, case="7"):
        body = {"version": 1, "corpus": "c", "inbox": "ward", "path": path, "id": document_id, "case": case}
        embedded.node.desk.take("", body | {"revision": revision})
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
