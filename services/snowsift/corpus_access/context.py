"""What a service that keeps state is given to work with."""

from dataclasses import dataclass

from snowsift.corpus_access.shards import Shards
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
    shards: Shards
