"""Each recipe beside the peers, on each set's test split, and PR-AUC against the number of answers."""

from pathlib import Path

from benchmarks import runs
from benchmarks.common import print_table
from snowsift import simulation
from snowsift.common.runtime.settings import Settings
from snowsift.simulation import Plan
from snowsift.training.report import charts

EARLIER = (50, 100, 200)
RECIPES = ("supervised", "rules", "paper", "deep")
DRAWINGS = Path(__file__).parent.parent / "docs"


def run(data: Path) -> None:
    settings = Settings.load()
    for name, folder in runs.SETS.items():
        benchmark = runs.loaded(data, name)
        figures = {
            label: runs.measure(make(benchmark), earlier=EARLIER) for label, make in runs.METHODS.items()
        }
        _draw(name, figures, DRAWINGS / f"answers-{folder}.svg")
        for recipe in RECIPES:
            plan = Plan(recipe, deep_encoder=settings.deep_encoder or settings.encoder)
            figures[f"`{recipe}`"] = runs.means(simulation.measure(benchmark, list(benchmark.seeds), plan))
        print_table(
            [name, "PR-AUC", "Best F1", "F1 at its threshold", "Positives found", "Answers"],
            [
                [
                    label,
                    each["pr_auc"],
                    each["f1_max"],
                    each["f1"],
                    round(each["found"]),
                    round(each["answers"]),
                ]
                for label, each in figures.items()
            ],
        )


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
