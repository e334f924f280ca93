"""Inviting people, changing their roles and removing them."""

import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import sqlalchemy as sa
from typer.testing import CliRunner

from deploy.browser import launched
from snowsift.cli.main import app
from snowsift.client import Aborted, AlreadyExists, Client, InvalidArgument, NotFound, Unauthenticated
from snowsift.runtime.access.directory import Directory, _digest
from snowsift.runtime.storage import schema
from snowsift.runtime.storage.database import Database
from snowsift.v1.access_pb2 import ROLE_ADMIN, ROLE_READER, ROLE_REVIEWER
from tests.support import UNRECORDED, eventually, new_concept, put
from tests.web.browsing import Person
from tests.web.calling import Caller


@pytest.fixture
def name():
    return f"Änn {uuid.uuid4().hex[:6]}"


def listed(admin, name):
    return next((each for each in admin.people() if each.user == name), None)


def roles(holder):
    return [(each.corpus, each.role) for each in holder.grants]


def session_of(site, secret):
    """Returns the secret of the session that a link opens, or None if the link is refused."""
    with Client(site.address, token=secret) as client:
        try:
            return client.create_session().secret
        except Unauthenticated:
            return None


def test_a_link_has_no_rights_and_opens_one_session(site, admin, corpus, name):
    invitation = admin.invite(name, "reviewer", corpus)
    assert invitation.expire_time.seconds - invitation.create_time.seconds == pytest.approx(7 * 86400, abs=2)
    with Client(site.address, token=invitation.secret) as holder:
        assert roles(holder.caller()) == list(holder.corpora()) == []
    preview = Caller(site.url)
    assert name in preview(admin.link(invitation, "/")).text and not preview.cookie
    with ThreadPoolExecutor(4) as pool:
        (session,) = filter(None, pool.map(lambda _: session_of(site, invitation.secret), range(4)))
    with Client(site.address, token=session) as colleague:
        assert (colleague.caller().user, roles(colleague.caller())) == (name, [(corpus, ROLE_REVIEWER)])
    person = listed(admin, name)
    assert person.session_count == 1 and not person.HasField("invitation_expire_time")


def test_a_link_lapses_and_a_new_one_replaces_it(site, admin, corpus, name):
    brief = admin.invite(name, "reader", corpus, timedelta(milliseconds=1))
    eventually(lambda: time.time() > brief.expire_time.ToNanoseconds() / 1e9)
    assert session_of(site, brief.secret) is None
    first, second = admin.invite(name), admin.invite(name.upper())
    assert session_of(site, first.secret) is None and session_of(site, second.secret)


def test_an_invitation_never_gives_more_than_its_role(admin, corpus, name):
    with pytest.raises(AlreadyExists, match="another role"):
        admin.invite("Admin", "reader", corpus)
    with pytest.raises(NotFound, match="with a role"):
        admin.invite(name)
    for bad in (("", "reader"), (name, "owner"), (name, "reader", corpus, timedelta(31))):
        with pytest.raises(InvalidArgument):
            admin.invite(*bad)
    assert listed(admin, name) is None


def test_spellings_of_a_name_are_one_user(site, admin, corpus, name):
    admin.grant(corpus, f"user:{name}", "reader")
    admin.grant(corpus, f"user:{name.lower()}", "reader")
    assert [each.member for each in admin.grants(corpus) if each.corpus == corpus] == [f"user:{name}"]
    with Client(site.address, token=admin.create_token(name.upper()).secret) as client:
        assert client.caller(corpus, ["reader"]).user == name
        list(client.documents(corpus))
        assert [each.method for each in admin.access_log(corpus, user=name.lower())] == ["ListDocuments"]
        admin.remove_grant(corpus, f"user:{name.upper()}", "reader")
        assert roles(client.caller()) == []
    assert admin.revoke_user(name.lower()) == 1


