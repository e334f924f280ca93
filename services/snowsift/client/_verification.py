"""This module holds the client's calls that verify and count cases."""

from collections.abc import Iterator, Sequence
from typing import Literal

from snowsift import names
from snowsift.client._answers import Verdict, _verdict
from snowsift.client._base import Base, corpus_name, many, new_id
from snowsift.errors import InvalidArgument
from snowsift.v1 import verification_pb2 as pb
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.inference_pb2 import CaseRowCriteria

Order = Literal["sample", "flagged", "misses", "unsure"]
_ORDERS = {
    "sample": pb.NextCaseRequest.ORDER_UNSPECIFIED,
    "flagged": pb.NextCaseRequest.ORDER_FLAGGED,
    "misses": pb.NextCaseRequest.ORDER_MISSES,
    "unsure": pb.NextCaseRequest.ORDER_UNSURE,
}


class Verification(Base):
    def next_case(
        self,
        concepts: str | Sequence[str],
        *,
        order: Order = "sample",
        case: str = "",
        document_id: str = "",
        new_sample: bool = False,
    ) -> pb.NextCaseResponse:
        """Returns the case to verify next, with its best passages. Reviewers get different ones.

        Args:
            concepts: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has. With several,
                each case is asked about for every one in turn, which gives their combinations a sample.
            order: "sample" draws at random, and alone gives an interval. "flagged" takes the most doubtful
                flagged case, "misses" the likeliest miss, and "unsure" one that was left unsure.
            case: A case to ask about, whether or not it has a verdict.
            document_id: A document without a case to ask about.
            new_sample: Whether to start a new random sample, by the model that is now in use.

        Returns:
            A response whose `question` is unset when no case is left.

        Raises:
            NotFound: There is no such concept or case, or the concept has no model.
        """
        full = [self.concept_name(concept) for concept in many(concepts)]
        if len(corpora := set(map(names.corpus_of, full))) != 1:
            raise InvalidArgument("Name one or more concepts of one corpus.")
        if order not in _ORDERS:
            raise InvalidArgument(f"The order must be one of: {', '.join(_ORDERS)}.")
        request = pb.NextCaseRequest(
            parent=corpora.pop(),
            concept_ids=map(names.last, full),
            order=_ORDERS[order],
            case_id=case,
            document_id=document_id,
            new_sample=new_sample,
        )
        return self._call(self._verification.NextCase, request)

    def verify_case(
        self,
        question: pb.CaseQuestion,
        verdict: Verdict | bool,
        *,
        passages: Sequence[Occurrence] | None = None,
        opened: bool = False,
        request_id: str = "",
    ) -> pb.CaseVerdict:
        """Records whether a case has a concept. Its passages get the same answer, which trains later models.

        Args:
            question: The question, from `next_case`.
            verdict: "yes" if the case has the concept, whatever the model said, "no" or "unsure". True and
                False stand for the first two.
            passages: With a yes, the sentences of the case that show it, and by default none. With a no,
                those that the reviewer saw, and by default all of the question's.
            opened: Whether the reviewer opened the whole case.
            request_id: Any unique string. A repeat with the same one changes nothing.

        Returns:
            The verdict.

        Raises:
            Aborted: The case's documents, its verdict or the concept's definition have changed meanwhile.

        Example:
            >>> question = client.next_case("claims/unrecorded", case="smith").question
            >>> shown = [passage.occurrence for passage in question.passages]
            >>> meant = [each for each in shown if "document" in each.text][:1]
            >>> client.verify_case(question, bool(meant), passages=meant or shown).standing
            True
        """
        if not question.concept:
            raise InvalidArgument("That question is empty, since no case was left to verify.")
        given = pb.CaseVerdict(
            case_id=question.case_id,
            document_id=question.document_id,
            verdict=_verdict(verdict),
            opened=opened,
        )
        if passages is None and verdict in ("no", False):
            passages = [passage.occurrence for passage in question.passages]
        given.passages.extend(passages or ())
        request = pb.CreateCaseVerdictRequest(
            parent=question.concept, case_verdict=given, etag=question.etag, request_id=request_id or new_id()
        )
        return self._call(self._verification.CreateCaseVerdict, request)

    def undo_case_verdict(self, name: str, *, request_id: str = "") -> pb.CaseVerdict:
        """Takes back one of the caller's verdicts on a case, with its answers on passages.

        Args:
            name: The verdict's `name`, or a concept for the caller's last verdict there.
            request_id: Any unique string. A repeat with the same one changes nothing.

        Returns:
            The verdict that was taken back.

        Raises:
            FailedPrecondition: The caller has no such verdict to undo.
        """
        request = pb.UndoCaseVerdictRequest(name=self.concept_name(name), request_id=request_id or new_id())
        return self._call(self._verification.UndoCaseVerdict, request)

    def case_verdicts(self, concept: str, *, standing_only: bool = False) -> Iterator[pb.CaseVerdict]:
        """Lists the verdicts on a concept's cases.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            standing_only: Whether to leave out those that were undone or replaced, or have lapsed.

        Yields:
            Each verdict, oldest first.

        Raises:
            NotFound: There is no such concept.
        """
        request = pb.ListCaseVerdictsRequest(parent=self.concept_name(concept), standing_only=standing_only)
        return self._pages(self._verification.ListCaseVerdicts, request, "case_verdicts")

    def count_cases(
        self,
        corpus: str,
        expressions: str | Sequence[str],
        *,
        criteria: CaseRowCriteria | None = None,
        by: str = "",
        overlaps: bool = False,
    ) -> list[pb.ExpressionCount]:
        """Counts cases, with a 95% interval once some were drawn at random and verified.

        Args:
            corpus: The corpus's id.
            expressions: Concepts' ids, or combinations such as "falls and not (stroke or seizure)".
            criteria: The dates, fields and text that a case must have to be counted.
            by: "year", "month" or the name of a case's field, to count each of its values too.
            overlaps: Whether to add a count for every way in which the expressions can overlap.

        Returns:
            A count for each expression, and then for each overlap.

        Raises:
            NotFound: There is no such concept, or it has no model.
            InvalidArgument: No case has such a field, or the criteria name a status.

        Example:
            >>> (counted,) = client.count_cases("claims", "unrecorded", by="year")
            >>> sum(group.case_count for group in counted.groups) == counted.total.case_count
            True
        """
        request = pb.CountCasesRequest(
            parent=corpus_name(corpus),
            expressions=many(expressions),
            criteria=criteria,
            by=by,
            overlaps=overlaps,
        )
        return list(self._call(self._verification.CountCases, request).counts)
