"""What each saving costs the `default` recipe, as the mean of three random seeds on the test split."""

from pathlib import Path

from benchmarks import runs
from benchmarks.common import print_table
from snowsift import simulation
from snowsift.simulation import Plan

SEEDS = range(3)
WAYS = {
    "The transformer's vectors": ("transformer", None),
    "Static vectors": ("static", None),
    "Static vectors and a shortlist": ("static", 0),
}
FIGURES = ("pr_auc", "document_f1", "count_error")


def run(data: Path) -> None:
    for name in runs.SETS:
        print_table([name, *FIGURES], ([label, *_means(data, name, *way)] for label, way in WAYS.items()))


def _means(data: Path, name: str, vectors: str, pool_sentences: int | None) -> list[float]:
    benchmark = runs.loaded(data, name, vectors=vectors)
    plans = (Plan(random_seed=seed, pool_sentences=pool_sentences) for seed in SEEDS)
    means = runs.means(
        each for plan in plans for each in simulation.measure(benchmark, list(benchmark.seeds), plan)
    )
    return [means[figure] for figure in FIGURES]
