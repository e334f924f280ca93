import threading

import pytest

from snowsift.client import Client
from snowsift.common.errors import FailedPrecondition, InvalidArgument, Unavailable
from snowsift.common.runtime.access import Access
from snowsift.common.runtime.channels import Channel
from snowsift.common.runtime.serving import Server
from snowsift.common.runtime.settings import Settings
from snowsift.v1 import embedding_pb2 as pb
from snowsift.v1 import embedding_pb2_grpc as rpc


@pytest.mark.parametrize(
    "listen", ["0.0.0.0:0", "[::]:0", ":50051", "example:1", "127.0.0.1", "127.0.0.1:99999"]
)
def test_a_server_listens_only_on_loopback(listen):
    with pytest.raises(InvalidArgument, match="loopback"):
        Server(listen, Access(""))


def serve(servicer):
    server = Server("127.0.0.1:0", Access(""))
    server.add("snowsift.v1.EmbeddingService", rpc.add_EmbeddingServiceServicer_to_server, servicer)
    server.start()
    return server


def stub(server, timeout):
    return rpc.EmbeddingServiceStub(Channel(server.address, peer="the peer", timeout=timeout).grpc)


def test_a_nested_call_inherits_the_deadline_so_a_frozen_peer_is_unavailable():
    thaw, allowed = threading.Event(), []

    class Frozen(rpc.EmbeddingServiceServicer):
        def Embed(self, request, context):
            allowed.append(context.time_remaining())
            thaw.wait()

    class Caller(rpc.EmbeddingServiceServicer):
        def Embed(self, request, context):
            return stub(frozen, 900).Embed(request)

    frozen, caller = serve(Frozen()), serve(Caller())
    with pytest.raises(Unavailable, match="No answer came in time from the peer"):
        stub(caller, 4).Embed(pb.EmbedRequest())
    assert allowed[0] < 4
    with pytest.raises(FailedPrecondition, match="port in use"):
        Server(caller.address, Access(""))
    thaw.set()
    for server in (frozen, caller):
        server.stop(0)
    with (
        Client(caller.address, patience=0) as client,
        pytest.raises(Unavailable, match=f"Cannot reach Snowsift at {caller.address}"),
    ):
        list(client.corpora())


def test_a_bad_setting_is_named_without_its_value(monkeypatch):
    monkeypatch.setenv("SNOWSIFT_THREADS", "secret")
    with pytest.raises(InvalidArgument, match="SNOWSIFT_THREADS") as failure:
        Settings.load()
    assert "secret" not in failure.value.message


def test_replicas_share_each_kind_of_call_though_the_kinds_alternate():
    class Replica(rpc.EmbeddingServiceServicer):
        slow_calls = 0

        def GetEmbeddingInfo(self, request, context):
            return pb.EmbeddingInfo()

        def Embed(self, request, context):
            self.slow_calls += 1
            return pb.EmbedResponse()

    replicas = [Replica(), Replica()]
    servers = list(map(serve, replicas))
    channel = Channel(",".join(each.address for each in servers), peer="the peer", timeout=60)
    both = rpc.EmbeddingServiceStub(channel.grpc)
    for _ in range(100):
        both.GetEmbeddingInfo(pb.GetEmbeddingInfoRequest())
        both.Embed(pb.EmbedRequest())
    channel.close()
    for server in servers:
        server.stop(0)
    assert min(each.slow_calls for each in replicas) > 30
