import json
import uuid

import pytest

from deploy.cluster import Cluster, Stores
from deploy.servers import Triton
from snowsift.client import Client

CORPORA = ["whole-job", "intake", "killed", "stopped", "doubled"]


@pytest.fixture(scope="package")
def cluster(request, tmp_path_factory, postgres, redis, opensearch, s3):
    """What `make cluster` starts, with short leases and a second inbox in a bucket."""
    stores = Stores(
        postgres, redis, opensearch, s3, request.getfixturevalue("triton") if Triton.available() else None
    )
    senders = {"north": {"corpus": "by-mllp", "addresses": ["127.0.0.1"]}}
    settings = {"SNOWSIFT_LEASE_SECONDS": "8", "SNOWSIFT_MLLP_SENDERS": json.dumps(senders)}
    folder = tmp_path_factory.mktemp("cluster")
    cluster = Cluster(folder, stores, name=f"t{uuid.uuid4().hex[:12]}", corpora=CORPORA, settings=settings)
    bucket = {
        "url": s3.url.replace("?", "/in?"),
        "outbox": s3.url.replace("?", "/out?"),
        "corpora": ["from-bucket"],
    }
    settings["SNOWSIFT_INBOXES"] = json.dumps(
        json.loads(cluster.settings()["SNOWSIFT_INBOXES"]) | {"bucket": bucket}
    )
    try:
        cluster.start()
        yield cluster
    finally:
        cluster.stop()


@pytest.fixture
def client(cluster):
    # Brings back whatever a failed test left down.
    cluster.start()
    with Client(cluster.address, home=cluster.home, patience=120) as client:
        yield client
