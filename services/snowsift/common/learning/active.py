"""The `default` recipe's questions."""

import numpy as np

from snowsift.common.learning import linear
from snowsift.common.learning.arrays import Indices, top
from snowsift.common.learning.evidence import Answers
from snowsift.common.learning.pool import Pool


def choose(pool: Pool, answers: Answers, size: int) -> Indices:
    rows = np.flatnonzero(answers.askable)
    margins = linear.pool_margins(pool, linear.fit(linear.training_set("default", pool, answers)))[rows]
    chosen = dict.fromkeys([*top(margins, (size + 1) // 2), *top(-np.abs(margins), size)])
    return rows[list(chosen)[:size]]
