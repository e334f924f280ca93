"""These functions list a corpus's findings, and its rows by document or case, a page at a time.

A page token holds the key of the last item given, so that no answer or import between pages shifts the rest.
"""

import heapq
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Generic, TypeVar

import numpy as np

from snowsift import names
from snowsift.corpus_access.context import Runtime
from snowsift.inference import corpus_scoring, criteria
from snowsift.inference.corpus_scoring import ScoredDocument
from snowsift.inference.extractors import Extractor, Extractors
from snowsift.internal.v1.corpus_pb2 import ListStoredDocumentsRequest
from snowsift.presentation import summaries
from snowsift.runtime.rpc import requests
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1.corpus_pb2 import ListImportProblemsRequest

M = TypeVar("M", pb.Finding, pb.Summary)
Key = tuple[str | int, ...]

# Bounds the work of one call, also where findings are far apart.
DOCUMENTS_AT_ONCE = 250
_LAST = 2**31 - 1


@dataclass(frozen=True)
class _Item(Generic[M]):
    key: Key
    message: M
    passage: pb.Finding | None
    """The message is or holds this finding, whose occurrence has only an index so far."""
    revision_key: str


def findings_page(
    runtime: Runtime, extractors: Extractors, request: pb.ListFindingsRequest
) -> pb.ListFindingsResponse:
    size = requests.page_size(request.page_size)
    extractor, after, listing = _begin(extractors, request, (0, "", 0) if request.best_first else ("", "", 0))
    if request.document_id:
        listing.document_ids.append(names.checked_document_id(request.document_id))

    def admitted(scored: ScoredDocument) -> Iterator[pb.Finding]:
        for finding in scored.prediction.findings:
            if criteria.admits(request.criteria, finding.status, finding.score):
                finding.details.CopyFrom(scored.stored.document.details)
                yield finding

    def in_order(documents: Iterable[ScoredDocument], previous: str) -> Iterator[_Item[pb.Finding]]:
        """Yields the findings.

        A key starts with the document before its own, after which the next page is listed.
        """
        for scored in documents:
            for finding in admitted(scored):
                key = (previous, scored.document_id, finding.occurrence.index)
                if key[1:] > after[1:]:
                    yield _Item(key, finding, finding, scored.stored.revision_key)
            previous = scored.document_id

    total, following = None, None
    if request.best_first:
        everything = (
            _Item(
                (_rank(finding), scored.document_id, finding.occurrence.index),
                finding,
                finding,
                scored.stored.revision_key,
            )
            for scored in criteria.in_sections(
                request.criteria, _scored_documents(runtime, extractor, listing)
            )
            for finding in admitted(scored)
        )
        items, total = _least(everything, after, size + 1)
    else:
        listing.after_id = str(after[0])
        listed = runtime.peers.store.ListStoredDocuments(listing)
        scored = corpus_scoring.score_documents(runtime, extractor, listed.documents)
        items = list(
            islice(in_order(criteria.in_sections(request.criteria, scored), listing.after_id), size + 1)
        )
        following = (listed.documents[-1].document.document_id, "", 0) if listed.more else None
    findings, token = _page(runtime, extractor, items, size, following)
    # A document deleted since it was listed leaves findings without text.
    findings = [finding for finding in findings if finding.occurrence.text]
    return pb.ListFindingsResponse(findings=findings, next_page_token=token, total_size=total)


def summaries_page(
    runtime: Runtime, extractors: Extractors, request: pb.ListSummariesRequest
) -> pb.ListSummariesResponse:
    size = requests.page_size(request.page_size)
    extractor, after, listing = _begin(
        extractors, request, (0, 0, "", "") if request.best_first else ("", "")
    )
    listing.by_case = request.by_case
    if not request.best_first:
        listing.after_case, listing.after_id = map(str, after)
    refused = _refused_files(runtime, extractor.corpus) if request.by_case else {}
    documents = criteria.in_sections(request.criteria, _scored_documents(runtime, extractor, listing))
    rows = _rows(request, documents, refused)
    response = pb.ListSummariesResponse()

    def counted() -> Iterator[_Item[pb.Summary]]:
        response.found_size = 0
        for row in rows:
            response.found_size += bool(row.message.finding_count)
            yield row

    if request.best_first:
        items, response.total_size = _least(counted(), after, size + 1)
    else:
        items = list(islice(rows, size + 1))
    listed, response.next_page_token = _page(runtime, extractor, items, size)
    response.summaries.extend(listed)
    return response


