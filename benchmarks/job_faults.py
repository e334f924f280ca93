"""Kills the blob store during imports, and workers during the jobs of GWAS and of curated tables.

    python -m benchmarks.job_faults [--only blobs] [--only gwas] [--only table] [--rounds 3] [--seed 0]

Each piece of work is first done without a fault on a local cluster, and later results are compared with that.
"""

import argparse
import random
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from benchmarks import kills
from benchmarks.common import import_paths, print_table
from benchmarks.forks import Fork
from deploy.cluster import sender
from deploy.cluster.layout import INBOX
from snowsift.client import Client, CuratedFiles, SnowsiftError
from snowsift.demo import gwas, registry
from snowsift.runtime.jobs.orm import Job, JobState, Task, TaskState
from snowsift.runtime.storage.database import Database
from snowsift.v1 import gwas_pb2
from tests import pages
from tests.support import eventually

PARTS = ("blobs", "gwas", "table")
ROUNDS = 3
FAULTS = ("Lost or changed", "Doubled or extra", "Calls that failed", "Jobs that failed")
Results = Counter[object]
"""Results are the records that a piece of work gave, each with the number of its copies."""


@dataclass
class Bench:
    on: kills.Deployment
    forks: Mapping[str, Fork]
    client: Client
    database: Database
    folder: Path
    draw: random.Random
    totals: Counter[str] = field(default_factory=Counter)

    def compare(self, wanted: Results, work: Callable[[], Results], fault: Callable[..., None]) -> None:
        """Does the work, and meanwhile calls `fault` with a function that tells whether it has ended."""
        with ThreadPoolExecutor(1) as thread:
            working = thread.submit(work)
            fault(working.done)
            try:
                found = working.result()
            except (SnowsiftError, TimeoutError) as error:
                print(f"A call failed: {error}", flush=True)
                self.totals["Calls that failed"] += 1
                return
        self.totals.update({"Records compared": wanted.total(), FAULTS[0]: (wanted - found).total()})
        self.totals[FAULTS[1]] += (found - wanted).total()
        for record in (wanted - found) + (found - wanted):
            print(f"Differs: {record!r:.300}", flush=True)

    def kill_in_each_task(self, work: Callable[[], Results], prefix: str, rounds: int) -> None:
        """Repeats the work, and kills a worker once in each kind of task whose name has this prefix."""
        seconds: dict[str, float] = {}
        with ThreadPoolExecutor(1) as thread:
            first = thread.submit(work)
            for kind, _ in self._running_tasks(prefix, first.done):
                began = seconds.setdefault(f"began {kind}", time.monotonic())
                seconds[kind] = time.monotonic() - began

        def kill(is_done: Callable[[], bool]) -> None:
            due: dict[str, float] = {}
            for kind, queue in self._running_tasks(prefix, is_done):
                delay = self.draw.uniform(0, 0.8 * seconds.get(kind, 0))
                if time.monotonic() >= due.setdefault(kind, time.monotonic() + delay):
                    due[kind] = float("inf")
                    for action in (Fork.kill, Fork.launch, Fork.wait):
                        action(self.forks[f"worker-{queue}"])
                    self.totals.update(["Kills", f"… in {kind}"])

        for _ in range(rounds):
            self.compare(first.result(), work, kill)
            print(dict(self.totals), flush=True)

    def settle(self) -> list[Job]:
        """Waits until no job runs, and returns those that failed."""
        eventually(
            lambda: not self.database.scalars(sa.select(Job.id).where(Job.state != JobState.DONE)), 900
        )
        return list(self.database.scalars(sa.select(Job).where(Job.error.is_not(None))))

    def _running_tasks(self, prefix: str, is_done: Callable[[], bool]) -> Iterator[tuple[str, str]]:
        running = (
            sa.select(Task).filter_by(state=TaskState.RUNNING).where(Task.kind.regexp_match(f"^{prefix}"))
        )
        while not is_done():
            yield from ((task.kind, task.queue) for task in self.database.scalars(running.limit(1)))
            time.sleep(0.02)


