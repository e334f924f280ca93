"""A typed client for Snowsift's gRPC services.

    with Client() as client:
        client.import_file("claims", "letter.pdf")
        for hit in client.search("claims", "no documentation"):
            print(hit.occurrence.page, hit.occurrence.text)

A corpus is named by its id. A concept is named by `CORPUS/CONCEPT`, or by its id where that is unique. Full
resource names work for both. Failures raise a subclass of `SnowsiftError`.
"""

import os
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self, TypeVar

from google.longrunning.operations_pb2 import CancelOperationRequest, ListOperationsRequest, Operation
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import Message

from snowsift.common import names
from snowsift.common.errors import (
    AlreadyExists,
    Cancelled,
    DeadlineExceeded,
    FailedPrecondition,
    InvalidArgument,
    NotFound,
    SnowsiftError,
    Unavailable,
)
from snowsift.common.runtime import reading
from snowsift.common.runtime.connection import Companion, Connection, Locate, Progress
from snowsift.common.runtime.home import Endpoint
from snowsift.common.runtime.uploading import upload
from snowsift.v1 import corpus_pb2, inference_pb2, intake_pb2, search_pb2, snowball_pb2, training_pb2
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.corpus_pb2_grpc import CorpusServiceStub
from snowsift.v1.inference_pb2_grpc import InferenceServiceStub
from snowsift.v1.intake_pb2_grpc import IntakeServiceStub
from snowsift.v1.ocr_pb2 import ReadFileRequest
from snowsift.v1.ocr_pb2_grpc import OcrServiceStub
from snowsift.v1.search_pb2_grpc import SearchServiceStub
from snowsift.v1.segmentation_pb2 import SegmentResponse
from snowsift.v1.segmentation_pb2_grpc import SegmentationServiceStub
from snowsift.v1.snowball_pb2_grpc import SnowballServiceStub
from snowsift.v1.training_pb2_grpc import TrainingServiceStub

__all__ = [
    "AlreadyExists",
    "Cancelled",
    "Client",
    "DeadlineExceeded",
    "FailedPrecondition",
    "InvalidArgument",
    "NotFound",
    "SnowsiftError",
    "Unavailable",
]

M = TypeVar("M", bound=Message)
Verdict = Literal["yes", "no", "unsure"]
Version = int | Literal["latest", "promoted"] | None
"""None means the promoted model, or the latest while none is promoted."""


