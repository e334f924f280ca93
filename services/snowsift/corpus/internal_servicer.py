"""This module serves CorpusStoreService and ChangeLogService, which only other services call."""

import threading
import time
from collections.abc import Iterator
from functools import lru_cache

import grpc
import sqlalchemy as sa
from google.longrunning.operations_pb2 import Operation
from google.protobuf.empty_pb2 import Empty

from snowsift import names
from snowsift.corpus import catalog, changes, filters, places, sampling, sentences
from snowsift.corpus.cases import reading
from snowsift.corpus.orm import Document, Occurrence, Revision
from snowsift.corpus.vectors import encoders, rebuilding
from snowsift.corpus_access.context import Runtime
from snowsift.internal.v1 import corpus_pb2 as pb
from snowsift.internal.v1.corpus_pb2_grpc import ChangeLogServiceServicer, CorpusStoreServiceServicer
from snowsift.internal.v1.places_pb2 import (
    FindCopiesRequest,
    FindCopiesResponse,
    FindPlacesRequest,
    FindPlacesResponse,
)
from snowsift.runtime.jobs.operations import operation
from snowsift.runtime.rpc.requests import MAX_PAGE
from snowsift.runtime.storage.database import batched

Context = grpc.ServicerContext
FOLLOW_SECONDS = 2


class CorpusStoreServicer(CorpusStoreServiceServicer):
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._database = runtime, runtime.database

    def GetStoredCorpus(self, request: pb.GetStoredCorpusRequest, context: Context) -> pb.StoredCorpus:
        corpus = encoders.settled(self._runtime, request.name)
        with self._database.read() as session:
            documents, occurrences = sampling.size(session, corpus, request.most_documents)
        return pb.StoredCorpus(
            position=corpus.position,
            encoder=catalog.encoders_of(corpus)[0],
            document_count=documents,
            occurrence_count=occurrences,
        )

    def GetIndexKey(self, request: pb.GetIndexKeyRequest, context: Context) -> pb.IndexKey:
        with self._database.read() as session:
            corpus = catalog.get_corpus(session, request.name)
        return pb.IndexKey(key=catalog.index_key(corpus.name, corpus.index_salt))

    def SampleCases(self, request: pb.SampleCasesRequest, context: Context) -> pb.SampleCasesResponse:
        with self._database.read() as session:
            corpus = catalog.get_corpus(session, request.parent)
            return pb.SampleCasesResponse(
                document_ids=sampling.cases(session, corpus, request.most_documents)
            )

    def ListStoredDocuments(
        self, request: pb.ListStoredDocumentsRequest, context: Context
    ) -> pb.ListStoredDocumentsResponse:
        order = [Document.case_id, Document.sender_id] if request.by_case else [Document.sender_id]
        after = [request.after_case, request.after_id][-len(order) :]
        with self._database.read() as session:
            corpus = catalog.get_corpus(session, request.parent)
            query = catalog.documents(corpus).where(sa.tuple_(*order) > tuple(after)).order_by(*order)
            # The criteria always come from a caller's FindingCriteria, so errors name its fields.
            query = query.where(
                *filters.for_criteria(session, corpus, request.criteria, "criteria.documents")
            )
            if request.document_ids:
                query = query.where(Document.sender_id.in_(list(request.document_ids)))
            else:
                query = query.where(catalog.IN_FORCE)
            query = query.limit(request.page_size + 1)
            response = pb.ListStoredDocumentsResponse(position=corpus.position)
            if request.brief:
                catalog.add_brief_documents(session, query, response)
            else:
                for document, revision in session.execute(query):
                    message = catalog.document_message(corpus, document, revision)
                    if not request.with_metadata:
                        message.details.metadata.clear()
                    key = revision.key if revision else ""
                    response.documents.add(document=message, revision_key=key, position=document.position)
        response.more = len(response.documents) > request.page_size
        del response.documents[request.page_size :]
        return response

    def ListStoredCases(
        self, request: pb.ListStoredCasesRequest, context: Context
    ) -> pb.ListStoredCasesResponse:
        with self._database.read() as session:
            corpus = catalog.get_corpus(session, request.parent)
            cases, more = reading.page(session, corpus, request.after_id, MAX_PAGE, list(request.case_ids))
        return pb.ListStoredCasesResponse(cases=cases, more=more)

    def GetOccurrences(
        self, request: pb.GetOccurrencesRequest, context: Context
    ) -> pb.GetOccurrencesResponse:
        with self._database.read() as session:
            corpus = catalog.get_corpus(session, request.parent)
            return pb.GetOccurrencesResponse(occurrences=sentences.at_places(session, corpus, request.places))

    def FindPlaces(self, request: FindPlacesRequest, context: Context) -> FindPlacesResponse:
        with self._database.read() as session:
            corpus = catalog.get_corpus(session, request.parent)
            return FindPlacesResponse(
                places=[places.find(session, corpus, query) for query in request.queries]
            )

    def FindCopies(self, request: FindCopiesRequest, context: Context) -> Iterator[FindCopiesResponse]:
        with self._database.read() as session:
            copies = places.find_copies(session, catalog.get_corpus(session, request.parent), request)
        yield from (FindCopiesResponse(copies=some) for some in batched(copies))

    def LocateSentences(
        self, request: pb.LocateSentencesRequest, context: Context
    ) -> pb.LocateSentencesResponse:
        with self._database.read() as session:
            corpus = catalog.get_corpus(session, request.parent)
            locate = sentences.locate_by_section if request.by_section else sentences.locate
            return locate(session, corpus, list(request.sentence_ids))

    def ListOutlines(
        self, request: pb.ListOutlinesRequest, context: Context
    ) -> Iterator[pb.ListOutlinesResponse]:
        with self._database.read() as session:
            corpus = catalog.get_corpus(session, request.parent)
        yield from sentences.outlines(self._database, corpus, list(request.revision_keys))

    def FindDocuments(
        self, request: pb.FindDocumentsRequest, context: Context
    ) -> Iterator[pb.FindDocumentsResponse]:
        with self._database.read() as session:
            corpus = catalog.get_corpus(session, request.parent)
            wanted = Occurrence.corpus_id == corpus.id, Occurrence.sentence_id.in_(list(request.sentence_ids))
            query = sa.select(Document.sender_id).select_from(Occurrence).join(Revision).join(Document)
            ids = session.scalars(query.where(*wanted, Revision.current).distinct()).all()
        yield from (pb.FindDocumentsResponse(document_ids=batch) for batch in batched(ids))

    def ListSentences(self, request: pb.ListSentencesRequest, context: Context) -> pb.ListSentencesResponse:
        with self._database.read() as session:
            corpus = catalog.get_corpus(session, request.parent)
            texts = sentences.in_use_after(
                session, corpus, request.after_id, request.page_size, list(request.sentence_ids)
            )
        return pb.ListSentencesResponse(sentences=dict.fromkeys(texts, "") if request.only_ids else texts)

    def RebuildShards(self, request: pb.RebuildShardsRequest, context: Context) -> Operation:
        needed = request.encoder if request.HasField("encoder") else None
        return operation(rebuilding.start_rebuild(self._runtime, request.parent, needed))


