"""A subscription posts the feed in order and at least once, and only where it may."""

import json
import ssl
import threading
import time
from contextlib import closing

import pytest
import sqlalchemy as sa
from standardwebhooks.webhooks import Webhook, WebhookVerificationError

from snowsift import names
from snowsift.cli.main import app as commands
from snowsift.client import (
    Aborted,
    AlreadyExists,
    Client,
    FailedPrecondition,
    InvalidArgument,
    NotFound,
    Unavailable,
)
from snowsift.dependencies import Dependencies
from snowsift.embedded import Embedded
from snowsift.inference.outbound import delivery, orm, posting
from snowsift.inference.outbound.metrics import SubscriptionMetrics
from snowsift.runtime.settings import Settings
from snowsift.upkeep import backups, doctor, secrets
from snowsift.v1.subscription_pb2 import Subscription
from tests.receiving import Receiver, delivered
from tests.support import HARMLESS, UNRECORDED, eventually, only_on_sqlite, promoted_concept, put


@pytest.fixture
def concept(client, corpus):
    return promoted_concept(client, corpus)


def subscribe(client, corpus, receiver, **options):
    receiver.secret = client.create_subscription(corpus, "ehr", f"{receiver.url}/in?key=1", **options).secret


def failing(client, corpus, words):
    return eventually(lambda: words in (now := client.subscription(corpus, "ehr")).last_error and now)


def cursors(client, corpus):
    return [str(each.cursor) for each in client.finding_changes(corpus)]


@only_on_sqlite
def test_the_feed_is_posted_signed_with_details_and_without_passages(client, corpus, concept, receiver):
    subscribe(client, corpus, receiver, authorization="Bearer abc")
    details = {"case_id": "7", "type": "letter", "date": "2026-03", "metadata": {"encounter": "V77"}}
    put(client, corpus, "a.txt", f"FINDINGS:\n\n{UNRECORDED}", **details)
    shown = delivered(client, corpus)
    assert [each["cursor"] for each in receiver.changes] == cursors(client, corpus)
    assert [body["reset"] for body in receiver.bodies] == [True] + [False] * (len(receiver.bodies) - 1)
    added, scored = receiver.changes[-2:]
    assert (added["kind"], added["concept"], added["details"]) == ("KIND_ADDED", concept, details)
    assert added["finding"]["occurrence"]["page"] == 1 and scored["details"] == details
    *_, finding = client.findings(concept, document_id="a.txt")
    words = ("blood pressure", finding.occurrence.section, finding.occurrence.sentence_id)
    assert not any(word.encode() in each.body for word in words for each in receiver.requests)
    assert {(each.path, each.headers["Authorization"]) for each in receiver.requests} == {
        ("/in?key=1", "Bearer abc")
    }
    assert (shown.state, shown.secret, shown.authorization) == (Subscription.STATE_ACTIVE, "", "")
    entry = next(client.access_log(corpus, user="subscription ehr", document_id="a.txt"))
    assert (entry.action, entry.detail) == ("export", receiver.url)
    assert next(client.access_log(corpus, action="manage")).detail == f"ehr {receiver.url}"

    # Nobody reads the feed, and yet an answer and a correction are posted.
    client.answer(concept, finding.occurrence, "no")
    eventually(lambda: any(each["cause"] == "CAUSE_ANSWER" for each in receiver.changes))
    put(client, corpus, "a.txt", f"FINDINGS:\n\n{UNRECORDED}", replace=True, **details | {"date": "2025"})
    delivered(client, corpus)
    last = receiver.changes[-1]
    assert (last["kind"], last["details"]["date"]) == ("KIND_DOCUMENT_UPDATED", "2025")

    old, new = receiver.secret, client.rotate_subscription_secret(corpus, "ehr").secret
    renamed = client.rename_corpus(corpus, f"{names.last(corpus)}-2").name
    put(client, renamed, "b.txt", HARMLESS)
    delivered(client, renamed)
    request = receiver.requests[-1]
    for secret in (old, new):
        assert Webhook(secret).verify(request.body, request.headers)["name"] == f"{renamed}/subscriptions/ehr"
    with pytest.raises(WebhookVerificationError):
        Webhook(new).verify(request.body.replace(b"b.txt", b"c.txt"), request.headers)


