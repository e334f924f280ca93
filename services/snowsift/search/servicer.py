"""This module implements SearchService."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import grpc
from google.longrunning.operations_pb2 import Operation

from snowsift import names
from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.internal.v1.corpus_pb2 import LocateSentencesRequest, Place
from snowsift.internal.v1.search_pb2 import GetShortlistRequest, Shortlist
from snowsift.internal.v1.search_pb2_grpc import ShortlistServiceServicer
from snowsift.runtime.jobs.operations import operation
from snowsift.runtime.rpc import requests
from snowsift.search import copy_hits, phrases
from snowsift.search.follower import Indexer
from snowsift.search.index import MAX_WINDOW, Index, phrase_terms
from snowsift.search.sections import SectionCounts
from snowsift.text.outline import section_filter
from snowsift.v1 import search_pb2 as pb
from snowsift.v1.corpus_pb2 import GetCorpusRequest
from snowsift.v1.search_pb2_grpc import SearchServiceServicer

_FEW_SENTENCES = 5


class SearchServicer(SearchServiceServicer):
    def __init__(self, runtime: Runtime, index: Index, indexer: Indexer) -> None:
        self._peers, self._index, self._indexer = runtime.peers, index, indexer
        self._runtime, self._sections = runtime, SectionCounts(runtime.peers)

    def Search(self, request: pb.SearchRequest, context: grpc.ServicerContext) -> pb.SearchResponse:
        corpus = names.corpus(request.parent, "parent")
        if request.copies_of:
            return copy_hits.page(self._runtime, corpus, request)
        terms = phrase_terms(request.phrase)
        offset, skip, is_before = requests.page_start(request.page_token, 0, 0, 0)
        key, size = self._indexer.key(corpus), requests.page_size(request.page_size)
        is_wanted = section_filter(request.sections)
        located: dict[str, dict[str, Place]] = defaultdict(dict)

        def sections(ids: Sequence[str]) -> dict[str, dict[str, Place]]:
            # The index can be a moment behind a deletion, and such a sentence gets no place.
            asked = LocateSentencesRequest(parent=corpus, sentence_ids=ids, by_section=True)
            for each in self._peers.store.LocateSentences(asked).sentences if ids else ():
                if is_wanted is None or is_wanted(each.section):
                    located[each.sentence_id][each.section] = each.place
            return located

        query = self._index, key, request.phrase
        options: dict[str, Any] = {
            "affirmed_only": request.affirmed_only,
            "sections": sections,
            "limit": size,
        }
        results = None
        with self._indexer.searching(corpus):
            if is_before:
                offset, skip = phrases.start_before(*query, offset=offset, skip=skip, **options)
            results = phrases.find(*query, offset=offset, skip=skip, **options)
            is_little = request.with_longer_words and not (offset or skip) and results.total < _FEW_SENTENCES
            longer_words = phrases.longer_words(self._index, key, request.phrase) if is_little else []
        if results is None:
            return pb.SearchResponse()
        places = corpus_client.occurrences_at(
            self._peers, corpus, [located[hit.sentence_id][hit.section] for hit in results.hits]
        )
        following = results.next_offset
        return pb.SearchResponse(
            hits=[
                pb.Hit(
                    occurrence=place,
                    score=hit.score,
                    mentions=[
                        pb.Mention(**asdict(mention))
                        for mention in phrases.mentions(place.text, terms, place.section)
                    ],
                )
                for hit, place in zip(results.hits, places, strict=True)
                if place.text
            ],
            next_page_token="" if following is None else requests.page_token(following, results.next_skip, 0),
            previous_page_token=requests.page_token(offset, skip, 1) if offset or skip else "",
            total_size=results.total,
            longer_words=longer_words,
            incomplete=following is None and results.total > MAX_WINDOW,
        )

    def ListSections(
        self, request: pb.ListSectionsRequest, context: grpc.ServicerContext
    ) -> pb.ListSectionsResponse:
        sections = self._sections.of(names.corpus(request.parent, "parent"))
        (start,) = requests.page_start(request.page_token, 0)
        end = start + requests.page_size(request.page_size)
        token = requests.page_token(end) if end < len(sections) else ""
        return pb.ListSectionsResponse(sections=sections[start:end], next_page_token=token)

    def RebuildIndex(self, request: pb.RebuildIndexRequest, context: grpc.ServicerContext) -> Operation:
        corpus = self._peers.corpus.GetCorpus(GetCorpusRequest(name=request.parent)).name
        return operation(self._indexer.start_rebuild(corpus, request.request_id, with_shards=True))


class ShortlistServicer(ShortlistServiceServicer):
    def __init__(self, runtime: Runtime, index: Index, indexer: Indexer) -> None:
        self._index, self._indexer = index, indexer

    def GetShortlist(self, request: GetShortlistRequest, context: grpc.ServicerContext) -> Shortlist:
        ids: list[str] = []
        with self._indexer.searching(request.parent):
            ids = self._index.heaviest(self._indexer.key(request.parent), request.terms, limit=request.size)
        return Shortlist(sentence_ids=ids)
