"""This module learns to score sentences from cells, which say only that some sentence tells a value.

The default takes turns at choosing those sentences and at fitting them (multiple-instance learning). The
paper's way has a committee choose them once.
"""

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax

from snowsift.curation.categories.linear import TermWeights, scaled
from snowsift.curation.categories.terms import Terms, association
from snowsift.curation.weak import committee, sparse_linear
from snowsift.learning.arrays import Array, Mask, top

_ROUNDS, _C = 4, 30
_SEED_TERMS, _KEY_TERMS = 400, 5
_CANDIDATES = 12
_HARD_NEGATIVES, _RANDOM_NEGATIVES = 2, 1000
_PIVOT = 60
"""Every sentence counts as this many terms longer, so that a bare heading does not outscore its clause."""
_FROM_PREVIOUS = 0.2
_OWN_SHARE = 0.7
"""This share of what a record has taught the model is taken out when its own sentences are ranked."""


def scores(weights: TermWeights, terms: Terms) -> Array:
    """Returns log odds of the shape (sentences, values). A telling heading helps the next sentence."""
    own = (terms.sentences.under(weights.hashes) @ weights.weights) * _norms(terms)[:, None]
    previous = np.roll(own, 1, axis=0).clip(0)
    previous[terms.offsets[:-1]] = 0
    return np.asarray(own + _FROM_PREVIOUS * previous + weights.biases)


