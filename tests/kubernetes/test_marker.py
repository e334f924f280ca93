"""A sentence with a word that occurs nowhere else goes through the whole job, while parts fail."""

import base64
import json
from functools import partial

import pytest
import sqlalchemy as sa

from deploy.cluster import sender
from deploy.servers.loopback import HOST
from snowsift.errors import SnowsiftError
from snowsift.names import storage_key
from snowsift.runtime.storage.blobs import Blobs
from snowsift.v1.corpus_pb2 import ImportDocumentResponse
from tests import pages
from tests.kubernetes.site import get, metric
from tests.support import HARMLESS, eventually, idle, new_concept, put, review_all, start_put, write_files
from tests.web.calling import Caller

pytestmark = pytest.mark.slow
WORD = "quillfeather"
MARKER = f"There is no documentation of the {WORD} injection in the chart."
CORPUS = "planted"


def holds_it(data):
    data = data if isinstance(data, bytes) else str(data).encode()
    encoded = [base64.b64encode(b" " * shift + WORD.encode())[4:-4] for shift in range(3)]
    return WORD.encode() in data.lower() or any(each in data for each in encoded)


def files_in(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


@pytest.fixture(scope="module")
def database(release):
    url = release.stores["SNOWSIFT_DATABASE_URL"]
    with sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool).connect() as connection:
        yield connection


@pytest.fixture(scope="module")
def errors(release, admin, database, tmp_path_factory):
    """Runs the job, and returns every error that its callers got."""
    folder, errors = tmp_path_factory.mktemp("planted"), []

    def failing(action, *arguments):
        with pytest.raises(SnowsiftError) as failure:
            action(*arguments)
        errors.append(failure.value.message)

    def being_read(operation):
        return metric(release.pods["ocr"], "snowsift_calls_in_progress") or admin.poll(operation).done

    admin.create_corpus(CORPUS)
    put(admin, CORPUS, "kept.txt", f"{HARMLESS} The nurse made no documentation of the fall.")
    # PostgreSQL quotes the row that breaks a constraint.
    database.execute(sa.text(f"ALTER TABLE sentences ADD CONSTRAINT planted CHECK (text !~ '{WORD}')"))
    failing(put, admin, CORPUS, "refused.txt", MARKER)
    database.execute(sa.text("ALTER TABLE sentences DROP CONSTRAINT planted"))
    admin.retry_document(CORPUS, "refused.txt")
    for name, content in (
        ("a.pdf", f"%PDF-1.7\n{MARKER}"),
        ("a.docx", MARKER),
        ("a.txt", MARKER.encode() + b"\x81\0"),
    ):
        failing(put, admin, CORPUS, name, content)

    scan = pages.write_image(folder / "scan.png", MARKER).read_bytes()
    for name in ("ocr", "ingest"):
        operation = start_put(admin, CORPUS, f"{name}.png", scan)
        eventually(partial(being_read, operation))
        release.pods[name].kill()
        release.pods[name].start()
        admin.wait(operation, ImportDocumentResponse)
    inboxes = release.machine.volumes["intake"]
    messages = sender.messages_for(
        write_files(folder / "sent", {"sent.txt": MARKER}), inboxes / "in", "ward", CORPUS
    )
    sender.deliver(release.stores["SNOWSIFT_INTAKE_URL"], inboxes / "out", messages)

    concept = new_concept(admin, CORPUS)
    review_all(admin, concept, lambda text: "no documentation" in text)
    (hit, *_) = admin.search(CORPUS, WORD)
    admin.answer(concept, hit.occurrence, True, note=MARKER)
    admin.promote(concept, admin.train(concept).version)
    assert holds_it(admin.predict(concept, [MARKER])) and holds_it(
        admin.predict_file(concept, folder / "scan.png")
    )
    failing(admin.predict, concept, [MARKER * 100_000])
    call = Caller(release.values["url"], release.ca)
    call("/reviewer", {"token": release.token})
    assert holds_it(call(f"/{concept}/findings.csv").body)
    assert call(f"/{concept}/findings?by={WORD}").status == 400
    idle(admin, CORPUS)
    return errors


def test_it_is_in_no_log_metric_trace_error_or_queue_message(
    release, admin, errors, redis, postgres, opensearch, s3
):
    eventually(lambda: any(span.name == "ListFindings" for _, span in release.collector.spans()))
    servers = [*release.pods.values(), redis, postgres, opensearch, s3]
    seen = {
        **{f"log of {each.name}": each.log.read_bytes() for each in servers},
        **{f"metrics of {name}": get(pod.ip, 9090, "/metrics") for name, pod in release.pods.items()},
        "traces": b"".join(release.collector.received),
        # Redis appends every command to a file.
        "tasks": files_in(redis.folder / "data"),
        "intake": files_in(release.machine.folder / "intake-broker" / "data"),
        "errors": [*errors, *admin.operations(CORPUS), *admin.documents(CORPUS)],
        "access log": list(admin.access_log()),
    }
    assert b"IntegrityError" in seen["log of ingest"] and b"snowsift.run" in seen["tasks"]
    assert [name for name, data in seen.items() if holds_it(data)] == []


def test_one_request_id_and_one_trace_follow_an_import_across_grpc_and_celery(release, admin, errors):
    (entry,) = admin.access_log(CORPUS, action="import", document_id="kept.txt")
    logged = {
        name: [
            json.loads(line)
            for line in release.pods[name].log.read_text().splitlines()
            if line.startswith("{")
        ]
        for name in ("entry", "corpus", "ingest", "ocr", "segmentation", "embedding")
    }
    ours = {
        name: [line for line in lines if line.get("request_id") == entry.request_id]
        for name, lines in logged.items()
    }
    assert all(ours.values())
    (trace,) = {line["trace_id"] for lines in ours.values() for line in lines}

    def senders():
        return {sender for sender, span in release.collector.spans() if span.trace_id.hex() == trace}

    assert eventually(lambda: len(senders()) >= len(logged)) and "snowsift worker ingest" in senders()


def test_after_deletion_no_store_returns_it(release, admin, errors, database, opensearch):
    concept, blobs = f"{CORPUS}/unrecorded", Blobs(release.stores["SNOWSIFT_BLOB_URL"])

    def holders():
        tables = sa.MetaData()
        tables.reflect(database)
        seen = {
            **{name: database.execute(table.select()).all() for name, table in tables.tables.items()},
            "blobs": b"".join(map(blobs.get, blobs.keys("corpora"))),
            "index": get(HOST, opensearch.port(), "/snowsift-*/_search?size=10000"),
            "findings": list(admin.findings(concept)),
            "feed": list(admin.finding_changes(CORPUS)),
            "report": admin.report(concept),
            **{
                f"disk of {name}": files_in(release.pods[name].folder / "scratch")
                for name in ("entry", "corpus", "ocr", "ingest", "inference")
            },
        }
        return {name for name, data in seen.items() if holds_it(data)}

    assert holders() >= {"sentences", "answers", "blobs", "index", "findings", "feed"}
    planted = [each.document_id for each in admin.documents(CORPUS) if each.document_id != "kept.txt"]
    learners = {name: [each.version for each in admin.delete_document(CORPUS, name)] for name in planted}
    assert learners["refused.txt"] == [1] and learners["a.pdf"] == []
    assert holders() == set()
    assert (
        len(
            {key.split("/")[3] for key in blobs.keys(f"corpora/{storage_key(f'corpora/{CORPUS}')}/documents")}
        )
        == 1
    )
