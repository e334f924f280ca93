"""Reviews that ask what the services ask, and training as they train."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from snowsift.learning import recipes, spawn
from snowsift.learning.evidence import Aim, ReviewState
from snowsift.learning.features.pool import Pick
from snowsift.learning.learners import training
from snowsift.learning.models import lexicon
from snowsift.learning.models.model import Model
from snowsift.learning.selection import review, vocabulary
from snowsift.simulation.benchmark import Benchmark, Search
from snowsift.text import places, words

Answer = Callable[[Pick], bool]


@dataclass(frozen=True)
class Plan:
    recipe: str = "default"
    budget: int = 300
    aim: Aim = "sentences"
    prior: float | None = None
    trials: int = 0
    seconds: float = 0
    """The time budget of a search."""
    random_seed: int = 0
    deep_encoder: str = ""


@dataclass(frozen=True)
class Review:
    questions: list[Pick]
    """In the order asked."""
    labels: dict[str, bool]
    stop: str
    """Why it ended: "budget", or the stop code of its last batch."""
    lexicon: Mapping[str, bool] = field(default_factory=dict)


def review_sentences(benchmark: Benchmark, concept: str, answer: Answer, plan: Plan) -> Review:
    """One batch of seed hits, and then full batches."""
    pool, evidence = benchmark.pool, _evidence(benchmark, concept, [], {}, plan)
    questions: list[Pick] = []
    if review.starts_with_seeds(plan.recipe):
        questions = review.seed_batch(pool, evidence, benchmark.hits[concept]).picks[: plan.budget]
    labels = {pick.sentence_id: answer(pick) for pick in questions}
    verdicts: list[bool] | None = None
    stop = ""
    while len(questions) < plan.budget and not stop:
        size = min(review.BATCH_SIZE, plan.budget - len(questions))
        evidence = _evidence(benchmark, concept, questions, labels, plan)
        batch = review.next_batch(plan.recipe, pool, evidence, size=size, last_batch=verdicts)
        new = {pick.sentence_id: answer(pick) for pick in batch.picks}
        labels |= new
        questions, verdicts, stop = questions + batch.picks, list(new.values()), batch.stop
    return Review(questions, labels, stop or "budget")


def review_terms(benchmark: Benchmark, concept: str, answer: Answer, plan: Plan, search: Search) -> Review:
    """Gold labels say nothing of terms. So a term is accepted when most of its examples are positive.

    Each example that is read counts against the budget, and the learner sees no other label.
    """
    pool, seeds = benchmark.pool, benchmark.phrases[concept]
    read: dict[Pick, bool] = {}
    verdicts: dict[str, bool | None] = {}
    accepted: dict[str, bool] = {}
    terms, stop = vocabulary.next_terms(benchmark.vocabulary, seeds, verdicts)
    while terms:
        term = terms.pop(0)
        rows = pool.rows(search(term, affirmed_only=False, limit=vocabulary.EXAMPLES))
        examples = pool.picks(pool.first_place[rows])
        if len(read.keys() | examples) > plan.budget:
            break
        read |= {pick: answer(pick) for pick in examples if pick not in read}
        positives = [benchmark.texts[pick.sentence_id] for pick in examples if read[pick]]
        verdicts[term] = 2 * len(positives) > len(examples) if examples else None
        if verdicts[term]:
            negated = sum(lexicon.mentions(text, words.terms(term))[0].negated for text in positives)
            accepted[term] = 2 * negated > len(positives)
        if not terms:
            terms, stop = vocabulary.next_terms(benchmark.vocabulary, seeds, verdicts)
    rejected = [term for term, verdict in verdicts.items() if verdict is False]
    labels = {pick.sentence_id: verdict for pick, verdict in read.items()}
    return Review(list(read), labels, stop or "budget", lexicon.of(seeds, accepted, rejected))


def train(benchmark: Benchmark, concept: str, given: Review, plan: Plan) -> Model | None:
    """None where the services would refuse, for want of examples or terms."""
    learner, verdicts = recipes.get(plan.recipe).learner, set(given.labels.values())
    needed = {"lexicon": set(), "logistic": {True, False}}.get(learner, {True})
    if needed - verdicts or (learner == "lexicon" and not given.lexicon):
        return None
    evidence = _evidence(benchmark, concept, given.questions, given.labels, plan)
    examples = training.training_set(plan.recipe, benchmark.pool, evidence)
    texts = {id_: benchmark.texts[id_] for id_ in training.texts_needed(examples)}
    deadline = time.time() + (plan.seconds or math.inf)
    extras = training.TrialInputs(texts, given.lexicon, plan.deep_encoder, deadline)
    history: list[training.Trial] = []
    kept = b""
    for number in range(training.trial_count(plan.recipe, plan.trials, plan.seconds)):
        trial, model = spawn.run_trial(examples, history, benchmark.encoder, lambda: False, extras)
        history.append(trial)
        kept = model if training.best(history) == number else kept
        if time.time() > deadline:
            break
    return Model.from_bytes(kept)


def yes_in(
    benchmark: Benchmark, questions: Sequence[Pick], labels: Mapping[str, bool]
) -> dict[str, set[str]]:
    """Returns the document of each yes that holds for its place alone."""
    return {
        pick.sentence_id: {pick.document}
        for pick in questions
        if labels[pick.sentence_id] and places.depends_on_place(benchmark.texts[pick.sentence_id])
    }


def _evidence(
    benchmark: Benchmark, concept: str, questions: Sequence[Pick], labels: Mapping[str, bool], plan: Plan
) -> ReviewState:
    replies = {id_ for id_, yes in labels.items() if yes and places.kind_of(benchmark.texts[id_]) == "reply"}
    taught = places.teachable(labels, replies)
    return ReviewState(
        taught,
        labels.keys() - taught.keys(),
        benchmark.seeds[concept],
        plan.prior,
        plan.random_seed,
        plan.aim,
        yes_in(benchmark, questions, labels),
    )
