"""Hands each reviewer their next questions. A batch is stored, so a review can be left and resumed."""

from collections.abc import Callable, Mapping, Sequence, Set
from functools import cached_property, partial
from itertools import chain
from typing import NamedTuple, cast

from snowsift.corpus_access import copies, corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.corpus_access.embedder import is_static
from snowsift.corpus_access.pool_cache import CorpusState
from snowsift.errors import InvalidArgument
from snowsift.learning import recipes
from snowsift.learning.arrays import Floats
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
SPARE = 3 * review.BATCH_SIZE
"""With this many spare picks, four reviewers can ask at once and none has to pick again."""
_RAN_OUT = (pb.Batch.STOP_EXHAUSTED, pb.Batch.STOP_ALL_NEGATIVE, pb.Batch.STOP_ALL_CONFIRMED)


def next_batch(runtime: Runtime, request: pb.NextBatchRequest) -> pb.Batch:
    if len(request.held_sentence_ids) > MAX_HELD:
        raise InvalidArgument(f"A reviewer can hold up to {MAX_HELD} sentences.", field="held_sentence_ids")
    held = {answer_rows.checked_sentence_id(id_, "held_sentence_ids") for id_ in request.held_sentence_ids}
    if request.recheck:
        return rechecking.next_batch(runtime, request.name, held)
    picked = None
    while True:
        # Questions are handed out one call at a time, so that two reviewers never get the same sentence.
        with concepts.questions_lock(runtime, request.name):
            step = _Review(runtime, request.name, held)
            batch = step.next_batch(picked)
        if batch:
            return batch()
        # Picking is slow, so no other reviewer waits for it.
        picked = step.pick()


class _Picked(NamedTuple):
    """These picks are not stored yet. They are the best first, and there may be more than a batch needs."""

    basis: object
    taken: Set[str]
    """These sentences were answered or handed out before the picking began."""
    picks: Sequence[Pick]
    size: int
    revisions: Mapping[str, str]
    seeds: Sequence[str] = ()
    unmatched: Sequence[str] = ()
    stop: str = ""


