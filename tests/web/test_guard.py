"""What the page refuses, and what it says when it cannot serve."""

from urllib.parse import urlencode

import pytest

from deploy.servers import loopback
from snowsift.runtime.settings import Settings
from snowsift.web.server import PageServer
from tests.support import Command
from tests.web.calling import Caller


@pytest.fixture
def call(site):
    return site.caller("Reviewer A")


def test_another_site_can_neither_read_nor_write(call, client):
    assert call("/", Host="elsewhere.example").status == 421
    for headers in ({"Origin": "http://elsewhere.example"}, {"Origin": ""}, {"Sec_Fetch_Site": "same-site"}):
        assert call("/corpora", {"name": "forged"}, **headers).status == 403
    assert "corpora/forged" not in [each.name for each in client.corpora()]
    page = call("/")
    assert page.status == 200 and page.headers["Cache-Control"] == "no-store"
    assert page.headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self';")


@pytest.mark.parametrize("back", ["//elsewhere.example", "/\\elsewhere.example", "http://elsewhere.example"])
def test_signing_in_never_leads_to_another_site(site, back):
    page = Caller(site.url)(f"/reviewer?{urlencode({'next': back})}", {"token": site.link("A")})
    assert page.headers["Location"] == "/"


@pytest.mark.parametrize(
    ("path", "form", "status", "words"),
    [
        ("/nothing", None, 404, "There is no such page"),
        ("/corpora/absent", None, 404, "absent"),
        ("/corpora/absent/document?id=a&page=x", None, 400, "The address has a wrong value for “page”"),
        ("/corpora/absent/document", None, 400, "The address lacks a value for “id”"),
        ("/people/invite", {"user": "  "}, 400, "Give the name of the person"),
        ("/corpora", {"name": "a/b"}, 400, "letters"),
        ("/reviewer", {"token": " \t"}, 400, "Give your token"),
    ],
)
def test_bad_input_gets_its_cause_and_a_way_on(call, path, form, status, words):
    page = call(path, form)
    assert page.status == status and words in page.text and "start from the first screen" in page.text


def test_a_form_past_the_limit_is_refused_before_it_is_sent(call):
    page = call("/corpora", {"name": "a"}, Content_Length=str(2 << 20))
    assert page.status == 413 and "more than 1 MiB" in page.text


def test_a_page_apart_asks_to_sign_in_and_says_when_the_services_are_down(site, call):
    server = PageServer("127.0.0.1:0", Settings(home=site.home))
    server.start(f"127.0.0.1:{loopback.pick_port()}")
    try:
        apart = Caller(server.url)
        assert apart("/corpora/a?b=c").headers["Location"] == "/reviewer?next=%2Fcorpora%2Fa%3Fb%3Dc"
        assert apart("/corpora", {"name": "a"}).status == 401
        assert apart("/reviewer", {"token": "a guess"}).status == 503 and not apart.cookie
        assert apart("/", Cookie=call.cookie.replace("=", "=A", 1)).status == 303
        page = apart("/", Cookie=call.cookie)
        assert page.status == 503 and "Your answers are safe" in page.text
    finally:
        server.stop(10)


def test_the_page_listens_only_on_a_free_port(site, tmp_path):
    snowsift = Command(tmp_path / "home")
    assert "Is the port in use?" in snowsift("serve", "--web", site.web, status=1).stderr
    assert "a host and a port" in snowsift("serve", "--web", "8051", status=1).stderr
    assert not snowsift.home.exists()
