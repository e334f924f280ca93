"""This module holds the model of a yes/no column or a category."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from snowsift.curation.categories import measurements, scorers
from snowsift.curation.categories.decision import Decision
from snowsift.curation.categories.mentions import Mentions
from snowsift.curation.categories.scorers import Readings, Scorers, Scores
from snowsift.curation.categories.terms import NEGATED, Terms
from snowsift.curation.learner import Guess, Records
from snowsift.curation.records import Place, Record, Value
from snowsift.learning.arrays import Array

_NEAR_MISS = 0.1
_ALTERNATIVES = 4


@dataclass(frozen=True, eq=False)
class CategoryModel:
    values: list[str]
    """In a column of single values, "" stands for none."""
    no: str | None
    """A yes/no column writes its "no" so. It is "" if the cell stays blank, and None for a category."""
    is_single: bool
    """Each cell has exactly one of the values."""
    scorers: Scorers
    decision: Decision

    def __post_init__(self) -> None:
        if not len(self.values) == len(self.scorers.shares) == len(self.decision.biases):
            raise ValueError("the weights are for other values")

    def guess(self, records: Records, wanted: Sequence[int]) -> list[Guess]:
        found = read(records, records.derived(Terms.of), self.values, is_yes_no=self.no is not None)
        if list(wanted) != list(range(len(records.all))):
            found = found.take(np.array(wanted, int))
        scores = self.scorers.score(found, is_single=self.is_single)
        return self.guesses([records.all[at] for at in wanted], found.terms, scores)

    def guesses(self, records: Sequence[Record], terms: Terms, scores: Scores) -> list[Guess]:
        chances = self.decision.probabilities(scores.signals, is_single=self.is_single)
        weights = self.scorers.linear or self.scorers.passages
        has_evidence = np.asarray(scores.signals[:, :, scorers.MENTIONS].any(axis=1))
        if weights:
            has_evidence |= terms.records.under(weights.hashes).getnnz(axis=1) > 0
        denials = self._denials(terms)
        return [
            self._guess(record, chances[at], scores.sentences[at], denials[at])
            if has_evidence[at]
            else Guess()
            for at, record in enumerate(records)
        ]

    def _guess(self, record: Record, chances: Array, sentences: Array, denial: int) -> Guess:
        order = np.argsort(-chances, kind="stable")
        is_given = chances > self.decision.cut
        count = 1 if self.is_single else int(is_given.sum())
        confidence = chances[order[0]] if self.is_single else np.where(is_given, chances, 1 - chances).prod()
        given, others = (
            [Value(self.values[at], _place(record, sentences[at])) for at in some if self.values[at]]
            for some in (order[:count], order[count : count + _ALTERNATIVES + 1])
        )
        if self.no:
            nearest = sentences[0] if denial < 0 and not count and chances[0] > _NEAR_MISS else denial
            (others if count else given).append(Value(self.no, _place(record, nearest)))
        return Guess(tuple(given), float(confidence) * (1 - self.decision.error_rate), tuple(others))

    def _denials(self, terms: Terms) -> Array:
        """Returns the sentence of each record that negates the words for "yes", or -1 if none does."""
        if not (self.no and (weights := self.scorers.passages)):
            return np.full(len(terms.offsets) - 1, -1)
        telling = weights.weights[:, 0].clip(0)
        scores = terms.sentences.under(weights.hashes ^ NEGATED) @ telling
        best = terms.best(scores, 1)[:, 0]
        return np.where(scores[best] > telling.max(initial=0) / 2, best - terms.offsets[:-1], -1)


def read(records: Records, terms: Terms, values: Sequence[str], *, is_yes_no: bool) -> Readings:
    mentions = records.derived(Mentions.of, () if is_yes_no else tuple(values))
    return Readings(terms, mentions, None if is_yes_no else records.derived(measurements.measure))


def _place(record: Record, sentence: int) -> Place | None:
    for number, document in enumerate(record):
        if 0 <= sentence < len(document):
            return Place(number, int(sentence))
        sentence -= len(document)
    return None
