import http.client
import threading
import time
from base64 import b64encode
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, parse_qsl, urlencode, urlsplit

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from deploy.browser import launched
from snowsift.client import Client
from snowsift.errors import FailedPrecondition, Unauthenticated
from snowsift.runtime.access.oidc import Provider
from snowsift.runtime.settings import Settings
from tests.support import UNRECORDED, new_concept, put
from tests.web.browsing import Person
from tests.web.calling import Caller

BACK = "http://localhost/back"
# The example in RFC 7636, appendix B.
VERIFIER = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"
CHALLENGE = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"


def authorized(address, subject):
    """Where the provider sends the browser once that person has signed in."""
    parts = urlsplit(address)
    with closing(http.client.HTTPConnection(parts.netloc)) as connection:
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        connection.request("POST", f"{parts.path}?{parts.query}", urlencode({"sub": subject}), form)
        return urlsplit(connection.getresponse().headers["Location"])


def id_token(issuer, subject, client_id="snowsift"):
    provider = Provider(Settings(oidc_issuer=issuer, oidc_client_id=client_id, oidc_client_secret="s"))
    (code,) = parse_qs(authorized(provider.sign_in_address(BACK, "state", "v" * 43), subject).query)["code"]
    return provider.redeem(code, BACK, "state", "v" * 43)


def test_a_token_of_the_provider_has_the_roles_of_its_groups(site, issuer, admin, corpus):
    admin.grant(corpus, "group:ward", "reader")
    with Client(site.address, token=id_token(issuer, "nurse")) as client:
        assert client.caller(corpus, ["reader"]).user == "nurse@example.org"


def test_a_token_that_the_provider_did_not_make_for_snowsift_is_refused(site, issuer):
    sound = id_token(issuer, "nurse")
    claims = jwt.decode(sound, options={"verify_signature": False}) | {"exp": time.time() + 600}
    header = {"kid": jwt.get_unverified_header(sound).get("kid", "")}
    for token in (
        id_token(issuer, "nurse", "another program"),
        jwt.encode(claims, rsa.generate_private_key(65537, 2048), "RS256", header),
        jwt.encode(claims, None, "none", header),
        "a.b.c",
    ):
        with Client(site.address, token=token) as client, pytest.raises(Unauthenticated, match="OIDC token"):
            client.caller()


@pytest.mark.parametrize(
    ("subject", "user", "has_role"),
    [
        ("pairwise", "kim@example.org", True),
        ("unverified", "oidc:unverified", False),
        ("Silent", "oidc:Silent", False),
        ("silent", "oidc:silent", False),
        ("lookalike", "oidc:lookalike", False),
        ("guest", "oidc:2", False),
    ],
)
def test_only_a_verified_address_is_a_name(site, issuer, admin, corpus, subject, user, has_role):
    for member in ("user:KIM@example.org", "user:nurse@example.org", "user:oidc:SILENT"):
        admin.grant(corpus, member, "reader")
    with Client(site.address, token=id_token(issuer, subject)) as client:
        caller = client.caller()
    assert (caller.user, bool(caller.grants)) == (user, has_role)


def test_a_chosen_claim_cannot_name_a_local_user(issuer):
    settings = Settings(oidc_issuer=issuer, oidc_client_id="snowsift", oidc_user_claim="preferred_username")
    assert Provider(settings).person(id_token(issuer, "silent")).user == "oidc:admin"


def test_an_address_that_is_given_out_again_brings_no_roles(site, issuer, admin, corpus):
    admin.grant(corpus, "user:j.smith@example.org", "admin")
    with Client(site.address, token=id_token(issuer, "leaver")) as leaver:
        assert leaver.caller(corpus).user == "j.smith@example.org"
    with Client(site.address, token=id_token(issuer, "joiner")) as joiner:
        with pytest.raises(Unauthenticated, match="belongs to another account"):
            joiner.caller()
        admin.remove_person("J.Smith@example.org")
        assert (joiner.caller().user, list(joiner.caller().grants)) == ("j.smith@example.org", [])


@pytest.mark.parametrize("secret", ["", "a+b:\u00e9/%"])
def test_the_code_is_redeemed_with_its_verifier_and_a_secret_that_follows_no_redirect(secret):
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append((self.headers, self.rfile.read(int(self.headers["Content-Length"] or 0))))
            self.send_response(302 if self.path == "/token" else 400)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        do_GET = do_POST

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        provider = Provider(Settings(oidc_issuer=url, oidc_client_id="urn:us", oidc_client_secret=secret))
        provider.description = {"authorization_endpoint": f"{url}/?p=1", "token_endpoint": f"{url}/token"}
        with pytest.raises(FailedPrecondition, match="answered 400"):
            provider.redeem("a code", BACK, "state", VERIFIER)
        server.shutdown()
    assert dict(parse_qsl(urlsplit(provider.sign_in_address(BACK, "state", VERIFIER)).query)) == {
        "p": "1",
        "response_type": "code",
        "client_id": "urn:us",
        "redirect_uri": BACK,
        "scope": "openid profile email",
        "state": "state",
        "nonce": "state",
        "code_challenge": CHALLENGE,
        "code_challenge_method": "S256",
    }
    (headers, form), (redirected, _) = requests
    grant = {
        "grant_type": "authorization_code",
        "code": "a code",
        "redirect_uri": BACK,
        "code_verifier": VERIFIER,
    }
    assert dict(parse_qsl(form.decode())) == (grant if secret else {**grant, "client_id": "urn:us"})
    basic = f"Basic {b64encode(b'urn%3Aus:a%2Bb%3A%C3%A9%2F%25').decode()}"
    assert (headers["Authorization"], redirected["Authorization"]) == (basic if secret else None, None)


def test_a_sign_in_ends_only_in_the_browser_that_began_it(site):
    first, second = Caller(site.url), Caller(site.url)
    back = authorized(first("/sign-in").headers["Location"], "nurse")
    second("/sign-in")
    assert second(f"{back.path}?{back.query}").status == 401
    assert first(f"{back.path}?{back.query}").status == 303 and first("/").status == 200
    first("/sign-out", {"a": "b"})
    assert first("/").status == 303


@pytest.mark.slow
def test_a_reviewer_signs_in_at_the_provider_answers_and_signs_out(site, admin, corpus):
    put(admin, corpus, "a.txt", UNRECORDED)
    concept = new_concept(admin, corpus)
    admin.grant(corpus, "group:ward", "reviewer")
    with launched() as browser:
        person = Person(browser, site, "")
        person.open(f"{concept}/review")
        person.inspect("sign-in")
        person.follow("Sign in with your work account")
        person.follow("nurse")
        person.answer(1)
        person.saved()
        person.open("/corpora/elsewhere")
        person.sees("needs the role")
        person.inspect("refused")
        person.open("/reviewer")
        person.follow("Sign out")
        person.sees("Sign in to Snowsift")
    assert [each.reviewer for each in admin.answers(concept)] == ["nurse@example.org"]
