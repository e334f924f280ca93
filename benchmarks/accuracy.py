"""`snowsift simulate` on each labelled set's test split."""

from pathlib import Path

from benchmarks.common import print_table
from snowsift import app, simulation
from snowsift.common.runtime.settings import Settings


def run(data: Path) -> None:
    settings, rows = Settings.load(), []
    encoder = app.encoder(settings)
    for name in ("consort_tm", "cuad"):
        result = simulation.simulate(data / "concepts" / name, encoder=encoder, cache=settings.cache)
        mean = result["mean"]
        rows.append(
            [name, len(result["concepts"]), mean["pr_auc"], mean["f1_max"], mean["f1"], round(mean["found"])]
        )
    print_table(["Set", "Concepts", "PR-AUC", "Best F1", "F1 at its threshold", "Positives found"], rows)
