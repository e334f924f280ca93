"""Predict and a review while an import keeps every core busy, beside the same calls on an idle server."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.common import print_table, timed
from benchmarks.encoding import sample
from benchmarks.predict import trained
from benchmarks.served import served
from snowsift.client import Client
from snowsift.runtime.storage.database import batched

ROUNDS, PREDICTIONS = 8, 25
DOCUMENTS, SENTENCES = 200, 100


def run(data: Path) -> None:
    texts = sample(data, 5000)
    with (
        tempfile.TemporaryDirectory() as folder,
        served(Path(folder, "home")) as server,
        server.client() as client,
    ):
        concept, unseen = trained(client, texts[-2000:]), iter(texts)
        rows = list(_rows("Idle", client, concept, unseen))
        for number, some in enumerate(batched(texts * (DOCUMENTS * SENTENCES // len(texts)), SENTENCES)):
            path = Path(folder, f"{number}.txt")
            path.write_text("\n\n".join(f"In {number}, {each}" for each in some), encoding="utf-8")
            client.start_import("trials", path)
        rows += _rows("Importing", client, concept, unseen)
        assert any(client.operations("trials", running=True)), "The import ended before the calls did."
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
