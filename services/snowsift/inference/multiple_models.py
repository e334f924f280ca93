"""This module runs several concepts' and tables' models on texts or a file, which it reads only once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextvars import copy_context
from dataclasses import dataclass
from functools import cache, partial
from typing import TypeVar

from snowsift import names
from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.errors import FailedPrecondition, InvalidArgument, NotFound
from snowsift.inference import request_scoring
from snowsift.inference.extractors import Extractor, Extractors, SentenceScores
from snowsift.inference.fillers import Filler, Fillers, Reading
from snowsift.inference.filling.files import add_passages
from snowsift.inference.publishing import lasting
from snowsift.learning.features.featurization import Features
from snowsift.runtime.rpc import requests
from snowsift.system.spool import SpooledField
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.embedding_pb2 import Encoder
from snowsift.v1.filling_pb2 import FilledRow
from snowsift.v1.ocr_pb2 import ReadFileRequest
from snowsift.v1.segmentation_pb2 import SplitTextsRequest
from snowsift.v1.training_pb2 import GetModelRequest, ListModelsRequest, Model

MAX_MODELS = 500
MAX_RESULTS = 10_000
"""This limits the texts of one call times its models."""

T = TypeVar("T")
Request = pb.PredictRequest | pb.PredictFileRequest


@dataclass(frozen=True)
class _Document:
    id: str
    sentences: Sequence[Occurrence] | SpooledField[Occurrence]
    case_id: str = ""
    unread: str = ""


def is_asked_for(request: Request) -> bool:
    return bool(request.models) or request.name.count("/") == 1


class MultipleModels:
    """A model that cannot run says so in its own result, and holds up no other."""

    def __init__(self, runtime: Runtime, extractors: Extractors, fillers: Fillers, lookups: Executor) -> None:
        self._runtime, self._extractors, self._fillers, self._lookups = runtime, extractors, fillers, lookups

    def predict_texts(self, request: pb.PredictRequest) -> pb.PredictResponse:
        if request.case_documents:
            raise InvalidArgument("A case's documents go with one model.", field="case_documents")
        extractors, fillers = self._choose(request)
        if len(request.texts) * (len(extractors) + len(fillers)) > MAX_RESULTS:
            message = f"The texts times the models may be {MAX_RESULTS:,} at most. Send fewer at a time."
            raise InvalidArgument(message, reason="TOO_MUCH_TEXT", field="texts")
        splits = self._runtime.peers.segmentation.SplitTexts(SplitTextsRequest(texts=request.texts)).splits
        documents = [_Document(str(at), split.sentences) for at, split in enumerate(splits)]
        sentences = [each.text for split in splits for each in split.sentences]

        @cache
        def features(encoder: bytes) -> Features:
            return self._runtime.embedder.featurize(sentences, Encoder.FromString(encoder))

        def predict(extractor: Extractor) -> list[pb.Prediction]:
            try:
                together = features(extractor.info.encoder.SerializeToString())
                return request_scoring.score_texts(extractor, splits, together)
            except Exception as failure:
                return [_unscored(extractor, each, lasting(failure).message) for each in documents]

        return pb.PredictResponse(
            predictions=_by_document(map(predict, extractors)),
            rows=_by_document(_rows(filler, documents) for filler in fillers),
        )

    def predict_file(
        self, header: pb.PredictFileRequest, chunks: Iterator[ReadFileRequest]
    ) -> Iterator[pb.PredictFileResponse]:
        extractors, fillers = self._choose(header)
        file = yield from request_scoring.read_file(self._runtime, header.name, header, chunks)
        document = _Document(file.document_id, file.sentences, file.case_id, file.unread)
        response = partial(pb.PredictFileResponse, pages_read=file.page_count, page_count=file.page_count)
        scored = self._score(extractors, file)
        for extractor in extractors:
            if isinstance(own := scored[extractor.concept], str):
                yield response(summary=_unscored(extractor, document, own).summary)
            else:
                yield from request_scoring.file_responses(extractor, file, own)
        for filler in fillers:
            yield response(row=_rows(filler, [document])[0])

    def _score(
        self, extractors: Sequence[Extractor], file: request_scoring.ReadFile
    ) -> dict[str, SentenceScores | str]:
        """Returns each concept's scores, or why it has none. The file is encoded once for each encoder."""
        by_encoder, scored = defaultdict(list), dict[str, SentenceScores | str]()
        for extractor in extractors:
            by_encoder[extractor.info.encoder.fingerprint].append(extractor)

        def score(group: Sequence[Extractor], features: Features) -> None:
            for extractor in group:
                try:
                    (scored[extractor.concept],) = extractor.score([features], [file.texts])
                except Exception as failure:
                    scored[extractor.concept] = lasting(failure).message

        for group in by_encoder.values():
            texts = (each.text for each in file.sentences)
            try:
                self._runtime.shards.with_features(texts, group[0].info.encoder, partial(score, group))
            except Exception as failure:
                scored |= dict.fromkeys((each.concept for each in group), lasting(failure).message)
        return scored

    def _choose(self, request: Request) -> tuple[list[Extractor], list[Filler]]:
        """Returns the models that the request names, or else the corpus's promoted ones."""
        corpus, training = names.corpus(request.name), self._runtime.peers.training
        if len(request.models) > MAX_MODELS:
            raise InvalidArgument(f"Name {MAX_MODELS} models at most.", field="models")
        owners = [names.split_model(name, "models")[0] for name in request.models]
        # The caller's role was checked only in the corpus of `name`.
        if any(names.corpus_of(owner) != corpus for owner in owners) or len(set(owners)) < len(owners):
            message = "Each model must be of another concept or table, and all of the corpus in `name`."
            raise InvalidArgument(message, field="models")
        infos = self._each(lambda name: training.GetModel(GetModelRequest(name=name)), request.models)

        def load(info: Model) -> Extractor | Filler | None:
            try:
                if names.is_table(info.name):
                    return self._fillers.get(info.name)
                return self._extractors.among_many(info, ignore_answers=request.ignore_answers)
            except NotFound:
                if request.models:
                    raise
                return None  # Its concept or table has just been deleted.

        loaded = list(filter(None, self._each(load, infos or self._promoted(corpus))))
        if not loaded:
            raise FailedPrecondition(
                f"The corpus {names.last(corpus)} has no promoted model. Promote one, or name the concepts.",
                reason="NO_MODEL",
            )
        extractors = [each for each in loaded if isinstance(each, Extractor)]
        return extractors, [each for each in loaded if isinstance(each, Filler)]

    def _promoted(self, corpus: str) -> Iterator[Model]:
        request = ListModelsRequest(parent=corpus, page_size=requests.MAX_PAGE)
        while True:
            page = self._runtime.peers.training.ListModels(request)
            yield from page.models
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def _each(self, look_up: Callable[..., T], items: Iterable[object]) -> list[T]:
        started = [self._lookups.submit(copy_context().run, look_up, item) for item in items]
        return [each.result() for each in started]


def _by_document(by_model: Iterable[Sequence[T]]) -> list[T]:
    return [result for results in zip(*by_model, strict=True) for result in results]


def _unscored(extractor: Extractor, document: _Document, cause: str) -> pb.Prediction:
    summary = pb.Summary(status=pb.STATUS_NOT_FULLY_READ, unread=cause, model=extractor.info.name)
    summary.document_id, summary.case_id, summary.document_count = document.id, document.case_id, 1
    return pb.Prediction(summary=summary)


def _rows(filler: Filler, documents: Sequence[_Document]) -> list[FilledRow]:
    """Returns a row for each document by itself, also where the table's keys name cases."""
    readings = [
        Reading([(each.id, list(map(corpus_client.sentence_of, each.sentences)))], each.unread)
        for each in documents
    ]
    rows = []
    for each, cells in zip(documents, filler.fill(readings), strict=True):
        row = FilledRow(key=filler.key(each.case_id, each.id), model=filler.table.model, cells=cells)
        row.document_id, row.case_id, row.unread = each.id, each.case_id, each.unread
        add_passages(row, {each.id: each.sentences})
        rows.append(row)
    return rows