class Client:
    def __init__(
        self,
        address: str | Locate | None = None,
        *,
        home: str | Path | None = None,
        token: str | None = None,
        user: str = "",
        timeout: float = 600,
        patience: float = 5,
        progress: Progress | None = None,
    ) -> None:
        """Connects to `address`, else to SNOWSIFT_SERVER, else embedded to `home` or SNOWSIFT_HOME.

        Writes are recorded under `user`, by default the system's. A call ends within `timeout` seconds,
        and is repeated for `patience` seconds while a part is down. `progress` hears of each operation
        that is waited for.
        """
        self._companion = Companion(Path(home) if home else None)
        address = address or (None if home else os.environ.get("SNOWSIFT_SERVER"))
        fixed = Endpoint(str(address), token or os.environ.get("SNOWSIFT_TOKEN", ""))
        locate = address if callable(address) else (lambda: fixed) if address else self._companion.locate
        self._connection = Connection(
            locate, user=user, timeout=timeout, patience=patience, progress=progress
        )
        self._call, self._pages = self._connection.call, self._connection.pages
        channel = self._connection.channel.grpc
        self._ocr, self._segmentation = OcrServiceStub(channel), SegmentationServiceStub(channel)
        self._corpus, self._intake = CorpusServiceStub(channel), IntakeServiceStub(channel)
        self._search, self._snowball = SearchServiceStub(channel), SnowballServiceStub(channel)
        self._training, self._inference = TrainingServiceStub(channel), InferenceServiceStub(channel)

    def close(self) -> None:
        self._connection.channel.close()
        self._companion.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def create_corpus(self, corpus: str, *, exist_ok: bool = True) -> str:
        """Returns the corpus's name."""
        request = corpus_pb2.CreateCorpusRequest(
            corpus_id=corpus.removeprefix("corpora/"), request_id=_new_id()
        )
        with suppress(*[AlreadyExists] if exist_ok else []):
            self._call(self._corpus.CreateCorpus, request)
        return _corpus(corpus)

    def corpora(self) -> Iterator[corpus_pb2.Corpus]:
        return self._pages(self._corpus.ListCorpora, corpus_pb2.ListCorporaRequest(), "corpora")

    def start_import(
        self,
        corpus: str,
        path: str | Path,
        *,
        document_id: str = "",
        details: corpus_pb2.DocumentDetails | None = None,
        revision: int = 0,
        keep_all: bool = False,
    ) -> Operation:
        """Uploads a file to a corpus that exists. The id is the file's name unless one is given."""
        header = corpus_pb2.ImportDocumentRequest(
            parent=_corpus(corpus),
            document_id=names.checked_document_id(document_id or Path(path).name),
            details=details,
            sender_revision=revision,
            keep_all=keep_all,
            request_id=_new_id(),
        )
        return self._connection.attempt(lambda: upload(path, header, self._corpus.ImportDocument))

    def import_file(
        self, corpus: str, path: str | Path, *, document_id: str = "", case: str = ""
    ) -> corpus_pb2.ImportDocumentResponse:
        """Makes the corpus if need be, imports one file, and waits. `start_import` has more choices."""
        details = corpus_pb2.DocumentDetails(case_id=case)
        operation = self.start_import(
            self.create_corpus(corpus), path, document_id=document_id, details=details
        )
        return self.wait(operation, corpus_pb2.ImportDocumentResponse)

    def retry_document(self, corpus: str, document_id: str) -> corpus_pb2.ImportDocumentResponse:
        request = corpus_pb2.RetryDocumentRequest(name=_document(corpus, document_id), request_id=_new_id())
        return self.wait(self._call(self._corpus.RetryDocument, request), corpus_pb2.ImportDocumentResponse)

    def documents(self, corpus: str) -> Iterator[corpus_pb2.Document]:
        request = corpus_pb2.ListDocumentsRequest(parent=_corpus(corpus), page_size=500)
        return self._pages(self._corpus.ListDocuments, request, "documents")

    def read_document(self, corpus: str, document_id: str) -> SegmentResponse:
        """The cleaned text, the sentences, and every paragraph, the dropped ones too."""
        request = corpus_pb2.ReadDocumentRequest(name=_document(corpus, document_id))
        return self._connection.attempt(lambda: reading.joined(self._corpus.ReadDocument(request)))

    def read_file(
        self, path: str | Path, *, keep_all: bool = False
    ) -> tuple[SegmentResponse, list[corpus_pb2.PageProblem]]:
        """What an import would make of a file, and the pages that it could not read well. Stores nothing."""

        def read(stream: Iterator[ReadFileRequest]) -> tuple[SegmentResponse, list[corpus_pb2.PageProblem]]:
            pages = [response.page for response in self._ocr.ReadFile(stream)]
            return reading.segment(self._segmentation, pages, keep_all), reading.problems(pages)

        return self._connection.attempt(lambda: upload(path, ReadFileRequest(), read))

    def delete_document(self, corpus: str, document_id: str) -> None:
        request = corpus_pb2.DeleteDocumentRequest(name=_document(corpus, document_id), request_id=_new_id())
        self.wait(self._call(self._corpus.DeleteDocument, request), Empty)

    def receipt(self, corpus: str, document_id: str, revision: int = 0) -> intake_pb2.Receipt:
        request = intake_pb2.GetReceiptRequest(name=_document(corpus, document_id), sender_revision=revision)
        return self._call(self._intake.GetReceipt, request)

    def parked_messages(self, corpus: str = "-") -> Iterator[intake_pb2.ParkedMessage]:
        request = intake_pb2.ListParkedMessagesRequest(parent=_corpus(corpus))
        return self._pages(self._intake.ListParkedMessages, request, "messages")

    def search(self, corpus: str, phrase: str, *, affirmed_only: bool = False) -> Iterator[search_pb2.Hit]:
        request = search_pb2.SearchRequest(parent=_corpus(corpus), phrase=phrase, affirmed_only=affirmed_only)
        return self._pages(self._search.Search, request, "hits")

    def rebuild_index(self, corpus: str) -> None:
        request = search_pb2.RebuildIndexRequest(parent=_corpus(corpus), request_id=_new_id())
        self.wait(self._call(self._search.RebuildIndex, request), Empty)

    def create_concept(
        self,
        corpus: str,
        concept: str,
        definition: str,
        seeds: Sequence[str],
        *,
        recipe: str = "",
        prior: float | None = None,
        budget: int = 0,
    ) -> snowball_pb2.Concept:
        values = snowball_pb2.Concept(
            definition=definition, seeds=_many(seeds), recipe=recipe, prior=prior, budget=budget
        )
        request = snowball_pb2.CreateConceptRequest(
            parent=_corpus(corpus), concept_id=concept, concept=values, request_id=_new_id()
        )
        return self._call(self._snowball.CreateConcept, request)

    def update_concept(self, concept: str, changes: snowball_pb2.Concept) -> snowball_pb2.Concept:
        """Changes the fields that are set in `changes`."""
        request = snowball_pb2.UpdateConceptRequest(concept=changes, request_id=_new_id())
        request.concept.name = self.concept_name(concept)
        return self._call(self._snowball.UpdateConcept, request)

    def concept(self, concept: str) -> snowball_pb2.Concept:
        return self._call(
            self._snowball.GetConcept, snowball_pb2.GetConceptRequest(name=self.concept_name(concept))
        )

    def concepts(self, corpus: str = "") -> Iterator[snowball_pb2.Concept]:
        """Those of one corpus, or of all."""
        for name in [_corpus(corpus)] if corpus else [each.name for each in self.corpora()]:
            yield from self._pages(
                self._snowball.ListConcepts, snowball_pb2.ListConceptsRequest(parent=name), "concepts"
            )

    def concept_name(self, concept: str) -> str:
        """The full resource name. Using it saves looking a bare id up on every call."""
        if "/" in concept:
            return concept if concept.count("/") > 1 else "corpora/" + concept.replace("/", "/concepts/")
        found = [each.name for each in self.concepts() if names.last(each.name) == concept]
        if len(found) > 1:
            choices = ", ".join(f"{names.last(names.corpus_of(name))}/{concept}" for name in found)
            raise InvalidArgument(f"Several corpora have a concept {concept}. Name one of: {choices}.")
        if not found:
            raise NotFound(f"There is no concept {concept}.")
        return found[0]

    def next_batch(self, concept: str) -> snowball_pb2.Batch:
        """The questions to answer next. There are none once the review has ended, and `stop` says why."""
        return self._call(
            self._snowball.NextBatch, snowball_pb2.NextBatchRequest(name=self.concept_name(concept))
        )

    def answer(
        self,
        concept: str,
        sentence: Occurrence | str,
        verdict: Verdict | bool,
        *,
        note: str = "",
        origin: snowball_pb2.Origin.ValueType = snowball_pb2.ORIGIN_UNSPECIFIED,
    ) -> snowball_pb2.Answer:
        """Answers on the occurrence that was shown, or on a sentence by its id."""
        if verdict not in _VERDICTS:
            raise InvalidArgument("The verdict must be yes, no or unsure.", field="verdict")
        request = snowball_pb2.CreateAnswerRequest(
            parent=self.concept_name(concept),
            sentence_id=sentence if isinstance(sentence, str) else sentence.sentence_id,
            shown=None if isinstance(sentence, str) else sentence,
            origin=origin,
            verdict=_VERDICTS[verdict],
            note=note,
            request_id=_new_id(),
        )
        return self._call(self._snowball.CreateAnswer, request)

    def undo(self, concept: str) -> snowball_pb2.Answer:
        request = snowball_pb2.UndoAnswerRequest(parent=self.concept_name(concept), request_id=_new_id())
        return self._call(self._snowball.UndoAnswer, request)

    def answers(self, concept: str) -> Iterator[snowball_pb2.Answer]:
        request = snowball_pb2.ListAnswersRequest(parent=self.concept_name(concept), page_size=500)
        return self._pages(self._snowball.ListAnswers, request, "answers")

    def start_training(self, concept: str, *, recipe: str = "", trials: int = 0) -> Operation:
        request = training_pb2.TrainModelRequest(
            parent=self.concept_name(concept), recipe=recipe, trials=trials, request_id=_new_id()
        )
        return self._call(self._training.TrainModel, request)

    def train(self, concept: str, *, recipe: str = "", trials: int = 0) -> training_pb2.Model:
        return self.wait(self.start_training(concept, recipe=recipe, trials=trials), training_pb2.Model)

    def model(self, concept: str, version: Version = None) -> training_pb2.Model:
        return self._call(
            self._training.GetModel, training_pb2.GetModelRequest(name=self._model(concept, version))
        )

    def models(self, concept: str) -> Iterator[training_pb2.Model]:
        request = training_pb2.ListModelsRequest(parent=self.concept_name(concept))
        return self._pages(self._training.ListModels, request, "models")

    def promote(self, concept: str, version: Version = "latest") -> training_pb2.Model:
        request = training_pb2.PromoteModelRequest(name=self._model(concept, version), request_id=_new_id())
        return self.wait(self._call(self._training.PromoteModel, request), training_pb2.Model)

    def export_model(self, concept: str, version: Version = None) -> bytes:
        request = training_pb2.ExportModelRequest(name=self._model(concept, version))
        return self._connection.attempt(
            lambda: b"".join(each.chunk for each in self._training.ExportModel(request))
        )

    def predict(
        self, concept: str, texts: Sequence[str], *, version: Version = None, ignore_answers: bool = False
    ) -> list[inference_pb2.Prediction]:
        name = self._model(concept, version)
        request = inference_pb2.PredictRequest(name=name, texts=_many(texts), ignore_answers=ignore_answers)
        return list(self._call(self._inference.Predict, request).predictions)

    def predict_file(
        self,
        concept: str,
        path: str | Path,
        *,
        document_id: str = "",
        case: str = "",
        version: Version = None,
        keep_all: bool = False,
        ignore_answers: bool = False,
    ) -> inference_pb2.Prediction:
        header = inference_pb2.PredictFileRequest(
            name=self._model(concept, version),
            document_id=names.checked_document_id(document_id or Path(path).name),
            case_id=case,
            keep_all=keep_all,
            ignore_answers=ignore_answers,
        )

        def predict(stream: Iterator[inference_pb2.PredictFileRequest]) -> inference_pb2.Prediction:
            responses = list(self._inference.PredictFile(stream))
            findings = [finding for response in responses for finding in response.findings]
            return inference_pb2.Prediction(summary=responses[-1].summary, findings=findings)

        return self._connection.attempt(lambda: upload(path, header, predict))

    def score_corpus(self, concept: str, *, version: Version = None) -> inference_pb2.ScoreCorpusResponse:
        request = inference_pb2.ScoreCorpusRequest(name=self._model(concept, version), request_id=_new_id())
        return self.wait(self._call(self._inference.ScoreCorpus, request), inference_pb2.ScoreCorpusResponse)

    def findings(
        self, concept: str, *, version: Version = None, ignore_answers: bool = False
    ) -> Iterator[inference_pb2.Finding]:
        name = self._model(concept, version)
        request = inference_pb2.ListFindingsRequest(parent=name, page_size=500, ignore_answers=ignore_answers)
        return self._pages(self._inference.ListFindings, request, "findings")

    def summaries(
        self, concept: str, *, by_case: bool = False, version: Version = None, ignore_answers: bool = False
    ) -> Iterator[inference_pb2.Summary]:
        request = inference_pb2.ListSummariesRequest(
            parent=self._model(concept, version),
            page_size=500,
            by_case=by_case,
            ignore_answers=ignore_answers,
        )
        return self._pages(self._inference.ListSummaries, request, "summaries")

    def finding_changes(self, corpus: str, cursor: int = 0) -> Iterator[inference_pb2.FindingChange]:
        """The changes after `cursor`, up to now. Keep the last one's `cursor` for the next call."""
        request = inference_pb2.ListFindingChangesRequest(
            parent=_corpus(corpus), cursor=cursor, page_size=500
        )
        while (response := self._call(self._inference.ListFindingChanges, request)).changes:
            yield from response.changes
            request.cursor = response.cursor

    def operations(self, corpus: str, *, running: bool = False) -> Iterator[Operation]:
        """Newest first."""
        request = ListOperationsRequest(name=_corpus(corpus), filter="done=false" if running else "")
        return self._pages(self._connection.operations.ListOperations, request, "operations")

    def poll(self, operation: Operation | str, seconds: float = 0) -> Operation:
        """The operation as it stands, once it is done or `seconds` have passed."""
        return self._connection.poll(_operation(operation), seconds)

    def wait(self, operation: Operation | str, result: type[M]) -> M:
        """The operation's result, or its error raised."""
        return result.FromString(self._connection.wait(_operation(operation)).response.value)

    def cancel(self, operation: Operation | str) -> None:
        self._call(
            self._connection.operations.CancelOperation, CancelOperationRequest(name=_operation(operation))
        )

    def _model(self, concept: str, version: Version) -> str:
        return self.concept_name(concept) + ("" if version is None else f"/models/{version}")


_VERDICTS: Mapping[Verdict | bool, snowball_pb2.Verdict.ValueType] = {
    "yes": snowball_pb2.VERDICT_YES,
    True: snowball_pb2.VERDICT_YES,
    "no": snowball_pb2.VERDICT_NO,
    False: snowball_pb2.VERDICT_NO,
    "unsure": snowball_pb2.VERDICT_UNSURE,
}


def _corpus(corpus: str) -> str:
    return "corpora/" + corpus.removeprefix("corpora/")


def _document(corpus: str, document_id: str) -> str:
    return names.document(_corpus(corpus), document_id)


def _operation(operation: Operation | str) -> str:
    return operation if isinstance(operation, str) else str(operation.name)


def _many(texts: Sequence[str]) -> Sequence[str]:
    """A lone string is one text, and not a text for each letter."""
    return [texts] if isinstance(texts, str) else texts


def _new_id() -> str:
    return uuid.uuid4().hex
