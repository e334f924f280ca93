"""This module scores texts and files that are not in the corpus, and stores nothing."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from itertools import accumulate, pairwise
from pathlib import Path

from snowsift.corpus_access import reading
from snowsift.corpus_access.context import Runtime
from snowsift.documents import formats
from snowsift.documents.readers import messages
from snowsift.errors import Unavailable
from snowsift.inference.extractors import Extractor, passages
from snowsift.learning.arrays import Indices
from snowsift.learning.models.scorers import Sentence, texts_in
from snowsift.runtime.rpc import requests
from snowsift.system.scratch import scratch_folder
from snowsift.system.spool import Spool, SpooledField
from snowsift.text.identity import normalize
from snowsift.text.outline import Outline
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.corpus_pb2 import DocumentDetails
from snowsift.v1.ocr_pb2 import Page, ReadFileRequest
from snowsift.v1.segmentation_pb2 import SplitTextsRequest

FEW_SENTENCES = 8
"""Up to this many sentences are encoded while the model is being looked up.

A larger request first checks that the model exists.
"""


def predict_texts(runtime: Runtime, lookup: Future[Extractor], texts: Sequence[str]) -> list[pb.Prediction]:
    splits = runtime.peers.segmentation.SplitTexts(SplitTextsRequest(texts=texts)).splits
    documents = [[normalize(item.text) for item in split.sentences] for split in splits]
    sentences = [text for own in documents for text in own]
    encoder, known = runtime.embedder.embed(sentences) if len(sentences) <= FEW_SENTENCES else (None, {})
    extractor = lookup.result()
    try:
        together = runtime.embedder.featurize(
            sentences, extractor.check(encoder or extractor.info.encoder), known
        )
    except Unavailable:
        # Each reply names its encoder, which saves a call until one differs from the model's.
        extractor.check(runtime.embedder.encoder())
        raise
    parts = [together.cut(*span) for span in pairwise(accumulate(map(len, documents), initial=0))]
    outlines = [Outline.of(item.section for item in split.sentences) for split in splits]
    readers = [texts_in(own, outline.at) for own, outline in zip(documents, outlines, strict=True)]
    return [
        _located(
            extractor.predict(scored, outlines[at], str(at), "", "", is_stored=False), splits[at].sentences
        )
        for at, scored in enumerate(extractor.score(parts, readers))
    ]


def predict_file(
    runtime: Runtime, extractor: Extractor, header: pb.PredictFileRequest, chunks: Iterator[ReadFileRequest]
) -> Iterator[pb.PredictFileResponse]:
    encoder = extractor.check(runtime.embedder.encoder())
    pages, total = Spool(Page), 0
    with scratch_folder() as folder:
        for response in runtime.peers.ocr.ReadFile(_keeping_message(chunks, folder / "message")):
            pages.append(response.page)
            total = response.page_count
            yield pb.PredictFileResponse(pages_read=response.page.number, page_count=total)
        document_id, details = _identity(header, folder / "message")
    file = reading.SegmentedFile(runtime.peers.segmentation, pages, header.keep_all, extractor.corpus)
    sentences = file.sentences

    outline = Outline.of(item.section for item in sentences)

    def texts(indices: Indices) -> dict[int, Sentence]:
        return {
            at: Sentence(normalize(sentences[at].text), outline.at(at)) for at in sorted(indices.tolist())
        }

    (scored,) = runtime.shards.with_features(
        (item.text for item in sentences), encoder, lambda features: extractor.score([features], [texts])
    )
    unread = reading.unread("", file.problems)
    judged = extractor.predict(
        scored, outline, document_id, header.case_id or details.case_id, unread, is_stored=False
    )
    prediction = _located(judged, sentences)
    if details.ByteSize():
        details.case_id = prediction.summary.case_id
        prediction.summary.details.CopyFrom(details)
        for finding in prediction.findings:
            finding.details.CopyFrom(details)
    for batch in requests.in_messages(prediction.findings):
        yield pb.PredictFileResponse(findings=batch, pages_read=total, page_count=total)
    yield pb.PredictFileResponse(summary=prediction.summary, pages_read=total, page_count=total)


def _keeping_message(chunks: Iterator[ReadFileRequest], path: Path) -> Iterator[ReadFileRequest]:
    """Passes the chunks on, and writes those of a file that may be a message to the path."""
    head = b""
    with path.open("wb") as file:
        for request in chunks:
            if len(head) < formats.HEAD_BYTES:
                head += request.chunk[: formats.HEAD_BYTES]
                is_kept = len(head) < formats.HEAD_BYTES or formats.may_be_message(head)
            file.write(request.chunk if is_kept else b"")
            yield request


def _identity(header: pb.PredictFileRequest, path: Path) -> tuple[str, DocumentDetails]:
    """Returns the document's id and details. A message's own id wins over the name of its file."""
    file_name = header.file_name or header.document_id
    with path.open("rb") as file:
        content = formats.of_file(file, file_name)
    if not (content and content.is_message):
        return header.document_id, DocumentDetails()
    first, *others = messages.documents(path, content, header.encoding)
    if others:
        patient = max(source.details.case_id for source in (first, *others))
        return header.document_id, DocumentDetails(case_id=patient)
    is_own = first.version and header.document_id == file_name
    return first.document_id if is_own else header.document_id, first.details


def _located(
    prediction: pb.Prediction, sentences: Sequence[Occurrence] | SpooledField[Occurrence]
) -> pb.Prediction:
    """Replaces each finding's bare sentence index with the whole occurrence."""
    for finding in passages(prediction):
        finding.occurrence.CopyFrom(sentences[finding.occurrence.index])
        finding.occurrence.document_id = prediction.summary.document_id
    return prediction
