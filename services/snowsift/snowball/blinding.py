"""Keeps the other reviewer's verdicts on the double share from someone who gives second answers."""

from collections.abc import Collection

from snowsift.corpus_access.context import Runtime
from snowsift.snowball import concepts
from snowsift.snowball.answer_log import DISPUTED, HIDDEN, AnswerEvent, AnswerLog, caller, having
from snowsift.snowball.orm import Concept
from snowsift.snowball.sharing import Assignments, is_doubled
from snowsift.v1 import snowball_pb2 as pb


def visible_log(runtime: Runtime, concept: Concept, *, show_hidden: bool = False) -> AnswerLog:
    """Returns the log as the caller may see it. Only one with no part in the review can have all of it."""
    if concept.double_share:
        assignments = Assignments(runtime, concept)
        is_whole = show_hidden and not assignments.has_part(caller())
        return assignments.log if is_whole else BlindView(assignments).log
    with runtime.database.read() as session:
        return AnswerLog.read(session, concept)


def described(runtime: Runtime, concept: Concept) -> pb.Concept:
    return concepts.message(concept, visible_log(runtime, concept))


class BlindView:
    """A BlindView holds a concept's answers as the caller may see them. Any other verdict reads `HIDDEN`."""

    def __init__(self, assignments: Assignments) -> None:
        self._concept, self._reviewer, live = assignments.concept, caller(), assignments.log.live
        own = {event.sentence for event in live if event.reviewer == self._reviewer}
        asked = own & assignments.questions.keys()
        doubled = {id_ for id_ in asked if is_doubled(id_, self._concept.double_share)}
        waiting = set(assignments.needing_second_answer) - own
        self.review_log = self._hiding(assignments.log, waiting | (doubled - assignments.settled))
        """This log gives the figures beside the questions, which must not move with another's verdict."""
        self.log = self.review_log if waiting else assignments.log
        """This log gives all else.

        Its verdicts show once no question waits for the caller's second answer.
        """

    def concept(self) -> pb.Concept:
        """Returns the concept with the tally to show beside the questions."""
        message = concepts.message(self._concept, self.review_log)
        message.tally.disputed = len(having(self.log.labels, DISPUTED))
        return message

    def _hiding(self, log: AnswerLog, sentences: Collection[str]) -> AnswerLog:
        def seen(event: AnswerEvent) -> AnswerEvent:
            is_hidden = event.verdict and event.sentence in sentences and event.reviewer != self._reviewer
            return event._replace(verdict=HIDDEN) if is_hidden else event

        return AnswerLog(map(seen, log.events)) if sentences else log
