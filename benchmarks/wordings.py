"""What suggested wordings find that the review does not, on the development splits."""

from collections import Counter
from functools import partial
from itertools import islice
from pathlib import Path

from benchmarks import runs
from benchmarks.common import print_table
from snowsift import dependencies
from snowsift.learning.arrays import unit_rows
from snowsift.learning.review_state import ReviewState
from snowsift.learning.selection import review
from snowsift.runtime.settings import Settings
from snowsift.simulation import Plan, reviewing
from snowsift.simulation.benchmark import Benchmark, phrase_search
from snowsift.snowball import wordings

ANSWERS, SUGGESTIONS = 100, 8
COLUMNS = ("Questions", "Positives", "Not found by as many more answers", "Nor by 300", "The review's own")


def measure(benchmark: Benchmark, concept: str, sources: wordings.Sources) -> Counter[str]:
    """Takes the suggestions after `ANSWERS` answers, and compares their hits with the review's next ones."""
    pool = benchmark.pool
    whole = reviewing.review_sentences(benchmark, concept, partial(benchmark.gold, concept), Plan())
    labels = dict(islice(whole.labels.items(), ANSWERS))
    labels |= benchmark.copies.inherited(labels)
    state = ReviewState(labels, set(), benchmark.seeds[concept], None)
    suggested = islice(wordings.suggest(pool, state, benchmark.phrases[concept], sources), SUGGESTIONS)
    hits = sorted({id_ for phrase, _ in suggested for id_ in sources.hits(phrase)} - labels.keys())
    found = {pick.sentence_id for pick in pool.picks(pool.rows(hits)) if benchmark.gold(concept, pick)}
    own = dict(islice(whole.labels.items(), ANSWERS, ANSWERS + len(hits)))
    figures = (
        len(hits),
        len(found),
        len(found - own.keys()),
        len(found - whole.labels.keys()),
        sum(own.values()),
    )
    return Counter(dict(zip(COLUMNS, figures, strict=True)))


def measure_set(benchmark: Benchmark, step: int) -> list[int]:
    encoder, totals = dependencies.encoder(Settings.load()), Counter[str]()
    with phrase_search(benchmark.texts) as search:
        sources = wordings.Sources(
            lambda _: benchmark.texts,
            partial(search, affirmed_only=True, limit=review.SEED_HITS),
            lambda phrases: unit_rows(encoder.encode(phrases).vectors),
        )
        for concept in list(benchmark.seeds)[::step]:
            totals.update(measure(benchmark, concept, sources))
    return [totals[column] for column in COLUMNS]


def run(data: Path) -> None:
    steps = {"CUAD": 3, "CONSORT-TM": 1}
    rows = ([name, *measure_set(runs.loaded(data, name, dev=True), step)] for name, step in steps.items())
    print_table(["Set", *COLUMNS], rows)
