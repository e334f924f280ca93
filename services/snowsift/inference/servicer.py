"""InferenceService."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial

import grpc
from google.longrunning.operations_pb2 import Operation

from snowsift.common import names
from snowsift.common.runtime import requests
from snowsift.common.runtime.context import Runtime
from snowsift.common.runtime.interceptor import THREADS_PER_SERVICE
from snowsift.common.runtime.jobs.operations import operation
from snowsift.inference import feed, listing, unstored
from snowsift.inference.extractors import Extractors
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
        self._lookups = ThreadPoolExecutor(THREADS_PER_SERVICE, "lookups")

    def Predict(self, request: pb.PredictRequest, context: Context) -> pb.PredictResponse:
        get = partial(self._extractors.get, request.name, ignore_answers=request.ignore_answers)
        lookup = self._lookups.submit(copy_context().run, get)
        return pb.PredictResponse(predictions=unstored.predict_texts(self._runtime, lookup, request.texts))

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
        return listing.findings_page(self._runtime, self._extractors, request)

    def ListSummaries(self, request: pb.ListSummariesRequest, context: Context) -> pb.ListSummariesResponse:
        return listing.summaries_page(self._runtime, self._extractors, request)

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
