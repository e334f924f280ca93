"""Predict over gRPC, from another process, beside the bare encoder."""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import import_paths, print_table, timed
from benchmarks.encoding import sample
from benchmarks.served import served
from snowsift import dependencies
from snowsift.client import Client
from snowsift.runtime.settings import Settings
from snowsift.runtime.storage.database import batched

CALLS = {1: 1000, 64: 50}
"""How many calls are made of each size, one after another."""
Way = Callable[[Sequence[str]], object]


def run(data: Path) -> None:
    texts, encoder = sample(data, 4000), dependencies.encoders(Settings.load()).get("default")
    with (
        tempfile.TemporaryDirectory() as home,
        served(Path(home)) as server,
        server.client() as client,
    ):
        ways = {
            "Bare encoder": encoder.encode,
            "Predict": partial(client.predict, trained(client, texts[-500:])),
        }
        print_table(
            ["Sentences a call", "Way", "Median, ms", "95th percentile", "Sentences a second"],
            (row for size, calls in CALLS.items() for row in _rows(ways, texts[: size * calls], size)),
        )


def trained(client: Client, texts: Sequence[str]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "articles.txt").write_text("\n\n".join(texts), encoding="utf-8")
        import_paths(client, "trials", [Path(folder)])
    concept = client.create_concept(
        "trials", "random", "How patients were randomized.", ["randomly assigned"]
    ).name
    for _ in range(2):
        for each in client.next_batch(concept).questions:
            client.answer(concept, each.occurrence, "random" in each.occurrence.text)
    client.train(concept)
    client.promote(concept)
    return concept


def _rows(ways: Mapping[str, Way], texts: Sequence[str], size: int) -> Iterator[list[object]]:
    """The ways take turns, so that a slow spell of the machine falls on both."""
    for call in ways.values():
        call(texts[:size])
    times = np.array([[timed(call, some)[1] for call in ways.values()] for some in batched(texts, size)])
    for label, seconds in zip(ways, times.T, strict=True):
        percentiles = (f"{1000 * each:.1f}" for each in np.percentile(seconds, (50, 95)))
        yield [size, label, *percentiles, round(len(texts) / seconds.sum())]
