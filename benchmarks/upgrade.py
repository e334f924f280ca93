"""Upgrades a local cluster that has work under way, and counts what is lost or doubled.

    python -m benchmarks.upgrade [--from COMMIT] [--no-token]

The earlier release is taken from this checkout's history, and runs on this checkout's libraries. Its
processes are first replaced one at a time, as far as this release allows. Then the rest are stopped, with
jobs at each stage, and this release is started. The status is 1 if anything is lost or doubled.
"""

import argparse
import json
import os
import secrets
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import psycopg

from benchmarks.common import print_table
from deploy import programs
from deploy.cluster import Cluster, Stores, sender
from deploy.cluster.layout import INBOX, stop_all
from deploy.servers import Server, ServerError
from snowsift.app import STATELESS
from snowsift.client import Client
from snowsift.demo import gwas
from snowsift.v1.snowball_pb2 import VERDICT_YES
from tests import pages
from tests.mirror import Mirror
from tests.support import UNRECORDED, eventually, idle, put

LAST_RELEASE = "854aad3"
CORPUS, CONCEPT, DELETED = "demo", "demo/unrecorded", "mixed-uploaded-1.txt"
REFUSAL = "cannot run together"
PATIENCE = 900
GWAS_MODELS = ("read", "unread")


class Upgrade:
    def __init__(self, folder: Path, commit: str, token: str) -> None:
        self._folder, self._token, self._source = folder, token, folder / "earlier"
        self._source.mkdir()
        archive = subprocess.check_output(["git", "archive", commit], cwd=programs.TOOLS.parent)
        subprocess.run(["tar", "--extract"], input=archive, cwd=self._source, check=True)
        (self._source / ".tools").symlink_to(programs.TOOLS)
        self._operations: list[str] = []
        self._messages: list[dict[str, Any]] = []
        self._sentences: dict[str, list[str]] = {}
        """The sentences that each file was sent with."""
        self._trainings = 1

    def run(self) -> tuple[dict[str, object], dict[str, int]]:
        """Returns what was done, and the counts of faults."""
        try:
            self._earlier("start")
            # The folders tell each object which process is its own, whichever release started that.
            self._cluster = self._this_release()
            before = self._earlier("review", self._folder)
            done = self._roll() | self._stop_with_jobs_under_way()
            self._cluster.start()
            with Client(
                self._cluster.address, token=self._token, home=self._cluster.home, patience=120
            ) as client:
                faults = self._faults(client, before)
            return done | {"Jobs": len(self._operations), "Files": len(self._sentences)}, faults
        finally:
            cluster = self._this_release()
            cluster.stop()
            stop_all(cluster.stores.servers)

    def _roll(self) -> dict[str, object]:
        """Replaces what it can while imports run, and starts a new replica beside each of the rest."""
        cluster, replaced, refused = self._cluster, [], []
        for name, process in cluster.processes.items():
            if name in STATELESS and self._token:
                self._send(f"replacing-{name}")
                process.stop()
                process.start()
                replaced.append(name)
        self._send("mixed")
        self._train("default")
        beside = Cluster(self._folder / "replicas", cluster.stores, settings=cluster.settings())
        for name, process in beside.processes.items():
            if name not in replaced:
                if not _is_refused(process):
                    raise ServerError(f"{name} was not refused beside the earlier release.")
                refused.append(name)
        eventually(lambda: not self._tasks(), PATIENCE)
        return {"Replaced one at a time": ", ".join(replaced), "Refused to start": ", ".join(refused)}

    def _stop_with_jobs_under_way(self) -> dict[str, object]:
        processes = self._cluster.processes
        self._train("paper", "default", "default", "default")
        eventually(lambda: "training.publish" in self._tasks(), PATIENCE)
        stop_all([processes["worker-train"], processes["worker-score"]])
        gwas.write(data := self._folder / "gwas")
        self._operations += self._earlier("train_gwas", GWAS_MODELS[0], data)
        eventually(lambda: "gwas.train" in self._tasks(), PATIENCE)
        self._send("reading", scanned_pages=12)
        eventually(lambda: "corpus.assemble" in self._tasks(), PATIENCE)
        processes["worker-ingest"].stop()
        self._operations += self._earlier("train_gwas", GWAS_MODELS[1], data)
        self._operations += self._earlier("delete_and_score", DELETED)
        self._train("default")
        self._send("waiting")
        processes["worker-intake"].stop()
        self._send("in-the-broker")
        stop_all(processes.values())
        tasks = sorted(self._tasks().items())
        return {"Tasks under way at the stop": ", ".join(f"{kind} {count}" for kind, count in tasks)}

    def _faults(self, client: Client, before: dict[str, Any]) -> dict[str, int]:
        # Nothing is sent again, as a sender would, so that a lost message shows.
        def receipts() -> list[str]:
            return [sender.receipt(self._cluster.outbox, each).get("state", "") for each in self._messages]

        with suppress(AssertionError):
            eventually(lambda: set(receipts()) <= {"STATE_IMPORTED", "STATE_FAILED"}, PATIENCE)
        eventually(lambda: all(client.poll(name).done for name in self._operations), PATIENCE)
        idle(client, CORPUS)
        named = {
            each.name: each for each in (*client.operations(CORPUS), *map(client.poll, self._operations))
        }
        failed = [each for each in named.values() if each.HasField("error")]
        for operation in failed:
            print(f"{operation.name} failed: {operation.error.message}", file=sys.stderr)
        listed = Counter(each.document_id for each in client.documents(CORPUS))
        wanted = Counter([*self._sentences, *(f"letter-{number}.txt" for number in range(6))])
        del wanted[DELETED]
        texts = {id_: client.read_document(CORPUS, id_).text for id_ in self._sentences if id_ in listed}
        answers = {
            each.occurrence.sentence_id: each.verdict == VERDICT_YES for each in client.answers(CONCEPT)
        }
        client.score_corpus(CONCEPT)
        put(client, client.create_corpus("new"), "new.txt", UNRECORDED)
        mirror = Mirror(client, CORPUS, CONCEPT)
        cursors = [each.cursor for each in mirror.catch_up(gaps=True)]
        versions = len(list(client.models(CONCEPT)))
        return {
            "Jobs that failed": len(failed),
            "Messages without a receipt of their import": sum(
                each != "STATE_IMPORTED" for each in receipts()
            ),
            "Documents lost": (wanted - listed).total(),
            "Documents doubled or not deleted": (listed - wanted).total(),
            "Sentences lost or doubled": sum(
                text.count(each) != 1 for id_, text in texts.items() for each in self._sentences[id_]
            ),
            "Documents that are not scored": len(set(listed) - set(mirror.scored)),
            "Findings in which the feed and the list differ": int(not mirror.agrees()),
            "Places in the feed that went back": int(cursors[-1] <= before["cursors"][-1]),
            "Answers lost or changed": len(answers.items() ^ before["answers"].items()),
            "Versions lost or doubled": abs(versions - self._trainings)
            + sum(abs(len(list(client.gwas_models(name))) - 1) for name in GWAS_MODELS),
        }

    def _send(self, wave: str, scanned_pages: int = 0) -> None:
        """Uploads some files, and sends as many through the intake queue."""
        for way in ("uploaded", "queued"):
            (folder := self._folder / "files" / wave / way).mkdir(parents=True)
            for number in range(5):
                path = folder / f"{wave}-{way}-{number}.{'txt' if number else 'pdf'}"
                count = 1 if number else max(scanned_pages, 6)
                first = 100 * len(self._sentences) + 1000
                own = [f"Claim {first + page} was heard in the morning." for page in range(count)]
                self._sentences[path.name] = own
                if number:
                    path.write_text(f"{own[0]}\n\n{UNRECORDED}\n")
                else:
                    (pages.write_scanned_pdf if scanned_pages else pages.write_text_pdf)(path, own)
        self._operations += self._earlier("import_files", folder.with_name("uploaded"))
        messages = sender.messages_for(folder, self._cluster.inbox, INBOX, CORPUS)
        sender.send(self._cluster.intake.url, messages := [each | {"case": wave} for each in messages])
        self._messages += messages

    def _train(self, *recipes: str) -> None:
        self._operations += self._earlier("train", *recipes)
        self._trainings += len(recipes)

    def _tasks(self) -> dict[str, int]:
        """Returns how many tasks of each kind have not ended."""
        url = self._cluster.settings()["SNOWSIFT_DATABASE_URL"].replace("+psycopg", "")
        with closing(psycopg.connect(url, application_name="benchmark")) as connection:
            return dict(
                connection.execute("SELECT kind, count(*) FROM tasks WHERE state <> 'done' GROUP BY 1")
            )

    def _this_release(self) -> Cluster:
        folder = self._folder / "cluster"
        return Cluster(folder, Stores.under(folder), settings={"SNOWSIFT_TOKEN": self._token})

    def _earlier(self, step: str, *arguments: object) -> Any:
        print(f"The earlier release: {step}", file=sys.stderr, flush=True)
        script, path = (
            Path(__file__).with_name("upgrade_earlier.py"),
            [self._source, self._source / "services"],
        )
        own = {"PYTHONPATH": os.pathsep.join(map(str, path)), "SNOWSIFT_TOKEN": self._token}
        command = [sys.executable, "-P", script, self._folder / "cluster", step, *map(str, arguments)]
        return json.loads(subprocess.check_output(command, cwd=self._source, env=os.environ | own))


def _is_refused(process: Server) -> bool:
    try:
        process.start()
    except ServerError as error:
        return REFUSAL in str(error)
    finally:
        process.kill()
    return False


def run(data: Path | None = None, commit: str = LAST_RELEASE, with_token: bool = True) -> bool:
    """Needs no data. Returns whether nothing was lost or doubled."""
    with tempfile.TemporaryDirectory() as name:
        done, faults = Upgrade(Path(name), commit, secrets.token_hex(16) if with_token else "").run()
    print_table(["", f"From {commit}"], (done | faults).items())
    return not any(faults.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--from", dest="commit", default=LAST_RELEASE, help="The earlier release's commit.")
    parser.add_argument(
        "--no-token", action="store_true", help="Without SNOWSIFT_TOKEN, as `make cluster` is."
    )
    arguments = parser.parse_args()
    sys.exit(not run(None, arguments.commit, not arguments.no_token))


if __name__ == "__main__":
    main()
