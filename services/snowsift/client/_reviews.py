"""The client's calls on concepts and answers."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from snowsift.client._base import Base, corpus_name, many, new_id, runs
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


class Reviews(Base):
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
        aim: Literal["sentences", "documents", "cases"] = "sentences",
        double_share: float | None = None,
    ) -> snowball_pb2.Concept:
        values = snowball_pb2.Concept(
            definition=definition,
            seeds=many(seeds),
            recipe=recipe,
            prior=prior,
            budget=budget,
            aim=snowball_pb2.Aim.Value(f"AIM_{aim.upper()}"),
            double_share=double_share,
        )
        request = snowball_pb2.CreateConceptRequest(
            parent=corpus_name(corpus), concept_id=concept, concept=values, request_id=new_id()
        )
        return self._call(self._snowball.CreateConcept, request)

    def update_concept(self, concept: str, changes: snowball_pb2.Concept) -> snowball_pb2.Concept:
        """Changes the fields that are set in `changes`.

        Give it the `etag` that was read, and it raises `Aborted` if someone has changed the settings since.
        """
        request = snowball_pb2.UpdateConceptRequest(concept=changes, request_id=new_id())
        request.concept.name = self.concept_name(concept)
        return self._call(self._snowball.UpdateConcept, request)

    def concept(self, concept: str) -> snowball_pb2.Concept:
        return self._call(
            self._snowball.GetConcept, snowball_pb2.GetConceptRequest(name=self.concept_name(concept))
        )

    def suggest_seeds(
        self, corpus: str, seeds: Sequence[str], *, definition: str = "", most: int = 0
    ) -> snowball_pb2.SuggestSeedsResponse:
        """The hits of each seed, and other phrases of the corpus to add."""
        request = snowball_pb2.SuggestSeedsRequest(
            parent=corpus_name(corpus), seeds=many(seeds), definition=definition, max_suggestions=most
        )
        return self._call(self._snowball.SuggestSeeds, request)

    def next_batch(
        self, concept: str, *, held: Sequence[str] = (), recheck: bool = False
    ) -> snowball_pb2.Batch:
        """The next `questions`, or `terms` for the rules recipe. Once there are none, `stop` says why.

        To fetch ahead, give the ids of the sentences that are still in hand as `held`. With `recheck`, it
        asks again what was answered only under an earlier definition.
        """
        request = snowball_pb2.NextBatchRequest(
            name=self.concept_name(concept), held_sentence_ids=many(held), recheck=recheck
        )
        return self._call(self._snowball.NextBatch, request)

    def review_progress(self, concept: str) -> snowball_pb2.ReviewProgress:
        request = snowball_pb2.GetReviewProgressRequest(name=self.concept_name(concept))
        return self._call(self._snowball.GetReviewProgress, request)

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
        """Answers on the occurrence that was shown, or on a sentence by its id. Answer again to change it.

        An answer on a short reply, a field or a heading holds for its place alone, as does one with
        `ORIGIN_FINDING`. A change keeps the earlier note unless `note` is given. With `settles`, it decides a
        disagreement, whose `etag` guards against a later change. `definition_version` is the one that the
        reviewer saw. A call with an earlier one's `request_id` adds nothing.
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
        """Accepts or rejects a term for the `rules` recipe. With `negated`, it counts only when negated."""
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
        """Takes back the caller's last answer: of all, or on one sentence, occurrence or term.

        Where that answer was a change, the reply's `earlier_verdict` is the one that stands again.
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
        reviewer: str = "",
        newest_first: bool = False,
        sentence_ids: Sequence[str] = (),
        standing_only: bool = False,
        show_hidden: bool = False,
    ) -> Iterator[snowball_pb2.Answer]:
        """Yields the log of answers. A verdict that waits for a second answer is `hidden`.

        With `show_hidden`, a caller who has no part in the review gets those too.
        """
        request = snowball_pb2.ListAnswersRequest(
            parent=self.concept_name(concept),
            reviewer=reviewer,
            newest_first=newest_first,
            sentence_ids=many(sentence_ids),
            standing_only=standing_only,
            show_hidden=show_hidden,
            page_size=500,
        )
        return self._pages(self._snowball.ListAnswers, request, "answers")

    def answers_page(
        self,
        concept: str,
        *,
        reviewer: str = "",
        sentence_id: str = "",
        shown: Occurrence | None = None,
        standing_only: bool = False,
        newest_first: bool = False,
        size: int = 0,
        token: str = "",
    ) -> snowball_pb2.ListAnswersResponse:
        """Returns a page of the log: with a `sentence_id` its history, and with `shown` that of one place."""
        request = snowball_pb2.ListAnswersRequest(
            parent=self.concept_name(concept),
            reviewer=reviewer,
            sentence_id=shown.sentence_id if shown else sentence_id,
            shown=shown,
            standing_only=standing_only,
            newest_first=newest_first,
            page_size=size,
            page_token=token,
        )
        return self._call(self._snowball.ListAnswers, request)

    def disagreements(
        self, concept: str, *, show_settled: bool = False
    ) -> Iterator[snowball_pb2.Disagreement]:
        request = snowball_pb2.ListDisagreementsRequest(
            parent=self.concept_name(concept), show_settled=show_settled
        )
        return self._pages(self._snowball.ListDisagreements, request, "disagreements")

    def import_answers(
        self, concept: str, answers: Sequence[snowball_pb2.ImportedAnswer]
    ) -> snowball_pb2.ImportAnswersResponse:
        """Give each reviewer's last answer on a sentence alone, and importing again changes nothing."""
        name, result = self.concept_name(concept), snowball_pb2.ImportAnswersResponse()
        for start, some in runs(answers):
            request = snowball_pb2.ImportAnswersRequest(parent=name, answers=some)
            response = self._call(self._snowball.ImportAnswers, request)
            result.added_count += response.added_count
            for field in ("unknown", "unplaced", "without_note"):
                getattr(result, field).extend(start + at for at in getattr(response, field))
        return result


def _verdict(verdict: Verdict | bool) -> snowball_pb2.Verdict.ValueType:
    if verdict not in _VERDICTS:
        raise InvalidArgument("The verdict must be yes, no or unsure.", field="verdict")
    return _VERDICTS[verdict]
