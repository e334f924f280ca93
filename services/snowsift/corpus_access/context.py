"""This module defines what a service that keeps state is given to work with."""

from dataclasses import dataclass

from snowsift.corpus_access.embedder import Embedder
from snowsift.corpus_access.pool_cache import PoolCache
from snowsift.corpus_access.shards import ShardStore
from snowsift.internal.v1.snowball_pb2 import GetLabelsRequest, GetLabelsResponse
from snowsift.runtime.jobs.ledger import Jobs
from snowsift.runtime.rpc.peers import Peers
from snowsift.runtime.storage.blobs import Blobs
from snowsift.runtime.storage.database import Database


@dataclass(frozen=True)
class Runtime:
    database: Database
    blobs: Blobs
    jobs: Jobs
    peers: Peers
    embedder: Embedder
    shards: ShardStore
    pools: PoolCache

    def labels(self, concept: str, known_version: str = "", *, unstored: bool = False) -> GetLabelsResponse:
        """Fetches a concept and its labels, or only their version if that is `known_version`."""
        request = GetLabelsRequest(name=concept, known_version=known_version, unstored=unstored)
        return self.peers.labels.GetLabels(request)
