import hashlib
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import redis
from celery import Celery
from hl7.client import MLLPClient

from deploy.cluster import sender
from snowsift.client import NotFound
from snowsift.runtime.storage.blobs import Blobs
from snowsift.text.identity import sentence_id
from snowsift.v1.corpus_pb2 import DocumentDetails
from snowsift.v1.intake_pb2 import Receipt
from tests import hl7v2
from tests.support import HARMLESS, UNRECORDED, eventually, idle, new_concept, write_files

pytestmark = pytest.mark.slow


def message(name, revision=1, **more):
    return {
        "version": 1,
        "corpus": "intake",
        "inbox": "local",
        "path": name,
        "id": name,
        "revision": revision,
    } | more


def deliver(cluster, *messages):
    return sender.deliver(cluster.intake.url, cluster.outbox, messages)


def parked(client, cause):
    return eventually(lambda: [each for each in client.parked_messages() if cause in each.cause])


def test_the_manuals_producer_needs_only_celery(cluster, client):
    (code,) = re.findall(
        "```python\n(.*?)```", (Path(__file__).parents[2] / "docs/integrate/intake.md").read_text(), re.DOTALL
    )
    write_files(cluster.inbox, {"2026/letter-17.txt": UNRECORDED})
    without_snowsift = f"import sys; sys.modules['snowsift'] = None\n{code}"
    subprocess.run(
        [sys.executable, "-c", without_snowsift.replace('"claims"', '"intake"')],
        env={"INTAKE_URL": cluster.intake.url},
        check=True,
    )
    eventually(lambda: sender.receipt(cluster.outbox, message("EHR-17")).get("state") == "STATE_IMPORTED")
    assert (client.receipt("intake", "EHR-17").state, client.receipt("intake", "EHR-17").sender_revision) == (
        Receipt.STATE_IMPORTED,
        1,
    )
    document = next(each for each in client.documents("intake") if each.document_id == "EHR-17")
    assert document.details == DocumentDetails(
        case_id="4711", type="letter", date="2026-03-25", metadata={"ward": "3"}
    )
    assert document.updater == "inbox local"


def test_revisions_replace_keep_answers_and_never_go_back(cluster, client):
    write_files(
        cluster.inbox,
        {
            "r1.txt": "It was a draft.",
            "r2.txt": f"{UNRECORDED} It rained.",
            "r3.txt": f"{HARMLESS} {UNRECORDED}",
        },
    )
    one, two, three = (message("ward/revised", number, path=f"r{number}.txt") for number in (1, 2, 3))
    deliver(cluster, two)
    concept = new_concept(client, "intake")
    client.answer(concept, sentence_id(UNRECORDED), "yes")
    assert [each["outcome"] for each in [*deliver(cluster, three), *deliver(cluster, one)]] == [
        "OUTCOME_REPLACED",
        "OUTCOME_SUPERSEDED",
    ]
    assert client.read_document("intake", "ward/revised").text == f"{HARMLESS} {UNRECORDED}"
    assert (client.concept(concept).tally.yes, client.receipt("intake", "ward/revised").sender_revision) == (
        1,
        3,
    )

    # A resend writes the receipt again, though the file and the document are both gone.
    first = sender.receipt(cluster.outbox, three)
    (cluster.outbox / "intake" / "ward%2Frevised.3.json").unlink()
    (cluster.inbox / "r3.txt").unlink()
    client.delete_document("intake", "ward/revised")
    assert deliver(cluster, three) == [first]
    assert "ward/revised" not in [each.document_id for each in client.documents("intake")]


def test_a_file_that_cannot_be_read_has_a_receipt_with_the_cause(cluster, client):
    write_files(cluster.inbox, {"empty.pdf": b"", "fine.txt": HARMLESS})
    bad, good = deliver(cluster, message("empty.pdf"), message("fine.txt"))
    assert (bad["state"], good["state"]) == ("STATE_FAILED", "STATE_IMPORTED") and "empty" in bad["error"]


