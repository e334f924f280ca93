"""This module lays out the chart on which a threshold is chosen. Its points are evenly spaced."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from snowsift.v1.comparison_pb2 import ThresholdCurve

LEFT, RIGHT = 56, 464
_SHARES, _CASES = (28, 188), (232, 332)
"""These are the top and the bottom of each of the two panels."""
_LABELS = 5
_MOST_LINEAR = 200


@dataclass(frozen=True)
class CurveChart:
    across: Sequence[float]
    lines: dict[str, list[tuple[float, float]]]
    levels: Sequence[tuple[float, str]]
    """Each level is a grid line's height and its text."""
    labelled: Sequence[int]
    """The points at these positions have their threshold written on the axis."""
    is_logarithmic: bool

    @classmethod
    def of(cls, points: Sequence[ThresholdCurve.Point]) -> "CurveChart":
        last = max(1, len(points) - 1)
        across = [round(LEFT + (RIGHT - LEFT) * at / last, 1) for at in range(len(points))]
        most = max(point.case_count for point in points)
        is_logarithmic, ticks = most > _MOST_LINEAR, _ticks(most)
        share = _scale(_SHARES, 1, float)
        cases = _scale(_CASES, max(most, ticks[-1]), _logarithm if is_logarithmic else float)
        placed = list(zip(across, points, strict=True))
        lines = {
            "precision": [(x, share(at.precision)) for x, at in placed if at.HasField("precision")],
            "recall": [(x, share(at.recall)) for x, at in placed if at.HasField("recall")],
            "cases": [(x, cases(at.case_count)) for x, at in placed],
        }
        levels = [(share(step / 4), f"{step / 4:.0%}") for step in range(5)]
        levels += [(cases(number), _short(number)) for number in ticks]
        return cls(
            across, lines, levels, range(0, len(points), math.ceil(len(points) / _LABELS)), is_logarithmic
        )


def _scale(panel: tuple[int, int], most: float, length: Callable[[float], float]) -> Callable[[float], float]:
    top, bottom = panel
    return lambda value: round(bottom - (bottom - top) * length(value) / length(most), 1)


def _logarithm(count: float) -> float:
    return math.log(max(count, 1))


def _ticks(most: int) -> list[int]:
    if most > _MOST_LINEAR:
        return [10**power for power in range(len(str(most)))]
    half = math.ceil(most / 10) * 5 if most > 10 else max(1, math.ceil(most / 2))
    return [0, half, 2 * half]


def _short(number: int) -> str:
    return f"{number / 1000:g}k" if number >= 10_000 else f"{number:,}"
