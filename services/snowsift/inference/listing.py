"""These functions list a corpus's findings, and its rows by document or case, a page at a time.

A page token holds the key of the last item given, so that no answer or import between pages shifts the rest.
"""

import heapq
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import groupby, islice
from operator import itemgetter
from typing import Generic, TypeVar

import numpy as np

from snowsift import names
from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.inference import corpus_scoring, criteria, passages, summaries
from snowsift.inference.cases.rows import Key as CaseKey
from snowsift.inference.cases.rows import exact_case, refused_files, resolve_alias
from snowsift.inference.cases.table import CaseTable
from snowsift.inference.corpus_scoring import ScoredDocument
from snowsift.inference.extractors import Extractor, Extractors
from snowsift.inference.results import candidates_of
from snowsift.internal.v1.corpus_pb2 import ListStoredDocumentsRequest
from snowsift.presentation.rows import FOUND, case_key
from snowsift.runtime.rpc import requests
from snowsift.runtime.storage.database import BATCH, batched
from snowsift.runtime.storage.matching import folded
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1.corpus_pb2 import DocumentCriteria

M = TypeVar("M", pb.Finding, pb.Summary)
Key = tuple[str | int, ...]

# Bounds the work of one call, also where findings are far apart.
DOCUMENTS_AT_ONCE = 250
_LAST = 2**31 - 1


@dataclass(frozen=True)
class _Item(Generic[M]):
    key: Key
    message: M
    documents: Sequence[ScoredDocument]
    """The message's passage is in one of these, and has no text so far."""


