import http.client
import json
import socket
import threading
import time
import uuid
from base64 import b64encode
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, parse_qsl, urlencode, urlsplit
from urllib.request import Request, urlopen

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from oidc_provider_mock import _app as mock

from deploy.browser import launched
from snowsift.client import Client
from snowsift.errors import FailedPrecondition, PermissionDenied, Unauthenticated, Unavailable
from snowsift.runtime.access.oidc import Provider
from snowsift.runtime.rpc.callers import NO_USERINFO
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
    return provider.redeem(code, BACK, "state", "v" * 43).partition("~")[0]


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


@pytest.fixture
def issuing(monkeypatch):
    """Makes the provider's ID tokens hold these claims, while its UserInfo still has the person's own."""
    return lambda **claims: monkeypatch.setattr(
        mock.OpenIDCode, "generate_user_info", lambda _, user, scope: {"sub": user.sub, **claims}
    )


def signed_in(site, subject):
    """A browser, and the page that it got on coming back from the provider."""
    browser = Caller(site.url)
    back = authorized(browser("/sign-in").headers["Location"], subject)
    return browser, browser(f"{back.path}?{back.query}")


@pytest.mark.parametrize("thin", [{}, {"email": "nurse@example.org"}, {"email": "kim@example.org"}])
def test_what_oktas_thin_token_lacks_comes_from_userinfo(site, admin, corpus, issuing, thin):
    issuing(**thin)
    admin.grant(corpus, "group:ward", "reader")
    browser, _ = signed_in(site, "nurse")
    page = browser(f"/{corpus}")
    assert page.status == 200 and "nurse@example.org" in page.text
    assert "oidc:nurse" not in [person.user for person in admin.people()]


def test_userinfo_counts_only_for_the_person_of_the_id_token(issuer, issuing):
    issuing()
    provider = Provider(Settings(oidc_issuer=issuer, oidc_client_id="snowsift", oidc_client_secret="s"))
    (code,) = parse_qs(authorized(provider.sign_in_address(BACK, "s", VERIFIER), "nurse").query)["code"]
    _, access_token = provider.redeem(code, BACK, "s", VERIFIER).split("~")
    with pytest.raises(Unauthenticated, match="another person"):
        provider.person(f"{id_token(issuer, 'silent')}~{access_token}")
    unanswered = provider.person(f"{id_token(issuer, 'silent')}~expired")
    assert (unanswered.user, unanswered.groups) == ("oidc:silent", (NO_USERINFO,))


def test_a_person_of_whom_userinfo_says_nothing_is_told_so(site, issuer, issuing):
    issuing()
    client = Client(site.address, token=f"{id_token(issuer, 'lookalike')}~expired")
    with client, pytest.raises(Unauthenticated, match="UserInfo did not give them"):
        client.caller()


def test_oktas_access_token_is_the_same_account_as_its_id_token(site, issuer, issuing):
    name = {"email": "jane@example.org", "email_verified": True}
    for claims in (
        {"sub": "00u1"},
        {"sub": "jane@example.org", "uid": "00u1", "cid": "0oa2", "scp": ["openid"]},
    ):
        issuing(**name, **claims)
        with Client(site.address, token=id_token(issuer, "nurse")) as client:
            assert client.caller().user == "jane@example.org"


def test_doctor_tries_userinfo(issuer):
    provider = Provider(Settings(oidc_issuer=issuer, oidc_client_id="snowsift", oidc_client_secret="s"))
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        provider.description["userinfo_endpoint"] = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(Unavailable, match=r"UserInfo, .* cannot be reached"):
            provider.check_client(BACK)


def test_an_entra_token_with_200_groups_always_signs_in(site, issuer, admin, corpus, issuing):
    groups = [str(uuid.uuid4()) for _ in range(200)]
    issuing(oid="busy", tid="t", groups=groups)
    admin.grant(corpus, f"group:{groups[-1]}", "reader")
    token = id_token(issuer, "pairwise")
    assert len(token) > 10_000
    with Client(site.address, token=token) as client:
        assert {client.caller(corpus, ["reader"]).user for _ in range(50)} == {"oidc:busy"}


def test_a_person_whose_groups_entra_leaves_out_is_told_so(site, issuer, admin, corpus, issuing):
    issuing(oid="busier", tid="t", _claim_names={"groups": "src1"}, _claim_sources={"src1": {}})
    _, page = signed_in(site, "pairwise")
    assert page.status == 401 and "SNOWSIFT_OIDC_GROUPS_CLAIM=roles" in page.text
    admin.grant(corpus, "user:oidc:busier", "reader")
    with Client(site.address, token=id_token(issuer, "pairwise")) as client:
        session = client.create_session().secret
    with Client(site.address, token=session) as client, pytest.raises(PermissionDenied, match="too many"):
        client.caller(corpus, ["reviewer"])


@pytest.mark.parametrize(
    ("claims", "advice"),
    [
        ({"aud": "account"}, "audience is account, and not snowsift. In Keycloak, .* Audience mapper"),
        ({"iss": "https://sts.windows.net/t/", "aud": "api://snowsift"}, "requestedAccessTokenVersion to 2"),
        ({"iss": "https://sts.windows.net/t/", "aud": "https://graph.microsoft.com"}, "for Microsoft Graph"),
        ({"iss": "https://example.org/oauth2/default"}, "oauth2/default, and not .*SNOWSIFT_OIDC_ISSUER"),
    ],
)
def test_a_providers_default_token_is_refused_with_what_to_set(issuer, issuing, claims, advice):
    issuing(**claims)
    with pytest.raises(Unauthenticated, match=advice):
        id_token(issuer, "nurse")


def test_doctor_tells_a_wrong_client_secret_from_the_right_one(issuer):
    form = json.dumps({"redirect_uris": [BACK]}).encode()
    with urlopen(Request(f"{issuer}/oauth2/clients", form, {"Content-Type": "application/json"})) as reply:
        client = json.load(reply)

    def check(secret):
        settings = Settings(oidc_issuer=issuer, oidc_client_id=client["client_id"], oidc_client_secret=secret)
        Provider(settings).check_client(BACK)

    check(client["client_secret"])
    with pytest.raises(FailedPrecondition, match="refuses SNOWSIFT_OIDC_CLIENT_ID or"):
        check("expired")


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
