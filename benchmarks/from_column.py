"""A concept that starts from a table's yes/no column, from three seeds, or from both.

The table's learner sees the rows of the pool's documents alone.
"""

import csv
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import precision_recall_f1, print_table
from benchmarks.runs import loaded
from snowsift.curation.records import Column
from snowsift.curation.training import train
from snowsift.learning import calibrating, metrics, recipes, training
from snowsift.learning.learners.base import TrialInputs
from snowsift.learning.models.calibration import Evidence
from snowsift.learning.models.scorers import Sentence
from snowsift.learning.pool import Pick
from snowsift.learning.review_state import LabelledRows, ReviewState
from snowsift.learning.selection import review
from snowsift.simulation.benchmark import Benchmark
from snowsift.training.from_column import passages

EVERY = 5
"""Every fifth column of the table is measured, from the first on."""
ANSWERS = (0, 100)


def run(data: Path) -> None:
    benchmark, lines = loaded(data, "CUAD"), {}
    for concept, weak in weak_examples(data, benchmark):
        seeded = ReviewState({}, set(), benchmark.seeds[concept], None)
        starts = seeded, replace(seeded, seeds=seeded.seeds.cut(0, 0), weak=weak), replace(seeded, weak=weak)
        yeses = [benchmark.gold(concept, pick) for pick, yes in weak.items() if yes]
        figures = np.array([measured(benchmark, concept, state) for state in starts])
        lines[concept] = [np.mean(yeses), *figures.transpose(2, 1, 0).ravel()]
    lines["Mean"] = list(np.mean(list(lines.values()), axis=0))
    headings = [
        f"{figure} at {count}, {start}"
        for figure in ("PR-AUC", "Document F1")
        for count in ANSWERS
        for start in ("seeds", "column", "both")
    ]
    rows = [[name, *line] for name, line in lines.items()]
    print_table(["Concept", "Weak yeses right", *headings], rows)


def weak_examples(data: Path, benchmark: Benchmark) -> Iterator[tuple[str, dict[Pick, bool]]]:
    with (data / "tables" / "contracts" / "table.csv").open(newline="", encoding="utf-8-sig") as file:
        table = {row.pop("doc"): row for row in csv.DictReader(file)}
    pool, records = benchmark.pool, []
    keys = [key for key in pool.keys if key in table]
    for key in keys:
        sections = pool.sections(pool.document(pool.keys.index(key))[1])
        pairs = zip(benchmark.documents[key], sections, strict=True)
        records.append([[Sentence(gold.text, section) for gold, section in pairs]])
    rows = [table[key] for key in keys]
    model = train([Column(name, "yes_no") for name in list(rows[0])[::EVERY]], rows, records).model
    for learned in model.learned:
        verdicts = [row[learned.column.name] == "Yes" for row in rows]
        places = passages(replace(model, learned=[learned]), records, verdicts)
        weak = {
            Pick(benchmark.documents[key][place.sentence].id, key, place.sentence): yes
            for key, place, yes in zip(keys, places, verdicts, strict=True)
            if place
        }
        yield learned.column.name, weak


def measured(benchmark: Benchmark, concept: str, start: ReviewState) -> list[tuple[float, float]]:
    """Reviews from this start, and returns the figures after each number of `ANSWERS`."""
    pool, seen, figures = benchmark.pool, dict[Pick, bool](), []
    picks: Sequence[Pick] = (
        ()
        if start.weak
        else review.seed_batch(pool, start, benchmark.hits[concept], benchmark.meanings(concept)).picks
    )
    for count in ANSWERS:
        while len(seen) < count:
            state, size = _after(benchmark, start, seen), min(review.BATCH_SIZE, count - len(seen))
            picks = picks or review.next_batch("default", pool, state, size=size, last_batch=None).picks
            seen |= {pick: benchmark.gold(concept, pick) for pick in benchmark.copies.distinct(picks)}
            picks = ()
        figures.append(_figures(benchmark, concept, _after(benchmark, start, seen)))
    return figures


def _after(benchmark: Benchmark, start: ReviewState, seen: Mapping[Pick, bool]) -> ReviewState:
    labels = {pick.sentence_id: yes for pick, yes in seen.items()}
    return replace(start, labels=benchmark.copies.inherited(labels) | labels, seen=seen)


def _figures(benchmark: Benchmark, concept: str, state: ReviewState) -> tuple[float, float]:
    """Returns the sentences' PR-AUC and the documents' F1. Unlike the product, it fits seeds alone."""
    examples = recipes.get("default").learner.select(benchmark.pool, LabelledRows(benchmark.pool, state))
    _, model = training.run_trial("default", examples, benchmark.encoder, TrialInputs())
    model = calibrating.calibrated(model, benchmark.pool, state)
    scores = benchmark.document_scores(model)
    called = np.array([model.call(Evidence.of(own)) for own in scores])
    truth = np.array([benchmark.truth(concept, [name]).any() for name in benchmark.held_out])
    f1 = precision_recall_f1(int(np.sum(called & truth)), int(called.sum()), int(truth.sum()))[2]
    return metrics.average_precision(benchmark.truth(concept), np.concatenate(scores)), f1