class ChangeLogServicer(ChangeLogServiceServicer):
    def __init__(self, runtime: Runtime) -> None:
        self._jobs, self._database = runtime.jobs, runtime.database
        self._due, self._due_lock = lru_cache(1)(self._followers_due), threading.Lock()

    def FollowChanges(self, request: pb.FollowChangesRequest, context: Context) -> pb.FollowChangesResponse:
        def check() -> pb.FollowChangesResponse | None:
            with self._due_lock:
                if request.follower not in self._due(self._database.moment(changes.CHANGED)):
                    return None
            with self._database.read() as session:
                return changes.pending(session, request.follower, list(request.except_corpora))

        for corpus, problem in request.problems.items():
            changes.note_problem(self._database, request.follower, corpus, problem)
        end = time.monotonic() + FOLLOW_SECONDS
        response = self._database.watch(
            changes.CHANGED, check, lambda: time.monotonic() < end and context.is_active()
        )
        return response or pb.FollowChangesResponse()

    def PassChanges(self, request: pb.PassChangesRequest, context: Context) -> Empty:
        with self._database.write() as session:
            corpus = catalog.get_corpus(session, request.parent, lock=True)
            changes.advance(self._jobs, session, corpus, request.follower, request.position)
        return Empty()

    def AnnouncePromotion(self, request: pb.AnnouncePromotionRequest, context: Context) -> Operation:
        with self._database.write() as session:
            corpus = catalog.get_corpus(session, names.corpus_of(request.name), lock=True)
            position = changes.record(self._database, session, corpus, pb.Change.KIND_PROMOTED, request.name)
            job = self._jobs.start(session, "announce", request.name, None)
            self._jobs.finish(session, job, None, after=position)
        return operation(job)

    def _followers_due(self, _moment: object) -> set[str]:
        with self._database.read() as session:
            return changes.followers_due(session)
