"""Decides who answers which question. A claim keeps a sentence from other reviewers until it lapses."""

import time
from collections import defaultdict
from collections.abc import Collection, Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.runtime.access import users
from snowsift.runtime.storage.database import batched, insert_missing
from snowsift.snowball.answer_log import AnswerLog
from snowsift.snowball.orm import Batch, Claim, Concept, Question
from snowsift.snowball.reach import Reach

# After this long without a call, a reviewer's questions go to whoever runs out of their own.
HOLD_SECONDS = 3600


def is_doubled(sentence_id: str, share: float | None) -> bool:
    """Tells whether a sentence is to have two answers.

    The id is a hash, so this is a fair draw that owes nothing to the first answer.
    """
    return int(sentence_id[-8:], 16) < (share or 0) * 16**8


class Assignments:
    """Assignments holds a concept's questions, answers and claims.

    Reviewers go by the keys of their names.
    """

    def __init__(self, runtime: Runtime, concept: Concept) -> None:
        self.concept = concept
        with runtime.database.read() as session:
            self.log = AnswerLog.read(session, concept)
            query = sa.select(Question, Batch).join(Batch).where(Batch.concept_id == concept.id)
            rows = session.execute(query.order_by(Batch.id, Question.rank)).all()
            claims = session.scalars(sa.select(Claim).filter_by(concept_id=concept.id)).all()
        self.questions = {question.sentence_id: question for question, _ in rows}
        self.batches = {question.sentence_id: batch for question, batch in rows}
        self.settled = {event.sentence for event in self.log.live if event.settles}
        self._answers: dict[str, set[str]] = {}
        for event in self.log.live:
            if not event.settles:
                self._answers.setdefault(event.sentence, set()).add(event.reviewer)
        self._spellings: dict[str, set[str]] = defaultdict(set)
        for claim in claims:
            self._spellings[users.key(claim.reviewer)].add(claim.reviewer)
        wanting = [id_ for id_ in self.questions if self._wants_answer(id_)]
        located = corpus_client.locate(runtime.peers, concept.corpus, wanting)
        reach = Reach(runtime, concept.corpus, self.log, wanting)
        in_use = [id_ for id_ in wanting if id_ in located and located[id_].in_use]
        in_use = [id_ for id_ in in_use if id_ not in reach.excluded]
        self.unanswered = [id_ for id_ in in_use if id_ not in self._answers and id_ not in reach.inherited]
        """No answer reaches these questions, which are in the order in which they were picked."""
        self.needing_second_answer = [id_ for id_ in in_use if id_ in self._answers]
        """These questions have one answer, and are to have two."""
        since = time.time() - HOLD_SECONDS
        self._present = {users.key(claim.reviewer) for claim in claims if claim.time > since}
        self._present |= {
            event.reviewer for event in self.log.events if event.time > since and not event.importer
        }
        self._holders: dict[str, set[str]] = defaultdict(set)
        for claim in claims:
            # A claim outlasts its answer, so that an undo brings the question back to the same reviewer.
            if (holder := users.key(claim.reviewer)) not in self._answers.get(claim.sentence_id, ()):
                self._holders[claim.sentence_id].add(holder)

    def add(self, batch: Batch, questions: Sequence[Question]) -> None:
        """Takes in a batch that has just been stored, so that nothing needs to be read again."""
        for question in questions:
            self.questions[question.sentence_id], self.batches[question.sentence_id] = question, batch
            self.unanswered.append(question.sentence_id)

    def has_part(self, reviewer: str) -> bool:
        """Returns whether the reviewer has been asked anything, or has answered."""
        return reviewer in self._spellings or any(
            reviewer in reviewers for reviewers in self._answers.values()
        )

    def own(self, ids: Sequence[str], reviewer: str) -> list[str]:
        return [id_ for id_ in ids if reviewer in self._holders[id_]]

    def free(self, ids: Sequence[str], reviewer: str) -> list[str]:
        """Returns the questions that the reviewer has not answered, and that nobody present holds."""
        return [
            id_
            for id_ in ids
            if reviewer not in self._answers.get(id_, ()) and not self._holders[id_] & self._present
        ]

    def claim(self, session: Session, ids: Collection[str], reviewer: str) -> None:
        """Gives these questions to the reviewer, and renews all that they hold."""
        ours, now = {"concept_id": self.concept.id}, time.time()
        for lapsed in {holder for id_ in ids for holder in self._holders[id_]} - self._present - {reviewer}:
            for some in batched([id_ for id_ in ids if lapsed in self._holders[id_]]):
                lost = sa.delete(Claim).filter_by(**ours).where(Claim.reviewer.in_(self._spellings[lapsed]))
                session.execute(lost.where(Claim.sentence_id.in_(some)))
        rows = [ours | {"reviewer": reviewer, "sentence_id": id_, "time": now} for id_ in ids]
        insert_missing(session, Claim, rows)
        session.execute(sa.update(Claim).filter_by(**ours, reviewer=reviewer).values(time=now))

    def _wants_answer(self, sentence_id: str) -> bool:
        wanted = 2 if is_doubled(sentence_id, self.concept.double_share) else 1
        return sentence_id not in self.settled and len(self._answers.get(sentence_id, ())) < wanted
