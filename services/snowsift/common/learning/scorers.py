"""The kinds of scorer that a model file can hold. They need only numpy.

Stored models depend on this arithmetic, so a kind never changes: a new formula is a new kind.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np

from snowsift.common.learning.arrays import Array, Floats, reciprocal, run_sums, sigmoid
from snowsift.common.learning.features import Features, directions
from snowsift.common.learning.terms import BUCKETS

_SELU_SCALE, _SELU_ALPHA = 1.0507009873554805, 1.6732632423543772
_NETWORK_ROWS = 2048

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "relu": lambda x: np.maximum(x, 0),
    "selu": lambda x: _SELU_SCALE * np.where(x > 0, x, _SELU_ALPHA * np.expm1(np.minimum(x, 0))),
    "tanh": np.tanh,
}


class Scorer(Protocol):
    kind: ClassVar[str]

    def score(self, features: Features) -> Floats:
        """A score in 0..1 for each sentence of one document, which has at least one."""

    def settings(self) -> dict[str, Any]:
        """What goes into model.json."""

    def tensors(self) -> dict[str, Array]:
        """What goes into the safetensors file."""


@dataclass(frozen=True, eq=False)
class LinearScorer:
    """A linear margin on the vector and TF-IDF, raised where a neighbouring sentence scores well."""

    kind: ClassVar[str] = "linear"
    vector_weights: Floats
    term_weights: Floats
    idf: Floats
    bias: float
    neighbour_share: float

    def score(self, features: Features) -> Floats:
        terms = features.terms
        margins = directions(features.codes) @ self.vector_weights + np.float32(self.bias)
        margins += run_sums(terms.tfidf(self.idf) * self.term_weights.take(terms.buckets), terms.offsets)
        return sigmoid(with_neighbours(margins, np.array([0, len(margins)]), self.neighbour_share))

    def settings(self) -> dict[str, Any]:
        return {"bias": self.bias, "neighbour_share": self.neighbour_share}

    def tensors(self) -> dict[str, Array]:
        buckets = np.flatnonzero(self.idf).astype(np.int32)
        return {
            "vector_weights": self.vector_weights,
            "buckets": buckets,
            "idf": self.idf[buckets],
            "term_weights": self.term_weights[buckets],
        }

    @classmethod
    def load(cls, settings: Mapping[str, Any], tensors: Mapping[str, Array]) -> "LinearScorer":
        return cls(
            tensors["vector_weights"],
            by_bucket(tensors["buckets"], tensors["term_weights"]),
            by_bucket(tensors["buckets"], tensors["idf"]),
            float(settings["bias"]),
            float(settings["neighbour_share"]),
        )


@dataclass(frozen=True, eq=False)
class NetworkScorer:
    """Dense layers on the sentence vector. The last layer has one unit, and no activation but the sigmoid."""

    kind: ClassVar[str] = "network"
    mean: Floats
    deviation: Floats
    l2_normalize: bool
    activation: str
    layers: tuple[tuple[Floats, Floats], ...]
    """A kernel and a bias for each layer."""

    def score(self, features: Features) -> Floats:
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
    def load(cls, settings: Mapping[str, Any], tensors: Mapping[str, Array]) -> "NetworkScorer":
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


LOADERS: dict[str, Callable[[Mapping[str, Any], Mapping[str, Array]], Scorer]] = {
    LinearScorer.kind: LinearScorer.load,
    NetworkScorer.kind: NetworkScorer.load,
}


def network_input(vectors: Floats, mean: Floats, deviation: Floats, l2_normalize: bool) -> Floats:
    values = (vectors - mean) / deviation
    return values * reciprocal(np.linalg.norm(values, axis=1, keepdims=True)) if l2_normalize else values


def with_neighbours(margins: Floats, starts: Array, share: float) -> Floats:
    """Each margin plus a share of its two neighbours' support. `starts` bounds the documents."""
    support = np.float32(share) * (margins.clip(-1, 1) + 1)
    joined = np.ones(len(margins) - 1, np.float32)
    joined[starts[1:-1] - 1] = 0
    result = margins.copy()
    result[1:] += support[:-1] * joined
    result[:-1] += support[1:] * joined
    return result


def by_bucket(buckets: Array, values: Array) -> Floats:
    """A table of all buckets, 0 where no value is given."""
    table = np.zeros(BUCKETS, np.float32)
    table[buckets] = values
    return table
