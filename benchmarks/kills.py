"""Kills Snowsift's processes at random moments, and counts what is lost, doubled or left on disk.

    python -m benchmarks.kills [--count 200] [--mode embedded] [--mode cluster] [--seed 0]

The client repeats a call that is cut off, as it does for a user. After each kill, the corpus is compared with
the plain model.
"""

import argparse
import math
import random
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from benchmarks import leftovers
from benchmarks.common import print_table, timed
from benchmarks.forks import Fork
from benchmarks.plain_model import DOCUMENT_IDS, STATEMENTS, CheckedCorpus, Mismatch
from deploy.cluster import Cluster, Stores
from deploy.cluster.layout import start_all, stop_all
from deploy.cluster.processes import Service
from deploy.servers import Server
from snowsift.client import Client, SnowsiftError
from snowsift.dependencies import Dependencies
from snowsift.inventory import orphans
from snowsift.runtime.settings import SERVICES, Settings

MODES = ("embedded", "cluster")
KILLS = 200
SHORT_LEASES = {"SNOWSIFT_LEASE_SECONDS": "2"}
_FOLLOWING = ("gateway", "corpus", "search", "snowball", "training", "inference")
_IMPORTING = (*_FOLLOWING, "ocr", "segmentation", "embedding", *["worker-ingest"] * 3, "corpus")
# The processes of a cluster that take part in each operation. The busiest are named more than once.
VICTIMS = {
    "import": _IMPORTING,
    "replace": _IMPORTING,
    "delete": (*_FOLLOWING, "worker-ingest", "worker-ingest", "corpus"),
    "answer": ("gateway", "corpus", "snowball", "snowball"),
    "undo": ("gateway", "snowball", "snowball"),
    "train": ("gateway", "snowball", "training", "worker-train", "worker-train"),
    "promote": ("gateway", "corpus", "training", "inference", "worker-score", "worker-score"),
    "read the feed": ("gateway", "corpus", "snowball", "inference", "inference"),
}
WEIGHTS = {"import": 3, "replace": 3, "delete": 2, "answer": 4, "undo": 2}
FAULTS = ("Lost", "Doubled or extra", "Calls that failed")


@dataclass(frozen=True)
class Deployment:
    folder: Path
    """Holds all that Snowsift's own processes write: the home, the logs and the temporary folder."""
    address: str
    environment: Mapping[str, str]
    processes: Mapping[str, Server]
    stores: Sequence[Server] = ()


@contextmanager
def embedded(folder: Path) -> Iterator[Deployment]:
    own = folder / "snowsift"
    environment = {"SNOWSIFT_HOME": str(own / "home")}
    service = Service(own / "all", " ".join(SERVICES), lambda: environment)
    yield Deployment(own, service.url, environment, {"all": service})


@contextmanager
def cluster(folder: Path, corpora: Sequence[str] = (), *, everything: bool = False) -> Iterator[Deployment]:
    """Gives the processes in `VICTIMS`, or `everything`, with an inbox that takes these corpora."""
    stores = Stores.under(folder)
    layout = Cluster(folder / "snowsift", stores, corpora=corpora, settings=SHORT_LEASES)
    busy = {name: layout.processes[name] for names in VICTIMS.values() for name in names}
    servers = [*stores.servers, layout.intake] if everything else stores.servers
    try:
        layout.inbox.mkdir()
        start_all(servers)
        stores.postgres.create_database("snowsift")
        stores.s3.create_bucket("snowsift")
        processes = layout.processes if everything else busy
        yield Deployment(layout.folder, layout.address, layout.settings(), processes, stores.servers)
    finally:
        stop_all(servers)


@contextmanager
def forked(on: Deployment) -> Iterator[dict[str, Fork]]:
    """Starts a deployment's processes, and kills them in the end."""
    (temporary := on.folder / "temporary").mkdir()
    forks = {label: Fork(server, temporary) for label, server in on.processes.items()}
    try:
        for action in (Fork.launch, Fork.wait):
            for fork in forks.values():
                action(fork)
        yield forks
    finally:
        for fork in forks.values():
            fork.kill()


