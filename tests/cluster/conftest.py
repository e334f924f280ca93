import json
import uuid

import pytest
from oidc_provider_mock import User, run_server_in_thread

from deploy.cluster import Cluster, Stores
from deploy.servers import Triton
from snowsift.client import Client

CORPORA = ["whole-job", "intake", "killed", "stopped", "doubled"]
PEOPLE = [
    User(sub=name, claims={"email": f"{name}@example.org", "email_verified": True, "groups": [f"{name}s"]})
    for name in ("lead", "nurse")
]


@pytest.fixture(scope="package")
def oidc():
    """The settings for a mock provider that knows PEOPLE."""
    with run_server_in_thread(require_nonce=True, user_claims=PEOPLE) as server:
        yield {
            "SNOWSIFT_OIDC_ISSUER": f"http://127.0.0.1:{server.server_port}",
            "SNOWSIFT_OIDC_CLIENT_ID": "snowsift",
            "SNOWSIFT_OIDC_CLIENT_SECRET": "a secret",
        }


@pytest.fixture(scope="package")
def cluster(request, tmp_path_factory, postgres, redis, opensearch, s3, oidc):
    """What `make cluster` starts, with short leases and a second inbox in a bucket."""
    stores = Stores(
        postgres, redis, opensearch, s3, request.getfixturevalue("triton") if Triton.available() else None
    )
    senders = {"north": {"corpus": "by-mllp", "addresses": ["127.0.0.1"]}}
    settings = {"SNOWSIFT_LEASE_SECONDS": "8", "SNOWSIFT_MLLP_SENDERS": json.dumps(senders)} | oidc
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
