"""This module implements InferenceService."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial

import grpc
from google.longrunning.operations_pb2 import Operation

from snowsift import names
from snowsift.corpus_access.context import Runtime
from snowsift.errors import InvalidArgument
from snowsift.inference import listing, multiple_models, request_scoring
from snowsift.inference.cases import queries, rows
from snowsift.inference.cases.table import View
from snowsift.inference.extractors import Extractors, concept_model
from snowsift.inference.outbound.reading import FeedReader
from snowsift.inference.scoring import Scoring
from snowsift.runtime.jobs.operations import operation
from snowsift.runtime.rpc import requests
from snowsift.runtime.server.interceptor import THREADS_PER_SERVICE
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1.inference_pb2_grpc import InferenceServiceServicer
from snowsift.v1.ocr_pb2 import ReadFileRequest

Context = grpc.ServicerContext


class InferenceServicer(InferenceServiceServicer):
    def __init__(self, runtime: Runtime, extractors: Extractors, scoring: Scoring) -> None:
        self._runtime, self._extractors, self._scoring = runtime, extractors, scoring
        self._lookups = ThreadPoolExecutor(THREADS_PER_SERVICE, "lookups")
        fillers = scoring.table.filled.fillers
        self._multiple = multiple_models.MultipleModels(runtime, extractors, fillers, self._lookups)

    def Predict(self, request: pb.PredictRequest, context: Context) -> pb.PredictResponse:
        if multiple_models.is_asked_for(request):
            return self._multiple.predict_texts(request)
        get = partial(
            self._extractors.get, request.name, ignore_answers=request.ignore_answers, unstored=True
        )
        if request.case_documents:
            if request.texts:
                raise InvalidArgument("Give either texts or a case's documents.", field="case_documents")
            return pb.PredictResponse(
                predictions=[request_scoring.predict_case(get(), request.case_documents)]
            )
        lookup = self._lookups.submit(copy_context().run, get)
        return pb.PredictResponse(
            predictions=request_scoring.predict_texts(self._runtime, lookup, request.texts)
        )

    def PredictFile(
        self, request_iterator: Iterator[pb.PredictFileRequest], context: Context
    ) -> Iterator[pb.PredictFileResponse]:
        header = next(request_iterator)
        names.checked_document_id(header.document_id)

        def chunks() -> Iterator[ReadFileRequest]:
            yield ReadFileRequest(
                file_name=header.file_name or header.document_id, chunk=header.chunk, encoding=header.encoding
            )
            yield from (ReadFileRequest(chunk=request.chunk) for request in request_iterator)

        if multiple_models.is_asked_for(header):
            yield from self._multiple.predict_file(header, chunks())
        else:
            extractor = self._extractors.get(header.name, ignore_answers=header.ignore_answers)
            yield from request_scoring.predict_file(self._runtime, extractor, header, chunks())

    def ScoreCorpus(self, request: pb.ScoreCorpusRequest, context: Context) -> Operation:
        model = concept_model(self._runtime.peers, request.name)
        with self._runtime.database.write() as session:
            return operation(self._scoring.start(session, model.name, request.request_id))

    def ListFindings(self, request: pb.ListFindingsRequest, context: Context) -> pb.ListFindingsResponse:
        return listing.findings_page(self._runtime, self._extractors, request)

    def ListSummaries(self, request: pb.ListSummariesRequest, context: Context) -> pb.ListSummariesResponse:
        return listing.summaries_page(self._runtime, self._extractors, self._scoring.table, request)

    def ListCaseRows(self, request: pb.ListCaseRowsRequest, context: Context) -> pb.ListCaseRowsResponse:
        return queries.rows_page(self._runtime, self._view(request), request)

    def SummarizeCases(
        self, request: pb.SummarizeCasesRequest, context: Context
    ) -> pb.SummarizeCasesResponse:
        return queries.summary(self._runtime, self._view(request), request.criteria)

    def _view(self, request: pb.ListCaseRowsRequest | pb.SummarizeCasesRequest) -> View:
        view = self._scoring.table.view(names.corpus(request.parent, "parent"))
        if case_id := request.criteria.case_id:
            case_id = names.checked_case_id(case_id, "criteria.case_id")
            request.criteria.case_id = rows.resolve_alias(self._runtime.peers, view.corpus, case_id)
        if request.only_current:
            view.require_current()
        return view

    def ListFindingChanges(
        self, request: pb.ListFindingChangesRequest, context: Context
    ) -> pb.ListFindingChangesResponse:
        corpus, size = names.corpus(request.parent, "parent"), requests.page_size(request.page_size)
        return FeedReader(self._runtime, self._scoring).page(corpus, request.cursor, request.etag, size)
