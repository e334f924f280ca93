"""What a service that keeps state is given to work with."""

from dataclasses import dataclass

from snowsift.common.runtime.blobs import Blobs
from snowsift.common.runtime.database import Database
from snowsift.common.runtime.jobs.ledger import Jobs
from snowsift.common.runtime.peers import Peers
from snowsift.common.runtime.shards import Shards


@dataclass(frozen=True)
class Runtime:
    database: Database
    blobs: Blobs
    jobs: Jobs
    peers: Peers
    shards: Shards