@dataclass
class Trial:
    """Runs random operations on one deployment, and kills a process during about half of them."""

    deployment: Deployment
    forks: Mapping[str, Fork]
    client: Client
    uploads: Path
    draw: random.Random
    totals: Counter[str] = field(default_factory=Counter)
    deleted_words: list[str] = field(default_factory=list)
    words_on_disk: set[str] = field(default_factory=set)
    """The words that were in a file of Snowsift's own when their deletion had ended."""
    _seconds: dict[str, float] = field(default_factory=dict)

    def run(self, kills: int) -> None:
        start = time.monotonic()
        while self.totals["Kills"] < kills:
            checked = CheckedCorpus(self.client, self.uploads)
            try:
                checked.add(DOCUMENT_IDS[0], STATEMENTS)
                checked.answer(DOCUMENT_IDS[0], STATEMENTS[0], True)
                checked.train()
                checked.promote(1)
                while self.totals["Kills"] < kills:
                    if self._step(checked) and self.totals["Kills"] % 10 == 0:
                        counts = ", ".join(
                            f"{self.totals[name]} {name.lower()}" for name in ("Kills", *FAULTS)
                        )
                        print(f"{time.monotonic() - start:4.0f} s: {counts}", flush=True)
            except (Mismatch, SnowsiftError) as error:
                # The model is out of step now, so the run goes on in a new corpus.
                print(f"After kill {self.totals['Kills']}: {error}", flush=True)
                self.totals["Calls that failed"] += isinstance(error, SnowsiftError)
                self.totals["Lost"] += len(getattr(error, "lost", ()))
                self.totals["Doubled or extra"] += len(getattr(error, "extra", ()))
                if not self.totals["Kills"]:
                    raise
            self.deleted_words += checked.deleted_words

    def _step(self, checked: CheckedCorpus) -> bool:
        """Runs one operation, and returns whether a process was killed."""
        operations = self._operations(checked)
        (name,) = self.draw.choices(list(operations), [WEIGHTS.get(each, 1.5) for each in operations])
        deleted_before, is_killed = (
            len(checked.deleted_words),
            name in self._seconds and self.draw.random() < 0.6,
        )
        self.totals["Operations"] += 1
        if is_killed:
            self._kill_during(name, operations[name])
        else:
            seconds = timed(operations[name])[1]
            self._seconds[name] = min(seconds, (self._seconds.get(name, seconds) + seconds) / 2)
        if words := checked.deleted_words[deleted_before:]:
            self.words_on_disk |= leftovers.words_in_files(self.deployment.folder, words)
        if is_killed:
            checked.check_records()
            checked.check_feed()
        return is_killed

    def _operations(self, checked: CheckedCorpus) -> dict[str, Callable[[], object]]:
        """Returns the operations that can be run now, each with its arguments drawn."""
        draw, stored = self.draw, sorted(checked.revisions)
        statements = draw.sample(STATEMENTS, draw.randint(0, 3))
        version = draw.randint(1, checked.version_count)
        operations: dict[str, Callable[[], object]] = {
            "promote": lambda: (checked.promote(version), checked.wait_for_jobs()),
            "read the feed": checked.check_feed,
        }
        if free := [id_ for id_ in DOCUMENT_IDS if id_ not in stored]:
            operations["import"] = partial(checked.replace, draw.choice(free), statements)
        if stored:
            id_ = draw.choice(stored)
            sentence = draw.choice(checked.answerable(id_))
            operations["answer"] = partial(checked.answer, id_, sentence, draw.random() < 0.6)
            operations["replace"] = partial(checked.replace, id_, statements)
            operations["delete"] = partial(checked.delete, id_)
        if checked.answers:
            operations["undo"] = checked.undo
        if checked.can_train():
            operations["train"] = checked.train
        return operations

    def _kill_during(self, name: str, operation: Callable[[], object]) -> None:
        victim = self.forks.get("all") or self.forks[self.draw.choice(VICTIMS[name])]
        delay, ended = self.draw.uniform(0, self._seconds[name]), threading.Event()

        def kill_and_restart() -> None:
            self.totals["Kills before the operation had ended"] += not ended.wait(delay)
            victim.kill()
            self.totals["Kills"] += 1
            victim.launch()
            victim.wait()

        with ThreadPoolExecutor(1) as thread:
            killing = thread.submit(kill_and_restart)
            try:
                operation()
            finally:
                ended.set()
                killing.result()


def measure(mode: str, kills: int, seed: int) -> dict[str, object]:
    with (
        tempfile.TemporaryDirectory() as name,
        {"embedded": embedded, "cluster": cluster}[mode](Path(name)) as on,
    ):
        home = Path(on.environment["SNOWSIFT_HOME"])
        with forked(on) as forks, Client(on.address, home=home, patience=120) as client:
            trial = Trial(on, forks, client, Path(name), random.Random(seed))
            _, seconds = timed(trial.run, kills)
            found = _deleted_text(on, trial) | left_behind(on)
        counted = ("Operations", "Kills", "Kills before the operation had ended", *FAULTS)
        return {**{each: trial.totals[each] for each in counted}, **found, "Seconds": round(seconds)}


def stores_of(on: Deployment) -> Dependencies:
    urls = {each: on.environment.get(f"SNOWSIFT_{each.upper()}", "") for each in ("database_url", "blob_url")}
    return Dependencies.for_maintenance(Settings(home=on.environment["SNOWSIFT_HOME"], **urls))


def _deleted_text(on: Deployment, trial: Trial) -> dict[str, object]:
    words = trial.deleted_words
    return {
        "Deleted revisions": len(words),
        "… with text in Snowsift's files": len(
            trial.words_on_disk | leftovers.words_in_files(on.folder, words)
        ),
        "… with text in a row or a blob": len(leftovers.words_in_stores(stores_of(on), words)),
        "… with text in a store server's files": ", ".join(
            f"{server.name} {len(leftovers.words_in_files(server.folder, words))}"
            for server in on.stores
            if server.name != "triton"
        ),
    }


def left_behind(on: Deployment) -> dict[str, object]:
    """Counts the files that should not be there, and those that should. No job may be running."""
    parts = stores_of(on)
    found: dict[str, object] = {
        "Temporary files": len(leftovers.files_in(on.folder / "temporary")),
        "Missing or damaged blobs": len(leftovers.faulty_blobs(parts)),
        "Orphan or partial blobs": len(leftovers.stray_blobs(parts)),
    }
    orphans.sweep(parts.database, parts.blobs, math.inf)
    found["… after the next sweep"] = len(stray := leftovers.stray_blobs(parts))
    for key in stray:
        print(f"Left in the blob store: {key}")
    parts.database.engine.dispose()
    return found


def run(data: Path | None = None, modes: Sequence[str] = MODES, kills: int = KILLS, seed: int = 0) -> None:
    """Needs no data."""
    for mode in modes:
        print(f"{kills} kills, {mode}", flush=True)
        print_table(["", mode], measure(mode, kills, seed).items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--count", type=int, default=KILLS, help="How many kills in each mode.")
    parser.add_argument("--mode", choices=MODES, action="append", help="By default both.")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    run(None, arguments.mode or MODES, arguments.count, arguments.seed)


if __name__ == "__main__":
    main()
