"""InferenceService."""

from collections.abc import Iterator

import grpc
from google.longrunning.operations_pb2 import Operation

from snowsift.common import names
from snowsift.common.runtime import requests
from snowsift.common.runtime.context import Runtime
from snowsift.common.runtime.jobs.operations import operation
from snowsift.inference import feed, stored, unstored
from snowsift.inference.extractors import Extractor, Extractors
from snowsift.inference.scoring import Scoring
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1.corpus_pb2 import GetCorpusRequest
from snowsift.v1.inference_pb2_grpc import InferenceServiceServicer
from snowsift.v1.ocr_pb2 import ReadFileRequest
from snowsift.v1.training_pb2 import GetModelRequest

Context = grpc.ServicerContext


class InferenceServicer(InferenceServiceServicer):
    def __init__(self, runtime: Runtime, extractors: Extractors, scoring: Scoring) -> None:
        self._runtime, self._extractors, self._scoring = runtime, extractors, scoring

    def Predict(self, request: pb.PredictRequest, context: Context) -> pb.PredictResponse:
        extractor = self._extractors.get(request.name, ignore_answers=request.ignore_answers)
        return pb.PredictResponse(predictions=unstored.predict_texts(self._runtime, extractor, request.texts))

    def PredictFile(
        self, request_iterator: Iterator[pb.PredictFileRequest], context: Context
    ) -> Iterator[pb.PredictFileResponse]:
        header = next(request_iterator)
        names.checked_document_id(header.document_id)
        extractor = self._extractors.get(header.name, ignore_answers=header.ignore_answers)

        def chunks() -> Iterator[ReadFileRequest]:
            yield ReadFileRequest(file_name=header.file_name or header.document_id, chunk=header.chunk)
            yield from (ReadFileRequest(chunk=request.chunk) for request in request_iterator)

        yield from unstored.predict_file(self._runtime, extractor, header, chunks())

    def ScoreCorpus(self, request: pb.ScoreCorpusRequest, context: Context) -> Operation:
        model = self._runtime.peers.training.GetModel(GetModelRequest(name=request.name))
        with self._runtime.database.write() as session:
            return operation(self._scoring.start(session, model.name, request.request_id))

    def ListFindings(self, request: pb.ListFindingsRequest, context: Context) -> pb.ListFindingsResponse:
        version, *start = requests.page_start(request.page_token, 0, "", "", 0)
        extractor = self._pinned(request.parent, version, request.ignore_answers)
        only = request.document_id and names.checked_document_id(request.document_id)
        findings, rest = stored.findings_page(
            self._runtime, extractor, only, requests.page_size(request.page_size), *start
        )
        token = requests.page_token(extractor.info.version, *rest) if rest else ""
        return pb.ListFindingsResponse(findings=findings, next_page_token=token)

    def ListSummaries(self, request: pb.ListSummariesRequest, context: Context) -> pb.ListSummariesResponse:
        version, *start = requests.page_start(request.page_token, 0, "", "")
        extractor = self._pinned(request.parent, version, request.ignore_answers)
        size = requests.page_size(request.page_size)
        rows, rest = stored.summaries_page(self._runtime, extractor, request.by_case, size, *start)
        token = requests.page_token(extractor.info.version, *rest) if rest else ""
        return pb.ListSummariesResponse(summaries=rows, next_page_token=token)

    def ListFindingChanges(
        self, request: pb.ListFindingChangesRequest, context: Context
    ) -> pb.ListFindingChangesResponse:
        corpus = names.corpus(request.parent, "parent")
        changes = feed.read(self._runtime, corpus, request.cursor, requests.page_size(request.page_size))
        if not changes and not request.cursor:
            # Fails with NOT_FOUND where there is no such corpus.
            self._runtime.peers.corpus.GetCorpus(GetCorpusRequest(name=corpus))
        return pb.ListFindingChangesResponse(
            changes=changes, cursor=changes[-1].cursor if changes else request.cursor
        )

    def _pinned(self, name: str, version: int, ignore_answers: bool) -> Extractor:
        """The model of a list's first page, whatever has been trained or promoted since."""
        concept, _ = names.split_model(name, "parent")
        return self._extractors.get(
            f"{concept}/models/{version}" if version else name, ignore_answers=ignore_answers
        )
