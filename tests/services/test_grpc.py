"""The API as a client in another language sees it: bare stubs, and none of our client's help."""

import logging

import grpc
import pytest
from google.longrunning import operations_pb2, operations_pb2_grpc
from google.protobuf.descriptor_pool import DescriptorPool
from google.rpc import error_details_pb2
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from grpc_status import rpc_status

from snowsift.client import SnowsiftError
from snowsift.runtime.server.interceptor import THREADS_PER_SERVICE
from snowsift.runtime.settings import SERVICES
from snowsift.search import phrases
from snowsift.text.identity import sentence_id
from snowsift.v1 import (
    corpus_pb2,
    corpus_pb2_grpc,
    inference_pb2,
    inference_pb2_grpc,
    snowball_pb2,
    snowball_pb2_grpc,
)
from tests.support import UNRECORDED, new_concept, put, trained_concept


@pytest.fixture
def channel(endpoint):
    with grpc.insecure_channel(endpoint.address) as channel:
        yield channel


@pytest.fixture
def token(endpoint):
    return [("authorization", f"Bearer {endpoint.token}")]


def refusal(call, *arguments, **options):
    with pytest.raises(grpc.RpcError) as failure:
        call(*arguments, **options)
    return failure.value


def test_every_service_has_health_and_reflection(channel):
    database = ProtoReflectionDescriptorDatabase(channel)
    for name in [
        *(f"snowsift.v1.{service.title()}Service" for service in SERVICES),
        "google.longrunning.Operations",
    ]:
        assert name in database.get_services()
        assert DescriptorPool(database).FindServiceByName(name).methods
        health = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=name))
        assert health.status == health_pb2.HealthCheckResponse.SERVING


def test_the_embedded_server_refuses_other_users_of_the_machine(channel):
    stub = corpus_pb2_grpc.CorpusServiceStub(channel)
    for metadata in ([], [("authorization", "Bearer guess")]):
        error = refusal(stub.ListCorpora, corpus_pb2.ListCorporaRequest(), metadata=metadata)
        assert error.code() == grpc.StatusCode.UNAUTHENTICATED


def test_errors_carry_the_field_and_the_cause(channel, token, corpus):
    stub = corpus_pb2_grpc.CorpusServiceStub(channel)
    error = refusal(
        stub.ListDocuments, corpus_pb2.ListDocumentsRequest(parent=corpus, page_token="x"), metadata=token
    )
    info, request = error_details_pb2.ErrorInfo(), error_details_pb2.BadRequest()
    first, second = rpc_status.from_call(error).details
    assert first.Unpack(info) and second.Unpack(request)
    assert (error.code(), info.domain, request.field_violations[0].field) == (
        grpc.StatusCode.INVALID_ARGUMENT,
        "snowsift",
        "page_token",
    )
    assert refusal(stub.ImportDocument, iter([]), metadata=token).code() == grpc.StatusCode.INVALID_ARGUMENT


def test_a_request_cannot_reach_into_another_corpus(channel, token, corpus):
    request = snowball_pb2.CreateAnswerRequest(
        parent=f"{corpus}/concepts/x", shown={"document": "corpora/other/documents/a"}
    )
    error = refusal(snowball_pb2_grpc.SnowballServiceStub(channel).CreateAnswer, request, metadata=token)
    assert error.code() == grpc.StatusCode.PERMISSION_DENIED


def test_a_repeated_write_is_carried_out_once(channel, token, client, corpus):
    upload = corpus_pb2.ImportDocumentRequest(
        parent=corpus, document_id="a", chunk=UNRECORDED.encode(), request_id="1", size_bytes=len(UNRECORDED)
    )
    send = corpus_pb2_grpc.CorpusServiceStub(channel).ImportDocument
    operation = send(iter([upload]), metadata=token)
    wait = operations_pb2_grpc.OperationsStub(channel).WaitOperation
    while not operation.done:
        operation = wait(operations_pb2.WaitOperationRequest(name=operation.name), metadata=token)
    assert send(iter([upload]), metadata=token) == operation
    concept, stub = new_concept(client, corpus), snowball_pb2_grpc.SnowballServiceStub(channel)
    answer = snowball_pb2.CreateAnswerRequest(
        parent=concept, sentence_id=sentence_id(UNRECORDED), verdict=1, request_id="2"
    )
    undo = snowball_pb2.UndoAnswerRequest(parent=concept, request_id="3")
    assert stub.CreateAnswer(answer, metadata=token) == stub.CreateAnswer(answer, metadata=token)
    assert stub.UndoAnswer(undo, metadata=token) == stub.UndoAnswer(undo, metadata=token)
    assert [each.reviewer for each in client.answers(concept)] == ["anonymous"] * 2


@pytest.mark.parametrize("size", [20, None])
def test_an_upload_that_may_be_cut_short_is_refused(channel, token, client, corpus, size):
    upload = corpus_pb2.ImportDocumentRequest(
        parent=corpus, document_id="a", chunk=b"Half of", size_bytes=size
    )
    error = refusal(corpus_pb2_grpc.CorpusServiceStub(channel).ImportDocument, iter([upload]), metadata=token)
    assert (error.code(), list(client.operations(corpus))) == (grpc.StatusCode.INVALID_ARGUMENT, [])


def test_lists_page_and_more_calls_than_threads_do_not_deadlock(channel, token, client, corpus):
    concept, stub = trained_concept(client, corpus), inference_pb2_grpc.InferenceServiceStub(channel)

    def paged(call, request, field):
        rows = []
        while True:
            response = call(request, metadata=token)
            assert len(getattr(response, field)) <= request.page_size
            rows += getattr(response, field)
            if not response.next_page_token:
                return rows
            request.page_token = response.next_page_token

    findings = paged(
        stub.ListFindings, inference_pb2.ListFindingsRequest(parent=concept, page_size=2), "findings"
    )
    assert findings == list(client.findings(concept)) and len(findings) > 6
    for by_case, total in [(False, 12), (True, 7)]:
        request = inference_pb2.ListSummariesRequest(parent=concept, page_size=3, by_case=by_case)
        rows = paged(stub.ListSummaries, request, "summaries")
        assert rows == list(client.summaries(concept, by_case=by_case)) and len(rows) == total
    request = corpus_pb2.ListDocumentsRequest(parent=corpus, page_size=5)
    assert paged(corpus_pb2_grpc.CorpusServiceStub(channel).ListDocuments, request, "documents") == list(
        client.documents(corpus)
    )

    request = inference_pb2.PredictRequest(name=concept, texts=[UNRECORDED])
    calls = [stub.Predict.future(request, metadata=token) for _ in range(3 * THREADS_PER_SERVICE)]
    assert {call.result().predictions[0].summary.status for call in calls} == {inference_pb2.STATUS_FLAGGED}


def test_an_unexpected_error_keeps_document_text_out_of_the_log_and_the_reply(
    client, corpus, monkeypatch, caplog
):
    put(client, corpus, "a.txt", UNRECORDED)

    def fail(text, *_):
        raise ValueError(text)

    monkeypatch.setattr(phrases, "mentions", fail)
    with (
        caplog.at_level(logging.DEBUG, "snowsift"),
        pytest.raises(SnowsiftError, match="unexpected ValueError") as failure,
    ):
        list(client.search(corpus, "chart"))
    assert "ValueError" in caplog.text
    assert "blood pressure" not in caplog.text + failure.value.message
