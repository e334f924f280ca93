"""Parts fail while documents arrive by queue, a reviewer answers and a model trains."""

import base64
import json
import random
import threading
from contextlib import contextmanager

import pytest
import redis
import sqlalchemy as sa

from deploy.cluster import sender
from deploy.cluster.layout import INBOX
from snowsift.client import Client, Unavailable
from snowsift.demo.letters import is_lack_of_documentation, load_letters
from snowsift.runtime.jobs.broker import CeleryRunner
from snowsift.v1.corpus_pb2 import ImportDocumentResponse
from snowsift.v1.snowball_pb2 import VERDICT_YES
from snowsift.v1.training_pb2 import Model
from tests import pages
from tests.mirror import Mirror
from tests.support import UNRECORDED, eventually, idle, new_concept, sentences_of, write_files

pytestmark = pytest.mark.slow
# A wave needs about a dozen documents, so a test with few faults takes only the first of them.
DOCUMENTS, FEW = 200, 60


@pytest.fixture(scope="module")
def documents(tmp_path_factory):
    """Short letters. Every twentieth is a PDF that takes several tasks, and two are scans."""
    folder, draw = tmp_path_factory.mktemp("documents"), random.Random(0)
    stock = [sentence for letter in load_letters() for sentence in letter.sentences]
    for number in range(DOCUMENTS):
        own = f"The visit of claimant {number} was brief."
        if number % 20 == 10:
            pages.write_text_pdf(folder / f"{number:03}.pdf", [own, *draw.sample(stock, 5)])
        elif number % 100 == 25:
            pages.write_image(folder / f"{number:03}.png", f"{own} {draw.choice(stock)}")
        else:
            write_files(folder, {f"{number:03}.txt": f"{own} {draw.choice(stock) if number else UNRECORDED}"})
    return folder


class Run:
    """One corpus's import, review and training, which `wave` moves on between faults."""

    def __init__(self, cluster, client, documents, corpus, waves, count=DOCUMENTS):
        self.cluster, self.client, self.corpus = cluster, client, corpus
        self.messages = sender.messages_for(documents, cluster.inbox, INBOX, corpus)[:count]
        self._waves = [self.messages[5 + start :: waves] for start in range(waves)]
        self.answers, self.trainings = [], []
        self._database = sa.create_engine(cluster.settings()["SNOWSIFT_DATABASE_URL"], poolclass=sa.NullPool)
        sender.deliver(cluster.intake.url, cluster.outbox, self.messages[:5])
        self.concept = new_concept(client, corpus, ["no documentation"])
        self._answer()
        client.promote(self.concept, client.train(self.concept).version)

    def wave(self, busy="corpus.%"):
        """Returns when more documents and a training job are under way, and a task like `busy` is running."""
        self._answer()
        if busy.startswith("training"):
            # A network takes long enough to be caught in the middle.
            self.trainings.append(self.client.start_training(self.concept, recipe="paper", trials=1))
        else:
            self.trainings.append(self.client.start_training(self.concept))
        sender.send(self.cluster.intake.url, self._waves.pop())
        running = sa.text("SELECT count(*) FROM tasks WHERE state = 'running' AND kind LIKE :busy")
        with self._database.connect() as connection:
            eventually(lambda: connection.scalar(running, {"busy": busy}))

    def refused(self, call):
        """The call fails as UNAVAILABLE, and not by running out its deadline."""
        with (
            Client(self.cluster.address, home=self.cluster.home, timeout=20, patience=0) as impatient,
            pytest.raises(Unavailable),
        ):
            call(impatient)

    def end(self, clean):
        """Checks that all has ended as it does without a fault."""
        assert not self._waves
        client, count = self.client, len(self.messages)
        receipts = sender.deliver(self.cluster.intake.url, self.cluster.outbox, self.messages, patience=300)
        assert [each.get("outcome", each) for each in receipts] == ["OUTCOME_ADDED"] * count
        versions = sorted(client.wait(operation, Model).version for operation in self.trainings)
        assert [1, *versions] == [model.version for model in client.models(self.concept)]
        idle(client, self.corpus)
        assert [each.error.message for each in client.operations(self.corpus) if each.HasField("error")] == []
        assert [
            (a.occurrence.sentence_id, a.verdict == VERDICT_YES) for a in client.answers(self.concept)
        ] == self.answers
        assert len(list(client.search(self.corpus, "visit of claimant"))) == count
        client.score_corpus(self.concept)
        mirror = Mirror(client, self.corpus, self.concept)
        mirror.catch_up()
        assert mirror.agrees() and len(mirror.scored) == count
        assert sentences_of(client, self.corpus) == {each["id"]: clean[each["id"]] for each in self.messages}

    def _answer(self):
        shown = self.client.next_batch(self.concept).questions[0].occurrence
        verdict = shown.text == UNRECORDED or is_lack_of_documentation(shown.text)
        self.client.answer(self.concept, shown.sentence_id, verdict)
        self.answers.append((shown.sentence_id, verdict))


