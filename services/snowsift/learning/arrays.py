"""This module holds array types, small array helpers, and a file format for named arrays."""

import json
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float32]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]


def pack(arrays: Mapping[str, Array], header: Mapping[str, Any] | None = None) -> bytes:
    """Returns the arrays and the header as safetensors bytes, which are the same for the same input."""
    # One metadata key, because safetensors writes several in an order that changes between runs.
    metadata = None if header is None else {"snowsift": json.dumps(header, sort_keys=True)}
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    return safetensors.numpy.save(contiguous, metadata)


def unpack(data: bytes) -> tuple[dict[str, Array], dict[str, Any]]:
    """Returns the arrays and the header that `pack` was given. It raises ValueError for other bytes."""
    try:
        arrays = safetensors.numpy.load(data)
    except SafetensorError as error:
        raise ValueError(f"not a whole safetensors file: {error}") from error
    length = int.from_bytes(data[:8], "little")
    metadata = json.loads(data[8 : 8 + length]).get("__metadata__") or {}
    return arrays, json.loads(metadata.get("snowsift", "{}"))


def offsets_of(lengths: Array) -> NDArray[np.int64]:
    """Returns where each of several runs starts when they are laid end to end, and then the total.

    Example:
        >>> offsets_of(np.array([2, 3])).tolist()
        [0, 2, 5]
    """
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def run_sums(values: Array, offsets: Array) -> Floats:
    """Returns the sum of each run of `values`, and 0 for an empty run.

    Example:
        >>> run_sums(np.array([1, 2, 3]), np.array([0, 2, 2, 3])).tolist()
        [3.0, 0.0, 3.0]
    """
    sums = np.zeros((len(offsets) - 1, *values.shape[1:]), np.float32)
    filled = offsets[1:] > offsets[:-1]
    sums[filled] = np.add.reduceat(values, offsets[:-1][filled], dtype=np.float32)
    return sums


def reciprocal(values: Array) -> Floats:
    """Returns 1 / value, and 0 where the value is 0, so that an empty row stays empty when normalized."""
    result = np.zeros(values.shape, np.float32)
    np.divide(1, values, out=result, where=values > 0)
    return result


def unit_rows(vectors: Floats) -> Floats:
    return vectors * reciprocal(np.linalg.norm(vectors, axis=1, keepdims=True))


def top(values: Array, count: int) -> Indices:
    """Returns the positions of the `count` largest values, the largest first and the earliest among equals.

    Example:
        >>> top(np.array([1, 7, 3, 7]), 3).tolist()
        [1, 3, 2]
    """
    if count <= 0:
        return np.zeros(0, np.intp)
    kept = np.arange(len(values))
    if count < len(values):
        kept = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return kept[np.argsort(-values[kept], kind="stable")[:count]]


def sigmoid(logits: Array) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -logits.astype(np.float64))), np.float32)


def logit(scores: Array) -> Array:
    """Returns the margins behind scores. Those of 0 and 1 are finite."""
    inside = np.clip(np.asarray(scores, np.float64), 1e-30, 1 - 1e-7)
    return np.asarray(np.log(inside / (1 - inside)))
