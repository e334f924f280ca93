"""This module scores texts and files that are not in the corpus, and stores nothing."""

import struct
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path

from google.protobuf.message import DecodeError

from snowsift.corpus_access import reading
from snowsift.corpus_access.context import Runtime
from snowsift.documents import formats
from snowsift.documents.readers import messages
from snowsift.errors import InvalidArgument
from snowsift.inference import passages, summaries
from snowsift.inference.extractors import Extractor, SentenceScores
from snowsift.inference.results import DocumentResult, Support, candidates_of
from snowsift.learning.arrays import Indices
from snowsift.learning.features.featurization import Features
from snowsift.learning.models.calibration import Evidence
from snowsift.learning.models.scorers import Sentence, texts_in
from snowsift.presentation.rows import FOUND
from snowsift.runtime.rpc import requests
from snowsift.system.scratch import scratch_folder
from snowsift.system.spool import Spool, SpooledField
from snowsift.text.identity import normalize
from snowsift.text.outline import Outline
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.corpus_pb2 import DocumentDetails
from snowsift.v1.ocr_pb2 import Page, ReadFileRequest
from snowsift.v1.segmentation_pb2 import SplitTextsRequest, SplitTextsResponse

_HEAD = struct.Struct("<I?H")


@dataclass(frozen=True)
class ReadFile:
    """A ReadFile is a file that has been read and segmented, and is ready for any model."""

    document_id: str
    case_id: str
    details: DocumentDetails
    sentences: SpooledField[Occurrence]
    outline: Outline
    page_count: int
    unread: str

    def texts(self, indices: Indices) -> dict[int, Sentence]:
        return {
            at: Sentence(normalize(self.sentences[at].text), self.outline.at(at))
            for at in sorted(indices.tolist())
        }


def predict_texts(runtime: Runtime, lookup: Future[Extractor], texts: Sequence[str]) -> list[pb.Prediction]:
    splits = runtime.peers.segmentation.SplitTexts(SplitTextsRequest(texts=texts)).splits
    sentences = [item.text for split in splits for item in split.sentences]
    extractor = lookup.result()
    return score_texts(extractor, splits, runtime.embedder.featurize(sentences, extractor.info.encoder))


def score_texts(
    extractor: Extractor, splits: Sequence[SplitTextsResponse.Split], together: Features
) -> list[pb.Prediction]:
    """Returns a prediction for each text, given the features of all their sentences."""
    documents = [[normalize(item.text) for item in split.sentences] for split in splits]
    parts = [together.cut(*span) for span in pairwise(accumulate(map(len, documents), initial=0))]
    outlines = [Outline.of(item.section for item in split.sentences) for split in splits]
    readers = [texts_in(own, outline.at) for own, outline in zip(documents, outlines, strict=True)]
    reached = [extractor.answers.on_near_copies(split.sentences) for split in splits]
    results = [
        DocumentResult(extractor, scored, outlines[at], str(at), near_copies=reached[at])
        for at, scored in enumerate(extractor.score(parts, readers))
    ]
    return [_located(result, split.sentences)[0] for result, split in zip(results, splits, strict=True)]


def predict_case(extractor: Extractor, documents: Sequence[pb.Prediction]) -> pb.Prediction:
    """Returns the row of a case whose files were scored one by one."""
    rows = [document.summary for document in documents]
    if any(row.model != extractor.info.name for row in rows):
        raise InvalidArgument("Each document must have been scored by this model.", field="case_documents")
    supports, nearest = zip(*map(_unpacked, documents), strict=True)
    row = summaries.of_case(extractor, rows, supports)
    if offered := [(best, own) for best, own in zip(nearest, rows, strict=True) if best.finding_id]:
        best, own = min(offered, key=lambda pair: _rank_among_files(pair[0]))
        summaries.set_score(row, max(each.best.score for each in rows))
        if row.status in FOUND:
            best.status, best.case_id = min(best.status, pb.STATUS_FLAGGED), row.case_id
            best.model, best.model_version = extractor.info.name, extractor.info.version
            row.best.CopyFrom(best)
            if own.HasField("details"):
                row.details.CopyFrom(own.details)
    return pb.Prediction(summary=row)