def test_tokens_and_roles_of_the_first_release_hold_under_any_spelling(tmp_path):
    database = Database(f"sqlite:///{tmp_path}/old.db")
    schema.migrate(database, "0003")
    with database.write() as session:
        for member, role in (
            ("user:ann", ROLE_READER),
            ("user:Ann", ROLE_REVIEWER),
            ("user:Anna", ROLE_ADMIN),
        ):
            grant = "INSERT INTO grants VALUES (:member, 'corpora/c', 'admin', :role, 0)"
            session.execute(sa.text(grant), {"member": member, "role": role})
        token = "INSERT INTO tokens VALUES ('1', :digest, 'ANN', '', 'admin', '[]', 0, NULL, NULL)"
        session.execute(sa.text(token), {"digest": _digest("secret")})
    schema.migrate(database)
    assert Directory(database).identify("secret").roles == {
        ("corpora/c", ROLE_READER),
        ("corpora/c", ROLE_REVIEWER),
    }


def test_a_change_from_a_stale_list_is_refused(admin, corpus, name):
    admin.invite(name, "admin", corpus)
    seen = listed(admin, name).etag
    assert roles(admin.set_roles(name, ["reader"], corpus, etag=seen)) == [(corpus, ROLE_READER)]
    with pytest.raises(Aborted):
        admin.set_roles(name, ["reviewer"], corpus, etag=seen)
    with pytest.raises(Aborted):
        admin.remove_person(name, etag=seen)
    seen = listed(admin, name).etag
    admin.remove_person(name, etag=seen)
    with pytest.raises(Aborted):
        admin.set_roles(name, ["reviewer"], corpus, etag=seen)
    assert listed(admin, name) is None


def test_removing_someone_ends_every_way_in(site, admin, corpus, name):
    session = session_of(site, admin.invite(name, "reader", corpus).secret)
    secrets = session, admin.create_token(name).secret, admin.invite(name).secret
    admin.remove_person(name.upper())
    for secret in secrets:
        with Client(site.address, token=secret) as client, pytest.raises(Unauthenticated):
            client.caller()
    assert name not in str([each.member for each in admin.grants()])


def test_the_commands_invite_list_change_and_remove(site, admin, corpus, name):
    def run(*words):
        result = CliRunner().invoke(
            app,
            [*words, "--server", site.address],
            env={"SNOWSIFT_HOME": str(site.home)},
            catch_exceptions=False,
        )
        assert result.exit_code == 0
        return result.stdout

    short = corpus.removeprefix("corpora/")
    link = run("invite", name, "--role", "reader", "--corpus", short).strip()
    assert link.startswith(f"{site.url}/sign-in/link?token=")
    run("people", "set-role", name.lower(), "reviewer", "--corpus", short)
    assert f"{name},reviewer in {short},0,0,20" in run("people", "list", "--format", "csv")
    run("people", "remove", name)
    assert listed(admin, name) is None


@pytest.mark.slow
def test_an_admin_invites_a_colleague_who_goes_on_with_earlier_answers(site, admin, corpus, name):
    put(admin, corpus, "a.txt", f"{UNRECORDED} It rained.")
    concept = new_concept(admin, corpus)
    with Client(site.address, home=site.home, user=name.lower()) as earlier:
        earlier.answer(concept, earlier.next_batch(concept).questions[0].occurrence, True)
    with launched() as browser:
        host, colleague = Person(browser, site, "Host"), Person(browser, site, "")
        host.follow("People")
        host.fill("Their name", name)
        host.use("Make the link")
        host.sees(name, "#people")
        host.inspect("people")
        colleague.page.goto(host.field("The link for").input_value())
        colleague.inspect("invitation")
        colleague.follow("Continue")
        assert colleague.page.url == f"{site.url}/" and not colleague.control("People").count()
        colleague.open(f"{concept}/review")
        assert colleague.question() == "It rained."
        colleague.press("z")
        colleague.sees(UNRECORDED, "#question mark")
        colleague.saved()
        assert admin.concept(concept).tally.yes == 0

        host.use(f"Change access for {name}")
        host.fill(f"Role in every corpus for {name}", "Reader")
        host.inspect("people-changing")
        host.follow("Save the role", "details[open]")
        colleague.page.reload()
        colleague.sees("needs the role reviewer")
        host.page.on("dialog", lambda dialog: dialog.accept())
        host.use(f"Change access for {name}")
        host.follow(f"Remove access for {name}")
        colleague.page.reload()
        colleague.sees("Sign in to Snowsift")
        assert not host.faults + colleague.faults
