"""Walks every route of the page. One that is not named here must be for admins alone."""

import re

import pytest

from snowsift.web import site as pages
from tests.web.calling import Caller

CORPUS = "/corpora/walked"
SIGNING_IN = {"GET /reviewer", "POST /reviewer", "GET /sign-in", "GET /sign-in/return", "GET /sign-in/link"}
ANYONE = SIGNING_IN | {"GET /", "GET /gwas", "POST /sign-out"}
# Patterns for a route's method and its path within the corpus.
EVERY_ROLE = "GET |GET /documents?|GET /case|GET /operations/1"
READER = f"""{EVERY_ROLE}|GET /document/(image|deleted)|GET /-/passage|GET /gwas.*|POST /gwas/-/extraction
    |GET /(boilerplate|copies/1|concepts/1/copies/1)|GET /cases(.1)?|GET /counts.*
    |GET /concepts/1(/answers|/agreement|/sentences/1|/findings.*|/models(?!.*audits).*)?
    |GET /tables/1(/columns|/unmatched.csv|/contradictions|/export|/models.*)?"""
ALLOWED = {
    "reader": READER,
    "reviewer": f"""{READER}|(GET|POST) (/new-concept|/concepts/1/settings|/concepts/1/(review|verify).*)
        |POST /-/(seeds|headings)|(GET|POST) (/new-table|/tables/1/(check.*|new-concept))
        |POST /tables/1/(rows|columns|models)
        |POST /concepts/1/(budget|-/answers|models|models/1/threshold)
        |(GET|POST) /concepts/1/models/1/audits.*
        |POST /boilerplate.*
        |POST /operations/1/cancel|POST /gwas/(models|table|table/1)""",
    "ingester": f"""{EVERY_ROLE}|POST /(-/documents|-/manifest|-/import-.*|document/(retry|replace))
        |POST /(-|case|document)/details
        |POST /operations/1/cancel""",
    "admin": "(?!POST /rename).*",
}


@pytest.fixture(scope="module")
def routes(admin):
    admin.create_corpus("walked")
    found = {
        f"{method} {re.sub(r'{[a-z]+}', '1', route.path.replace('{corpus}', 'walked'))}"
        for screen in pages.SCREENS
        for route in screen.router.routes
        for method in route.methods
    }
    assert len(found) > 60 and found >= ANYONE
    return found


def statuses(site, routes, token=""):
    call, found = Caller(site.url), {}
    if token:
        assert call("/reviewer", {"token": token}).status == 303
    for route in sorted(routes, key=lambda route: route == "POST /sign-out"):
        method, path = route.split()
        page = call(path, None if method == "GET" else {"name": "new"})
        found[route] = 401 if page.headers.get("Location", "").startswith("/reviewer?") else page.status
    assert 500 not in found.values(), found
    return found


def let_in(site, routes, token):
    found = statuses(site, routes - SIGNING_IN, token)
    assert 401 not in found.values(), found
    return SIGNING_IN | {route for route, status in found.items() if status != 403}


def test_each_asks_a_stranger_to_sign_in(site, routes):
    assert set(statuses(site, routes - SIGNING_IN).values()) == {401}


@pytest.mark.parametrize("role", ALLOWED)
def test_each_is_refused_to_a_role_that_is_too_weak(site, routes, token_for, role):
    pattern = re.sub(r"\n *", "", ALLOWED[role])
    allowed = {each for each in routes if CORPUS in each and re.fullmatch(pattern, each.replace(CORPUS, ""))}
    assert let_in(site, routes, token_for("walked", role)) == allowed | ANYONE


def test_each_is_refused_to_the_admin_of_another_corpus(site, routes, token_for):
    assert let_in(site, routes, token_for("other", "admin")) == ANYONE