@only_on_sqlite
def test_a_status_is_taken_back_under_the_name_that_it_came_with(client, corpus, concept, receiver):
    def statuses():
        delivered(client, corpus)
        scored = (each for each in receiver.changes if each["kind"] == "KIND_SCORED")
        held = {(each["permanent_name"], each["document_id"]): each["summary"]["status"] for each in scored}
        return {key for key, status in held.items() if status != "STATUS_UNSPECIFIED"}

    subscribe(client, corpus, receiver)
    put(client, corpus, "a.txt", UNRECORDED)
    own = client.concept(concept).permanent_name, "a.txt"
    assert own in statuses()
    renamed = client.rename_concept(concept, "missing").name
    client.delete_document(corpus, "a.txt")
    assert own not in statuses() != set()
    client.delete_concept(renamed, force=True)
    assert not statuses()


@only_on_sqlite
def test_failures_show_and_lose_nothing_and_what_is_deleted_meanwhile_is_not_sent(
    client, corpus, concept, receiver, settings
):
    receiver.answer = lambda body: (503, {"Retry-After": "600"})
    subscribe(client, corpus, receiver, include_passages=True)
    failing(client, corpus, "503")
    put(client, corpus, "a.txt", UNRECORDED.replace("blood pressure", "toenails"), case_id="MRN-9")
    assert "toenails" in str(list(client.finding_changes(corpus)))
    client.delete_document(corpus, "a.txt")
    shown = client.subscription(corpus, "ehr")
    assert (shown.state, shown.last_error) == (
        Subscription.STATE_FAILING,
        "The receiver answered 503 Service Unavailable.",
    )
    assert shown.pending_count == len(cursors(client, corpus)) and shown.oldest_pending_time.seconds
    assert shown.retry_time.seconds - shown.last_error_time.seconds >= 599 and len(receiver.requests) == 1
    metrics = SubscriptionMetrics(Dependencies.for_maintenance(settings).unmigrated).collect()
    lag, failures = (each.samples[0].value for each in metrics)
    assert lag > 0 and failures == 1
    _, faults = doctor._subscriptions(Dependencies.for_maintenance(settings))
    assert [each.found for each in faults] == [f"{shown.name} fails: {shown.last_error}"]

    answers = iter([None, (500, {})])
    receiver.answer = lambda body: next(answers, (200, {}))
    client.update_subscription(corpus, "ehr", paused=False)
    shown = delivered(client, corpus)
    assert (shown.state, shown.failure_count, shown.last_error[-26:]) == (
        Subscription.STATE_ACTIVE,
        0,
        "500 Internal Server Error.",
    )
    _, *repeats = receiver.requests
    assert len(repeats) == 3 and len({(each.headers["webhook-id"], each.body) for each in repeats}) == 1
    assert [each["cursor"] for each in receiver.bodies[-1]["changes"]] == cursors(client, corpus)
    assert UNRECORDED.encode() in repeats[0].body and b"toenails" not in repeats[0].body
    assert b"MRN-9" not in repeats[0].body

    receiver.answer = lambda body: (413 if len(json.loads(body)["changes"]) > 2 else 200, {})
    receiver.requests.clear()
    client.restart_subscription(corpus, "ehr")
    delivered(client, corpus)
    assert [each["cursor"] for each in receiver.changes] == cursors(client, corpus) and receiver.bodies[0][
        "reset"
    ]

    receiver.answer = lambda body: (410, {})
    put(client, corpus, "b.txt", HARMLESS)
    assert failing(client, corpus, "410 Gone").state == Subscription.STATE_PAUSED
    client.delete_corpus(corpus, force=True)
    assert list(client.subscriptions(client.create_corpus(names.last(corpus)))) == []
    assert (
        SubscriptionMetrics(Dependencies.for_maintenance(settings).unmigrated).collect()[1].samples[0].value
        == 0
    )


