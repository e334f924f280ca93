"""Counts the hits of seed phrases, and offers others from the corpus: before a review, and during it."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

from snowsift import names
from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.errors import InvalidArgument
from snowsift.learning.arrays import unit_rows
from snowsift.learning.features.featurization import directions
from snowsift.learning.review_state import ReviewState
from snowsift.learning.selection import review
from snowsift.runtime.rpc import requests
from snowsift.snowball import concepts, seeding, weak_examples, wordings
from snowsift.snowball.answer_log import YES, having
from snowsift.snowball.answers import verdicts
from snowsift.snowball.blinding import BlindView
from snowsift.snowball.concepts import MAX_SEEDS
from snowsift.snowball.reach import Reach
from snowsift.snowball.sharing import Assignments
from snowsift.text import words
from snowsift.v1 import snowball_pb2 as pb
from snowsift.v1.search_pb2 import SearchRequest, SearchResponse

DEFAULT_SUGGESTIONS, MAX_SUGGESTIONS = 8, 20


def suggest(runtime: Runtime, request: pb.SuggestSeedsRequest) -> pb.SuggestSeedsResponse:
    corpus = names.corpus(request.parent, "parent")
    if len(request.seeds) > MAX_SEEDS:
        raise InvalidArgument(f"A concept takes up to {MAX_SEEDS} seed phrases.", field="seeds")
    most = _most(request.max_suggestions)
    seeds = [seed for seed in request.seeds if words.terms(requests.checked_text(seed, "seeds", 500))]
    definition = requests.checked_text(request.definition, "definition", 4000)

    def counted(phrase: str) -> pb.SeedPhrase:
        if not words.terms(phrase):
            return pb.SeedPhrase(phrase=phrase)
        results = runtime.peers.search.Search(SearchRequest(parent=corpus, phrase=phrase, page_size=1))
        example = results.hits[0].occurrence if results.hits else None
        return pb.SeedPhrase(phrase=phrase, hit_count=results.total_size, example=example)

    leads = seeds or ([definition] if words.terms(definition) else [])
    offered = (seed for seed in map(counted, _phrases(runtime, corpus, leads, seeds)) if seed.hit_count)
    return pb.SuggestSeedsResponse(
        seeds=list(map(counted, request.seeds)), suggestions=list(islice(offered, most))
    )


def suggest_wordings(runtime: Runtime, request: pb.SuggestWordingsRequest) -> pb.SuggestWordingsResponse:
    most, concept = _most(request.max_suggestions), concepts.read(runtime, request.name)
    corpus, log = concept.corpus, BlindView(Assignments(runtime, concept)).review_log
    stored, reach = runtime.pools.state(corpus), Reach(runtime, corpus, log, (), whole=True)
    seeds = runtime.embedder.seed_features(concept.seeds, stored.encoder)
    passed = log.sentences.union(reach.labels)
    weak = weak_examples.of(runtime, concept)
    state = ReviewState(verdicts.training_labels(log, reach), passed, seeds, concept.prior, weak=weak)
    searches: dict[str, SearchResponse] = {}

    def hits(phrase: str) -> list[str]:
        asked = SearchRequest(parent=corpus, phrase=phrase, affirmed_only=True, page_size=review.SEED_HITS)
        if phrase not in searches:
            searches[phrase] = runtime.peers.search.Search(asked)
        return [hit.occurrence.sentence_id for hit in searches[phrase].hits]

    sources = wordings.Sources(
        lambda ids: {id_: at.text for id_, at in corpus_client.locate(runtime.peers, corpus, ids).items()},
        hits,
        lambda texts: runtime.embedder.meanings(texts, stored.encoder),
    )
    response, known = pb.SuggestWordingsResponse(), [*concept.seeds, *having(log.term_labels, YES)]
    pool = runtime.pools.snapshot(stored, state, concept.seeds).pool
    if stored.is_large:
        # A first round shows which phrases are searched for, so that the pool can have their hits.
        next(wordings.suggest(pool, state, known, sources), None)
        pool = runtime.pools.snapshot(
            stored, state, concept.seeds, also=chain(*map(hits, list(searches)))
        ).pool
    for phrase, id_ in islice(wordings.suggest(pool, state, known, sources), most):
        example = next(hit.occurrence for hit in searches[phrase].hits if hit.occurrence.sentence_id == id_)
        response.wordings.add(phrase=phrase, hit_count=searches[phrase].total_size, example=example)
    return response


def _most(asked: int) -> int:
    if asked < 0:
        raise InvalidArgument("max_suggestions cannot be negative.", field="max_suggestions")
    return min(asked or DEFAULT_SUGGESTIONS, MAX_SUGGESTIONS)


def _phrases(runtime: Runtime, corpus: str, leads: Sequence[str], seeds: Sequence[str]) -> Iterator[str]:
    stored = runtime.pools.state(corpus)
    if not leads:
        return
    features = runtime.embedder.featurize(leads, stored.encoder)
    pool = runtime.pools.snapshot(stored, ReviewState({}, set(), features, None), leads).pool
    if not len(pool):
        return
    aim = unit_rows(directions(features.codes).mean(axis=0)[None])[0]
    picks = pool.picks(pool.nearest(aim[None], seeding.NEAR_SENTENCES)[0])
    near = corpus_client.locate(runtime.peers, corpus, [pick.sentence_id for pick in picks])
    candidates = seeding.candidates([near[p.sentence_id].text for p in picks if p.sentence_id in near], seeds)
    if candidates:
        vectors = runtime.embedder.meanings([*leads, *(each.phrase for each in candidates)], stored.encoder)
        aim = unit_rows(vectors[: len(leads)].mean(axis=0)[None])[0]
        yield from seeding.ranked(candidates, (vectors[len(leads) :] @ aim).tolist())
