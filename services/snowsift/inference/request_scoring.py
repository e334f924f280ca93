"""This module scores texts and files that are not in the corpus, and stores nothing."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from itertools import accumulate, pairwise

from snowsift.corpus_access import reading
from snowsift.corpus_access.context import Runtime
from snowsift.errors import Unavailable
from snowsift.inference.extractors import Extractor, passages
from snowsift.learning.arrays import Indices
from snowsift.learning.models.scorers import texts_in
from snowsift.runtime.rpc import requests
from snowsift.system.spool import Spool, SpooledField
from snowsift.text.identity import normalize
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1.common_pb2 import Occurrence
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
    return [
        _located(extractor.predict(scored, str(number), "", "", is_stored=False), splits[number].sentences)
        for number, scored in enumerate(extractor.score(parts, list(map(texts_in, documents))))
    ]


def predict_file(
    runtime: Runtime, extractor: Extractor, header: pb.PredictFileRequest, chunks: Iterator[ReadFileRequest]
) -> Iterator[pb.PredictFileResponse]:
    encoder = extractor.check(runtime.embedder.encoder())
    pages, total = Spool(Page), 0
    for response in runtime.peers.ocr.ReadFile(chunks):
        pages.append(response.page)
        total = response.page_count
        yield pb.PredictFileResponse(pages_read=response.page.number, page_count=total)
    file = reading.SegmentedFile(runtime.peers.segmentation, pages, header.keep_all, extractor.corpus)
    sentences = file.sentences

    def texts(indices: Indices) -> dict[int, str]:
        return {index: normalize(sentences[index].text) for index in sorted(indices.tolist())}

    (scored,) = runtime.shards.with_features(
        (item.text for item in sentences), encoder, lambda features: extractor.score([features], [texts])
    )
    unread = reading.unread("", file.problems)
    judged = extractor.predict(scored, header.document_id, header.case_id, unread, is_stored=False)
    prediction = _located(judged, sentences)
    for batch in requests.in_messages(prediction.findings):
        yield pb.PredictFileResponse(findings=batch, pages_read=total, page_count=total)
    yield pb.PredictFileResponse(summary=prediction.summary, pages_read=total, page_count=total)


def _located(
    prediction: pb.Prediction, sentences: Sequence[Occurrence] | SpooledField[Occurrence]
) -> pb.Prediction:
    """Replaces each finding's bare sentence index with the whole occurrence."""
    for finding in passages(prediction):
        finding.occurrence.CopyFrom(sentences[finding.occurrence.index])
        finding.occurrence.document_id = prediction.summary.document_id
    return prediction