@pytest.fixture(scope="module")
def clean(documents, tmp_path_factory):
    """What an import with no fault and no queue makes of the same files."""
    with Client(home=tmp_path_factory.mktemp("home")) as client:
        corpus = client.create_corpus("clean")
        for operation in [client.start_import(corpus, path) for path in documents.iterdir()]:
            client.wait(operation, ImportDocumentResponse)
        sentences = sentences_of(client, corpus)
    assert len(sentences) == DOCUMENTS and all(len(each) >= 2 for each in sentences.values())
    return sentences


def test_every_worker_and_service_is_killed_in_turn(cluster, client, documents, clean):
    run = Run(cluster, client, documents, "killed", waves=len(cluster.processes))
    needs = {
        "ocr": lambda c: c.predict_file(run.concept, documents / "000.txt"),
        "search": lambda c: list(c.search("killed", "visit")),
        "corpus": lambda c: list(c.documents("killed")),
        "gwas": lambda c: list(c.gwas_models()),
    }
    for name, process in cluster.processes.items():
        run.wave("training.trial" if name == "worker-train" else "corpus.%")
        process.kill()
        if name in cluster.services:
            run.refused(needs.get(name, lambda c: c.predict(run.concept, [UNRECORDED])))
        process.start()
    run.end(clean)


def test_redis_is_wiped_and_search_triton_and_postgresql_stop_for_a_while(cluster, client, documents, clean):
    stores = cluster.stores
    outages = [
        (stores.postgres, lambda c: c.concept(run.concept)),
        (stores.triton, lambda c: c.suggest_seeds("stopped", ["no documentation"])),
        (stores.opensearch, lambda c: list(c.search("stopped", "visit"))),
    ]
    outages = [outage for outage in outages if outage[0]]
    run = Run(cluster, client, documents, "stopped", waves=2 + len(outages), count=FEW)
    for broker in (stores.redis, cluster.intake):
        run.wave()
        broker.kill()
        broker.wipe()
        # Work is still taken while the broker is down.
        run.trainings.append(client.start_training(run.concept))
        broker.start()
    for server, call in outages:
        run.wave()
        server.stop()
        run.refused(call)
        # Longer than a lease, and than all the attempts of a task that is to blame.
        threading.Event().wait(10)
        server.start()
    run.end(clean)


@contextmanager
def delivering_twice(url):
    """Sends a copy of each task that it sees go onto a queue."""
    seen, runner, watching = set(), CeleryRunner(url), threading.Event()

    def copy():
        with redis.Redis.from_url(url).monitor() as monitor:
            watching.set()
            while (command := monitor.next_command()["command"]) != "ECHO done":
                if command.startswith("LPUSH snowsift."):
                    _, queue, envelope = command.split(" ", 2)
                    ((task_id,), _, _) = json.loads(base64.b64decode(json.loads(envelope)["body"]))
                    if task_id not in seen:
                        seen.add(task_id)
                        runner.send(queue.removeprefix("snowsift."), task_id)

    thread = threading.Thread(target=copy, daemon=True)
    thread.start()
    watching.wait()
    yield seen
    redis.Redis.from_url(url).echo("done")
    thread.join()


def test_every_task_is_delivered_twice(cluster, client, documents, clean):
    with delivering_twice(cluster.stores.redis.url) as copied:
        run = Run(cluster, client, documents, "doubled", waves=1, count=FEW)
        run.wave()
        sender.send(cluster.intake.url, run.messages)
        run.end(clean)
    # Messages that arrive together share their tasks.
    assert len(copied) >= FEW
