"""This package answers a review from gold labels, on the same learning code as the services.

docs/explain/simulation.md gives the protocol. The learner sees only the answers to its own questions.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from snowsift import errors
from snowsift.embedding.encoder import Encoder
from snowsift.learning import metrics, recipes, training
from snowsift.learning.arrays import Array
from snowsift.learning.selection import review, shortlist
from snowsift.simulation import documents, reviewing, shortlisting
from snowsift.simulation.benchmark import Benchmark, Progress, load_benchmark, phrase_search, silent
from snowsift.simulation.reviewing import Plan, Review

__all__ = ["MEANS", "Plan", "accuracy", "harvest", "measure", "simulate"]

MEANS = ("pr_auc", "f1_max", "f1", "document_f1", "count_error", "found", "documents")


def simulate(
    folder: Path,
    plan: Plan,
    *,
    encoder: Encoder,
    cache: Path | None,
    dev: bool = False,
    concepts: Sequence[str] = (),
    progress: Progress = silent,
) -> dict[str, Any]:
    """Reviews, trains and scores each concept of a labelled folder, and returns `simulate --json`.

    A concept with no held-out positive has no accuracy. It is listed under "skipped", and not in the mean.
    """
    training.check(plan.recipe, plan.trials, plan.seconds)
    if plan.budget < 1:
        raise errors.InvalidArgument(f"The budget must be at least 1, not {plan.budget}.", field="budget")
    benchmark = load_benchmark(
        folder, encoder=encoder, cache=cache, dev=dev, concepts=concepts, progress=progress
    )
    names = [name for name in benchmark.seeds if benchmark.truth(name).any()]
    if not names:
        raise errors.InvalidArgument(
            f"{folder}: no held-out sentence is labelled with {', '.join(benchmark.seeds)}, so there is "
            "nothing to measure. Check that the labels use these names, or add documents.",
            reason="NO_TEST_POSITIVES",
        )
    results: dict[str, dict[str, Any]] = {}
    progress("Simulating", 0, len(names))
    for name, result in zip(names, measure(benchmark, names, plan), strict=True):
        results[name] = result
        progress("Simulating", len(results), len(names))
    return {
        "mean": {key: fmean(result[key] for result in results.values()) for key in MEANS},
        "concepts": results,
        "skipped": {
            name: "no positive in the held-out documents" for name in benchmark.seeds if name not in names
        },
        **{key: getattr(plan, key) for key in ("recipe", "budget", "aim", "random_seed")},
        "split": "dev" if dev else "test",
        "encoder": benchmark.encoder.model,
    }


def measure(benchmark: Benchmark, concepts: Sequence[str], plan: Plan) -> Iterator[dict[str, Any]]:
    recipe = recipes.get(plan.recipe)
    with ExitStack() as stack:
        if plan.pool_sentences is not None and shortlist.is_large(
            len(benchmark.pool.keys), int(benchmark.pool.lengths.sum()), plan.pool_sentences
        ):
            benchmark = replace(benchmark, source=stack.enter_context(shortlisting.source_of(benchmark)))
        ask = reviewing.review_sentences
        if recipe.questions == "terms":
            ask = partial(reviewing.review_terms, search=stack.enter_context(phrase_search(benchmark.texts)))
        for concept in concepts:
            own = replace(plan, prior=benchmark.true_prior(concept) if recipe.uses_prior else None)
            given = ask(benchmark, concept, partial(benchmark.gold, concept), own)
            model = reviewing.train(benchmark, concept, given, own)
            truth = benchmark.truth(concept)
            # A review that found nothing still counts in the mean, as a scorer that ranks and flags nothing.
            scored = (benchmark.scores(model), model.threshold) if model else (np.zeros(len(truth)), 1)
            yield {
                **accuracy(truth, *scored),
                **documents.judge(benchmark, concept, model).figures(),
                **harvest(benchmark, given),
                "trained": model is not None,
                "test_positives": int(truth.sum()),
            }


def accuracy(truth: Array, scores: Array, threshold: float) -> dict[str, float]:
    return {
        "pr_auc": metrics.average_precision(truth, scores),
        "f1_max": metrics.best_f1(truth, scores),
        "f1": metrics.f1_at(truth, scores, threshold),
    }


def harvest(benchmark: Benchmark, given: Review) -> Mapping[str, Any]:
    """Returns what the review itself found, with the documents for which its yeses hold."""
    pool, positives = benchmark.pool, [id_ for id_, verdict in given.labels.items() if verdict]
    reached = [id_ for id_, verdict in benchmark.copies.inherited(given.labels).items() if verdict]
    yes_in = reviewing.yes_in(benchmark, given.questions, given.labels)
    return {
        "found": len(positives),
        "documents": len(pool.confirmed("documents", pool.rows(positives + reached), yes_in)),
        "answers": len(given.questions),
        "stop": given.stop,
        "incomplete": given.stop == "budget" and review.yield_is_high(list(given.labels.values())),
    }
