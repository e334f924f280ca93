"""This module holds the client's calls that read, merge and delete cases."""

from collections.abc import Iterator
from typing import NamedTuple

from google.longrunning.operations_pb2 import Operation
from google.protobuf.empty_pb2 import Empty

from snowsift import names
from snowsift.client._base import corpus_name, new_id
from snowsift.client._details import Details
from snowsift.errors import NotFound
from snowsift.v1 import corpus_pb2 as pb
from snowsift.v1 import inference_pb2, training_pb2


class CaseResult(NamedTuple):
    """A CaseResult is what one concept's model in use, and its reviewers, say of a case."""

    concept: str
    summary: inference_pb2.Summary | None
    """The summary is None while the concept has no model."""
    passages: list[inference_pb2.Finding]


class Cases(Details):
    def case(self, corpus: str, case_id: str) -> pb.Case:
        """Gets a case. An alias gives the case that it is part of.

        Args:
            corpus: The corpus's id.
            case_id: The case's id, or an alias.

        Returns:
            The case, with its `date`, its `fields`, its `aliases` and its `etag`.

        Raises:
            NotFound: There is no such corpus or case.

        Example:
            >>> client.case("claims", "smith").case_id
            'smith'
        """
        return self._call(self._corpus.GetCase, pb.GetCaseRequest(name=_case(corpus, case_id)))

    def cases(self, corpus: str) -> Iterator[pb.Case]:
        """Lists the cases of a corpus.

        Args:
            corpus: The corpus's id.

        Yields:
            The cases, in order of id.

        Raises:
            NotFound: There is no such corpus.
        """
        request = pb.ListCasesRequest(parent=corpus_name(corpus), page_size=500)
        return self._pages(self._corpus.ListCases, request, "cases")

    def case_results(self, corpus: str, case_id: str, *, passages: int = 3) -> list[CaseResult]:
        """Gets every concept's status for a case, with its best passages.

        Args:
            corpus: The corpus's id.
            case_id: The case's id, or an alias.
            passages: The most passages for a concept that is confirmed or flagged: up to 3. They are those of
                the table of cases, and only the best one while that is catching up.

        Returns:
            Each `concept`'s name, its `summary`, which is None without a model, and its `passages`.

        Raises:
            NotFound: There is no such corpus or case.

        Example:
            >>> results = {each.concept: each for each in client.case_results("claims", "jones")}
            >>> len(results["corpora/claims/concepts/unrecorded"].passages)
            2
        """
        case, results = self.case(corpus, case_id), []
        criteria = inference_pb2.FindingCriteria(documents=pb.DocumentCriteria(case_id=case.case_id))
        for name in (concept.name for concept in self.concepts(corpus)):
            request = inference_pb2.ListSummariesRequest(parent=name, by_case=True, criteria=criteria)
            try:
                summaries = self._call(self._inference.ListSummaries, request).summaries
            except NotFound:
                results.append(CaseResult(name, None, []))
                continue
            for summary in summaries:
                best = [summary.best] if passages and summary.best.occurrence.text else []
                results.append(CaseResult(name, summary, best))
        if passages > 1 and any(result.passages for result in results):
            own = inference_pb2.ListCaseRowsRequest(
                parent=corpus_name(corpus),
                criteria=inference_pb2.CaseRowCriteria(case_id=case.case_id),
                passage_count=passages,
            )
            rows = self._call(self._inference.ListCaseRows, own).rows
            in_table = {cell.concept: cell.passages for row in rows for cell in row.cells}
            for result in results:
                if result.passages and in_table.get(result.concept):
                    result.passages[:] = in_table[result.concept]
        return results

    def merge_cases(
        self,
        corpus: str,
        case_id: str,
        into: str,
        *,
        force: bool = False,
        etag: str = "",
        into_etag: str = "",
    ) -> pb.Case:
        """Makes one case part of another. Its id becomes an alias, which later imports and filters obey.

        Args:
            corpus: The corpus's id.
            case_id: The case that becomes an alias.
            into: The case that stays.
            force: Whether to merge even if their own dates or their fields differ. Those of `into` then hold.
            etag: The etag that the first case had when it was read. Without one, nothing is checked.
            into_etag: The etag of the case that stays, likewise.

        Returns:
            The case that stays.

        Raises:
            NotFound: There is no such corpus or case.
            FailedPrecondition: They differ and `force` is not set, or `case_id` has been merged already.
            Aborted: A case has been changed since its etag was read.
        """
        self.wait(self.start_merge(corpus, case_id, into, force=force, etag=etag, into_etag=into_etag), Empty)
        return self.case(corpus, into)

    def start_merge(
        self,
        corpus: str,
        case_id: str,
        into: str,
        *,
        force: bool = False,
        allow_missing: bool = False,
        etag: str = "",
        into_etag: str = "",
        request_id: str = "",
    ) -> Operation:
        """Stores a merge as `merge_cases` does, and does not wait for the findings to follow.

        Args:
            corpus: The corpus's id.
            case_id: The case that becomes an alias.
            into: The case that stays.
            force: Whether to merge even if their own dates or their fields differ.
            allow_missing: Whether to merge cases that have no document yet, or that are one already.
            etag: The etag that the first case had when it was read. Without one, nothing is checked.
            into_etag: The etag of the case that stays, likewise.
            request_id: An id for this merge. A repeat with the same id is not carried out again.

        Returns:
            The operation, for `wait`.

        Raises:
            NotFound: There is no such corpus or case.
            FailedPrecondition: They differ, `case_id` has been merged already, or one was deleted.
            Aborted: A case has been changed since its etag was read.
        """
        request = pb.MergeCasesRequest(
            name=_case(corpus, case_id),
            into_case_id=into,
            force=force,
            allow_missing=allow_missing,
            etag=etag,
            into_etag=into_etag,
            request_id=request_id,
        )
        return self._call(self._corpus.MergeCases, request)

    def undo_case_merge(self, corpus: str, alias: str, *, etag: str = "") -> None:
        """Makes an alias a case again, with its fields and every document that was ever given its id.

        Args:
            corpus: The corpus's id.
            alias: The id of the case that was merged.
            etag: The etag of the case that it is part of. Without one, nothing is checked.

        Raises:
            NotFound: There is no such corpus or case.
            FailedPrecondition: The id is no alias.
            Aborted: The case has been changed since `etag` was read.
        """
        request = pb.UndoCaseMergeRequest(name=_case(corpus, alias), etag=etag, request_id=new_id())
        self.wait(self._call(self._corpus.UndoCaseMerge, request), Empty)

    def delete_case(
        self, corpus: str, case_id: str, *, force: bool = False, etag: str = ""
    ) -> pb.CaseDeletionReceipt:
        """Deletes a case with its documents, fields and aliases, and waits until no store returns its text.

        Args:
            corpus: The corpus's id.
            case_id: The case's id. An alias stands for the whole case that it is part of.
            force: Whether to go ahead. Without it, the call only says what would go.
            etag: The etag that the case had when it was read. Without one, nothing is checked.

        Returns:
            The receipt. Its `operation` gives it again, through `wait`.

        Raises:
            NotFound: There is no such corpus or case.
            FailedPrecondition: `force` is not set. The message says what would go.
            Aborted: The case has been changed since `etag` was read.
        """
        request = pb.DeleteCaseRequest(
            name=_case(corpus, case_id), force=force, etag=etag, request_id=new_id()
        )
        return self.wait(self._call(self._corpus.DeleteCase, request), pb.CaseDeletionReceipt)

    def case_affected_models(self, receipt: pb.CaseDeletionReceipt) -> list[training_pb2.Model]:
        """Lists the models that had learned from a deleted case.

        Args:
            receipt: The deletion's receipt.

        Returns:
            The models that had learned from the documents which the receipt lists.
        """
        corpus, found = names.corpus_of(receipt.operation), dict[str, training_pb2.Model]()
        for document_id in receipt.document_ids:
            request = training_pb2.ListAffectedModelsRequest(name=names.document(corpus, document_id))
            found |= {
                each.name: each for each in self._pages(self._training.ListAffectedModels, request, "models")
            }
        return list(found.values())


def _case(corpus: str, case_id: str) -> str:
    return names.case(corpus_name(corpus), case_id)
