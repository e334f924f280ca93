"""This module joins a column's four scorers, each of which reads a record in its own way."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import logit

from snowsift.curation.categories import linear, passages
from snowsift.curation.categories.forest import Forest
from snowsift.curation.categories.linear import TermWeights
from snowsift.curation.categories.mentions import MentionModel, Mentions
from snowsift.curation.categories.terms import Hashed, Terms
from snowsift.learning.arrays import Array, reciprocal
from snowsift.learning.models.serialization import Tensor

MENTIONS, BEST_PASSAGE, PASSAGES, LINEAR, FOREST, ORDER, PRIOR, SIZE = SIGNALS = range(8)
_MOST_WITH_PASSAGES = 12
_BELIEVED = 1


class Readings(NamedTuple):
    """Readings hold what has been found in some records. A yes/no column needs no measurements."""

    terms: Terms
    mentions: Mentions
    sizes: Hashed | None

    def take(self, records: Array) -> "Readings":
        return Readings(
            self.terms.take(records), self.mentions.take(records), self.sizes and self.sizes.take(records)
        )


class Scores(NamedTuple):
    signals: Array
    """The shape is (records, values, SIGNALS). A scorer that a model lacks gives 0."""
    sentences: Array
    """This names the sentence that best tells each value of each record, counted through its documents."""


@dataclass(frozen=True, eq=False)
class Scorers:
    shares: Tensor
    """Each value is in this share of the cells."""
    learned: Tensor
    """These values are common enough to have weights of their own. The others are found by their mentions."""
    mentions: MentionModel | None = None
    passages: TermWeights | None = None
    linear: TermWeights | None = None
    forest: Forest | None = None

    @classmethod
    def fit(
        cls,
        found: Readings,
        rows: Array,
        truth: Array,
        costs: Array,
        learned: Array,
        *,
        is_paper: bool,
        is_ordered: bool,
    ) -> "Scorers":
        """Learns from the `rows` of the records. `truth` has the shape (rows, values)."""
        terms, own = found.terms, truth[:, learned]
        shares = (truth.sum(axis=0) + 0.5) / (len(truth) + 1)
        has_terms = len(learned) > 0 and np.any(terms.records.matrix[rows].getnnz(axis=0) > 1)
        if is_paper and has_terms:
            entries = terms.offsets[found.mentions.record] + found.mentions.sentence, found.mentions.value
            mentioned = sparse.csr_matrix(
                (np.ones(len(entries[0])), entries), (len(terms.lengths), len(shares))
            )
            weights = passages.Passages(terms, rows, own, costs).fit_as_paper(mentioned[:, learned])
            return cls(shares, learned, passages=weights)
        mentions = found.mentions.take(rows)
        by_mention = MentionModel.fit(mentions, truth, costs) if len(mentions.record) else None
        if not has_terms:
            return cls(shares, learned, by_mention)
        by_passage = forest = None
        if len(learned) <= _MOST_WITH_PASSAGES:
            by_passage = passages.Passages(terms, rows, own, costs).fit()
        if found.sizes:
            rest = _without_mentions(terms.take(rows), mentions, by_mention)
            forest = Forest.fit(rest, found.sizes.take(rows), own, costs, is_ordered=is_ordered)
        return cls(
            shares, learned, by_mention, by_passage, linear.fit(terms.records.take(rows), own, costs), forest
        )

    def score(self, found: Readings, *, is_single: bool) -> Scores:
        terms, mentions = found.terms, found.mentions
        shape = len(terms.offsets) - 1, len(self.shares)
        signals, sentences = np.zeros((*shape, len(SIGNALS))), np.full(shape, -1)
        on_scale = np.log if is_single else logit
        signals[:, :, PRIOR] = on_scale(self.shares)
        signals[:, :, SIZE] = np.log(np.diff(terms.offsets) / 100)[:, None]

        # A value without weights of its own scores as one that the record does not tell.
        if weights := self.passages or self.linear:
            for value, scores in zip(self.learned, passages.scores(weights, terms).T, strict=True):
                best = terms.best(scores, 3)
                sentences[:, value] = best[:, 0] - terms.offsets[:-1]
                if self.passages:
                    signals[:, value, BEST_PASSAGE] = scores[best[:, 0]]
                    signals[:, value, PASSAGES] = scores[best].mean(axis=1)
        rare = np.setdiff1d(np.arange(shape[1]), self.learned)
        if self.passages:
            signals[:, rare, BEST_PASSAGE] = signals[:, rare, PASSAGES] = -4
        if self.linear:
            signals[:, rare, LINEAR] = -1
            signals[:, self.learned, LINEAR] = self.linear.record_scores(terms.records)
        if self.forest and found.sizes:
            shares = self.forest.probabilities(_without_mentions(terms, mentions, self.mentions), found.sizes)
            floor = 0.1 / max(4, shape[1])
            signals[:, rare, FOREST] = on_scale(floor)
            signals[:, self.learned, FOREST] = on_scale((shares + floor) / (1 + 2 * floor))
            if self.forest.is_ordered:
                signals[:, :, ORDER] = self._nearness(shares)
        if self.mentions:
            strengths, totals = self.mentions.strengths(mentions), np.ones(shape)
            np.add.at(totals, (mentions.record, mentions.value), strengths)
            signals[:, :, MENTIONS] = np.log(totals)
            shown = np.flatnonzero((strengths > _BELIEVED) | np.isin(mentions.value, rare))
            for at in shown[np.argsort(strengths[shown], kind="stable")]:
                sentences[mentions.record[at], mentions.value[at]] = mentions.sentence[at]
        return Scores(signals, sentences)

    def _nearness(self, chances: Array) -> Array:
        """Scores ordered values by their distance from the rank that the learned values' chances expect."""
        ranks = np.arange(len(self.shares))
        variance = np.cov(ranks, aweights=self.shares, ddof=0)
        expected = chances @ self.learned * reciprocal(chances.sum(axis=1))
        return np.asarray(-((ranks - expected[:, None]) ** 2) / variance)


def _without_mentions(terms: Terms, mentions: Mentions, model: MentionModel | None) -> Hashed:
    """Leaves out the sentences that write a value out, so that the forest learns to do without them."""
    if not model:
        return terms.records
    places = terms.offsets[mentions.record] + mentions.sentence
    return terms.records_without(places[model.strengths(mentions) > _BELIEVED])
