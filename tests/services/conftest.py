import uuid
from contextlib import closing
from functools import cache
from unittest.mock import patch

import pytest
import sqlalchemy as sa

from snowsift import dependencies
from snowsift.client import Client
from snowsift.dependencies import Dependencies
from snowsift.embedded import Embedded
from snowsift.inference.outbound import delivery
from snowsift.inference.outbound.orm import Subscription
from snowsift.runtime.settings import Settings
from tests.receiving import Receiver


def pytest_generate_tests(metafunc):
    if "settings" in metafunc.fixturenames:
        both = ["sqlite", pytest.param("postgres", marks=pytest.mark.slow)]
        stores = both[:1] if metafunc.definition.get_closest_marker("only_on_sqlite") else both
        metafunc.parametrize("settings", stores, indirect=True, scope="session")


@pytest.fixture(scope="session")
def settings(request, tmp_path_factory):
    """One store for many tests: SQLite and a folder, then PostgreSQL and S3."""
    home = tmp_path_factory.mktemp("home")
    if request.param == "sqlite":
        return Settings(home=home)
    name = f"t{uuid.uuid4().hex[:12]}"
    return Settings(
        home=home,
        database_url=request.getfixturevalue("postgres").create_database(name),
        blob_url=request.getfixturevalue("s3").create_bucket(name),
    )


@pytest.fixture(scope="session")
def endpoint(settings):
    """All the services, in this process. Most tests import the same letters, which are encoded once."""
    encoder = dependencies.encoder(settings)
    remembered = cache(encoder.encode)
    encoder.encode = lambda texts: remembered(tuple(texts))
    embedded = Embedded(settings)
    with patch.object(dependencies, "encoder", return_value=encoder):
        located = embedded.locate()
    yield located
    embedded.close()


@pytest.fixture
def connect(endpoint):
    clients = []

    def as_user(user="first", **options):
        clients.append(Client(endpoint.address, token=endpoint.token, user=user, **options))
        return clients[-1]

    yield as_user
    for client in clients:
        client.close()


@pytest.fixture
def client(connect):
    return connect()


@pytest.fixture
def corpus(client):
    return client.create_corpus(f"c{uuid.uuid4().hex[:12]}")


@pytest.fixture
def receiver(settings, monkeypatch):
    """A server that the store may post to, and that it does not keep waiting."""
    for name in ("FIRST_RETRY_SECONDS", "CHECK_SECONDS"):
        monkeypatch.setattr(delivery, name, 0.05)
    with closing(Receiver()) as server:
        settings.subscription_hosts.append(server.url)
        yield server
        settings.subscription_hosts.remove(server.url)
    Dependencies.for_maintenance(settings).unmigrated.execute(sa.delete(Subscription))
