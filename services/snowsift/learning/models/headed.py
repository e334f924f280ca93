"""The `default` scorer adds to the linear one what a sentence stands under and among."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from snowsift.learning.arrays import Array, Floats, offsets_of, reciprocal
from snowsift.learning.features import headings
from snowsift.learning.features.featurization import Features, project_directions
from snowsift.learning.features.surroundings import Layout
from snowsift.learning.features.terms import count_terms, joined_terms
from snowsift.learning.models.scorers import Files, LinearScorer, by_bucket

TERM_TABLES = ("window_terms", "heading_terms", "section_terms", "keywords")
_TYPICAL_TFIDF = np.float32(0.15)
"""A term has about this value in a sentence of 20 words."""


@dataclass(frozen=True, eq=False)
class HeadedScorer(LinearScorer):
    """A HeadedScorer also weighs a sentence's keywords, section, heading, neighbours' words and length."""

    kind: ClassVar[str] = "headed"
    reads_sections: ClassVar[bool] = True
    window_terms: Floats
    heading_terms: Floats
    section_terms: Floats
    keywords: Floats
    """These four have a weight for each bucket."""
    flag_weights: Floats
    length_weights: Floats

    def document_margins(self, *documents: Features) -> Floats:
        products = np.concatenate([project_directions(each.codes, self.vector_weights) for each in documents])
        terms = joined_terms([each.terms for each in documents])
        sums = terms.sums(self._word_tables, (1, 1, 2, 0))
        products += sums[:, :2] * reciprocal(np.sqrt(sums[:, 2:3]))
        starts = offsets_of(np.array([len(each) for each in documents]))
        layout, words = Layout.of(starts), terms.words()
        knots = np.linspace(0, 1, len(self.length_weights))
        own = (
            products[:, 0]
            + sums[:, 3]
            + np.interp(headings.relative_length(words), knots, self.length_weights)
        )
        short, which = np.unique(headings.heading_places(words, layout.before), return_inverse=True)
        of_headings, _, squared = self._heading_tables
        of_heading = terms.take(short.clip(0)).dot_tfidf(of_headings, squared)
        own += (of_heading * (short >= 0))[which] + self._of_sections(documents, starts)
        return self.margins(own.astype(np.float32), products[:, 1], layout)

    def typical_term_weights(self) -> Floats:
        return self.term_weights + self.keywords / _TYPICAL_TFIDF

    def _of_sections(self, documents: Sequence[Features], starts: Array) -> Floats:
        numbers: dict[str, int] = {"": 0}
        firsts, sections = [], []
        for document, start in zip(documents, starts.tolist(), strict=False):
            outline = document.outline
            firsts += [start, *(start + at for at in (outline.starts if outline else ()))]
            names = outline.names if outline else ()
            sections += [0, *(numbers.setdefault(name, len(numbers)) for name in names)]
        _, of_sections, squared = self._heading_tables
        values = count_terms(list(numbers)).dot_tfidf(of_sections, squared)
        values += (headings.section_flags(list(numbers)) * self.flag_weights).sum(axis=1)
        return np.repeat(values[sections], np.diff([*firsts, starts[-1]]))

    @cached_property
    def _word_tables(self) -> Floats:
        """Returns a bucket's numbers side by side, so that a term costs one read from memory."""
        idf = self.idf
        return np.column_stack([idf * self.term_weights, idf * self.window_terms, idf**2, self.keywords])

    @cached_property
    def _heading_tables(self) -> tuple[Floats, Floats, Floats]:
        idf = headings.heading_idf(self.idf)
        return idf * self.heading_terms, idf * self.section_terms, idf**2

    def tensors(self) -> dict[str, Array]:
        tensors = super().tensors()
        for name in TERM_TABLES:
            buckets = np.flatnonzero(getattr(self, name)).astype(np.int32)
            tensors |= {f"{name}.buckets": buckets, f"{name}.weights": getattr(self, name)[buckets]}
        return tensors | {"flag_weights": self.flag_weights, "length_weights": self.length_weights}

    @classmethod
    def extending(cls, linear: LinearScorer, *weights: Floats) -> "HeadedScorer":
        return cls(*(getattr(linear, name) for name in LinearScorer.__match_args__), *weights)

    @classmethod
    def load(cls, settings: Mapping[str, Any], tensors: Mapping[str, Array], files: Files) -> "HeadedScorer":
        tables = (by_bucket(tensors[f"{name}.buckets"], tensors[f"{name}.weights"]) for name in TERM_TABLES)
        linear = LinearScorer.load(settings, tensors, files)
        return cls.extending(linear, *tables, tensors["flag_weights"], tensors["length_weights"])
