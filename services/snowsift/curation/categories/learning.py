"""This module learns a yes/no column or a category. The folds that measure it also weigh its scorers."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from snowsift.curation import spelling
from snowsift.curation.categories import decision, scorers
from snowsift.curation.categories.mentions import has_numeral
from snowsift.curation.categories.model import CategoryModel, read
from snowsift.curation.categories.scorers import Scorers
from snowsift.curation.categories.terms import Terms, largest
from snowsift.curation.learner import Cells, Guess, Learned, Records
from snowsift.curation.recipes import Recipe
from snowsift.curation.records import Column
from snowsift.learning.arrays import Array

_MOST_VALUES, _MOST_LEARNED = 300, 100
_LEAST_COST = 0.05


def learn(
    column: Column,
    records: Records,
    cells: Cells,
    folds: Sequence[Sequence[int]],
    recipe: Recipe,
    step: Callable[[], None],
) -> Learned:
    values, no = _values(column, cells)
    is_single = no is None and all(len(cell) < 2 for cell in cells.values())
    if is_single and not all(cells.values()):
        values.append("")
    rows = np.array(list(cells))
    truth = np.array([[value in (cell or [""]) for value in values] for cell in cells.values()], float)
    learned = np.sort(largest(truth.sum(axis=0), _MOST_LEARNED, over=1))
    is_ordered = is_single and len(learned) > 2 and 2 * sum(map(has_numeral, values)) > len(values)
    found = read(records, records.derived(Terms.recurring), values, is_yes_no=no is not None)

    def fit(own: Array, costs: Array) -> Scorers:
        return Scorers.fit(
            found, rows[own], truth[own], costs[own], learned, is_paper=recipe.is_paper, is_ordered=is_ordered
        )

    def decide(own: Array) -> decision.Fit:
        return decision.fit(signals[own], truth[own], is_single=is_single, has_committee=recipe.has_committee)

    parts, signals = [], np.zeros((*truth.shape, len(scorers.SIGNALS)))
    for is_held in (np.isin(rows, fold) for fold in folds):
        fitted, held = fit(~is_held, np.ones(len(rows))), found.take(rows[is_held])
        scores = fitted.score(held, is_single=is_single)
        signals[is_held] = scores.signals
        parts.append((is_held, fitted, held.terms, scores))
        step()
    guesses: dict[int, Guess] = {}
    for is_held, fitted, terms, scores in parts:
        model, own = (
            CategoryModel(values, no, is_single, fitted, decide(~is_held).decision),
            rows[is_held].tolist(),
        )
        guesses.update(zip(own, model.guesses([records.all[at] for at in own], terms, scores), strict=True))

    def finish() -> CategoryModel:
        weighed, trust = decide(np.ones(len(rows), bool))
        costs = trust.clip(_LEAST_COST) if recipe.has_committee else np.ones(len(rows))
        return replace(model, scorers=fit(np.arange(len(rows)), costs), decision=weighed)

    return Learned(guesses, finish)


def _values(column: Column, cells: Cells) -> tuple[list[str], str | None]:
    """Returns the values in their natural order, and how a yes/no column writes "no"."""
    counts = Counter(value for cell in cells.values() for value in cell)
    if column.kind == "yes_no":
        written = {spelling.answer(value): value for value in counts}
        return [written[spelling.YES]], written.get(spelling.NO, "")
    values = [value for value, _ in counts.most_common(_MOST_VALUES)]
    return sorted(values, key=lambda value: re.sub(r"\d+", lambda n: n[0].zfill(9), value.lower())), None