def test_replicas_post_one_request_at_a_time_and_take_over_from_one_that_died(
    client, corpus, concept, receiver, settings, endpoint, monkeypatch
):
    monkeypatch.setattr(delivery, "CHANGES_AT_ONCE", 1)
    for number in range(3):
        put(client, corpus, f"{number}.txt", UNRECORDED)
    parts = Dependencies.for_maintenance(
        settings.model_copy(update={"server": endpoint.address, "token": endpoint.token})
    )
    stopping = threading.Event()
    replicas = [
        delivery.Deliveries(
            parts.runtime, parts.scoring, parts.access_log, settings.subscription_hosts, stopping
        )
        for _ in range(3)
    ]

    def answer(body):
        for replica in replicas:
            replica.dispatch()
        return 200, {}

    receiver.answer = answer
    subscribe(client, corpus, receiver, paused=True)
    parts.database.execute(sa.update(orm.Subscription).values(holder="dead", lease_end=time.time() + 600))
    client.update_subscription(corpus, "ehr", paused=False)
    answer(b"")
    assert not any(replica._busy for replica in replicas) and not receiver.requests
    parts.database.execute(sa.update(orm.Subscription).values(lease_end=time.time()))
    eventually(lambda: answer(b"") and not client.subscription(corpus, "ehr").pending_count)
    stopping.set()
    eventually(lambda: not any(replica._busy for replica in replicas))
    parts.peers.close()
    assert [each["cursor"] for each in receiver.changes] == cursors(client, corpus)


@only_on_sqlite
def test_nothing_goes_to_a_host_that_is_not_allowed(client, corpus, concept, receiver, settings, monkeypatch):
    assert Settings().subscription_hosts == []
    with closing(Receiver()) as other:
        for url in (
            other.url,
            receiver.url.replace("http:", "https:"),
            receiver.url.replace("127.0.0.1", "localhost"),
        ):
            with pytest.raises(FailedPrecondition, match="SNOWSIFT_SUBSCRIPTION_HOSTS"):
                client.create_subscription(corpus, "ehr", url, paused=True)
        odd = (
            "",
            "ehr",
            "file:///a",
            f"{receiver.url}@{other.url[7:]}",
            f"{receiver.url}/a b",
            f"{receiver.url}/\r\n",
            f"{receiver.url}99",
            "http://[",
        )
        for url in odd:
            with pytest.raises(InvalidArgument, match="The URL"):
                client.create_subscription(corpus, "ehr", url, paused=True)
        with pytest.raises(InvalidArgument, match="cannot start from now"):
            client.create_subscription(corpus, "ehr", receiver.url, payload="fhir", from_now=True)
        with pytest.raises(InvalidArgument, match="one line"):
            client.create_subscription(corpus, "ehr", receiver.url, authorization="a\r\nHost: b")

        for variable in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(variable, other.url)
        for variable in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(variable, raising=False)
        receiver.answer = lambda body: (307, {"Location": other.url})
        subscribe(client, corpus, receiver, authorization="Bearer abc")
        stale = failing(client, corpus, "No redirect is followed")
        with pytest.raises(AlreadyExists):
            subscribe(client, corpus, receiver)
        with pytest.raises(FailedPrecondition):
            client.update_subscription(corpus, "ehr", url=other.url)

        settings.subscription_hosts[:] = [other.url]
        assert failing(client, corpus, "may not post").cursor == 0 and not other.requests
        client.update_subscription(corpus, "ehr", url=other.url)
        delivered(client, corpus)
        assert "Authorization" not in other.requests[0].headers
        settings.subscription_hosts[:] = [receiver.url]
    with pytest.raises(Aborted):
        client.delete_subscription(corpus, "ehr", etag=stale.etag)
    client.delete_subscription(corpus, "ehr")
    with pytest.raises(NotFound):
        client.subscription(corpus, "ehr")


