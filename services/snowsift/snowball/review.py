"""Hands each reviewer their next questions. A batch is stored, so a review can be left and resumed."""

from collections.abc import Sequence, Set
from typing import cast

from snowsift.corpus_access import shards
from snowsift.corpus_access.context import Runtime
from snowsift.corpus_access.shards import Snapshot
from snowsift.errors import FailedPrecondition, InvalidArgument
from snowsift.learning import recipes
from snowsift.learning.evidence import Aim, ReviewState
from snowsift.learning.features.pool import Pick
from snowsift.learning.selection import review
from snowsift.snowball import answers, concepts, describing, places, rechecking, terms, verdicts
from snowsift.snowball.blinding import BlindView
from snowsift.snowball.labels import caller, labels, not_undone, reviewed, spent
from snowsift.snowball.orm import Batch, Concept, Question
from snowsift.snowball.sharing import Assignments
from snowsift.v1 import snowball_pb2 as pb
from snowsift.v1.search_pb2 import SearchRequest

MAX_HELD = 200
_RAN_OUT = (pb.Batch.STOP_EXHAUSTED, pb.Batch.STOP_ALL_NEGATIVE, pb.Batch.STOP_ALL_CONFIRMED)


def next_batch(runtime: Runtime, request: pb.NextBatchRequest) -> pb.Batch:
    if len(request.held_sentence_ids) > MAX_HELD:
        raise InvalidArgument(f"A reviewer can hold up to {MAX_HELD} sentences.", field="held_sentence_ids")
    held = {answers.checked_sentence_id(id_, "held_sentence_ids") for id_ in request.held_sentence_ids}
    if request.recheck:
        return rechecking.next_batch(runtime, request.name, held)
    # One at a time, so that two reviewers are never handed the same sentence.
    with concepts.questions_lock(runtime, request.name):
        state = _Review(runtime, request.name, held)
        if state.asks_terms:
            return state.hand_out_terms()
        if own := state.own_questions():
            return state.hand_out(own)
        seconds = state.free_seconds()
        if len(seconds) == review.BATCH_SIZE:
            return state.hand_out(seconds)
        if not state.free_firsts():
            if stop := state.pick():
                return state.hand_out(seconds, stop)
            state = _Review(runtime, request.name, held)
        return state.hand_out([*state.free_seconds(), *state.free_firsts()])


def _stop(code: str) -> pb.Batch.Stop.ValueType:
    return pb.Batch.Stop.Value(f"STOP_{code.upper() or 'UNSPECIFIED'}")


