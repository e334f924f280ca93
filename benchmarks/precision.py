"""What 8-bit encoding costs the `default` recipe on CUAD, beside full precision, under three random seeds."""

from pathlib import Path
from statistics import fmean

from benchmarks import runs
from benchmarks.common import print_table
from snowsift.simulation import Plan

SEEDS = range(3)


def run(data: Path) -> None:
    header = ["Encoder", *(f"PR-AUC, seed {seed}" for seed in SEEDS), "Mean"]
    print_table(header, (_row(data, *each) for each in (("8 bits", False), ("Full precision", True))))


def _row(data: Path, label: str, exact: bool) -> list[object]:
    benchmark = runs.loaded(data, "CUAD", exact=exact)
    figures = [runs.measure(runs.Ours(benchmark, Plan(random_seed=seed)))["pr_auc"] for seed in SEEDS]
    return [label, *figures, fmean(figures)]
