"""These functions ask what the services would ask, and train as they would train."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

from snowsift.errors import FailedPrecondition
from snowsift.learning import calibrating, recipes, training
from snowsift.learning.learners.base import Trial, TrialInputs
from snowsift.learning.models import lexicon
from snowsift.learning.models.model import Model
from snowsift.learning.pool import Aim, Pick
from snowsift.learning.review_state import ReviewState
from snowsift.learning.selection import review, vocabulary
from snowsift.simulation.benchmark import Benchmark, Search
from snowsift.text import places, words
from snowsift.training import trials

Answer = Callable[[Pick], bool]


@dataclass(frozen=True)
class Plan:
    recipe: str = "default"
    budget: int = 300
    aim: Aim = "sentences"
    prior: float | None = None
    trials: int = 0
    seconds: float = 0
    """A search may take this long."""
    random_seed: int = 0
    deep_encoder: str = ""
    pool_sentences: int | None = None
    """A larger pool is read through a shortlist. With None, no pool is."""

    @property
    def vectors(self) -> str:
        """Returns which encoder a new corpus would use for the recipe."""
        return "transformer" if recipes.get(self.recipe).needs_transformer else "default"


@dataclass(frozen=True)
class Review:
    questions: list[Pick]
    """The questions are in the order in which they were asked."""
    labels: dict[str, bool]
    stop: str
    """This says why the review ended: "budget", or the stop code of its last batch."""
    lexicon: Mapping[str, bool] = field(default_factory=dict)


def review_sentences(benchmark: Benchmark, concept: str, answer: Answer, plan: Plan) -> Review:
    """Asks one batch of seed hits, and then full batches until the budget is spent."""
    state = _review_state(benchmark, concept, [], {}, plan)
    questions: list[Pick] = []
    if review.starts_with_seeds(plan.recipe):
        pool = benchmark.pool_for(concept, plan.recipe, state, also=chain(*benchmark.hits[concept]))
        seeded = review.seed_batch(pool, state, benchmark.hits[concept], benchmark.meanings(concept))
        questions = benchmark.copies.distinct(seeded.picks)[: plan.budget]
    labels = {pick.sentence_id: answer(pick) for pick in questions}
    verdicts: list[bool] | None = None
    stop = ""
    while len(questions) < plan.budget and not stop:
        size = min(review.BATCH_SIZE, plan.budget - len(questions))
        state = _review_state(benchmark, concept, questions, labels, plan)
        pool = benchmark.pool_for(concept, plan.recipe, state)
        batch = review.next_batch(plan.recipe, pool, state, size=size, last_batch=verdicts)
        picks = benchmark.copies.distinct(batch.picks)
        new = {pick.sentence_id: answer(pick) for pick in picks}
        labels |= new
        questions, verdicts, stop = questions + picks, list(new.values()), batch.stop
    return Review(questions, labels, stop or "budget")


def review_terms(benchmark: Benchmark, concept: str, answer: Answer, plan: Plan, search: Search) -> Review:
    """Asks about terms.

    Gold labels say nothing of those, so one is accepted when most of its examples are positive.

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
        examples = pool.picks(rows)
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
    """Returns the best trial's model, or None where the services would refuse for want of answers."""
    recipe, verdicts = plan.recipe, given.labels.values()
    try:
        training.require_examples(recipe, yes=any(verdicts), no=not all(verdicts), terms=bool(given.lexicon))
    except FailedPrecondition:
        return None
    state = _review_state(benchmark, concept, given.questions, given.labels, plan)
    examples = training.training_set(recipe, benchmark.pool_for(concept, recipe, state), state)
    texts = {id_: benchmark.texts[id_] for id_ in recipes.get(recipe).learner.texts_needed(examples)}
    deadline = time.time() + (plan.seconds or math.inf)
    history: list[Trial] = []
    kept = b""
    for number in range(training.trial_count(recipe, plan.trials, plan.seconds)):
        inputs = TrialInputs(history, texts, given.lexicon, plan.deep_encoder, deadline)
        trial, model = trials.run_trial(recipe, examples, benchmark.encoder, inputs, lambda: False)
        history.append(trial)
        kept = model.to_bytes() if training.best(history) == number else kept
        if time.time() > deadline:
            break
    pool = benchmark.pool_for(concept, recipe, state, with_cases=True)
    return calibrating.calibrated(Model.from_bytes(kept), pool, state)


def yes_in(
    benchmark: Benchmark, questions: Sequence[Pick], labels: Mapping[str, bool]
) -> dict[str, set[str]]:
    """Returns the document of each yes that holds for its place alone."""
    return {
        pick.sentence_id: {pick.document}
        for pick in questions
        if labels[pick.sentence_id]
        and places.depends_on_place(benchmark.texts[pick.sentence_id], benchmark.section(pick))
    }


def _review_state(
    benchmark: Benchmark, concept: str, questions: Sequence[Pick], labels: Mapping[str, bool], plan: Plan
) -> ReviewState:
    replies = {id_ for id_, yes in labels.items() if yes and places.kind_of(benchmark.texts[id_]) == "reply"}
    taught = places.teachable({**benchmark.copies.inherited(labels), **labels}, replies)
    return ReviewState(
        taught,
        labels.keys() - taught.keys(),
        benchmark.seeds[concept],
        plan.prior,
        plan.random_seed,
        plan.aim,
        yes_in(benchmark, questions, labels),
        {pick: labels[pick.sentence_id] for pick in questions},
    )
