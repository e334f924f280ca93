"""How often the interval of a count of cases holds the truth, and how wide it is, on CUAD's test split."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
from scipy import stats

from benchmarks import runs
from benchmarks.common import print_table
from snowsift.learning import counting
from snowsift.learning.arrays import Array
from snowsift.simulation import Plan, reviewing
from snowsift.simulation.benchmark import Benchmark
from snowsift.simulation.documents import judge

SEEDS, VERIFIED = 100, 60
Documents = Mapping[str, Array]
"""These are a concept's `probability`, `call`, `truth` and `shown`, with a value for each document."""


def verified(documents: Documents, said: Array, size: int, seed: int) -> tuple[float, int, int]:
    """The count after the first cases that `snowsift verify` asks about."""
    probability, total = documents["probability"], len(said)
    outcome, asked = np.full(total, counting.OPEN), np.zeros(total, bool)
    strata = counting.strata(probability, documents["call"], outcome)
    numbers = np.random.default_rng(seed).random(total)
    cases = counting.Cases(probability, strata, numbers, np.zeros(total), outcome, asked, asked)
    asked[counting.order(cases)[:size]] = True
    outcome[asked] = np.where(said[asked], counting.YES, counting.NO)
    (count,) = counting.count(cases)
    return count.estimate, count.low, count.high


def wilson(found: int, size: int, total: int) -> tuple[float, int, int]:
    """Wilson's interval with the finite population correction, cut to the counts that are still possible."""
    rate, spread = found / size, stats.norm.isf(0.025) ** 2 * (total - size) / (total - 1) / size
    half = np.sqrt(spread * rate * (1 - rate) + spread**2 / 4)
    low, high = (round(total * (rate + spread / 2 + sign * half) / (1 + spread)) for sign in (-1, 1))
    return total * rate, max(low, found), min(high, total - size + found)


def exact(found: int, size: int, total: int) -> tuple[float, int, int]:
    """The hypergeometric interval."""
    counts = np.arange(total + 1)
    chances = stats.hypergeom.pmf(np.arange(size + 1)[:, None], total, counts, size)
    kept = counts[(chances[: found + 1].sum(axis=0) > 0.025) & (chances[found:].sum(axis=0) > 0.025)]
    return total * found / size, kept[0], kept[-1]


def figures(counts: list[tuple[float, int, int]], true: int) -> list[float]:
    estimates, low, high = np.transpose(counts)
    return [
        np.mean((low <= true) & (true <= high)),
        np.mean(high - low),
        np.mean(abs(estimates - true)) / true,
    ]


def report(concepts: Mapping[str, Documents], seeds: int = SEEDS) -> None:
    results: dict[str, list[list[float]]] = {}
    for number, documents in enumerate(concepts.values()):
        truth, own = documents["truth"], range(number * seeds, (number + 1) * seeds)
        total, true = len(truth), int(truth.sum())
        found = np.random.default_rng(number).hypergeometric(true, total - true, VERIFIED, 20 * seeds)
        exacts = {each: exact(each, VERIFIED, total) for each in set(found)}
        wilsons = {each: wilson(each, VERIFIED, total) for each in set(found)}
        methods = {
            f"{VERIFIED} at random, Wilson's interval": [wilsons[each] for each in found],
            f"{VERIFIED} at random, the exact interval": [exacts[each] for each in found],
            f"`verify`, {VERIFIED} cases": [verified(documents, truth, VERIFIED, seed) for seed in own],
        }
        for size in (10, 30, 120):
            methods[f"`verify`, {size} cases"] = [verified(documents, truth, size, seed) for seed in own[::5]]
        methods[f"`verify`, {VERIFIED} cases, judged by their best passages alone"] = [
            verified(documents, documents["shown"], VERIFIED, seed) for seed in own[::5]
        ]
        for name, counts in methods.items():
            results.setdefault(name, []).append(figures(counts, true))
    plain = np.array(next(iter(results.values())))[:, 1]
    rows = []
    for name, each in results.items():
        held, width, error = np.transpose(each)
        means = f"{held.mean():.1%}", f"{held.min():.0%}", f"{width.mean():.1f}"
        rows.append([name, *means, f"{np.mean(width / plain):.0%}", f"{error.mean():.2f}"])
    print_table(["Sample", "Held", "Held, worst concept", "Width", "Of Wilson's", "Error"], rows)
    seen = np.mean([each["shown"].sum() / each["truth"].sum() for each in concepts.values()])
    print(f"The best passages show the concept in {seen:.1%} of the documents that have it.")


def scored(benchmark: Benchmark, concept: str) -> Documents:
    """The held-out documents under the model that 300 answers give."""
    given = runs.Ours(benchmark, Plan()).review(concept, partial(benchmark.gold, concept), runs.BUDGET)
    calls = judge(benchmark, concept, reviewing.train(benchmark, concept, given, Plan()))
    pairs = zip(benchmark.held_out, calls.passages, strict=True)
    shown = np.array([benchmark.truth(concept, [name])[best].any() for name, best in pairs])
    return {"probability": calls.probability, "call": calls.call, "truth": calls.truth, "shown": shown}


def run(data: Path) -> None:
    benchmark = runs.loaded(data, "CUAD")
    report({name: scored(benchmark, name) for name in benchmark.seeds if benchmark.truth(name).any()})
