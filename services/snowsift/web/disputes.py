"""This module finds the open disagreement on a passage, so that no screen shows it as unmarked."""

from functools import cached_property
from itertools import islice

from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.snowball_pb2 import Disagreement
from snowsift.web.context import RequestContext

_MOST = 5000


class Disputes:
    """Disputes reads a concept's disagreements when a screen first asks about one of its passages."""

    def __init__(self, context: RequestContext) -> None:
        self._context, self._by_concept = context, dict[str, list[Disagreement]]()

    def at(self, concept: str, shown: Occurrence) -> Disagreement | None:
        if concept not in self._by_concept:
            listed = self._context.client.disagreements(concept) if concept in self._disputed else ()
            self._by_concept[concept] = list(islice(listed, _MOST))
        return next((each for each in self._by_concept[concept] if _covers(each, shown)), None)

    @cached_property
    def _disputed(self) -> set[str]:
        client, own = self._context.client, self._context.concept
        concepts = [client.concept(own)] if own else client.concepts(self._context.corpus)
        return {each.name for each in concepts if each.tally.disputed}


def _covers(dispute: Disagreement, shown: Occurrence) -> bool:
    at = dispute.question.occurrence
    is_local = all(answer.place_only for answer in dispute.answers)
    return at.sentence_id == shown.sentence_id and (
        not is_local or (at.document_id, at.index) == (shown.document_id, shown.index)
    )
