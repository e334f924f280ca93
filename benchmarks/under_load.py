"""Predict and a review while an import keeps every core busy, beside the same calls on an idle server."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.common import print_table, records, timed
from benchmarks.encoding import sample
from benchmarks.predict import trained
from benchmarks.served import served
from snowsift.client import Client

ROUNDS, PREDICTIONS = 8, 25
COPIES = 8


def run(data: Path) -> None:
    texts = sample(data, 5000)
    with (
        tempfile.TemporaryDirectory() as folder,
        served(Path(folder, "home")) as server,
        server.client() as client,
    ):
        concept, unseen = trained(client, texts[-2000:]), iter(texts)
        rows = list(_rows("Idle", client, concept, unseen))
        notes = [each["text"] for each in records(data / "notes/mtsamples.jsonl.gz")]
        Path(folder, "notes").mkdir()
        for number, note in enumerate(notes * COPIES):
            Path(folder, "notes", f"{number}.txt").write_text(
                note.replace(". ", f" {number}. "), encoding="utf-8"
            )
        command = [sys.executable, "-m", "snowsift", "ingest", "trials", str(Path(folder, "notes"))]
        with subprocess.Popen(command, env=os.environ | {"SNOWSIFT_HOME": str(server.home)}) as importing:
            while client.corpus("trials").document_count < 2:
                time.sleep(0.2)
            rows += _rows("Importing", client, concept, unseen)
            assert importing.poll() is None, "The import ended before the calls did."
            importing.terminate()
    print_table(["Server", "Call", "Calls", "Median, ms", "95th percentile"], rows)


def _rows(state: str, client: Client, concept: str, unseen: Iterator[str]) -> Iterator[list[object]]:
    seconds: dict[str, list[float]] = {"Predict": [], "Next batch": [], "Answer": []}

    def measured(name: str, call: Callable[..., object], *arguments: object) -> object:
        result, taken = timed(call, concept, *arguments)
        seconds[name].append(taken)
        return result

    for _ in range(ROUNDS):
        for each in measured("Next batch", client.next_batch).questions:
            measured("Answer", client.answer, each.occurrence, "random" in each.occurrence.text)
        for _ in range(PREDICTIONS):
            measured("Predict", client.predict, [next(unseen)])
    for name, taken in seconds.items():
        yield [state, name, len(taken), *(round(1000 * each) for each in np.percentile(taken, (50, 95)))]
