"""The client's calls that score and list findings."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypedDict, TypeVar, Unpack

from snowsift import names
from snowsift.client._base import Base, Version, corpus_name, many, new_id, or_refusal
from snowsift.documents.containers.notes import TableOptions
from snowsift.documents.containers.sources import Source, unpack
from snowsift.errors import InvalidArgument
from snowsift.runtime.rpc.uploading import upload
from snowsift.v1 import inference_pb2 as pb

F = TypeVar("F", bound=Callable[..., object])


class FindingFilters(TypedDict, total=False):
    """FindingFilters are the keyword arguments that every list of findings or summaries takes.

    Attributes:
        version: The model whose findings to list. By default it is the one in use.
        ignore_answers: Whether to give the model's own view, without the reviewers' corrections.
        criteria: The scores, statuses and document details that a row must have.
        best_first: Whether to sort by score, and not by document.
    """

    version: Version
    ignore_answers: bool
    criteria: pb.FindingCriteria | None
    best_first: bool


_NO_FILTERS = FindingFilters(version=None, ignore_answers=False, criteria=None, best_first=False)


def _naming_filters(method: F) -> F:
    """Makes `help` and `inspect.signature` show each filter by name, in place of `**filters`."""
    signature, types = inspect.signature(method), FindingFilters.__annotations__
    *own, _ = signature.parameters.values()
    filters = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=types[name])
        for name, default in _NO_FILTERS.items()
    ]
    method.__signature__ = signature.replace(parameters=[*own, *filters])  # type: ignore[attr-defined]
    return method


class Findings(Base):
    def predict(
        self, concept: str, texts: Sequence[str], *, version: Version = None, ignore_answers: bool = False
    ) -> list[pb.Prediction]:
        name = self._model(concept, version)
        request = pb.PredictRequest(name=name, texts=many(texts), ignore_answers=ignore_answers)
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
    ) -> pb.Prediction:
        header = pb.PredictFileRequest(
            name=self._model(concept, version),
            document_id=names.checked_document_id(document_id or Path(path).name),
            case_id=case,
            keep_all=keep_all,
            ignore_answers=ignore_answers,
        )

        def predict(stream: Iterator[pb.PredictFileRequest]) -> pb.Prediction:
            responses = list(self._inference.PredictFile(stream))
            findings = [finding for response in responses for finding in response.findings]
            return pb.Prediction(summary=responses[-1].summary, findings=findings)

        return self._connection.attempt(lambda: upload(path, header, predict))

    def predict_all(
        self, concept: str, path: str | Path, options: TableOptions | None = None, *, version: Version = None
    ) -> Iterator[tuple[Source, pb.Prediction | InvalidArgument]]:
        """As `predict_file`, for each document in an archive or a table. A bad one stops no other."""
        name = self.concept_name(concept)

        def predict(source: Source) -> pb.Prediction:
            with source.file() as file:
                return self.predict_file(
                    name, file, document_id=source.document_id, case=source.details.case_id, version=version
                )

        return ((source, or_refusal(predict, source)) for source in unpack(path, options))

    def score_corpus(self, concept: str, *, version: Version = None) -> pb.ScoreCorpusResponse:
        request = pb.ScoreCorpusRequest(name=self._model(concept, version), request_id=new_id())
        return self.wait(self._call(self._inference.ScoreCorpus, request), pb.ScoreCorpusResponse)

    @_naming_filters
    def findings(
        self, concept: str, *, document_id: str = "", **filters: Unpack[FindingFilters]
    ) -> Iterator[pb.Finding]:
        request = pb.ListFindingsRequest(
            **self._filtered(concept, filters), document_id=document_id, page_size=500
        )
        return self._pages(self._inference.ListFindings, request, "findings")

    @_naming_filters
    def findings_page(
        self,
        concept: str,
        *,
        document_id: str = "",
        size: int = 0,
        token: str = "",
        **filters: Unpack[FindingFilters],
    ) -> pb.ListFindingsResponse:
        request = pb.ListFindingsRequest(
            **self._filtered(concept, filters), document_id=document_id, page_size=size, page_token=token
        )
        return self._call(self._inference.ListFindings, request)

    @_naming_filters
    def summaries(
        self, concept: str, *, by_case: bool = False, **filters: Unpack[FindingFilters]
    ) -> Iterator[pb.Summary]:
        request = pb.ListSummariesRequest(**self._filtered(concept, filters), by_case=by_case, page_size=500)
        return self._pages(self._inference.ListSummaries, request, "summaries")

    @_naming_filters
    def summaries_page(
        self,
        concept: str,
        *,
        by_case: bool = False,
        size: int = 0,
        token: str = "",
        **filters: Unpack[FindingFilters],
    ) -> pb.ListSummariesResponse:
        request = pb.ListSummariesRequest(
            **self._filtered(concept, filters), by_case=by_case, page_size=size, page_token=token
        )
        return self._call(self._inference.ListSummaries, request)

    def finding_changes(self, corpus: str, cursor: int = 0, etag: str = "") -> Iterator[pb.FindingChange]:
        """Yields the changes after `cursor`, up to now. Keep the last one's `cursor` and `etag` to go on.

        Where a restore has lost that change, this raises InvalidArgument with the reason STALE_CURSOR.
        Then discard all that you took from the feed, and start again from 0.
        """
        request = pb.ListFindingChangesRequest(
            parent=corpus_name(corpus), cursor=cursor, etag=etag, page_size=500
        )
        while (response := self._call(self._inference.ListFindingChanges, request)).changes:
            yield from response.changes
            request.cursor, request.etag = response.cursor, response.etag

    def _filtered(self, concept: str, filters: FindingFilters) -> dict[str, Any]:
        """Returns the fields of a list request that stand for the filters."""
        if unknown := filters.keys() - _NO_FILTERS.keys():
            raise TypeError(f"There is no filter {min(unknown)!r}.")
        fields: dict[str, Any] = dict(filters)
        return {"parent": self._model(concept, fields.pop("version", None)), **fields}