def test_malformed_messages_are_parked_with_their_causes_and_block_nothing(cluster, client, tmp_path):
    write_files(tmp_path, {"outside.txt": UNRECORDED})
    write_files(cluster.inbox, {"ok.txt": HARMLESS})
    (cluster.inbox / "link.txt").symlink_to(tmp_path / "outside.txt")
    refused = {
        "must be one JSON object": UNRECORDED,
        "'version': Input should be 1": message("ok.txt", version=2),
        "'revision': Input should be a valid integer": message("ok.txt", "7"),
        "'case_id': Extra inputs": message("ok.txt", case_id="7"),
        "not a date as YYYY-MM-DD": message("ok.txt", date="03/02/2026"),
        "no inbox 'other'": message("ok.txt", inbox="other"),
        "not set up for the corpus 'from-bucket'": message("ok.txt", corpus="from-bucket"),
        "must lie inside the inbox": message("up", path="../outside.txt"),
        "link to a place outside": message("link.txt"),
        "SHA-256 is not the message's": message("hashed", path="ok.txt", sha256="0" * 64),
        "has no file at this path": message("late.txt"),
    }
    sender.send(
        cluster.intake.url, [*refused.values(), message("root", path=str(tmp_path / "outside.txt"))] * 2
    )
    with Celery(broker=cluster.intake.url, set_as_current=False) as celery:
        celery.send_task("snowsift.run", ["some-task"])
        celery.send_task("snowsift.intake", [message("ok.txt")], serializer="pickle")
    redis.Redis.from_url(cluster.intake.url).lpush("celery", UNRECORDED)
    for cause in [*refused, "The only task on this broker", "must be JSON", "not a Celery message"]:
        assert parked(client, cause)
    assert sorted(each.document_id for each in parked(client, "must lie inside")) == ["root", "up"]
    idle(client, "intake")
    with pytest.raises(NotFound):
        client.receipt("intake", "link.txt")
    assert not sender.receipt(cluster.outbox, message("link.txt"))
    assert "link.txt" in [
        json.loads(path.read_text()).get("document_id") for path in cluster.outbox.glob("_refused/*")
    ]
    assert "blood pressure" not in "".join(server.log.read_text() for server in cluster.processes.values())

    write_files(cluster.inbox, {"late.txt": HARMLESS})
    digest = hashlib.sha256(HARMLESS.encode()).hexdigest()
    assert deliver(cluster, message("late.txt", sha256=digest))[0]["outcome"] == "OUTCOME_ADDED"
    assert "late.txt" not in [each.document_id for each in client.parked_messages("intake")]


def test_an_inbox_and_an_outbox_can_be_in_a_bucket(cluster, client):
    bucket = Blobs(cluster.stores.s3.url)
    bucket.put("in/a b/é.txt", UNRECORDED.encode())
    sender.send(cluster.intake.url, [message("a b/é.txt", inbox="bucket", corpus="from-bucket")])
    (key,) = eventually(lambda: bucket.keys("out/from-bucket"))
    eventually(lambda: json.loads(bucket.get(key))["state"] == "STATE_IMPORTED")
    assert (key, client.read_document("from-bucket", "a b/é.txt").text) == (
        "out/from-bucket/a%20b%2F%C3%A9.txt.1.json",
        UNRECORDED,
    )


def test_the_gateway_takes_messages_over_mllp(cluster, client):
    host, port = cluster.mllp.split(":")
    merge = hl7v2.message("ADT^A40", "MRG|12345^^^NORTH^MR", patient="7^^^NORTH^MR")
    with MLLPClient(host, int(port)) as engine:
        assert all(b"MSA|AA|" in engine.send_message(each) for each in (merge, hl7v2.note("T02", HARMLESS)))
    assert [(case.case_id, case.document_count) for case in client.cases("by-mllp")] == [("NORTH|7", 1)]
