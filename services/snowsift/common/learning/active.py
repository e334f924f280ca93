"""The `default` recipe's questions: the learner is refitted, then asks what it likes best and doubts most.

The best-scored sentences find positives, and the uncertain ones place the boundary.
"""

import numpy as np

from snowsift.common.learning import linear
from snowsift.common.learning.arrays import Array, Floats, Indices, top
from snowsift.common.learning.evidence import Answers
from snowsift.common.learning.pool import Pool

NEAR_COPY = 0.6
"""The TF-IDF cosine from which a sentence repeats another."""
COPY_PENALTY = 1.5
"""Taken off the priority of a near-copy of an answer or an earlier pick. Priorities are in margins."""
GROUP_PENALTY = 0.05
"""Taken off a candidate's priority for each question of this batch from its case or document."""

_SHORTLIST = 25
"""Candidates of each kind for each question."""


def choose(recipe: str, pool: Pool, answers: Answers, size: int) -> Indices:
    scorer, _, _ = linear.train(linear.training_set(recipe, pool, answers))
    rows = np.flatnonzero(answers.askable)
    margins = linear.pool_margins(pool, scorer)[rows]
    priorities = np.stack([margins, -np.abs(margins)])
    shortlist = np.union1d(*(top(priority, _SHORTLIST * size) for priority in priorities))
    return spread(pool, rows[shortlist], priorities[:, shortlist], answers.answered, size)


def spread(pool: Pool, rows: Indices, priorities: Floats, answered: Indices, size: int) -> Indices:
    """Picks by each line of `priorities` in turn, away from near-copies and from groups already picked.

    These are penalties and not bans, so a small or repetitive corpus still fills its batches.
    """
    words = pool.tfidf[rows]
    by_term = words.T.tocsr()
    copy: Array = (pool.tfidf[answered] @ by_term).toarray().max(axis=0, initial=0) >= NEAR_COPY
    groups = pool.group_of[rows]
    penalties = np.zeros(len(rows))
    chosen = []
    for turn in range(min(size, len(rows))):
        best = int(np.argmax(priorities[turn % len(priorities)] - penalties - COPY_PENALTY * copy))
        chosen.append(best)
        copy |= (words[best] @ by_term).toarray()[0] >= NEAR_COPY
        penalties += GROUP_PENALTY * (groups == groups[best])
        penalties[best] = np.inf
    return rows[chosen]
