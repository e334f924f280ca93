"""How often an audit's intervals hold the truth, on the `default` models and CUAD's test split."""

from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import runs
from benchmarks.common import print_table
from snowsift.learning.arrays import Array
from snowsift.simulation import Plan
from snowsift.training.assessment import audit_statistics

AUDITS, ANSWERS = 200, 300
MEASURES = ("precision", "recall", "prevalence")
SLIPS = 0.01


def audited(
    truth: Array, scores: Array, threshold: float, slips: float, again: bool, seed: int
) -> audit_statistics.Estimates:
    generator = np.random.default_rng(seed)
    sizes, drawn = audit_statistics.draw([scores], threshold, ANSWERS, generator)
    bands = []
    for number, (size, own) in enumerate(zip(sizes, drawn, strict=True)):
        first, second = truth[own] != (generator.random((2, len(own))) < slips)
        bands.append(
            audit_statistics.Band(size, len(own), int(np.sum(first & second if number and again else first)))
        )
    return audit_statistics.estimate(bands)


def held_and_width(
    truth: Array, scores: Array, threshold: float, slips: float, again: bool
) -> list[list[float]]:
    """For each measure. An audit that gives no interval for one counts as a miss of the full width."""
    flagged = scores >= threshold
    true = [truth[flagged].mean() if flagged.any() else np.nan, flagged[truth].mean(), truth.mean()]
    found = [audited(truth, scores, threshold, slips, again, seed) for seed in range(AUDITS)]
    results = []
    for measure, value in zip(MEASURES, true, strict=True):
        estimates = (getattr(each, measure) for each in found)
        pairs = [
            (each.low - 1e-9 <= value <= each.high + 1e-9, each.high - each.low) if each else (0, 1)
            for each in estimates
        ]
        results.append([np.nan] * 2 if np.isnan(value) else np.mean(pairs, axis=0))
    return results


def run(data: Path) -> None:
    benchmark = runs.loaded(data, "CUAD")
    method, models = runs.Ours(benchmark, Plan()), []
    for concept in benchmark.seeds:
        given = method.review(concept, partial(benchmark.gold, concept), runs.BUDGET)
        models.append((benchmark.truth(concept), *method.scores(concept, given)))
    reviewers = {
        "Makes no slip": (0, True),
        f"Slips on {SLIPS:.0%}": (SLIPS, True),
        f"Slips on {SLIPS:.0%}, and is not asked again": (SLIPS, False),
    }
    rows = []
    for label, habits in reviewers.items():
        figures = np.nanmean([held_and_width(*model, *habits) for model in models], axis=0)
        rows.append([label, *(f"{held:.1%}, {width:.3f}" for held, width in figures)])
    print_table(["Reviewer", *(f"{measure.title()}: held, width" for measure in MEASURES)], rows)
    silent = sum(not (scores >= at).any() for _, scores, at in models)
    print(f"{silent} of {len(models)} models flag nothing, and have no precision.")
