import threading
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest

from deploy.servers import loopback
from snowsift.client import Client
from snowsift.errors import FailedPrecondition, InvalidArgument, ResourceExhausted, Unavailable
from snowsift.runtime import listening
from snowsift.runtime.access.gate import Gate
from snowsift.runtime.rpc import channels
from snowsift.runtime.rpc.channels import Channel
from snowsift.runtime.server.interceptor import THREADS_PER_SERVICE
from snowsift.runtime.server.serving import Server
from snowsift.runtime.settings import Settings
from snowsift.v1 import embedding_pb2 as pb
from snowsift.v1 import embedding_pb2_grpc as rpc


@pytest.mark.parametrize("listen", ["0.0.0.0:1", "[::]:1", "example:1"])
def test_beyond_loopback_takes_both_a_long_token_and_tls(listen):
    for token, has_tls, cause in (
        ("", True, "authentication"),
        ("short", True, "auth"),
        ("x" * 32, False, "TLS"),
    ):
        with pytest.raises(InvalidArgument, match=f"beyond loopback, without {cause}"):
            listening.check(listen, Settings(token=token), has_tls=has_tls)
    listening.check(listen, Settings(token="x" * 32), has_tls=True)
    listening.check(listen, Settings(token="x" * 32, tls_by_proxy=True), has_tls=False)


@pytest.mark.parametrize("listen", [":50051", "127.0.0.1", "127.0.0.1:99999"])
def test_an_address_has_a_host_and_a_port(listen):
    with pytest.raises(InvalidArgument, match="a host and a port"):
        listening.split(listen)


def serve(servicer, **options):
    server = Server(Gate(""), **options)
    server.address = server.listen("127.0.0.1:0")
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
        Server(Gate("")).listen(caller.address)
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


def test_a_secret_is_the_same_with_a_line_break_at_its_end(monkeypatch):
    monkeypatch.setenv("SNOWSIFT_ADMIN_TOKEN", "secret\r\n")
    assert Settings.load().admin_token == "secret"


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


def test_jobs_that_fill_a_service_are_refused_at_once_and_leave_room_for_a_person():
    thaw, arrived = threading.Event(), threading.Semaphore(0)

    class Slow(rpc.EmbeddingServiceServicer):
        def Embed(self, request, context):
            if request.texts:
                arrived.release()
                thaw.wait()
            return pb.EmbedResponse(vectors=b"served")

    server = serve(Slow(), max_calls=THREADS_PER_SERVICE)
    job = stub(server, 60)
    person = rpc.EmbeddingServiceStub(Channel(server.address, peer="it", user="a person", timeout=60).grpc)
    with ThreadPoolExecutor(THREADS_PER_SERVICE) as pool:
        try:
            for _ in range(THREADS_PER_SERVICE):
                pool.submit(job.Embed, pb.EmbedRequest(texts=["held"]))
                arrived.acquire()
            with pytest.raises(ResourceExhausted, match="busy"):
                job.Embed(pb.EmbedRequest())
            assert person.Embed(pb.EmbedRequest()).vectors == b"served"
            with pytest.raises(ResourceExhausted, match="larger than max"):
                person.Embed(pb.EmbedRequest(texts=["x" * (5 << 20)]))
        finally:
            thaw.set()
    server.stop(0)


def test_a_peer_that_cannot_be_reached_is_looked_up_afresh(monkeypatch):
    opening = Mock(wraps=channels.open_channel)
    monkeypatch.setattr(channels, "open_channel", opening)
    absent = rpc.EmbeddingServiceStub(
        Channel(f"127.0.0.1:{loopback.pick_port()}", peer="it", timeout=60).grpc
    )
    for seconds, opened in ((3600, 1), (3600, 1), (0, 1), (3600, 2)):
        monkeypatch.setattr(channels, "REOPEN_SECONDS", seconds)
        with pytest.raises(Unavailable):
            absent.Embed(pb.EmbedRequest())
        assert opening.call_count == opened