class _Review:
    """A concept's review as it stands, for a caller who has the `held` sentences in hand."""

    def __init__(self, runtime: Runtime, name: str, held: Set[str]) -> None:
        self._runtime, self._reviewer, self._held = runtime, caller(), held
        with runtime.database.read() as session:
            self._concept = concepts.get(session, name)
        self._shares = shares = Assignments(runtime, self._concept)
        self._corpus, self._log, self._labels = self._concept.corpus, shares.log, labels(shares.log)
        self._firsts = [id_ for id_ in shares.firsts if id_ not in held]
        self._seconds = [id_ for id_ in shares.seconds if id_ not in held]
        in_hand = len(shares.firsts) - len(self._firsts)
        self._left = max(0, self._concept.budget - spent(self._log) - in_hand)
        self.asks_terms = recipes.get(self._concept.recipe).questions == "terms"

    def own_questions(self) -> list[str]:
        firsts = self._shares.own(self._firsts, self._reviewer)[: self._left]
        own = {*firsts, *self._shares.own(self._seconds, self._reviewer)}
        return [id_ for id_ in self._shares.questions if id_ in own]

    def free_firsts(self) -> list[str]:
        """One batch's, so that those of several absent reviewers are shared out again."""
        free, batches = self._shares.free(self._firsts, self._reviewer), self._shares.batches
        return [id_ for id_ in free if batches[id_] is batches[free[0]]][: self._left]

    def free_seconds(self) -> list[str]:
        return self._shares.free(self._seconds, self._reviewer)[: review.BATCH_SIZE]

    def hand_out(
        self, ids: Sequence[str], otherwise: pb.Batch.Stop.ValueType = pb.Batch.STOP_UNSPECIFIED
    ) -> pb.Batch:
        """These questions or, where there are none, the reason."""
        response = self.ended(pb.Batch.STOP_UNSPECIFIED if ids else otherwise)
        self._record(ids, otherwise)
        batches = self._shares.batches
        response.unmatched_seeds.extend(dict.fromkeys(s for id_ in ids for s in batches[id_].unmatched_seeds))
        for id_, question in zip(ids, self._shown(ids), strict=True):
            # Its document may have been deleted a moment ago.
            if question.occurrence.text:
                question.origin = describing.origin_of(batches[id_].origin)
                response.questions.append(question)
        return response

    def hand_out_terms(self) -> pb.Batch:
        if not self._left:
            return self.ended(pb.Batch.STOP_BUDGET)
        questions, stop = terms.questions(self._runtime, self._concept, self._log, self._left)
        self._record([], _stop(stop))
        response = self.ended(_stop(stop))
        response.terms.extend(questions)
        return response

    def ended(self, stop: pb.Batch.Stop.ValueType) -> pb.Batch:
        view = BlindView(self._concept, self._shares)
        recent = list(reviewed(view.review_log).values())[-review.RECENT_ANSWERS :]
        return pb.Batch(
            stop=stop,
            concept=view.concept(),
            recent_count=len(recent),
            recent_yes=sum(recent),
            incomplete=stop == pb.Batch.STOP_BUDGET and review.yield_is_high(recent),
        )

    def pick(self) -> pb.Batch.Stop.ValueType:
        """Stores a new batch, or says why there is none."""
        room = self._left - len(self._firsts)
        if room <= 0:
            return pb.Batch.STOP_HANDED_OUT if self._left else pb.Batch.STOP_BUDGET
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
            return pb.Batch.STOP_HANDED_OUT if self._firsts else _stop(picked.stop or "exhausted")
        self._store(corpus, picked.picks)
        return pb.Batch.STOP_UNSPECIFIED

    def _record(self, ids: Sequence[str], stop: pb.Batch.Stop.ValueType) -> None:
        ran_out = stop in _RAN_OUT and self._held.isdisjoint(self._shares.firsts)
        with self._runtime.database.write() as session:
            # The concept's row comes first, as in every write that takes several locks.
            concept = session.get_one(Concept, self._concept.id, with_for_update={"key_share": True})
            concept.ran_out = ran_out
            self._shares.claim(session, ids, self._reviewer)

    def _shown(self, ids: Sequence[str]) -> list[pb.Question]:
        peers, asked = self._runtime.peers, [self._shares.questions[id_] for id_ in ids]
        return shards.questions_at(
            peers, self._corpus, places.asked_at(peers, self._corpus, asked, self._log)
        )

    def _evidence(self, corpus: Snapshot, seeds: Sequence[str]) -> ReviewState:
        known = verdicts.examples(self._log)
        passed = known.untrained | set(self._firsts) | self._held
        features = self._runtime.shards.featurize(seeds, corpus.encoder)
        aim = cast(Aim, self._concept.aim)
        return ReviewState(known.labels, passed, features, self._concept.prior, aim=aim, yes_in=known.yes_in)

    def _hits(self, seed: str) -> list[str]:
        request = SearchRequest(
            parent=self._corpus, phrase=seed, affirmed_only=True, page_size=review.SEED_HITS
        )
        return [hit.occurrence.sentence_id for hit in self._runtime.peers.search.Search(request).hits]

    def _last_verdicts(self) -> list[bool] | None:
        """The answers since the last batch was picked, so that an example found by search counts too."""
        last = max(self._shares.batches.values(), key=lambda batch: batch.id, default=None)
        if last is None or last.origin == "seed":
            return None
        since, decided = last.after_answer, self._labels.decided
        later = (entry for entry in not_undone(self._log) if entry.number > since)
        recent = {entry.subject for entry in later if entry.origin not in ("audit", "finding", "recheck")}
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
                unmatched_seeds=list(unmatched),
                after_answer=concept.last_answer,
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