def blobs(bench: Bench, rounds: int) -> None:
    """Imports texts, PDFs and a scan, by upload and by queue, while S3 is killed and stays down."""
    (files := bench.folder / "files").mkdir()
    for number in range(24):
        own = [f"Claim {number} was heard on day {page} of the trial." for page in range(9)]
        if number % 6:
            (files / f"{number}.txt").write_text("\n\n".join(own))
        else:
            (pages.write_text_pdf if number else pages.write_scanned_pdf)(files / f"{number}.pdf", own)
    (store,) = (server for server in bench.on.stores if "s3" in server.folder.name)
    client, corpora = bench.client, iter(_corpora(rounds))

    def work() -> Results:
        uploaded, queued = next(corpora), next(corpora)
        messages = sender.messages_for(files, bench.on.folder / "inbox", INBOX, queued)
        broker = bench.on.environment["SNOWSIFT_INTAKE_URL"]
        with ThreadPoolExecutor(1) as thread:
            delivering = thread.submit(sender.deliver, broker, bench.on.folder / "outbox", messages)
            bench.totals["Calls that failed"] += import_paths(client, uploaded, [files])
        results: Results = Counter((each["document_id"], each["state"]) for each in delivering.result())
        for way, corpus in enumerate((uploaded, queued)):
            results.update((way, hit.occurrence.text) for hit in client.search(corpus, "claim heard"))
            for document in client.documents(corpus):
                sentences = client.read_document(corpus, document.document_id).sentences
                results.update(
                    (way, document.document_id, document.revision, each.text) for each in sentences
                )
        return results

    def outage(is_done: Callable[[], bool]) -> None:
        moment = jobs() + bench.draw.uniform(1, 0.8 * jobs_of_a_round)
        eventually(lambda: is_done() or jobs() >= moment)
        store.kill()
        bench.totals.update({"Kills": 1, "… before the import had ended": not is_done()})
        # Long enough for a task to use up its attempts, if an outage were counted against it.
        time.sleep(bench.draw.uniform(5, 40))
        waiting = bench.database.scalars(sa.select(Job.status_message).where(Job.state != JobState.DONE))
        bench.totals["… in which a job said that it waits for the blob store"] += "blob store" in str(waiting)
        store.start()

    def jobs() -> int:
        return len(bench.database.scalars(sa.select(Job.id)))

    before = jobs()
    wanted, jobs_of_a_round = work(), jobs() - before
    for _ in range(2 * rounds):
        bench.compare(wanted, work, outage)
        print(dict(bench.totals), flush=True)


def gwas_jobs(bench: Bench, rounds: int) -> None:
    gwas.write(data := bench.folder / "gwas")
    articles = sorted((data / "articles").iterdir())[:30]
    client, files = bench.client, CuratedFiles(articles, data / "studies.tsv", data / "ancestry.tsv")

    def work() -> Results:
        before = _count(partial(client.gwas_models, "model"))
        client.train_gwas("model", files)
        results: Results = Counter({"version": _count(partial(client.gwas_models, "model")) - before})
        results.update(
            str(each.extraction) for each in client.extract_gwas("model", sorted((data / "new").iterdir()))
        )
        for start, result in (
            (client.start_gwas_labeling, gwas_pb2.LabelArticlesResponse),
            (partial(client.start_gwas_evaluation, folds=2, keep_extractions=True), gwas_pb2.GwasEvaluation),
        ):
            client.wait(operation := start(files), result)
            results.update(map(str, (*client.gwas_articles(operation), *client.gwas_results(operation))))
            client.delete_gwas_results(operation)
        return results

    bench.kill_in_each_task(work, "gwas", rounds)


def table_jobs(bench: Bench, rounds: int) -> None:
    registry.write(data := bench.folder / "registry")
    client, corpus = bench.client, "pathology"
    import_paths(client, corpus, [data / "reports"])
    tables = (f"{corpus}/registry-{number}" for number in range(rounds + 1))

    def work() -> Results:
        columns = client.import_table(table := next(tables), data / "registry.csv").table.columns
        client.promote(table, client.train(table).version)
        results: Results = Counter((each.name, each.kind) for each in columns)
        results.update(model.version for model in client.models(table))
        results.update((each.key, each.column) for each in client.contradictions(table))
        for row in client.filled_rows(table):
            results.update((row.key, cell.column, cell.state, str(cell.values)) for cell in row.cells)
        return results

    bench.kill_in_each_task(work, "(training|inference)", rounds)


def _corpora(rounds: int) -> list[str]:
    return [f"claims-{number}" for number in range(2 * (2 * rounds + 1))]


def _count(listing: Callable[[], Iterator[object]]) -> int:
    with suppress(SnowsiftError):
        return len(list(listing()))
    return 0


@contextmanager
def _bench(rounds: int, seed: int) -> Iterator[Bench]:
    with (
        tempfile.TemporaryDirectory() as name,
        kills.cluster(Path(name), _corpora(rounds), everything=True) as on,
        kills.forked(on) as forks,
        Client(on.address, home=Path(on.environment["SNOWSIFT_HOME"]), patience=300) as client,
    ):
        yield Bench(on, forks, client, kills.stores_of(on).database, Path(name), random.Random(seed))


def run(data: Path | None = None, parts: Sequence[str] = PARTS, rounds: int = ROUNDS, seed: int = 0) -> None:
    """Needs no data."""
    with _bench(rounds, seed) as bench:
        failed: set[str] = set()
        for part in parts:
            bench.totals = Counter(dict.fromkeys(FAULTS, 0))
            {"blobs": blobs, "gwas": gwas_jobs, "table": table_jobs}[part](bench, rounds)
            for job in bench.settle():
                bench.totals["Jobs that failed"] += job.id not in failed
                failed.add(job.id)
            print_table(["", part], bench.totals.items())
        print_table(["", "At the end"], kills.left_behind(bench.on).items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", choices=PARTS, action="append", help="By default all.")
    parser.add_argument("--rounds", type=int, default=ROUNDS, help="How often to repeat each piece of work.")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    run(None, arguments.only or PARTS, arguments.rounds, arguments.seed)


if __name__ == "__main__":
    main()
