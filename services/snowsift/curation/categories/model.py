"""This module learns a yes/no column or a category."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, softmax

from snowsift.curation import spelling
from snowsift.curation.learner import Cells, Guess, Records
from snowsift.curation.recipes import Recipe
from snowsift.curation.records import Column, Place, Record, Value
from snowsift.learning.features.terms import TermCounts, count_terms
from snowsift.learning.models.serialization import Tensor


def _terms(records: Sequence[Record]) -> list[TermCounts]:
    return [
        count_terms([sentence.text for document in record for sentence in document]) for record in records
    ]


@dataclass(frozen=True, eq=False)
class CategoryModel:
    values: list[str]
    negative: list[str]
    is_single: bool
    buckets: Tensor
    weights: Tensor

    @classmethod
    def fit(cls, column: Column, records: Records, cells: Cells, recipe: Recipe) -> Self:
        terms = records.derived(_terms)
        values = sorted({value for cell in cells.values() for value in cell})
        negative = [value for value in values if column.kind == "yes_no" and spelling.answer(value) == "no"]
        values = [value for value in values if value not in negative]
        own = {at: np.unique(terms[at].buckets) for at in cells}
        counts = Counter(bucket for buckets in own.values() for bucket in buckets.tolist())
        buckets = np.array(sorted([0, *(bucket for bucket, count in counts.items() if count > 1)]))
        has = np.array([np.isin(buckets, own[at]) for at in cells], np.float32)
        truth = np.array([[value in cell for value in values] for cell in cells.values()], np.float32)
        gap = truth.T @ has / (truth.sum(0)[:, None] + 1) - (1 - truth).T @ has / (
            (1 - truth).sum(0)[:, None] + 1
        )
        weights = (gap.clip(0) ** 4).T
        scores = has @ weights
        high, low = (
            (scores * truth).sum(0) / truth.sum(0),
            (scores * (1 - truth)).sum(0) / (1 - truth).sum(0).clip(1),
        )
        weights = np.vstack([weights, -(high + low) / 2]) * 8 / (high - low).clip(1e-6)
        is_single = column.kind != "yes_no" and all(len(cell) == 1 for cell in cells.values())
        return cls(values, negative, is_single, buckets, weights.astype(np.float32))

    def guess(self, records: Records, wanted: Sequence[int]) -> list[Guess]:
        return [self._guess(records.all[at], records.derived(_terms)[at]) for at in wanted]

    def _guess(self, record: Record, terms: TermCounts) -> Guess:
        places = [Place(d, s) for d, document in enumerate(record) for s in range(len(document))]
        if not places:
            return Guess()
        scores = np.isin(self.buckets, terms.buckets) @ self.weights[:-1] + self.weights[-1]
        rows = np.searchsorted(self.buckets, terms.buckets).clip(max=len(self.buckets) - 1)
        each = np.zeros((len(places), len(self.values)))
        known = self.buckets[rows] == terms.buckets
        np.add.at(
            each, np.repeat(np.arange(len(places)), np.diff(terms.offsets))[known], self.weights[rows[known]]
        )
        ranked = [Value(self.values[at], places[each[:, at].argmax()]) for at in np.argsort(-scores)]
        count = 1 if self.is_single else int((scores > 0).sum())
        confidence = softmax(scores).max() if self.is_single else expit(abs(scores)).prod()
        negative = [Value(text) for text in self.negative]
        others = ranked[count:] + (negative if count else [])
        return Guess(tuple(ranked[:count] or negative), float(confidence), tuple(others))
