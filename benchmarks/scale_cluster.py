"""A review of 5 million sentences on PostgreSQL and two OpenSearch nodes, of which one is killed half-way.

`python -m benchmarks.scale_cluster DATA SENTENCES` takes another size.
"""

import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from statistics import median
from urllib.request import urlopen

import psycopg

from benchmarks import large_corpus, scale
from benchmarks.common import print_table, timed
from benchmarks.served import served
from deploy.servers import OpenSearch, Postgres
from deploy.servers.loopback import HOST
from snowsift.dependencies import Dependencies
from snowsift.runtime.settings import Settings
from snowsift.runtime.storage.database import Database

SENTENCES, SHARDS, KILLED_BEFORE = 5_000_000, 4, 8
_TABLES = (
    "corpora",
    "resource_names",
    "change_cursors",
    "documents",
    "revisions",
    "sentences",
    "occurrences",
)


class _Node(OpenSearch):
    """The first node alone can manage the cluster, since two such nodes could not outvote a lost one."""

    tuning = ("-Xms2g", "-Xmx2g")

    def __init__(self, folder: Path, first: "_Node | None" = None) -> None:
        super().__init__(folder)
        self._first = first or self

    def membership(self) -> dict[str, object]:
        roles = ["data", "cluster_manager"] if self._first is self else ["data"]
        return {
            "node.name": self.folder.name,
            "node.roles": roles,
            "discovery.seed_hosts": [f"{HOST}:{self._first.port('transport')}"],
            "cluster.initial_cluster_manager_nodes": [self._first.folder.name],
        }

    def get(self, path: str) -> dict:
        with urlopen(f"http://{HOST}:{self.port()}/{path}", timeout=900) as reply:
            return json.load(reply)


def run(data: Path, sentences: int = SENTENCES) -> None:
    embedded = large_corpus.made(data, sentences, 49)
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o755)
        with (
            Postgres(folder / "postgres") as postgres,
            _Node(folder / "first") as first,
            _Node(folder / "second", first) as second,
        ):
            search_url = f"{first.url},{HOST}:{second.port()}?shards={SHARDS}"
            stores = {"database_url": postgres.url, "search_url": search_url}
            _fill(embedded, Settings(home=folder / "home", **stores), first)
            with served(folder / "home", **stores) as server, server.client() as client:
                concept = scale.begun(client, data)
            with served(folder / "home", **stores) as server, server.client() as client:
                server.settle()
                cold = timed(client.next_batch, concept)[1]
                concept, waits = scale.review(
                    client, data, lambda at: second.kill() if at == KILLED_BEFORE else None
                )
                before, after = waits[:KILLED_BEFORE], waits[KILLED_BEFORE:]
                rows = [
                    ["First batch after a restart, s", cold],
                    ["Next batch on two nodes, median s", median(before)],
                    ["First batch after the kill, s", after[0]],
                    ["Next batch on one node, median s", median(after)],
                    ["Answers given", client.concept(concept).tally.spent],
                    ["Peak GB of Snowsift", server.peak_gigabytes()],
                    ["Training, s", timed(client.train, concept)[1]],
                    ["Sentences scored a second", round(sentences / timed(client.score_corpus, concept)[1])],
                ]
            print_table([f"{sentences:,} sentences", ""], rows)


def _fill(embedded: Path, settings: Settings, node: _Node) -> None:
    """Copies the embedded store's rows, links to its shards, and has Snowsift index its sentences."""
    stores = Dependencies.for_maintenance(settings)
    stores.database.engine.dispose()
    for documents in embedded.glob("blobs/corpora/*/documents"):
        link = stores.blobs.folder / documents.relative_to(embedded / "blobs")
        link.parent.mkdir(0o700, parents=True)
        link.symlink_to(documents)
    with (
        closing(sqlite3.connect(embedded / "snowsift.db")) as source,
        psycopg.connect(settings.database_url.replace("+psycopg", "")) as target,
    ):
        # The rows are known to be sound, so their foreign keys are not checked.
        target.execute("SET session_replication_role = replica")
        for table in _TABLES:
            rows = source.execute(
                f"SELECT * FROM {table}" + " WHERE key NOT LIKE '%/concepts/%'" * (table == "resource_names")
            )
            columns = ", ".join(f'"{column[0]}"' for column in rows.description)
            # The other indexes are made afterwards, which is several times quicker.
            indexes = target.execute(
                "SELECT indexname, indexdef FROM pg_indexes WHERE tablename = %s AND indexname LIKE 'ix%%'",
                [table],
            ).fetchall()
            for index, _ in indexes:
                target.execute(f"DROP INDEX {index}")
            with target.cursor().copy(f"COPY {table} ({columns}) FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
            for _, definition in indexes:
                target.execute(definition)
        target.commit()
        target.autocommit = True
        target.execute("VACUUM ANALYZE")
        (size,) = target.execute("SELECT pg_database_size(current_database())").fetchone()
    seconds = timed(
        stores.index.rebuild, *large_corpus.index_of(Database(f"sqlite:///{embedded}/snowsift.db"))
    )[1]
    node.get("_cluster/health?wait_for_status=green&timeout=600s")
    stats = node.get("snowsift-*/_stats/store,docs")["_all"]
    shards = sum(path.stat().st_size for path in embedded.glob("blobs/corpora/*/documents/*/shards/*"))
    print_table(
        ["Indexed a second", "PostgreSQL, GB", "Index with its replicas, GB", "Shards, GB"],
        [
            [
                round(stats["primaries"]["docs"]["count"] / seconds),
                size / 1e9,
                stats["total"]["store"]["size_in_bytes"] / 1e9,
                shards / 1e9,
            ]
        ],
    )


if __name__ == "__main__":
    run(Path(sys.argv[1]), int(sys.argv[2]))
