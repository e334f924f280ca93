"""This module learns a model's calibration from the answers and the unlabeled pool.

A review does not tell which documents are negative, so the fit has soft labels. A document with a yes counts
as positive, one with a row of a yes/no column as that says, and any other by how likely its best unanswered
sentence is to be one. The curve is fitted to the scores of models that did not see the document's case, as
a new document would get them.
The constants were chosen on the benchmarks' development splits. docs/explain/methods.md has the steps.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from snowsift.learning import recipes
from snowsift.learning.arrays import Array, Indices, Mask, logit, offsets_of, sigmoid
from snowsift.learning.features.featurization import Features
from snowsift.learning.learners import headed
from snowsift.learning.learners.base import POSITIVE
from snowsift.learning.models.calibration import SLOPE, Calibration, strength
from snowsift.learning.models.headed import HeadedScorer
from snowsift.learning.models.model import Model
from snowsift.learning.models.scorers import LinearScorer, Scorer, texts_in
from snowsift.learning.pool import Pool
from snowsift.learning.review_state import LabelledRows, ReviewState

FOLDS = 4
MOST_DOCUMENTS, MOST_SENTENCES = 5000, 200_000
"""A larger corpus is sampled by case. As many of the answered documents are scored besides."""
INTERCEPT = -0.5
FEW_YESES = 4.3
"""A model from n yeses misses wordings, so its log odds are raised by this over the root of n."""
FEWEST_YESES = 4
"""With fewer yeses a model gets no calibration, which could have every document called."""
ANSWERS_WEIGHT = 0.2
PREVALENCE_WEIGHT = 0.4
UNANSWERED_SLOPE = 3.5
UNANSWERED_LENGTH_WEIGHT = 0.6
"""A longer document has more room for a wording that the review missed."""
PRECISIONS = (6, 1, 4)
"""The priors of the intercept, the slope and the weight of the length have these precisions."""
CUT, CUT_FEW_YESES, LOWEST_CUT = 0.44, 0.7, 0.25

_SMALLEST_SPREAD = 0.2
_SHORT_SHARE = 0.1
"""The curve says little of lengths that fewer than this share of the units reach down to."""
_SENTENCES_AT_ONCE = 8192


class _Scorers(NamedTuple):
    whole: Scorer
    boundary: float
    by_fold: Sequence[Scorer]
    """Each of these has not seen its fold's cases. There are none where a recipe is too slow to refit."""


@dataclass(frozen=True)
class _Units:
    """These are documents or cases. Their margins are measured from the boundary, in spreads."""

    best: Array
    best_unanswered: Array
    confirmed: Mask
    denied: Mask
    """A table's row says no. A yes outweighs that."""
    sentences: Array

    def grouped(self, starts: Array) -> "_Units":
        parts = self.best, self.best_unanswered, self.confirmed, self.denied
        best, unanswered, confirmed, denied = (np.maximum.reduceat(each, starts) for each in parts)
        return _Units(best, unanswered, confirmed, denied, np.add.reduceat(self.sentences, starts))


def calibrated(model: Model, pool: Pool, state: ReviewState) -> Model:
    """Returns the model with a calibration, or as it is where its recipe or the answers allow none."""
    answers, way = LabelledRows(pool, state), recipes.get(model.recipe).learner.calibration
    yes, no = answers.places()
    yes_count = len(yes) + len(answers.weak_places[0]) * (way == "refit")
    if way == "none" or yes_count < FEWEST_YESES or not pool.is_sampled.any():
        return model
    origin = float(logit(np.array(model.threshold)))
    scorers = _Scorers(model.scorer, origin, ())
    if way == "refit":
        scorers = _refitted(pool, answers, scorers)
    generator = np.random.default_rng(answers.random_seed)
    sample, answered = _sample(pool, generator), np.concatenate([yes, no])
    others = np.setdiff1d(pool.documents(answered), sample)
    extra = _within_limits(pool, generator.permutation(others[pool.is_whole[others]]))
    places, whole, honest = _margins(pool, np.concatenate([sample, extra]), scorers)
    starts = offsets_of(pool.lengths[sample])
    sampled = slice(0, starts[-1])
    spread = max(-float(np.median(honest[sampled])), _SMALLEST_SPREAD)

    # The answers show how far the boundary is off, as far as answers that the model chose can.
    is_asked = np.isin(places, answered)
    offset = SLOPE * strength(honest[is_asked] / spread)
    (shift,) = _logistic(np.ones((len(offset), 1)), np.isin(places[is_asked], yes), [0], [1], offset)
    few = yes_count**-0.5
    intercept = INTERCEPT + (ANSWERS_WEIGHT * shift + FEW_YESES * few if scorers.by_fold else shift)

    is_answered = np.isin(pool.rows_at(places), answers.answered) | is_asked
    unanswered = np.where(is_answered, -np.inf, whole / spread)[sampled]
    # A no on a row's passage says that the passage was badly chosen, and the row still stands.
    affirmed, denied = (np.isin(places[sampled], own) for own in answers.curated_places)
    confirmed = answers.holds_yes(places[sampled]) | affirmed
    sentences = _Units(honest[sampled] / spread, unanswered, confirmed, denied, np.ones(len(confirmed)))
    kinds = [sentences.grouped(starts[:-1])]
    firsts = np.flatnonzero(np.diff(pool.cases[sample], prepend=-1))
    if len(firsts) < len(sample):
        kinds.append(kinds[0].grouped(firsts))
    cut = max(LOWEST_CUT, CUT - CUT_FEW_YESES * few)
    return replace(model, calibration=_fitted(kinds, intercept, Calibration(origin, spread, cut=cut)))


