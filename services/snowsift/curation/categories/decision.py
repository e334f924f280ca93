"""This module weighs the scorers' votes, and estimates which curated cells are wrong."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from snowsift.curation.categories.scorers import MENTIONS, PRIOR, SIGNALS
from snowsift.learning.arrays import Array, top
from snowsift.learning.models.serialization import Tensor

_USUAL_WEIGHTS = (
    *(0.8, 0.3, 0.1, 0.6, 0.8, 0, 0.1, 0),
    *(0, 0.1, 0, 0.2, 0.4, 0, 0.1, 0),
)
"""A fit starts from these two sets of weights for the SIGNALS, and stays near while there are few rows."""
_PULL, _BIAS_PULL = 5, 0.2
_LEAST_ERROR, _MOST_ERROR = 1e-4, 0.25
_CLEAREST = 4
"""The curator's error rate is measured on one in this many cells, where the scorers are surest."""


@dataclass(frozen=True, eq=False)
class Decision:
    """A Decision has one set of weights for the records that write a value out, and one for the others."""

    weights: Tensor
    biases: Tensor
    cut: float
    """Where a cell may have any number of values, it gets those that pass this probability."""
    error_rate: float
    """This share of the curated cells seemed wrong, so that no guess can be surer of agreeing with one."""

    def probabilities(self, signals: Array, *, is_single: bool) -> Array:
        return _link(_gated(signals) @ self.weights + self.biases, is_single)


class _Expectation(NamedTuple):
    prior: Array
    posterior: Array
    """These are the values' probabilities before and after the curated cells are seen."""
    right: Array
    """This is the prior probability that what the curator wrote is true."""
    seen: Array
    """This is the probability that the curator writes it."""


class Fit(NamedTuple):
    decision: Decision
    trust: Array
    """This is the probability that each curated cell is right."""


def fit(signals: Array, truth: Array, *, is_single: bool, has_committee: bool) -> Fit:
    """Fits a logistic regression on the signals of scorers that had not seen the records.

    In the committee the curator is one more voter, who errs, and the true values are hidden. Each step's
    gradient is then that of EM, from the values' probabilities given the cells.
    """
    from scipy.optimize import minimize

    inputs, count, values = _gated(signals), len(_USUAL_WEIGHTS), truth.shape[1]
    usual = np.append(_USUAL_WEIGHTS, np.zeros(values))
    pull = np.append(np.full(count, _PULL), np.full(values, 2 if is_single else _BIAS_PULL))
    # A scorer that seems to point the wrong way does so by chance.
    bounds = [(0 if at < count and at % len(SIGNALS) < PRIOR else None, None) for at in range(len(usual))]
    others = max(1, values - 1) if is_single else 1

    def expectation(point: Array, error: float) -> _Expectation:
        prior = _link(inputs @ point[:count] + point[count:], is_single)
        agreeing = truth * prior
        right = agreeing.sum(axis=1, keepdims=True) if is_single else agreeing + (1 - truth) * (1 - prior)
        seen = (1 - error) * right + error / others * (1 - right)
        return _Expectation(prior, prior * np.where(truth > 0, 1 - error, error / others) / seen, right, seen)

    def loss(point: Array, error: float) -> tuple[float, Array]:
        own, shift = expectation(point, error), point - usual
        errors = own.prior - own.posterior
        slopes = np.append(np.tensordot(errors, inputs, 2), errors.sum(axis=0))
        return pull @ shift**2 / 2 - np.log(own.seen).sum(), slopes + pull * shift

    error = _LEAST_ERROR
    best = minimize(loss, usual, (error,), jac=True, bounds=bounds).x
    if has_committee:
        error = _error_rate(expectation(best, error).prior, truth, is_single)
        best = minimize(loss, best, (error,), jac=True, bounds=bounds).x
    own = expectation(best, error)
    is_given = own.prior > 0.4
    f1 = 2 * own.posterior[is_given].sum() / max(1, own.posterior.sum() + is_given.sum())
    # F1 is highest where the cut is half of it (Lipton, Elkan and Naryanaswamy, 2014).
    decision = Decision(best[:count], best[count:], max(0.3, float(f1) / 2), error)
    return Fit(decision, ((1 - error) * own.right / own.seen).min(axis=1))


def _error_rate(chances: Array, truth: Array, is_single: bool) -> float:
    if is_single:
        sureness, is_wrong = chances.max(axis=1), truth[np.arange(len(truth)), chances.argmax(axis=1)] == 0
    else:
        sureness, is_wrong = np.abs(chances - 0.5).ravel(), ((chances > 0.5) != truth).ravel()
    clearest = is_wrong[top(sureness, len(sureness) // _CLEAREST)]
    # Even there the scorers err too, so only half of the disagreement is put down to the curator.
    return float(np.clip(clearest.sum() / (len(clearest) + 10) / 2, _LEAST_ERROR, _MOST_ERROR))


def _gated(signals: Array) -> Array:
    mentions = signals[:, :, MENTIONS]
    is_written = (expit(2 * mentions.max(axis=1) - 4) * mentions.any(axis=1))[:, None, None]
    inputs = np.concatenate([signals * (1 - is_written), signals * is_written], axis=2)
    inputs[:, :, MENTIONS] = mentions
    return inputs


def _link(scores: Array, is_single: bool) -> Array:
    return np.asarray(softmax(scores, axis=1) if is_single else expit(scores))
