"""Hands each reviewer their next questions. A batch is stored, so a review can be left and resumed."""

from collections.abc import Sequence
from functools import cached_property
from typing import cast

from snowsift.corpus_access import copies
from snowsift.corpus_access.context import Runtime
from snowsift.corpus_access.pool_cache import Snapshot
from snowsift.errors import InvalidArgument
from snowsift.learning import recipes
from snowsift.learning.pool import Aim, Pick
from snowsift.learning.review_state import ReviewState
from snowsift.learning.selection import review
from snowsift.snowball import concepts, places, reach, weak_examples
from snowsift.snowball.answer_log import caller, decided
from snowsift.snowball.answers import answer_rows, messages, verdicts
from snowsift.snowball.blinding import BlindView
from snowsift.snowball.orm import Batch, Question
from snowsift.snowball.review import rechecking, terms
from snowsift.snowball.sharing import Assignments
from snowsift.v1 import snowball_pb2 as pb
from snowsift.v1.search_pb2 import SearchRequest

MAX_HELD = 200
_RAN_OUT = (pb.Batch.STOP_EXHAUSTED, pb.Batch.STOP_ALL_NEGATIVE, pb.Batch.STOP_ALL_CONFIRMED)


def next_batch(runtime: Runtime, request: pb.NextBatchRequest) -> pb.Batch:
    if len(request.held_sentence_ids) > MAX_HELD:
        raise InvalidArgument(f"A reviewer can hold up to {MAX_HELD} sentences.", field="held_sentence_ids")
    held = {answer_rows.checked_sentence_id(id_, "held_sentence_ids") for id_ in request.held_sentence_ids}
    if request.recheck:
        return rechecking.next_batch(runtime, request.name, held)
    # One at a time, so that two reviewers are never handed the same sentence.
    with concepts.questions_lock(runtime, request.name):
        return _Review(runtime, request.name, held).next_batch()


def _stop(code: str) -> pb.Batch.Stop.ValueType:
    return pb.Batch.Stop.Value(f"STOP_{code.upper() or 'UNSPECIFIED'}")


