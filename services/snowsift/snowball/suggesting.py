"""Counts the hits of seed phrases, and offers others from the corpus."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from snowsift import names
from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.errors import InvalidArgument
from snowsift.learning.features.featurization import directions
from snowsift.runtime.rpc import requests
from snowsift.snowball import seeding
from snowsift.snowball.concepts import MAX_SEEDS
from snowsift.text import words
from snowsift.v1 import snowball_pb2 as pb
from snowsift.v1.search_pb2 import SearchRequest

DEFAULT_SUGGESTIONS, MAX_SUGGESTIONS = 8, 20


def suggest(runtime: Runtime, request: pb.SuggestSeedsRequest) -> pb.SuggestSeedsResponse:
    corpus = names.corpus(request.parent, "parent")
    if len(request.seeds) > MAX_SEEDS:
        raise InvalidArgument(f"A concept takes up to {MAX_SEEDS} seed phrases.", field="seeds")
    if request.max_suggestions < 0:
        raise InvalidArgument("max_suggestions cannot be negative.", field="max_suggestions")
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
    most = min(request.max_suggestions or DEFAULT_SUGGESTIONS, MAX_SUGGESTIONS)
    return pb.SuggestSeedsResponse(
        seeds=list(map(counted, request.seeds)), suggestions=list(islice(offered, most))
    )


def _phrases(runtime: Runtime, corpus: str, leads: Sequence[str], seeds: Sequence[str]) -> Iterator[str]:
    snapshot = runtime.pools.snapshot(corpus)
    pool = snapshot.pool
    if not leads or not len(pool):
        return
    aim = directions(runtime.embedder.featurize(leads, snapshot.encoder).codes).mean(axis=0)
    aim /= np.linalg.norm(aim)
    picks = pool.picks(pool.nearest(aim[None], seeding.NEAR_SENTENCES)[0])
    near = corpus_client.locate(runtime.peers, corpus, [pick.sentence_id for pick in picks])
    candidates = seeding.candidates([near[p.sentence_id].text for p in picks if p.sentence_id in near], seeds)
    if candidates:
        codes = runtime.embedder.featurize(
            [candidate.phrase for candidate in candidates], snapshot.encoder
        ).codes
        yield from seeding.ranked(candidates, (directions(codes) @ aim).tolist())