_Reply = Callable[[], pb.Batch]
"""A _Reply puts together a response whose questions are claimed, and needs no lock."""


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

    def next_batch(self, picked: _Picked | None) -> _Reply | None:
        """Claims the caller's own open questions, or else those that nobody holds, or else the picked ones.

        It returns None if questions must be picked first.
        """
        if recipes.get(self._concept.recipe).questions == "terms":
            terms = self._hand_out_terms()
            return lambda: terms
        if own := self._own_questions():
            return self._hand_out(own)
        seconds = self._assignments.free(self._seconds, self._reviewer)[: review.BATCH_SIZE]
        if len(seconds) == review.BATCH_SIZE:
            return self._hand_out(seconds)
        if not self._free_firsts():
            if self._room <= 0:
                return self._hand_out(
                    seconds, pb.Batch.STOP_HANDED_OUT if self._left else pb.Batch.STOP_BUDGET
                )
            if picked is None or picked.basis != self._basis:
                return None
            if picked.stop:
                return self._hand_out(
                    seconds, pb.Batch.STOP_HANDED_OUT if self._firsts else _stop(picked.stop)
                )
            if not self._store(picked):
                return None
        return self._hand_out([*seconds, *self._free_firsts()])

    def pick(self) -> _Picked:
        concept, pools = self._concept, self._runtime.pools
        corpus = pools.state(self._corpus, concept.recipe)
        seeds = [seed for seed in concept.seeds if seed not in concept.searched_seeds]
        seeds = seeds if review.starts_with_seeds(concept.recipe) else []
        state, hits = self._state(corpus, seeds or concept.seeds), list(map(self._hits, seeds))
        pool, revisions = pools.snapshot(corpus, state, seeds or concept.seeds, also=chain(*hits))
        if not len(pool):
            raise concepts.no_sentences()
        if seeds:
            meanings = partial(self._meanings, corpus, seeds) if is_static(corpus.encoder) else None
            seeded = review.seed_batch(pool, state, hits, meanings)
            unmatched = [seeds[at] for at in seeded.by_meaning]
            return _Picked(
                self._basis, self._taken, seeded.picks, len(seeded.picks), revisions, seeds, unmatched
            )
        size = min(review.BATCH_SIZE, self._room)
        batch = review.next_batch(
            concept.recipe, pool, state, size=size, last_batch=self._last_verdicts(), spare=SPARE
        )
        stop = "" if batch.picks else batch.stop or "exhausted"
        return _Picked(self._basis, self._taken, [*batch.picks, *batch.spare], size, revisions, stop=stop)

    @property
    def _basis(self) -> object:
        """Returns the settings that picks depend on. If one changes meanwhile, they are picked again."""
        concept = self._concept
        return concept.id, concept.recipe, concept.seeds, concept.searched_seeds, concept.aim, concept.prior

    @property
    def _taken(self) -> Set[str]:
        return self._log.sentences.union(self._firsts, self._held)

    @property
    def _room(self) -> int:
        return self._left - len(self._firsts)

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
    ) -> _Reply:
        """Claims these questions. If there are none, the response has the reason `otherwise`."""
        response = self._response(pb.Batch.STOP_UNSPECIFIED if ids else otherwise)
        self._record(ids, otherwise)
        return partial(self._with_questions, response, ids)

    def _with_questions(self, response: pb.Batch, ids: Sequence[str]) -> pb.Batch:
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

    def _record(self, ids: Sequence[str], stop: pb.Batch.Stop.ValueType) -> None:
        ran_out = stop in _RAN_OUT and self._held.isdisjoint(self._assignments.unanswered)
        with self._runtime.database.write() as session:
            # The concept's row comes first, as in every write that takes several locks.
            concept = concepts.get(session, self._concept.name, lock=True)
            concept.ran_out = ran_out
            self._assignments.claim(session, ids, self._reviewer)

    def _state(self, corpus: CorpusState, seeds: Sequence[str]) -> ReviewState:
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

    def _still_open(self, picked: _Picked) -> list[Pick]:
        """Returns a batch of the picks, without those that have been asked or deleted meanwhile."""
        ids = [pick.sentence_id for pick in picked.picks]
        groups = reach.groups_of(copies.find(self._runtime, self._corpus, ids))
        located = corpus_client.locate(self._runtime.peers, self._corpus, ids)
        taken = self._taken - picked.taken
        free = [
            pick
            for pick in picked.picks
            if pick.sentence_id in located and taken.isdisjoint(groups.group(pick.sentence_id))
        ]
        return groups.distinct(free[: picked.size])[: self._room]

    def _meanings(self, corpus: CorpusState, seeds: Sequence[str], seed: int, ids: Sequence[str]) -> Floats:
        located = corpus_client.locate(self._runtime.peers, self._corpus, ids)
        texts = (located[id_].text if id_ in located else "" for id_ in ids)
        return self._runtime.embedder.meanings([seeds[seed], *texts], corpus.encoder)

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

    def _store(self, picked: _Picked) -> bool:
        """Stores a batch, and returns whether it has a question. Its seeds count as searched anyhow."""
        picks, seeds = self._still_open(picked), picked.seeds
        if not (picks or seeds):
            return False
        with self._runtime.database.write() as session:
            concept = concepts.get(session, self._concept.name, lock=True)
            concept.searched_seeds = [*concept.searched_seeds, *seeds]
            batch = Batch(
                concept_id=concept.id,
                origin="seed" if seeds else "batch",
                unmatched_seeds=list(picked.unmatched),
                after_answer=concept.last_answer,
            )
            session.add(batch)
            session.flush()
            questions = [
                Question(
                    batch_id=batch.id,
                    rank=rank,
                    sentence_id=pick.sentence_id,
                    revision_key=picked.revisions[pick.document],
                    index=pick.index,
                )
                for rank, pick in enumerate(picks)
            ]
            session.add_all(questions)
        self._assignments.add(batch, questions)
        self._concept.searched_seeds = concept.searched_seeds
        return bool(picks)
