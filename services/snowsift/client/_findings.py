"""The client's calls that score and list findings."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from snowsift import names
from snowsift.client._base import Base, Version, corpus_name, many, new_id, or_refusal
from snowsift.documents.containers.notes import TableOptions
from snowsift.documents.containers.sources import Source, unpack
from snowsift.errors import InvalidArgument
from snowsift.runtime.rpc.uploading import upload
from snowsift.v1 import inference_pb2


class Findings(Base):
    def predict(
        self, concept: str, texts: Sequence[str], *, version: Version = None, ignore_answers: bool = False
    ) -> list[inference_pb2.Prediction]:
        name = self._model(concept, version)
        request = inference_pb2.PredictRequest(name=name, texts=many(texts), ignore_answers=ignore_answers)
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

    def predict_all(
        self, concept: str, path: str | Path, options: TableOptions | None = None, *, version: Version = None
    ) -> Iterator[tuple[Source, inference_pb2.Prediction | InvalidArgument]]:
        """As `predict_file`, for each document in an archive or a table. A bad one stops no other."""
        name = self.concept_name(concept)

        def predict(source: Source) -> inference_pb2.Prediction:
            with source.file() as file:
                return self.predict_file(
                    name, file, document_id=source.document_id, case=source.details.case_id, version=version
                )

        return ((source, or_refusal(predict, source)) for source in unpack(path, options))

    def score_corpus(self, concept: str, *, version: Version = None) -> inference_pb2.ScoreCorpusResponse:
        request = inference_pb2.ScoreCorpusRequest(name=self._model(concept, version), request_id=new_id())
        return self.wait(self._call(self._inference.ScoreCorpus, request), inference_pb2.ScoreCorpusResponse)

    def findings(
        self,
        concept: str,
        *,
        document_id: str = "",
        version: Version = None,
        ignore_answers: bool = False,
        criteria: inference_pb2.FindingCriteria | None = None,
        best_first: bool = False,
    ) -> Iterator[inference_pb2.Finding]:
        request = inference_pb2.ListFindingsRequest(
            parent=self._model(concept, version),
            document_id=document_id,
            ignore_answers=ignore_answers,
            criteria=criteria,
            best_first=best_first,
            page_size=500,
        )
        return self._pages(self._inference.ListFindings, request, "findings")

    def findings_page(
        self,
        concept: str,
        *,
        document_id: str = "",
        version: Version = None,
        ignore_answers: bool = False,
        criteria: inference_pb2.FindingCriteria | None = None,
        best_first: bool = False,
        size: int = 0,
        token: str = "",
    ) -> inference_pb2.ListFindingsResponse:
        request = inference_pb2.ListFindingsRequest(
            parent=self._model(concept, version),
            document_id=document_id,
            ignore_answers=ignore_answers,
            criteria=criteria,
            best_first=best_first,
            page_size=size,
            page_token=token,
        )
        return self._call(self._inference.ListFindings, request)

    def summaries(
        self,
        concept: str,
        *,
        by_case: bool = False,
        version: Version = None,
        ignore_answers: bool = False,
        criteria: inference_pb2.FindingCriteria | None = None,
        best_first: bool = False,
    ) -> Iterator[inference_pb2.Summary]:
        request = inference_pb2.ListSummariesRequest(
            parent=self._model(concept, version),
            by_case=by_case,
            ignore_answers=ignore_answers,
            criteria=criteria,
            best_first=best_first,
            page_size=500,
        )
        return self._pages(self._inference.ListSummaries, request, "summaries")

    def summaries_page(
        self,
        concept: str,
        *,
        by_case: bool = False,
        version: Version = None,
        ignore_answers: bool = False,
        criteria: inference_pb2.FindingCriteria | None = None,
        best_first: bool = False,
        size: int = 0,
        token: str = "",
    ) -> inference_pb2.ListSummariesResponse:
        request = inference_pb2.ListSummariesRequest(
            parent=self._model(concept, version),
            by_case=by_case,
            ignore_answers=ignore_answers,
            criteria=criteria,
            best_first=best_first,
            page_size=size,
            page_token=token,
        )
        return self._call(self._inference.ListSummaries, request)

    def finding_changes(
        self, corpus: str, cursor: int = 0, etag: str = ""
    ) -> Iterator[inference_pb2.FindingChange]:
        """Yields the changes after `cursor`, up to now. Keep the last one's `cursor` and `etag` to go on.

        Where a restore has lost that change, this raises InvalidArgument with the reason STALE_CURSOR.
        Then discard all that you took from the feed, and start again from 0.
        """
        request = inference_pb2.ListFindingChangesRequest(
            parent=corpus_name(corpus), cursor=cursor, etag=etag, page_size=500
        )
        while (response := self._call(self._inference.ListFindingChanges, request)).changes:
            yield from response.changes
            request.cursor, request.etag = response.cursor, response.etag
