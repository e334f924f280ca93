import pytest

from snowsift import app
from snowsift.client import Client
from snowsift.errors import InvalidArgument, Unavailable
from snowsift.runtime.rpc import tls
from snowsift.runtime.rpc.channels import Channel
from snowsift.runtime.settings import Settings
from snowsift.upkeep import secrets
from snowsift.v1.segmentation_pb2 import SplitTextsRequest
from snowsift.v1.segmentation_pb2_grpc import SegmentationServiceStub
from snowsift.web.server import PageServer


@pytest.fixture
def folders(tmp_path):
    """The secrets of this installation, and those of another."""
    for name in ("ours", "theirs"):
        secrets.write(tmp_path / name, ["127.0.0.1"], 1)
    return tmp_path / "ours", tmp_path / "theirs"


@pytest.fixture
def serve(tmp_path):
    nodes = []

    def start(service, **settings):
        nodes.append(app.Node(Settings(home=tmp_path / "home", **settings), [service], "127.0.0.1:0", "t"))
        nodes[-1].start()
        return nodes[-1].address

    yield start
    for node in nodes:
        node.stop()


def split(address, trust):
    channel = Channel(address, peer="it", token="t", user="test", timeout=60, trust=trust)
    try:
        return SegmentationServiceStub(channel.grpc).SplitTexts(SplitTextsRequest(texts=["One. Two."]))
    finally:
        channel.close()


def test_a_service_answers_only_to_a_certificate_of_its_own_installation(folders, serve):
    ours, theirs = (each / "mtls" for each in folders)
    address = serve("segmentation", mtls_folder=ours)
    named = tls.mutual_trust(ours).options
    anonymous = tls.Trust(tls.public_trust(ours / "ca.crt").current, named)
    (theirs / "ca.crt").write_bytes((ours / "ca.crt").read_bytes())
    for trust in (None, anonymous, tls.mutual_trust(theirs)):
        with pytest.raises(Unavailable):
            split(address, trust)
    assert split(address, tls.mutual_trust(ours)).ByteSize()


def test_a_caller_checks_the_certificate_of_the_gateway(folders, serve):
    ours, theirs = folders
    behind = serve("corpus", mtls_folder=ours / "mtls")
    address = serve("gateway", mtls_folder=ours / "mtls", tls_folder=ours / "tls", server=behind)
    with Client(address, token="t", ca=ours / "tls" / "ca.crt") as client:
        assert client.create_corpus("secured") == "corpora/secured"
    with (
        Client(address, token="t", ca=theirs / "tls" / "ca.crt", patience=0) as client,
        pytest.raises(Unavailable, match="SNOWSIFT_TLS_CA"),
    ):
        client.caller()


def test_neither_port_opens_beyond_loopback_without_a_token(folders):
    # An address that is reserved for documentation, which no machine has.
    settings = Settings(tls_folder=folders[0] / "tls")
    for listen in (
        lambda: app.Node(settings, ["segmentation"], "192.0.2.1:1", ""),
        lambda: PageServer("192.0.2.1:1", settings),
    ):
        with pytest.raises(InvalidArgument, match="without authentication"):
            listen()
