"""This module serves parts of a revision: a page, its picture, or a sentence with its neighbours."""

from collections.abc import Sequence
from itertools import accumulate

import sqlalchemy as sa

from snowsift import names
from snowsift.corpus import catalog, sentences
from snowsift.corpus.orm import Occurrence, Revision, RevisionText
from snowsift.corpus_access.context import Runtime
from snowsift.documents import formats
from snowsift.errors import FailedPrecondition, InvalidArgument, NotFound
from snowsift.internal.v1.ocr_pb2 import DrawPageRequest
from snowsift.runtime.rpc import requests
from snowsift.runtime.storage import blobs
from snowsift.text.plurals import count
from snowsift.v1 import corpus_pb2 as pb
from snowsift.v1.segmentation_pb2 import SegmentResponse

MAX_ITEMS = 5000
"""This limits a page's paragraphs, and its sentences. A printed page has far fewer."""
DEFAULT_SIDE, MIN_SIDE, MAX_SIDE = 1600, 100, 2400
MAX_NEIGHBOURS = 50
# A sentence that runs on to the next page need not be its page's last: footnotes can follow it.
_LOOK_BACK = 50


def page(runtime: Runtime, request: pb.GetDocumentPageRequest) -> pb.DocumentPage:
    number = request.page
    with runtime.database.read() as session:
        corpus, revision = catalog.get_revision(session, request.name, request.revision)
        _check_page(revision, request.name, number)
        own = sa.select(Occurrence.index).filter_by(revision_id=revision.id)
        earlier = own.where(Occurrence.page < number).order_by(Occurrence.index.desc()).limit(_LOOK_BACK)
        starting = own.filter_by(page=number).order_by(Occurrence.index).limit(MAX_ITEMS + 1)
        indices = [*session.scalars(earlier), *session.scalars(starting)]
        near = sentences.of_revision(session, corpus, revision.key, indices)
        stored = session.scalar(sa.select(RevisionText.paragraphs).filter_by(revision_id=revision.id))
    on_page = [row for row in near if number in (row.page, *(region.page for region in row.regions))]
    paragraphs = [p for p in SegmentResponse.FromString(stored or b"").paragraphs if p.page == number]
    problems = catalog.problems(revision.problems)
    message = pb.DocumentPage(
        revision=revision.number,
        page=number,
        page_count=revision.page_count,
        has_image=_has_image(revision, number),
        paragraphs=_fitting(paragraphs),
        sentences=_fitting(on_page),
        problem=next((problem for problem in problems if problem.page == number), None),
    )
    message.truncated = len(message.paragraphs) < len(paragraphs) or len(message.sentences) < len(on_page)
    return message


def picture(runtime: Runtime, request: pb.RenderDocumentPageRequest) -> pb.PageImage:
    side = request.max_side or DEFAULT_SIDE
    if not MIN_SIDE <= side <= MAX_SIDE:
        raise InvalidArgument(f"max_side must be from {MIN_SIDE} to {MAX_SIDE:,} pixels.", field="max_side")
    with runtime.database.read() as session:
        _, revision = catalog.get_revision(session, request.name, request.revision)
    _check_page(revision, request.name, request.page)
    if not _has_image(revision, request.page):
        raise FailedPrecondition("Only a PDF or a scan has pictures of its pages.", reason="NO_PAGE_IMAGE")
    drawing = DrawPageRequest(
        blob=revision.original,
        sha256=revision.sha256,
        media_type=revision.media_type,
        encoding=revision.encoding,
        page=request.page,
        rotation=revision.rotations.get(str(request.page), 0),
        max_side=side,
    )
    try:
        return runtime.peers.stored_files.DrawPage(drawing)
    except (NotFound, FailedPrecondition) as error:
        if error.reason not in (blobs.MISSING, blobs.DAMAGED):
            raise
        state = "missing" if error.reason == blobs.MISSING else "damaged"
        raise type(error)(
            f"The original of {names.last(request.name)} is {state}. Import the same file again to mend it.",
            reason=error.reason,
        ) from None


def excerpt(runtime: Runtime, request: pb.GetExcerptRequest) -> pb.Excerpt:
    index, reach = request.index, request.neighbour_count
    if not 0 <= reach <= MAX_NEIGHBOURS:
        raise InvalidArgument(f"neighbour_count must be from 0 to {MAX_NEIGHBOURS}.", field="neighbour_count")
    with runtime.database.read() as session:
        corpus, revision = catalog.get_revision(session, request.name, request.revision)
        indices = range(index - reach, index + reach + 1)
        nearby = sentences.of_revision(session, corpus, revision.key, indices)
    if (own := next((other for other in nearby if other.index == index), None)) is None:
        size = count(revision.occurrence_count, "sentence")
        raise NotFound(f"{names.last(request.name)} has {size}, and none at index {index}.", field="index")
    return pb.Excerpt(
        before=[other for other in nearby if other.index < index],
        occurrence=own,
        after=[other for other in nearby if other.index > index],
    )


def _check_page(revision: Revision, name: str, number: int) -> None:
    if not 1 <= number <= revision.page_count:
        size = count(revision.page_count, "page")
        raise NotFound(f"{names.last(name)} has {size}, and no page {number}.", field="page")


def _has_image(revision: Revision, number: int) -> bool:
    is_paged = formats.BY_MEDIA_TYPE[revision.media_type].kind == formats.Kind.PAGED
    return revision.rotations.get(str(number), 0 if is_paged else None) is not None


def _fitting(items: Sequence[requests.M]) -> Sequence[requests.M]:
    """Returns as many of the first items as fit half a message."""
    sizes = accumulate(item.ByteSize() for item in items[:MAX_ITEMS])
    return items[: sum(size <= requests.MESSAGE_BYTES // 2 for size in sizes)]
