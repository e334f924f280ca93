"""This module gives reviews and trainings their pools: all of a small corpus, or a large one's shortlist."""

import threading
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.embedder import Embedder
from snowsift.corpus_access.large_corpus import ExcerptCache, LargeCorpus, Places
from snowsift.corpus_access.shards import ShardStore
from snowsift.internal.v1.corpus_pb2 import GetStoredCorpusRequest
from snowsift.learning import recipes
from snowsift.learning.features.blocks import FeatureBlocks
from snowsift.learning.features.featurization import Features
from snowsift.learning.pool import DocumentRef, Pool
from snowsift.learning.review_state import ReviewState
from snowsift.learning.selection import shortlist
from snowsift.runtime.rpc.peers import Peers
from snowsift.v1.embedding_pb2 import Encoder

CACHED_POOLS = 3
K = TypeVar("K")
V = TypeVar("V")


class CorpusState(NamedTuple):
    """A CorpusState is a corpus at one position of its change log, as a recipe reads it."""

    name: str
    recipe: str
    position: int
    encoder: Encoder
    is_large: bool


class Snapshot(NamedTuple):
    """A Snapshot has a pool without the documents that are held out."""

    pool: Pool
    revisions: Mapping[str, str]
    """This maps each document's id to the key of its revision."""


class _Whole(NamedTuple):
    position: int
    snapshot: Snapshot
    blocks: FeatureBlocks
    """The next snapshot reuses those of the pool's blocks that have not changed."""


class PoolCache:
    def __init__(
        self, peers: Peers, embedder: Embedder, shards: ShardStore, threads: int, most_sentences: int
    ) -> None:
        self._peers, self._embedder, self._shards, self._most = peers, embedder, shards, most_sentences
        self._workers = ThreadPoolExecutor(threads, "blocks")
        self._wholes, self._places = OrderedDict[tuple[str, str], _Whole](), OrderedDict[str, Places]()
        self._excerpts, self._keeping = ExcerptCache(), threading.Lock()
        self._loading: dict[str, threading.Lock] = {}

    def state(self, corpus: str, recipe: str = "default") -> CorpusState:
        most = self._most // shortlist.SENTENCES_A_DOCUMENT
        stored = self._peers.store.GetStoredCorpus(
            GetStoredCorpusRequest(name=corpus, most_documents=most + 1)
        )
        encoder = (
            self._embedder.transformer_of(stored.encoder)
            if recipes.get(recipe).needs_transformer
            else stored.encoder
        )
        is_large = shortlist.is_large(stored.document_count, stored.occurrence_count, self._most)
        return CorpusState(corpus, recipe, stored.position, encoder, is_large)

    def snapshot(
        self,
        corpus: CorpusState,
        review: ReviewState,
        seeds: Sequence[str],
        *,
        also: Iterable[str] = (),
        with_cases: bool = False,
    ) -> Snapshot:
        """Returns a review's pool. The other arguments are those of `shortlist.pool_for`."""
        if not corpus.is_large:
            return self._whole(corpus)
        self._wholes.pop((corpus.name, corpus.encoder.fingerprint), None)
        places = self._places.get(corpus.name)
        if places is None or places.position != corpus.position or places.is_full:
            self._keep(self._places, corpus.name, places := Places(corpus.position))
        source = LargeCorpus(corpus.name, corpus.encoder, self._peers, self._shards, self._excerpts, places)
        pool = shortlist.pool_for(source, corpus.recipe, review, seeds, also=also, with_cases=with_cases)
        return Snapshot(pool, source.revisions)

    def _whole(self, corpus: CorpusState) -> Snapshot:
        """Reads only the shards that are new since the last call."""
        with self._loading.setdefault(corpus.name, threading.Lock()):
            known = self._wholes.get(key := (corpus.name, corpus.encoder.fingerprint))
            if known is None or known.position != corpus.position:
                known = self._read(corpus, known.blocks if known else None)
            self._keep(self._wholes, key, known)
            return known.snapshot

    def _keep(self, cache: OrderedDict[K, V], key: K, value: V) -> None:
        with self._keeping:
            cache.pop(key, None)
            cache[key] = value
            if len(cache) > CACHED_POOLS:
                cache.popitem(last=False)

    def _read(self, corpus: CorpusState, earlier: FeatureBlocks | None) -> _Whole:
        documents = {
            stored.revision_key: DocumentRef(about.document_id, about.details.case_id, stored.revision_key)
            for stored in corpus_client.stored_documents(self._peers, corpus.name, brief=True)
            if stored.revision_key and not (about := stored.document).held_out
        }

        def load(keys: Sequence[str]) -> Iterator[Features]:
            return self._shards.load(corpus.name, [(documents[key].key, key) for key in keys], corpus.encoder)

        blocks = FeatureBlocks(list(documents), load, earlier, self._workers.map)
        revisions = {document.key: document.shard for document in documents.values()}
        return _Whole(corpus.position, Snapshot(Pool(documents.values(), blocks), revisions), blocks)
