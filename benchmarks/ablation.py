"""The `default` recipe under three random seeds, and with each of its parts taken out."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from benchmarks import runs
from benchmarks.common import print_table
from snowsift.learning.learners import headed, keywords, linear
from snowsift.learning.selection import active
from snowsift.simulation import Plan

_spread = active.spread
_NO_KEYWORDS = [(keywords, "SCALE", 0), (keywords, "TELLING_SCALE", 0)]
PARTS = {
    "the sentence's vector": [(linear, "VECTOR_SCALE", 0)],
    "the keywords": _NO_KEYWORDS,
    "the words, with the keywords": [(linear, "WORDS_SCALE", 0), *_NO_KEYWORDS],
    "the neighbours and the position": [
        (linear, "WINDOW_SCALE", 0),
        (headed, "WINDOW_WORDS_SCALE", 0),
        (linear, "POSITION_SCALE", 0),
    ],
    "the section and the heading": [(headed, f"{name}_SCALE", 0) for name in ("SECTION", "FLAG", "HEADING")],
    "all but 100 of the unlabeled sentences": [(linear, "UNLABELED_SAMPLE", 100)],
    "the screening of unlabeled sentences": [(linear, "_trusted", lambda problem, allowed: allowed)],
    "the uncertain questions": [
        (active, "spread", lambda pool, rows, priorities, *rest: _spread(pool, rows, priorities[:1], *rest))
    ],
    "preferring cases without a yes": [(active, "KNOWN_PENALTY", 0)],
    "holding back near-copies": [(active, "COPY_PENALTY", 0)],
}


HEADER = ["CUAD PR-AUC", "F1 at its threshold", "Positives found", "CONSORT-TM PR-AUC"]


def run(data: Path) -> None:
    print_table(
        ["Random seed, on the test split", *HEADER], ([seed, *_figures(data, seed=seed)] for seed in range(3))
    )
    rows = (
        [part, *_figures(data, dev=True, changes=changes)]
        for part, changes in {"nothing": [], **PARTS}.items()
    )
    print_table(["Taken out, on the development split", *HEADER], rows)


def _figures(data: Path, *, seed: int = 0, dev: bool = False, changes: Sequence[tuple] = ()) -> list[object]:
    with ExitStack() as stack:
        for change in changes:
            stack.enter_context(patch.object(*change))
        sets = [runs.loaded(data, name, dev) for name in runs.SETS]
        if dev:  # Every third concept of CUAD.
            sets[0] = replace(sets[0], seeds=dict(list(sets[0].seeds.items())[::3]))
        cuad, consort = (runs.measure(runs.Ours(each, Plan(random_seed=seed))) for each in sets)
    return [cuad["pr_auc"], cuad["f1"], round(cuad["found"]), consort["pr_auc"]]
