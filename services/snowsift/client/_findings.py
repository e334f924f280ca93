"""This module holds the client's calls that score and list findings."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypedDict, TypeVar, Unpack

from snowsift.client._base import File, Version, corpus_name, given_file, many, new_id
from snowsift.client._extracting import Extracting
from snowsift.documents.containers.current import current
from snowsift.documents.containers.notes import TableOptions
from snowsift.documents.containers.sources import Source
from snowsift.documents.containers.unpacking import unpack
from snowsift.errors import InvalidArgument
from snowsift.v1 import inference_pb2 as pb

F = TypeVar("F", bound=Callable[..., object])


class FindingFilters(TypedDict, total=False):
    """FindingFilters are the keyword arguments that every list of findings or summaries takes.

    Attributes:
        version: The model whose findings to list. By default it is the one in use.
        ignore_answers: Whether to give the model's own view, without the reviewers' corrections.
        criteria: The scores, statuses, sections and document details that a row must have.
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


class Findings(Extracting):
    def predict(
        self, concept: str, texts: Sequence[str], *, version: Version = None, ignore_answers: bool = False
    ) -> list[pb.Prediction]:
        """Scores short texts, each as a document of its own. It stores nothing.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            texts: Up to 1,000 texts, with 200,000 characters in all.
            version: A version's number, "latest", "promoted" or "previous". By default it is the model in
                use.
            ignore_answers: Whether to give the model's own view, without the reviewers' answers.

        Returns:
            A prediction for each text, with its `findings` and their `summary`.

        Raises:
            NotFound: There is no such concept or model.

        Example:
            >>> [prediction] = client.predict("claims/unrecorded", ["There is no documentation of the dose."])
            >>> prediction.summary.finding_count
            1
        """
        name = self._model(concept, version)
        request = pb.PredictRequest(name=name, texts=many(texts), ignore_answers=ignore_answers)
        return list(self._call(self._inference.Predict, request).predictions)

    def predict_file(
        self,
        concept: str,
        path: File | None = None,
        *,
        text: str | None = None,
        document_id: str = "",
        case: str = "",
        version: Version = None,
        keep_all: bool = False,
        encoding: str = "",
        ignore_answers: bool = False,
    ) -> pb.Prediction:
        """Scores a file, and gives the findings that it would have if it were imported. It stores nothing.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            path: The file or its bytes. It must hold one document, or messages about one patient.
            text: In place of `path`, the content of a text file or a message.
            document_id: The id to give the document in the findings. By default it is a message's own id,
                or else the file's name.
            case: The case to give the document in the findings. By default it is a message's patient.
            version: A version's number, "latest", "promoted" or "previous". By default it is the model in
                use.
            keep_all: Whether to keep headers, footers, page numbers and scraps.
            encoding: The encoding of a text file or a web page that declares none.
            ignore_answers: Whether to give the model's own view, without the reviewers' answers.

        Returns:
            The file's `findings` and their `summary`.

        Raises:
            InvalidArgument: The file cannot be read.
            NotFound: There is no such concept or model.

        Example:
            >>> prediction = client.predict_file("claims/unrecorded", "letter.txt")
            >>> prediction.findings[0].occurrence.text
            'There is no documentation of the pulse in the chart.'
        """
        file, file_id = given_file(path, text, document_id)
        header = pb.PredictFileRequest(
            name=self._model(concept, version),
            document_id=file_id,
            case_id=case,
            keep_all=keep_all,
            encoding=encoding,
            ignore_answers=ignore_answers,
        )
        (prediction,) = self._predict_file(header, file).concepts.values()
        return prediction

    def predict_case(self, files: Sequence[pb.Prediction]) -> pb.Summary:
        """Returns the row of a case, from what `predict_file` gave for each of its files under one model.

        Raises:
            InvalidArgument: There is no file, or they were not all scored by the same model.
        """
        if not files:
            raise InvalidArgument("A case needs at least one file.")
        documents = [pb.Prediction(summary=file.summary, evidence=file.evidence) for file in files]
        request = pb.PredictRequest(name=files[0].summary.model, case_documents=documents)
        return self._call(self._inference.Predict, request).predictions[0].summary

    def predict_all(
        self, concept: str, path: str | Path, options: TableOptions | None = None, *, version: Version = None
    ) -> Iterator[tuple[Source, pb.Prediction | InvalidArgument]]:
        """Scores each document in an archive, a table or a batch of messages, as `predict_file` does.

        What its sender has corrected, replaced or withdrawn within the file is left out.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            path: The archive, the table or the batch.
            options: How to read a table's columns and text.
            version: A version's number, "latest", "promoted" or "previous". By default it is the model in
                use.

        Yields:
            Each document's source with its prediction. A bad document has its error there, and stops no
            other.

        Raises:
            NotFound: There is no such concept or model.
        """
        name = self.concept_name(concept)

        def predict(source: Source) -> pb.Prediction | InvalidArgument:
            try:
                with source.file() as file:
                    return self.predict_file(
                        name,
                        file,
                        document_id=source.document_id,
                        case=source.details.case_id,
                        version=version,
                        encoding=source.encoding,
                    )
            except InvalidArgument as error:
                return error

        return ((source, predict(source)) for source in current(unpack(path, options)))

    def score_corpus(self, concept: str, *, version: Version = None) -> pb.ScoreCorpusResponse:
        """Scores every document of the corpus and stores the scores, which makes the lists of findings quick.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            version: A version's number, "latest", "promoted" or "previous". By default it is the model in
                use.

        Returns:
            The operation's response, once every document is scored.

        Raises:
            NotFound: There is no such concept or model.
        """
        request = pb.ScoreCorpusRequest(name=self._model(concept, version), request_id=new_id())
        return self.wait(self._call(self._inference.ScoreCorpus, request), pb.ScoreCorpusResponse)

    @_naming_filters
    def findings(
        self, concept: str, *, document_id: str = "", **filters: Unpack[FindingFilters]
    ) -> Iterator[pb.Finding]:
        """Lists the sentences of a corpus that a model flags or a reviewer confirmed.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            document_id: The document whose findings to list. By default all are listed.
            **filters: Any of `version`, `ignore_answers`, `criteria` and `best_first`. See `FindingFilters`.

        Yields:
            Each finding, by document and then by place unless `best_first` is set.

        Raises:
            NotFound: There is no such concept or model.

        Example:
            >>> for finding in client.findings("claims/unrecorded", document_id="letter.txt"):
            ...     print(finding.occurrence.page, finding.occurrence.text)
            1 There is no documentation of the pulse in the chart.
        """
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
        """Returns one page of what `findings` lists, with the `total_size` of the list.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            document_id: The document whose findings to list. By default all are listed.
            size: The most rows on the page: 100 by default, and at most 500.
            token: The `next_page_token` of the page before.
            **filters: Any of `version`, `ignore_answers`, `criteria` and `best_first`. See `FindingFilters`.

        Raises:
            NotFound: There is no such concept or model.
        """
        request = pb.ListFindingsRequest(
            **self._filtered(concept, filters), document_id=document_id, page_size=size, page_token=token
        )
        return self._call(self._inference.ListFindings, request)

    @_naming_filters
    def summaries(
        self, concept: str, *, by_case: bool = False, **filters: Unpack[FindingFilters]
    ) -> Iterator[pb.Summary]:
        """Lists a row for every document or case of a corpus, also for those without a finding.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            by_case: Whether a row stands for a case, and not for a document.
            **filters: Any of `version`, `ignore_answers`, `criteria` and `best_first`. See `FindingFilters`.

        Yields:
            Each summary, with its `status` and `probability`, and if it is found its `best` passage.

        Raises:
            NotFound: There is no such concept or model.

        Example:
            >>> rows = client.summaries("claims/unrecorded", by_case=True)
            >>> {row.case_id: row.finding_count for row in rows if row.case_id}
            {'jones': 2, 'smith': 1}
        """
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
        """Returns one page of what `summaries` lists, with the `total_size` of the list.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            by_case: Whether a row stands for a case, and not for a document.
            size: The most rows on the page: 100 by default, and at most 500.
            token: The `next_page_token` of the page before.
            **filters: Any of `version`, `ignore_answers`, `criteria` and `best_first`. See `FindingFilters`.

        Raises:
            NotFound: There is no such concept or model.
        """
        request = pb.ListSummariesRequest(
            **self._filtered(concept, filters), by_case=by_case, page_size=size, page_token=token
        )
        return self._call(self._inference.ListSummaries, request)

    def finding_changes(self, corpus: str, cursor: int = 0, etag: str = "") -> Iterator[pb.FindingChange]:
        """Lists how the findings of a corpus's promoted models have changed, from a cursor up to now.

        Args:
            corpus: The corpus's id.
            cursor: The `cursor` of the last change that the caller has. Zero starts at the beginning.
            etag: The `etag` of that change.

        Yields:
            Each later change, in order. Keep the last one's `cursor` and `etag` to go on.

        Raises:
            InvalidArgument: A restore has lost that change, and the reason is STALE_CURSOR. Discard all that
                you took from the feed, and start again from 0.

        Example:
            >>> *_, last = client.finding_changes("claims")
            >>> list(client.finding_changes("claims", last.cursor, last.etag))
            []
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
