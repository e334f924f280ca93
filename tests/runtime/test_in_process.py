"""Calls between services that share a process."""

import threading

import pytest
from google.protobuf.empty_pb2 import Empty

from snowsift.errors import NotFound, Unauthenticated
from snowsift.internal.v1.corpus_pb2 import PassChangesRequest
from snowsift.internal.v1.corpus_pb2_grpc import (
    ChangeLogServiceServicer,
    ChangeLogServiceStub,
    add_ChangeLogServiceServicer_to_server,
)
from snowsift.runtime.access.gate import Gate
from snowsift.runtime.rpc import calls
from snowsift.runtime.rpc.channels import Channel
from snowsift.runtime.server.serving import Server


class Recorder(ChangeLogServiceServicer):
    def PassChanges(self, request, context):
        self.thread, self.call, parent, request.parent = (
            threading.current_thread(),
            calls.current(),
            request.parent,
            "",
        )
        if parent == "corpora/missing":
            raise NotFound("There is none.", reason="GONE", field="parent")
        return Empty()


@pytest.fixture
def served():
    server, recorder = Server(Gate("secret")), Recorder()
    address = server.listen("127.0.0.1:0")
    server.add("snowsift.internal.v1.ChangeLogService", add_ChangeLogServiceServicer_to_server, recorder)
    server.start()

    def stub(token="secret"):
        channel = Channel(address, peer="the test", token=token, timeout=60)
        channel.in_process = server.in_process.call
        return ChangeLogServiceStub(channel.grpc)

    yield stub, recorder
    server.stop(0)


@pytest.mark.parametrize("via", [calls.VIA_CALL, calls.VIA_JOB])
def test_a_waited_for_call_stays_in_its_thread_and_otherwise_behaves_as_over_the_network(served, via):
    (stub, recorder), request = served, PassChangesRequest(parent="corpora/some")
    with calls.serving(outer := calls.Call("ann", request_id="r1", via=via)):
        assert stub().PassChanges(request) == Empty() and request.parent == "corpora/some"
        assert (recorder.thread is threading.current_thread()) == (via == calls.VIA_CALL)
        assert (recorder.call.user, recorder.call.request_id) == ("ann", "r1")
        assert 0 < recorder.call.seconds_left() <= 61 and calls.current() == outer
        with pytest.raises(NotFound, match="There is none") as refused:
            stub().PassChanges(PassChangesRequest(parent="corpora/missing"))
        assert (refused.value.reason, refused.value.field) == ("GONE", "parent")
        with pytest.raises(Unauthenticated):
            stub("wrong").PassChanges(request)
