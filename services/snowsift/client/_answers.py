"""This module holds the client's calls that record and list answers."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack

from snowsift.client._base import Base, many, new_id, runs
from snowsift.errors import InvalidArgument
from snowsift.v1 import snowball_pb2
from snowsift.v1.common_pb2 import Occurrence

Verdict = Literal["yes", "no", "unsure"]
_VERDICTS: Mapping[Verdict | bool, snowball_pb2.Verdict.ValueType] = {
    "yes": snowball_pb2.VERDICT_YES,
    True: snowball_pb2.VERDICT_YES,
    "no": snowball_pb2.VERDICT_NO,
    False: snowball_pb2.VERDICT_NO,
    "unsure": snowball_pb2.VERDICT_UNSURE,
}


class AnswerFilters(TypedDict, total=False):
    reviewer: str
    verdict: Verdict | None
    origins: Sequence[snowball_pb2.Origin.ValueType]
    text: str
    document_id: str
    case_id: str


class Answers(Base):
    def answer(
        self,
        concept: str,
        sentence: Occurrence | str,
        verdict: Verdict | bool,
        *,
        note: str | None = None,
        origin: snowball_pb2.Origin.ValueType = snowball_pb2.ORIGIN_UNSPECIFIED,
        settles: bool = False,
        etag: str = "",
        definition_version: int = 0,
        expect_unanswered: bool = False,
        request_id: str = "",
    ) -> snowball_pb2.Answer:
        """Records the caller's answer on a sentence, in place of their earlier one.

        An answer on a short reply, a field or a heading holds for its place alone, as does one with
        `ORIGIN_FINDING`. So does one under a heading such as "Family history". Any other holds for every copy
        of the sentence that is not under such a heading, and for its near-copies.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            sentence: The occurrence that was shown, or a sentence's id.
            verdict: "yes", "no" or "unsure". True and False stand for the first two.
            note: A note to keep with the answer. None keeps the earlier note, and an empty string clears it.
            origin: How the question came up, such as `question.origin`.
            settles: Whether the answer decides a disagreement between reviewers.
            etag: The etag of the disagreement or the answer that was read.
            definition_version: The version of the definition that the reviewer saw. By default it is the
                present one.
            expect_unanswered: Whether the reviewer was shown no answer of their own here.
            request_id: Any unique string. A repeat with the same one changes nothing.

        Returns:
            The row that was added to the log of answers.

        Raises:
            NotFound: There is no such concept or sentence.
            InvalidArgument: The answer holds for one place, and the sentence's id leaves a choice of several.
            FailedPrecondition: `settles` is set, and the reviewers do not disagree.
            Aborted: The `etag` is no longer current, or `expect_unanswered` is set and the caller has given
                another verdict.

        Example:
            >>> hit = next(client.search("claims", "keeps bees"))
            >>> client.answer("claims/unrecorded", hit.occurrence, "no", note="A hobby.").note
            'A hobby.'
        """
        request = snowball_pb2.CreateAnswerRequest(
            parent=self.concept_name(concept),
            sentence_id=sentence if isinstance(sentence, str) else sentence.sentence_id,
            shown=None if isinstance(sentence, str) else sentence,
            origin=origin,
            verdict=_verdict(verdict),
            note=note or "",
            clear_note=note == "",
            settles=settles,
            etag=etag,
            definition_version=definition_version,
            expect_unanswered=expect_unanswered,
            request_id=request_id or new_id(),
        )
        return self._call(self._snowball.CreateAnswer, request)

    def answer_term(
        self,
        concept: str,
        term: str,
        verdict: Verdict | bool,
        *,
        negated: bool = False,
        note: str | None = None,
        origin: snowball_pb2.Origin.ValueType = snowball_pb2.ORIGIN_UNSPECIFIED,
        definition_version: int = 0,
        request_id: str = "",
    ) -> snowball_pb2.Answer:
        """Accepts or rejects a term for the lexicon of the rules recipe.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            term: A word or a phrase.
            verdict: "yes", "no" or "unsure". True and False stand for the first two.
            negated: Whether the term counts only when it is negated.
            note: A note to keep with the answer. None keeps the earlier note, and an empty string clears it.
            origin: How the question came up, such as `question.origin`.
            definition_version: The version of the definition that the reviewer saw. By default it is the
                present one.
            request_id: Any unique string. A repeat with the same one changes nothing.

        Returns:
            The row that was added to the log of answers.

        Raises:
            NotFound: There is no such concept.
        """
        request = snowball_pb2.CreateAnswerRequest(
            parent=self.concept_name(concept),
            term=term,
            verdict=_verdict(verdict),
            negated=negated,
            note=note or "",
            clear_note=note == "",
            origin=origin,
            definition_version=definition_version,
            request_id=request_id or new_id(),
        )
        return self._call(self._snowball.CreateAnswer, request)

    def undo(
        self,
        concept: str,
        *,
        sentence_id: str = "",
        shown: Occurrence | None = None,
        term: str = "",
        request_id: str = "",
    ) -> snowball_pb2.Answer:
        """Takes back the caller's last answer: the last of all, or the last on one sentence, place or term.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            sentence_id: The sentence whose answer to take back.
            shown: The occurrence whose answer to take back.
            term: The term whose answer to take back.
            request_id: Any unique string. A repeat with the same one changes nothing.

        Returns:
            The row that records the undo. If the answer was a change, `earlier_verdict` is the verdict that
            stands again.

        Raises:
            FailedPrecondition: The caller has no such answer to undo.
        """
        request = snowball_pb2.UndoAnswerRequest(
            parent=self.concept_name(concept),
            sentence_id=shown.sentence_id if shown else sentence_id,
            shown=shown,
            term=term,
            request_id=request_id or new_id(),
        )
        return self._call(self._snowball.UndoAnswer, request)

    def answers(
        self,
        concept: str,
        *,
        newest_first: bool = False,
        sentence_ids: Sequence[str] = (),
        standing_only: bool = False,
        show_hidden: bool = False,
        **filters: Unpack[AnswerFilters],
    ) -> Iterator[snowball_pb2.Answer]:
        """Lists the log of answers.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            newest_first: Whether to list the newest answer first.
            sentence_ids: Up to 500 sentences whose answers to list. By default all are listed.
            standing_only: Whether to leave out the answers that were undone or changed.
            show_hidden: Whether a caller who has no part in the review gets the hidden verdicts too.
            **filters: The rows to keep: by `reviewer`, `verdict`, `origins`, `document_id` or `case_id`, or
                by a `text` that their sentence, term or note holds.

        Yields:
            Each answer. One whose verdict waits for a second, blind answer is marked `hidden`.

        Raises:
            NotFound: There is no such concept.

        Example:
            >>> next(client.answers("claims/unrecorded")).occurrence.text
            'There is no documentation of the pulse in the chart.'
        """
        request = snowball_pb2.ListAnswersRequest(
            parent=self.concept_name(concept),
            newest_first=newest_first,
            sentence_ids=many(sentence_ids),
            standing_only=standing_only,
            show_hidden=show_hidden,
            page_size=500,
            **_fields(filters),
        )
        return self._pages(self._snowball.ListAnswers, request, "answers")

    def answers_page(
        self,
        concept: str,
        *,
        sentence_id: str = "",
        shown: Occurrence | None = None,
        standing_only: bool = False,
        newest_first: bool = False,
        size: int = 0,
        token: str = "",
        **filters: Unpack[AnswerFilters],
    ) -> snowball_pb2.ListAnswersResponse:
        """Returns one page of the log of answers, with the `total_size` of the list.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            sentence_id: The sentence whose history to list.
            shown: The occurrence whose history to list. Answers that hold for other places alone are left
                out.
            standing_only: Whether to leave out the answers that were undone or changed.
            newest_first: Whether to list the newest answer first.
            size: The most rows on the page: 100 by default, and at most 500.
            token: The `next_page_token` or the `previous_page_token` of another page.
            **filters: The rows to keep: by `reviewer`, `verdict`, `origins`, `document_id` or `case_id`, or
                by a `text` that their sentence, term or note holds.

        Raises:
            NotFound: There is no such concept.
        """
        request = snowball_pb2.ListAnswersRequest(
            parent=self.concept_name(concept),
            sentence_id=shown.sentence_id if shown else sentence_id,
            shown=shown,
            standing_only=standing_only,
            newest_first=newest_first,
            page_size=size,
            page_token=token,
            **_fields(filters),
        )
        return self._call(self._snowball.ListAnswers, request)

    def disagreements(
        self, concept: str, *, show_settled: bool = False
    ) -> Iterator[snowball_pb2.Disagreement]:
        """Lists the sentences that one reviewer answered yes and another no.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            show_settled: Whether to list the settled ones too.

        Yields:
            Each disagreement, with its answers and the `etag` to settle it with.

        Raises:
            NotFound: There is no such concept.
        """
        request = snowball_pb2.ListDisagreementsRequest(
            parent=self.concept_name(concept), show_settled=show_settled
        )
        return self._pages(self._snowball.ListDisagreements, request, "disagreements")

    def import_answers(
        self, concept: str, answers: Sequence[snowball_pb2.ImportedAnswer]
    ) -> snowball_pb2.ImportAnswersResponse:
        """Records answers that were given elsewhere.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.
            answers: Each reviewer's last answer on each sentence. If no earlier ones are among them,
                importing again changes nothing.

        Returns:
            The `added_count`, and the positions in `answers` of those that are `unknown` to the corpus,
            `unplaced` in it, or stored `without_note`.

        Raises:
            NotFound: There is no such concept.
        """
        name, result = self.concept_name(concept), snowball_pb2.ImportAnswersResponse()
        for start, some in runs(answers):
            request = snowball_pb2.ImportAnswersRequest(parent=name, answers=some)
            response = self._call(self._snowball.ImportAnswers, request)
            result.added_count += response.added_count
            for field in ("unknown", "unplaced", "without_note"):
                getattr(result, field).extend(start + at for at in getattr(response, field))
        return result


def _fields(filters: AnswerFilters) -> dict[str, Any]:
    verdict = filters.get("verdict")
    return {**filters, "verdict": None if verdict is None else _verdict(verdict)}


def _verdict(verdict: Verdict | bool) -> snowball_pb2.Verdict.ValueType:
    if verdict not in _VERDICTS:
        raise InvalidArgument("The verdict must be yes, no or unsure.", field="verdict")
    return _VERDICTS[verdict]