def findings_page(
    runtime: Runtime, extractors: Extractors, request: pb.ListFindingsRequest
) -> pb.ListFindingsResponse:
    size = requests.page_size(request.page_size)
    extractor, after, listing = _begin(extractors, request, (0, "", 0) if request.best_first else ("", "", 0))
    if request.document_id:
        listing.document_ids.append(names.checked_document_id(request.document_id))

    def admitted(scored: ScoredDocument) -> Iterator[pb.Finding]:
        for finding in scored.result.findings:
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
                    yield _Item(key, finding, [scored])
            previous = scored.document_id

    total, following = None, None
    if request.best_first:
        everything = (
            _Item((_rank(finding.score), scored.document_id, finding.occurrence.index), finding, [scored])
            for scored in criteria.in_sections(
                request.criteria, _likely_documents(runtime, extractor, listing)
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
    _fill_findings(partial(corpus_scoring.fill, runtime, extractor.corpus), items[:size])
    findings, token = _page(extractor, items, size, following)
    # A document deleted since it was listed leaves findings without text.
    findings = [finding for finding in findings if finding.occurrence.text]
    return pb.ListFindingsResponse(findings=findings, next_page_token=token, total_size=total)


def summaries_page(
    runtime: Runtime, extractors: Extractors, table: CaseTable, request: pb.ListSummariesRequest
) -> pb.ListSummariesResponse:
    size = requests.page_size(request.page_size)
    extractor, after, listing = _begin(
        extractors, request, (0, 0, "", "") if request.best_first else ("", "")
    )
    listing.by_case = request.by_case
    if not request.best_first:
        listing.after_case, listing.after_id = map(str, after)
    documents = criteria.in_sections(request.criteria, _scored_documents(runtime, extractor, listing))
    refused = refused_files(runtime.peers, extractor.corpus) if request.by_case else {}
    bare = [case for case in _cases_among(runtime, extractor, request, refused) if case > listing.after_case]
    verdicts = {} if request.ignore_answers else table.verdicts(extractor.concept)
    verdict_on = partial(_verdict_on, request, verdicts, cache(partial(_is_confirmed, runtime, extractor)))
    rows = _rows(extractor, request, _grouped(documents, request.by_case, bare), refused, verdict_on)
    response = pb.ListSummariesResponse()

    def counted() -> Iterator[_Item[pb.Summary]]:
        response.found_size = 0
        for row in rows:
            response.found_size += row.message.status in FOUND
            yield row

    if request.best_first:
        items, response.total_size = _least(counted(), after, size + 1)
    else:
        items = list(islice(rows, size + 1))
    _fill_summaries(partial(corpus_scoring.fill, runtime, extractor.corpus), items[:size])
    listed, response.next_page_token = _page(extractor, items, size)
    response.summaries.extend(listed)
    return response


def _cases_among(
    runtime: Runtime, extractor: Extractor, request: pb.ListSummariesRequest, refused: Mapping[str, str]
) -> list[str]:
    """Returns the cases with refused files that have a row even if none of their documents is listed."""
    documents = request.criteria.documents
    if not refused or documents != DocumentCriteria(case_id=documents.case_id):
        return []
    if not (typed := documents.case_id.strip()):
        return sorted(refused)
    if exact := exact_case(runtime.peers, extractor.corpus, typed):
        return [exact] if exact in refused else []
    wanted = {folded(typed), folded(resolve_alias(runtime.peers, extractor.corpus, typed))}
    return sorted(case for case in refused if folded(case) in wanted)


def _grouped(
    documents: Iterable[ScoredDocument], by_case: bool, bare: Sequence[str]
) -> Iterator[tuple[CaseKey, list[ScoredDocument]]]:
    """Yields each row's key and documents. The `bare` cases take their places, with documents or without."""
    keyed = ((case_key(each.result.case_id * by_case, each.document_id), each) for each in documents)
    merged = heapq.merge(keyed, [((case, ""), None) for case in bare], key=itemgetter(0))
    for key, group in groupby(merged, itemgetter(0)):
        yield key, [scored for _, scored in group if scored]


def _rows(
    extractor: Extractor,
    request: pb.ListSummariesRequest,
    groups: Iterable[tuple[CaseKey, list[ScoredDocument]]],
    refused: Mapping[str, str],
    verdict_on: Callable[[pb.Summary], bool | None],
) -> Iterator[_Item[pb.Summary]]:
    for (case_id, _), own in groups:
        rows = [scored.result.summary() for scored in own]
        for row, scored in zip(rows, own, strict=True):
            row.details.CopyFrom(scored.stored.document.details)
        if case_id:
            supports = [scored.result.support for scored in own]
            rows = [summaries.of_case(extractor, rows, supports, refused.get(case_id, ""))]
            rows[0].case_id = case_id
        (row,) = rows
        if top := min(filter(None, (scored.result.top_rank() for scored in own)), default=None):
            summaries.set_score(row, -top[1])
        has_passage = row.status in FOUND
        if (is_yes := verdict_on(row)) is not None:
            summaries.set_verdict(row, is_yes)
        score = row.best.score if top else None
        if criteria.admits(request.criteria, row.status, score):
            order: Key = (row.case_id, own[-1].document_id if own else "")
            if request.best_first:
                order = (int(row.status not in FOUND), _rank(score), row.case_id, row.document_id)
            yield _Item(order, row, own if has_passage and row.status in FOUND else ())


def _verdict_on(
    request: pb.ListSummariesRequest,
    verdicts: Mapping[CaseKey, bool],
    is_confirmed: Callable[[CaseKey], bool],
    row: pb.Summary,
) -> bool | None:
    """Returns the verdict that decides a row. A no holds for each part of its case, but a yes names none."""
    key, documents = case_key(row.case_id, row.document_id), request.criteria.documents
    if (is_yes := verdicts.get(key)) is None:
        return None
    has_all = not row.case_id or (
        request.by_case and documents == DocumentCriteria(case_id=documents.case_id)
    )
    if has_all and not request.criteria.sections:
        return is_yes if summaries.decides(is_yes, row.status == pb.STATUS_CONFIRMED) else None
    return None if is_yes or row.status != pb.STATUS_FLAGGED or is_confirmed(key) else False


def _is_confirmed(runtime: Runtime, extractor: Extractor, key: CaseKey) -> bool:
    """Tells whether any passage of a case is confirmed."""
    request = ListStoredDocumentsRequest(
        parent=extractor.corpus,
        criteria=DocumentCriteria(case_id=key[0]),
        document_ids=filter(None, key[1:]),
        brief=True,
        page_size=DOCUMENTS_AT_ONCE,
    )
    return any(each.result.support.is_confirmed for each in _scored_documents(runtime, extractor, request))


def _fill_findings(fill: passages.Fill, items: Sequence[_Item[pb.Finding]]) -> None:
    fill([(item.documents[0].stored.revision_key, item.message) for item in items])


def _fill_summaries(fill: passages.Fill, items: Sequence[_Item[pb.Summary]]) -> None:
    results = ([scored.result for scored in item.documents] for item in items)
    chosen = passages.choose([candidates_of(own, 1, is_found=True) for own in results], fill)
    for item, best in zip(items, chosen, strict=True):
        for finding in best:
            by_id = {scored.document_id: scored.stored.document for scored in item.documents}
            finding.details.CopyFrom(by_id[finding.occurrence.document_id].details)
            item.message.best.CopyFrom(finding)
            item.message.details.CopyFrom(finding.details)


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
    for documents in corpus_client.document_pages(runtime.peers, request):
        yield from corpus_scoring.score_documents(runtime, extractor, documents)


def _likely_documents(
    runtime: Runtime, extractor: Extractor, request: ListStoredDocumentsRequest
) -> Iterator[ScoredDocument]:
    """Yields at least the documents that have a finding. Only those are described and looked into."""
    brief = ListStoredDocumentsRequest(brief=True)
    brief.MergeFrom(request)
    brief.page_size = BATCH
    for documents in corpus_client.document_pages(runtime.peers, brief):
        for ids in batched(
            corpus_scoring.may_have_findings(runtime, extractor, documents), DOCUMENTS_AT_ONCE
        ):
            request.document_ids[:] = ids
            listed = runtime.peers.store.ListStoredDocuments(request).documents
            yield from corpus_scoring.score_documents(runtime, extractor, listed)


def _rank(score: float | None) -> int:
    """Returns a number that falls as the score rises. Floats that are not negative sort as their bits do."""
    return _LAST if score is None else _LAST - 1 - int(np.float32(abs(score)).view(np.int32))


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
    extractor: Extractor, items: Sequence[_Item[M]], size: int, following: Key | None = None
) -> tuple[list[M], str]:
    """Returns a page and its token, from up to `size + 1` items.

    `following` is where the list goes on, if it does after these.
    """
    messages = [item.message for item in items]
    count = requests.fitting(messages, size)
    key = items[count - 1].key if len(items) > count else following
    return messages[:count], requests.page_token(extractor.info.version, *key) if key else ""
