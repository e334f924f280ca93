"""Old jobs, receipts and entries go, and nothing that stands or waits goes with them."""

import json
import time
from contextlib import closing
from types import SimpleNamespace

import pytest

from snowsift.client import Client, InvalidArgument, NotFound
from snowsift.dependencies import Dependencies
from snowsift.embedded import Embedded
from snowsift.inference.outbound import retention as feed_retention
from snowsift.runtime.settings import Inbox, Settings
from snowsift.runtime.storage import retention
from snowsift.v1.common_pb2 import OperationMetadata
from snowsift.v1.inference_pb2 import FindingChange
from tests import hl7v2
from tests.receiving import delivered
from tests.support import HARMLESS, UNRECORDED, eventually, idle, promoted_concept, put, write_files


def copy_of(changes):
    """What a follower holds after these changes."""
    held = {}
    for each in changes:
        if each.HasField("finding"):
            held[each.finding.finding_id] = each.kind != FindingChange.KIND_WITHDRAWN and each.finding
        elif each.kind == FindingChange.KIND_SCORED:
            held[each.document_id] = each.summary.status and each.summary
        elif each.kind in (FindingChange.KIND_CASE_MERGED, FindingChange.KIND_CASE_UNMERGED):
            held[each.case_id] = each.kind == FindingChange.KIND_CASE_MERGED and each.other_case_id
    return {key: value for key, value in held.items() if value}


def test_a_trimmed_feed_gives_all_that_stands_and_refuses_who_missed_something(
    client, corpus, settings, receiver, monkeypatch
):
    monkeypatch.setattr(feed_retention, "BATCH", 4)
    database = Dependencies.for_maintenance(settings).unmigrated
    promoted_concept(client, corpus)
    receiver.secret = client.create_subscription(corpus, "ehr", receiver.url, paused=True).secret
    for name in "abc":
        put(client, corpus, f"{name}.txt", UNRECORDED, case_id=name)
    put(client, corpus, "a.txt", HARMLESS, case_id="a", replace=True)
    client.delete_document(corpus, "b.txt")
    client.merge_cases(corpus, "c", "a")
    put(client, corpus, "d.txt", HARMLESS)
    whole = list(client.finding_changes(corpus))
    feed_retention.trim(database, time.time() + 1)
    assert list(client.finding_changes(corpus)) == whole
    client.update_subscription(corpus, "ehr", paused=False)
    delivered(client, corpus)
    feed_retention.trim(database, whole[0].create_time.seconds)
    assert len(receiver.changes) == len(whole) and list(client.finding_changes(corpus)) == whole

    feed_retention.trim(database, time.time() + 1)
    left = list(client.finding_changes(corpus))
    assert copy_of(left) == copy_of(whole) and len(left) == len(copy_of(whole)) < len(whole)
    for behind in whole[:-1]:
        for etag in ("", behind.etag):
            with pytest.raises(InvalidArgument, match=r"retention.*from cursor 0") as refusal:
                next(client.finding_changes(corpus, behind.cursor, etag))
            assert refusal.value.reason == "STALE_CURSOR"
    assert list(client.finding_changes(corpus, left[0].cursor, left[0].etag)) == left[1:]
    put(client, corpus, "e.txt", HARMLESS)
    for etag in ("", whole[-1].etag):
        assert [each.document_id for each in client.finding_changes(corpus, whole[-1].cursor, etag)] == [
            "e.txt"
        ]


def test_a_deleted_documents_verdict_leaves_the_feed(client, corpus, settings, monkeypatch):
    concept = promoted_concept(client, corpus)
    for name in ("a.txt", "b.txt"):
        put(client, corpus, name, UNRECORDED)
        client.verify_case(client.next_case(concept, document_id=name).question, "yes")
    client.delete_document(corpus, "a.txt")
    put(client, corpus, "c.txt", HARMLESS)
    list(client.finding_changes(corpus))
    parts = Dependencies.for_maintenance(settings)
    after_days(parts, 364, monkeypatch, "inference")
    assert "a.txt" in {each.document_id for each in client.finding_changes(corpus)}
    after_days(parts, 367, monkeypatch, "inference")
    left = list(client.finding_changes(corpus))
    assert "a.txt" not in {each.document_id for each in left}
    assert [each.document_id for each in left if each.kind == each.KIND_VERDICT_CHANGED] == ["b.txt"]


def days_later(days):
    return SimpleNamespace(time=lambda: time.time() + days * 24 * 3600)


