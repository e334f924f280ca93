"""The next batch and the scoring of a whole corpus, through the services, at up to 5 million sentences."""

import json
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Set
from functools import cache
from pathlib import Path
from statistics import median

import numpy as np
from scipy import sparse

from benchmarks import large_corpus
from benchmarks.common import print_table, records, timed
from benchmarks.end_to_end import CONCEPTS
from benchmarks.served import served
from snowsift.client import Client
from snowsift.learning.features.featurization import project
from snowsift.learning.features.terms import BUCKETS
from snowsift.text.identity import normalize
from snowsift.v1.snowball_pb2 import Batch

# The paper's documents had 49 distinct sentences each.
STORES = ((1_000_000, 49), (5_000_000, 49))


def run(data: Path, stores: tuple[tuple[int, int], ...] = STORES) -> None:
    batches, scorings = [], []
    for sentences, per_document in stores:
        label = [f"{sentences:,}", per_document]
        home, bare = large_corpus.made(data, sentences, per_document), _bare_seconds(sentences)
        with served(home) as server, server.client() as client:
            concept = begun(client, data)
        with served(home) as server, server.client() as client:
            # The first batch after a restart goes on with a review, and so needs the learner.
            cold = timed(client.next_batch, concept)[1]
            concept, waits = review(client, data)
            row = [*label, bare, median(waits), max(waits), cold, server.peak_gigabytes()]
            batches.append([*row, _after_an_import(client, data)])
            batches[-1] += [timed(client.train, concept)[1], server.peak_gigabytes()]
            rates = [sentences / each for each in (bare, *_scoring_seconds(client, concept))]
            scorings.append([*label, *(f"{rate:,.0f}" for rate in rates)])
    sizes = ["Sentences", "In a document"]
    times = [
        "Next batch, median s",
        "Longest",
        "First, cold",
        "Peak GB",
        "After an import, s",
        "Training, s",
        "Peak GB then",
    ]
    print_table([*sizes, "numpy alone, scoring only, s", *times], batches)
    print_table(
        [*sizes, "numpy alone, in memory", "Scored and stored, a second", "Promoted, with the feed"], scorings
    )


def _new_concept(client: Client, data: Path) -> tuple[str, Set[str]]:
    """Its name, and the texts that are positive."""
    cuad, concept = data / "concepts" / "cuad", CONCEPTS[0]
    definition = json.loads((cuad / "concepts.json").read_text())[concept]
    return client.create_concept(large_corpus.CORPUS, f"c{uuid.uuid4().hex[:8]}", **definition).name, _gold(
        data
    )


@cache
def _gold(data: Path) -> Set[str]:
    sentences = records(data / "concepts" / "cuad" / "sentences.jsonl.gz")
    return {normalize(each["text"]) for each in sentences if CONCEPTS[0] in each["labels"]}


def _answer(client: Client, concept: str, batch: Batch, gold: Set[str]) -> None:
    for each in batch.questions:
        client.answer(concept, each.occurrence, large_corpus.real_text(each.occurrence.text) in gold)


def begun(client: Client, data: Path) -> str:
    """A new concept, whose seeds' hits have been answered."""
    concept, gold = _new_concept(client, data)
    _answer(client, concept, client.next_batch(concept), gold)
    return concept


def review(
    client: Client, data: Path, before: Callable[[int], None] = lambda _: None
) -> tuple[str, list[float]]:
    """The concept, and the wait for each batch of 300 answers. `before` gets each batch's number."""
    (concept, gold), waits = _new_concept(client, data), []
    while True:
        before(len(waits))
        batch, seconds = timed(client.next_batch, concept)
        if not batch.questions:
            return concept, waits
        waits.append(seconds)
        _answer(client, concept, batch, gold)


def _after_an_import(client: Client, data: Path) -> float:
    concept = begun(client, data)
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as file:
        print(f"This letter has the number {uuid.uuid4().int}.", file=file, flush=True)
        client.import_file(large_corpus.CORPUS, file.name)
    return timed(client.next_batch, concept)[1]


def _scoring_seconds(client: Client, concept: str) -> Iterator[float]:
    """Each run has a new version, of which nothing is stored. The first promotion fills an empty feed."""
    yield timed(client.score_corpus, concept)[1]
    client.train(concept)
    start = time.perf_counter()
    client.promote(concept)
    for operation in client.operations(large_corpus.CORPUS, running=True):
        while not client.poll(operation, 30).done:
            pass
    yield time.perf_counter() - start


def _bare_seconds(sentences: int) -> float:
    """Compact vectors and 55 weighted counts a row, in memory, times one model."""
    generator, rows = np.random.default_rng(0), 500_000
    codes = generator.integers(-127, 128, (rows, 384), np.int8)
    buckets = generator.zipf(1.2, rows * 55) % BUCKETS
    words = sparse.csr_matrix(
        (np.ones(len(buckets), np.float32), buckets, np.arange(rows + 1) * 55), (rows, BUCKETS)
    )
    weights = generator.standard_normal(BUCKETS, np.float32)
    return timed(lambda: [project(codes, weights[:384]) + words @ weights for _ in range(sentences // rows)])[
        1
    ]
