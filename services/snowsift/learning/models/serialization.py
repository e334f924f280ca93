"""Turns a dataclass of plain values, arrays and other such dataclasses into JSON and arrays, and back."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeAlias, TypeVar

import numpy as np
from pydantic import PlainSerializer, PlainValidator, SerializationInfo, TypeAdapter, ValidationInfo

from snowsift.learning.arrays import Array

T = TypeVar("T")


def _set_apart(array: Array, info: SerializationInfo[dict[str, Array]]) -> str:
    name = str(len(info.context))
    info.context[name] = array
    return name


def _fetched(name: str, info: ValidationInfo[Mapping[str, Array]]) -> Array:
    if not np.isfinite(info.context[name]).all():
        raise ValueError("a weight is NaN or infinite")
    return info.context[name]


Tensor: TypeAlias = Annotated[Array, PlainValidator(_fetched), PlainSerializer(_set_apart)]
"""A Tensor is an array in a dataclass's field. The JSON holds only its name."""


def dump(value: object) -> tuple[Any, dict[str, Array]]:
    arrays: dict[str, Array] = {}
    return TypeAdapter(type(value)).dump_python(value, mode="json", context=arrays), arrays


def load(kind: type[T], plain: Any, arrays: Mapping[str, Array]) -> T:
    """Reads back what `dump` gave. It raises ValueError or KeyError for anything else."""
    return TypeAdapter(kind).validate_python(plain, context=arrays)
