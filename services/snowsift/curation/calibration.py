"""This module turns a learner's guesses into cells, whose confidence is fitted on cross-validated guesses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.special import betainc, expit, logit

from snowsift.curation import spelling
from snowsift.curation.kinds import keys_of
from snowsift.curation.learner import Guess
from snowsift.curation.records import Cell, Column
from snowsift.learning.arrays import Array, Mask

SURE_PRECISION = 0.95
_LEAST_PRECISION, _BELIEF = 0.93, 0.8
"""A few lucky cells prove little, so the true precision must also reach the first with this probability."""
_LEAST_SURE_CONFIDENCE = 0.8
"""Below this a cell is never sure, however many easy cells would make up for it."""
_NEVER = 2.0
_ALTERNATIVES = 4
_Finite = Annotated[float, Field(allow_inf_nan=False)]


@dataclass(frozen=True)
class Curve:
    """A Curve is Platt's scaling of a learner's confidence, and the least result that counts as sure."""

    slope: _Finite
    intercept: _Finite
    short: _Finite = 0
    """This is added for a cell with fewer values than most have, which may well lack one."""
    sure_from: _Finite = _NEVER

    def __call__(self, raw: Array, is_short: Mask | bool) -> Array:
        return np.asarray(expit(self.slope * _log_odds(raw) + self.intercept + self.short * is_short))

    @classmethod
    def fit(cls, raw: Array, is_right: Mask, is_short: Mask | bool = False) -> "Curve":
        """Fits a curve that stays near the identity while there are few cells."""
        from scipy.optimize import minimize

        inputs = np.column_stack([_log_odds(raw), np.ones(len(raw)), np.ones(len(raw)) * is_short])
        # Platt's targets keep the curve finite where every cell is right.
        targets = np.where(is_right, 1 - 1 / (is_right.sum() + 2), 1 / ((~is_right).sum() + 2))

        def loss(point: Array) -> tuple[float, Array]:
            scores, shift = inputs @ point, point - (1, 0, 0)
            value = np.sum(np.logaddexp(0, scores) - targets * scores) + shift @ shift / 2
            return value, inputs.T @ (expit(scores) - targets) + shift

        best = minimize(loss, np.array([1.0, 0, 0]), jac=True, bounds=[(0.01, None), *[(None, None)] * 2])
        curve = cls(*map(float, best.x))
        return replace(curve, sure_from=_sure_from(curve(raw, is_short), is_right))


@dataclass(frozen=True)
class Calibration:
    """A Calibration has two curves, so that the many easy cells of "no" cannot vouch for a rare "yes"."""

    positive: Curve
    negative: Curve
    may_be_negative: bool
    """Some curated cell says "no" or "none". If none does, a learner that finds no value abstains."""
    usual_count: _Finite = 1
    """This is the median number of values in a filled cell."""

    @classmethod
    def fit(cls, column: Column, guesses: Sequence[Guess], truths: Sequence[frozenset[str]]) -> "Calibration":
        given = [keys_of(column, [value.text for value in guess.values]) for guess in guesses]
        raw = np.array([guess.confidence for guess in guesses])
        is_right = np.array([keys == truth for keys, truth in zip(given, truths, strict=True)], bool)
        has_value = np.array([not _is_negative(column, guess) for guess in guesses], bool)
        usual_count = median([len(truth) for truth in truths if truth] or [1])
        is_short = np.array([0 < len(guess.values) < usual_count for guess in guesses], bool)
        positive, negative = (
            Curve.fit(raw[own], is_right[own], is_short[own]) for own in (has_value, ~has_value)
        )
        return cls(positive, negative, not all(truths), usual_count)

    def cell(self, column: Column, guess: Guess) -> Cell:
        is_negative = _is_negative(column, guess)
        alternatives = guess.alternatives[:_ALTERNATIVES]
        if is_negative and not (guess.confidence and (guess.values or self.may_be_negative)):
            return Cell(abstains=True, alternatives=alternatives)
        curve = self.negative if is_negative else self.positive
        confidence = float(curve(np.array(guess.confidence), 0 < len(guess.values) < self.usual_count))
        return Cell(guess.values, confidence, confidence >= curve.sure_from, False, is_negative, alternatives)


def _is_negative(column: Column, guess: Guess) -> bool:
    """Returns whether a guess rests on something not being in the record."""
    keys = keys_of(column, [value.text for value in guess.values])
    if column.kind == "category":
        return all(key == spelling.NO or spelling.is_unknown(key) for key in keys)
    return guess.is_unwritten or not keys


def _log_odds(raw: Array) -> Array:
    return np.asarray(logit(np.clip(raw, 1e-4, 1 - 1e-4)))


def _sure_from(confidences: Array, is_right: Mask) -> float:
    order = np.argsort(-confidences, kind="stable")
    ranked, right, count = confidences[order], np.cumsum(is_right[order]), np.arange(1, len(order) + 1)
    passes = (
        (right >= SURE_PRECISION * count)
        & (betainc(right + 1, count - right + 1, _LEAST_PRECISION) <= 1 - _BELIEF)
        & (ranked >= _LEAST_SURE_CONFIDENCE)
        & (ranked > np.append(ranked[1:], -1))
    )
    # The margin keeps a cell that ties with the last sure one from falling out by rounding.
    return float(ranked[passes][-1]) - 1e-9 if passes.any() else _NEVER
