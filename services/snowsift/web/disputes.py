"""This module finds the open disagreement on a passage, so that no screen shows it as unmarked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice

from snowsift import names
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.corpus_pb2 import Document
from snowsift.v1.snowball_pb2 import VERDICT_NO, VERDICT_YES, Answer, Disagreement
from snowsift.web.context import RequestContext

_MOST = 5000
_MOST_ANSWERS = 500
_DECIDED = (VERDICT_YES, VERDICT_NO)


@dataclass(frozen=True)
class Dispute:
    """A Dispute is an open disagreement, as it bears on one place of its sentence."""

    shown: Occurrence
    answers: Sequence[Answer]
    """These are the answers and the last settlement, oldest first."""

    def is_here(self, answer: Answer) -> bool:
        """Returns whether an answer was given at this place, and not at a copy."""
        given = answer.occurrence
        return (given.document_id, given.index) == (self.shown.document_id, self.shown.index)

    @property
    def own_verdict(self) -> int:
        """Returns the verdict that the visitor gave at this place, if they gave one."""
        own = (each for each in self.answers if each.own and not each.settles and self.is_here(each))
        return next((answer.verdict for answer in own), 0)


class Disputes:
    """Disputes reads a concept's disagreements when a screen first asks about one of its passages."""

    def __init__(self, context: RequestContext) -> None:
        self._context = context
        self._open, self._holding = cache(self._read_open), cache(self._read_holding)

    def at(self, concept: str, shown: Occurrence) -> Dispute | None:
        """Returns the dispute that decides a place. A yes or no for that place alone outweighs a copy's."""
        for answers in self._open(concept).get(shown.sentence_id, ()):
            holding = self._holding(
                concept, shown.sentence_id, shown.document_id, shown.revision, shown.index
            )
            marks = {each.name for each in holding if each.place_only and each.verdict in _DECIDED}
            parties = {answer.name for answer in answers}
            if marks <= parties and any(answer.name in parties for answer in holding):
                return Dispute(shown, answers)
        return None

    def of(self, concept: str, answer: Answer) -> Dispute | None:
        """Returns the dispute that an answer is part of."""
        for answers in self._open(concept).get(answer.occurrence.sentence_id, ()):
            if any(each.name == answer.name for each in answers):
                return Dispute(answer.occurrence, answers)
        return None

    def within(self, concept: str, documents: Sequence[Document]) -> Iterator[Dispute]:
        """Yields the disputes at those places of some documents at which an answer was given."""
        revisions = {each.document_id: each.revision for each in documents}
        given = (each.occurrence for own in self._open(concept).values() for some in own for each in some)
        places = {
            (at.document_id, at.index): at for at in given if revisions.get(at.document_id) == at.revision
        }
        yield from filter(None, (self.at(concept, places[key]) for key in sorted(places)))

    def _read_open(self, concept: str) -> dict[str, list[list[Answer]]]:
        """Returns the answers of each open disagreement, by the id of its sentence."""
        by_sentence: dict[str, list[list[Answer]]] = {}
        if self._context.concept or concept in self._disputed:
            for each in islice(self._context.client.disagreements(concept), _MOST):
                by_sentence.setdefault(each.question.occurrence.sentence_id, []).append(in_order(each))
        return by_sentence

    def _read_holding(
        self, concept: str, sentence_id: str, document_id: str, revision: int, index: int
    ) -> Sequence[Answer]:
        shown = Occurrence(sentence_id=sentence_id, document_id=document_id, revision=revision, index=index)
        client = self._context.client
        return client.answers_page(concept, shown=shown, standing_only=True, size=_MOST_ANSWERS).answers

    @cached_property
    def _disputed(self) -> set[str]:
        concepts = self._context.client.concepts(self._context.corpus)
        return {each.name for each in concepts if each.tally.disputed}


def in_order(disagreement: Disagreement) -> list[Answer]:
    """Returns a disagreement's answers with its settlement, oldest first."""
    settlements = [disagreement.settlement] if disagreement.HasField("settlement") else []
    return sorted([*disagreement.answers, *settlements], key=lambda answer: int(names.last(answer.name)))