class Passages:
    """Passages holds the records that a fit learns from, which are the `rows` of `terms`."""

    def __init__(self, terms: Terms, rows: Array, truth: Array, costs: Array) -> None:
        self._terms, self._rows, self._costs = terms, rows, costs
        self._matrix, self._norms = terms.sentences.matrix, _norms(terms)
        has = terms.records.matrix[rows]
        self._truth, self._telling = truth > 0, association(has, truth, costs, 10).clip(0)
        self._recurs = has.getnnz(axis=0) > 1
        own = np.flatnonzero(np.isin(terms.owners, rows))
        self._random = np.random.default_rng(0).permutation(own)[:_RANDOM_NEGATIVES]
        uses = self._matrix.T @ np.bincount(own, minlength=len(terms.lengths)).astype(np.float32)
        self._idf = np.log((len(own) + 1) / (uses + 0.5)) / np.log(len(own) + 1)

    def fit(self) -> TermWeights:
        values = range(self._truth.shape[1])
        return TermWeights.of(self._terms.sentences.hashes, [self._by_turns(value) for value in values])

    def fit_as_paper(self, mentioned: sparse.csr_matrix) -> TermWeights:
        """Fits the paper's SVM. `mentioned` tells which sentences write out which values."""
        columns = [
            self._by_committee(value, own.toarray()[0] > 0) for value, own in enumerate(mentioned.T.tocsr())
        ]
        return TermWeights.of(self._terms.sentences.hashes, columns)

    def _seed_scores(self, value: int, count: int) -> Array:
        telling = self._telling[:, value]
        least = np.partition(telling, -count - 1)[-count - 1] if len(telling) > count else 0
        return np.asarray(self._matrix @ (telling - least).clip(0) * self._norms)

    def _by_turns(self, value: int) -> Array:
        is_yes, telling = self._truth[:, value], self._telling[:, value]
        scales = (0.6 + telling / telling.max(initial=1)) * 2 * self._idf * self._recurs
        candidates = self._terms.best(self._seed_scores(value, _SEED_TERMS), _CANDIDATES, self._rows)
        odds = np.tile(-1.5 * np.arange(_CANDIDATES), (len(candidates), 1))
        costs = np.zeros(len(self._terms.offsets))
        costs[self._rows] = self._costs
        negatives = np.zeros(0, int)
        for turn in range(_ROUNDS):
            # A short record's candidates repeat, and only the first of each counts.
            odds[np.arange(_CANDIDATES) >= np.diff(self._terms.offsets)[self._rows, None]] = -np.inf
            hardest = np.argsort(-odds[~is_yes], kind="stable")[:, :_HARD_NEGATIVES]
            negatives = np.union1d(negatives, np.take_along_axis(candidates[~is_yes], hardest, axis=1))
            shares = softmax(odds[is_yes], axis=1)
            positives, shares = candidates[is_yes][shares > 0.1], shares[shares > 0.1]
            others = np.union1d(negatives, np.setdiff1d(self._random, candidates[is_yes][odds[is_yes] > -3]))
            chosen = np.append(positives, others)
            labels = np.arange(len(chosen)) < len(positives)
            own = np.append(shares * np.sqrt(len(others) / max(shares.sum(), 1)), np.ones(len(others)))
            own *= costs[self._terms.owners[chosen]]
            examples = scaled(self._matrix[chosen], scales, self._norms[chosen])
            fitted = _fit(examples, labels, own, c=_C, logistic=True)
            weights = fitted * np.append(scales, 1).astype(np.float32)
            if turn == _ROUNDS - 1:
                break
            if not turn:
                candidates = self._terms.best(
                    self._matrix @ weights[:-1] * self._norms, _CANDIDATES, self._rows
                )
            # At the optimum, the weights are this sum of the examples, so each record's part is known.
            duals = _C * own * (labels - expit(sparse_linear.margins(examples, fitted)))
            entries = duals, (self._terms.owners[chosen], np.arange(len(chosen)))
            parts = sparse.csr_matrix(entries, (len(costs), len(chosen))) @ examples
            odds = self._odds(candidates, weights, scaled(parts, scales * _OWN_SHARE))
        return weights

    def _odds(self, candidates: Array, weights: Array, parts: sparse.csr_matrix) -> Array:
        """Scores each record's candidates without its part of the weights, or its first choice would stay."""
        flat = candidates.ravel()
        rows = self._matrix[flat]
        sums = rows @ weights[:-1] - np.ravel(rows.multiply(parts[self._terms.owners[flat]]).sum(axis=1))
        return np.asarray(sums * self._norms[flat] + weights[-1]).reshape(candidates.shape)

    def _by_committee(self, value: int, is_mentioned: Mask) -> Array:
        seed = self._seed_scores(value, _SEED_TERMS)
        shortlists = self._terms.best(seed + is_mentioned * seed.max(), _CANDIDATES, self._rows)
        chosen = np.union1d(shortlists, self._random)
        is_yes = np.isin(self._terms.owners[chosen], self._rows[self._truth[:, value]])
        examples = scaled(self._matrix[chosen], self._idf * self._recurs * 2, self._norms[chosen])
        opinions = [
            np.isin(chosen, shortlists[:, 0]),
            np.isin(chosen, shortlists[:, :3]),
            self._matrix[chosen][:, top(self._telling[:, value], _KEY_TERMS)].getnnz(axis=1) > 0,
            is_mentioned[chosen],
            seed[chosen] > np.quantile(np.append(seed[chosen][~is_yes], 0), 0.95),
        ]
        probability = committee.weighted_vote(np.column_stack(opinions) & is_yes[:, None])
        fitted = _fit(examples, committee.labels(probability), committee.costs(probability), c=3)
        # Three times an SVM's margin is near enough to log odds for the decision to start from.
        return np.asarray(3 * fitted * np.append(self._idf * self._recurs * 2, 1))


def _norms(terms: Terms) -> Array:
    return np.asarray((terms.lengths + _PIVOT) ** -0.5, np.float32)


def _fit(
    examples: sparse.csr_matrix, labels: Mask, costs: Array, *, c: float, logistic: bool = False
) -> Array:
    """Fits on the terms that the examples have, which are a small part of all."""
    used, weights = np.flatnonzero(examples.getnnz(axis=0)), np.zeros(examples.shape[1] + 1, np.float32)
    if len(used):
        weights[np.append(used, -1)] = sparse_linear.fit(
            examples[:, used], labels, costs, c=c, logistic=logistic
        )
    return weights
