"""This module lays out the chart on which a threshold is chosen. Its points are evenly spaced."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from snowsift.v1.comparison_pb2 import ThresholdCurve

LEFT, RIGHT = 56, 464
_SHARES, _CASES = (28, 188), (232, 332)
"""These are the top and the bottom of each of the two panels."""
_LABELS = 5


@dataclass(frozen=True)
class CurveChart:
    across: Sequence[float]
    lines: dict[str, list[tuple[float, float]]]
    levels: Sequence[tuple[float, str]]
    """Each level is a grid line's height and its text."""
    labelled: Sequence[int]
    """The points at these positions have their threshold written on the axis."""

    @classmethod
    def of(cls, points: Sequence[ThresholdCurve.Point]) -> "CurveChart":
        last = max(1, len(points) - 1)
        across = [round(LEFT + (RIGHT - LEFT) * at / last, 1) for at in range(len(points))]
        most = _round_top(max(point.case_count for point in points))
        share, cases = _scale(_SHARES, 1), _scale(_CASES, most)
        placed = list(zip(across, points, strict=True))
        lines = {
            "precision": [(x, share(at.precision)) for x, at in placed if at.HasField("precision")],
            "recall": [(x, share(at.recall)) for x, at in placed if at.HasField("recall")],
            "cases": [(x, cases(at.case_count)) for x, at in placed],
        }
        levels = [(share(step / 4), f"{step / 4:.0%}") for step in range(5)]
        levels += [(cases(number), _short(number)) for number in (0, most // 2, most)]
        return cls(across, lines, levels, range(0, len(points), math.ceil(len(points) / _LABELS)))


def _scale(panel: tuple[int, int], most: float) -> Callable[[float], float]:
    top, bottom = panel
    return lambda value: round(bottom - (bottom - top) * value / most, 1)


def _round_top(largest: int) -> int:
    """Returns a round, even number that is at least as large."""
    unit: int = 10 ** (len(str(largest)) - 1)
    step = unit * 2 if unit == 1 else unit
    return max(2, math.ceil(largest / step) * step)


def _short(number: int) -> str:
    return f"{number / 1000:g}k" if number >= 10_000 else f"{number:,}"
