"""The `default` scorer adds to the linear one what a sentence stands under and among."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from snowsift.learning.arrays import Array, Floats, offsets_of, reciprocal
from snowsift.learning.features import headings
from snowsift.learning.features.featurization import Features, project_directions
from snowsift.learning.features.surroundings import Layout, on_knots
from snowsift.learning.features.terms import BUCKETS, count_terms, joined_terms
from snowsift.learning.models.scorers import Files, LinearScorer, by_bucket

TERM_TABLES = ("window_terms", "heading_terms", "section_terms", "keywords")
_TABLES = ("idf", "term_weights", *TERM_TABLES)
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
    buckets: Array | None = None
    """A compact scorer has its tables only for these sorted buckets. It cannot be stored."""

    def document_margins(self, *documents: Features) -> Floats:
        return np.asarray(margins_of_each([self], documents)[0])

    def compact(self) -> "HeadedScorer":
        """Returns a scorer that gives the same scores from a tenth of the memory, and more slowly."""
        buckets = np.flatnonzero(np.any([getattr(self, name) != 0 for name in _TABLES], axis=0))
        # The last bucket stands for all that are missing.
        tables: dict[str, Any] = {
            name: np.append(getattr(self, name)[buckets], np.float32(0)) for name in _TABLES
        }
        return replace(self, **tables, buckets=np.append(buckets, BUCKETS).astype(np.int32))

    def typical_term_weights(self) -> Floats:
        return self.term_weights + self.keywords / _TYPICAL_TFIDF

    def _narrowed(self, wanted: Array) -> "HeadedScorer":
        assert self.buckets is not None
        at = self.buckets.searchsorted(wanted)
        at[self.buckets[at] != wanted] = -1
        return replace(self, **{name: getattr(self, name)[at] for name in _TABLES}, buckets=wanted)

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


def margins_of_each(scorers: Sequence[HeadedScorer], documents: Sequence[Features]) -> Floats:
    """Returns the documents' margins end to end, with a row for each scorer.

    A document gets the same margins, to the bit, whatever else is scored with it. Several scorers must be
    compact, and have the same window and full length.
    """
    first, terms = scorers[0], joined_terms([each.terms for each in documents])
    starts = offsets_of(np.array([len(each) for each in documents]))
    layout, words = Layout.of(starts), terms.words()
    names, sections = _sections(documents, starts)
    of_names = count_terms(names)
    if first.buckets is not None:
        numbers = np.zeros(BUCKETS, np.int32)
        numbers[terms.buckets] = numbers[of_names.buckets] = 1
        wanted = np.flatnonzero(numbers != 0).astype(np.int32)
        numbers[wanted] = np.arange(len(wanted))
        scorers = [each._narrowed(wanted) for each in scorers]
        terms, of_names = terms.renumbered(numbers), of_names.renumbered(numbers)
    # A matrix product can round a row by its position, so each document has its own.
    weights = np.array([each.vector_weights for each in scorers])
    products = np.concatenate([project_directions(own.codes, weights) for own in documents], axis=1)
    sums = terms.sums(_side_by_side([each._word_tables for each in scorers]), (1, 1, 2, 0) * len(scorers))
    sums = sums.reshape(len(words), len(scorers), 4).swapaxes(0, 1)
    products += sums[..., :2] * reciprocal(np.sqrt(sums[..., 2:3]))
    lengths = headings.relative_length(words)
    own = (
        products[..., 0]
        + sums[..., 3]
        + np.array([on_knots(lengths, each.length_weights) for each in scorers])
    )
    of_headings, of_sections, squared = (
        _side_by_side([table[:, None] for table in tables])
        for tables in zip(*(each._heading_tables for each in scorers), strict=True)
    )
    short, which = np.unique(headings.heading_places(words, layout.before), return_inverse=True)
    by_heading = terms.take(short.clip(0)).dot_tfidf(of_headings, squared).T * (short >= 0)
    flags = headings.section_flags(names) * np.array([each.flag_weights for each in scorers])[:, None]
    own += (
        by_heading[:, which] + (of_names.dot_tfidf(of_sections, squared).T + flags.sum(axis=2))[:, sections]
    )
    positions = np.array([on_knots(layout.position, each.position_weights) for each in scorers], np.float32)
    around = layout.window_mean(products[..., 1], first.window) + positions
    biases = np.array([[each.bias] for each in scorers], np.float32)
    return np.asarray(
        own.astype(np.float32) + biases + layout.reliance(first.full_length) * around, np.float32
    )


def _sections(documents: Sequence[Features], starts: Array) -> tuple[list[str], Array]:
    """Returns the distinct names of the sections, and which of them each sentence stands in."""
    numbers: dict[str, int] = {"": 0}
    firsts, sections = [], []
    for document, start in zip(documents, starts.tolist(), strict=False):
        outline = document.outline
        firsts += [start, *(start + at for at in (outline.starts if outline else ()))]
        names = outline.names if outline else ()
        sections += [0, *(numbers.setdefault(name, len(numbers)) for name in names)]
    return list(numbers), np.repeat(sections, np.diff([*firsts, starts[-1]]))


def _side_by_side(tables: Sequence[Floats]) -> Floats:
    return tables[0] if len(tables) == 1 else np.hstack(tables)
