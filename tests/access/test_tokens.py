import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from snowsift.client import Client
from snowsift.errors import NotFound, PermissionDenied, Unauthenticated
from snowsift.v1.common_pb2 import Occurrence
from tests.support import HARMLESS, UNRECORDED, Command, eventually, new_concept, put, start_put
from tests.web.calling import Caller


def refused(client):
    try:
        client.caller()
    except Unauthenticated:
        return True
    return False


def test_an_admin_gives_a_system_a_token_and_a_role_and_takes_them_back(site, snowsift, corpus, tmp_path):
    def command(token):
        return Command(tmp_path / "home", SNOWSIFT_SERVER=site.address, SNOWSIFT_TOKEN=token)

    admin, name = command(snowsift.environment["SNOWSIFT_ADMIN_TOKEN"]), corpus.removeprefix("corpora/")
    secret = admin("token", "create", "registry", "--days", 30).stdout.strip()
    admin("role", "grant", name, "user:registry", "reader", "ingester")
    system = command(secret)
    assert {(row["corpus"], row["role"]) for row in system.rows("whoami")} == {
        (name, "reader"),
        (name, "ingester"),
    }
    assert [row["corpus"] for row in system.rows("corpus", "list")] == [name]
    admin("role", "remove", name, "user:registry", "reader")
    assert "needs the role reader or reviewer" in system("search", name, "bees", status=1).stderr
    (listed,) = [row for row in admin.rows("token", "list") if row["user"] == "registry"]
    admin("token", "revoke", listed["token"])
    assert "revoked" in system("whoami", status=1).stderr
    with closing(sqlite3.connect(snowsift.home / "snowsift.db")) as database:
        assert secret not in "".join(database.iterdump())


def test_a_token_lapses_and_takes_its_sessions_with_it(site, admin):
    token = admin.create_token("visitor", timedelta(seconds=5))
    with Client(site.address, token=token.secret) as own:
        session = own.create_session()
        assert session.expire_time == token.expire_time
        with Client(site.address, token=session.secret) as browser:
            assert eventually(lambda: refused(own) and refused(browser))


def test_a_session_ends_on_signing_out_and_with_its_token(site, admin, token_for):
    token, browsers = token_for(user="leaver"), [Caller(site.url), Caller(site.url)]
    for call in browsers:
        cookie = call("/reviewer", {"token": token}).headers["Set-Cookie"]
        assert "HttpOnly" in cookie and "SameSite=lax" in cookie and token not in cookie
    browsers[0]("/sign-out", {"a": "b"})
    assert [call("/").status for call in browsers] == [303, 200]
    admin.revoke_user("leaver")
    assert browsers[1]("/").status == 303


def test_signing_out_ends_a_session_that_the_servers_token_opened(site, snowsift, admin):
    token, call = snowsift.environment["SNOWSIFT_TOKEN"], Caller(site.url)
    call("/reviewer", {"token": token, "name": "Someone else"})
    page = call("/people")
    assert page.status == 200 and "Someone else" not in page.text
    assert "token=" not in site.log.read_text()
    # The caller goes on sending the cookie, as a copy of it would.
    call("/sign-out", {"a": "b"})
    assert call.cookie and call("/").status == 303


def test_a_write_bears_the_name_of_the_token_and_no_other(site, admin, corpus, token_for):
    put(admin, corpus, "a.txt", UNRECORDED)
    concept = new_concept(admin, corpus)
    with Client(site.address, token=token_for(corpus, "reviewer", user="honest"), user="admin") as client:
        client.answer(concept, client.next_batch(concept).questions[0].occurrence, True)
    assert [each.reviewer for each in admin.answers(concept)] == ["honest"]


def test_a_name_in_one_corpus_does_not_lead_to_what_another_holds(site, admin, corpus, token_for):
    other = admin.create_corpus("elsewhere")
    put(admin, corpus, "a.txt", HARMLESS)
    operation = start_put(admin, other, "a.txt", UNRECORDED)
    admin.poll(operation, 120)
    (hit,) = admin.search(other, "documentation")
    concept = new_concept(admin, corpus)
    with Client(site.address, token=token_for(corpus, "admin")) as client:
        with pytest.raises(NotFound):
            client.poll(operation.name.replace(other, corpus))
        with pytest.raises(NotFound):
            client.answer(concept, Occurrence(sentence_id=hit.occurrence.sentence_id), True)
        for reach in (
            lambda: client.answer(concept, hit.occurrence, True),
            lambda: client.grant("-", "user:friend", "reader"),
            lambda: list(client.access_log("-")),
            lambda: list(client.parked_messages("-")),
        ):
            with pytest.raises(PermissionDenied):
                reach()
