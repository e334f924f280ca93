import uuid

import pytest

from deploy.browser import launched
from snowsift.client import Client
from tests.support import Command
from tests.web.browsing import Person, Site


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    served = Site(Command(tmp_path_factory.mktemp("site") / "home"))
    served.start()
    yield served
    served.kill()


@pytest.fixture(scope="module")
def browser():
    with launched() as running:
        yield running


@pytest.fixture
def arrive(browser, site):
    """Gives a browser of their own to someone. No script may fail in it, and nothing load from elsewhere."""
    people = []

    def arrive(name, at=site):
        people.append(Person(browser, at, name))
        return people[-1]

    yield arrive
    for each in people:
        each.context.close()
    assert not [fault for each in people for fault in each.faults]


@pytest.fixture
def client(site):
    with Client(site.address, user="script") as connected:
        yield connected


@pytest.fixture
def corpus(client):
    return client.create_corpus(f"c{uuid.uuid4().hex[:8]}")