class _Review:
    """This holds a concept's review for one call, whose caller has the `held` sentences in hand."""

    def __init__(self, runtime: Runtime, name: str, held: set[str]) -> None:
        self._runtime, self._reviewer, self._held = runtime, caller(), held
        self._concept = concepts.read(runtime, name)
        self._assignments = assignments = Assignments(runtime, self._concept)
        self._corpus, self._log = self._concept.corpus, assignments.log
        self._seconds = [id_ for id_ in assignments.needing_second_answer if id_ not in held]
        in_hand = len(held.intersection(assignments.unanswered))
        self._left = max(0, self._concept.budget - len(self._log.budgeted_subjects) - in_hand)

    def next_batch(self) -> pb.Batch:
        """Returns the caller's own open questions, or else those that nobody holds, or else new ones."""
        if recipes.get(self._concept.recipe).questions == "terms":
            return self._hand_out_terms()
        if own := self._own_questions():
            return self._hand_out(own)
        seconds = self._assignments.free(self._seconds, self._reviewer)[: review.BATCH_SIZE]
        if len(seconds) == review.BATCH_SIZE:
            return self._hand_out(seconds)
        if not self._free_firsts() and (stop := self._pick()):
            return self._hand_out(seconds, stop)
        return self._hand_out([*seconds, *self._free_firsts()])

    @property
    def _firsts(self) -> list[str]:
        """Returns the questions that have no answer, without those that the caller has in hand."""
        return [id_ for id_ in self._assignments.unanswered if id_ not in self._held]

    def _own_questions(self) -> list[str]:
        firsts = self._assignments.own(self._firsts, self._reviewer)[: self._left]
        own = {*firsts, *self._assignments.own(self._seconds, self._reviewer)}
        return [id_ for id_ in self._assignments.questions if id_ in own]

    def _free_firsts(self) -> list[str]:
        """Returns one batch's free questions, so that those of absent reviewers are shared out again."""
        free, batches = self._assignments.free(self._firsts, self._reviewer), self._assignments.batches
        return [id_ for id_ in free if batches[id_] is batches[free[0]]][: self._left]

    def _hand_out(
        self, ids: Sequence[str], otherwise: pb.Batch.Stop.ValueType = pb.Batch.STOP_UNSPECIFIED
    ) -> pb.Batch:
        """Claims and returns these questions. If there are none, it returns the reason `otherwise`."""
        response = self._response(pb.Batch.STOP_UNSPECIFIED if ids else otherwise)
        self._record(ids, otherwise)
        peers, batches = self._runtime.peers, self._assignments.batches
        asked = [self._assignments.questions[id_] for id_ in ids]
        shown = places.of_questions(peers, self._corpus, asked, self._log)
        response.unmatched_seeds.extend(dict.fromkeys(s for id_ in ids for s in batches[id_].unmatched_seeds))
        for id_, question in zip(ids, places.with_neighbours(peers, self._corpus, shown), strict=True):
            # Its document may have been deleted a moment ago.
            if question.occurrence.text:
                question.origin = messages.origin_of(batches[id_].origin)
                response.questions.append(question)
        reach.add_coverage(self._runtime, self._corpus, self._view.review_log, response.questions)
        return response

    def _hand_out_terms(self) -> pb.Batch:
        if not self._left:
            return self._response(pb.Batch.STOP_BUDGET)
        questions, stop = terms.questions(self._runtime, self._concept, self._log, self._left)
        self._record([], _stop(stop))
        response = self._response(_stop(stop))
        response.terms.extend(questions)
        return response

    @cached_property
    def _view(self) -> BlindView:
        return BlindView(self._assignments)

    def _response(self, stop: pb.Batch.Stop.ValueType) -> pb.Batch:
        recent = list(self._view.review_log.reviewed().values())[-review.RECENT_ANSWERS :]
        return pb.Batch(
            stop=stop,
            concept=self._view.concept(),
            recent_count=len(recent),
            recent_yes=sum(recent),
            incomplete=stop == pb.Batch.STOP_BUDGET and review.yield_is_high(recent),
        )

    def _pick(self) -> pb.Batch.Stop.ValueType:
        """Stores a new batch, or says why there is none."""
        room = self._left - len(self._firsts)
        if room <= 0:
            return pb.Batch.STOP_HANDED_OUT if self._left else pb.Batch.STOP_BUDGET
        corpus = self._runtime.pools.snapshot(self._corpus)
        if not len(corpus.pool):
            raise concepts.no_sentences()
        seeds = [seed for seed in self._concept.seeds if seed not in self._concept.searched_seeds]
        if seeds and review.starts_with_seeds(self._concept.recipe):
            seeded = review.seed_batch(corpus.pool, self._state(corpus, seeds), list(map(self._hits, seeds)))
            self._store(
                corpus, self._distinct(seeded.picks)[:room], seeds, [seeds[at] for at in seeded.by_meaning]
            )
            if seeded.picks:
                return pb.Batch.STOP_UNSPECIFIED
        picked = review.next_batch(
            self._concept.recipe,
            corpus.pool,
            self._state(corpus, self._concept.seeds),
            size=min(review.BATCH_SIZE, room),
            last_batch=self._last_verdicts(),
        )
        if not picked.picks:
            return pb.Batch.STOP_HANDED_OUT if self._firsts else _stop(picked.stop or "exhausted")
        self._store(corpus, self._distinct(picked.picks))
        return pb.Batch.STOP_UNSPECIFIED

    def _record(self, ids: Sequence[str], stop: pb.Batch.Stop.ValueType) -> None:
        ran_out = stop in _RAN_OUT and self._held.isdisjoint(self._assignments.unanswered)
        with self._runtime.database.write() as session:
            # The concept's row comes first, as in every write that takes several locks.
            concept = concepts.get(session, self._concept.name, lock=True)
            concept.ran_out = ran_out
            self._assignments.claim(session, ids, self._reviewer)

    def _state(self, corpus: Snapshot, seeds: Sequence[str]) -> ReviewState:
        out = {*self._firsts, *self._held}
        known = reach.Reach(self._runtime, self._corpus, self._log, out, whole=True)
        return ReviewState(
            verdicts.training_labels(self._log, known),
            self._log.sentences.union(known.labels, *known.groups.holding(out)),
            self._runtime.embedder.seed_features(seeds, corpus.encoder),
            self._concept.prior,
            aim=cast(Aim, self._concept.aim),
            yes_in=verdicts.confirmed_documents(self._log),
            weak=weak_examples.of(self._runtime, self._concept),
        )

    def _distinct(self, picks: Sequence[Pick]) -> list[Pick]:
        found = copies.find(self._runtime, self._corpus, [pick.sentence_id for pick in picks])
        return reach.groups_of(found).distinct(picks)

    def _hits(self, seed: str) -> list[str]:
        request = SearchRequest(
            parent=self._corpus, phrase=seed, affirmed_only=True, page_size=review.SEED_HITS
        )
        return [hit.occurrence.sentence_id for hit in self._runtime.peers.search.Search(request).hits]

    def _last_verdicts(self) -> list[bool] | None:
        """Returns all verdicts since the last batch was picked. An example found by search counts too."""
        last = max(self._assignments.batches.values(), key=lambda batch: batch.id, default=None)
        if last is None or last.origin == "seed":
            return None
        since, labels = last.after_answer, decided(self._log.labels)
        later = (event for event in self._log.live if event.number > since)
        recent = {event.subject for event in later if event.origin not in ("audit", "finding", "recheck")}
        return [labels[subject] for subject in sorted(recent & labels.keys())]

    def _store(
        self,
        corpus: Snapshot,
        picks: Sequence[Pick],
        seeds: Sequence[str] = (),
        unmatched: Sequence[str] = (),
    ) -> None:
        with self._runtime.database.write() as session:
            concept = concepts.get(session, self._concept.name, lock=True)
            concept.searched_seeds = [*concept.searched_seeds, *seeds]
            batch = Batch(
                concept_id=concept.id,
                origin="seed" if seeds else "batch",
                unmatched_seeds=list(unmatched),
                after_answer=concept.last_answer,
            )
            session.add(batch)
            session.flush()
            questions = [
                Question(
                    batch_id=batch.id,
                    rank=rank,
                    sentence_id=pick.sentence_id,
                    revision_key=corpus.revisions[pick.document],
                    index=pick.index,
                )
                for rank, pick in enumerate(picks)
            ]
            session.add_all(questions)
        self._assignments.add(batch, questions)