def after_days(parts, days, monkeypatch, service="corpus"):
    with monkeypatch.context() as patch:
        patch.setattr(retention, "time", days_later(days))
        retention.apply(parts.database, parts.retentions(service))


def kinds(client, corpus):
    return sorted(
        OperationMetadata.FromString(each.metadata.value).kind for each in client.operations(corpus)
    )


def test_ended_jobs_go_but_for_deletions(client, corpus, settings, monkeypatch):
    parts = Dependencies.for_maintenance(settings)
    put(client, corpus, "a.txt", HARMLESS)
    (imported,) = client.operations(corpus)
    client.delete_document(corpus, "a.txt")
    after_days(parts, 89, monkeypatch)
    assert kinds(client, corpus) == ["delete", "import"]
    stalled = parts.runtime.jobs.submit("unpack", corpus, None)
    after_days(parts, 92, monkeypatch)
    assert kinds(client, corpus) == ["delete", "import", "unpack"]
    client.cancel(stalled.name)
    after_days(parts, 92, monkeypatch)
    assert kinds(client, corpus) == ["delete"] and list(client.access_log(corpus, action="delete"))
    with pytest.raises(NotFound, match="limited time"):
        client.poll(imported)


def test_a_replay_after_years_does_not_repeat_a_merge_that_was_undone(client, corpus, settings, monkeypatch):
    for case in "ab":
        put(client, corpus, f"{case}.txt", HARMLESS, case_id=case)
    client.start_merge(corpus, "a", "b", request_id="first")
    client.undo_case_merge(corpus, "a")
    after_days(Dependencies.for_maintenance(settings), 1000, monkeypatch)
    client.start_merge(corpus, "a", "b", request_id="first")
    assert [each.case_id for each in client.cases(corpus)] == ["a", "b"]


def test_imports_by_queue_are_logged_and_a_resend_is_harmless_after_its_receipt_has_gone(
    tmp_path, monkeypatch
):
    files = {"a.txt": UNRECORDED, "b.txt": HARMLESS, "m.hl7": hl7v2.note("T02", HARMLESS)}
    folder, out = write_files(tmp_path / "in", files), tmp_path / "out"
    inbox = Inbox(url=folder.as_uri(), outbox=out.as_uri(), corpora=["c"])
    settings = Settings(home=tmp_path / "home", inboxes={"ward": inbox}, keep_access_log_days=1000)
    first = [(f"d{number}", "a.txt", 1) for number in range(4)]
    later = [("d0", "b.txt", 2), ("m", "m.hl7", 1), ("lost", "no.txt", 1)]

    def send(messages):
        same = {"version": 1, "corpus": "c", "inbox": "ward"}
        bodies = [same | dict(zip(("id", "path", "revision"), each, strict=True)) for each in messages]
        parts.intake.take_all((f"M-{body['id']}", body, "") for body in bodies)
        idle(client, "c")

    def held():
        return {each.document_id: (each.revision, each.sha256) for each in client.documents("c")}

    with closing(Embedded(settings)) as store, Client(store.locate) as client:
        parts = store.node._parts
        send(first)
        send(later)
        send(first)
        entries = list(client.access_log("c", user="inbox ward", action="import"))
        assert sorted((*each.document_ids, each.outcome) for each in entries) == [
            ("NORTH/EHR|D1", "OK"),
            *((id_, "OK") for id_ in ("d0", "d0", "d1", "d2", "d3")),
            ("lost", "NOT_FOUND"),
            ("m", "OK"),
        ]
        assert {each.credential for each in entries} == {"queue"} and "message M-m" in {
            each.detail for each in entries
        }
        client.delete_document("c", "d1")
        before = held()

        after_days(parts, 364, monkeypatch)
        assert "intake" not in kinds(client, "c") and client.receipt("c", "d2").outcome
        assert [each.document_id for each in client.parked_messages()] == ["lost"]
        after_days(parts, 367, monkeypatch)
        assert kinds(client, "c") == ["delete"] and not list(client.parked_messages())
        with pytest.raises(NotFound):
            client.receipt("c", "d2")
        send(first)
        send([*later, ("d3", "b.txt", 1)])
        assert held() == before
        assert json.loads((out / "c/d2.1.json").read_text())["outcome"] == "OUTCOME_UNCHANGED"
        assert list(client.access_log("c", action="delete"))
        monkeypatch.setattr(retention, "SECONDS", 0.05)
        monkeypatch.setattr(retention, "time", days_later(1002))
        store.node.apply_retention()
        eventually(lambda: not list(client.access_log("c", action="delete")))
