"""A server that nobody has set up lets in its owner, and no one else."""

import json
import os
import re
import socket
import stat
from contextlib import closing

import pytest

from snowsift.client import Client, Unauthenticated, Unavailable
from snowsift.client._connection import os_user
from snowsift.runtime import processes
from snowsift.runtime.home import Endpoint
from snowsift.runtime.rpc import statuses
from snowsift.runtime.rpc.channels import Channel
from snowsift.runtime.settings import Settings
from snowsift.v1.access_pb2 import GetCallerRequest
from snowsift.v1.access_pb2_grpc import AccessServiceStub
from snowsift.web import sockets
from snowsift.web.server import PageServer
from tests.support import Command, eventually
from tests.web.browsing import Site
from tests.web.calling import Caller


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    served = Site(Command(tmp_path_factory.mktemp("plain") / "home"))
    served.start()
    yield served
    served.kill()


@pytest.fixture
def owner(plain):
    with Client(plain.address, home=plain.home, patience=60) as client:
        yield client


def signed_in(url, owner):
    call = Caller(url)
    assert call(owner.link(owner.create_owner_link(), "/")).headers["Location"] == "/"
    return call


def test_a_stranger_is_refused_at_both_ports(plain, tmp_path):
    with Client(plain.address, home=tmp_path / "home", user=os_user()) as stranger:
        for attempt in (lambda: list(stranger.corpora()), stranger.create_owner_link):
            with pytest.raises(Unauthenticated, match="needs a token"):
                attempt()
    assert not (tmp_path / "home").exists()
    call = Caller(plain.url)
    assert call("/reviewer", {"name": "Ann"}).status == 400
    assert call("/reviewer", {"token": "a guess"}).status == 401
    for token in ("", "%20", "a+guess", "%C3%A9"):
        assert call(f"/sign-in/link?token={token}").headers["Location"] == "/reviewer?lapsed=1"
    assert not call.cookie and call("/").status == 303
    kept = [plain.home / "cookie.key", *(plain.home / processes.FOLDER).glob("*.json")]
    assert {stat.S_IMODE(each.stat().st_mode) for each in kept} == {0o600}


def test_the_printed_link_signs_the_owner_in_once_and_the_cli_prints_another(plain):
    printed = re.findall(r"Open the web page at (\S+)", plain.log.read_text())[-1]
    for link in (printed, Command(plain.home)("sign-in").stdout.strip()):
        first, second, path = Caller(plain.url), Caller(plain.url), link.removeprefix(plain.url)
        assert first(path).headers["Location"] == "/"
        assert f"<bdi>{os_user()}</bdi>" in first("/people").text
        assert second(path).headers["Location"] == "/reviewer?lapsed=1" and not second.cookie
        assert first(path).headers["Location"] == "/"
        first("/sign-out", {"a": "b"})
        assert first.cookie and first("/").status == 303


def test_a_token_with_the_owners_name_has_none_of_the_owners_rights(plain, owner):
    signed_in(plain.url, owner)
    with Client(plain.address, token=owner.create_token(os_user()).secret) as namesake:
        assert list(namesake.caller().grants) == []


def test_a_session_and_a_client_outlast_a_restart_and_the_token_does_not(plain, owner):
    call, before = signed_in(plain.url, owner), processes.endpoint(plain.home, plain.address)
    plain.kill()
    assert processes.endpoint(plain.home, plain.address) == Endpoint(plain.address)
    plain.start()
    assert call("/people").status == 200 and owner.caller().user == os_user()
    with Client(plain.address, token=str(before.token)) as old, pytest.raises(Unauthenticated):
        old.caller()


def test_the_homes_token_goes_only_where_its_server_listens(plain):
    port = int(plain.address.rpartition(":")[2])
    found = processes.endpoint(plain.home, f"localhost:{port}")
    assert found.address == plain.address and len(found.token) == 64
    for address in (f"[::1]:{port}", f"127.0.0.2:{port}", f"example.org:{port}", plain.web):
        assert processes.endpoint(plain.home, address) == Endpoint(address)
    with socket.create_server(("127.0.0.1", 0)) as other:
        channel = Channel(f"127.0.0.1:{other.getsockname()[1]}", peer="it", token=found.token, timeout=5)
        with pytest.raises(Unavailable, match="no process of this SNOWSIFT_HOME") as refusal:
            AccessServiceStub(channel.grpc).GetCaller(GetCallerRequest())
        assert refusal.value.reason == statuses.UNREACHABLE
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.accept()


def test_a_homes_processes_share_a_token_until_the_last_has_ended(tmp_path):
    first = processes.Registration(tmp_path)
    with closing(processes.Registration(tmp_path)) as second:
        first.close()
        with closing(processes.Registration(tmp_path)) as third:
            assert first.token == second.token == third.token
    with closing(processes.Registration(tmp_path)) as later:
        assert later.token != first.token


def test_two_homes_keep_their_cookies_apart(plain, owner, tmp_path):
    other = PageServer("127.0.0.1:0", Settings(home=tmp_path / "home"))
    other.start(plain.address)
    try:
        here, there = signed_in(plain.url, owner), signed_in(other.url, owner)
        (name, _), (other_name, value) = (each.cookie.split("=") for each in (here, there))
        both = f"{here.cookie}; {there.cookie}"
        assert name != other_name and here("/", Cookie=both).status == there("/", Cookie=both).status == 200
        assert here("/", Cookie=f"{name}={value}").status == 303
    finally:
        other.stop(10)


def test_a_cookie_is_of_no_use_to_another_user_of_the_machine(plain, owner, monkeypatch):
    page = PageServer("127.0.0.1:0", Settings(home=plain.home))
    page.start(plain.address)
    try:
        call = signed_in(page.url, owner)
        assert call("/").status == 200
        monkeypatch.setattr(sockets, "peer_uid", lambda *_: os.geteuid() + 1)
        assert call("/").status == 303
    finally:
        page.stop(10)
    with Client(plain.address, token=call.cookie.partition("=")[2]) as thief, pytest.raises(Unauthenticated):
        thief.caller()


def test_the_user_behind_a_connection_is_known_only_while_it_is_open():
    with socket.create_server(("127.0.0.1", 0)) as server:
        with socket.create_connection(server.getsockname()) as client:
            ends = client.getsockname(), server.getsockname()
            assert sockets.peer_uid(*ends) == os.geteuid()
        assert sockets.peer_uid(*ends) is None


def test_a_single_service_is_closed_too_and_a_json_log_holds_no_link(tmp_path):
    snowsift = Command(tmp_path / "home", SNOWSIFT_LOG_FORMAT="json")
    addresses = "--listen", "127.0.0.1:0", "--web", "127.0.0.1:0"
    server = snowsift.start("serve", "corpus", "gateway", "web", *addresses)
    try:
        lines = [json.loads(server.stderr.readline())["message"] for _ in range(3)]
        address, url = (line.split()[-1] for line in lines[:2])
        assert "token=" not in str(lines) and lines[2].endswith(f"sign-in --server {address}")
        with Client(address, home=tmp_path / "other") as stranger, pytest.raises(Unauthenticated):
            list(stranger.corpora())
        with Client(address, home=snowsift.home) as client:
            assert eventually(client.page_url) == url
            assert signed_in(url, client)("/people").status == 200
    finally:
        server.kill()
        server.communicate()