@pytest.mark.parametrize(
    "host", ["*", "ehr.example/in", "http://ehr.example", "ann:pw@ehr.example", "ehr.example:x"]
)
def test_the_setting_takes_only_hosts(host, monkeypatch):
    monkeypatch.setenv("SNOWSIFT_SUBSCRIPTION_HOSTS", '["EHR.example:443", "http://[::1]:81/"]')
    assert Settings.load().subscription_hosts == ["https://ehr.example", "http://[::1]:81"]
    monkeypatch.setenv("SNOWSIFT_SUBSCRIPTION_HOSTS", json.dumps([host]))
    with pytest.raises(InvalidArgument, match=r"SNOWSIFT_SUBSCRIPTION_HOSTS: (Each|Beyond)"):
        Settings.load()


def test_a_certificate_is_checked_and_a_silent_receiver_is_given_up(tmp_path, monkeypatch):
    secrets.write(tmp_path / "secrets", ["127.0.0.1"], 1)
    folder, context = tmp_path / "secrets" / secrets.PUBLIC, ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "tls.crt", folder / "tls.key")
    with closing(Receiver(context)) as server:

        def post():
            posting.post(server.url, [server.url], {}, b"{}", lambda: None)

        with pytest.raises(Unavailable, match=r"not trusted.*SSL_CERT_FILE"):
            post()
        monkeypatch.setenv("SSL_CERT_FILE", str(folder / "ca.crt"))
        post()
        assert len(server.requests) == 1
        given_up = threading.Event()
        server.answer = lambda body: given_up.wait() and None
        monkeypatch.setattr(posting, "SECONDS", 0.1)
        with pytest.raises(Unavailable, match="did not answer"):
            post()
        given_up.set()


def test_the_wait_doubles_up_to_five_minutes():
    for failures, longest in ((1, 1), (2, 2), (5, 16), (10, 300), (10**6, 300)):
        assert 0.8 * longest <= delivery.retry_seconds(failures) <= longest
    assert delivery.retry_seconds(1, asked=10**8) == 3600


def test_it_goes_on_after_a_restart_and_waits_after_a_restore(tmp_path, monkeypatch, capsys):
    def serve(home):
        return closing(Embedded(Settings(home=tmp_path / home, subscription_hosts=[receiver.url])))

    def run(line):
        monkeypatch.setenv("SNOWSIFT_TOKEN", store.locate().token)
        commands(["subscription", *line.split(), "--server", store.locate().address], standalone_mode=False)
        return capsys.readouterr().out

    with closing(Receiver()) as receiver:
        arrived, ended = threading.Event(), threading.Event()
        with serve("home") as store, Client(store.locate) as client:
            promoted_concept(client, client.create_corpus("c"))
            receiver.secret = run(f"create c ehr {receiver.url} --from-now").strip()
            receiver.answer = lambda body: arrived.set() or (ended.wait() and None)
            put(client, "c", "a.txt", HARMLESS)
            assert arrived.wait(180)
        receiver.answer = lambda body: (200, {})
        with serve("home") as store, Client(store.locate) as client:
            delivered(client, "c")
            ended.set()
            assert {each["document_id"] for each in receiver.changes} == {"a.txt"}
        stores = [Dependencies.for_maintenance(Settings(home=tmp_path / home)) for home in ("home", "copy")]
        backups.back_up(stores[0], tmp_path / "backup", lambda *_: None)
        backups.restore(stores[1], tmp_path / "backup", lambda *_: None)
        receiver.requests.clear()
        with serve("copy") as store, Client(store.locate) as client:
            put(client, "c", "b.txt", HARMLESS)
            row = json.loads(run("list --format jsonl"))
            assert (row["state"], row["pending"]) == ("paused", len(cursors(client, "c")))
            assert "restored" in row["last_error"] and not receiver.requests
            run("resume c ehr")
            delivered(client, "c")
            assert receiver.bodies[0]["reset"]
            assert [each["cursor"] for each in receiver.changes] == cursors(client, "c")
