"""This module serves the RPCs of CorpusService."""

from collections.abc import Iterator
from itertools import chain

import grpc
from google.longrunning.operations_pb2 import Operation
from google.protobuf.empty_pb2 import Empty

from snowsift import names
from snowsift.corpus import catalog, links, listing, pages, problems, sentences
from snowsift.corpus.cases import deleting, merging, reading, updating
from snowsift.corpus.imports import batch_requests, bundles
from snowsift.corpus.management import corrections, deletion, hold_out, lifecycle
from snowsift.corpus.orm import Corpus, RevisionText
from snowsift.corpus.vectors import rebuilding
from snowsift.corpus_access.context import Runtime
from snowsift.errors import NotFound
from snowsift.runtime.jobs.operations import operation
from snowsift.runtime.rpc import calls, requests
from snowsift.v1 import corpus_pb2 as pb
from snowsift.v1.corpus_pb2_grpc import CorpusServiceServicer
from snowsift.v1.segmentation_pb2 import SegmentResponse

Context = grpc.ServicerContext
TEXT_PIECE = 250_000


class CorpusServicer(CorpusServiceServicer):
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._database = runtime, runtime.database

    def CreateCorpus(self, request: pb.CreateCorpusRequest, context: Context) -> pb.Corpus:
        name = names.corpus(f"corpora/{request.corpus_id}", "corpus_id")
        with self._database.write() as session:
            return catalog.corpus_message(session, catalog.create_corpus(session, name, request.request_id))

    def GetCorpus(self, request: pb.GetCorpusRequest, context: Context) -> pb.Corpus:
        with self._database.read() as session:
            return catalog.corpus_message(session, catalog.get_corpus(session, names.corpus(request.name)))

    def ListCorpora(self, request: pb.ListCorporaRequest, context: Context) -> pb.ListCorporaResponse:
        query = catalog.LIVE_CORPORA
        if (visible := calls.current().caller.corpora()) is not None:
            query = query.where(Corpus.name.in_(visible))
        with self._database.read() as session:
            rows, token = requests.page_of_rows(session, query, Corpus.name, request)
            corpora = [catalog.corpus_message(session, row) for row in rows]
        return pb.ListCorporaResponse(corpora=corpora, next_page_token=token)

    def RenameCorpus(self, request: pb.RenameCorpusRequest, context: Context) -> pb.Corpus:
        return lifecycle.rename(self._runtime, request)

    def DeleteCorpus(self, request: pb.DeleteCorpusRequest, context: Context) -> Operation:
        return operation(lifecycle.delete(self._runtime, request))

    def EncodeCorpus(self, request: pb.EncodeCorpusRequest, context: Context) -> Operation:
        return operation(rebuilding.start_move(self._runtime, request))

    def ImportDocument(
        self, request_iterator: Iterator[pb.ImportDocumentRequest], context: Context
    ) -> Operation:
        header = next(request_iterator)
        chunks = (request.chunk for request in chain([header], request_iterator))
        return operation(bundles.accept(self._runtime, header, chunks))

    def BatchImportDocuments(
        self, request: pb.BatchImportDocumentsRequest, context: Context
    ) -> pb.BatchImportDocumentsResponse:
        return batch_requests.serve(self._runtime, request)

    def RetryDocument(self, request: pb.RetryDocumentRequest, context: Context) -> Operation:
        return operation(bundles.retry(self._runtime, request))

    def GetDocument(self, request: pb.GetDocumentRequest, context: Context) -> pb.Document:
        corpus_name, document_id = names.split_document(request.name)
        with self._database.read() as session:
            corpus = catalog.get_corpus(session, corpus_name)
            return links.messages(session, corpus, [catalog.get_document(session, corpus, document_id)])[0]

    def ListDocuments(self, request: pb.ListDocumentsRequest, context: Context) -> pb.ListDocumentsResponse:
        with self._database.read() as session:
            return listing.list_documents(session, request)

    def ReadDocument(self, request: pb.ReadDocumentRequest, context: Context) -> Iterator[SegmentResponse]:
        with self._database.read() as session:
            corpus_name, document_id = names.split_document(request.name)
            document, _ = catalog.get_document(session, catalog.get_corpus(session, corpus_name), document_id)
            if document.withdrawal and not request.revision:
                return
            corpus, revision = catalog.get_revision(session, request.name, request.revision)
            stored = session.get_one(RevisionText, revision.id)
        for start in range(0, len(stored.text), TEXT_PIECE):
            yield SegmentResponse(text=stored.text[start : start + TEXT_PIECE])
        for occurrences in sentences.read_revision(self._database, corpus, revision):
            if not occurrences:
                raise NotFound("The document was deleted while it was being read.")
            yield from (SegmentResponse(sentences=batch) for batch in requests.in_messages(occurrences))
        paragraphs = SegmentResponse.FromString(stored.paragraphs).paragraphs
        yield from (SegmentResponse(paragraphs=batch) for batch in requests.in_messages(paragraphs))

    def GetDocumentPage(self, request: pb.GetDocumentPageRequest, context: Context) -> pb.DocumentPage:
        return pages.page(self._runtime, request)

    def RenderDocumentPage(self, request: pb.RenderDocumentPageRequest, context: Context) -> pb.PageImage:
        return pages.picture(self._runtime, request)

    def GetExcerpt(self, request: pb.GetExcerptRequest, context: Context) -> pb.Excerpt:
        return pages.excerpt(self._runtime, request)

    def HoldOutDocuments(self, request: pb.HoldOutDocumentsRequest, context: Context) -> Operation:
        return operation(hold_out.start(self._runtime, request))

    def DeleteDocument(self, request: pb.DeleteDocumentRequest, context: Context) -> Operation:
        return operation(deletion.delete(self._runtime, request.name, request.request_id, request.etag))

    def BatchUpdateDocuments(self, request: pb.BatchUpdateDocumentsRequest, context: Context) -> Operation:
        return operation(corrections.start(self._runtime, request))

    def GetCase(self, request: pb.GetCaseRequest, context: Context) -> pb.Case:
        corpus_name, case_id = names.split_case(request.name)
        with self._database.read() as session:
            return reading.get(session, catalog.get_corpus(session, corpus_name), case_id)

    def ListCases(self, request: pb.ListCasesRequest, context: Context) -> pb.ListCasesResponse:
        size, (after,) = requests.page_size(request.page_size), requests.page_start(request.page_token, "")
        with self._database.read() as session:
            corpus = catalog.get_corpus(session, names.corpus(request.parent, "parent"))
            cases, more = reading.page(session, corpus, after, size)
        token = requests.page_token(cases[-1].case_id) if more else ""
        return pb.ListCasesResponse(cases=cases, next_page_token=token)

    def BatchUpdateCases(self, request: pb.BatchUpdateCasesRequest, context: Context) -> Operation:
        return operation(updating.start(self._runtime, request))

    def MergeCases(self, request: pb.MergeCasesRequest, context: Context) -> Operation:
        return operation(merging.merge(self._runtime, request))

    def UndoCaseMerge(self, request: pb.UndoCaseMergeRequest, context: Context) -> Operation:
        return operation(merging.undo(self._runtime, request))

    def DeleteCase(self, request: pb.DeleteCaseRequest, context: Context) -> Operation:
        return operation(deleting.delete(self._runtime, request))

    def ReportImportProblem(
        self, request: pb.ReportImportProblemRequest, context: Context
    ) -> pb.ImportProblem:
        with self._database.write() as session:
            return problems.report(session, request)

    def ListImportProblems(
        self, request: pb.ListImportProblemsRequest, context: Context
    ) -> pb.ListImportProblemsResponse:
        with self._database.read() as session:
            return problems.list_problems(session, request)

    def DeleteImportProblem(self, request: pb.DeleteImportProblemRequest, context: Context) -> Empty:
        with self._database.write() as session:
            problems.delete(session, request.name)
        return Empty()
