"""The client's calls on concepts and answers."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from snowsift.client._base import Base, corpus_name, many, new_id, runs
from snowsift.common.errors import (
    InvalidArgument,
)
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
        """Changes the fields that are set in `changes`."""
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

    def next_batch(self, concept: str, *, held: Sequence[str] = ()) -> snowball_pb2.Batch:
        """The next `questions`, or `terms` for the rules recipe. Once there are none, `stop` says why.

        To fetch ahead, give the ids of the sentences that are still in hand as `held`.
        """
        request = snowball_pb2.NextBatchRequest(name=self.concept_name(concept), held_sentence_ids=many(held))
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
        note: str = "",
        origin: snowball_pb2.Origin.ValueType = snowball_pb2.ORIGIN_UNSPECIFIED,
        settles: bool = False,
        request_id: str = "",
    ) -> snowball_pb2.Answer:
        """Answers on the occurrence that was shown, or on a sentence by its id. Answer again to change it.

        With `settles`, it decides a disagreement. A call with an earlier one's `request_id` adds nothing.
        """
        request = snowball_pb2.CreateAnswerRequest(
            parent=self.concept_name(concept),
            sentence_id=sentence if isinstance(sentence, str) else sentence.sentence_id,
            shown=None if isinstance(sentence, str) else sentence,
            origin=origin,
            verdict=_verdict(verdict),
            note=note,
            settles=settles,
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
        note: str = "",
        request_id: str = "",
    ) -> snowball_pb2.Answer:
        """Accepts or rejects a term for the `rules` recipe. With `negated`, it counts only when negated."""
        request = snowball_pb2.CreateAnswerRequest(
            parent=self.concept_name(concept),
            term=term,
            verdict=_verdict(verdict),
            negated=negated,
            note=note,
            request_id=request_id or new_id(),
        )
        return self._call(self._snowball.CreateAnswer, request)

    def undo(
        self, concept: str, *, sentence_id: str = "", term: str = "", request_id: str = ""
    ) -> snowball_pb2.Answer:
        """Takes back the caller's last answer: of all, or on one sentence or term."""
        request = snowball_pb2.UndoAnswerRequest(
            parent=self.concept_name(concept),
            sentence_id=sentence_id,
            term=term,
            request_id=request_id or new_id(),
        )
        return self._call(self._snowball.UndoAnswer, request)

    def answers(
        self, concept: str, *, reviewer: str = "", newest_first: bool = False
    ) -> Iterator[snowball_pb2.Answer]:
        request = snowball_pb2.ListAnswersRequest(
            parent=self.concept_name(concept), reviewer=reviewer, newest_first=newest_first, page_size=500
        )
        return self._pages(self._snowball.ListAnswers, request, "answers")

    def answers_page(
        self,
        concept: str,
        *,
        reviewer: str = "",
        sentence_id: str = "",
        standing_only: bool = False,
        newest_first: bool = False,
        size: int = 0,
        token: str = "",
    ) -> snowball_pb2.ListAnswersResponse:
        """With a `sentence_id`, that sentence's history."""
        request = snowball_pb2.ListAnswersRequest(
            parent=self.concept_name(concept),
            reviewer=reviewer,
            sentence_id=sentence_id,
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
            result.unknown.extend(start + at for at in response.unknown)
        return result


def _verdict(verdict: Verdict | bool) -> snowball_pb2.Verdict.ValueType:
    if verdict not in _VERDICTS:
        raise InvalidArgument("The verdict must be yes, no or unsure.", field="verdict")
    return _VERDICTS[verdict]
