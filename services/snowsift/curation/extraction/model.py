"""This module holds the model of a column whose values stand in the text.

A finder lists the mentions, a classifier scores each by its surroundings, and a second one weighs each value
against the record's others.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Annotated, Self, get_type_hints

import numpy as np
from pydantic import Field
from scipy import sparse
from scipy.special import expit

from snowsift.curation.categories import learning as categories
from snowsift.curation.categories.model import CategoryModel
from snowsift.curation.extraction import features, voting
from snowsift.curation.extraction.features import Candidate
from snowsift.curation.finders.dates import DateFinder
from snowsift.curation.finders.names import NameFinder
from snowsift.curation.finders.numbers import NumberFinder
from snowsift.curation.finders.text import Finder, Mention, Text
from snowsift.curation.learner import Cells, Guess, Learned, Records
from snowsift.curation.recipes import Recipe
from snowsift.curation.records import Column, Record, Value
from snowsift.curation.weak import committee, sparse_linear
from snowsift.curation.weak.sparse_linear import FeatureIndex, SparseClassifier
from snowsift.learning.arrays import Array, offsets_of
from snowsift.learning.models.serialization import Tensor

_MOST_MENTIONS = 300
"""Of the mentions that are not its value, training takes about so many from a record."""
_RIVALS = 10
_FIRST_VALUE, _FURTHER_VALUE = 0.1, 0.4
"""A value needs this probability to be given."""
_USUAL_SHARE = 0.04
"""A cell that the text does not write is learned if so many of the rows have it."""
_WRITTEN = "\u2026"
"""This category stands for every value that the text writes."""


@dataclass(frozen=True, eq=False)
class ExtractionModel:
    finder: Finder
    """A subclass names its finder's class here."""
    classifier: SparseClassifier
    decision: Tensor | None
    """These weights give a value's log odds. The paper's recipe has none, and counts votes."""
    most_values: Annotated[int, Field(gt=0)]
    usual: list[tuple[str, ...]]
    """These are the usual cells where no mention is right, the commonest first: none, 0, 999 or "trace"."""
    usual_share: Annotated[float, Field(ge=0, le=1)]
    chooser: CategoryModel | None = None
    """The chooser tells the usual cells apart, if there are several."""

    @classmethod
    def learn(
        cls,
        column: Column,
        records: Records,
        cells: Cells,
        folds: Sequence[Sequence[int]],
        recipe: Recipe,
        step: Callable[[], None],
    ) -> Learned:
        guesses: dict[int, Guess] = {}
        for held in folds:
            model = cls.fit(column, records, {at: cells[at] for at in sorted(cells.keys() - held)}, recipe)
            for at, guess in zip(held, model.guess(records, held), strict=True):
                # A right guess is compared in the row's own spelling, which may have another layout or unit.
                own = {model.finder.key(value): value for value in cells[at]}
                values = (replace(v, text=own.get(model.finder.key(v.text), v.text)) for v in guess.values)
                guesses[at] = replace(guess, values=tuple(values))
            step()
        whole = cls.fit(column, records, cells, recipe)
        if len(whole.usual) < 2:
            return Learned(guesses, lambda: whole)
        classes = {at: cell if cell in whole.usual else (_WRITTEN,) for at, cell in cells.items()}
        choices, finish = categories.learn(
            Column(column.name, "category"), records, classes, folds, recipe, lambda: None
        )
        return Learned(
            {at: _with_choice(guess, choices[at]) for at, guess in guesses.items()},
            lambda: replace(whole, chooser=finish()),  # type: ignore[arg-type]
        )

    @classmethod
    def fit(cls, column: Column, records: Records, cells: Cells, recipe: Recipe) -> Self:
        texts = [records.derived(_text, at) for at in cells]
        finder = get_type_hints(cls)["finder"].learn(list(cells.values()), texts)
        examples = [
            _example(finder, text, values) for text, values in zip(texts, cells.values(), strict=True)
        ]
        descriptions = (
            features.describe(text, mention)
            for text, example in zip(texts, examples, strict=True)
            for mention in example.mentions
        )
        index, matrix = FeatureIndex.learn(descriptions, voting.owners(examples))
        labels, costs = voting.labels_and_costs(examples, matrix, recipe)
        options = {"c": 0.1} if recipe.is_paper else {"c": voting.C, "logistic": True}
        rows = costs > 0
        weights = sparse_linear.fit(matrix[rows], labels[rows], costs[rows], **options)
        most_values = 2 * max(1, *map(len, cells.values())) if column.separator else 1
        decision = None
        if not recipe.is_paper:
            odds = voting.held_out_odds(examples, matrix, labels, costs)
            decision = _decision(examples, odds, most_values + _RIVALS)
        missed = Counter(
            values
            for values, own in zip(cells.values(), examples, strict=True)
            if own.keys.isdisjoint(mention.key for mention in own.mentions)
        )
        usual = [
            cell
            for cell, count in missed.most_common()
            if count >= max(3, _USUAL_SHARE * len(cells)) and _may_be_stored(column, cell)
        ] or [()]
        share = sum(missed[cell] for cell in usual) / (missed.total() + 1)
        return cls(finder, SparseClassifier(index, weights), decision, most_values, usual, share)

    def guess(self, records: Records, wanted: Sequence[int]) -> list[Guess]:
        guesses = [self._guess(records.derived(_text, at)) for at in wanted]
        return (
            list(map(_with_choice, guesses, self.chooser.guess(records, wanted))) if self.chooser else guesses
        )

    def _guess(self, text: Text) -> Guess:
        mentions = self.finder.mentions(text)
        odds = self.classifier.margins(features.describe(text, mention) for mention in mentions)
        values = features.candidates(mentions, odds, self.most_values + _RIVALS)
        chances = self._probabilities(values, odds)
        if self.most_values == 1:
            chances /= max(1, chances.sum())
        ranked: list[tuple[float, Mention]] = []
        for at in np.argsort(-chances, kind="stable"):
            if not any(features.is_nested(values[at].best, other) for _, other in ranked):
                ranked.append((float(chances[at]), values[at].best))
        none = self.usual_share * prod(1 - chance for chance, _ in ranked)
        count = max(1, sum(chance > _FURTHER_VALUE for chance, _ in ranked[: self.most_values]))
        shown = tuple(Value(own.value, text.places[text.sentence_of(own.start)]) for _, own in ranked)
        if not ranked or ranked[0][0] < max(_FIRST_VALUE, none * 2 / 3):
            usual = tuple(Value(value) for cell in self.usual[:1] for value in cell)
            return (
                Guess(usual, none, shown, is_unwritten=True) if none > _FIRST_VALUE else Guess((), 0, shown)
            )
        rest = [1 - chance for chance, _ in ranked[count:]] if self.most_values > 1 else []
        return Guess(shown[:count], prod([chance for chance, _ in ranked[:count]] + rest), shown[count:])

    def _probabilities(self, values: Sequence[Candidate], odds: Array) -> Array:
        if self.decision is not None:
            return np.asarray(expit(features.compare(values) @ self.decision[:-1] + self.decision[-1]))
        yeses = [(int(np.sum(value.odds > 0)), len(value.odds)) for value in values]
        return np.array(
            [committee.vote_score(*own, int(np.sum(odds > 0)), harmonic=True) for own in yeses], float
        )


