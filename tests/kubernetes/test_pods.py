"""Each image holds what its Pods need, and the chart's jobs do their work."""

import io
import shutil
import time
import uuid
from contextlib import closing, suppress

import grpc
import openpyxl
import pytest
import redis
from grpc_health.v1.health_pb2 import HealthCheckRequest
from grpc_health.v1.health_pb2_grpc import HealthStub

from deploy.cluster.layout import start_all, stop_all
from snowsift.client import Client, CuratedFiles
from snowsift.demo import gwas
from snowsift.embedded import Embedded
from snowsift.errors import Unauthenticated
from snowsift.runtime.rpc import tls
from snowsift.runtime.rpc.channels import open_channel
from snowsift.runtime.rpc.peers import Peers
from snowsift.runtime.settings import SERVICES, Settings
from snowsift.runtime.storage.blobs import Blobs
from snowsift.system import watched
from snowsift.upkeep import secrets
from snowsift.upkeep.doctor import examine
from snowsift.v1.embedding_pb2 import EmbedRequest
from tests import pages
from tests.kubernetes.chart import CHART, named, render
from tests.support import UNRECORDED, eventually, idle, new_concept, put
from tests.web.calling import Caller

pytestmark = pytest.mark.slow


def test_every_pod_is_alive_and_helm_test_passes(release):
    assert all(pod.healthy("livenessProbe") for pod in release.pods.values())
    report = release.machine.pod(named(release.objects, "Pod")["doctor"], "doctor").run()
    assert report.count("\nok ") >= 18, report


def test_the_pods_take_a_new_token_from_their_secret(release, admin):
    machine, new = release.machine, uuid.uuid4().hex
    old = machine.secret["SNOWSIFT_TOKEN"]

    def is_taken(token):
        with Client(release.address, token=token, ca=release.ca) as client, suppress(Unauthenticated):
            return client.caller().credential == "service"
        return False

    for listed in (f"{old},{new}", f"{new},{old}", new):
        machine.secret["SNOWSIFT_TOKEN"] = listed
        for pod in release.pods.values():
            pod.mount_again()
        time.sleep(watched.LOOK_SECONDS)
        assert is_taken(new) and is_taken(old) == (old in listed)
    put(admin, admin.create_corpus("rotated"), "a.txt", UNRECORDED)


def test_the_pods_and_triton_take_a_new_authority_while_they_run(release, admin, tmp_path):
    folder, corpus = release.machine.volumes["snowsift-mtls"], admin.create_corpus("renewed")
    old, started = shutil.copytree(folder, tmp_path / "old"), [pod.process for pod in release.pods.values()]
    # No connection from before the change hides a server that has kept the old certificate.
    address = f"{release.pods.get('triton', release.pods['embedding']).ip}:50051"

    def is_taken(certificates):
        with open_channel(address, tls.mutual_trust(certificates)) as channel, suppress(grpc.RpcError):
            return bool(HealthStub(channel).Check(HealthCheckRequest(), 10).status)
        return False

    for step in (1, 2, 3):
        assert secrets.rotate(folder.parent, 30) == step
        time.sleep(watched.LOOK_SECONDS)
        shutil.copy(folder / "ca.crt", old)
        assert is_taken(folder) and is_taken(old) == (step < 3)
        put(admin, corpus, f"{step}.txt", f"This is step {step}.")
    assert [pod.process for pod in release.pods.values()] == started
    encoder = Peers(
        {name: f"{release.pods[name].ip}:50051" for name in SERVICES},
        release.machine.secret["SNOWSIFT_TOKEN"],
        tls.mutual_trust(folder),
    )
    with closing(encoder):
        assert encoder.embedding.Embed(EmbedRequest(texts=["No fall."], encoder="transformer"), timeout=60)


