"""Keeps the other reviewer's verdicts on the double share from someone who gives second answers."""

from collections.abc import Collection, Sequence

from snowsift.corpus_access.context import Runtime
from snowsift.snowball import concepts, labels
from snowsift.snowball.labels import HIDDEN, AnswerEvent
from snowsift.snowball.orm import Concept
from snowsift.snowball.sharing import Assignments, is_doubled
from snowsift.v1 import snowball_pb2 as pb


def visible_log(runtime: Runtime, concept: Concept, *, show_hidden: bool = False) -> list[AnswerEvent]:
    """Returns the log as the caller may see it. Only one with no part in the review can have all of it."""
    if concept.double_share:
        shares = Assignments(runtime, concept)
        is_whole = show_hidden and not shares.has_part(labels.caller())
        return shares.log if is_whole else BlindView(concept, shares).log
    with runtime.database.read() as session:
        return labels.read_log(session, concept)


def described(runtime: Runtime, concept: Concept) -> pb.Concept:
    return concepts.message(concept, visible_log(runtime, concept))


class BlindView:
    """A concept's answers as the caller may see them. A verdict that they may not see reads `HIDDEN`."""

    def __init__(self, concept: Concept, shares: Assignments) -> None:
        self._concept, self._reviewer = concept, labels.caller()
        live = labels.not_undone(shares.log)
        own = {entry.sentence for entry in live if entry.reviewer == self._reviewer}
        doubled = {id_ for id_ in own & shares.questions.keys() if is_doubled(id_, concept.double_share)}
        waiting = set(shares.seconds) - own
        settled = {entry.sentence for entry in live if entry.settles}
        self.review_log = self._hiding(shares.log, waiting | (doubled - settled))
        """For the figures beside the questions, which must never move with the other reviewer's verdict."""
        self.log = self.review_log if waiting else shares.log
        """For everything else. The verdicts show once no question waits for the caller's second answer."""

    def concept(self) -> pb.Concept:
        """Returns the concept with the tally to show beside the questions."""
        message = concepts.message(self._concept, self.review_log)
        message.tally.disputed = len(labels.labels(self.log).disputed)
        return message

    def _hiding(self, log: Sequence[AnswerEvent], sentences: Collection[str]) -> list[AnswerEvent]:
        return [
            entry._replace(verdict=HIDDEN)
            if entry.verdict and entry.sentence in sentences and entry.reviewer != self._reviewer
            else entry
            for entry in log
        ]
