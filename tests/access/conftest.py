"""One `snowsift serve` that asks for tokens and knows an OIDC provider."""

import json
import secrets
import uuid

import pytest
from oidc_provider_mock import User, run_server_in_thread

from deploy.servers import loopback
from snowsift.client import Client
from tests.support import Command
from tests.web.browsing import Site

PEOPLE = [
    User(sub="nurse", claims={"email": "nurse@example.org", "email_verified": True, "groups": ["ward"]}),
    User(sub="unverified", claims={"email": "nurse@example.org", "email_verified": False}),
    User(sub="Silent", claims={"email": "nurse@example.org"}),
    User(sub="silent", claims={"email": "admin", "email_verified": True, "preferred_username": "Admin"}),
    User(sub="lookalike", claims={"email": "\u212aim@example.org", "email_verified": True}),
    User(sub="pairwise", claims={"email": "Kim@Example.org", "xms_edov": True, "oid": "1", "tid": "t"}),
    User(sub="guest", claims={"email": "kim@example.org", "xms_edov": False, "oid": "2", "tid": "t"}),
    User(sub="leaver", claims={"email": "j.smith@example.org", "email_verified": True}),
    User(sub="joiner", claims={"email": "J.Smith@example.org", "email_verified": True}),
]


@pytest.fixture(scope="session")
def issuer():
    with run_server_in_thread(require_nonce=True, user_claims=PEOPLE) as server:
        yield f"http://localhost:{server.server_port}"


@pytest.fixture(scope="session")
def snowsift(tmp_path_factory, issuer):
    """The commands, on the server's own machine and with its settings."""
    return Command(
        tmp_path_factory.mktemp("guarded") / "home",
        SNOWSIFT_TOKEN=secrets.token_hex(16),
        SNOWSIFT_ADMIN_TOKEN=secrets.token_hex(16),
        SNOWSIFT_OIDC_ISSUER=issuer,
        SNOWSIFT_OIDC_CLIENT_ID="snowsift",
        SNOWSIFT_OIDC_CLIENT_SECRET="a secret",
        SNOWSIFT_MLLP_LISTEN=f"{loopback.HOST}:{loopback.pick_port()}",
        SNOWSIFT_MLLP_SENDERS=json.dumps({"north": {"corpus": "ward", "addresses": [loopback.HOST]}}),
    )


@pytest.fixture(scope="session")
def site(snowsift):
    snowsift("migrate")
    served = Site(snowsift)
    served.start()
    yield served
    served.kill()


@pytest.fixture(scope="session")
def admin(site, snowsift):
    with Client(site.address, token=snowsift.environment["SNOWSIFT_ADMIN_TOKEN"]) as client:
        yield client


@pytest.fixture(scope="session")
def token_for(admin):
    """The token of a new user who has these roles in a corpus."""

    def make(corpus="", *roles, user=""):
        user = user or uuid.uuid4().hex[:8]
        for role in roles:
            admin.grant(corpus, f"user:{user}", role)
        return admin.create_token(user).secret

    return make


@pytest.fixture
def corpus(admin):
    return admin.create_corpus(f"c{uuid.uuid4().hex[:8]}")
