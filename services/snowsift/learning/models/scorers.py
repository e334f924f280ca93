"""This module defines what a scorer is, and the two kinds that need only numpy.

Stored models depend on this arithmetic, so a kind never changes: a new formula is a new kind.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol, TypeAlias

import numpy as np

from snowsift.learning.arrays import Array, Floats, Indices, offsets_of, sigmoid, unit_rows
from snowsift.learning.features.featurization import Features, directions, project_directions
from snowsift.learning.features.surroundings import Layout, on_knots
from snowsift.learning.features.terms import BUCKETS, joined_terms

_SELU_SCALE, _SELU_ALPHA = 1.0507009873554805, 1.6732632423543772
_NETWORK_ROWS = 2048

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "relu": lambda x: np.maximum(x, 0),
    "selu": lambda x: _SELU_SCALE * np.where(x > 0, x, _SELU_ALPHA * np.expm1(np.minimum(x, 0))),
    "tanh": np.tanh,
}


class Sentence(NamedTuple):
    text: str
    """The text is normalized."""
    section: str = ""


Texts: TypeAlias = Callable[[Indices], Mapping[int, Sentence]]
"""A Texts function fetches the text and the section of some of a document's sentences.

A sentence that it leaves out is not read.
"""
Files: TypeAlias = Callable[[str], bytes]
"""A Files function reads a member of the model file."""


def texts_in(sentences: Sequence[str], section_at: Callable[[int], str] = lambda _: "") -> Texts:
    return lambda indices: {at: Sentence(sentences[at], section_at(at)) for at in indices.tolist()}


class Scorer(Protocol):
    kind: ClassVar[str]
    reads_sections: ClassVar[bool] = False
    """Such a scorer needs the outline in a document's features."""

    def score(self, features: Features, texts: Texts) -> Floats:
        """Returns a score in 0..1 for each sentence of one document, which has at least one."""

    def settings(self) -> dict[str, Any]:
        """Returns what goes into model.json."""

    def tensors(self) -> dict[str, Array]:
        """Returns what goes into the safetensors file."""

    def files(self) -> dict[str, bytes]:
        """Returns any further members of the model file."""
        return {}


@dataclass(frozen=True, eq=False)
class LinearScorer(Scorer):
    """A LinearScorer weighs a sentence's vector, its TF-IDF, its neighbours' vectors and its position."""

    kind: ClassVar[str] = "linear"
    vector_weights: Floats
    """The two columns weigh the sentence's own vector, and the mean vector of its window."""
    term_weights: Floats
    idf: Floats
    position_weights: Floats
    window: Floats
    """The window has a row for each distance, with the weights of the sentences before and after."""
    bias: float
    full_length: int

    def score(self, features: Features, texts: Texts) -> Floats:
        return sigmoid(self.document_margins(features))

    def document_margins(self, *documents: Features) -> Floats:
        """Returns the documents' margins end to end.

        A document gets the same margins, to the bit, alone or among others.
        """
        # A matrix product can round a row by its position, so each document has its own.
        products = np.concatenate(
            [project_directions(document.codes, self.vector_weights) for document in documents]
        )
        words = joined_terms([document.terms for document in documents]).dot_tfidf(
            self._word_table, self._idf_squared
        )
        layout = Layout.of(offsets_of(np.array([len(document) for document in documents])))
        return self.margins(products[:, 0] + words, products[:, 1], layout)

    def typical_term_weights(self) -> Floats:
        """Returns a weight for each bucket, by which a report can compare words."""
        return self.term_weights

    @cached_property
    def _word_table(self) -> Floats:
        return self.idf * self.term_weights

    @cached_property
    def _idf_squared(self) -> Floats:
        return self.idf**2

    def margins(self, own: Floats, as_neighbour: Floats, layout: Layout) -> Floats:
        """Returns each place's margin, given what its sentence adds to itself and to its neighbours."""
        position = on_knots(layout.position, self.position_weights).astype(np.float32)
        around = layout.window_mean(as_neighbour, self.window) + position
        return np.asarray(own + self.bias + layout.reliance(self.full_length) * around, np.float32)

    def settings(self) -> dict[str, Any]:
        return {"bias": self.bias, "full_length": self.full_length}

    def tensors(self) -> dict[str, Array]:
        buckets = np.flatnonzero(self.idf).astype(np.int32)
        return {
            "vector_weights": self.vector_weights,
            "buckets": buckets,
            "idf": self.idf[buckets],
            "term_weights": self.term_weights[buckets],
            "position_weights": self.position_weights,
            "window": self.window,
        }

    @classmethod
    def load(cls, settings: Mapping[str, Any], tensors: Mapping[str, Array], files: Files) -> "LinearScorer":
        if settings["full_length"] < 2:
            raise ValueError("full_length is below 2")
        return cls(
            tensors["vector_weights"],
            by_bucket(tensors["buckets"], tensors["term_weights"]),
            by_bucket(tensors["buckets"], tensors["idf"]),
            tensors["position_weights"],
            tensors["window"],
            float(settings["bias"]),
            int(settings["full_length"]),
        )


@dataclass(frozen=True, eq=False)
class NetworkScorer(Scorer):
    """A NetworkScorer applies dense layers to the sentence's vector.

    The last layer has one unit, and no activation but the sigmoid.
    """

    kind: ClassVar[str] = "network"
    mean: Floats
    deviation: Floats
    l2_normalize: bool
    activation: str
    layers: tuple[tuple[Floats, Floats], ...]
    """Each layer has a kernel and a bias."""

    def score(self, features: Features, texts: Texts) -> Floats:
        return self.score_codes(features.codes)

    def score_codes(self, codes: Array) -> Floats:
        chunks = [codes[start : start + _NETWORK_ROWS] for start in range(0, len(codes), _NETWORK_ROWS)]
        return sigmoid(np.concatenate([self._logits(directions(chunk)) for chunk in chunks]))

    def _logits(self, vectors: Floats) -> Array:
        values: Array = network_input(vectors, self.mean, self.deviation, self.l2_normalize)
        for kernel, bias in self.layers[:-1]:
            values = ACTIVATIONS[self.activation](values @ kernel + bias)
        kernel, bias = self.layers[-1]
        return np.ravel(values @ kernel + bias)

    def settings(self) -> dict[str, Any]:
        return {"l2_normalize": self.l2_normalize, "activation": self.activation, "layers": len(self.layers)}

    def tensors(self) -> dict[str, Array]:
        tensors = {"mean": self.mean, "deviation": self.deviation}
        for number, (kernel, bias) in enumerate(self.layers):
            tensors |= {f"kernel.{number}": kernel, f"bias.{number}": bias}
        return tensors

    @classmethod
    def load(cls, settings: Mapping[str, Any], tensors: Mapping[str, Array], files: Files) -> "NetworkScorer":
        if settings["activation"] not in ACTIVATIONS:
            raise ValueError(f"unknown activation {settings['activation']!r}")
        layers = tuple((tensors[f"kernel.{n}"], tensors[f"bias.{n}"]) for n in range(settings["layers"]))
        return cls(
            tensors["mean"],
            tensors["deviation"],
            bool(settings["l2_normalize"]),
            settings["activation"],
            layers,
        )


def network_input(vectors: Floats, mean: Floats, deviation: Floats, l2_normalize: bool) -> Floats:
    values = (vectors - mean) / deviation
    return unit_rows(values) if l2_normalize else values


def by_bucket(buckets: Array, values: Array) -> Floats:
    """Returns a table of all buckets, with 0 where no value is given."""
    table = np.zeros(BUCKETS, np.float32)
    table[buckets] = values
    return table
