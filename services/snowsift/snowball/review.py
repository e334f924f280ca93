"""Hands each reviewer their next questions. A batch is stored, so a review can be left and resumed."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import sqlalchemy as sa

from snowsift.common import names
from snowsift.common.errors import FailedPrecondition
from snowsift.common.learning import recipes, review
from snowsift.common.learning.evidence import Aim
from snowsift.common.learning.pool import Pick
from snowsift.common.runtime import calls, shards
from snowsift.common.runtime.context import Runtime
from snowsift.common.runtime.shards import Snapshot
from snowsift.internal.v1.corpus_pb2 import Place
from snowsift.snowball import concepts, terms
from snowsift.snowball.labels import labels, not_undone, read_log, reviewed, spent
from snowsift.snowball.tables import Batch, Concept, Question
from snowsift.v1 import snowball_pb2 as pb
from snowsift.v1.search_pb2 import SearchRequest

# After this long, a reviewer who runs out of questions takes over those that another has left.
HOLD_SECONDS = 3600


@dataclass(frozen=True)
class _Open:
    """A question that has been handed out and not answered."""

    question: Question
    batch: Batch


def next_batch(runtime: Runtime, name: str) -> pb.Batch:
    # One at a time, so that two reviewers are never handed the same sentence.
    with runtime.database.exclusive(f"questions of {names.concept(name)}"):
        state = _Review(runtime, name)
        if state.left <= 0:
            return state.ended(pb.Batch.STOP_BUDGET)
        if state.asks_terms:
            return state.hand_out_terms()
        if own := state.own_questions():
            return state.hand_out(own)
        if stop := state.pick():
            return state.ended(stop)
        state = _Review(runtime, name)
        return state.hand_out(state.own_questions())


def _stop(code: str) -> pb.Batch.Stop.ValueType:
    return pb.Batch.Stop.Value(f"STOP_{code.upper() or 'UNSPECIFIED'}")


class _Review:
    """A concept's review as it stands."""

    def __init__(self, runtime: Runtime, name: str) -> None:
        self._runtime, self._reviewer = runtime, calls.current().user
        with runtime.database.read() as session:
            self._concept = concepts.get(session, name)
            self._log = read_log(session, self._concept)
            asked = sa.select(Question, Batch).join(Batch).where(Batch.concept_id == self._concept.id)
            self._asked = [_Open(*row) for row in session.execute(asked.order_by(Batch.id, Question.rank))]
        self._corpus, self._labels = self._concept.corpus, labels(self._log)
        answered = self._labels.answered
        unanswered = [each for each in self._asked if each.question.sentence_id not in answered]
        self._located = shards.locate(
            runtime.peers, self._corpus, [e.question.sentence_id for e in unanswered]
        )
        current = {id_ for id_, sentence in self._located.items() if sentence.in_use}
        self._open = [each for each in unanswered if each.question.sentence_id in current]
        self.left = self._concept.budget - spent(self._log)
        self.asks_terms = recipes.get(self._concept.recipe).questions == "terms"

    def own_questions(self) -> list[_Open]:
        own = [each for each in self._open if each.batch.reviewer == self._reviewer]
        left_behind = [each for each in self._open if each.batch.handed_time < time.time() - HOLD_SECONDS]
        return (own or left_behind)[: self.left]

    def hand_out(self, own: Sequence[_Open]) -> pb.Batch:
        with self._runtime.database.write() as session:
            held = sa.update(Batch).where(Batch.id.in_({each.batch.id for each in own}))
            session.execute(held.values(reviewer=self._reviewer, handed_time=time.time()))
        response = self.ended(pb.Batch.STOP_UNSPECIFIED)
        response.unmatched_seeds.extend(dict.fromkeys(s for each in own for s in each.batch.unmatched_seeds))
        places = [Place(revision_key=each.question.revision_key, index=each.question.index) for each in own]
        peers = self._runtime.peers
        questions = shards.questions_at(peers, self._corpus, places)
        listed = shards.stored_documents(
            peers, self._corpus, [each.occurrence.document_id for each in questions]
        )
        in_use = {stored.revision_key for stored in listed if not stored.document.held_out}
        for each, question in zip(own, questions, strict=True):
            if each.question.revision_key not in in_use:
                (question,) = shards.questions_at(
                    peers, self._corpus, [self._located[each.question.sentence_id].place]
                )
            question.origin = pb.Origin.Value(f"ORIGIN_{each.batch.origin.upper()}")
            response.questions.append(question)
        return response

    def hand_out_terms(self) -> pb.Batch:
        questions, stop = terms.questions(self._runtime, self._concept, self._log, self.left)
        response = self.ended(_stop(stop))
        response.terms.extend(questions)
        return response

    def ended(self, stop: pb.Batch.Stop.ValueType) -> pb.Batch:
        recent = list(reviewed(self._log).values())[-review.RECENT_ANSWERS :]
        return pb.Batch(
            stop=stop,
            concept=concepts.message(self._concept, self._log),
            recent_count=len(recent),
            recent_yes=sum(recent),
            incomplete=stop == pb.Batch.STOP_BUDGET and review.yield_is_high(recent),
        )

    def pick(self) -> pb.Batch.Stop.ValueType:
        """Stores a new batch for the caller, or says why there is none."""
        room = self.left - len(self._open)
        if room <= 0:
            return pb.Batch.STOP_HANDED_OUT
        corpus = self._runtime.shards.snapshot(self._corpus)
        if not len(corpus.pool):
            raise FailedPrecondition(
                "The corpus holds no sentences. Import documents first.", reason="NO_SENTENCES"
            )
        seeds = [seed for seed in self._concept.seeds if seed not in self._concept.searched_seeds]
        if seeds and review.starts_with_seeds(self._concept.recipe):
            seeded = review.seed_batch(
                corpus.pool, self._evidence(corpus, seeds), list(map(self._hits, seeds))
            )
            self._store(corpus, seeded.picks[:room], seeds, [seeds[at] for at in seeded.by_meaning])
            if seeded.picks:
                return pb.Batch.STOP_UNSPECIFIED
        picked = review.next_batch(
            self._concept.recipe,
            corpus.pool,
            self._evidence(corpus, self._concept.seeds),
            size=min(review.BATCH_SIZE, room),
            last_batch=self._last_verdicts(),
        )
        if not picked.picks:
            return pb.Batch.STOP_HANDED_OUT if self._open else _stop(picked.stop or "exhausted")
        self._store(corpus, picked.picks)
        return pb.Batch.STOP_UNSPECIFIED

    def _evidence(self, corpus: Snapshot, seeds: Sequence[str]) -> review.Evidence:
        passed = self._labels.undecided | {each.question.sentence_id for each in self._open}
        features = self._runtime.shards.featurize(seeds, corpus.encoder)
        aim = cast(Aim, self._concept.aim)
        return review.Evidence(self._labels.decided, passed, features, self._concept.prior, aim=aim)

    def _hits(self, seed: str) -> list[str]:
        request = SearchRequest(
            parent=self._corpus, phrase=seed, affirmed_only=True, page_size=review.SEED_HITS
        )
        return [hit.occurrence.sentence_id for hit in self._runtime.peers.search.Search(request).hits]

    def _last_verdicts(self) -> list[bool] | None:
        """The answers since the last batch was picked, so that an example found by search counts too."""
        if not self._asked or self._asked[-1].batch.origin == "seed":
            return None
        since, decided = self._asked[-1].batch.after_answer, self._labels.decided
        later = (entry for entry in not_undone(self._log) if entry.number > since)
        recent = {entry.subject for entry in later if entry.origin != "audit"}
        return [decided[subject] for subject in sorted(recent & decided.keys())]

    def _store(
        self,
        corpus: Snapshot,
        picks: Sequence[Pick],
        seeds: Sequence[str] = (),
        unmatched: Sequence[str] = (),
    ) -> None:
        with self._runtime.database.write() as session:
            concept = session.get_one(Concept, self._concept.id, with_for_update={"key_share": True})
            concept.searched_seeds = [*concept.searched_seeds, *seeds]
            batch = Batch(
                concept_id=concept.id,
                origin="seed" if seeds else "batch",
                reviewer=self._reviewer,
                unmatched_seeds=list(unmatched),
                after_answer=concept.last_answer,
                handed_time=time.time(),
            )
            session.add(batch)
            session.flush()
            session.add_all(
                Question(
                    batch_id=batch.id,
                    rank=rank,
                    sentence_id=pick.sentence_id,
                    revision_key=corpus.revisions[pick.document],
                    index=pick.index,
                )
                for rank, pick in enumerate(picks)
            )
