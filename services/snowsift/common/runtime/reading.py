"""From a file's pages to its sentences, in the one way that stored and unstored files share."""

from collections.abc import Iterable, Sequence

from snowsift.v1.corpus_pb2 import Document, PageProblem
from snowsift.v1.ocr_pb2 import Page
from snowsift.v1.segmentation_pb2 import SegmentRequest, SegmentResponse
from snowsift.v1.segmentation_pb2_grpc import SegmentationServiceStub

MAX_PROBLEMS = 100


def segment(
    stub: SegmentationServiceStub, pages: Sequence[Page], keep_all: bool, corpus: str = ""
) -> SegmentResponse:
    """With a corpus's name, its trained paragraph filter applies."""
    requests = [SegmentRequest(page=page, keep_all=keep_all, parent=corpus) for page in pages]
    return joined(stub.Segment(iter(requests))) if requests else SegmentResponse()


def joined(pieces: Iterable[SegmentResponse]) -> SegmentResponse:
    whole, texts = SegmentResponse(), []
    for piece in pieces:
        whole.MergeFrom(piece)
        texts.append(piece.text)
    whole.text = "".join(texts)
    return whole


def problems(pages: Iterable[Page]) -> list[PageProblem]:
    """The first pages that were not read, or not well. Those that failed come first, to outlast the limit."""
    found = {
        page.number: PageProblem(page=page.number, cause=page.error or _poorly(page), failed=bool(page.error))
        for page in pages
        if page.error or page.poor
    }
    kept = sorted(found.values(), key=lambda problem: not problem.failed)[:MAX_PROBLEMS]
    return sorted(kept, key=lambda problem: problem.page)


def _poorly(page: Page) -> str:
    if page.source == Page.SOURCE_PLAIN_TEXT:
        return "Its large picture or embedded file is not read. Save it as PDF if that holds text."
    return "It read badly."


def unread_in(document: Document) -> str:
    pending = document.state == Document.STATE_PENDING
    return unread("It is waiting to be read." if pending else document.error, document.page_problems)


def unread(error: str, page_problems: Sequence[PageProblem]) -> str:
    """What could not be read, in a line."""
    by_cause: dict[str, list[str]] = {}
    for problem in page_problems:
        by_cause.setdefault(problem.cause, []).append(str(problem.page))
    parts = [f"Page {', '.join(pages)}: {cause}" for cause, pages in by_cause.items()]
    return " ".join(filter(None, [error, *parts]))
