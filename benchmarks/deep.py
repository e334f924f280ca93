"""The `deep` recipe with each encoder, beside `default`. A process for each core takes the concepts in turn.

Without a GPU, the larger encoder takes hours.
"""

import os
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import repeat
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

from benchmarks import runs
from benchmarks.common import print_table
from snowsift import simulation
from snowsift.learning import recipes
from snowsift.learning.models.rescoring import OnnxClassifier
from snowsift.simulation import Plan
from snowsift.system import cores

ENCODERS = ("sentence-transformers/all-MiniLM-L6-v2", "sentence-transformers/all-mpnet-base-v2")
FIGURES = ("pr_auc", "f1_max", "f1", "found", "document_f1", "count_error")


def run(data: Path, encoders: tuple[str, ...] = ENCODERS, dev: bool = False) -> None:
    plans = {"`default`": Plan()} | {f"`deep`, {name}": Plan("deep", deep_encoder=name) for name in encoders}
    with (
        patch.dict(os.environ, OMP_NUM_THREADS="1"),
        ProcessPoolExecutor(cores.usable(), get_context("spawn")) as workers,
    ):
        for name in runs.SETS:
            benchmark = runs.loaded(data, name, dev)
            concepts = [concept for concept in benchmark.seeds if benchmark.truth(concept).any()]
            results = {
                label: workers.map(_measure, repeat((data, name, dev)), concepts, repeat(plan))
                for label, plan in plans.items()
            }
            print_table(
                [name, *FIGURES],
                ([label, *map(runs.means(each).get, FIGURES)] for label, each in results.items()),
            )


def _measure(split: tuple[Path, str, bool], concept: str, plan: Plan) -> runs.Figures:
    with (
        # The trial runs in this process, which spares loading torch for each concept.
        patch.object(recipes.get(plan.recipe).learner, "is_heavy", False),
        # The figures of sentences and of documents score the same texts.
        patch.object(OnnxClassifier, "logit", cache(OnnxClassifier.logit)),
    ):
        return next(simulation.measure(runs.loaded(*split), [concept], plan))
