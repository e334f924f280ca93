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
    ) -> snowball_pb2.Concept:
        values = snowball_pb2.Concept(
            definition=definition,
            seeds=many(seeds),
            recipe=recipe,
            prior=prior,
            budget=budget,
            aim=snowball_pb2.Aim.Value(f"AIM_{aim.upper()}"),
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

    def next_batch(self, concept: str) -> snowball_pb2.Batch:
        """The next `questions`, or `terms` for the rules recipe. Once there are none, `stop` says why."""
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
        request = snowball_pb2.CreateAnswerRequest(
            parent=self.concept_name(concept),
            sentence_id=sentence if isinstance(sentence, str) else sentence.sentence_id,
            shown=None if isinstance(sentence, str) else sentence,
            origin=origin,
            verdict=_verdict(verdict),
            note=note,
            request_id=new_id(),
        )
        return self._call(self._snowball.CreateAnswer, request)

    def answer_term(
        self, concept: str, term: str, verdict: Verdict | bool, *, negated: bool = False, note: str = ""
    ) -> snowball_pb2.Answer:
        """Accepts or rejects a term for the `rules` recipe. With `negated`, it counts only when negated."""
        request = snowball_pb2.CreateAnswerRequest(
            parent=self.concept_name(concept),
            term=term,
            verdict=_verdict(verdict),
            negated=negated,
            note=note,
            request_id=new_id(),
        )
        return self._call(self._snowball.CreateAnswer, request)

    def undo(self, concept: str) -> snowball_pb2.Answer:
        request = snowball_pb2.UndoAnswerRequest(parent=self.concept_name(concept), request_id=new_id())
        return self._call(self._snowball.UndoAnswer, request)

    def answers(self, concept: str) -> Iterator[snowball_pb2.Answer]:
        request = snowball_pb2.ListAnswersRequest(parent=self.concept_name(concept), page_size=500)
        return self._pages(self._snowball.ListAnswers, request, "answers")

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
