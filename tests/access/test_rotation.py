"""The services' token and the certificates change under running servers."""

import shutil
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from snowsift import app
from snowsift.client import Client
from snowsift.embedded import Embedded
from snowsift.errors import FailedPrecondition, InvalidArgument, Unauthenticated, Unavailable
from snowsift.runtime import tokens
from snowsift.runtime.home import Home
from snowsift.runtime.rpc import tls
from snowsift.runtime.rpc.channels import Channel
from snowsift.runtime.settings import Settings
from snowsift.system import watched
from snowsift.upkeep import doctor, secrets
from snowsift.v1.corpus_pb2 import ListCorporaRequest
from snowsift.v1.corpus_pb2_grpc import CorpusServiceStub
from snowsift.web.server import PageServer
from tests.web.calling import Caller

COOKIE_KEY = "c" * 32


@pytest.fixture(autouse=True)
def _looks_at_once(monkeypatch):
    monkeypatch.setattr(watched, "LOOK_SECONDS", 0)


@pytest.fixture
def source(tmp_path):
    secrets.write(tmp_path / "secrets", ["127.0.0.1"], 1)
    return tmp_path / "secrets"


def mount(source, folder):
    """Updates a folder as a kubelet does: each name is a link into `..data`, which is swapped in one step."""
    version = shutil.copytree(source, folder / f"..{len(list(folder.glob('..*')))}")
    (folder / "..new").symlink_to(version.name)
    (folder / "..new").replace(folder / "..data")
    for name in ("tls", "mtls", "token"):
        if not (folder / name).exists():
            (folder / name).symlink_to(f"..data/{name}")
    return folder


def list_corpora(address, token, mtls):
    trust = tls.mutual_trust(mtls)
    with closing(Channel(address, peer="it", token=token, user="test", timeout=60, trust=trust)) as channel:
        return CorpusServiceStub(channel.grpc).ListCorpora(ListCorporaRequest())


def test_no_call_fails_while_the_token_and_both_certificates_are_replaced(source, tmp_path):
    old = shutil.copytree(source, tmp_path / "old")
    entry, behind, callers = pods = [
        mount(source, tmp_path / name) for name in ("entry", "corpus", "callers")
    ]

    def settings(pod, **more):
        return Settings(
            home=tmp_path / "home", token_file=pod / "token/token", mtls_folder=pod / "mtls", **more
        )

    with ExitStack() as stack:

        def started(config, service):
            node = app.Node(config, [service], "127.0.0.1:0", config.token)
            node.start()
            stack.callback(node.stop)
            return node

        corpus = started(settings(behind), "corpus")
        config = settings(entry, tls_folder=entry / "tls", server=corpus.address, cookie_key=COOKIE_KEY)
        gateway, page = started(config, "gateway"), PageServer("127.0.0.1:0", config)
        page.start(gateway.own_address, is_own=True)
        stack.callback(page.stop, 5)
        ca = callers / "tls/ca.crt"
        with Client(gateway.address, token=config.token, ca=ca) as owner:
            token = owner.create_token("kim").secret
        browser = Caller(page.url, ca)
        browser("/reviewer", {"token": token})
        client = stack.enter_context(Client(gateway.address, token=token, ca=ca, patience=0))
        done = threading.Event()

        def keep_calling():
            while not done.wait(0.005):
                list(client.corpora())

        calling = stack.enter_context(ThreadPoolExecutor()).submit(keep_calling)
        stack.callback(done.set)
        for step in (1, 2, 3):
            assert secrets.rotate(source, 1) == step
            for pod in pods[:: 1 if step % 2 else -1]:
                mount(source, pod)
                with Client(gateway.address, token=token, ca=ca, patience=0) as newcomer:
                    assert newcomer.caller().user == "kim"
                list_corpora(corpus.address, settings(entry).token, entry / "mtls")
                later = Caller(page.url, ca)
                later.cookie = browser.cookie
                assert later("/").status == 200
        done.set()
        calling.result()

        old_token = tokens.read(old / "token/token")[0]
        with pytest.raises(Unauthenticated):
            list_corpora(corpus.address, old_token, source / "mtls")
        stale = Settings(token=old_token, mtls_folder=source / "mtls", addresses={"corpus": corpus.address})
        with pytest.raises(FailedPrecondition, match="refuses this SNOWSIFT_TOKEN"):
            doctor._service("corpus", stale)
        shutil.copy(source / "mtls/ca.crt", old / "mtls")
        with pytest.raises(Unavailable):
            list_corpora(corpus.address, config.token, old / "mtls")
        with pytest.raises(ssl.SSLCertVerificationError):
            Caller(page.url, old / "tls/ca.crt")("/")
    assert f"SNOWSIFT_TOKEN={tokens.accepted(config.token)[0]}\n" in (source / "secrets.env").read_text()
    assert not (source / "rotation").exists()


def test_a_file_that_is_half_written_or_empty_changes_nothing(source, caplog):
    token, trust = tokens.FileToken.of(source / "token/token"), tls.mutual_trust(source / "mtls")
    credentials = trust.credentials
    (source / "token/token").write_text("")
    shutil.copy(source / "tls/tls.key", source / "mtls")
    assert tokens.accepted(token) == (token,) and trust.credentials is credentials
    assert caplog.text.count("What was read before stays in use") == 2
    (source / "short").write_text(f"{token},short")
    for name in ("short", "missing"):
        with pytest.raises(FailedPrecondition, match="SNOWSIFT_TOKEN_FILE"):
            Settings(token_file=source / name)


def test_the_tokens_file_never_silently_differs_from_the_list_of_secrets(source):
    first, variables = tokens.read(source / "token/token")[0], source / "secrets.env"
    assert secrets.write(source, [], 1) == []
    variables.write_text(variables.read_text().replace(first, "e" * 32))
    with pytest.raises(InvalidArgument, match="differs from"):
        secrets.write(source, [], 1)
    (source / "token/token").unlink()
    assert secrets.write(source, [], 1) == ["token/token"]
    assert list(tokens.read(source / "token/token")) == ["e" * 32]
    variables.unlink()
    secrets.write(source, [], 1)
    (last,) = tokens.read(source / "token/token")
    assert last != "e" * 32 and f"SNOWSIFT_TOKEN={last}\n" in variables.read_text()


def test_a_sites_own_certificate_is_left_alone(source, monkeypatch):
    shutil.rmtree(source / "tls")
    with monkeypatch.context() as patch:
        patch.setattr(secrets, "_name", lambda common, name=secrets._name: name(f"Hospital {common}"))
        secrets.write(source, ["127.0.0.1"], 1)
    before = {name: tls.pair(source / name) for name in ("tls", "mtls")}
    assert [secrets.rotate(source, 1) for _ in range(3)] == [1, 2, 3]
    assert [tls.pair(source / name) == pair for name, pair in before.items()] == [True, False]


def test_the_owners_commands_follow_the_file_through_the_home(source, tmp_path):
    settings = Settings(home=tmp_path / "home", token_file=source / "token/token")
    with closing(Embedded(settings)) as embedded:
        address, _ = embedded.host(settings, "127.0.0.1:0", settings.token)
        with Client(address, home=settings.home) as early:
            (source / "token/token").write_text("n" * 32)
            with Client(Home(settings.home).holder) as late:
                assert early.caller().credential == late.caller().credential == "service"
