"""The rendered chart, running: every Pod on its image's dependencies, with TLS on every connection."""

import json
import os
import secrets
import uuid
from dataclasses import dataclass

import pytest

from deploy.cluster.layout import start_all, stop_all
from deploy.servers import Redis, Triton
from snowsift.client import Client
from snowsift.embedding.hub import HubModel
from snowsift.embedding.source import DEFAULT_MODEL
from snowsift.runtime.storage.blobs import Blobs
from snowsift.upkeep.secrets import write as write_secrets
from tests.kubernetes.chart import named, render
from tests.kubernetes.containers import ContainerMachine
from tests.kubernetes.pods import Machine
from tests.kubernetes.site import Collector, Tunnels
from tests.support import trained_concept

FROM_IMAGES = bool(os.environ.get("SNOWSIFT_TEST_IMAGES"))


@dataclass
class Release:
    machine: Machine
    values: dict
    objects: list
    pods: dict
    stores: dict
    """Their URLs without TLS."""
    collector: Collector

    @property
    def address(self):
        return f"{self.pods['entry'].ip}:50051"

    @property
    def ca(self):
        return self.machine.volumes["snowsift-tls"] / "ca.crt"

    @property
    def token(self):
        return self.machine.secret["SNOWSIFT_ADMIN_TOKEN"]


def volumes(folder, entry):
    write_secrets(folder / "secrets", [entry], 30)
    write_secrets(folder / "site", ["127.0.0.1"], 30)
    for name in ("backups", "intake/in"):
        (folder / name).mkdir(parents=True)
    return {
        "snowsift-tls": folder / "secrets" / "tls",
        "snowsift-mtls": folder / "secrets" / "mtls",
        "site": folder / "site" / "tls",
        "backups": folder / "backups",
        "intake": folder / "intake",
    }


def with_encoder(url):
    model, bucket = HubModel(DEFAULT_MODEL), Blobs(url)
    model.fetch(model.files)
    for name in model.files:
        bucket.put(name, (model.folder / name).read_bytes())
    return url


@pytest.fixture(scope="package")
def release(tmp_path_factory, postgres, redis, opensearch, s3):
    machine = (ContainerMachine if FROM_IMAGES else Machine)(tmp_path_factory.mktemp("machine"))
    name = f"t{uuid.uuid4().hex[:12]}"
    machine.volumes = volumes(machine.folder, machine.address("entry"))
    tunnels, collector = Tunnels(machine.volumes["site"]), Collector()
    stores = {
        "SNOWSIFT_DATABASE_URL": postgres.create_database(name),
        "SNOWSIFT_BLOB_URL": s3.create_bucket(name),
        "SNOWSIFT_SEARCH_URL": opensearch.url,
        "SNOWSIFT_BROKER_URL": redis.url.removesuffix("0") + "1",
        "SNOWSIFT_INTAKE_URL": (intake := Redis(machine.folder / "intake-broker")).url,
        "ENCODER_URL": with_encoder(s3.create_bucket(f"{name}-encoder")),
    }
    inboxes = machine.path("intake").as_uri()
    inbox = {"url": f"{inboxes}/in", "outbox": f"{inboxes}/out", "corpora": ["planted"]}
    machine.secret = {key: tunnels.secured(url) for key, url in stores.items()} | {
        "SNOWSIFT_TOKEN": secrets.token_hex(16),
        "SNOWSIFT_ADMIN_TOKEN": secrets.token_hex(16),
        "SNOWSIFT_INBOXES": json.dumps({"ward": inbox}),
    }
    values = {
        "url": f"https://{machine.address('entry')}:8051",
        "siteCA": "site",
        "triton": {"enabled": Triton.available() and not FROM_IMAGES},
        "intake": {"enabled": True, "claim": "intake"},
        "encoder": {"fromBucket": True},
        "backups": {"claim": "backups"},
        "settings": {
            "SNOWSIFT_LOG_LEVEL": "DEBUG",
            "SNOWSIFT_LEASE_SECONDS": 8,
            "SNOWSIFT_TRACES_URL": tunnels.secured(collector.url),
        },
    }
    objects = render(values)
    deployments = named(objects, "Deployment")
    deployments["inference-2"] = deployments["inference"]
    pods = {label: machine.pod(each, label) for label, each in deployments.items()}
    try:
        intake.start()
        for label, job in sorted(named(objects, "Job").items()):
            machine.pod(job, label).run()
        start_all(pods.values())
        yield Release(machine, values, objects, pods, stores, collector)
    finally:
        stop_all([*pods.values(), intake])
        collector.shutdown()
        machine.close()


@pytest.fixture(scope="package")
def admin(release):
    with Client(release.address, token=release.token, ca=release.ca, patience=120) as client:
        yield client


@pytest.fixture(scope="package")
def concept(admin):
    """`corpora/claims/concepts/unrecorded`, with a promoted model."""
    name = trained_concept(admin, admin.create_corpus("claims"))
    admin.promote(name)
    return name
