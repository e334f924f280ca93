"""Small fictional corpora, and the steps that many tests share."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pytest

from snowsift.demo.letters import is_lack_of_documentation, load_letters
from snowsift.internal.v1.corpus_pb2 import GetIndexKeyRequest
from snowsift.internal.v1.corpus_pb2_grpc import CorpusStoreServiceStub
from snowsift.v1.corpus_pb2 import DocumentDetails, ImportDocumentResponse
from tests import forking

DEFINITION = "Care was not recorded."
SEEDS = ["lack of documentation", "failure to document", "no documentation"]
UNRECORDED = "There is no documentation of the patient's blood pressure in the chart."
HARMLESS = "The claimant lives on a farm and keeps bees."

only_on_sqlite = pytest.mark.only_on_sqlite
"""For a slow test in which the choice of the stores plays no part."""


def letter_texts():
    """The demo's letters as plain text, a sentence to a paragraph, by document id."""
    return {
        Path(letter.path).with_suffix(".txt").as_posix(): "\n\n".join(letter.sentences) + "\n"
        for letter in load_letters()
    }


def write_files(folder, texts):
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def start_put(
    client, corpus, document_id, content, *, revision=0, replace=False, keep_both=False, etag="", **details
):
    with tempfile.TemporaryDirectory() as folder:
        name = f"file{Path(document_id).suffix}"
        path = write_files(Path(folder), {name: content}) / name
        return client.start_import(
            corpus,
            path,
            document_id=document_id,
            revision=revision,
            details=DocumentDetails(**details),
            replace=replace,
            keep_both=keep_both,
            etag=etag,
        )


def put(client, corpus, document_id, content, **options):
    return client.wait(start_put(client, corpus, document_id, content, **options), ImportDocumentResponse)


def put_letters(client, corpus):
    started = [
        start_put(client, corpus, name, text, case_id=name.split("/")[0])
        for name, text in letter_texts().items()
    ]
    for operation in started:
        client.wait(operation, ImportDocumentResponse)


def new_concept(client, corpus, seeds=SEEDS, name="unrecorded", **options):
    return client.create_concept(corpus, name, DEFINITION, seeds, **options).name


def review_all(client, concept, answer=is_lack_of_documentation):
    """Answers until the review ends. Returns the occurrences asked about, and the last batch."""
    asked = []
    while (batch := client.next_batch(concept)).questions:
        for question in batch.questions:
            asked.append(question.occurrence)
            client.answer(concept, question.occurrence.sentence_id, answer(question.occurrence.text))
    return asked, batch


def trained_concept(client, corpus, budget=40):
    put_letters(client, corpus)
    concept = new_concept(client, corpus, budget=budget)
    review_all(client, concept)
    client.train(concept)
    return concept


def promoted_concept(client, corpus):
    """Promotes a model that has learned from `first.txt`, which is quicker than `trained_concept`."""
    put(client, corpus, "first.txt", f"{UNRECORDED} {HARMLESS}")
    concept = new_concept(client, corpus)
    for sentence in client.read_document(corpus, "first.txt").sentences:
        client.answer(concept, sentence, sentence.text == UNRECORDED)
    client.promote(concept, client.train(concept).version)
    idle(client, corpus)
    return concept


def sentences_of(client, corpus):
    """Every stored sentence with its place, by document."""
    return {
        document.document_id: [
            (document.revision, each.page, each.start, each.end, each.text)
            for each in client.read_document(corpus, document.document_id).sentences
        ]
        for document in client.documents(corpus)
    }


def without_details(findings):
    """Listed findings as the feed and Predict give them."""
    findings = list(findings)
    for finding in findings:
        finding.ClearField("details")
    return findings


def index_key(client, corpus):
    stub = CorpusStoreServiceStub(client._connection.channel.grpc)
    return stub.GetIndexKey(GetIndexKeyRequest(name=corpus)).key


def eventually(look, seconds=180):
    """What `look` returns once that is true. The limit only ends a test that would hang."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def idle(client, corpus):
    eventually(lambda: not list(client.operations(corpus, running=True)))


def share_bytecode(environment):
    """Gives a new virtual environment this one's bytecode, where both have the same source files."""
    ours = Path(sysconfig.get_path("purelib"))
    theirs = Path(sysconfig.get_path("purelib", vars={"base": environment}))
    for folder, _, names in os.walk(theirs):
        twin = ours / Path(folder).relative_to(theirs)
        source = next((name for name in names if name.endswith(".py")), None)
        with suppress(FileNotFoundError, FileExistsError):
            # Python takes bytecode for outdated if its source has another time.
            if source and (twin / source).stat().st_mtime == Path(folder, source).stat().st_mtime:
                shutil.copytree(twin / "__pycache__", Path(folder, "__pycache__"), copy_function=os.symlink)


class Command:
    """Runs `snowsift` as a user does, on one store. `start` always starts a new interpreter."""

    def __init__(self, home, program=None, **environment):
        self.home = home
        self._program = program or [sys.executable, "-m", "snowsift"]
        self._may_fork = not program and not any(name.startswith("PYTHON") for name in environment)
        self.environment = os.environ | {"SNOWSIFT_HOME": str(home)} | environment

    def start(self, *arguments, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [*self._program, *map(str, arguments)]
        return subprocess.Popen(
            command, text=True, env=self.environment, cwd=self.home.parent, **pipes | options
        )

    def __call__(self, *arguments, keys="", status=0):
        if self._may_fork:
            done = forking.run(list(map(str, arguments)), self.environment, self.home.parent, keys)
        else:
            process = self.start(*arguments)
            output = process.communicate(keys)
            done = subprocess.CompletedProcess(arguments, process.returncode, *output)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stderr
        return done

    def rows(self, *arguments, status=0):
        return [
            json.loads(line)
            for line in self(*arguments, "--format", "jsonl", status=status).stdout.splitlines()
        ]

    def create_concept(self, corpus, *more):
        seeds = [part for seed in SEEDS for part in ("--seed", seed)]
        return self(
            "concept", "create", "unrecorded", "--corpus", corpus, "--definition", DEFINITION, *seeds, *more
        )
