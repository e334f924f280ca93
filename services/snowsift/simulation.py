"""A review answered from gold labels, on the same learning code as the services.

docs/methods.md gives the protocol. The learner sees only the answers to its own questions.
"""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any, TypeAlias

import numpy as np

from snowsift.common import errors
from snowsift.common.learning import metrics, recipes, review, training
from snowsift.common.learning.concept_set import GoldSentence, part_of, read_concept_set
from snowsift.common.learning.features import Features, featurize
from snowsift.common.learning.model import EncoderSpec, Model
from snowsift.common.learning.pool import Pool, PoolDocument
from snowsift.common.learning.review import Evidence, Pick
from snowsift.common.learning.spawn import run_trial_spawned
from snowsift.common.learning.vector_cache import VectorCache
from snowsift.embedding.encoder import Encoder
from snowsift.search import phrases
from snowsift.search.index import open_index, phrase_terms

Progress: TypeAlias = Callable[[str, int, int], None]
"""Is told a stage's name, the steps done and the steps in all."""
Documents: TypeAlias = Mapping[str, Sequence[GoldSentence]]

_CORPUS = "0"
_ACCURACY = ("pr_auc", "f1_max", "f1")


@dataclass(frozen=True)
class Outcome:
    questions: list[Pick]
    """In the order asked."""
    labels: dict[str, bool]
    stop: str
    """Why the review ended: "budget", or the stop code of its last batch."""
    model: Model | None
    """None when no answer was yes."""


@dataclass(frozen=True)
class Benchmark:
    """What all the concepts of one simulation share."""

    documents: Documents
    pool: Pool
    held_out: Mapping[str, Features]
    seeds: Mapping[str, Features]
    hits: Mapping[str, Sequence[Sequence[str]]]
    encoder: EncoderSpec


def _silent(stage: str, done: int, total: int) -> None:
    pass


def simulate(
    folder: Path,
    *,
    encoder: Encoder,
    cache: Path | None,
    recipe: str = "default",
    budget: int = 300,
    dev: bool = False,
    concepts: Sequence[str] = (),
    trials: int | None = None,
    random_seed: int = 0,
    progress: Progress = _silent,
) -> dict[str, Any]:
    """Reviews, trains and scores each concept of a labelled folder, and returns `simulate --json`.

    A concept with no held-out positive has no accuracy. It is listed under "skipped", and not in the mean.
    """
    trials = _checked_trials(recipe, trials)
    if budget < 1:
        raise errors.InvalidArgument(f"The budget must be at least 1 answer, not {budget}.", field="budget")
    benchmark = load_benchmark(
        folder, encoder=encoder, cache=cache, dev=dev, concepts=concepts, progress=progress
    )
    names = [name for name in benchmark.seeds if _truth(benchmark, list(benchmark.held_out), name).any()]
    if not names:
        raise errors.InvalidArgument(
            f"{folder}: no held-out sentence is labelled with {', '.join(benchmark.seeds)}, so there is "
            "nothing to measure. Check that the labels use these names, or add documents.",
            reason="NO_TEST_POSITIVES",
        )
    results = {}
    for done, name in enumerate(names):
        progress("Simulating", done, len(names))
        results[name] = _measure(benchmark, name, recipe, budget, trials, random_seed)
    progress("Simulating", len(names), len(names))
    return {
        "mean": {key: fmean(result[key] for result in results.values()) for key in (*_ACCURACY, "found")},
        "concepts": results,
        "skipped": {
            name: "no positive in the held-out documents" for name in benchmark.seeds if name not in names
        },
        "recipe": recipe,
        "budget": budget,
        "split": "dev" if dev else "test",
        "random_seed": random_seed,
        "encoder": benchmark.encoder.model,
    }


def load_benchmark(
    folder: Path,
    *,
    encoder: Encoder,
    cache: Path | None,
    dev: bool = False,
    concepts: Sequence[str] = (),
    progress: Progress = _silent,
) -> Benchmark:
    """Reads, splits, encodes and searches a labelled folder. `dev` drops the test documents first."""
    gold = read_concept_set(folder)
    seeds = _chosen(gold.seeds, concepts, folder / "concepts.json")
    documents = {name: found for name, found in gold.documents.items() if not dev or part_of(name) != "test"}
    held_out = [name for name in documents if part_of(name) == ("development" if dev else "test")]
    in_pool = sorted(documents.keys() - held_out)
    if not held_out or not in_pool:
        raise errors.InvalidArgument(
            f"{folder}: of {len(gold.documents)} documents, {len(in_pool)} fall in the pool and "
            f"{len(held_out)} are held out, by a hash of their names. Both parts need one, so add documents.",
            reason="TOO_FEW_DOCUMENTS",
        )
    features = _featurized(documents, encoder, cache, progress)
    with phrase_search({s.id: s.text for name in in_pool for s in documents[name]}) as search:
        hits = {name: [search(seed) for seed in seeds[name]] for name in seeds}
    info = encoder.info
    return Benchmark(
        documents,
        Pool(PoolDocument(name, "", features[name]) for name in in_pool),
        {name: features[name] for name in held_out},
        {name: featurize(seeds[name], encoder.encode(seeds[name]).vectors) for name in seeds},
        hits,
        EncoderSpec(info.model, info.fingerprint, info.dimension, info.max_tokens, info.pooling),
    )


@contextmanager
def phrase_search(texts: Mapping[str, str]) -> Iterator[Callable[[str], list[str]]]:
    """Indexes normalized texts by id, and yields the search for a seed's top affirmed matches."""
    with tempfile.TemporaryDirectory() as folder, closing(open_index(f"sqlite:///{folder}")) as index:
        index.rebuild(_CORPUS, [texts])

        def search(seed: str) -> list[str]:
            results = phrases.find(index, _CORPUS, seed, affirmed_only=True, limit=review.SEED_HITS)
            return [hit.sentence_id for hit in results.hits]

        yield search


