"""This module turns a file's pages into sentences, in the one way that stored and unstored files share."""

from collections.abc import Iterable, Sequence
from typing import Self

from snowsift.system.spool import Spool, SpooledField
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.corpus_pb2 import Document, PageProblem
from snowsift.v1.ocr_pb2 import Page
from snowsift.v1.segmentation_pb2 import SegmentRequest, SegmentResponse
from snowsift.v1.segmentation_pb2_grpc import SegmentationServiceStub

MAX_PROBLEMS = 100
_DRAWN = (Page.SOURCE_TEXT_LAYER, Page.SOURCE_OCR)


class SegmentedFile:
    """A segmented file has its cleaned text, sentences and paragraphs. Those of a long one stay on disk."""

    def __init__(self, pages: Spool[Page] | Sequence[Page], pieces: Iterable[SegmentResponse]) -> None:
        """Each of the pieces holds only text, only sentences or only paragraphs."""
        self.page_count = pages[-1].number if pages else 0
        self.problems = problems(pages)
        self.rotations = {
            str(page.number): page.rotation if page.source in _DRAWN else None
            for page in pages
            if page.rotation or page.embedded_file
        }
        """This has the pages that are turned, and all of embedded files. One without a picture has None."""
        self._pieces = Spool(SegmentResponse)
        self._with_text: list[int] = []
        self._with_paragraphs: list[int] = []
        sentence_counts = {}
        for index, piece in enumerate(pieces):
            self._pieces.append(piece)
            if piece.sentences:
                sentence_counts[index] = len(piece.sentences)
            else:
                (self._with_paragraphs if piece.paragraphs else self._with_text).append(index)
        self.sentences = SpooledField[Occurrence](self._pieces, "sentences", sentence_counts)
        if not sentence_counts and not self.problems:
            # A scan that gave only scraps was not read, so "nothing found" must not be said of it.
            scans = [page.number for page in pages if page.source == Page.SOURCE_OCR and page.paragraphs]
            self.problems = [PageProblem(page=n, cause="It gave only scraps.") for n in scans[:MAX_PROBLEMS]]

    @classmethod
    def of(
        cls,
        stub: SegmentationServiceStub,
        pages: Spool[Page] | Sequence[Page],
        keep_all: bool,
        corpus: str = "",
    ) -> Self:
        """Segments the pages. With a corpus's name, its trained paragraph filter applies."""
        requests = (SegmentRequest(page=page, keep_all=keep_all, parent=corpus) for page in pages)
        return cls(pages, stub.Segment(requests) if pages else ())

    @property
    def size(self) -> int:
        """Returns the size of the text, the sentences and the paragraphs, in bytes."""
        return self._pieces.size

    @property
    def text(self) -> str:
        return "".join(self._pieces[index].text for index in self._with_text)

    def serialized_paragraphs(self) -> bytes:
        """Returns a serialized SegmentResponse that has only the paragraphs."""
        return b"".join(self._pieces.serialized[index] for index in self._with_paragraphs)

    def message(self) -> SegmentResponse:
        """Returns everything in one message, which for a long document takes a lot of memory."""
        return joined(self._pieces)


def joined(pieces: Iterable[SegmentResponse]) -> SegmentResponse:
    whole, texts = SegmentResponse(), []
    for piece in pieces:
        whole.sentences.MergeFrom(piece.sentences)
        whole.paragraphs.MergeFrom(piece.paragraphs)
        texts.append(piece.text)
    whole.text = "".join(texts)
    return whole


def problems(pages: Iterable[Page]) -> list[PageProblem]:
    """Returns the first pages that were not read, or not well. Within the limit, failed pages go first."""
    found = {
        page.number: PageProblem(page=page.number, cause=cause, failed=bool(page.error))
        for page in pages
        if (cause := page.error or f"{'It read badly.' * page.poor} {page.unread_cause}".strip())
    }
    kept = sorted(found.values(), key=lambda problem: not problem.failed)[:MAX_PROBLEMS]
    return sorted(kept, key=lambda problem: problem.page)


def unread_in(document: Document) -> str:
    error = "It is waiting to be read." if document.state == Document.STATE_PENDING else document.error
    if error and document.state == Document.STATE_PARTLY_READ:
        error = f"Its newest file could not be read, so the earlier copy is still in use. {error}"
    return unread(error, document.page_problems)


def unread(error: str, page_problems: Sequence[PageProblem]) -> str:
    """Says in one line what could not be read."""
    by_cause: dict[str, list[str]] = {}
    for problem in page_problems:
        by_cause.setdefault(problem.cause, []).append(str(problem.page))
    parts = [f"Page {', '.join(pages)}: {cause}" for cause, pages in by_cause.items()]
    return " ".join(filter(None, [error, *parts]))