@dataclass(frozen=True, eq=False)
class DateModel(ExtractionModel):
    finder: DateFinder


@dataclass(frozen=True, eq=False)
class NumberModel(ExtractionModel):
    finder: NumberFinder


@dataclass(frozen=True, eq=False)
class NameModel(ExtractionModel):
    finder: NameFinder


def _text(records: Sequence[Record], at: int) -> Text:
    return Text(records[at])


def _may_be_stored(column: Column, cell: Sequence[str]) -> bool:
    """Returns False for a list, and for a date, which is a patient's."""
    return len(cell) < 2 and not (column.kind == "date" and any(map(str.isdigit, "".join(cell))))


def _with_choice(guess: Guess, choice: Guess) -> Guess:
    """Returns a guess that found no value with the usual cell that the chooser gave."""
    if not guess.is_unwritten:
        return guess
    if not choice.confidence or _WRITTEN in [value.text for value in choice.values]:
        return replace(guess, confidence=guess.confidence * (1 - choice.confidence) / 2)
    return replace(guess, values=choice.values, confidence=guess.confidence * choice.confidence)


def _example(finder: Finder, text: Text, values: Sequence[str]) -> voting.Example:
    keys, mentions = frozenset(map(finder.key, values)), finder.mentions(text)
    step = 1 + len(mentions) // _MOST_MENTIONS
    return voting.Example([own for at, own in enumerate(mentions) if not at % step or own.key in keys], keys)


def _decision(examples: Sequence[voting.Example], odds: Array, count: int) -> Array:
    """Fits the classifier of values, on odds from classifiers that had not seen the record."""
    rows, truth = [], []
    ends = offsets_of(np.array([len(example.mentions) for example in examples]))
    for example, own in zip(examples, np.split(odds, ends[1:-1]), strict=True):
        values = features.candidates(example.mentions, own, count)
        rows.append(features.compare(values))
        truth += [value.best.key in example.keys for value in values]
    weights = sparse_linear.fit(sparse.csr_matrix(np.vstack(rows)), np.array(truth, bool), logistic=True)
    # Where all or none were right, the fit is a constant, whose certainty must grow with the rows.
    return weights if len(set(truth)) > 1 else weights * np.float32(np.log(len(examples) + 10))