def predict_file(
    runtime: Runtime, extractor: Extractor, header: pb.PredictFileRequest, chunks: Iterator[ReadFileRequest]
) -> Iterator[pb.PredictFileResponse]:
    runtime.embedder.require(encoder := extractor.info.encoder)
    file = yield from read_file(runtime, extractor.corpus, header, chunks)
    (scored,) = runtime.shards.with_features(
        (item.text for item in file.sentences),
        encoder,
        lambda features: extractor.score([features], [file.texts]),
    )
    yield from file_responses(extractor, file, scored)


def read_file(
    runtime: Runtime, corpus: str, header: pb.PredictFileRequest, chunks: Iterator[ReadFileRequest]
) -> Generator[pb.PredictFileResponse, None, ReadFile]:
    """Yields the progress, and returns the file."""
    pages, total = Spool(Page), 0
    with scratch_folder() as folder:
        for response in runtime.peers.ocr.ReadFile(_keeping_message(chunks, folder / "message")):
            pages.append(response.page)
            total = response.page_count
            yield pb.PredictFileResponse(pages_read=response.page.number, page_count=total)
        document_id, details = _identity(header, folder / "message")
    file = reading.SegmentedFile.of(runtime.peers.segmentation, pages, header.keep_all, corpus)
    outline, unread = Outline.of(item.section for item in file.sentences), reading.unread("", file.problems)
    case_id = header.case_id or details.case_id
    return ReadFile(document_id, case_id, details, file.sentences, outline, total, unread)


def file_responses(
    extractor: Extractor, file: ReadFile, scored: SentenceScores
) -> Iterator[pb.PredictFileResponse]:
    """Yields one model's findings in pieces, and then its summary."""
    sentences, details, total = file.sentences, file.details, file.page_count
    result = DocumentResult(
        extractor,
        scored,
        file.outline,
        file.document_id,
        file.case_id,
        file.unread,
        near_copies=extractor.answers.on_near_copies(sentences),
    )
    prediction, nearest = _located(result, sentences, with_nearest=True)
    if details.ByteSize():
        details.case_id = prediction.summary.case_id
        prediction.summary.details.CopyFrom(details)
        for finding in prediction.findings:
            finding.details.CopyFrom(details)
    for batch in requests.in_messages(prediction.findings):
        yield pb.PredictFileResponse(findings=batch, pages_read=total, page_count=total)
    evidence = _packed(result.support, nearest)
    yield pb.PredictFileResponse(
        summary=prediction.summary, evidence=evidence, pages_read=total, page_count=total
    )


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
    result: DocumentResult,
    sentences: Sequence[Occurrence] | SpooledField[Occurrence],
    *,
    with_nearest: bool = False,
) -> tuple[pb.Prediction, pb.Finding]:
    """Returns the prediction with whole occurrences, and the best passage whatever the status."""

    def fill(findings: Iterable[tuple[str, pb.Finding]]) -> None:
        for _, finding in findings:
            finding.occurrence.CopyFrom(sentences[finding.occurrence.index])
            finding.occurrence.document_id = result.document_id

    prediction, best = result.prediction(), pb.Finding()
    fill(("", finding) for finding in prediction.findings)
    is_found = prediction.summary.status in FOUND
    if top := result.top_rank():
        summaries.set_score(prediction.summary, -top[1])
        if is_found or with_nearest:
            ((best,),) = passages.choose([candidates_of([result], 1, is_found=is_found)], fill)
        if is_found:
            prediction.summary.best.CopyFrom(best)
    return prediction, best


def _rank_among_files(finding: pb.Finding) -> tuple[int, bool, float]:
    return finding.status, passages.is_heading(finding.occurrence), -finding.score


def _packed(support: Support, nearest: pb.Finding) -> bytes:
    """Returns a file's `evidence`. It has the best passage, since a case can be flagged when no file is."""
    scores = support.evidence.to_bytes()
    nearest.ClearField("model")
    return (
        _HEAD.pack(support.finding_count, support.has_copy, len(scores))
        + scores
        + nearest.SerializeToString()
    )


def _unpacked(document: pb.Prediction) -> tuple[Support, pb.Finding]:
    if not document.evidence and document.summary.unread:
        return Support(Evidence(), 0, False, False), pb.Finding()
    try:
        finding_count, has_copy, size = _HEAD.unpack_from(document.evidence)
        rest = document.evidence[_HEAD.size :]
        support = Support(Evidence.from_bytes(rest[:size]), finding_count, False, has_copy)
        return support, pb.Finding.FromString(rest[size:])
    except (struct.error, ValueError, DecodeError):
        raise InvalidArgument(
            "Each document needs the `evidence` that PredictFile gave it.", field="case_documents"
        ) from None
