import json
import uuid
from contextlib import closing

import pytest

from deploy.browser import launched
from snowsift.client import Client
from tests.receiving import Receiver
from tests.support import Command
from tests.web.browsing import Person, Site
from tests.web.stocking import stock


@pytest.fixture(scope="session")
def site_home(tmp_path_factory):
    return tmp_path_factory.mktemp("site") / "home"


@pytest.fixture(scope="module", autouse=True)
def _as_the_owner(site_home):
    """A client of the site finds its token in the home, as the owner's does."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SNOWSIFT_HOME", str(site_home))
        yield


@pytest.fixture(scope="session")
def receiver():
    """The one host to which the site's subscriptions may post."""
    with closing(Receiver()) as running:
        yield running


@pytest.fixture(scope="session")
def site(site_home, receiver):
    served = Site(Command(site_home, SNOWSIFT_SUBSCRIPTION_HOSTS=json.dumps([receiver.url])))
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

    def arrive(name, at=site, **options):
        people.append(Person(browser, at, name, **options))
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


@pytest.fixture(scope="session")
def stocked(site, tmp_path_factory):
    """The corpus and the concept of `stock`, which the tests share."""
    with Client(site.address, home=site.home, user="script") as client:
        corpus = client.create_corpus("stocked")
        return corpus, stock(site, client, corpus, tmp_path_factory.mktemp("stocked"))