def review_and_train(
    pool: Pool,
    seeds: Features,
    hits: Sequence[Sequence[str]],
    answer: Callable[[Pick], bool],
    *,
    encoder: EncoderSpec,
    recipe: str = "default",
    budget: int = 300,
    prior: float | None = None,
    trials: int | None = None,
    random_seed: int = 0,
) -> Outcome:
    """Asks what the services ask, one seed batch and then full batches, and trains as they do."""
    trials = _checked_trials(recipe, trials)
    evidence = Evidence({}, frozenset(), seeds, prior, random_seed)
    questions = review.seed_batch(pool, evidence, hits).picks[:budget]
    evidence = replace(evidence, labels={pick.sentence_id: answer(pick) for pick in questions})
    verdicts: list[bool] | None = None
    stop = ""
    while len(questions) < budget and not stop:
        size = min(review.BATCH_SIZE, budget - len(questions))
        batch = review.next_batch(recipe, pool, evidence, size=size, last_batch=verdicts)
        new = {pick.sentence_id: answer(pick) for pick in batch.picks}
        evidence = replace(evidence, labels={**evidence.labels, **new})
        questions, verdicts, stop = questions + batch.picks, list(new.values()), batch.stop
    model = None
    if any(evidence.labels.values()):
        model = _best_model(training.training_set(recipe, pool, evidence), trials, encoder)
    return Outcome(questions, dict(evidence.labels), stop or "budget", model)


def _best_model(examples: training.TrainingSet, trials: int, encoder: EncoderSpec) -> Model:
    if recipes.get(examples.recipe).learner == "linear":
        # One trial, with no TensorFlow to keep out of this process.
        return training.run_trial(examples, [], encoder)[1]
    history: list[training.Trial] = []
    data, kept = examples.to_bytes(), b""
    for number in range(trials):
        trial, model = run_trial_spawned(data, history, encoder, lambda: False)
        history.append(trial)
        if training.best(history) == number:
            kept = model
    return Model.from_bytes(kept)


def _measure(
    benchmark: Benchmark, concept: str, recipe: str, budget: int, trials: int, random_seed: int
) -> dict[str, Any]:
    outcome = review_and_train(
        benchmark.pool,
        benchmark.seeds[concept],
        benchmark.hits[concept],
        lambda pick: concept in benchmark.documents[pick.document][pick.index].labels,
        encoder=benchmark.encoder,
        recipe=recipe,
        budget=budget,
        prior=_true_prior(benchmark, concept) if recipes.get(recipe).uses_prior else None,
        trials=trials,
        random_seed=random_seed,
    )
    truth = _truth(benchmark, list(benchmark.held_out), concept)
    # A review that found nothing still counts in the mean, as a scorer that ranks and flags nothing.
    scores, threshold = np.zeros(len(truth), np.float32), 1.0
    if outcome.model is not None:
        scores = np.concatenate([outcome.model.score(features) for features in benchmark.held_out.values()])
        threshold = outcome.model.threshold
    return {
        "pr_auc": metrics.average_precision(truth, scores),
        "f1_max": metrics.best_f1(truth, scores),
        "f1": metrics.f1_at(truth, scores, threshold),
        "found": sum(outcome.labels.values()),
        "answers": len(outcome.questions),
        "stop": outcome.stop,
        "trained": outcome.model is not None,
        "test_positives": int(truth.sum()),
    }


def _truth(benchmark: Benchmark, documents: Sequence[str], concept: str) -> np.typing.NDArray[np.bool_]:
    return np.array([concept in s.labels for name in documents for s in benchmark.documents[name]], bool)


def _true_prior(benchmark: Benchmark, concept: str) -> float | None:
    share = float(_truth(benchmark, benchmark.pool.keys, concept).mean())
    return share if 0 < share < 1 else None


def _featurized(
    documents: Documents, encoder: Encoder, cache: Path | None, progress: Progress
) -> dict[str, Features]:
    texts = {sentence.id: sentence.text for sentences in documents.values() for sentence in sentences}
    vectors = VectorCache(cache, encoder.info.fingerprint, encoder.info.dimension).vectors(
        texts,
        lambda batch: encoder.encode(batch).vectors,
        lambda done, total: progress("Encoding", done, total),
    )
    rows = {sentence: row for row, sentence in enumerate(texts)}
    features: dict[str, Features] = {}
    for name, sentences in documents.items():
        features[name] = featurize([s.text for s in sentences], vectors[[rows[s.id] for s in sentences]])
        progress("Counting words", len(features), len(documents))
    return features


def _chosen(seeds: Mapping[str, list[str]], concepts: Sequence[str], path: Path) -> dict[str, list[str]]:
    if unknown := [name for name in concepts if name not in seeds]:
        raise errors.InvalidArgument(
            f"{path} has no concept {unknown[0]!r}. It has: {', '.join(seeds)}.", field="concepts"
        )
    chosen = {name: seeds[name] for name in concepts or seeds}
    for name in chosen:
        for number, seed in enumerate(chosen[name], 1):
            try:
                phrase_terms(seed)
            except errors.InvalidArgument as error:
                message = f"{path}: seed {number} of {name!r} cannot be searched. {error.message}"
                raise errors.InvalidArgument(message, reason=error.reason) from error
    return chosen


def _checked_trials(recipe: str, trials: int | None) -> int:
    if trials is None:
        return training.default_trials(recipe)
    if not 1 <= trials <= training.max_trials(recipe):
        raise errors.InvalidArgument(
            f"Trials must be from 1 to {training.max_trials(recipe)} for the {recipe} recipe, not {trials}.",
            field="trials",
        )
    return trials
