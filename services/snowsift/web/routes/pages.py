"""These routes show a page as a scan or as text, with a sentence and the dropped paragraphs marked."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query, Response

from snowsift.presentation import outcomes
from snowsift.presentation.rows import word
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.corpus_pb2 import Document, DocumentPage
from snowsift.web.context import Context
from snowsift.web.fields import LARGEST, InQuery
from snowsift.web.routes.documents import DocumentId
from snowsift.web.urls import CORPUS

router = APIRouter(prefix=CORPUS)
_LONGEST_SCRAP = 200
NEIGHBOURS = 20


@dataclass(frozen=True)
class TextSpan:
    start: int
    end: int


@router.get("/document")
def document(
    context: Context,
    document_id: DocumentId,
    page: InQuery = 0,
    revision: InQuery = 0,
    sentence: Annotated[int | None, Query(ge=0, le=LARGEST)] = None,
    reading: str = "",
) -> Response:
    """Shows a document, and to an ingester all but its text. `reading` is the id of a new copy's import."""
    client, corpus = context.client, context.corpus
    if reading and client.poll(f"{corpus}/operations/{reading}", 1).done:
        return context.go(f"{corpus}/document", id=document_id)
    stored, shown, excerpt = client.document(corpus, document_id), None, None
    may_read = context.may(f"{corpus}/document/image")
    if sentence is not None and may_read:
        excerpt = client.excerpt(corpus, document_id, sentence, revision=revision, neighbours=NEIGHBOURS)
    if may_read and (stored.revision or (revision and stored.withdrawn_revision)):
        number = page or (excerpt.occurrence.page if excerpt else 1)
        shown = client.page(corpus, document_id, number, revision=revision)
    spans = dict(_spans(shown, excerpt.occurrence)) if shown and excerpt else {}
    return context.show(
        "document.html",
        document=stored,
        status=word(Document.Status, stored.sender_status),
        links=outcomes.links(stored),
        page=shown,
        excerpt=excerpt,
        spans=spans,
        may_read=may_read,
        is_reading=bool(reading),
    )


@router.get("/document/image")
def image(context: Context, document_id: DocumentId, page: InQuery = 1, revision: InQuery = 0) -> Response:
    drawn = context.client.page_image(context.corpus, document_id, page, revision=revision)
    return Response(drawn.data, media_type=drawn.media_type)


@router.get("/-/passage")
def passage(context: Context, document_id: DocumentId, sentence: InQuery, revision: InQuery = 0) -> Response:
    """Renders the passage that stands beside a question."""
    excerpt = context.client.excerpt(
        context.corpus, document_id, sentence, revision=revision, neighbours=NEIGHBOURS
    )
    return context.show("_passage.html", excerpt=excerpt)


def _spans(page: DocumentPage, sentence: Occurrence) -> Iterator[tuple[int, list[TextSpan]]]:
    """Yields where a sentence stands in each paragraph as it was read.

    Cleaning joins lines and drops hyphens, so the two texts are compared by their letters and digits.
    """
    own = next((at for at, other in enumerate(page.sentences) if other.index == sentence.index), None)
    if own is None:
        return
    kept = [
        (number, paragraph.text)
        for number, paragraph in enumerate(page.paragraphs)
        if not paragraph.drop_reason
    ]
    places = [(number, at) for number, text in kept for at, letter in enumerate(text) if letter.isalnum()]
    read = _letters("".join(text for _, text in kept))
    start = end = 0
    for neighbour in page.sentences[: own + 1]:
        # A sentence that began on an earlier page, or goes on to the next, is here only in part.
        wanted = _letters(neighbour.text)
        if neighbour.page < page.page:
            start, end = 0, next(n for n in range(len(wanted), -1, -1) if wanted.endswith(read[:n]))
        elif (offset := read.find(wanted, end)) >= 0:
            start, end = offset, offset + len(wanted)
        else:
            # A scrap may stand before it.
            starts = range(end, min(end + _LONGEST_SCRAP, len(read)))
            tail = next((at for at in starts if wanted.startswith(read[at:])), None)
            start, end = (end, end) if tail is None else (tail, len(read))
    first = dict(reversed(places[start:end]))
    for number, last in dict(places[start:end]).items():
        yield number, [TextSpan(first[number], last + 1)]


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))
