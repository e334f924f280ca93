"""This module implements SearchService."""

from dataclasses import asdict

import grpc
from google.longrunning.operations_pb2 import Operation

from snowsift import names
from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.errors import FailedPrecondition
from snowsift.runtime.jobs.operations import operation
from snowsift.runtime.rpc import requests
from snowsift.search import phrases
from snowsift.search.follower import Indexer
from snowsift.search.index import NOT_CURRENT, Index, phrase_terms
from snowsift.v1 import search_pb2 as pb
from snowsift.v1.corpus_pb2 import GetCorpusRequest
from snowsift.v1.search_pb2_grpc import SearchServiceServicer


class SearchServicer(SearchServiceServicer):
    def __init__(self, runtime: Runtime, index: Index, indexer: Indexer) -> None:
        self._peers, self._index, self._indexer = runtime.peers, index, indexer

    def Search(self, request: pb.SearchRequest, context: grpc.ServicerContext) -> pb.SearchResponse:
        corpus, terms = names.corpus(request.parent, "parent"), phrase_terms(request.phrase)
        (offset,) = requests.page_start(request.page_token, 0)
        key, size = names.storage_key(corpus), requests.page_size(request.page_size)
        try:
            results = phrases.find(
                self._index,
                key,
                request.phrase,
                affirmed_only=request.affirmed_only,
                offset=offset,
                limit=size,
            )
        except FailedPrecondition as error:
            if error.reason != NOT_CURRENT:
                raise
            if not self._peers.corpus.GetCorpus(GetCorpusRequest(name=corpus)).occurrence_count:
                return pb.SearchResponse()
            job = self._indexer.start_rebuild(corpus)
            message = f"The search index is being rebuilt. Wait for {job.name}."
            raise FailedPrecondition(message, reason="REBUILDING", operation=job.name) from None
        # The index can be a moment behind a deletion.
        located = corpus_client.locate(self._peers, corpus, [hit.sentence_id for hit in results.hits])
        hits = [hit for hit in results.hits if hit.sentence_id in located]
        places = corpus_client.occurrences_at(
            self._peers, corpus, [located[hit.sentence_id].place for hit in hits]
        )
        return pb.SearchResponse(
            hits=[
                pb.Hit(
                    occurrence=place,
                    score=hit.score,
                    mentions=[
                        pb.Mention(**asdict(mention)) for mention in phrases.mentions(place.text, terms)
                    ],
                )
                for hit, place in zip(hits, places, strict=True)
                if place.text
            ],
            next_page_token="" if results.next_offset is None else requests.page_token(results.next_offset),
            total_size=results.total,
        )

    def RebuildIndex(self, request: pb.RebuildIndexRequest, context: grpc.ServicerContext) -> Operation:
        corpus = self._peers.corpus.GetCorpus(GetCorpusRequest(name=request.parent)).name
        return operation(self._indexer.start_rebuild(corpus, request.request_id, with_shards=True))