def test_the_stores_are_refused_without_the_sites_authority(release):
    secret = release.machine.secret
    urls = {key[9:].lower(): secret[key] for key in release.stores if key.startswith("SNOWSIFT_")}
    results = (
        each for each in examine(Settings(**urls)) if each.check not in ("settings", "temporary folder")
    )
    stores = [next(results) for _ in urls]
    assert [each.check for each in stores if not each.ok] == [
        "database",
        "blobs",
        "search",
        "broker",
        "intake",
    ]


def test_the_page_shows_a_scan_a_report_and_a_spreadsheet(release, admin, concept, tmp_path):
    admin.import_file("claims", pages.write_image(tmp_path / "scan.png", UNRECORDED))
    call = Caller(release.values["url"], release.ca)
    signed_in = call("/reviewer", {"token": release.token})
    assert "Secure" in signed_in.headers["Set-Cookie"] and signed_in.headers["Strict-Transport-Security"]
    assert call("/corpora/claims/document/image?id=scan.png&page=1").headers.get_content_maintype() == "image"
    assert "<svg" in call(f"/{concept}/models/1/report").text
    sheet = openpyxl.load_workbook(io.BytesIO(call(f"/{concept}/findings.xlsx").body)).active
    assert UNRECORDED in [cell for row in sheet.values for cell in row]


def test_every_recipe_without_torch_trains_and_predicts(admin, concept, tmp_path):
    ruled = new_concept(admin, "claims", name="ruled", recipe="rules")
    assert admin.next_batch(ruled).terms
    admin.answer_term(ruled, "no documentation", True)
    for name, options in ((ruled, {}), (concept, {"recipe": "paper", "trials": 1})):
        version = admin.train(name, **options).version
        (prediction,) = admin.predict(name, [UNRECORDED], version=version)
        assert prediction.summary.model.endswith(f"/models/{version}")
    gwas.write(tmp_path)
    articles = sorted((tmp_path / "articles").iterdir())[:15]
    admin.train_gwas("small", CuratedFiles(articles, tmp_path / "studies.tsv", tmp_path / "ancestry.tsv"))
    (found,) = admin.extract_gwas("small", articles[0])
    assert found.extraction.traits[0].name == gwas.study(articles[0].stem).trait.name


def test_the_backup_job_and_the_restore_job_give_the_same_findings(
    release, admin, concept, postgres, s3, tmp_path, monkeypatch
):
    machine, name = release.machine, f"t{uuid.uuid4().hex[:12]}"
    idle(admin, "claims")
    machine.pod(named(release.objects, "CronJob")["backup"], "nightly").run()
    empty = {"database_url": postgres.create_database(name), "blob_url": s3.create_bucket(name)}
    for key, url in (empty | {"search_url": f"sqlite:///{tmp_path}/index"}).items():
        monkeypatch.setitem(machine.secret, f"SNOWSIFT_{key.upper()}", url)
    jobs = named(render(release.values | {"backups": {"claim": "backups", "restore": "nightly"}}), "Job")
    for label, job in sorted(jobs.items()):
        machine.pod(job, label).run()
    restored = Embedded(Settings(home=tmp_path / "home", **empty))
    try:
        with Client(restored.locate().address, token=release.token) as client:
            assert list(client.findings(concept)) == list(admin.findings(concept)) != []
    finally:
        restored.close()


def test_the_trials_redis_and_s3_take_the_urls_that_the_chart_makes(release, monkeypatch):
    machine, objects = release.machine, render({}, "--values", CHART / "values-trial.yaml")
    monkeypatch.setitem(machine.secret, "STORE_PASSWORD", uuid.uuid4().hex)
    stores = [machine.pod(named(objects, "StatefulSet")[name], f"trial-{name}") for name in ("redis", "s3")]
    given = machine.pod(named(objects, "Pod")["doctor"], "trial-doctor").environment()
    try:
        start_all(stores)
        assert redis.Redis.from_url(given["SNOWSIFT_BROKER_URL"]).ping()
        blobs = Blobs(given["SNOWSIFT_BLOB_URL"])
        assert eventually(lambda: blobs.put("a", b"b") or blobs.get("a")) == b"b"
    finally:
        stop_all(stores)
