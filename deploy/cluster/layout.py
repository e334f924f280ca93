"""This module lists the parts of a local cluster, and the settings that tie them together."""

import json
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from deploy.cluster.processes import Page, Service, Worker, mllp_address
from deploy.servers import S3, OpenSearch, Postgres, Redis, Server, Triton
from snowsift import app, dependencies
from snowsift.embedding.repository import has_current_code
from snowsift.runtime.settings import QUEUES, SERVICES, Settings

INBOX = "local"
# A trial takes every core that it can get.
_CONCURRENCY = {"ingest": 6, "train": 1, "score": 2}


@dataclass(frozen=True)
class Stores:
    postgres: Postgres
    redis: Redis
    opensearch: OpenSearch
    s3: S3
    triton: Triton | None
    """Triton is None on a processor that it is not built for.

    The encoder then runs in the embedding service.
    """

    @classmethod
    def under(cls, folder: Path) -> Self:
        triton = None
        if Triton.available():
            repository = folder.absolute() / "triton" / "repository"
            if not repository.exists():
                dependencies.build_triton_repository(Settings.load(), repository)
            triton = Triton(folder / "triton", repository)
        return cls(
            Postgres(folder / "postgres"),
            Redis(folder / "redis"),
            OpenSearch(folder / "opensearch"),
            S3(folder / "s3"),
            triton,
        )

    @property
    def servers(self) -> list[Server]:
        return [
            server for server in (self.opensearch, self.s3, self.triton, self.postgres, self.redis) if server
        ]


class Cluster:
    """A Cluster runs Snowsift's processes, in a database and a bucket called `name` on shared stores."""

    def __init__(
        self,
        folder: Path,
        stores: Stores,
        *,
        name: str = "snowsift",
        corpora: Iterable[str] = ("demo", "inbox"),
        replicas: Mapping[str, int] = {},
        settings: Mapping[str, str] = {},
        with_page: bool = False,
    ) -> None:
        self.folder, self.stores = folder.absolute(), stores
        self._name, self._corpora, self._overrides = name, list(corpora), settings
        self.home = self.folder / "home"
        """The processes keep their shared token in this home, where a client finds it."""
        self.inbox, self.outbox = self.folder / "inbox", self.folder / "outbox"
        # Senders hold this broker's password, so it must not be the one that carries internal tasks.
        self.intake = Redis(self.folder / "intake-broker")
        self.services = {
            f"{service}-{number}" if number else service: service
            for service in (*SERVICES, app.GATEWAY)
            for number in range(replicas.get(service, 1))
        }
        self.processes: dict[str, Server] = {
            label: Service(self.folder / label, service, self.settings)
            for label, service in self.services.items()
        }
        if with_page:
            self.processes["web"] = Page(self.folder / "web", self.processes[app.GATEWAY], self.home)
        for queue in (*QUEUES, app.INTAKE):
            arguments = [queue, "--concurrency", str(_CONCURRENCY.get(queue, 1))]
            self.processes[f"worker-{queue}"] = Worker(
                self.folder / f"worker-{queue}", arguments, self.settings
            )

    @property
    def address(self) -> str:
        return self.processes[app.GATEWAY].url

    @property
    def mllp(self) -> str:
        return mllp_address(self.processes[app.GATEWAY])

    def settings(self) -> dict[str, str]:
        addresses = {
            wanted: ",".join(
                self.processes[label].url for label, service in self.services.items() if service == wanted
            )
            for wanted in SERVICES
        }
        inbox = {"url": self.inbox.as_uri(), "outbox": self.outbox.as_uri(), "corpora": self._corpora}
        return {
            "SNOWSIFT_HOME": str(self.home),
            "SNOWSIFT_ADDRESSES": json.dumps(addresses),
            "SNOWSIFT_DATABASE_URL": self.stores.postgres.database_url(self._name),
            "SNOWSIFT_BLOB_URL": self.stores.s3.bucket_url(self._name),
            "SNOWSIFT_SEARCH_URL": self.stores.opensearch.url,
            "SNOWSIFT_BROKER_URL": self.stores.redis.url,
            "SNOWSIFT_TRITON_URL": self.stores.triton.url if self.stores.triton else "",
            "SNOWSIFT_INTAKE_URL": self.intake.url,
            "SNOWSIFT_INBOXES": json.dumps({INBOX: inbox}),
            **self._overrides,
        }

    def start(self) -> None:
        """Starts whatever is not running, the stores too, and returns when all is healthy."""
        self.inbox.mkdir(exist_ok=True)
        if (triton := self.stores.triton) and not has_current_code(triton.repository):
            triton.stop()
            dependencies.build_triton_repository(Settings.load(), triton.repository)
        start_all([*self.stores.servers, self.intake])
        self.stores.postgres.create_database(self._name)
        self.stores.s3.create_bucket(self._name)
        start_all(self.processes.values())

    def stop(self) -> None:
        """Stops its own processes, and leaves the stores."""
        stop_all(self.processes.values())
        self.intake.stop()


def start_all(servers: Iterable[Server]) -> None:
    servers = list(servers)
    for server in servers:
        server.launch()
    for server in servers:
        server.wait()


def stop_all(servers: Iterable[Server]) -> None:
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(Server.stop, servers))
