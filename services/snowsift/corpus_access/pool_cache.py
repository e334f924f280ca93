"""Keeps the pools of the corpora that were used last in memory."""

import threading
from collections import OrderedDict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.embedder import Embedder
from snowsift.corpus_access.shards import ShardStore
from snowsift.learning.features.blocks import FeatureBlocks
from snowsift.learning.features.featurization import Features
from snowsift.learning.pool import DocumentRef, Pool
from snowsift.runtime.rpc.peers import Peers
from snowsift.v1.embedding_pb2 import Encoder

CACHED_POOLS = 3


@dataclass(frozen=True)
class Snapshot:
    """A Snapshot is a corpus at one position of its change log, without the documents that are held out."""

    position: int
    encoder: Encoder
    pool: Pool
    revisions: Mapping[str, str]
    """This maps each document's id to the key of its revision."""
    blocks: FeatureBlocks
    """The next snapshot reuses those of the pool's blocks that have not changed."""


class PoolCache:
    def __init__(self, peers: Peers, embedder: Embedder, shards: ShardStore, threads: int) -> None:
        self._peers, self._embedder, self._shards = peers, embedder, shards
        self._workers = ThreadPoolExecutor(threads, "blocks")
        self._snapshots: OrderedDict[str, Snapshot] = OrderedDict()
        self._loading: dict[str, threading.Lock] = {}

    def snapshot(self, corpus: str) -> Snapshot:
        """Returns the corpus as it is now. Only the shards that are new since the last call are read."""
        with self._loading.setdefault(corpus, threading.Lock()):
            position, encoder = corpus_client.log_position(self._peers, corpus), self._embedder.encoder()
            known = self._snapshots.get(corpus)
            if known and known.encoder.fingerprint != encoder.fingerprint:
                known = None
            if known is None or known.position != position:
                known = self._read_corpus(corpus, position, encoder, known.blocks if known else None)
            self._snapshots.pop(corpus, None)
            self._snapshots[corpus] = known
            if len(self._snapshots) > CACHED_POOLS:
                self._snapshots.popitem(last=False)
            return known

    def _read_corpus(
        self, corpus: str, position: int, encoder: Encoder, earlier: FeatureBlocks | None
    ) -> Snapshot:
        documents = {
            stored.revision_key: DocumentRef(about.document_id, about.details.case_id, stored.revision_key)
            for stored in corpus_client.stored_documents(self._peers, corpus, brief=True)
            if stored.revision_key and not (about := stored.document).held_out
        }

        def load(keys: Sequence[str]) -> Iterator[Features]:
            return self._shards.load(corpus, [(documents[key].key, key) for key in keys], encoder)

        blocks = FeatureBlocks(list(documents), load, earlier, self._workers.map)
        revisions = {document.key: document.shard for document in documents.values()}
        return Snapshot(position, encoder, Pool(documents.values(), blocks), revisions, blocks)
