"""This module serves the RPCs of the segmentation service."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TypeVar

import grpc
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import Message

from snowsift.errors import InvalidArgument
from snowsift.internal.v1.segmentation_pb2 import SegmentDocumentsRequest, SegmentDocumentsResponse
from snowsift.internal.v1.segmentation_pb2_grpc import BatchSegmentationServiceServicer
from snowsift.runtime.storage.blobs import Blobs
from snowsift.segmentation.model import within_limits
from snowsift.segmentation.segmenter import SegmentedDocument, pieces, split_text
from snowsift.segmentation.trained.store import FilterStore
from snowsift.system import memory
from snowsift.system.priority import giving_way
from snowsift.system.spool import Spool
from snowsift.v1 import segmentation_pb2_grpc
from snowsift.v1.ocr_pb2 import Page
from snowsift.v1.segmentation_pb2 import (
    DeleteParagraphFilterRequest,
    GetParagraphFilterRequest,
    ParagraphFilter,
    SegmentRequest,
    SegmentResponse,
    SplitTextsRequest,
    SplitTextsResponse,
    TrainParagraphFilterRequest,
)

MAX_TEXTS = 1000
MAX_TEXTS_CHARACTERS = 200_000

_BATCH_BYTES = 256 * 1024
_MAX_RESPONSE_BYTES = 3 * 1024**2

_Item = TypeVar("_Item", bound=Message)


class SegmentationServicer(segmentation_pb2_grpc.SegmentationServiceServicer):
    def __init__(self, blobs: Blobs) -> None:
        self._filters = FilterStore(blobs)

    def Segment(
        self, request_iterator: Iterator[SegmentRequest], context: grpc.ServicerContext
    ) -> Iterator[SegmentResponse]:
        first = next(request_iterator, None)
        if first is None:
            return
        trained = self._filters.load(first.parent) if first.parent and not first.keep_all else None
        pages = Spool(Page, within_limits(request.page for request in chain([first], request_iterator)))
        # Both sides are spooled, so that a slow caller holds up no other large document.
        with memory.exclusive(pages.size):
            responses = Spool(SegmentResponse, _responses(SegmentedDocument(pages, first.keep_all, trained)))
        yield from responses

    def SplitTexts(self, request: SplitTextsRequest, context: grpc.ServicerContext) -> SplitTextsResponse:
        if len(request.texts) > MAX_TEXTS or sum(map(len, request.texts)) > MAX_TEXTS_CHARACTERS:
            raise _too_much_text(
                f"Send at most {MAX_TEXTS:,} texts, with {MAX_TEXTS_CHARACTERS:,} characters in all."
            )
        response = SplitTextsResponse(
            splits=[SplitTextsResponse.Split(sentences=split_text(text)) for text in request.texts]
        )
        if response.ByteSize() > _MAX_RESPONSE_BYTES:
            raise _too_much_text("The texts hold too many sentences for one response. Send fewer at a time.")
        return response

    def TrainParagraphFilter(
        self, request_iterator: Iterator[TrainParagraphFilterRequest], context: grpc.ServicerContext
    ) -> ParagraphFilter:
        first = next(request_iterator, TrainParagraphFilterRequest())
        paragraphs = (row for request in chain([first], request_iterator) for row in request.paragraphs)
        return self._filters.train(first.parent, paragraphs, store=not first.validate_only)

    def GetParagraphFilter(
        self, request: GetParagraphFilterRequest, context: grpc.ServicerContext
    ) -> ParagraphFilter:
        return self._filters.describe(request.name)

    def DeleteParagraphFilter(
        self, request: DeleteParagraphFilterRequest, context: grpc.ServicerContext
    ) -> Empty:
        self._filters.delete(request.name)
        return Empty()


class BatchSegmentationServicer(BatchSegmentationServiceServicer):
    def __init__(self, blobs: Blobs) -> None:
        self._filters = FilterStore(blobs)

    def SegmentDocuments(
        self, request: SegmentDocumentsRequest, context: grpc.ServicerContext
    ) -> Iterator[SegmentDocumentsResponse]:
        trained = self._filters.load(request.parent)
        documents = (
            SegmentedDocument(within_limits(each.pages), each.keep_all, trained)
            for each in giving_way(request.documents)
        )
        whole = (
            SegmentResponse(text=each.text, sentences=each.sentences(), paragraphs=each.paragraphs())
            for each in documents
        )
        yield from (SegmentDocumentsResponse(documents=some) for some in _batches(whole))


def _responses(document: SegmentedDocument) -> Iterator[SegmentResponse]:
    for piece in pieces(document.text):
        yield SegmentResponse(text=piece)
    for sentences in _batches(document.sentences()):
        yield SegmentResponse(sentences=sentences)
    for paragraphs in _batches(document.paragraphs()):
        yield SegmentResponse(paragraphs=paragraphs)


def _too_much_text(message: str) -> InvalidArgument:
    return InvalidArgument(message, reason="TOO_MUCH_TEXT", field="texts")


def _batches(items: Iterable[_Item]) -> Iterator[list[_Item]]:
    batch: list[_Item] = []
    size = 0
    for item in items:
        batch.append(item)
        size += item.ByteSize() + 4
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
