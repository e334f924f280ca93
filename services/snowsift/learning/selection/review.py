"""These functions choose the sentences to ask about next. Each depends on its arguments alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

import numpy as np

from snowsift.learning import recipes
from snowsift.learning.arrays import Floats, top
from snowsift.learning.features.featurization import directions
from snowsift.learning.pool import Pick, Pool
from snowsift.learning.review_state import LabelledRows, ReviewState
from snowsift.learning.selection import active, snowball

SEED_HITS = 10
BATCH_SIZE = 20
RECENT_ANSWERS = 40
HIGH_YIELD = 0.1
NEAR_SENTENCES = 100
Meanings = Callable[[int, Sequence[str]], Floats]
"""A Meanings function gives a transformer's vectors: of the seed at a position, then of sentences by id."""


@dataclass(frozen=True)
class SeedBatch:
    picks: list[Pick]
    by_meaning: list[int]
    """The seeds at these positions matched nothing, so their nearest sentences are asked instead."""


@dataclass(frozen=True)
class SelectedBatch:
    picks: list[Pick]
    stop: str = ""
    """This says why there are no picks.

    It is "exhausted" when nothing is left to ask, "all_negative" by the paper's rule, and "all_confirmed"
    when every document or case that is left has a yes.
    """
    spare: Sequence[Pick] = ()
    """These come next, for when another reviewer has meanwhile been given some of the picks."""


def seed_batch(
    pool: Pool, state: ReviewState, hits: Sequence[Sequence[str]], meanings: Meanings | None = None
) -> SeedBatch:
    """Returns the first questions, given the ids of each seed's best phrase matches.

    The seeds take turns, so a small budget reaches them all. Answers shorten this batch and never refill it.
    Where the pool's vectors are static, `meanings` chooses among the sentences that they put near a seed.
    """
    if len(hits) != len(state.seeds):
        raise ValueError(f"{len(state.seeds)} seeds need one list of hits each, not {len(hits)}")
    matches = [rows[rows >= 0][:SEED_HITS] for rows in map(pool.rows, hits)]
    by_meaning = [seed for seed, rows in enumerate(matches) if not len(rows)]
    if by_meaning and len(pool):
        nearest = pool.nearest(
            directions(state.seeds.codes[by_meaning]), NEAR_SENTENCES if meanings else SEED_HITS
        )
        for seed, similar in zip(by_meaning, nearest, strict=True):
            if meanings:
                vectors = meanings(seed, [pick.sentence_id for pick in pool.picks(similar)])
                matches[seed] = similar[top(vectors[1:] @ vectors[0], SEED_HITS)]
            else:
                matches[seed] = similar
    askable = LabelledRows(pool, state).askable
    in_turn = dict.fromkeys(chain.from_iterable(zip_longest(*matches)))
    rows = [row for row in in_turn if row is not None and row in askable]
    return SeedBatch(pool.picks(np.array(rows, np.intp), askable), by_meaning)


def next_batch(
    recipe: str,
    pool: Pool,
    state: ReviewState,
    *,
    size: int,
    last_batch: Sequence[bool] | None,
    spare: int = 0,
) -> SelectedBatch:
    """Returns up to `size` questions.

    `last_batch` holds the verdicts of the previous batch, unless that was of seeds.
    """
    questions = recipes.get(recipe).questions
    answers = LabelledRows(pool, state)
    if len(answers.answered_or_passed) == len(pool):
        return SelectedBatch([], "exhausted")
    if not len(answers.askable):
        return SelectedBatch([], "all_confirmed")
    if questions == "snowball" and last_batch and not any(last_batch):
        return SelectedBatch([], "all_negative")
    if size <= 0:
        return SelectedBatch([])
    if questions == "snowball" and (len(answers.positives) or len(answers.seeds)):
        rows = snowball.choose(pool, answers, size)
    elif questions not in ("random", "snowball") and answers.has_lead:
        rows = active.choose(pool, answers, size, spare)
    else:
        rows = answers.sample(answers.askable, size)
    picks = pool.picks(rows, answers.askable)
    return SelectedBatch(picks[:size], spare=picks[size:])


def starts_with_seeds(recipe: str) -> bool:
    return recipes.get(recipe).questions in ("active", "snowball")


def yield_is_high(verdicts: Sequence[bool]) -> bool:
    """Tells whether a review with these answers, in order, was still finding positives at its end."""
    recent = verdicts[-RECENT_ANSWERS:]
    return bool(recent) and sum(recent) >= HIGH_YIELD * len(recent)
