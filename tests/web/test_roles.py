"""Walks the screens as each role, and tries every link and control that the role is offered."""

import re
from urllib.parse import parse_qsl, urljoin, urlsplit

import pytest
from lxml import html

from tests.support import HARMLESS, idle
from tests.web.calling import Caller

pytestmark = pytest.mark.slow
SHOWN = "[not(ancestor-or-self::*[@hidden or @disabled or self::template])]"
CONTROL = f"*[self::button or self::select or self::textarea or self::input[not(@type='hidden')]]{SHOWN}"
FILES = re.compile(r"\.(xlsx|zip)$")
ETAG_OR_ID = re.compile(r"(?<=etag=)[^&]*|(?<=dismiss\?id=).*|(?<=boilerplate/)[^/]+")


def kind_of(address):
    """Addresses of one kind show the same controls, so the walk takes one of each."""
    parts = urlsplit(address)
    query = {(name, value) for name, value in parse_qsl(parts.query) if name in ("by", "show", "id", "whose")}
    if any(name == "id" and value.startswith("cr") for name, value in query):
        query = {("id", "one of the table's")}
    return re.sub("[0-9a-f]{32}|(?<=/models/)[0-9]+(?=/(report|threshold))", "", parts.path), frozenset(query)


def walk(call, *starts):
    """Returns each page that links lead to by its address, and the offers that were refused."""
    waiting, seen, pages, refused = [(each, "") for each in starts], set(), {}, []
    while waiting:
        address, source = waiting.pop(0)
        if kind_of(address) in seen or FILES.search(urlsplit(address).path):
            continue
        seen.add(kind_of(address))
        reply = call(address)
        if reply.status == 303:
            waiting.append((reply.headers["Location"], source))
        elif reply.status != 200:
            refused.append(f"{source} links to {address}: {reply.status}")
        elif "Content-Disposition" not in reply.headers:
            pages[address] = page = html.fromstring(reply.text)
            links = page.xpath(f"//a{SHOWN}/@href | //img{SHOWN}/@src")
            waiting += [(urljoin(address, link).partition("#")[0], address) for link in links]
    return pages, refused


def refused_controls(call, pages):
    """Sends each form as it stands, but with lapsed etags and bad values, so that it changes nothing."""
    tried = {"/sign-out"}
    for address, page in pages.items():
        offers = [
            (ETAG_OR_ID.sub("lapsed", form.action), form)
            for form in page.xpath(f"//form[@method='post'][.//{CONTROL}]")
        ]
        if page.xpath(f"//button[@data-verdict]{SHOWN}"):
            offers.append((f"/{page.body.get('data-concept')}/-/answers", html.Element("form")))
        for action, form in offers:
            path = urlsplit(action).path
            if path in tried:
                continue
            tried.add(path)
            fields = dict.fromkeys(form.xpath(".//input[@required]/@name"), "no/such/name")
            fields |= {each.name: each.value for each in form.xpath(".//input[@type='hidden']")}
            if call(action, fields | {"etag": "lapsed", "recipe": "none"}).status in (401, 403):
                yield f"{address} offers {path}"
        for fold in page.xpath(f"//details{SHOWN}[not(*[not(self::summary)]{SHOWN})]"):
            yield f"{address} has an empty fold: {fold.findtext('summary')}"


@pytest.mark.parametrize(
    ("role", "fewest", "reaches"),
    [
        ("ingester", 8, "/document?id=cut.pdf"),
        ("reader", 40, "/gwas/table/7"),
        ("reviewer", 50, "/audits/1"),
        ("admin", 50, "/stocked/settings"),
    ],
)
def test_no_role_is_offered_what_it_would_be_refused(site, client, stocked, role, fewest, reaches):
    corpus, _ = stocked
    user, bare = f"{role} of two", client.create_corpus("bare")
    for where in (corpus, bare):
        client.grant(where, f"user:{user}", role)
    call = Caller(site.url)
    call("/reviewer", {"token": client.create_token(user).secret})
    jobs = [f"/{each.name}" for each in client.operations(corpus)]
    gwas = [f"/{where}/gwas" for where in (corpus, bare) if role != "ingester"]
    pages, refused = walk(call, "/", *gwas, *jobs[:8])
    assert not [*refused, *refused_controls(call, pages)]
    assert len(pages) >= fewest and any(address.endswith(reaches) for address in pages)
    quoting = [address for address, page in pages.items() if HARMLESS[:-1] in page.text_content()]
    assert bool(quoting) == (role != "ingester")
    idle(client, corpus)


def test_an_address_with_permanent_ids_offers_the_same_tabs(site, client, stocked):
    corpus, concept = stocked
    client.grant(corpus, "user:bookmarker", "reviewer")
    call = Caller(site.url)
    call("/reviewer", {"token": client.create_token("bookmarker").secret})
    usual, permanent = (
        html.fromstring(call(f"/{name}/answers").text).xpath(f"//nav[@class='tabs']/a{SHOWN}/text()")
        for name in (concept, client.concept(concept).permanent_name)
    )
    assert usual == permanent and "Documents" in usual
