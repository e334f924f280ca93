"""Each recipe beside the peers, on each set's test split, and PR-AUC against the number of answers."""

from itertools import chain
from pathlib import Path
from unittest.mock import patch

from benchmarks import runs
from benchmarks.common import print_table
from snowsift import simulation
from snowsift.learning import recipes
from snowsift.presentation import charts
from snowsift.simulation import Plan
from snowsift.simulation.benchmark import Benchmark

EARLIER = (50, 100, 200)
RECIPES = ("supervised", "rules", "paper")
DRAWINGS = Path(__file__).parent.parent / "docs" / "explain"


def run(data: Path) -> None:
    header = ["PR-AUC", "Best F1", "F1 at its threshold", "Positives found", "Answers"]
    for name, folder in reversed(runs.SETS.items()):
        benchmark = runs.loaded(data, name)
        figures = {
            label: runs.measure(make(benchmark), earlier=EARLIER) for label, make in runs.METHODS.items()
        }
        _draw(name, figures, DRAWINGS / f"answers-{folder}.svg")
        rows = chain(figures.items(), ((f"`{recipe}`", _simulated(data, name, recipe)) for recipe in RECIPES))
        print_table([name, *header], (_row(label, each) for label, each in rows))
        print_table(
            [f"{name}, whole documents after", "F1 of the call", "Error of the count"],
            (_whole_documents(benchmark, budget) for budget in (100, runs.BUDGET)),
        )


def _whole_documents(benchmark: Benchmark, budget: int) -> list[object]:
    figures = runs.means(simulation.measure(benchmark, list(benchmark.seeds), Plan(budget=budget)))
    return [f"{budget} answers", figures["document_f1"], figures["count_error"]]


def _simulated(data: Path, name: str, recipe: str) -> runs.Figures:
    plan = Plan(recipe)
    benchmark = runs.loaded(data, name, vectors=plan.vectors)
    # The same trials in this process, which spares loading TensorFlow hundreds of times.
    with patch.object(recipes.get(recipe).learner, "is_heavy", False):
        return runs.means(simulation.measure(benchmark, list(benchmark.seeds), plan))


def _row(label: str, figures: runs.Figures) -> list[object]:
    # ASReview only ranks, and has no threshold.
    own_f1 = "" if label.startswith("ASReview") else figures["f1"]
    return [
        label,
        figures["pr_auc"],
        figures["f1_max"],
        own_f1,
        round(figures["found"]),
        round(figures["answers"]),
    ]


def _draw(name: str, figures: dict[str, runs.Figures], path: Path) -> None:
    counts = (*EARLIER, runs.BUDGET)
    curves = {
        label: [each.get(f"pr_auc {count}", each["pr_auc"]) for count in counts]
        for label, each in figures.items()
    }
    print_table(
        [f"{name}, PR-AUC after", *map(str, counts)], [[label, *each] for label, each in curves.items()]
    )
    series = [
        charts.Series(label.replace("`", ""), list(zip(counts, each, strict=True)))
        for label, each in reversed(curves.items())
    ]
    path.write_text(
        charts.lines(f"PR-AUC against answers on {name}", "Answers", f"PR-AUC on {name}", series).svg() + "\n"
    )