def _fitted(kinds: Sequence[_Units], intercept: float, start: Calibration) -> Calibration:
    labels, intercepts = [], []
    for units in kinds:
        # Where many units have the concept, an unconfirmed one is likelier to have it too.
        share = (_soft_labels(units, intercept).sum() + 0.5) / (len(units.best) + 1)
        intercepts.append(intercept + PREVALENCE_WEIGHT * float(logit(share)))
        labels.append(_soft_labels(units, intercepts[-1]))
    strengths = strength(np.concatenate([units.best for units in kinds]))
    lengths = np.concatenate([units.sentences for units in kinds])
    centre = float(np.log(lengths).mean())
    design = np.column_stack([np.ones(len(lengths)), strengths, np.log(lengths) - centre])
    # A yes that its fold's model sees nothing in says nothing about the curve, and would flatten it.
    near = strengths > -3
    means = [float(np.mean(intercepts)), SLOPE, 0]
    bias, slope, by_length = _logistic(design[near], np.concatenate(labels)[near], means, PRECISIONS).tolist()
    return replace(
        start,
        intercept=bias - by_length * centre,
        slope=max(slope, 1),
        length_weight=by_length,
        shortest=float(np.quantile(lengths, _SHORT_SHARE, method="lower")),
        longest=float(lengths.max()),
    )


def _soft_labels(units: _Units, intercept: float) -> Array:
    lengths = np.log(units.sentences)
    by_length = UNANSWERED_LENGTH_WEIGHT * (lengths - lengths.mean())
    unanswered = sigmoid(intercept + UNANSWERED_SLOPE * strength(units.best_unanswered) + by_length)
    return np.select([units.confirmed, units.denied], [1, 0], unanswered)


def _refitted(pool: Pool, answers: LabelledRows, own: _Scorers) -> _Scorers:
    """Returns the `default` learner's scorers. They stand in for one that would have to read text."""
    examples = headed.HeadedLearner().select(pool, answers)
    if not isinstance(own.whole, HeadedScorer):
        svm = headed.fit_svm(examples)
        own = _Scorers(svm.scorer, svm.boundary, ())
    folds = pool.cases[examples.arrays["documents"]] % FOLDS
    taught = folds[examples.roles == POSITIVE]
    by_fold = [
        headed.fit_svm(examples, folds == n).scorer if (taught != n).any() else own.whole
        for n in range(FOLDS)
    ]
    return own._replace(by_fold=by_fold)


def _sample(pool: Pool, generator: np.random.Generator) -> Indices:
    """Returns the documents of random cases, case by case."""
    ranks = generator.permutation(pool.cases.max() + 1)[pool.cases]
    order = np.argsort(ranks, kind="stable")
    return _within_limits(pool, order[pool.is_sampled[order]])


def _within_limits(pool: Pool, documents: Indices) -> Indices:
    return documents[offsets_of(pool.lengths[documents])[:-1] < MOST_SENTENCES][:MOST_DOCUMENTS]


def _margins(pool: Pool, documents: Indices, scorers: _Scorers) -> tuple[Indices, Array, Array]:
    """Returns the documents' places, and their margins over the boundary: the model's, and their fold's."""
    features, places = zip(*map(pool.document, documents.tolist()), strict=True)
    whole = np.concatenate([*_scored(scorers.whole, features)])
    honest, folds = whole.copy(), pool.cases[documents] % FOLDS
    for fold, scorer in enumerate(scorers.by_fold):
        if own := [features[at] for at in np.flatnonzero(folds == fold)]:
            honest[np.repeat(folds == fold, pool.lengths[documents])] = np.concatenate(
                [*_scored(scorer, own)]
            )
    return np.concatenate(places), whole - scorers.boundary, honest - scorers.boundary


def _scored(scorer: Scorer, documents: Sequence[Features]) -> Iterator[Array]:
    if not isinstance(scorer, LinearScorer):
        yield from (logit(scorer.score(document, texts_in([]))) for document in documents)
        return
    parts = np.cumsum([len(document) for document in documents]) // _SENTENCES_AT_ONCE
    for part in np.unique(parts):
        yield scorer.document_margins(*(documents[at] for at in np.flatnonzero(parts == part).tolist()))


def _logistic(
    design: Array,
    labels: Array,
    means: Sequence[float],
    precisions: Sequence[float],
    offset: Array | float = 0,
) -> Array:
    """Fits a logistic regression with a normal prior on each weight, which scikit-learn does not offer."""
    weights = np.array(means, np.float64)
    for _ in range(50):
        fitted = sigmoid(design @ weights + offset).astype(np.float64)
        gradient = design.T @ (labels - fitted) - np.multiply(precisions, weights - means)
        step = np.linalg.solve((design.T * fitted * (1 - fitted)) @ design + np.diag(precisions), gradient)
        weights += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-4:
            break
    return weights
