"""The `default` recipe refits its learner, and then asks about what that likes best and doubts most.

The best-scored sentences find positives, and the uncertain ones place the boundary.
"""

import numpy as np

from snowsift.learning.arrays import Array, Floats, Indices
from snowsift.learning.learners import keywords, linear
from snowsift.learning.pool import Pool
from snowsift.learning.review_state import LabelledRows

NEAR_COPY = 0.6
"""From this TF-IDF cosine on, a sentence is a near-copy of another."""
COPY_PENALTY = 1.5
"""A near-copy of an answer or of an earlier pick loses this much priority. Priorities are margins."""
GROUP_PENALTY = 0.05
"""A candidate loses this much priority for each question of the batch from its case or document."""
KNOWN_PENALTY = 0.2
"""A candidate loses this much priority if its case has a yes, since its answer then decides no case."""
AIMED_BEST_FIRST = 3
"""Where documents or cases are sought, this many best-scored questions come for each uncertain one."""
LIKELY = 0.0
"""From this margin on, the answer is expected to be yes."""

_SHORTLIST = 25
"""Each question is chosen among this many candidates of each kind."""


def choose(pool: Pool, answers: LabelledRows, size: int, spare: int = 0) -> Indices:
    """Returns up to `size` askable rows in the order in which to ask about them, and then `spare` more."""
    ranking, _ = keywords.rank(pool, linear.select(pool, answers))
    count, askable = _SHORTLIST * size, answers.askable
    rows = np.union1d(ranking.best(count, askable), ranking.closest(count, askable, 0))
    margins = ranking.margins(rows)
    if answers.aim == "sentences":
        has_yes = np.isin(askable.units(rows), askable.units(answers.positives))
        priorities = np.stack([margins, -np.abs(margins)]) - KNOWN_PENALTY * has_yes
    else:
        priorities = np.stack([*[margins] * AIMED_BEST_FIRST, -np.abs(margins)])
    return spread(pool, rows, priorities, answers, size + spare)


def spread(pool: Pool, rows: Indices, priorities: Floats, answers: LabelledRows, size: int) -> Indices:
    """Picks `size` of the rows, away from near-copies and from the cases that have been picked.

    These are penalties and not bans, so a small or repetitive corpus still fills its batches.

    Args:
        priorities: This has the shape (kinds, rows). Its lines take turns to choose their highest.
    """
    words = pool.features(rows).terms.tfidf(pool.idf)
    by_term = words.T.tocsr()
    # Where documents or cases are sought, the near-copy of a yes confirms a new one, and is no waste.
    aimed = answers.aim != "sentences"
    answered = pool.features(answers.negatives if aimed else answers.answered).terms.tfidf(pool.idf)
    copy: Array = (answered @ by_term).toarray().max(axis=0, initial=0) >= NEAR_COPY
    groups = answers.askable.units(rows)
    penalties = np.zeros(len(rows))
    chosen = []
    for turn in range(min(size, len(rows))):
        best = int(np.argmax(priorities[turn % len(priorities)] - penalties - COPY_PENALTY * copy))
        chosen.append(best)
        if not aimed or priorities[0, best] < LIKELY:
            copy |= (words[best] @ by_term).toarray()[0] >= NEAR_COPY
        penalties += (COPY_PENALTY if aimed else GROUP_PENALTY) * (groups == groups[best])
        penalties[best] = np.inf
    return rows[chosen]