def _refused_files(runtime: Runtime, corpus: str) -> dict[str, str]:
    """Returns the name of an archive or a table for each case that lacks documents which it held."""
    request, files = ListImportProblemsRequest(parent=corpus), dict[str, str]()
    while True:
        listed = runtime.peers.corpus.ListImportProblems(request)
        files |= {case: problem.source for problem in listed.problems for case in problem.case_ids}
        if not listed.next_page_token:
            return files
        request.page_token = listed.next_page_token


def _rows(
    request: pb.ListSummariesRequest, documents: Iterable[ScoredDocument], refused: Mapping[str, str]
) -> Iterator[_Item[pb.Summary]]:
    joins = summaries.case_key if request.by_case else lambda summary: ("", summary.document_id)
    for _, group in groupby(documents, lambda scored: joins(scored.prediction.summary)):
        own, revision_keys = [], {}
        for scored in group:
            own.append(summary := scored.prediction.summary)
            summary.details.CopyFrom(scored.stored.document.details)
            if summary.HasField("best"):
                summary.best.details.CopyFrom(summary.details)
                revision_keys[summary.best.finding_id] = scored.stored.revision_key
        row = summaries.of_case(own) if request.by_case else own[0]
        if file := refused.get(row.case_id):
            row.unread = f"{row.unread} {file}: It was refused, in whole or in part.".lstrip()
            row.status = row.status if row.finding_count else pb.STATUS_NOT_FULLY_READ
        best = row.best if row.HasField("best") else None
        if criteria.admits(request.criteria, row.status, best.score if best else None):
            key: Key = (row.case_id, own[-1].document_id)
            if request.best_first:
                key = (int(not row.finding_count), _rank(best), row.case_id, row.document_id)
            yield _Item(key, row, best, revision_keys.get(row.best.finding_id, ""))


def _begin(
    extractors: Extractors, request: pb.ListFindingsRequest | pb.ListSummariesRequest, start: Key
) -> tuple[Extractor, Key, ListStoredDocumentsRequest]:
    """Returns a page's extractor, the key to go on from, and the request for its documents.

    The model is that of the list's first page, whatever has been trained or promoted since.
    """
    criteria.check(request.criteria)
    version, *after = requests.page_start(request.page_token, 0, *start)
    concept, _ = names.split_model(request.parent, "parent")
    name = f"{concept}/models/{version}" if version else request.parent
    extractor = extractors.get(name, ignore_answers=request.ignore_answers)
    listing = ListStoredDocumentsRequest(
        parent=extractor.corpus,
        criteria=request.criteria.documents,
        with_metadata=True,
        page_size=DOCUMENTS_AT_ONCE,
    )
    return extractor, tuple(after), listing


def _scored_documents(
    runtime: Runtime, extractor: Extractor, request: ListStoredDocumentsRequest
) -> Iterator[ScoredDocument]:
    while True:
        listed = runtime.peers.store.ListStoredDocuments(request)
        yield from corpus_scoring.score_documents(runtime, extractor, listed.documents)
        if not listed.more:
            return
        last = listed.documents[-1].document
        request.after_case, request.after_id = last.details.case_id, last.document_id


def _rank(finding: pb.Finding | None) -> int:
    """Returns a number that falls as the score rises. Floats that are not negative sort as their bits do."""
    return _LAST - 1 - int(np.float32(abs(finding.score)).view(np.int32)) if finding else _LAST


def _least(items: Iterable[_Item[M]], after: Key, most: int) -> tuple[list[_Item[M]], int]:
    """Returns the first items after a key, and the number of all, without holding more than a page."""
    total = 0

    def later() -> Iterator[_Item[M]]:
        nonlocal total
        for item in items:
            total += 1
            if item.key > after:
                yield item

    return heapq.nsmallest(most, later(), key=lambda item: item.key), total


def _page(
    runtime: Runtime, extractor: Extractor, items: Sequence[_Item[M]], size: int, following: Key | None = None
) -> tuple[list[M], str]:
    """Returns a page and its token, from up to `size + 1` items.

    `following` is where the list goes on, if it does after these.
    """
    passages = [(item.revision_key, item.passage) for item in items[:size] if item.passage]
    corpus_scoring.fill(runtime, extractor.corpus, passages)
    messages = [item.message for item in items]
    count = requests.fitting(messages, size)
    key = items[count - 1].key if len(items) > count else following
    return messages[:count], requests.page_token(extractor.info.version, *key) if key else ""
